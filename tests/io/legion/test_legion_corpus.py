"""Real binary Legion logs against answers from a separate decoder and from legion_prof."""

import csv
import gzip
import json
from collections import Counter

import h5py
from harness import CORPUS, DATA, Case, attributes, faults, main, needs_corpus, rows


def logs_of(folder):
    return sorted([*folder.glob("prof_*.gz"), *folder.glob("*.prof")])


def binary_runs(root):
    for expected in sorted(root.glob("*/expected.json")):
        answers = json.loads(expected.read_text())
        if answers.get("records") and "record_counts" in answers and "ascii" not in str(expected):
            yield expected.parent, answers


def columns(path, table):
    with h5py.File(path) as file:
        return {name: column[()] for name, column in file[table].items()}


def profile(path):
    return {
        (r["category"], r["name"]): r["time_ns"] for r in rows(path, "results/critical_profile")
    }


class Answers(Case):
    def check_tasks(self, run, answers):
        tasks = {}
        for row in rows(run, "results/kinds"):
            if row["category"] == "task":
                task = tasks.setdefault(
                    row["name"], {"count": 0, "total_ns": 0, "min_ns": row["min_ns"], "max_ns": 0}
                )
                task["count"] += row["count"]
                task["total_ns"] += row["total_ns"]
                task["min_ns"] = min(task["min_ns"], row["min_ns"])
                task["max_ns"] = max(task["max_ns"], row["max_ns"])
        self.assertEqual(tasks, answers["tasks"])

    def check_path_tiles_the_run(self, run):
        path, root = columns(run, "results/critical_path"), attributes(run)
        self.assertEqual(
            (path["start_ns"][0], path["stop_ns"][-1]), (root["start_ns"], root["stop_ns"])
        )
        self.assertTrue((path["start_ns"][1:] == path["stop_ns"][:-1]).all())
        self.assertTrue((path["start_ns"] < path["stop_ns"]).all())
        self.assertEqual(sum(profile(run).values()), root["stop_ns"] - root["start_ns"])
        self.assertNotIn(("task", "External Thread"), profile(run))

    def check_runs(self, root):
        runs = list(binary_runs(root))
        self.assertTrue(runs)
        for folder, answers in runs:
            with self.subTest(folder.name):
                run = self.analyze(*logs_of(folder), "--results-only")
                self.assertEqual(attributes(run)["records"], answers["records"])
                self.assertEqual(attributes(run)["complete"], "killed" not in folder.name)
                self.check_tasks(run, answers)
                busy = {
                    hex(r["id"]): r["busy_ns"]
                    for r in rows(run, "results/processors")
                    if r["busy_ns"] and r["kind"] != "GPU Device"
                }
                self.assertEqual(busy, answers["processor_busy_ns"])
                peaks = {hex(r["id"]): r["peak_bytes"] for r in rows(run, "results/memories")}
                self.assertEqual(
                    {key: peaks[key] for key in answers["memory_peak_bytes"]},
                    answers["memory_peak_bytes"],
                )
                count = sum(
                    r["count"] for r in rows(run, "results/kinds") if r["category"] == "copy"
                )
                size = sum(r["bytes"] for r in rows(run, "results/channels") if r["kind"] != "fill")
                self.assertEqual({"count": count, "bytes": size}, answers["copies"])
                self.check_path_tiles_the_run(run)
                if "killed" not in folder.name:
                    self.assertEqual(
                        [r["kind"] for r in rows(run, "results/faults") if r["severity"] != "note"],
                        [],
                    )

    def test_shipped_runs(self):
        self.check_runs(DATA / "legion")

    @needs_corpus
    def test_recorded_runs(self):
        self.check_runs(CORPUS / "recorded" / "legion")

    @needs_corpus
    def test_public_runs(self):
        self.check_runs(CORPUS / "public" / "legion")

    @needs_corpus
    def test_large_runs(self):
        self.check_runs(CORPUS / "large")

    @needs_corpus
    def test_killed_jobs(self):
        folder = CORPUS / "recorded" / "legion"
        run = self.analyze(folder / "25.06-killed")
        self.assertEqual(faults(run)["gzip_cut"], 1)
        self.assertIn(
            "-lg:prof_footprint", self.tsw("analyze", folder / "25.06-killed-early", code=3).stderr
        )

    def test_threads_and_file_order_change_nothing(self):
        folders = [
            DATA / "legion" / "21.03-stencil-2n",
            CORPUS / "recorded" / "legion" / "25.06-stencil-4n",
        ]
        for logs in filter(None, map(logs_of, folders)):
            first = self.analyze(*logs, "-j", 1)
            for other in (self.analyze(*logs, "-j", 2), self.analyze(*logs[::-1], "-j", 7)):
                self.assert_same(first, other, "/results")
                self.assert_same(first, other, "/trace")


