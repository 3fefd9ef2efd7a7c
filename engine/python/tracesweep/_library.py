"""The declarations of tracesweep.h and native.c, for ctypes, which releases the GIL in each call."""

from __future__ import annotations

import ctypes
import enum
import threading
import weakref
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from . import errors

# It is loaded with RTLD_LOCAL, so its HDF5 and the one inside h5py's wheel never meet.
LIBRARY = ctypes.CDLL(str(Path(__file__).with_name("libtracesweep-python.so")))


class Layout(enum.IntEnum):
    """The first members of tsw_layout."""

    SUMMARY = 0
    STATS = 1
    WARNINGS = 2
    JSON = 3


class ColumnView(ctypes.Structure):
    """tsw_column."""

    _fields_ = [
        ("name", c_char_p),
        ("unit", c_char_p),
        ("description", c_char_p),
        ("type", c_int),
        ("rows", c_size_t),
        ("data", c_void_p),
        ("labels", POINTER(c_char_p)),
    ]


class CallState(ctypes.Structure):
    """call_state in native.c."""

    _fields_ = [("phase", c_char_p), ("done", c_int64), ("total", c_int64), ("cancelled", c_bool)]


def _declare(name: str, result: Any, *arguments: Any) -> None:
    function = getattr(LIBRARY, name)
    function.restype = result
    function.argtypes = arguments


_CODE = c_int
_RUN = _OPTIONS = c_void_p
_declare("tsw_last_error", c_char_p)
_declare("tsw_version", c_char_p)
_declare("tsw_options_new", _OPTIONS)
_declare("tsw_options_free", None, _OPTIONS)
_declare("tsw_options_set", _CODE, _OPTIONS, c_char_p, c_char_p)
_declare("tsw_options_load", _CODE, _OPTIONS, c_char_p)
_declare("tsw_run_open", _CODE, POINTER(c_char_p), c_size_t, _OPTIONS, POINTER(_RUN))
_declare("tsw_run_free", None, _RUN)
_declare("tsw_run_compare", _CODE, POINTER(_RUN), c_size_t, _RUN, _OPTIONS, POINTER(_RUN))
_declare("tsw_run_fails_gate", c_bool, _RUN)
_declare("tsw_run_whatif", _CODE, _RUN, _OPTIONS, POINTER(_RUN))
_declare("tsw_run_trend", _CODE, POINTER(_RUN), c_size_t, _OPTIONS, POINTER(_RUN))
_declare("tsw_run_save", _CODE, _RUN, c_char_p, _OPTIONS)
_declare("tsw_run_report", _CODE, _RUN, c_char_p, _OPTIONS)
_declare("tsw_run_export", _CODE, _RUN, c_char_p, c_char_p, _OPTIONS)
_declare("tsw_run_render", _CODE, _RUN, c_int, _OPTIONS, POINTER(c_char_p))
_declare("tsw_run_attribute", _CODE, _RUN, c_char_p, POINTER(c_int64))
_declare("tsw_table_name", c_char_p, c_size_t)
_declare("tsw_column_name", c_char_p, c_char_p, c_size_t)
_declare("tsw_run_column", _CODE, _RUN, c_char_p, c_char_p, POINTER(ColumnView))
_declare("tsw_run_cell_text", c_char_p, _RUN, POINTER(ColumnView), c_size_t)
_declare("tsw_python_watch", None, _OPTIONS, POINTER(CallState))
_declare("tsw_python_is_stored", c_bool, c_char_p)
_declare("tsw_python_is_unknown", c_bool, _RUN, c_int, c_char_p, c_size_t)
_declare("tsw_python_slice", _CODE, _RUN, _OPTIONS, POINTER(_RUN))
_declare("tsw_python_slice_free", None, _RUN)
_declare("tsw_python_span_lines", _CODE, _RUN, _OPTIONS, c_void_p, c_size_t, c_void_p)

_ERROR_OF_CODE = {
    1: errors.UsageError,
    2: errors.ExistsError,
    3: errors.InputError,
    4: errors.FileError,
    5: errors.MemoryLimitError,
}


def printable(text: str) -> str:
    """Text from a log, with escapes for whatever could steer a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def check(code: int) -> None:
    """Raises a tsw_code. The message belongs to the thread, so call this on the one that failed."""
    if code != 0:
        message = LIBRARY.tsw_last_error().decode(errors="backslashreplace")
        raise _ERROR_OF_CODE.get(code, errors.Error)(printable(message))


class Handle:
    """Owns a tsw_run, which a call puts into `pointer`. Every array that views it holds this."""

    def __init__(self, sliced_from: Handle | None = None) -> None:
        self.pointer = c_void_p()
        self.sliced_from = sliced_from
        free = LIBRARY.tsw_python_slice_free if sliced_from else LIBRARY.tsw_run_free
        # The library lets one thread at a time use a run.
        self.lock = threading.RLock()
        # At exit the run is left alone: arrays and other threads may still be reading it.
        weakref.finalize(self, free, self.pointer).atexit = False

    def __reduce__(self) -> Any:
        raise TypeError("a run cannot be copied or pickled; pass its path, or one of its tables")
