#!/usr/bin/env python3
"""Counts compare's false alarms and misses on recorded runs with known changes.

RERUNS has a folder for each format, which has a folder for each run; NAME-a, NAME-b and so on are
repeats of NAME. Its answers.json has "repeats", the names whose runs must all pass against each
other, and "comparisons": baseline, candidate, flags, expect (pass, fail, or flag for a regression
or an inconclusive verdict) and, for the first cause, cause, line or not_cause. Each comparison is
made with every repeat of the baseline against every repeat of the candidate.
"""

import argparse
import functools
import itertools
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

Record = dict[str, Any]

ROWS = {
    "repeat": "Repeats of one configuration",
    "pass": "Faster, or a change that costs nothing",
    "fail": "A planted regression",
    "flag": "One slow step",
}
VERDICTS = ("regression", "inconclusive", "no_regression", "improvement")


def is_right(answer: Record, diff: Record) -> bool:
    first = diff["causes"][0]
    if answer["expect"] == "flag":
        as_expected = diff["verdict"] in ("regression", "inconclusive")
    else:
        as_expected = diff["gate_passed"] == (answer["expect"] != "fail")
    return bool(
        as_expected
        and first["name"] == answer.get("cause", first["name"])
        and first["line"] == answer.get("line", first["line"])
        and first["name"] not in answer.get("not_cause", ())
    )


def measure(program: Path, reruns: Path, scratch: Path) -> list[Record]:
    def run(*arguments: str | Path) -> bytes:
        return subprocess.run([program, *arguments], check=True, capture_output=True).stdout

    @functools.cache
    def repeats(name: str) -> list[Path]:
        folders = sorted([*reruns.glob(f"*/{name}"), *reruns.glob(f"*/{name}-[a-z]")])
        if not folders:
            raise SystemExit(f"{reruns}: no run is named {name}")
        for folder in folders:
            run("analyze", folder, "--results-only", "-j1", "-o", scratch / f"{folder.name}.h5")
        return [scratch / f"{folder.name}.h5" for folder in folders]

    answers = json.loads((reruns / "answers.json").read_text())
    equal = [{"baseline": n, "candidate": n, "expect": "repeat"} for n in answers["repeats"]]
    trials = []
    for answer in answers["comparisons"] + equal:
        for old, new in itertools.product(
            repeats(answer["baseline"]), repeats(answer["candidate"])
        ):
            if old == new:
                continue
            diff = json.loads(run("compare", "--json", "-j1", *answer.get("flags", ()), old, new))
            trials.append(
                {
                    "runs": [old.stem, new.stem],
                    "expect": answer["expect"],
                    "verdict": diff["verdict"],
                    "cause": diff["causes"][0]["name"],
                    "right": is_right(answer, diff),
                }
            )
    return trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder with tracesweep")
    parser.add_argument("reruns", type=Path, help="the folder with answers.json")
    parser.add_argument("--json", action="store_true", help="print each pair, not the table")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        trials = measure(arguments.build.resolve() / "tracesweep", arguments.reruns, Path(scratch))
    if arguments.json:
        print(json.dumps(trials))
        return
    print("| Candidate | Pairs | " + " | ".join(f"`{v}`" for v in VERDICTS) + " | Wrong |")
    print("|---" + "|--:" * (len(VERDICTS) + 2) + "|")
    for expect, title in ROWS.items():
        own = [trial for trial in trials if trial["expect"] == expect]
        counts = [len(own), *(sum(t["verdict"] == v for t in own) for v in VERDICTS)]
        counts.append(sum(not trial["right"] for trial in own))
        print(f"| {title} | {' | '.join(map(str, counts))} |")


if __name__ == "__main__":
    main()
