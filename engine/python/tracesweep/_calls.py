"""Makes a long call of the library: keywords become options, and Ctrl-C cancels it."""

from __future__ import annotations

import contextlib
import os
import weakref
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from datetime import timedelta
from typing import Any, Callable

from ._library import LIBRARY, CallState, check
from .errors import MemoryLimitError, UsageError

Progress = Callable[[str, int, int], None]

# Often enough for a bar to move smoothly.
_POLL_S = 0.05


def c_string(value: Any) -> bytes:
    """A path or any other value, as a user would type it."""
    if isinstance(value, bool):
        value = str(value).lower()
    elif isinstance(value, timedelta):
        value = f"{value // timedelta(microseconds=1)}us"
    elif not isinstance(value, (bytes, os.PathLike)):
        value = str(value)
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise UsageError(f"{value!r}: a name or a value cannot hold a NUL character")
    return encoded


def _flag_values(key: str, value: Any) -> list[Any]:
    """What the flag would be given on the command line, once for each time that it appears."""
    if value is None:
        return []
    if isinstance(value, Mapping):
        return [f"{name}={setting}" for name, setting in value.items()]
    if isinstance(value, (str, bytes)) or not isinstance(value, Iterable):
        return [value]
    if key == "nodes":
        return [",".join(map(str, value))]
    return list(value)


class _Options:
    """Owns a tsw_options."""

    def __init__(self, flags: Mapping[str, Any], config: Any) -> None:
        self.pointer = LIBRARY.tsw_options_new()
        if not self.pointer:
            raise MemoryLimitError("out of memory")
        weakref.finalize(self, LIBRARY.tsw_options_free, self.pointer).atexit = False
        self.state = CallState()
        LIBRARY.tsw_python_watch(self.pointer, self.state)
        for path in _flag_values("config", config):
            check(LIBRARY.tsw_options_load(self.pointer, c_string(path)))
        for key, value in flags.items():
            for one in _flag_values(key, value):
                check(LIBRARY.tsw_options_set(self.pointer, c_string(key), c_string(one)))


@contextlib.contextmanager
def _progress_bar() -> Iterator[Progress]:
    from tqdm.auto import tqdm

    with tqdm(leave=False, bar_format="{l_bar}{bar}| {elapsed}") as bar:

        def show(phase: str, done: int, total: int) -> None:
            bar.n, bar.total = min(done, total), max(total, 1)
            bar.set_description_str(phase)

        yield show


def call(work: Callable[[int], int], keywords: Mapping[str, Any]) -> None:
    """Runs `work`, which is given a tsw_options and returns a tsw_code.

    Python handles signals only on its main thread, and only between calls into C. So the work goes
    to another thread, and this one waits where an exception such as KeyboardInterrupt can reach it.
    """
    flags = dict(keywords)
    progress = flags.pop("progress", None)
    options = _Options(flags, flags.pop("config", None))
    state = options.state
    with contextlib.ExitStack() as stack:
        if progress and not callable(progress):
            progress = stack.enter_context(_progress_bar())
        # Leaving the block waits for the thread, so that no output is left half written.
        worker = stack.enter_context(ThreadPoolExecutor(1))
        try:
            result = worker.submit(lambda: check(work(options.pointer)))
            finished = False
            while not finished:
                finished = bool(wait([result], _POLL_S).done)
                if progress and state.phase:
                    progress(state.phase.decode(), state.done, state.total)
        finally:
            state.cancelled = True
    if error := result.exception():
        raise error.with_traceback(None)  # the worker's frames would only bury the message
