"""The iterations of programs whose loops are known: recorded ones, and shapes written here."""

import json
import random

from harness import CORPUS, DATA, Case, main, needs_corpus, rows
from legion_log import Log, event, memory, processor
from otf2_traces import MPI, Trace, needs_otf2


class Iterations(Case):
    def iterations(self, *arguments):
        self.run_file = self.analyze(*arguments, "--results-only")
        found = rows(self.run_file, "results/iterations")
        self.assertEqual([row["index"] for row in found], list(range(len(found))))
        self.assertEqual(
            [row["start_ns"] for row in found[1:]], [row["stop_ns"] for row in found[:-1]]
        )
        return found

    def marked(self, found, column):
        return [row["index"] for row in found if row[column]]


@needs_otf2
class Shapes(Iterations):
    def program(self, calls, *options):
        """One rank makes the calls: (name, ms), where "" is time between calls."""
        trace, now = Trace(self.dir / f"trace{self.outputs}", [[0]]), 0
        for name, ms in calls:
            if name.startswith("MPI_"):
                trace.region(name, paradigm=MPI)
            if name:
                trace.visit(0, now, now + round(ms * 1e6), name)
            now += round(ms * 1e6)
        return self.iterations(trace.close(), *options)

    def check(self, before, step, after, count):
        """The iterations are exactly the steps."""
        steps = [step(i) for i in range(count)]
        found = self.program([*before, *(call for calls in steps for call in calls), *after])
        self.assertEqual(
            [row["stop_ns"] - row["start_ns"] for row in found],
            [sum(round(ms * 1e6) for _, ms in calls) for calls in steps],
        )
        self.assertEqual(found[0]["start_ns"], sum(round(ms * 1e6) for _, ms in before))
        return found

    def test_calls_of_the_step_in_start_up_and_shutdown(self):
        step = [("flux", 20), ("MPI_Allreduce", 1)]
        self.check([("MPI_Allreduce", 1)], lambda i: step, [("write", 50)], 12)
        self.check([("MPI_Allreduce", 1), ("read", 90)], lambda i: step, [("MPI_Allreduce", 1)], 12)
        self.check([("flux", 20), ("read", 90)], lambda i: step, [("write", 9), ("flux", 20)], 12)

    def test_a_loop_in_start_up_is_not_the_loop(self):
        self.check([("read", 0.1)] * 200, lambda i: [("flux", 20), ("update", 5)], [], 10)

    def test_posting_to_each_neighbour_is_not_a_step(self):
        init, end = [("MPI_Init", 50)], [("MPI_Finalize", 1)]
        for posts in (
            [("MPI_Irecv", 0.01)] * 2 + [("MPI_Isend", 0.01)] * 2 + [("MPI_Waitall", 1)],
            [("MPI_Irecv", 0.01), ("MPI_Isend", 0.01)] * 26 + [("MPI_Waitall", 1)],
            [("MPI_Sendrecv", 0.01)] * 2,
        ):
            with self.subTest(posts):
                self.check(init, lambda i, posts=posts: [("", 20), *posts], end, 15)
                self.check(init, lambda i, posts=posts: [*posts, ("", 20)], end, 15)

    def test_rarer_steps_are_part_of_the_pattern(self):
        def step(i):
            return (
                [("flux", 20), ("update", 5)]
                + [("norm", 1)] * (i % 5 == 4)
                + [("save", 200)] * (i % 10 == 9)
            )

        found = self.check([], step, [], 40)
        self.assertEqual(
            (self.marked(found, "periodic"), self.marked(found, "outlier")), ([9, 19, 29, 39], [])
        )
        found = self.check(
            [], lambda i: step(0) + [("regrid", 100 + i)] * (i in (4, 11, 26)), [], 30
        )
        self.assertEqual(
            (self.marked(found, "periodic"), self.marked(found, "outlier")), ([4, 11, 26], [])
        )

    def test_a_time_step_round_a_solver_that_converges(self):
        rng = random.Random(1)

        def step(i):
            return [
                ("assemble", 9),
                *[("matvec", 2), ("MPI_Allreduce", 0.1)] * rng.randint(8, 20),
                ("update", 3),
            ]

        self.check([("read", 30)], step, [], 12)

    def test_outliers_warm_up_and_drift(self):
        slow = {0: 100, 13: 70}
        found = self.check(
            [], lambda i: [("flux", 20 + 0.1 * i), ("update", 5 + slow.get(i, 0))], [], 30
        )
        self.assertEqual(
            (self.marked(found, "warm_up"), self.marked(found, "outlier")), ([0], [13])
        )
        self.assertEqual(found[13]["name"], "update")
        self.assertAlmostEqual(found[13]["excess_ns"], 70e6, delta=1e6)
        (loop,) = rows(self.run_file, "results/loop")
        self.assertAlmostEqual(loop["drift"], 2 / 26.5, delta=0.01)
        self.assertRegex(
            self.tsw("stats", self.run_file).stdout, r"(?s)Iterations: 30 of.* 13 .* update"
        )

    def test_a_run_without_repeats_says_so(self):
        self.assertEqual(self.program([("read", 1)] * 5 + [("solve", 900), ("write", 5)]), [])
        self.assertIn("nothing repeats", self.tsw("stats", self.run_file).stdout)

    def test_a_name_overrides_the_search(self):
        calls = ([("output", 3)] + [("flux", 20), ("update", 5)] * 10) * 3
        self.assertEqual(len(self.program(calls)), 30)
        found = self.program(calls, "--iteration", "out*")
        self.assertEqual([row["stop_ns"] - row["start_ns"] for row in found], [253e6] * 3)
        refusal = self.tsw("analyze", "trace0", "--iteration", "flx", code=2).stderr
        self.assertRegex(refusal, "--iteration.*'flx'")


