"""Histories and scaling."""

import json

from comparing import Comparing
from harness import CORPUS, DATA, main, needs_corpus, rows
from otf2_traces import needs_otf2


@needs_otf2
class Trends(Comparing):
    def trend(self, *runs):
        return json.loads(self.tsw("trend", "--json", *runs).stdout)["trend"]

    def solver(self, flux, **options):
        return self.lockstep(
            lambda rank, step: [("flux", flux), ("update", 5)], steps=10, **options
        )

    def changes(self, *runs):
        return [row["index"] for row in self.trend(*runs) if row["changed"]]

    def test_a_lasting_change_is_marked_with_its_cause_and_labels_and_a_passing_one_is_not(self):
        usual, slow = self.solver(20), self.solver(30, label=("--label", "commit=ab12"))
        runs = [usual, usual, slow, usual, usual, slow, slow, slow, usual, usual, usual]
        marked = [row for row in self.trend(*runs) if row["changed"]]
        self.assertEqual(
            [(row["index"], row["cause"]) for row in marked], [(5, "flux"), (8, "flux")]
        )
        self.assertEqual((marked[0]["labels"], marked[0]["iteration_ns"]), ("commit=ab12", 35.1e6))
        text = self.tsw("trend", *runs, "-o", "trend.h5").stdout
        self.assertRegex(text, r"Run 5, .*\(commit=ab12\).*main cause is flux")
        self.assertEqual(self.tsw("stats", "trend.h5").stdout, text)
        self.assertEqual(rows(self.dir / "trend.h5", "results/trend"), self.trend(*runs))
        self.assertIn("itself a trend", self.tsw("trend", usual, "trend.h5", code=2).stderr)

    def test_a_slow_creep_is_marked(self):
        self.assertTrue(self.changes(*(self.solver(20 + 0.4 * run) for run in range(12))))

    def test_a_slower_start_up_is_marked_only_if_it_stays(self):
        usual, late = self.solver(20, start_up=10), self.solver(20, start_up=200)
        self.assertEqual(self.changes(usual, usual, usual, late, usual, late, late, late), [5])

    def test_strong_and_weak_scaling(self):
        strong = self.trend(*(self.solver(80 / ranks, ranks=ranks) for ranks in (2, 4, 8)))
        self.assertEqual((strong[2]["scaling"], strong[2]["cause"]), ("strong", "update"))
        self.assertAlmostEqual(strong[2]["speedup"], 45.1 / 15.1)
        self.assertAlmostEqual(strong[2]["efficiency"], 45.1 / 15.1 / 4)
        weak = self.trend(*(self.solver(20, ranks=ranks, meeting=ranks) for ranks in (8, 2)))
        self.assertEqual((weak[0]["scaling"], weak[0]["cause"]), ("weak", "MPI_Op0"))
        self.assertAlmostEqual(weak[0]["efficiency"], 27 / 33)
        self.assertEqual([row["changed"] for row in strong + weak], [0] * 5)

    def test_other_formats_are_refused_by_name(self):
        refusal = self.tsw("trend", self.solver(20), DATA / "massif" / "leak", code=2).stderr
        self.assertRegex(refusal, "leak: run 2 is a heap profile")

    @needs_corpus
    def test_the_recorded_halo_exchange_stops_scaling_at_its_boundary(self):
        runs = self.trend(
            *(CORPUS / "reruns" / "otf2" / f"halo-{n}" for n in ("2r", "even-a", "8r"))
        )
        self.assertEqual(
            [(r["nodes"], r["cause"]) for r in runs], [(2, ""), (4, "boundary"), (8, "boundary")]
        )
        self.assertAlmostEqual(runs[2]["speedup"], 45 / 15, delta=0.15)


if __name__ == "__main__":
    main()
