"""What is measured, and the target for each figure."""

from __future__ import annotations

import subprocess
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import h5py
from measure import Command, Phase, Samples, projected_s, ratio, typical, typical_phases
from workbench import THREADS, Logs, Workbench, inflation, installed

MIB = 2**20
RESULTS_ONLY = "--results-only"


@dataclass(frozen=True)
class Figure:
    name: str
    value: Callable[[Samples], float]
    at_most: float | None = None
    at_least: float | None = None


@dataclass(frozen=True)
class Case:
    commands: dict[str, Command]
    figures: list[Figure]


def times(above: str, below: str, quantity: str = "wall_s") -> Callable[[Samples], float]:
    return lambda samples: ratio(samples[above], samples[below], quantity)


def amount(name: str, quantity: str, unit: float = 1) -> Callable[[Samples], float]:
    return lambda samples: typical(samples[name], quantity) / unit


def cost_per_record(above: str, below: str) -> Callable[[Samples], float]:
    return lambda samples: times(above, below)(samples) / times(above, below, "records")(samples)


def large(bench: Workbench) -> Case:
    logs = bench.recorded("25.06-large-4n")
    commands = {
        "floor": inflation(logs),
        "results": bench.analysis(logs, RESULTS_ONLY),
        "full": bench.analysis(logs),
        **bench.peer("legion-prof", "statistics", *logs.files),
    }
    figures = [
        Figure("results only: time over the floor", times("results", "floor"), at_most=2.5),
        Figure("trace written: time over the floor", times("full", "floor"), at_most=3.2),
        Figure(
            "file size over the gzip logs'", amount("full", "output_bytes", logs.size), at_most=1
        ),
        Figure("peak memory, MiB", amount("full", "peak_bytes", MIB), at_most=130),
    ]
    if "peer" in commands:
        figures += [
            Figure("results only: speed over legion_prof", times("peer", "results"), at_least=20),
            Figure("trace written: speed over legion_prof", times("peer", "full"), at_least=10),
            Figure(
                "legion_prof's memory over ours", times("peer", "full", "peak_bytes"), at_least=4
            ),
        ]
    return Case(commands, figures)


def legate(bench: Workbench) -> Case:
    logs = Logs.in_folder(bench.option("legate"), "*.prof")
    commands = {
        "results": bench.analysis(logs, RESULTS_ONLY),
        "full": bench.analysis(logs),
        **bench.peer("new-legion-prof", "statistics", *logs.files),
    }
    figures = [Figure("million records", amount("full", "records", 1e6), at_least=1)]
    if "peer" in commands:
        figures += [
            Figure("results only: speed over legion_prof", times("peer", "results"), at_least=10),
            Figure("trace written: speed over legion_prof", times("peer", "full"), at_least=12),
            Figure(
                "legion_prof's memory over ours", times("peer", "full", "peak_bytes"), at_least=3
            ),
        ]
    return Case(commands, figures)


def threads(bench: Workbench) -> Case:
    four = bench.recorded("25.06-large-4n")
    commands: dict[str, Command] = {}
    figures = []
    inputs = {
        "four files": (four, 1.8),
        "one file": (Logs(four.files[:1]), 1.6),
        "one plain file": (bench.legion(1, 2.5e6, plain=True), 1.6),
    }
    for name, (logs, target) in inputs.items():
        one, two = f"{name}, 1 thread", f"{name}, 2 threads"
        commands |= {one: bench.analysis(logs, threads=1), two: bench.analysis(logs, threads=2)}
        figures.append(Figure(f"{name}: two threads against one", times(one, two), at_least=target))
    commands |= {f"floor, {jobs} at a time": inflation(four, jobs) for jobs in (1, 2)}
    machine = times("floor, 1 at a time", "floor, 2 at a time")
    return Case(commands, [*figures, Figure("the floor: two processes against one", machine)])


def serial_percent(name: str, samples: Samples) -> float:
    phases = typical_phases(samples[name])
    return 100 * sum(phase.serial_s for phase in phases) / sum(phase.wall_s for phase in phases)


def projected_speedup(name: str, cores: int, samples: Samples) -> float:
    phases = typical_phases(samples[name])
    return projected_s(phases, 1) / projected_s(phases, cores)


def serial(bench: Workbench) -> Case:
    logs = bench.legion(64, 25e6)
    commands = {
        "results only": bench.analysis(logs, RESULTS_ONLY, threads=1),
        "trace written": bench.analysis(logs, threads=1),
    }
    figures = []
    for name in commands:
        figures += [
            Figure(f"{name}: serial share, %", partial(serial_percent, name), at_most=1.5),
            Figure(f"{name}: projected for 64 cores", partial(projected_speedup, name, 64)),
            Figure(f"{name}: projected for 128 cores", partial(projected_speedup, name, 128)),
        ]
    return Case(commands, figures)


