#!/usr/bin/env python3
"""Runs fuzz campaigns. With libFuzzer:

    CC=clang cmake -S . -B build-fuzz -DTSW_FUZZ=ON -DTSW_SANITIZE=address,undefined
    cmake --build build-fuzz --target fuzzers
    tests/fuzz/campaign.py --build build-fuzz --seconds 600 [NAME...]

Each campaign's corpus, log and findings stay in BUILD/campaigns/NAME, and a later run goes on from
there. Keep the input of a mended finding in tests/fuzz/found/NAME: --quick replays those and the
seeds, with a few seeded mutations of each, in any build.
"""

from __future__ import annotations

import argparse
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

from seeds import CAMPAIGNS, DATA

FOUND = Path(__file__).resolve().parent / "found"
QUICK_MUTATIONS = 40
SANITIZERS = {
    "UBSAN_OPTIONS": "print_stacktrace=1:halt_on_error=1",
    # One input frees far less than this, and a larger quarantine only costs page faults.
    "ASAN_OPTIONS": "quarantine_size_mb=24:malloc_context_size=6:allocator_release_to_os_interval_ms=-1",
}


def plant(name: str, build: Path, folders: list[Path]) -> Path:
    """Writes the campaign's seeds and dictionary, and returns its folder."""
    home = build / "campaigns" / name
    for part in ("seeds", "corpus"):
        (home / part).mkdir(parents=True, exist_ok=True)
    for old in (home / "seeds").iterdir():
        old.unlink()
    seeds = CAMPAIGNS[name].seeds(build, folders)
    if not seeds:
        sys.exit(f"{name}: no seeds")
    for number, seed in enumerate(seeds):
        (home / "seeds" / f"{number:02}").write_bytes(seed)
    (home / "dictionary").write_text(CAMPAIGNS[name].dictionary())
    return home


def quick_arguments(name: str, home: Path) -> list[str]:
    found, seeds = sorted(FOUND.glob(f"{name}/*")), sorted((home / "seeds").iterdir())
    return [*map(str, found), f"-mutations={QUICK_MUTATIONS}", *map(str, seeds)]


def long_arguments(home: Path, seconds: int) -> list[str]:
    limits = [f"-max_total_time={seconds}", "-max_len=40000", "-timeout=20", "-rss_limit_mb=2048"]
    places = [f"-dict={home}/dictionary", f"-artifact_prefix={home}/"]
    # With so many features, the entropic schedule's upkeep takes 30 times as long as the inputs.
    others = ["-entropic=0", "-print_final_stats=1"]
    return [*limits, *places, *others, f"{home}/corpus", f"{home}/seeds"]


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(name: str, options: argparse.Namespace) -> bool:
    home = plant(name, options.build, [DATA, *options.more_seeds])
    arguments = (
        quick_arguments(name, home) if options.quick else long_arguments(home, options.seconds)
    )
    # Outputs are synced to disk, which would take most of the time.
    memory = {"TMPDIR": "/dev/shm"} if os.access("/dev/shm", os.W_OK) else {}
    before = children_cpu_seconds()
    with open(home / "log", "w") as log:
        code = subprocess.call(
            [options.build / f"fuzz_{CAMPAIGNS[name].target}", *arguments],
            stdout=log,
            stderr=log,
            env={**SANITIZERS, **memory, **os.environ},
        )
    text = (home / "log").read_text(errors="replace")
    failed = code != 0 or "runtime error:" in text
    inputs = re.findall(r"number_of_executed_units: (\d+)", text)
    print(
        f"{name}: {'FAILED' if failed else 'no finding'}, "
        f"{children_cpu_seconds() - before:.0f} CPU-seconds"
        + "".join(f", {count} inputs" for count in inputs),
        flush=True,
    )
    if failed:
        print(text[-6000:])
    return not failed


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CAMPAIGNS))
    parser.add_argument("--build", type=lambda path: Path(path).resolve(), required=True)
    parser.add_argument("--seconds", type=int, default=600, help="of each campaign")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument(
        "--more-seeds", type=Path, action="append", default=[], help="a folder with legion/RUN/LOG"
    )
    options = parser.parse_args()
    for name in set(options.names) - set(CAMPAIGNS):
        parser.error(f"no campaign is called {name}")
    passed = [run(name, options) for name in options.names or CAMPAIGNS]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
