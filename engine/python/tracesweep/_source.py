"""The files that a run comes from, and how much of them is read.

Of a stored run only the results are read at first. The trace follows when it is first needed, so
that a slice of a run can be looked at on a machine that could not hold all of it.
"""

from __future__ import annotations

import ctypes
import glob
import os
import threading
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Union

from ._calls import c_string, call
from ._library import LIBRARY, Handle
from .errors import InputError

OnePath = Union[str, bytes, "os.PathLike[str]"]
Paths = Union[OnePath, Iterable[OnePath]]

# These leave a stored run's results as they are. Under any other flag it is read at once.
_NEUTRAL_FLAGS = {"threads", "memory_limit", "progress", "strict", "label", "io"}


def _expanded(paths: Iterable[Paths]) -> Iterator[bytes]:
    """Does what a shell would: `~` and patterns. A pattern that matches nothing stays as it is."""
    for path in paths:
        if not isinstance(path, (str, bytes, os.PathLike)):
            yield from _expanded(path)
            continue
        name = os.path.expanduser(c_string(path))
        if os.path.exists(name):
            yield name
        else:
            yield from sorted(glob.glob(name)) or [name]


def _version_of(path: bytes) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _read(paths: list[bytes], flags: Mapping[str, Any]) -> Handle:
    names, made = (ctypes.c_char_p * len(paths))(*paths), Handle()
    call(lambda how: LIBRARY.tsw_run_open(names, len(paths), how, made.pointer), flags)
    return made


class Source:
    def __init__(self, paths: Iterable[Paths], flags: Mapping[str, Any]) -> None:
        given = list(_expanded(paths))
        self._flags = {key: value for key, value in flags.items() if value is not None}
        self._lock = threading.Lock()
        self._trace: Handle | None = None
        is_stored = len(given) == 1 and LIBRARY.tsw_python_is_stored(given[0])
        if is_stored and self._flags.keys() <= _NEUTRAL_FLAGS:
            self._path = os.path.abspath(given[0])  # the working folder may change
            self._version = _version_of(self._path)
            self.results = _read(given, {**self._flags, "results_only": True})
        else:
            self.results = self._trace = _read(given, self._flags)

    def _read_again(self, filters: Mapping[str, Any]) -> Handle:
        if _version_of(self._path) != self._version:
            name = os.fsdecode(self._path)
            raise InputError(f"{name}: changed or removed since it was opened; open it again")
        return _read([self._path], {**self._flags, **filters})

    def with_trace(self) -> Handle:
        with self._lock:
            if self._trace is None:
                self._trace = self._read_again({})
            return self._trace

    def slice(self, filters: Mapping[str, Any]) -> Handle:
        if self._trace is not self.results:
            return self._read_again(filters)
        whole, made = self.results, Handle(sliced_from=self.results)
        with whole.lock:
            call(lambda how: LIBRARY.tsw_python_slice(whole.pointer, how, made.pointer), filters)
        return made