def many_cores(bench: Workbench) -> Case:
    """What would hold back a whole node, as far as two cores can show it."""
    one = bench.legion(1, 2.5e6, plain=True)
    four = bench.recorded("25.06-large-4n")
    commands = {
        "one plain file": bench.analysis(one, RESULTS_ONLY),
        "locks": bench.counting_locks(bench.analysis(bench.legion(32, 12e6), RESULTS_ONLY)),
        "4 ranks": replace(bench.analysis(four, RESULTS_ONLY, threads=1, ranks=4), slow=True),
    }

    def reading(samples: Samples) -> Phase:
        return next(p for p in typical_phases(samples["one plain file"]) if p.name == "read")

    def per_million(quantity: str) -> Callable[[Samples], float]:
        return lambda s: 1e6 * typical(s["locks"], quantity) / typical(s["locks"], "records")

    def rounds(samples: Samples) -> float:
        return int(samples["4 ranks"][0].facts["exchange_rounds"])

    return Case(
        commands,
        [
            Figure("reading one plain file: serial ms", lambda s: 1e3 * reading(s).serial_s),
            Figure(
                "reading one plain file: longest task, ms",
                lambda s: 1e3 * reading(s).longest_task_s,
            ),
            Figure("mutexes taken per million records", per_million("locks")),
            Figure("the busiest one, per million records", per_million("busiest_lock")),
            Figure("4 ranks: rounds of exchange", rounds, at_most=500),
        ],
    )


def growth(small: Command, tenfold: Command) -> Case:
    return Case(
        {"1x": small, "10x": tenfold},
        [
            Figure("ten times the records: time", times("10x", "1x"), at_most=11),
            Figure("ten times the records: memory", times("10x", "1x", "peak_bytes"), at_most=10),
        ],
    )


def legion_growth(bench: Workbench) -> Case:
    return growth(*(bench.analysis(bench.legion(4, records)) for records in (1e6, 1e7)))


def shapes(bench: Workbench) -> Case:
    sizes = {"chain": 1e7, "event-chain": 1e7, "barrier": 2e6, "one-processor": 2e6, "names": 3e6}
    commands = {"usual": bench.analysis(bench.legion(1, 3e6))}
    for shape, records in sizes.items():
        commands[shape] = bench.analysis(bench.legion(1, records, f"--shape={shape}"))
    figures = [
        Figure(
            f"{shape}: time per record over the usual", cost_per_record(shape, "usual"), at_most=3
        )
        for shape in sizes
    ]
    return Case(commands, figures)


def many_nodes(bench: Workbench) -> Case:
    """Two steps on every node, so that a cost per node shows as much as it can."""
    commands = {
        f"{nodes} nodes": bench.analysis(bench.legion(bench.scaled(nodes), 0, "--steps=2"))
        for nodes in (1024, 8192)
    }
    cost = cost_per_record("8192 nodes", "1024 nodes")
    return Case(commands, [Figure("8,192 nodes over 1,024: time per record", cost, at_most=2)])


def ranks(bench: Workbench) -> Case:
    logs = bench.legion(64, 25e6)
    commands = {
        f"{count} ranks": bench.analysis(logs, threads=1, ranks=count) for count in (1, 2, 4)
    }
    share = times("4 ranks", "1 ranks", "peak_bytes")
    return Case(
        commands,
        [
            Figure("largest of 4 ranks over one process: memory", share, at_most=0.4),
            Figure("two ranks against one", times("1 ranks", "2 ranks"), at_least=1.6),
        ],
    )


def legacy(bench: Workbench) -> Case:
    logs = bench.recorded("17.08-large")
    return Case(
        {"floor": inflation(logs), "-s": Command([bench.program("tracesweep"), "-s", *logs.files])},
        [Figure("17.08 log, -s: time over the floor", times("-s", "floor"), at_most=4)],
    )


def ascii_logs(bench: Workbench) -> Case:
    logs = bench.legion(2, 1e6, "--ascii")

    def rate(samples: Samples) -> float:
        return logs.size / 1e6 / typical(samples["1 thread"])

    return Case(
        {"1 thread": bench.analysis(logs, RESULTS_ONLY, threads=1)},
        [Figure("MB/s on one core, analyses included", rate, at_least=300)],
    )


def compare(bench: Workbench) -> Case:
    logs = bench.recorded("25.06-large-4n")
    stored, results = bench.stored(logs, "large"), bench.work / "results-only.h5"
    analysis: list[str | Path] = [bench.program("tracesweep"), "analyze", stored, RESULTS_ONLY]
    subprocess.run([*analysis, "-qfo", results], capture_output=True, check=True)
    return Case(
        {
            "compare": bench.new_command("compare", stored, stored),
            "trend": bench.new_command("trend", *[results] * 200),
        },
        [
            Figure("two stored runs, seconds", amount("compare", "wall_s"), at_most=0.1),
            Figure("a trend of 200 stored runs, seconds", amount("trend", "wall_s"), at_most=2),
        ],
    )


