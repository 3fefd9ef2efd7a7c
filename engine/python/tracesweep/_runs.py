"""Runs, and the predictions, comparisons and trends that are made from them."""

from __future__ import annotations

import ctypes
import html
import json
import os
import tempfile
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable, Union

from . import _columns, _sql
from ._calls import c_string, call
from ._library import LIBRARY, Handle, Layout, check
from ._source import Paths, Source
from ._spans import join_spans
from .errors import DamageWarning, UsageError

if TYPE_CHECKING:
    import pandas
    import pyarrow

OutputPath = Union[str, "os.PathLike[str]"]
RunOrPaths = Union["Run", Paths]

# What was given to open() for these holds for every later call on the run.
_INHERITED = ("threads", "memory_limit", "progress")


class Report:
    """An HTML report. Jupyter shows it inline."""

    def __init__(self, read: Callable[[], str]) -> None:
        self._read = read

    @property
    def html(self) -> str:
        return self._read()

    def _repr_html_(self) -> str:
        # The sandbox keeps the page away from the notebook and its server.
        return (
            '<iframe title="tracesweep report" sandbox="allow-scripts" '
            f'style="width:100%;height:720px;border:0" srcdoc="{html.escape(self.html)}"></iframe>'
        )


class Run:
    """An analysed run; open() makes one. Keywords of its methods are the command's long flags."""

    def __init__(
        self, handle: Handle, keywords: Mapping[str, Any], source: Source | None = None
    ) -> None:
        self._results = handle
        self._source = source
        self._inherited = {key: keywords[key] for key in _INHERITED if key in keywords}

    def _with_trace(self) -> Handle:
        if self._source is None:
            return self._results
        return self._source.with_trace()

    def _call(self, handle: Handle, work: Callable[[int], int], flags: Mapping[str, Any]) -> None:
        with handle.lock:
            call(work, {**self._inherited, **flags})

    def _attribute(self, name: str) -> int:
        value = ctypes.c_int64()
        check(LIBRARY.tsw_run_attribute(self._results.pointer, name.encode(), ctypes.byref(value)))
        return value.value

    @property
    def start_ns(self) -> int:
        return self._attribute("start_ns")

    @property
    def stop_ns(self) -> int:
        return self._attribute("stop_ns")

    @property
    def records(self) -> int:
        """How many records the logs held."""
        return self._attribute("records")

    @property
    def complete(self) -> bool:
        """False if a log was cut or damaged; the table "faults" says how."""
        return bool(self._attribute("complete"))

    @property
    def tables(self) -> list[str]:
        """The name of every table. Those that do not apply to this run are empty."""
        return list(_columns.TABLES)

    def _table(self, name: str) -> dict[str, _columns.Column]:
        if name == "spans":
            return join_spans(self._with_trace(), self._results, self._inherited)
        path = _columns.table_path(name)
        if path.startswith("trace/"):
            return _columns.read_table(self._with_trace(), path)
        return _columns.read_table(self._results, path)

    def table(self, name: str) -> pandas.DataFrame:
        """A table, such as "kinds" or "trace/waits". Its numbers are read-only, and not copied."""
        return _columns.to_pandas(self._table(name))

    def arrays(self, name: str) -> dict[str, _columns.Array]:
        """The same table, as a NumPy array for each column."""
        return {key: _columns.to_numpy(cells) for key, cells in self._table(name).items()}

    def arrow(self, name: str) -> pyarrow.Table:
        """The same table for Arrow, with its text as dictionaries. It needs tracesweep[sql]."""
        return _columns.to_arrow(self._table(name))

    def spans(
        self,
        *,
        nodes: int | str | Iterable[int] | None = None,
        start_trim: Any = None,
        stop_trim: Any = None,
    ) -> pandas.DataFrame:
        """Every span, with its name, place, times, line, iteration and time on the critical path.

        With filters, only that slice of a stored run is read.
        """
        given = {"nodes": nodes, "start_trim": start_trim, "stop_trim": stop_trim}
        filters = {key: value for key, value in given.items() if value is not None}
        if not filters:
            return self.table("spans")
        if self._source is None:
            raise UsageError("this run has results only, and no trace to slice")
        trace = self._source.slice({**self._inherited, **filters})
        return _columns.to_pandas(join_spans(trace, self._results, self._inherited))

    def sql(self, query: str, parameters: Sequence[Any] = ()) -> pandas.DataFrame:
        """A DuckDB query over `spans` and every table. `parameters` take the place of each `?`."""
        with _sql.executed(self.arrow, query, parameters) as result:
            return result.df()

    def whatif(
        self,
        scale: Mapping[str, float | str] | Iterable[str] | None = None,
        ideal: str | Iterable[str] | None = None,
        **flags: Any,
    ) -> Prediction:
        """Predicts the run under a change, such as scale={"flux": 0.5} or ideal="network".

        With no change, it ranks what would gain the most, in the table "opportunities".
        """
        run, made = self._with_trace(), Handle()
        self._call(
            run,
            lambda how: LIBRARY.tsw_run_whatif(run.pointer, how, made.pointer),
            {"scale": scale, "ideal": ideal, **flags},
        )
        return Prediction(made, self._inherited)

    def _render(self, layout: Layout, **flags: Any) -> str:
        run, text = self._results, ctypes.c_char_p()
        with run.lock:  # the text lasts only until the next rendering
            call(lambda how: LIBRARY.tsw_run_render(run.pointer, layout, how, text), flags)
            return (text.value or b"").decode(errors="backslashreplace")

    def summary(self) -> str:
        """The one screen that the command prints."""
        return self._render(Layout.SUMMARY)

    def stats(self, **flags: Any) -> str:
        """What `tracesweep stats` prints."""
        return self._render(Layout.STATS, **flags)

    def json(self) -> Any:
        """What the command prints with --json, parsed."""
        return json.loads(self._render(Layout.JSON))

    def save(self, path: OutputPath, **flags: Any) -> None:
        """Writes the HDF5 file."""
        run, name = self._with_trace(), c_string(path)
        self._call(run, lambda how: LIBRARY.tsw_run_save(run.pointer, name, how), flags)

    def export(self, format: str, path: OutputPath, **flags: Any) -> None:
        """`format` is "csv", "json", "perfetto", "otf2" or "massif-json"."""
        run, names = self._with_trace(), (c_string(format), c_string(path))
        self._call(run, lambda how: LIBRARY.tsw_run_export(run.pointer, *names, how), flags)

    def report(self, path: OutputPath | None = None, **flags: Any) -> Report:
        """The HTML report, which is also written to `path` if there is one."""
        if path is None:
            with tempfile.TemporaryDirectory() as folder:
                page = self.report(Path(folder, "report.html"), **flags).html
            return Report(lambda: page)
        run, name = self._with_trace(), c_string(path)
        self._call(run, lambda how: LIBRARY.tsw_run_report(run.pointer, name, how), flags)
        written = Path(path).absolute()
        return Report(lambda: written.read_text(encoding="utf-8"))

    def _first(self, table: str, column: str) -> Any:
        cells = _columns.read_column(self._results, f"results/{table}", column)
        return _columns.to_numpy(cells)[0]

    def __repr__(self) -> str:
        return self.summary().rstrip()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.summary())}</pre>"


