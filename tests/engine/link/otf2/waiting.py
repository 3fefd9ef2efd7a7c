"""What the tests of OTF2's waits read from a stored run."""

import h5py
from harness import rows


def waits(run):
    """Time lost, by pattern and node."""
    found = {}
    for row in rows(run, "results/wait_states"):
        key = row["pattern"], row["node"]
        found[key] = found.get(key, 0) + row["time_ns"]
    return found


def columns(run, table, *names):
    return [tuple(row[name] for name in names) for row in rows(run, table)]


def path(run):
    """Time on the critical path, by name."""
    return dict(columns(run, "results/critical_profile", "name", "time_ns"))


def causes(run):
    """The pattern and the kind of cause of each wait, as words."""
    with h5py.File(run) as file:
        table = file["trace/waits"]
        words = [
            [c.attrs["labels"][i] for i in c[()]] for c in (table["pattern"], table["cause_kind"])
        ]
    return list(zip(*words))