def whatif(bench: Workbench) -> Case:
    """With no --scale, whatif ranks the opportunities."""
    logs = bench.recorded("25.06-large-4n")
    commands = {
        "analyze": bench.analysis(logs),
        "from the logs": bench.new_command("whatif", *logs.files),
        "from the stored run": bench.new_command("whatif", bench.stored(logs, "large")),
    }
    figures = []
    for name in ("from the logs", "from the stored run"):
        figures += [
            Figure(f"{name}: time over analyze", times(name, "analyze"), at_most=3),
            Figure(f"{name}: memory over analyze", times(name, "analyze", "peak_bytes"), at_most=2),
        ]
    return Case(commands, figures)


def whatif_growth(bench: Workbench) -> Case:
    return growth(
        *(bench.new_command("whatif", *bench.legion(4, records).files) for records in (1e6, 1e7))
    )


def slices(bench: Workbench, logs: Logs) -> Case:
    """One node of 32, and 3% of the time, of a stored run, against analysing all the logs."""
    stored = bench.stored(logs, "sliced")
    with h5py.File(stored) as file:
        stop_ns = int(file.attrs["stop_ns"])
    window = [f"--start-trim={stop_ns // 2}ns", f"--stop-trim={stop_ns * 53 // 100}ns"]
    commands, figures = {}, []
    for whole, mode in (("results", [RESULTS_ONLY]), ("full", [])):
        commands[whole] = replace(bench.analysis(logs, *mode), in_baseline=False)
        for part, flags in (("one node", ["--nodes=7"]), ("3% of the time", window)):
            name = f"{part}, {whole}"
            commands[name] = replace(
                bench.analysis(Logs([stored]), *flags, *mode), in_baseline=False
            )
            shares = {"time": ("wall_s", 0.25), "memory": ("peak_bytes", 0.15)}
            if not mode:
                shares["file"] = ("output_bytes", 0.06)
            figures += [
                Figure(f"{name}: share of the {what}", times(name, whole, quantity), at_most=most)
                for what, (quantity, most) in shares.items()
            ]
    return Case(commands, figures)


def otf2_trace(bench: Workbench, events: float, locations: int = 64) -> Logs:
    folder = bench.generated(
        "generate-otf2", "--locations", locations, "--events", bench.scaled(events)
    )
    return Logs.in_folder(folder, "*.otf2")


def otf2(bench: Workbench) -> Case:
    trace = otf2_trace(bench, 2e7)

    def bytes_per_event(samples: Samples) -> float:
        return typical(samples["results"], "peak_bytes") / typical(samples["results"], "records")

    bare = Command([bench.program("read-otf2"), *trace.files, str(THREADS)])
    return Case(
        {"bare loop": bare, "results": bench.analysis(trace, RESULTS_ONLY)},
        [
            Figure("time over a bare libotf2 loop", times("results", "bare loop"), at_most=1.5),
            Figure("peak bytes per event", bytes_per_event, at_most=64),
        ],
    )


def otf2_growth(bench: Workbench) -> Case:
    return growth(*(bench.analysis(otf2_trace(bench, events)) for events in (2e6, 2e7)))


def massif_file(bench: Workbench, megabytes: float) -> Logs:
    folder = bench.generated("generate-massif", f"--megabytes={bench.scaled(megabytes)}")
    return Logs.in_folder(folder, "massif.out.*")


def massif(bench: Workbench) -> Case:
    logs = massif_file(bench, 40)
    peer = Command([installed("ms_print"), *logs.files], slow=True)
    return Case(
        {"full": bench.analysis(logs), "ms_print": peer},
        [
            Figure("speed over ms_print", times("ms_print", "full"), at_least=20),
            Figure(
                "memory over the file's size", amount("full", "peak_bytes", logs.size), at_most=2
            ),
        ],
    )


def massif_growth(bench: Workbench) -> Case:
    return growth(*(bench.analysis(massif_file(bench, megabytes)) for megabytes in (40, 400)))


CASES: dict[str, Callable[[Workbench], Case]] = {
    "large": large,
    "legate": legate,
    "threads": threads,
    "serial": serial,
    "many-cores": many_cores,
    "legion-growth": legion_growth,
    "shapes": shapes,
    "many-nodes": many_nodes,
    "ranks": ranks,
    "legacy": legacy,
    "ascii": ascii_logs,
    "compare": compare,
    "whatif": whatif,
    "whatif-growth": whatif_growth,
    "slices": lambda bench: slices(bench, bench.legion(32, 12e6)),
    "otf2-slices": lambda bench: slices(bench, otf2_trace(bench, 12e6, locations=32)),
    "otf2": otf2,
    "otf2-growth": otf2_growth,
    "massif": massif,
    "massif-growth": massif_growth,
}
