"""What the command-line tests share. Run one with `ctest -R cli_NAME`, or with
PYTHONPATH=tests/support python3 tests/FOLDER/test_NAME.py
"""

import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import h5py

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TSW_BUILD", ROOT / "build")).resolve()
PROGRAM = BUILD / "tracesweep"
DATA = ROOT / "tests" / "data"
CORPUS = Path(os.environ.get("TSW_CORPUS", ROOT.parent / "shared" / "corpus"))

needs_corpus = unittest.skipUnless(CORPUS.is_dir(), "no corpus; set TSW_CORPUS")


def built_with(part):
    """Whether the build has an optional library, such as "otf2"."""
    return f"-DTSW_HAVE_{part.upper()}" in (BUILD / "compile_commands.json").read_text()


def rows(path, table):
    """A table of an HDF5 file, such as "results/kinds", as a list of dicts; [] if it is absent."""
    with h5py.File(path) as file:
        if table not in file:
            return []
        columns = {name: column[()].tolist() for name, column in file[table].items()}
    return [
        {
            name: cell.decode() if isinstance(cell, bytes) else cell
            for name, cell in zip(columns, cells)
        }
        for cells in zip(*columns.values())
    ]


def attributes(path):
    with h5py.File(path) as file:
        return dict(file.attrs)


def faults(path):
    """The count of each kind of fault, over all inputs."""
    counts = {}
    for row in rows(path, "results/faults"):
        counts[row["kind"]] = counts.get(row["kind"], 0) + row["count"]
    return counts


class Case(unittest.TestCase):
    """Each test runs in its own empty folder, self.dir."""

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.dir = Path(folder.name)
        self.outputs = 0

    def tsw(self, *arguments, code=0, program=PROGRAM, **options):
        """Runs the program and checks its exit code."""
        options = {"cwd": self.dir, "timeout": 240, **options}
        done = subprocess.run(
            [program, *map(str, arguments)], capture_output=True, text=True, check=False, **options
        )
        self.assertEqual(done.returncode, code, f"{arguments}\n{done.stdout}{done.stderr}")
        return done

    def analyze(self, *arguments):
        """Analyses into a new file, and returns its path."""
        self.outputs += 1
        output = self.dir / f"run{self.outputs}.h5"
        self.tsw("analyze", *arguments, "-o", output)
        return output

    def assert_same(self, a, b, group):
        done = subprocess.run(["h5diff", a, b, group], capture_output=True, text=True, check=False)
        self.assertEqual((done.returncode, done.stdout + done.stderr), (0, ""))


def main():
    """Exits with 77, which CTest shows as a skip, if every test was skipped."""
    result = unittest.main(exit=False).result
    if not result.wasSuccessful():
        sys.exit(1)
    sys.exit(77 if result.skipped and len(result.skipped) >= result.testsRun else 0)