class Launches(Iterations):
    def test_legate_with_and_without_a_line(self):
        heat = DATA / "reruns" / "legion" / "heat-base-a"
        for options in (), ("--iteration", "heat.py:29"), ("--iteration", "source"):
            self.assertEqual(len(self.iterations(heat, *options)), 40)

    def test_each_phase_holds_its_share_of_the_critical_path(self):
        found = self.iterations(DATA / "reruns" / "legion" / "stencil-base-a")
        work = rows(self.run_file, "results/phase_work")
        in_loop = [row for row in work if row["phase"] in ("loop", "outliers")]
        self.assertEqual(
            sum(row["critical_ns"] for row in in_loop), found[-1]["stop_ns"] - found[0]["start_ns"]
        )
        self.assertEqual(sum(row["calls"] for row in in_loop if row["name"] == "flux"), 30 * 8)

    def test_a_killed_job_has_only_its_whole_iterations(self):
        self.assertEqual(len(self.iterations(DATA / "reruns" / "legion" / "heat-hung")), 25)
        self.assertEqual(rows(self.run_file, "results/loop")[0]["line"], "heat.py:29")


class OutOfOrder(Iterations):
    """Twenty steps that each launch a and then b. No a depends on an earlier step."""

    STEPS = range(20)

    def loop(self, time_of_a, time_of_b, processor_of_b=0):
        log = Log()
        for step in self.STEPS:
            for kind, times, cpu in (1, time_of_a(step), 0), (2, time_of_b(step), processor_of_b):
                operation = 10 + 2 * step + kind
                log.add("OperationInstance", op_id=operation, parent_id=1)
                log.task(operation, *times, task_id=kind, proc_id=processor(cpu))
        return log

    def durations(self, log):
        return [row["stop_ns"] - row["start_ns"] for row in self.iterations(log.save(self.dir))]

    def test_work_that_runs_ahead_and_holds_up_the_rest_counts_as_progress(self):
        # Every a takes 900 ns and every b 100 ns, so a step is 1,000 ns of the one processor.
        log = self.loop(
            lambda step: (900 * step, 900 * step + 900),
            lambda step: (18000 + 100 * step, 18100 + 100 * step),
        )
        durations = self.durations(log)
        self.assertEqual((len(durations), sum(durations)), (20, 20000))
        self.assertLess(max(durations), 2000)
        self.assertAlmostEqual(
            rows(self.run_file, "results/loop")[0]["typical_ns"], 1000, delta=100
        )

    def test_work_that_runs_ahead_on_its_own_processor_does_not(self):
        log = self.loop(
            lambda step: (600 * step, 600 * step + 600),
            lambda step: (1000 * step, 1000 * step + 1000),
            processor_of_b=1,
        )
        self.assertEqual(self.durations(log), [1000] * 20)

    def test_one_large_instance_among_small_ones_is_no_growth(self):
        for each, large, grows in (8, 10**6, False), (10**5, 0, True):
            log = self.loop(
                lambda step: (1000 * step, 1000 * step + 500),
                lambda step: (1000 * step + 500, 1000 * step + 1000),
            )
            for step in self.STEPS:
                made = {"create": 1000 * step, "ready": 1000 * step, "destroy": 30000}
                size = each + (large if step == 10 else 0)
                instance = {"inst_uid": event(100 + step), "mem_id": memory(0), "size": size}
                log.add("InstTimelineInfo", **instance, **made)
            self.durations(log)
            (line,) = rows(self.run_file, "results/memory_lines")
            # The first sample has two steps, and the large rise takes up to two more with it.
            self.assertAlmostEqual(line["growth_bytes"], 18 * each, delta=2 * each)
            kinds = [row["kind"] for row in rows(self.run_file, "results/findings")]
            self.assertEqual("memory_growth" in kinds, grows)


@needs_corpus
@needs_otf2
class Recorded(Iterations):
    def test_counts_and_outliers_are_as_planted(self):
        for name, count, outliers in [
            ("otf2/coupled-base-a", 30, []),
            ("otf2/coupled-bare-base-a", 30, []),
            ("otf2/coupled-short-slower", 15, []),
            ("otf2/coupled-slow-step", 30, [(17, "atmosphere", 2)]),
            ("otf2/halo-slow-steps", 20, [(i, "boundary", 2) for i in range(8, 13)]),
            ("otf2/delay-chain", 10, []),
            ("otf2/hybrid-tasks", 5, []),
            ("otf2/waits-all", 0, []),
            ("otf2/sampled", 3, []),
            ("legion/chain-background-x3-a", 10, []),
            ("legion/heat-checkpoints", 40, []),
            ("legion/heat-slow-iteration", 40, [(27, "source", 0)]),
            ("legion/bs-base-a", 30, []),
            ("legion/leak", 21, []),
            ("../recorded/legion/25.06-straggler-2n", 20, []),
        ]:
            with self.subTest(name):
                found = self.iterations(CORPUS / "reruns" / name)
                self.assertEqual(len(found), count)
                self.assertEqual(
                    [(r["index"], r["name"], r["node"]) for r in found if r["outlier"]], outliers
                )

    def test_the_loop_is_as_long_as_a_separate_reader_found(self):
        for name in "stencil-base-b", "heat-long-same":
            folder = CORPUS / "reruns" / "legion" / name
            found = self.iterations(folder)
            loop_ns = json.loads((folder / "facts.json").read_text())["loop_ns"]
            self.assertAlmostEqual(found[-1]["stop_ns"] - found[0]["start_ns"], loop_ns, delta=1e6)


if __name__ == "__main__":
    main()
