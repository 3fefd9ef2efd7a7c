"""A run's columns as NumPy arrays over the library's memory, and from there to pandas and Arrow."""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Callable, Union

import numpy as np
from numpy.typing import NDArray

from ._library import LIBRARY, ColumnView, Handle, check
from .errors import UsageError

if TYPE_CHECKING:
    import pandas
    import pyarrow

Array = NDArray[Any]

# In the order of tsw_cell_type.
_DTYPES = ["uint8", "uint16", "int32", "int64", "uint64", "float64", "uint32", "uint8"]
_STRING, _LABEL = 6, 7
# In the order of tsw_group.
_GROUPS = ["results", "trace", "run"]


@dataclass
class Text:
    """A column of text, in which row i is words[codes[i]]."""

    codes: Array
    words: list[str]

    def __getitem__(self, rows: Array) -> Text:
        return Text(self.codes[rows], self.words)


Column = Union[Array, Text]


def _listed(name_at: Callable[[int], bytes | None]) -> Iterator[str]:
    for index in itertools.count():
        name = name_at(index)
        if name is None:
            return
        yield name.decode()


TABLES = list(_listed(LIBRARY.tsw_table_name))


def table_path(name: str) -> str:
    """Such as "results/kinds" for "kinds". A bare name is a result, if there is one so named."""
    wanted = name.lstrip("/").replace(".", "/")
    for path in TABLES:
        if wanted in (path, path.split("/")[1]):
            return path
    raise UsageError(f"unknown table {name!r}; the tables are {', '.join(TABLES)}")


class _Memory:
    """Lends a column to NumPy, read-only. The array holds this, which keeps the run alive."""

    def __init__(self, handle: Handle, view: ColumnView) -> None:
        self.handle = handle
        self.__array_interface__ = {
            "version": 3,
            "shape": (view.rows,),
            "typestr": np.dtype(_DTYPES[view.type]).str,
            "data": (view.data, True),
        }


def text_of_ids(handle: Handle, ids: Array) -> Text:
    """Looks up each distinct id of the run's strings once."""
    is_used = np.bincount(ids) > 0
    distinct = np.flatnonzero(is_used).astype(np.uint32)
    view = ColumnView(type=_STRING, rows=len(distinct), data=distinct.ctypes.data)
    words = [LIBRARY.tsw_run_cell_text(handle.pointer, view, i).decode() for i in range(view.rows)]
    code_of_id = np.cumsum(is_used, dtype=np.int32) - 1
    return Text(code_of_id[ids], words)


def _view(handle: Handle, path: str, name: str) -> ColumnView:
    view = ColumnView()
    check(LIBRARY.tsw_run_column(handle.pointer, path.encode(), name.encode(), ctypes.byref(view)))
    return view


def _cells(handle: Handle, view: ColumnView) -> Array:
    if view.rows == 0:
        return np.empty(0, _DTYPES[view.type])
    return np.asarray(_Memory(handle, view))


def read_numbers(handle: Handle, path: str, name: str) -> Array:
    return _cells(handle, _view(handle, path, name))


def read_column(handle: Handle, path: str, name: str) -> Column:
    view = _view(handle, path, name)
    cells = _cells(handle, view)
    if path.startswith("run/"):  # writing a file adds to these tables, which may move them
        cells = cells.copy()
    if view.type == _STRING:
        return text_of_ids(handle, cells)
    if view.type == _LABEL:
        return Text(cells, list(_listed(view.labels.__getitem__)))
    return cells


def known_columns(handle: Handle, path: str) -> list[str]:
    """All but those that the release which stored the run did not have."""
    group, table = path.split("/")
    names = _listed(lambda index: LIBRARY.tsw_column_name(path.encode(), index))
    place = (handle.pointer, _GROUPS.index(group), table.encode())
    return [name for i, name in enumerate(names) if not LIBRARY.tsw_python_is_unknown(*place, i)]


def read_table(handle: Handle, path: str) -> dict[str, Column]:
    with handle.lock:
        columns = {name: read_column(handle, path, name) for name in known_columns(handle, path)}
    if not columns:
        raise UsageError(
            f"{path}: unknown, since an older release stored this run; "
            "bring it up to date with: tracesweep analyze OLD.h5 -o NEW.h5"
        )
    return columns


def to_numpy(column: Column) -> Array:
    if isinstance(column, Text):
        return np.array(column.words, dtype=object)[column.codes]
    return column


def to_pandas(columns: Mapping[str, Column]) -> pandas.DataFrame:
    import pandas

    def convert(column: Column) -> Any:
        if isinstance(column, Text):
            return pandas.Index(column.words, dtype=str).take(column.codes)
        return column

    # Spelling out the text is most of the time, and pandas 3 does it without the GIL.
    with ThreadPoolExecutor() as pool:
        converted = dict(zip(columns, pool.map(convert, columns.values())))
    return pandas.DataFrame(converted, copy=False)


def import_extra(module: str) -> Any:
    """pyarrow or duckdb, which a plain installation lacks."""
    try:
        return __import__(module)
    except ModuleNotFoundError as error:
        advice = (
            f"{module} is not installed; install tracesweep[sql], or: pip install duckdb pyarrow"
        )
        raise ModuleNotFoundError(advice, name=module) from error


def to_arrow(columns: Mapping[str, Column]) -> pyarrow.Table:
    arrow = import_extra("pyarrow")

    def convert(column: Column) -> Any:
        if isinstance(column, Text):
            words = arrow.array(column.words, arrow.string())
            return arrow.DictionaryArray.from_arrays(column.codes.astype(np.int32), words)
        return arrow.array(column)

    return arrow.table({name: convert(cells) for name, cells in columns.items()})
