#!/usr/bin/env python3
"""Prints how far the predictions of `tracesweep whatif` are from reruns that were really made.

The corpus's reruns/answers.json lists a run, a --scale, and the reruns with that change. Start-up
differs from run to run, so loops are compared: the run's loop plus the predicted change, against
the mean loop of the reruns. The loops come from facts.json, which other readers wrote.
"""

import argparse
import json
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Trial:
    run: str
    scale: str
    recorded_ns: float
    predicted_ns: float
    rerun_ns: float

    @property
    def error(self) -> float:
        return self.predicted_ns / self.rerun_ns - 1


def repeats(reruns: Path, name: str) -> list[Path]:
    """The folders of one configuration: NAME, or NAME-a, NAME-b and so on."""
    return sorted([*reruns.glob(f"*/{name}"), *reruns.glob(f"*/{name}-[a-z]")])


def loop_ns(run: Path) -> float:
    return float(json.loads((run / "facts.json").read_text())["loop_ns"])


def predicted_change_ns(program: Path, run: Path, scale: str) -> float:
    command = [str(program), "whatif", str(run), "--scale", scale, "--json"]
    prediction = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return float(prediction["predicted_ns"] - prediction["observed_ns"])


def trials(program: Path, reruns: Path, every_repeat: bool = False) -> list[Trial]:
    found = []
    for answer in json.loads((reruns / "answers.json").read_text())["predictions"]:
        rerun_ns = statistics.mean(map(loop_ns, repeats(reruns, answer["rerun"])))
        runs = repeats(reruns, answer["run"])
        for run in runs if every_repeat else runs[:1]:
            predicted_ns = loop_ns(run) + predicted_change_ns(program, run, answer["scale"])
            found.append(Trial(run.name, answer["scale"], loop_ns(run), predicted_ns, rerun_ns))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    parser.add_argument("--corpus", type=Path, required=True, help="the folder that holds reruns/")
    parser.add_argument(
        "--every-repeat", action="store_true", help="predict from each repeat, not only the first"
    )
    options = parser.parse_args()
    found = trials(options.build / "tracesweep", options.corpus / "reruns", options.every_repeat)
    print(f"{'Run':28}{'Scale':20}{'Recorded':>10}{'Predicted':>11}{'Rerun':>10}{'Error':>8}")
    for trial in found:
        print(
            f"{trial.run:28}{trial.scale:20}{trial.recorded_ns / 1e6:7.0f} ms"
            f"{trial.predicted_ns / 1e6:8.0f} ms{trial.rerun_ns / 1e6:7.0f} ms{trial.error:+8.1%}"
        )
    errors = [abs(trial.error) for trial in found]
    print(
        f"{len(errors)} predictions: median error {statistics.median(errors):.1%}, "
        f"largest {max(errors):.1%}"
    )


if __name__ == "__main__":
    main()
