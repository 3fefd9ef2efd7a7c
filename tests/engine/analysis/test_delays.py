"""Who caused the waiting, the POP efficiencies and stragglers: against arithmetic and Scalasca."""

import json
from collections import Counter

from harness import DATA, Case, main, rows
from otf2_traces import Trace, needs_otf2

RERUNS = DATA / "reruns"
MS = 1_000_000


def delays(run):
    return {
        (row["name"], row["node"]): (row["direct_ns"], row["indirect_ns"])
        for row in rows(run, "results/delays")
    }


def metrics(run, table="efficiency"):
    return {row["metric"]: row["value"] for row in rows(run, f"results/{table}")}


def waiting(run):
    return sum(row["ready_ns"] - row["start_ns"] for row in rows(run, "trace/waits"))


def pipeline(folder, steps):
    """Rank 0 does 30 of `mesh`, or 10 of `load` in each fourth step; 1 and 2 wait for it in turn."""
    trace = Trace(folder, [[0], [1], [2]])
    now = 0
    for step in range(steps):
        name, late = ("load", 10) if step % 4 == 3 else ("mesh", 30)
        trace.visit(0, now, now + late, name)
        trace.send(0, now + late, now + late, 1)
        trace.receive(1, now, now + late, 0)
        trace.send(1, now + late, now + late, 2)
        trace.receive(2, now, now + late, 1)
        now += late + 60
        for rank in range(3):
            trace.visit(rank, now - 60, now, "solve")
    return trace.close()


@needs_otf2
class Delays(Case):
    def test_a_wait_is_passed_down_the_chain(self):
        run = self.analyze(pipeline(self.dir / "trace", 4))
        self.assertEqual(delays(run), {("mesh", 0): (90, 90), ("load", 0): (10, 10)})

    def test_a_sample_of_many_waits_gives_the_same_shares(self):
        steps = 17_000  # two waits each, which is more than are all examined
        run = self.analyze(pipeline(self.dir / "trace", steps), "--results-only")
        found = {name: sum(parts) for (name, _), parts in delays(run).items()}
        self.assertEqual(sum(found.values()), steps // 4 * 200)
        self.assertAlmostEqual(found["load"] / sum(found.values()), 0.1, delta=0.01)

    def test_only_the_excess_over_the_waiter_is_charged(self):
        trace = Trace(self.dir / "trace", [[0], [1]])
        for rank, (pack, solve) in enumerate([(10, 50), (40, 60)]):
            trace.visit(rank, 0, pack, "pack")
            trace.visit(rank, pack, pack + solve, "solve")
            trace.collective(rank, pack + solve, 100)
        run = self.analyze(trace.close())
        self.assertEqual(delays(run), {("pack", 1): (30, 0), ("solve", 1): (10, 0)})

    def test_agreement_with_scalasca(self):
        for name in ("delay-chain", "coupled-base-a"):
            folder = RERUNS / "otf2" / name
            theirs, ours = Counter(), Counter()
            for costs in json.loads((folder / "scalasca.json").read_text())["delay_costs"].values():
                theirs.update(costs["by_region_ns"])
            run = self.analyze(folder)
            for (region, _), parts in delays(run).items():
                ours[region] += sum(parts)
            self.assertEqual(ours.total(), waiting(run))
            large = [region for region in theirs if theirs[region] > theirs.total() / 25]
            self.assertTrue(large)
            for region in large:
                self.assertAlmostEqual(ours[region] / theirs[region], 1, delta=0.01, msg=region)


@needs_otf2
class Efficiency(Case):
    def test_between_mpi_init_and_finalize(self):
        trace = Trace(self.dir / "trace", [[0], [1]])
        for rank, work in enumerate([40, 80]):
            trace.visit(rank, 0, 500, "MPI_Init")
            trace.visit(rank, 500, 500 + work, "solve")
            trace.collective(rank, 500 + work, 600)
            trace.visit(rank, 600, 900, "MPI_Finalize")
        found = metrics(self.analyze(trace.close()))
        expected = {
            "parallel": 0.6,
            "load_balance": 0.75,
            "communication": 0.8,
            "serialisation": 1,
            "transfer": 0.8,
        }
        self.assertEqual({name: round(value, 9) for name, value in found.items()}, expected)

    def test_a_recorded_pipeline(self):
        run = self.analyze(RERUNS / "otf2" / "delay-chain")
        for table in ("efficiency", "iteration_efficiency"):
            # Rank 0 works for 100 ms in each step, and the other three for 60.
            self.assertAlmostEqual(metrics(run, table)["load_balance"], 0.7, delta=0.01)


@needs_otf2
class Stragglers(Case):
    def test_those_that_nobody_waited_for_are_none(self):
        for name in ("straggler-master", "straggler-once"):
            self.assertEqual(rows(self.analyze(DATA / "cases" / name), "results/outliers"), [])

    def test_one_that_others_waited_for(self):
        (outlier,) = rows(self.analyze(RERUNS / "otf2" / "halo-slow-rank"), "results/outliers")
        self.assertEqual((outlier["name"], outlier["node"]), ("boundary", 2))
        self.assertAlmostEqual(outlier["excess_ns"], 20 * 20 * MS, delta=10 * MS)

    def test_clipped_calls_make_none(self):
        for folder in ("otf2/halo-even-a", "legion/stencil-base-a"):
            whole = self.analyze(RERUNS / folder)
            start = rows(whole, "results/iterations")[3]["start_ns"] // MS
            for length in (7, 31, 55, 130):
                trims = f"--start-trim={start + 3}ms", f"--stop-trim={start + 3 + length}ms"
                run = self.analyze(whole, *trims)
                self.assertEqual(rows(run, "results/outliers"), [], trims)


if __name__ == "__main__":
    main()
