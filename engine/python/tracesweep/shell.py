"""The command tracesweep-sql."""

from __future__ import annotations

import argparse
import csv
import re
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

from . import _sql
from ._library import printable
from ._runs import open as open_run
from .errors import Error, ExistsError, UsageError

# As tracesweep has them; see docs/commands.md.
_EXIT_USAGE, _EXIT_FAILURE, _EXIT_INTERRUPTED = 2, 3, 130
# A spreadsheet runs a cell that starts like a formula, even after blanks, and some start a new cell
# at a semicolon or a tab. An apostrophe in such a place makes it text.
_FORMULA = re.compile(r"(?:^|(?<=[;\t\r]))(?=\s*[=+@-])")
_BATCH_ROWS = 10_000


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tracesweep-sql",
        description="Runs a DuckDB query over a run's tables and its spans.",
        epilog='example: tracesweep-sql run.h5 "select name, count(*) from spans group by name"',
    )
    parser.add_argument("run", nargs="+", metavar="RUN", help="a stored run, or logs")
    parser.add_argument("query", metavar="QUERY", help='SQL; "show tables" lists the tables')
    parser.add_argument("--csv", action="store_true", help="print CSV")
    parser.add_argument("--nodes", metavar="LIST", help="read only these nodes, such as 0-3,7")
    parser.add_argument(
        "--start-trim", metavar="TIME", help="leave out the time before, as in 1.5s"
    )
    parser.add_argument("--stop-trim", metavar="TIME", help="leave out the time after")
    parser.add_argument("-j", "--threads", metavar="N", help="threads for reading the run")
    return parser.parse_intermixed_args()


def _rows(result: Any) -> Iterator[Sequence[Any]]:
    yield [column[0] for column in result.description]
    while batch := result.fetchmany(_BATCH_ROWS):
        yield from batch


def _csv_cell(cell: Any) -> Any:
    if isinstance(cell, str):
        return _FORMULA.sub("'", cell)
    return cell


def _print_csv(rows: Iterator[Sequence[Any]]) -> None:
    csv.writer(sys.stdout, lineterminator="\n").writerows(map(_csv_cell, row) for row in rows)


def _print_table(rows: Iterator[Sequence[Any]]) -> None:
    """Text is set to the left of its column, and figures to the right."""
    columns = []
    for cells in zip(*rows):
        texts = ["NULL" if cell is None else printable(str(cell)) for cell in cells]
        width = max(map(len, texts))
        pad = str.ljust if any(isinstance(cell, str) for cell in cells[1:]) else str.rjust
        columns.append([pad(text, width) for text in texts])
    for line in zip(*columns):
        print("  ".join(line).rstrip())


def main() -> int:
    flags = vars(_arguments())
    paths, query, wants_csv = flags.pop("run"), flags.pop("query"), flags.pop("csv")
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # end quietly under `| head`
    warnings.formatwarning = lambda message, *_, **__: f"tracesweep-sql: warning: {message}\n"
    try:
        with _sql.executed(open_run(paths, **flags).arrow, query, ()) as result:
            if result is None:
                raise UsageError("the query is empty")
            (_print_csv if wants_csv else _print_table)(_rows(result))
    except (Error, ModuleNotFoundError) as error:
        print(f"tracesweep-sql: {error}", file=sys.stderr)
        return _EXIT_USAGE if isinstance(error, (UsageError, ExistsError)) else _EXIT_FAILURE
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    return 0


if __name__ == "__main__":
    sys.exit(main())
