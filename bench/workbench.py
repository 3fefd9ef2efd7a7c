"""The programs and inputs that the cases use. Generated inputs are kept in the work folder."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path

from measure import OUTPUT, BenchError, Command

THREADS = 2


class MissingError(Exception):
    """Something that a case needs was not given, or is not installed."""


@dataclass(frozen=True)
class Logs:
    files: list[Path]
    records: int | None = None

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.files)

    @staticmethod
    def in_folder(folder: Path, pattern: str) -> Logs:
        """Also reads the files, so that the first round finds them in the page cache."""
        files = sorted(folder.glob(pattern))
        if not files:
            raise MissingError(f"there is no {folder / pattern}")
        for file in files:
            with file.open("rb") as content:
                while content.read(2**22):
                    pass
        answers = folder / "expected.json"
        known = json.loads(answers.read_text()) if answers.exists() else {}
        return Logs(files, known.get("records"))


def installed(name: str) -> str:
    if not shutil.which(name):
        raise MissingError(f"{name} is not installed")
    return name


@dataclass(frozen=True)
class Workbench:
    build: Path
    work: Path
    scale: float
    given: dict[str, Path | None]  # by option

    def option(self, name: str) -> Path:
        path = self.given[name]
        if not path:
            raise MissingError(f"--{name} was not given")
        return path

    def program(self, name: str) -> Path:
        if not (self.build / name).exists():
            raise MissingError(f"{name} was not built")
        return self.build / name

    def scaled(self, amount: float) -> int:
        return max(round(amount * self.scale), 1)

    def generated(self, program: str, *arguments: object) -> Path:
        """The folder that the program fills, when given the arguments and then the folder."""
        words = [program, *map(str, arguments)]
        folder = self.work / re.sub(r"\W+", "-", " ".join(words))
        if not folder.exists():
            partial = self.work / "partial"
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            argv = [str(self.program(program)), *words[1:], str(partial)]
            if subprocess.run(argv, stdout=subprocess.DEVNULL, check=False).returncode != 0:
                raise BenchError(f"{' '.join(argv)} failed")
            partial.rename(folder)
            os.sync()
        return folder

    def legion(self, nodes: int, records: float, *options: str, plain: bool = False) -> Logs:
        form = [] if plain or "--ascii" in options else ["--gzip=1"]
        size = [f"--nodes={nodes}", f"--records={self.scaled(records)}"]
        return Logs.in_folder(self.generated("generate-legion", *size, *form, *options), "prof_*")

    def recorded(self, name: str) -> Logs:
        return Logs.in_folder(self.option("corpus") / "large" / name, "prof_*")

    def analysis(
        self, logs: Logs, *options: str, threads: int = THREADS, ranks: int = 0
    ) -> Command:
        start: list[str | Path] = [self.program("tracesweep")]
        if ranks:
            start = [
                installed("mpirun"),
                "--allow-run-as-root",
                "--oversubscribe",
                "-n",
                str(ranks),
            ]
            start += ["--bind-to", "none", "--mca", "mpi_yield_when_idle", "1"]
            # On one host, probing for networks would only add to the start-up.
            start += ["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
            start.append(self.program("tracesweep-mpi"))
        rest = ["-j", str(threads), *options, "-o", OUTPUT]
        return Command([*start, "analyze", *logs.files, *rest], logs.records)

    def stored(self, logs: Logs, name: str) -> Path:
        """Analysed afresh each time, since the build may have changed."""
        path = self.work / f"{name}.h5"
        analysis: list[str | Path] = [
            self.program("tracesweep"),
            "analyze",
            *logs.files,
            "-qfo",
            path,
        ]
        subprocess.run(analysis, capture_output=True, check=True)
        return path

    def new_command(self, name: str, *arguments: str | Path) -> Command:
        """A command that the first release lacks."""
        argv = [self.program("tracesweep"), name, *arguments, "-j", str(THREADS)]
        return Command(argv, in_baseline=False)

    def counting_locks(self, command: Command) -> Command:
        preload = f"LD_PRELOAD={self.program('libcount-locks.so')}"
        return replace(command, argv=["env", preload, *command.argv])

    def peer(self, option: str, *arguments: str | Path) -> dict[str, Command]:
        """The peer's command, or nothing if the option was not given."""
        program = self.given[option]
        if not program:
            return {}
        limit = f"RAYON_NUM_THREADS={THREADS}"
        return {"peer": Command(["env", limit, program, *arguments], slow=True)}


def inflation(logs: Logs, jobs: int = THREADS) -> Command:
    """The floor: the time that it takes just to inflate the logs, `jobs` at a time."""
    if len(logs.files) == 1:
        return Command([installed("igzip"), "-t", *logs.files])
    script = f'printf "%s\\0" "$@" | xargs -0 -P{jobs} -n1 {installed("igzip")} -t'
    return Command(["sh", "-c", script, "floor", *logs.files])
