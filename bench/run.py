#!/usr/bin/python3
"""Measures tracesweep against its speed and memory targets, as medians of paired runs.

Exits with 0 if every figure measured meets its target, 1 if one does not, and 3 if a command
failed or read the wrong number of records. A case that lacks an input or a tool is reported as
skipped.
"""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from dataclasses import asdict
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from cases import CASES, MIB, Figure
from measure import BASELINE, BenchError, Runner, Sample, Samples, ratio, typical, typical_phases
from workbench import MissingError, Workbench

ROOT = Path(__file__).resolve().parents[1]
Json = dict[str, Any]

GIVEN = {
    "corpus": "the folder that holds large/25.06-large-4n and large/17.08-large",
    "legion-prof": "the legion_prof 0.2506.0 program",
    "legate": "a folder with a current Legate run of a million records or more",
    "new-legion-prof": "the legion_prof program that reads that run",
}


def absolute(text: str) -> Path:
    return Path(text).resolve()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)} (all)")
    add("--build", type=absolute, default=ROOT / "build", help="the build to measure (build)")
    add("--baseline", type=absolute, help="another build, to run beside it")
    add("--work", type=absolute, help="where generated inputs are kept (BUILD/bench-work)")
    add("--json", type=absolute, help="where to save every sample (WORK/results.json)")
    add("--rounds", type=int, default=3, help="the least rounds of each case (3)")
    add("--seconds", type=float, default=6, help="add rounds until a case took this long (6)")
    add("--scale", type=float, default=1, help="a factor on the generated inputs' size (1)")
    add("--phases", action="store_true", help="print the time of each phase")
    add("--prepare", action="store_true", help="only generate the inputs")
    for name, text in GIVEN.items():
        add(f"--{name}", dest=name, metavar="PATH", type=absolute, help=text)
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.cases if name not in CASES]:
        parser.error(f"there is no case {unknown[0]}")
    if arguments.rounds < 1:
        parser.error("--rounds must be 1 or more")
    if not (arguments.build / "stopwatch").exists():
        parser.error(f"{arguments.build} holds no build; name one with --build")
    arguments.work = arguments.work or arguments.build / "bench-work"
    arguments.json = arguments.json or arguments.work / "results.json"
    return arguments


def first_match(path: Path, pattern: str) -> str | None:
    found = re.search(pattern, path.read_text(), re.MULTILINE) if path.exists() else None
    return found[1] if found else None


def describe_build(build: Path) -> Json:
    """The commit is that of the build's sources as they are now."""
    cache = build / "CMakeCache.txt"
    sources = first_match(cache, r"^CMAKE_HOME_DIRECTORY:\w+=(.*)")
    git = ["git", "-C", sources or str(build), "describe", "--always", "--dirty", "--abbrev=12"]
    try:
        commit = subprocess.check_output(git, text=True, stderr=subprocess.DEVNULL).strip()
    except (OSError, subprocess.CalledProcessError):
        commit = None
    names = ("CMAKE_BUILD_TYPE", "CMAKE_C_COMPILER", "CMAKE_C_FLAGS")
    return {"commit": commit} | {name: first_match(cache, rf"^{name}:\w+=(.*)") for name in names}


def describe_machine() -> Json:
    return {
        "processor": first_match(Path("/proc/cpuinfo"), r"^model name\s*: (.*)"),
        "cpus": len(os.sched_getaffinity(0)),
        "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "system": platform.platform(),
        "load_at_start": os.getloadavg()[0],
    }


def report_command(name: str, samples: Samples, with_phases: bool) -> Json:
    own: list[Sample] = samples[name]
    summary: Json = {q: typical(own, q) for q in ("wall_s", "cpu_s", "peak_bytes", "records")}
    summary["records_per_s"] = summary["records"] / summary["wall_s"]
    line = f"  {name:<34}{summary['wall_s']:8.3f} s {summary['cpu_s']:8.3f} CPU s"
    line += f" {summary['peak_bytes'] / MIB:7.0f} MiB  {len(own):2} runs"
    if summary["records"]:
        line += f" {summary['records_per_s'] / 1e6:8.3f} M records/s"
    print(line)
    if twin := samples.get(name + BASELINE):
        change = {q: ratio(own, twin, q) for q in ("wall_s", "cpu_s", "peak_bytes")}
        summary["over_baseline"] = change
        print(
            "    over the baseline: time {:.3f}, CPU {:.3f}, memory {:.3f}".format(*change.values())
        )
    phases = typical_phases(own)
    for phase in phases if with_phases else []:
        share = phase.serial_s / phase.wall_s if phase.wall_s else 0
        print(
            f"    {phase.name:<32}{phase.wall_s:8.3f} s {share:8.1%} serial,"
            f" longest task {phase.longest_task_s:.3f} s"
        )
    return summary | {"phases": list(map(asdict, phases)), "samples": list(map(asdict, own))}


def judge(figure: Figure, samples: Samples) -> Json:
    value = float(figure.value(samples))
    target, met = "", None
    if figure.at_most is not None:
        target, met = f"at most {figure.at_most:g}", value <= figure.at_most
    if figure.at_least is not None:
        target, met = f"at least {figure.at_least:g}", value >= figure.at_least
    return {"name": figure.name, "value": value, "target": target, "met": met}


def run_case(name: str, bench: Workbench, runner: Runner, arguments: argparse.Namespace) -> Json:
    print(name, flush=True)
    try:
        case = CASES[name](bench)
        if arguments.prepare:
            return {}
        samples = runner.rounds(case.commands)
    except MissingError as reason:
        return {"skipped": str(reason)}
    except (BenchError, subprocess.CalledProcessError) as reason:
        return {"failed": str(reason)}
    return {
        "commands": {each: report_command(each, samples, arguments.phases) for each in samples},
        "figures": [judge(figure, samples) for figure in case.figures],
    }


def print_table(results: dict[str, Json]) -> None:
    verdicts = {True: "met", False: "MISSED", None: ""}
    print()
    for name, result in results.items():
        for outcome in result.keys() & {"skipped", "failed"}:
            print(f"{name:<15}{outcome}: {result[outcome]}")
        for figure in result.get("figures", []):
            line = f"{name:<15}{figure['name']:<50}{figure['value']:9.3f}  {figure['target']:<13}"
            print((line + verdicts[figure["met"]]).rstrip())


def main() -> int:
    arguments = parse_arguments()
    arguments.work.mkdir(parents=True, exist_ok=True)
    given = {name: getattr(arguments, name) for name in GIVEN}
    bench = Workbench(arguments.build, arguments.work, arguments.scale, given)
    results: dict[str, Json] = {}
    saved = {
        "date": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "machine": describe_machine(),
        "build": describe_build(arguments.build),
        "baseline": arguments.baseline and describe_build(arguments.baseline),
        "scale": arguments.scale,
        "cases": results,
    }
    with tempfile.TemporaryDirectory(dir=arguments.work) as scratch:
        runner = Runner(
            arguments.build, arguments.baseline, Path(scratch), arguments.rounds, arguments.seconds
        )
        for name in arguments.cases or CASES:
            results[name] = run_case(name, bench, runner, arguments)
            if not arguments.prepare:
                arguments.json.write_text(json.dumps(saved, indent=1) + "\n")
    print_table(results)
    if any("failed" in result for result in results.values()):
        return 3
    figures = [figure for result in results.values() for figure in result.get("figures", [])]
    return int(any(figure["met"] is False for figure in figures))


if __name__ == "__main__":
    sys.exit(main())
