"""Every comparison and every pair of repeats of the recorded reruns, against their answers."""

import json
import subprocess
import sys

from comparing import Comparing
from harness import BUILD, CORPUS, DATA, ROOT, main, needs_corpus
from otf2_traces import needs_otf2

RERUNS = CORPUS / "reruns"


@needs_corpus
@needs_otf2
class Answers(Comparing):
    def named(self, *names, gate):
        return self.compare(*(next(RERUNS.glob(f"*/{name}")) for name in names), gate=gate)

    def test_all_answers_hold(self):
        command = [sys.executable, ROOT / "bench" / "compare_accuracy.py", BUILD, RERUNS, "--json"]
        trials = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
        answers = json.loads((RERUNS / "answers.json").read_text())
        self.assertGreaterEqual(
            sum(t["expect"] != "repeat" for t in trials), len(answers["comparisons"])
        )
        self.assertEqual(sum(t["expect"] == "repeat" for t in trials), 50)
        self.assertEqual([t for t in trials if not t["right"]], [])

    def test_a_cause_is_no_larger_than_what_it_did(self):
        diff = self.named("coupled-base-a", "coupled-ocean-x2.5-a", gate=1)
        loops = [
            json.loads((RERUNS / "otf2" / name / "facts.json").read_text())["loop_ns"]
            for name in ("coupled-base-a", "coupled-ocean-x2.5-a")
        ]
        self.assertAlmostEqual(diff["causes"][0]["delta_ns"], loops[1] - loops[0], delta=10e6)

    def test_larger_messages_are_the_cause_and_not_the_call_that_waits_for_them(self):
        first = self.named("halo-even-a", "halo-big-messages", gate=1)["causes"][0]
        self.assertEqual(first["name"], "(message)")
        self.assertIn("larger messages: 4.00 KiB to 15.3 MiB", first["detail"])

    def test_moved_lines_match_and_new_work_is_new(self):
        moved = self.named("bs-base-a", "bs-moved", gate=0)
        lines = [c for c in moved["changes"] if c["metric"] == "provenance_time"]
        self.assertEqual(
            {c["trend"] for c in lines if c["baseline"] + c["candidate"] > 0}
            & {"appeared", "vanished"},
            set(),
        )
        self.assertEqual(
            {c["line"] for c in moved["causes"]} - {""},
            {f"bs.py:{n + 3}" for n in (9, 10, 11, 13, 14)},
        )
        causes = self.named("bs-base-a", "bs-pow", gate=1)["causes"]
        new = [(c["name"], c["line"]) for c in causes if c["detail"].startswith("new")]
        self.assertEqual(new, [("cupynumeric::UnaryOpTask", "bs.py:13")])

    def test_fewer_processors_are_said_first(self):
        headline = self.named("bs-base-a", "bs-one-cpu", gate=0)["headline"]
        self.assertRegex(headline, "^The runs differ in size.* 2 CPU.* 1 CPU.*No regression")


@needs_otf2
class Shipped(Comparing):
    def named(self, *names, gate):
        return self.compare(*(next(DATA.glob(f"reruns/*/{name}")) for name in names), gate=gate)

    def test_a_blocking_read_is_placed_on_its_line(self):
        first = self.named("heat-host-work", "heat-blocking-read", gate=1)["causes"][0]
        self.assertEqual((first["name"], first["line"]), ("(blocking read)", "heat.py:37"))

    def test_one_slow_step_is_inconclusive(self):
        diff = self.named("coupled-base-a", "coupled-slow-step", gate=0)
        first = diff["causes"][0]
        self.assertEqual(
            (diff["verdict"], first["name"], first["node"], first["iterations"]),
            ("inconclusive", "atmosphere", 2, "17"),
        )

    def test_the_figure_of_a_slow_rank_is_its_own(self):
        first = self.named("halo-even-a", "halo-slow-rank", gate=1)["causes"][0]
        self.assertRegex(first["detail"], r"5\.\d+ ms to 25\.\d ms.*on rank 2")


class FirstRelease(Comparing):
    def test_a_stored_trace_is_analysed_afresh(self):
        old = DATA / "format-1" / "legion.h5"
        diff = self.compare(old, old, gate=0)
        self.assertNotIn("old_results", self.caveats(diff))
        self.assertEqual([run["iterations"] for run in diff["compared_runs"]], [10, 10])

    def test_stored_results_are_compared_whole_with_a_note(self):
        old = self.analyze(DATA / "format-1" / "legion.h5", "--results-only")
        diff = self.compare(old, DATA / "format-1" / "legion.h5", gate=0)
        self.assertEqual((diff["verdict"], self.caveats(diff)["old_results"]), ("no_regression", 0))


if __name__ == "__main__":
    main()