class CriticalPath(Case):
    def test_the_chain_leads_and_the_background_is_absent(self):
        folder = DATA / "legion" / "25.06-chain"
        found = profile(self.analyze(folder))
        self.assertEqual(max(found, key=found.get), ("task", "solve_step"))
        for name, ns in json.loads((folder / "expected.json").read_text())[
            "critical_tasks_ns"
        ].items():
            self.assertAlmostEqual(found["task", name] / ns, 1, delta=0.05)
        self.assertLess(found.get(("task", "background"), 0), found["task", "solve_step"] / 100)

    @needs_corpus
    def test_little_is_unexplained_across_nodes(self):
        for folder in [
            *CORPUS.glob("recorded/legion/25.06-*-[24]n"),
            CORPUS / "large" / "25.06-large-4n",
        ]:
            with self.subTest(folder.name):
                path = columns(self.analyze(folder, "--results-only"), "results/critical_path")
                first = (path["category"] == b"task").argmax()
                lengths = (path["stop_ns"] - path["start_ns"])[first:]
                self.assertLess(
                    lengths[path["cause"][first:] == b"unexplained"].sum(), lengths.sum() / 10
                )
                self.assertGreater(len(set(path["node"]) - {-1}), 1)

    def beside_legion_prof(self):
        """Each run that the peer has listed: its name, our spans and launches, and its items."""
        for items in sorted(CORPUS.glob("recorded/legion/*/legion_prof-items.tsv.gz")):
            # The peer does not correct clocks.
            run = self.analyze(*logs_of(items.parent), "--no-clock-correction")
            spans, launches = columns(run, "trace/spans"), columns(run, "trace/launches")
            with gzip.open(items, "rt") as file:
                yield items.parent.name, spans, launches, csv.DictReader(file, delimiter="\t")

    @needs_corpus
    def test_causes_agree_with_legion_prof(self):
        verdicts = Counter()
        for name, spans, launches, items in self.beside_legion_prof():
            keys = zip(
                launches["create_ns"].tolist(),
                spans["start_ns"].tolist(),
                spans["stop_ns"].tolist(),
            )
            row_of = {key: row for row, key in enumerate(keys)}
            for item in items:
                if not item["critical_ns"] or item["category"] == "instance":
                    continue
                row = row_of[tuple(int(item[key]) for key in ("create_ns", "start_ns", "stop_ns"))]
                theirs = int(item["critical_ns"])
                ours = launches["cause_ns"][row]
                same = ours == theirs or (ours == 0 and theirs <= launches["spawn_ns"][row])
                verdicts[name, item["critical_kind"], bool(same)] += 1
        self.assertGreater(sum(verdicts.values()), 1000)
        self.assertEqual({key: count for key, count in verdicts.items() if not key[2]}, {})

    @needs_corpus
    def test_profiler_tasks_are_launched_as_legion_prof_says(self):
        checked = 0
        for name, spans, launches, items in self.beside_legion_prof():
            times = zip(spans["start_ns"].tolist(), spans["stop_ns"].tolist())
            row_of = {key: row for row, key in enumerate(times)}
            for item in items:
                if item["category"] != "prof_task":
                    continue
                start = int(item["start_ns"])
                row = row_of[start, int(item["stop_ns"])]
                # The peer may put the ready time after the start.
                expected = [min(int(item[key]), start) for key in ("create_ns", "ready_ns")]
                found = [launches[key][row] for key in ("create_ns", "ready_ns")]
                self.assertEqual(found, expected, (name, item))
                checked += 1
        self.assertGreater(checked, 30)


if __name__ == "__main__":
    main()
