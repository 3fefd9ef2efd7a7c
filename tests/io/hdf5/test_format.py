"""The format promise: every command reads the files that format version 1 wrote.

Those files must never be written again once a release has shipped them. The first ones came from
`tests/io/hdf5/test_format.py --write`, which is also how a later format gets a folder of its own.
"""

import csv
import json
import subprocess
import sys

import h5py
from harness import DATA, PROGRAM, Case, attributes, built_with, main, rows

KEPT = DATA / "format-1"
RUNS = {
    "legion": "legion/25.06-chain",
    "otf2": "otf2/ring-late-sender",
    "massif": "massif/fork",
}
OWN_EXPORT = {"otf2": "otf2", "massif": "massif-json"}


def write_files():
    def run(*arguments):
        subprocess.run([PROGRAM, *arguments, "-f"], cwd=DATA, check=True)

    for name, logs in RUNS.items():
        run("analyze", logs, "-o", KEPT / f"{name}.h5")
    run("compare", "format-1/legion.h5", "legion/25.06-chain-no-events", "-o", KEPT / "diff.h5")


def schema(path):
    """The type and unit of each column. Text may have any width."""
    found = {}

    def note(name, item):
        if isinstance(item, h5py.Dataset):
            found[name] = "text" if item.dtype.kind in "SO" else item.dtype, item.attrs["unit"]
            labels = enumerate(item.attrs.get("labels", []))
            found.update({f"{name}[{index}]": label for index, label in labels})

    with h5py.File(path) as file:
        file.visititems(note)
    return found


class Promise(Case):
    def test_every_command_reads_each_run(self):
        for name in RUNS:
            with self.subTest(name):
                kept = KEPT / f"{name}.h5"
                self.tsw("verify", kept)
                self.assertTrue(self.tsw("stats", kept, "-v").stdout)
                self.tsw("compare", kept, kept, "--gate")
                self.tsw("report", kept, "-o", f"{name}.html")
                forms = ["csv", "json", "perfetto", *filter(None, [OWN_EXPORT.get(name)])]
                for form in forms:
                    if form != "otf2" or built_with("otf2"):
                        self.tsw("export", kept, "--format", form, "-o", f"{name}-{form}")
                copy = self.analyze(kept)
                self.assertEqual(attributes(copy), attributes(kept))
                self.tsw("verify", self.analyze(kept, "--nodes", "0"))

    def test_the_answers_are_those_of_the_logs(self):
        stats = json.loads(self.tsw("stats", KEPT / "legion.h5", "--json").stdout)
        expected = json.loads((DATA / RUNS["legion"] / "expected.json").read_text())
        self.assertEqual(stats["records"], expected["records"])
        tasks = [row for row in stats["results"]["kinds"] if row["category"] == "task"]
        self.assertEqual(
            {row["name"]: (row["count"], row["total_ns"]) for row in tasks},
            {name: (task["count"], task["total_ns"]) for name, task in expected["tasks"].items()},
        )

    def test_every_command_reads_the_comparison(self):
        kept = KEPT / "diff.h5"
        self.tsw("verify", kept)
        self.assertIn(
            rows(kept, "results/comparison")[0]["headline"][:20], self.tsw("stats", kept).stdout
        )
        self.tsw("report", kept, "-o", "diff.html")
        causes = json.loads(
            self.tsw("export", kept, "--format", "json", "--table", "causes", "-o", "-").stdout
        )
        known = [{key: cell for key, cell in row.items() if cell is not None} for row in causes]
        self.assertEqual(known, rows(kept, "results/causes"))
        self.assertEqual({row["line"] for row in causes}, {None})

    def results(self, run):
        return json.loads(self.tsw("stats", run, "--json").stdout)["results"]

    def test_what_a_later_release_added_is_unknown_even_after_saving(self):
        kept = KEPT / "legion.h5"
        for run in (kept, self.analyze(self.analyze(kept))):
            results = self.results(run)
            self.assertIsNone(results["critical_lines"])
            self.assertEqual(results["regions"], [])  # absent too, but for having no rows
            self.assertEqual({row["line"] for row in results["critical_path"]}, {None})
            export = ["export", run, "--format", "csv", "-o", "-", "--table"]
            self.assertIn("is unknown", self.tsw(*export, "critical_lines", code=3).stderr)
            path = csv.DictReader(self.tsw(*export, "critical_path").stdout.splitlines())
            self.assertEqual({row["in_queue"] for row in path}, {""})
            self.tsw("verify", run)

    def test_nothing_is_unknown_in_a_new_file_or_a_slice_of_an_old_one(self):
        fresh = [self.analyze(DATA / RUNS[name]) for name in ("legion", "massif")]
        for run in (*fresh, self.analyze(KEPT / "legion.h5", "--stop-trim", "1s")):
            results = self.results(run)
            self.assertNotIn(None, results.values())
            self.assertNotIn(None, [row["line"] for row in results["critical_path"]])

    def test_saving_again_keeps_every_cell(self):
        for name in (*RUNS, "diff"):
            kept = KEPT / f"{name}.h5"
            copy = self.analyze(kept)
            tables = {key.rpartition("/")[0] for key in schema(kept) if not key.startswith("run/")}
            for table in tables:
                self.assertEqual(rows(copy, table), rows(kept, table), f"{table} of {name}")

    def test_nothing_was_renamed_removed_or_retyped(self):
        self.tsw("compare", KEPT / "legion.h5", KEPT / "legion.h5", "-o", "diff.h5")
        fresh = {"diff": self.dir / "diff.h5"}
        for name, logs in RUNS.items():
            if name != "otf2" or built_with("otf2"):
                fresh[name] = self.analyze(DATA / logs)
        for name, path in fresh.items():
            kept, now = schema(KEPT / f"{name}.h5"), schema(path)
            self.assertEqual({key: now.get(key) for key in kept}, kept)


if __name__ == "__main__":
    if sys.argv[1:] == ["--write"]:
        write_files()
    else:
        main()
