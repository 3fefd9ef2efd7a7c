"""Analyses Legion Prof logs, OTF2 traces and Massif profiles, through tracesweep's C library.

run = tracesweep.open("run.h5")
run.table("kinds")
run.spans()
run.sql("select name, count(*) from spans group by name")
run.whatif(scale={"flux": 0.5}).predicted_ns
tracesweep.compare([baseline], run).verdict
"""

from ._library import LIBRARY
from ._runs import Comparison, Prediction, Report, Run, Trend, compare, open, trend
from .errors import (
    DamageWarning,
    Error,
    ExistsError,
    FileError,
    InputError,
    MemoryLimitError,
    UsageError,
)

__version__: str = LIBRARY.tsw_version().decode()

__all__ = [
    "Comparison",
    "DamageWarning",
    "Error",
    "ExistsError",
    "FileError",
    "InputError",
    "MemoryLimitError",
    "Prediction",
    "Report",
    "Run",
    "Trend",
    "UsageError",
    "compare",
    "open",
    "trend",
]
