"""Findings on runs with planted behaviour, and on healthy ones."""

import json
import os

from generated import MPI_ENVIRONMENT, MPI_PROGRAM, needs_mpi
from harness import CORPUS, DATA, Case, main, needs_corpus, rows
from massif_text import profile, root, site
from otf2_traces import Trace, needs_otf2

LEGION, OTF2 = DATA / "reruns" / "legion", DATA / "reruns" / "otf2"
MS = 1_000_000


class FindingsCase(Case):
    def leading(self, *inputs):
        """The first three findings, by kind."""
        self.run_file = self.analyze(*inputs, "--results-only")
        found = rows(self.run_file, "results/findings")
        self.assertEqual([row["rank"] for row in found], list(range(1, len(found) + 1)))
        return {row["kind"]: row for row in reversed(found[:3])}

    def check(self, finding, cost_ms=None, **cells):
        self.assertEqual({name: finding[name] for name in cells}, cells)
        if cost_ms:
            self.assertAlmostEqual(finding["cost_ns"] / MS, cost_ms, delta=cost_ms / 10)


class Tasks(FindingsCase):
    def test_healthy_runs_have_only_their_own_work(self):
        for folder, name, cost_ms in [
            ("stencil-base-a", "flux", 1200),
            ("heat-base-a", "source", 800),
            ("heat-host-work", "source", 800),
        ]:
            found = self.leading(LEGION / folder)
            self.assertEqual(list(found), ["hot_work"], folder)
            self.check(found["hot_work"], cost_ms, name=name)

    def test_a_blocking_read(self):
        read = self.leading(LEGION / "heat-blocking-read")["blocking_read"]
        loops = [
            json.loads((LEGION / name / "facts.json").read_text())["loop_ns"]
            for name in ("heat-blocking-read", "heat-host-work")
        ]
        self.check(read, line="heat.py:37")
        # The rerun without the read shows what it really costs.
        self.assertAlmostEqual(read["cost_ns"] / (loops[0] - loops[1]), 1, delta=0.35)

    def test_instances_that_grow(self):
        self.check(self.leading(LEGION / "leak")["memory_growth"], line="oom.py:6")
        lines = rows(self.run_file, "results/memory_lines")
        (leak,) = [row for row in lines if row["growing"]]
        self.assertGreaterEqual(leak["final_bytes"], 21 * 8_000_000)
        peaks = sum(row["peak_bytes"] for row in rows(self.run_file, "results/memories"))
        self.assertEqual(sum(row["peak_bytes"] for row in lines), peaks)

    def test_a_hung_job(self):
        self.check(self.leading(LEGION / "heat-hung")["unfinished"], rank=1, name="source")
        summary = self.tsw("analyze", LEGION / "heat-hung").stdout
        self.assertRegex(summary, r"in iteration 2[45] ")
        self.assertIn("Memory: the log cannot tell", summary)
        self.assertRegex(self.tsw("stats", self.run_file).stdout, r"System +unknown")

    @needs_corpus
    def test_tasks_that_are_too_small(self):
        found = self.leading(CORPUS / "large" / "17.08-large")
        self.assertIn("tasks are too small", found["runtime_bound"]["text"])