class Prediction(Run):
    """What Run.whatif gives. Its "critical_path" and "critical_profile" are the predicted ones."""

    @property
    def observed_ns(self) -> int:
        return int(self._first("prediction", "observed_ns"))

    @property
    def predicted_ns(self) -> int:
        return int(self._first("prediction", "predicted_ns"))


class Comparison(Run):
    """What compare() gives. The table "causes" explains the verdict."""

    @property
    def verdict(self) -> str:
        """One of no_regression, regression, improvement, inconclusive and not_comparable."""
        return str(self._first("comparison", "verdict"))

    @property
    def headline(self) -> str:
        """The verdict and its cause, as a sentence."""
        return str(self._first("comparison", "headline"))

    @property
    def fails_gate(self) -> bool:
        """Whether `tracesweep compare --gate` would fail."""
        return bool(LIBRARY.tsw_run_fails_gate(self._results.pointer))


class Trend(Run):
    """What trend() gives. The table "trend" has a row for each run."""


def _class_of(handle: Handle) -> type[Run]:
    """A stored comparison, prediction or trend is known by the table that only it fills."""
    marks = {
        ("results/comparison", "verdict"): Comparison,
        ("results/prediction", "predicted_ns"): Prediction,
        ("results/trend", "index"): Trend,
    }
    for (path, column), kind in marks.items():
        if len(_columns.read_numbers(handle, path, column)) > 0:
            return kind
    return Run


def open(*paths: Paths, **flags: Any) -> Run:
    """Analyses logs (files, folders, patterns, or lists of them), or opens one stored run.

    Keywords are the long flags: nodes="0-3", start_trim="1s", label={"commit": "abc"}.
    progress=True shows a bar; a function is instead called with (phase, done, total).
    """
    source = Source(paths, flags)
    run = _class_of(source.results)(source.results, flags, source)
    for line in run._render(Layout.WARNINGS).splitlines():
        if line.startswith("warning:"):
            warnings.warn(line.removeprefix("warning:").strip(), DamageWarning, stacklevel=2)
    return run


def _opened(runs: RunOrPaths | Iterable[RunOrPaths], flags: Mapping[str, Any]) -> list[Handle]:
    if isinstance(runs, (Run, str, bytes, os.PathLike)):
        runs = [runs]
    opened = (run if isinstance(run, Run) else open(run, **flags) for run in runs)
    return [run._results for run in opened]


def _pointers(handles: Sequence[Handle]) -> Any:
    return (ctypes.c_void_p * len(handles))(*(handle.pointer for handle in handles))


def compare(
    baselines: RunOrPaths | Iterable[RunOrPaths], candidate: RunOrPaths, **flags: Any
) -> Comparison:
    """Explains how the candidate differs from the baselines. Each is a run, or what open() takes."""
    *olds, new = [*_opened(baselines, flags), *_opened([candidate], flags)]
    made = Handle()
    call(
        lambda how: LIBRARY.tsw_run_compare(
            _pointers(olds), len(olds), new.pointer, how, made.pointer
        ),
        flags,
    )
    return Comparison(made, flags)


def trend(runs: Iterable[RunOrPaths], **flags: Any) -> Trend:
    """The history of runs of one size, in the order given, or the scaling over several sizes."""
    handles, made = _opened(runs, flags), Handle()
    call(
        lambda how: LIBRARY.tsw_run_trend(_pointers(handles), len(handles), how, made.pointer),
        flags,
    )
    return Trend(made, flags)
