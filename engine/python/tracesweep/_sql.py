"""Runs a query in DuckDB, over Arrow views of a run's tables."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Sequence
from typing import Any, Callable

from ._columns import TABLES, import_extra, table_path
from ._library import printable
from .errors import UsageError

_SETTINGS = {
    "autoinstall_known_extensions": False,  # a query never downloads anything
    "python_enable_replacements": False,  # a variable of this module is not a table
}


def _views() -> dict[str, str]:
    """Each name that a query may use, with the name that Run.arrow knows it by."""
    bare_names = (path.split("/")[1] for path in TABLES)
    return {
        **{path.replace("/", "."): path for path in TABLES},
        **{name: table_path(name) for name in bare_names},
        "spans": "spans",
    }


def _words(query: str) -> set[str]:
    return set(re.findall(r"\w+(?:\.\w+)?", query.lower().replace('"', "")))


def _named_in(query: str) -> dict[str, str]:
    """Only these are made, so that a question about the results does not load the trace.

    A word that only looks like a table costs time and no more. A query that names none, such as
    SHOW TABLES, gets them all.
    """
    words = _words(query)
    return {name: path for name, path in _views().items() if name in words} or _views()


@contextlib.contextmanager
def executed(arrow: Callable[[str], Any], query: str, parameters: Sequence[Any]) -> Iterator[Any]:
    """A connection that holds the query's result. `arrow` gives a table by its name."""
    duckdb = import_extra("duckdb")
    refusals = {}
    with duckdb.connect(config=_SETTINGS) as connection:
        for name, path in _named_in(query).items():
            try:
                table = arrow(path)
            except UsageError as refusal:  # it matters only if the query does need that table
                refusals[name] = refusal
                continue
            connection.register(name, table)
            if "." in name:
                connection.execute(f"create schema if not exists {name.split('.')[0]}")
                connection.execute(f'create view {name} as from "{name}"')
        try:
            yield connection.execute(query, parameters)
        except duckdb.Error as error:
            lines = str(error).splitlines()
            if isinstance(error, duckdb.CatalogException):
                lines += [str(why) for name, why in refusals.items() if name in _words(query)]
            raise UsageError("\n".join(map(printable, lines))) from None
