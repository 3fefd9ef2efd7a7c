#!/usr/bin/env python3
"""Measures compare's false alarms and misses on generated runs with known changes.

Usage: bench/compare_accuracy.py BUILD [--trials N] [--seed N]

Every run has its own seed, drifts by up to 2% as a whole, and in half of the cases has a stall of
up to 200 ms. A trial counts as right if the verdict is, and for a regression also the
first cause and its node.
"""

import argparse
import json
import random
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

STEPS = 40
LONGEST_STALL_US = 200_000  # the steps take about 270 ms
NOISES = (0.05, 0.5)
BASELINES = (1, 3)


@dataclass
class Change:
    title: str
    cause: str = ""  # empty if it is no regression
    node: int | None = None
    scales: dict[str, float] = field(default_factory=dict)
    options: tuple[str, ...] = ()


CHANGES = (
    Change("nothing"),
    Change("`flux` 20% faster", scales={"flux": 0.8}),
    Change("`flux` 15% slower", "flux", scales={"flux": 1.15}),
    Change("`flux` 30% slower", "flux", scales={"flux": 1.3}),
    Change("`update` 50% slower", "update", scales={"update": 1.5}),
    Change("`norm` five times as often", "norm", options=("--norms", "5")),
    Change("`flux` 50% slower on node 1", "flux", 1, options=("--straggler", "1=1.5")),
)


def analyse(build: Path, output: Path, change: Change, noise: float, rng: random.Random) -> Path:
    options = ["--nodes", "2", "--steps", str(STEPS), "--noise", str(noise), *change.options]
    options += ["--seed", str(rng.randrange(1, 1_000_000))]
    drift = rng.uniform(0.98, 1.02)
    for task in ("flux", "update", "norm"):
        options += ["--scale", f"{task}={drift * change.scales.get(task, 1):.4f}"]
    if rng.random() < 0.5:
        options += ["--stall-us", str(rng.randrange(1, LONGEST_STALL_US))]
    logs = output.parent / "logs"
    subprocess.run([build / "generate-legion", *options, logs], check=True, capture_output=True)
    command: list[str | Path] = [build / "tracesweep", "analyze", *logs.glob("prof_*")]
    subprocess.run(
        [*command, "--results-only", "-j1", "-f", "-o", output], check=True, capture_output=True
    )
    return output


def is_right(build: Path, baselines: list[Path], candidate: Path, change: Change) -> bool:
    command: list[str | Path] = [build / "tracesweep", "compare", "--json", *baselines, candidate]
    diff = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    if diff["verdict"] != "regression" or not change.cause:
        return bool(diff["verdict"] == "regression") == bool(change.cause)
    first = diff["causes"][0]
    return bool(first["name"] == change.cause and change.node in (None, first["node"]))


def measure(build: Path, trials: int, seed: int) -> dict[str, list[int]]:
    """For each change, the wrong trials at each noise and number of baselines."""
    rng = random.Random(seed)
    wrong = {change.title: [0] * (len(NOISES) * len(BASELINES)) for change in CHANGES}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for level, noise in enumerate(NOISES):
            for _ in range(trials):
                baselines = [
                    analyse(build, folder / f"baseline{i}.h5", CHANGES[0], noise, rng)
                    for i in range(max(BASELINES))
                ]
                for change in CHANGES:
                    candidate = analyse(build, folder / "candidate.h5", change, noise, rng)
                    for i, count in enumerate(BASELINES):
                        right = is_right(build, baselines[:count], candidate, change)
                        wrong[change.title][level * len(BASELINES) + i] += not right
    return wrong


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with tracesweep and generate-legion")
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    wrong = measure(arguments.build.resolve(), arguments.trials, arguments.seed)
    heads = [
        f"±{noise:.0%}, {count} baseline{'s' * (count > 1)}"
        for noise in NOISES
        for count in BASELINES
    ]
    print(f"| Change (wrong trials of {arguments.trials}) | {' | '.join(heads)} |")
    print("|---" + "|--:" * len(heads) + "|")
    for title, counts in wrong.items():
        print(f"| {title} | {' | '.join(map(str, counts))} |")


if __name__ == "__main__":
    main()
