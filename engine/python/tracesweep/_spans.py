"""Joins /trace/spans with its kinds, tracks and lines, and with the iterations and the path."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ._calls import call
from ._columns import Array, Column, known_columns, read_column, read_numbers, text_of_ids
from ._library import LIBRARY, Handle


def _lines(trace: Handle, rows: Array, keywords: Mapping[str, Any]) -> Column:
    ids = np.zeros(len(rows), np.uint32)
    arrays = (rows.ctypes.data, len(rows), ids.ctypes.data)
    call(lambda how: LIBRARY.tsw_python_span_lines(trace.pointer, how, *arrays), keywords)
    return text_of_ids(trace, ids)


def _iterations(whole: Handle, start_ns: Array, stop_ns: Array) -> Array:
    """The iteration in which each span's middle lies, since its ends may overlap the next ones.

    It is -1 in start-up and shutdown, and for work that encloses several iterations.
    """
    index, starts, stops = (
        read_numbers(whole, "results/iterations", name) for name in ("index", "start_ns", "stop_ns")
    )
    if len(index) == 0:
        return np.full(len(start_ns), -1, np.int32)
    middle_ns = start_ns + (stop_ns - start_ns) // 2
    row = np.searchsorted(starts, middle_ns, side="right") - 1
    found = np.where((row >= 0) & (middle_ns < stops[row]), index[row], -1).astype(np.int32)
    long = np.flatnonzero(stop_ns - start_ns > (stops - starts).min())
    enclosed = np.searchsorted(stops, stop_ns[long], "right") - np.searchsorted(
        starts, start_ns[long]
    )
    found[long[enclosed > 1]] = -1
    return found


def _critical_ns(trace: Handle, count: int) -> Array:
    """How long the critical path ran through each span."""
    span, worked, start_ns, stop_ns = (
        read_numbers(trace, "results/critical_path", name)
        for name in ("span", "worked", "start_ns", "stop_ns")
    )
    ran = (worked > 0) & (span >= 0) & (span < count)
    times = np.zeros(count, np.int64)
    np.add.at(times, span[ran], (stop_ns - start_ns)[ran])
    return times


def join_spans(trace: Handle, whole: Handle, keywords: Mapping[str, Any]) -> dict[str, Column]:
    """`trace` holds the spans, and may be a slice. `whole` holds the results of the whole run."""
    with trace.lock:
        kind, track, start_ns, stop_ns, running_ns, parent = (
            read_numbers(trace, "trace/spans", name)
            for name in ("kind", "track", "start_ns", "stop_ns", "running_ns", "parent")
        )
        rows = np.arange(len(kind), dtype=np.int32)
        critical_ns = _critical_ns(trace, len(kind))
        columns: dict[str, Column] = {
            "name": read_column(trace, "trace/kinds", "name")[kind],
            "category": read_column(trace, "trace/kinds", "category")[kind],
            "role": read_column(trace, "trace/kinds", "role")[kind],
            "node": read_column(trace, "trace/tracks", "node")[track],
            "processor": read_column(trace, "trace/tracks", "name")[track],
            "start_ns": start_ns,
            "stop_ns": stop_ns,
            "duration_ns": stop_ns - start_ns,
            "running_ns": running_ns,
            "line": _lines(trace, rows, keywords),
            "iteration": _iterations(whole, start_ns, stop_ns),
            "critical": critical_ns > 0,
            "critical_ns": critical_ns,
            "span": rows,
            "parent": parent,
        }
    if not known_columns(whole, "results/iterations"):
        del columns["iteration"]
    return columns