@needs_otf2
class Ranks(FindingsCase):
    def test_an_even_run_is_healthy(self):
        self.assertEqual(list(self.leading(OTF2 / "halo-even-a")), ["hot_work"])
        self.assertIn("looks healthy", self.tsw("stats", self.run_file).stdout)

    def test_planted_problems(self):
        for folder, kind, cost_ms, cells in [
            ("halo-slow-rank", "imbalance", 400, {"name": "boundary", "node": 2, "rank": 1}),
            ("delay-chain", "late_partner", 400, {"name": "mesh", "node": 0}),
            ("hybrid-serial", "serial_section", 300, {"name": "serial_part"}),
            (
                "coupled-slow-step",
                "slow_iteration",
                400,
                {"name": "atmosphere", "node": 2, "first_iteration": 17, "last_iteration": 17},
            ),
        ]:
            with self.subTest(folder):
                self.check(self.leading(OTF2 / folder)[kind], cost_ms, **cells)

    def test_a_wait_for_a_rank_outside_a_slice_is_no_transfer(self):
        self.assertEqual(list(self.leading(OTF2 / "halo-slow-rank", "--nodes=0-1")), ["hot_work"])
        text = self.tsw("stats", self.run_file).stdout
        self.assertRegex(text, r"\nSlice: nodes 0-1")
        self.assertNotIn("healthy", text)

    def test_the_summary_fits_a_screen_and_points_to_whatif(self):
        for folder in (OTF2 / "coupled-slow-step", LEGION / "leak", LEGION / "heat-hung"):
            lines = self.tsw("analyze", folder, "-f").stdout.splitlines()
            self.assertLessEqual(len(lines), 40)
            self.assertLessEqual(max(map(len, lines)), 100)
            self.assertEqual(sum("tracesweep whatif" in line for line in lines), 1)

    def test_a_flush_is_blamed_in_place_of_the_work_around_it(self):
        trace = Trace(self.dir / "trace", [[0], [1]])
        trace.enter(0, 0, "compute")
        trace.event(0, 10 * MS, "BufferFlush", 60 * MS)
        trace.leave(0, 80 * MS, "compute")
        trace.collective(0, 80 * MS, 81 * MS)
        trace.visit(1, 0, 30 * MS, "compute")
        trace.collective(1, 30 * MS, 81 * MS)
        found = self.leading(trace.close())
        self.assertEqual(set(found), {"measurement_overhead", "hot_work"})
        self.check(found["measurement_overhead"], 50, node=0)
        first = rows(self.run_file, "results/processors")[0]
        self.assertEqual((first["application_ns"], first["measurement_ns"]), (30 * MS, 50 * MS))

    def hung(self, stuck):
        """Five steps, after which each rank enters what `stuck` gives for it, and never leaves."""
        trace = Trace(self.dir / "trace", [[rank] for rank in range(len(stuck))])
        for rank, (name, *events) in enumerate(stuck):
            trace.enter(rank, 0, "main")
            for step in range(5):
                trace.visit(rank, step * 10 * MS, (step * 10 + 9) * MS, "solve")
                trace.collective(rank, (step * 10 + 9) * MS, (step * 10 + 10) * MS)
            trace.enter(rank, 50 * MS, name)
            for event in events:
                trace.event(rank, 50 * MS, *event)
        found = self.leading(trace.close())["unfinished"]
        table = rows(self.run_file, "results/unfinished")
        return found, [(row["node"], row["state"], row["waits_for"]) for row in table]

    def test_a_rank_that_never_reaches_a_collective(self):
        waiting = ("MPI_Allreduce", ("MpiCollectiveBegin",))
        found, table = self.hung([waiting, ("read_input",), waiting])
        self.check(found, name="read_input", node=1, line="main/read_input")
        self.assertEqual(table, [(0, "waiting", 1), (1, "entered", -1), (2, "waiting", 1)])
        last = rows(self.run_file, "results/last_work")
        self.assertEqual({(row["name"], row["stop_ns"]) for row in last}, {("solve", 49 * MS)})

    def test_two_sends_that_wait_for_each_other(self):
        found, table = self.hung([("MPI_Send", ("MpiSend", to, 0, 0, 8)) for to in (1, 0)])
        self.assertEqual(table, [(0, "waiting", 1), (1, "waiting", 0)])
        self.assertIn("waiting for rank 1", found["text"])

    @needs_mpi
    def test_the_same_on_several_ranks(self):
        for folder in (
            OTF2 / "coupled-slow-step",
            LEGION / "heat-blocking-read",
            LEGION / "heat-hung",
        ):
            spread = self.dir / "spread.h5"
            command = "-n", 3, MPI_PROGRAM, "analyze", folder, "--results-only", "-f", "-o", spread
            self.tsw(*command, program="mpirun", env=os.environ | MPI_ENVIRONMENT)
            self.assert_same(self.analyze(folder), spread, "/results")


class Heaps(FindingsCase):
    def write(self, *profiles):
        for number, text in enumerate(profiles):
            (self.dir / f"massif.out.{number}").write_text(text)
        return sorted(self.dir.glob("massif.out.*"))

    def test_the_programs_own_frame_is_blamed(self):
        callers = [site("grid", 70, site("main", 70), line=8), site("halo", 20, line=9)]
        vector = ("0x2: std::vector<int>::resize(unsigned long) (stl_vector.h:9)", 100, callers)
        tree = root(("0x1: allocate (new_allocator.h:137)", 100, [vector]))
        self.leading(*self.write(profile(tree)))
        lines = rows(self.run_file, "results/memory_lines")
        self.assertEqual(
            [(row["name"], row["line"], row["peak_bytes"]) for row in lines],
            [("", "", 10), ("grid", "a.c:8", 70), ("halo", "a.c:9", 20)],
        )

    def test_the_process_that_differs(self):
        even = profile(root(site("grid", 100)))
        odd = profile(root(site("grid", 100), site("table", 80, line=2)))
        self.check(self.leading(*self.write(even, odd, even))["imbalance"], node=1, name="table")

    def test_pages_are_not_ranked_against_heaps(self):
        pages = profile(9000).replace("(none)", "--pages-as-heap=yes")
        self.assertEqual(self.leading(*self.write(profile(100), pages, profile(102))), {})
        (spread,) = rows(self.run_file, "results/heap_spread")
        self.assertEqual((spread["processes"], spread["max_bytes"]), (2, 102))
        self.assertIn("Heap of massif.out.2", self.tsw("stats", self.run_file).stdout)

    def test_times_with_an_exponent(self):
        run = self.analyze(DATA / "cases" / "massif-exponent-time")
        times = [row["time"] for row in rows(run, "results/heap_snapshots")]
        self.assertEqual(times, [0, 500, 999_250, 1_000_010_000])

    @needs_corpus
    def test_a_recorded_leak_below_the_peak(self):
        folder = CORPUS / "reruns" / "massif"
        self.assertEqual(self.leading(folder / "no-leak"), {})
        leak = self.leading(folder / "leak-rank2")["memory_growth"]
        self.check(leak, name="pack_halo(bool)", line="leak.cpp:10", node=2)
        (line,) = [row for row in rows(self.run_file, "results/memory_lines") if row["growing"]]
        self.assertEqual(line["final_bytes"], 40 * 65536)


if __name__ == "__main__":
    main()
