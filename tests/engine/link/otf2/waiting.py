"""What the tests of OTF2's waits read from a stored run."""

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
