"""Runs commands in interleaved rounds, so that each ratio is taken between neighbouring runs."""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

import h5py

OUTPUT = "run.h5"
BASELINE = " (baseline)"
MOST_ROUNDS = 21


class BenchError(Exception):
    """A measurement that cannot be trusted or cannot be made."""


@dataclass(frozen=True)
class Command:
    """One thing to time. It runs in a scratch folder, where an analysis writes OUTPUT."""

    argv: list[str | Path]
    records: int | None = None  # what an analysis has to find, if that is known
    slow: bool = False  # it runs only in the rounds that every command gets
    in_baseline: bool = True  # the first release can run it too


@dataclass(frozen=True)
class Phase:
    name: str
    wall_s: float
    serial_s: float
    longest_task_s: float


@dataclass
class Sample:
    wall_s: float
    cpu_s: float
    peak_bytes: int
    records: int = 0
    output_bytes: int = 0
    locks: int = 0  # mutexes taken, if count-locks was preloaded
    busiest_lock: int = 0
    facts: dict[str, str] = field(default_factory=dict)
    phases: list[Phase] = field(default_factory=list)


Samples = dict[str, list[Sample]]


def read_output(path: Path, sample: Sample) -> None:
    sample.output_bytes = path.stat().st_size
    with h5py.File(path) as file:
        sample.records = int(file.attrs["records"])
        facts, phases = file["run/facts"], file["run/phases"]
        pairs = zip(facts["key"].asstr()[()], facts["value"].asstr()[()])
        sample.facts = dict(pairs)
        times = [phases[name][()] / 1e9 for name in ("wall_ns", "serial_ns", "longest_task_ns")]
        sample.phases = [Phase(*row) for row in zip(phases["name"].asstr()[()], *times)]


@dataclass(frozen=True)
class Runner:
    build: Path
    baseline: Path | None
    scratch: Path
    least_rounds: int
    seconds: float  # further rounds are run until a case has taken this long

    def once(self, command: Command) -> Sample:
        times, output = self.scratch / "times", self.scratch / OUTPUT
        locks = self.scratch / "locks"
        output.unlink(missing_ok=True)
        locks.unlink(missing_ok=True)
        done = subprocess.run(
            [self.build / "stopwatch", times, *command.argv],
            cwd=self.scratch,
            env={k: v for k, v in os.environ.items() if not k.startswith("OMP_")},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            errors="replace",
            check=False,
        )
        shown = " ".join(map(str, command.argv))
        if done.returncode != 0:
            raise BenchError(f"{shown}: exit {done.returncode}: {done.stderr[-500:].strip()}")
        wall, cpu, peak = times.read_text().split()
        sample = Sample(float(wall), float(cpu), int(peak))
        if locks.exists():
            sample.locks, sample.busiest_lock = map(int, locks.read_text().split())
        if output.exists():
            read_output(output, sample)
        if command.records not in (None, sample.records):
            raise BenchError(f"{shown}: read {sample.records} records of {command.records}")
        return sample

    def with_baseline(self, commands: dict[str, Command]) -> dict[str, Command]:
        """Puts the other build's twin beside each command that runs tracesweep."""
        if not self.baseline:
            return commands
        names = ("tracesweep", "tracesweep-mpi")
        twins: dict[str | Path, Path] = {self.build / name: self.baseline / name for name in names}
        both = {}
        for name, command in commands.items():
            both[name] = command
            if command.in_baseline and twins.keys() & command.argv:
                argv = [twins.get(word, word) for word in command.argv]
                both[name + BASELINE] = replace(command, argv=argv)
        return both

    def rounds(self, commands: dict[str, Command]) -> Samples:
        order = list(self.with_baseline(commands).items())
        samples: Samples = {name: [] for name, _ in order}
        spent = 0.0
        for number in range(max(MOST_ROUNDS, self.least_rounds)):
            extra = number >= self.least_rounds
            if extra and spent >= self.seconds:
                break
            # Taking turns at going first cancels a steady drift of the machine.
            for name, command in order[:: -1 if number % 2 else 1]:
                if not (extra and command.slow):
                    samples[name].append(self.once(command))
                    spent += 0 if command.slow else samples[name][-1].wall_s
        return samples


def typical(samples: list[Sample], quantity: str = "wall_s") -> float:
    return float(median(getattr(sample, quantity) for sample in samples))


def ratio(above: list[Sample], below: list[Sample], quantity: str = "wall_s") -> float:
    """The median ratio over the rounds that both took part in."""
    pairs = zip(above, below)
    return float(median(getattr(a, quantity) / getattr(b, quantity) for a, b in pairs))


def typical_phases(samples: list[Sample]) -> list[Phase]:
    """Median times by phase. Time in no recorded phase is listed last, and counted as serial."""
    phases = [
        Phase(
            same[0].name,
            median(phase.wall_s for phase in same),
            median(phase.serial_s for phase in same),
            median(phase.longest_task_s for phase in same),
        )
        for same in zip(*(sample.phases for sample in samples))
    ]
    rest = median(s.wall_s - sum(phase.wall_s for phase in s.phases) for s in samples)
    return [*phases, Phase("(start and exit)", rest, rest, 0)] if phases else []


def projected_s(one_thread: list[Phase], cores: int) -> float:
    """Amdahl's law, where no phase beats its longest task. Memory bandwidth is left out."""
    return sum(
        p.serial_s + max((p.wall_s - p.serial_s) / cores, p.longest_task_s) for p in one_thread
    )
