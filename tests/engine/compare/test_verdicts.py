"""Verdicts and causes on MPI traces whose every time is set here."""

import random

from comparing import Comparing
from harness import main
from otf2_traces import needs_otf2


def solver(scale=1, flux=20):
    return lambda rank, step: [("flux", flux * scale), ("update", 5 * scale)]


@needs_otf2
class Verdicts(Comparing):
    def first(self, diff, *columns):
        return tuple(diff["causes"][0][column] for column in columns)

    def test_a_rank_that_falls_behind_for_a_while_is_named_with_or_without_a_path(self):
        def lagging(rank, step):
            return [("compute", 60 if rank == 2 and 8 <= step < 15 else 20)]

        for linked in (True, False):
            even = self.lockstep(lambda rank, step: [("compute", 20)], linked=linked)
            diff = self.compare(even, self.lockstep(lagging, linked=linked), gate=1)
            self.assertEqual(
                self.first(diff, "name", "line", "node", "iterations", "delta_ns"),
                ("compute", "main/compute", 2, "8-14", 7 * 40e6),
            )
            self.assertEqual("no_critical_path" in self.caveats(diff), not linked)
            self.assertEqual(
                self.change(diff, "call_path_time", "main > compute")["trend"], "higher"
            )

    def test_the_call_that_waited_is_no_cause_where_the_trace_hides_the_wait(self):
        def one_slow(rank, step):
            return [("compute", 30 if rank == 2 else 20)]

        even = self.lockstep(lambda rank, step: [("compute", 20)], linked=False)
        diff = self.compare(even, self.lockstep(one_slow, linked=False), gate=1)
        self.assertEqual(self.first(diff, "name", "node", "delta_ns"), ("compute", 2, 20 * 10e6))
        self.assertIn("20.0 ms to 30.0 ms", diff["causes"][0]["detail"])

    def test_work_that_the_path_moves_onto_is_not_blamed(self):
        def coupled(ocean, air):
            return self.lockstep(lambda rank, step: [("air", air) if rank else ("ocean", ocean)])

        base = coupled(20, 30)
        for changed, gate, name, ms in (
            (coupled(20, 10), 0, "air", -10),
            (coupled(50, 30), 1, "ocean", 20),
        ):
            diff = self.compare(base, changed, gate=gate)
            self.assertEqual(diff["causes"][0]["name"], name)
            self.assertAlmostEqual(diff["causes"][0]["delta_ns"], 20 * ms * 1e6, delta=10)

    def test_a_slower_machine_is_inconclusive_but_hides_no_slower_work(self):
        base = self.lockstep(solver())
        diff = self.compare(base, self.lockstep(solver(1.3), meeting=0.13), gate=0)
        self.assertRegex(diff["headline"], "^Inconclusive.* 30% slower.*machine")
        both = self.compare(base, self.lockstep(solver(1.3, flux=30), meeting=0.13), gate=1)
        self.assertEqual(self.first(both, "name"), ("flux",))
        self.compare(base, self.lockstep(solver(1.3)), gate=1)

    def test_a_shared_processor_is_inconclusive_though_short_calls_escape_it(self):
        rng = random.Random(1)
        slowed = [solver(rng.uniform(2, 4)) for _ in range(20)]
        busy = self.lockstep(lambda rank, step: slowed[step](rank, step), ranks=1)
        diff = self.compare(self.lockstep(solver(), ranks=1), busy, gate=0)
        self.assertRegex(diff["headline"], "^Inconclusive.*busier machine")

    def test_a_slower_start_up_is_inconclusive_and_named(self):
        runs = self.lockstep(solver(), start_up=100), self.lockstep(solver(), start_up=900)
        diff = self.compare(*runs, gate=0)
        self.assertEqual(diff["verdict"], "inconclusive")
        self.assertEqual(
            self.first(diff, "name", "iterations", "delta_ns"), ("read_mesh", "start-up", 800e6)
        )
        self.assertIn("Start-up: 100 ms to 900 ms", diff["summary"])
        self.assertEqual(self.compare(*runs, "--per-iteration", gate=0)["verdict"], "no_regression")

    def test_more_iterations_that_are_faster_in_all_are_no_regression(self):
        diff = self.compare(
            self.lockstep(solver()), self.lockstep(solver(flux=5), steps=30), gate=0
        )
        self.assertEqual((diff["verdict"], *self.first(diff, "name")), ("improvement", "flux"))
        self.assertIn("Iterations: 20 to 30", diff["summary"])

    def test_work_that_no_region_covers_but_the_one_round_the_loop(self):
        runs = (self.lockstep(lambda rank, step, ms=ms: [("", ms)]) for ms in (30, 50))
        self.assertEqual(
            self.first(self.compare(*runs, gate=1), "name", "delta_ns"), ("main", 400e6)
        )

    def test_a_second_loop_counts_though_it_is_not_the_longest(self):
        def phases(first):
            return lambda rank, step: [("relax", first)] if step < 10 else solver()(rank, step)

        runs = (self.lockstep(phases(ms), steps=50) for ms in (10, 30))
        self.assertEqual(
            self.first(self.compare(*runs, gate=1), "name", "delta_ns"), ("relax", 200e6)
        )

    def test_runs_without_repeats_are_compared_whole(self):
        runs = (self.lockstep(solver(flux=ms), steps=1) for ms in (600, 1000))
        diff = self.compare(*runs, gate=1)
        self.assertEqual(self.first(diff, "name", "delta_ns"), ("flux", 400e6))
        self.assertIn("no_iterations", self.caveats(diff))

    def test_the_same_work_with_less_overlap_is_a_regression(self):
        def imbalance(spread):
            return lambda rank, step: [("flux", 20 + spread * (3 if rank == step % 4 else -1))]

        diff = self.compare(self.lockstep(imbalance(0)), self.lockstep(imbalance(4)), gate=1)
        self.assertEqual(self.first(diff, "name", "delta_ns"), ("(overlap)", 20 * 12e6))

    def test_noisy_repeats_raise_no_alarm_and_hide_no_regression(self):
        rng = random.Random(1)

        def noisy(flux):
            return lambda rank, step: [
                ("flux", flux * rng.uniform(0.7, 1.3)),
                ("update", 5 + rng.expovariate(0.5)),
            ]

        base = self.lockstep(noisy(20), steps=40)
        for _ in range(3):
            self.compare(base, self.lockstep(noisy(20), steps=40), gate=0)
        diff = self.compare(base, self.lockstep(noisy(28), steps=40), gate=1)
        self.assertEqual(self.first(diff, "name"), ("flux",))

    def test_the_profilers_own_time_is_never_a_cause(self):
        base = self.lockstep(solver())
        for steps in ((7,), (3, 8, 15), range(20)):

            def flushing(rank, step, steps=steps):
                return solver()(rank, step) + [("flush", 90)] * (rank == 1 and step in steps)

            diff = self.compare(base, self.lockstep(flushing), gate=0)
            self.assertRegex(diff["headline"], "^Inconclusive.*profiler's own work")
            last = diff["causes"][-1]
            self.assertEqual((last["name"], last["significant"]), ("(measurement)", 0))

    def test_names_with_thread_ids_match(self):
        runs = (
            self.lockstep(
                lambda rank, step, tid=tid: [(f"solver ({tid + rank})", 20)], creator="lo2s"
            )
            for tid in (4711, 5200)
        )
        self.assertEqual(self.compare(*runs, gate=0)["verdict"], "no_regression")


if __name__ == "__main__":
    main()
