"""One exception for each of the library's codes. Each carries the library's message."""


class Error(Exception):
    """The base of all that tracesweep raises."""


class UsageError(Error, ValueError):
    """A wrong option, argument or query."""


class ExistsError(Error, FileExistsError):
    """The output is there already; pass force=True to replace it."""


class InputError(Error):
    """Nothing usable in the input, or damage under strict=True."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class MemoryLimitError(Error, MemoryError):
    """The work needs more than memory_limit, or than the job may have."""


class DamageWarning(UserWarning):
    """The logs were damaged, and what could be kept was kept; see the table "faults"."""
