"""OTF2 profiles on small traces whose answers follow by arithmetic."""

import json
import resource
import subprocess

from harness import BUILD, Case, attributes, faults, main, rows
from otf2_traces import (
    DOUBLE,
    NONE,
    UINT64,
    Trace,
    array,
    bits,
    needs_otf2,
)


def waits(run):
    return {(r["pattern"], r["node"]): r["time_ns"] for r in rows(run, "results/wait_states")}


def columns(run, table, *names):
    return [tuple(row[name] for name in names) for row in rows(run, table)]


@needs_otf2
class Profiles(Case):
    def test_call_paths_and_imbalance(self):
        t = Trace(self.dir / "trace", [[0], [1]], ticks_per_second=10**6)
        for rank in (0, 1):
            t.enter(rank, 0, "main")
            t.enter(rank, 1, "solve")
            t.visit(rank, 2, 12 + 40 * rank, "dot")
            t.leave(rank, 60, "solve")
            t.visit(rank, 70, 75, "dot")
            t.leave(rank, 100, "main")
        run = self.analyze(t.close())
        names = ("parent", "name", "visits", "inclusive_ns", "exclusive_ns", "imbalance_ns")
        self.assertEqual(
            columns(run, "results/call_paths", *names),
            [
                (-1, "main", 2, 200000, 72000, 0),
                (0, "dot", 2, 10000, 10000, 0),
                (0, "solve", 2, 118000, 58000, 20000),
                (2, "dot", 2, 60000, 60000, 20000),
            ],
        )
        self.assertEqual(
            columns(run, "results/call_path_locations", "path", "location", "exclusive_ns")[-2:],
            [(3, 0, 10000), (3, 1, 50000)],
        )
        self.assertEqual(
            columns(run, "results/regions", "name", "visits", "max_node", "max_node_ns")[0],
            ("dot", 4, 1, 55000),
        )
        self.assertRegex(self.tsw("stats", run).stdout, r"Call tree\n(.*\n){4}.* 2 {4}dot\n")

    def test_samples_become_regions(self):
        t = Trace(self.dir / "trace", [[0]])
        top = t.new("CallingContext", t.region("main"), NONE, NONE)
        first, second = (t.new("CallingContext", t.region(name), NONE, top) for name in "ab")
        for time, context, distance in (
            (0, first, 3),
            (10, first, 1),
            (20, first, 2),
            (50, second, 2),
        ):
            t.event(0, time, "CallingContextSample", context, distance, NONE)
        t.event(0, 60, "CallingContextEnter", first, 2)
        t.event(0, 65, "CallingContextLeave", first)
        t.event(0, 70, "ProgramEnd", 0)
        run = self.analyze(t.close())
        self.assertEqual(
            columns(run, "results/regions", "name", "visits", "exclusive_ns"),
            [("a", 3, 55), ("b", 1, 10), ("main", 1, 5)],
        )
        self.assertEqual(faults(run), {})

    def test_metrics_also_under_trims(self):
        t = Trace(self.dir / "trace", [[0]], ticks_per_second=10**6)
        members = [
            t.new("MetricMember", t.string(name), 0, 0, mode, kind, 1, exponent, t.string("u"))
            for name, mode, kind, exponent in (("cycles", 0, UINT64, 0), ("power", 17, DOUBLE, -3))
        ]
        metric = t.new("MetricClass", 2, array("I", members), 2, 2)
        t.enter(0, 0, "main")
        for time, cycles, power in ((10, 100, 1000.0), (20, 400, 5000.0), (30, 1000, 3000.0)):
            values = array("Q", [cycles, bits(power)])
            t.event(0, time, "Metric", metric, 2, array("B", [UINT64, DOUBLE]), values)
        t.leave(0, 40, "main")
        anchor = t.close()
        names = ("results/metrics", "name", "mode", "samples", "min", "max", "mean", "total")
        self.assertEqual(
            columns(self.analyze(anchor), *names),
            [("cycles", "counter", 3, 100, 1000, 500, 900), ("power", "level", 3, 1, 5, 3, 2)],
        )
        trimmed = self.analyze(anchor, "--start-trim", "15", "--results-only")
        self.assertEqual(columns(trimmed, *names)[0], ("cycles", "counter", 2, 400, 1000, 700, 600))

    def test_timestamps_since_1970(self):
        t = Trace(self.dir / "trace", [[0]])
        t.visit(0, 1790 * 10**15, 1790 * 10**15 + 7, "main")
        self.assertEqual(columns(self.analyze(t.close()), "results/kinds", "total_ns"), [(7,)])

    def test_deep_recursion_with_stray_leaves(self):
        depth = 20000
        t = Trace(self.dir / "trace", [[0]])
        for level in range(depth):
            t.enter(0, level, "descend")
            t.leave(0, level, "other")
        run = self.analyze(t.close())
        self.assertEqual(faults(run), {"leave_without_enter": depth, "enter_without_leave": depth})
        self.assertEqual(rows(run, "results/call_paths")[-1]["depth"], depth - 1)


@needs_otf2
class Generated(Case):
    def generate(self, *options):
        subprocess.run([BUILD / "generate-otf2", *options, self.dir / "trace"], check=True)
        return json.loads((self.dir / "trace" / "expected.json").read_text())

    def check(self, run, expected):
        found = waits(run)
        self.assertEqual(attributes(run)["records"], expected["events"])
        for pattern in ("late_sender", "collective"):
            total = sum(ns for (own, _), ns in found.items() if own == pattern)
            self.assertEqual(total, expected[f"{pattern}_ns"])
        self.assertEqual(
            sum(r["count"] for r in rows(run, "results/messages")), expected["messages"]
        )
        profile = dict(columns(run, "results/critical_profile", "name", "time_ns"))
        self.assertEqual(profile["extra_work"], expected["critical_extra_work_ns"])

    def test_skewed_clocks_with_any_threads(self):
        expected = self.generate("--locations", "5", "--events", "3e5", "--skew-us", "70000")
        run = self.analyze("trace", "-j", "1")
        self.check(run, expected)
        other = self.analyze("trace", "-j", "3")
        self.assert_same(run, other, "/results")
        self.assert_same(run, other, "/trace")
        self.assert_same(run, self.analyze("trace", "--results-only"), "/results")
        bare = subprocess.check_output([BUILD / "read-otf2", self.dir / "trace/traces.otf2", "2"])
        self.assertEqual(int(bare), expected["events"])

    def test_more_locations_than_open_files(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

        expected = self.generate("--locations", "256", "--events", "2e4")
        self.tsw("analyze", "trace", "-o", "run.h5", preexec_fn=limit)
        self.check(self.dir / "run.h5", expected)
        self.tsw("export", "run.h5", "--format", "otf2", "-o", "copy", preexec_fn=limit)
        self.check(self.analyze("copy"), expected)


if __name__ == "__main__":
    main()
