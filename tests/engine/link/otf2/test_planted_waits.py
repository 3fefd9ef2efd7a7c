"""Recorded runs with planted waits: the path reaches what was planted."""

import json

from harness import CORPUS, DATA, Case, faults, main, needs_corpus, rows
from otf2_traces import needs_otf2
from waiting import path, waits

MS = 10**6
RERUNS = DATA / "reruns" / "otf2"


def total(run, pattern, name=None):
    found = rows(run, "results/wait_states")
    return sum(r["time_ns"] for r in found if r["pattern"] == pattern and name in (None, r["name"]))


@needs_otf2
class Planted(Case):
    def assert_near(self, ns, planted_ms, message=None):
        """A sleep overruns a little, and ranks do not start it together."""
        self.assertAlmostEqual(ns / MS, planted_ms, delta=0.03 * planted_ms, msg=message)

    def test_all_eighteen_ways_to_wait(self):
        run = self.analyze(RERUNS / "waits-all")
        late = {name: ns for name, ns in path(run).items() if name.startswith("late_")}
        self.assertEqual(len(late), 18)
        for name, ns in late.items():
            self.assert_near(ns, 200, name)
        self.assertEqual(faults(run), {})

    def test_a_long_task_behind_a_taskwait(self):
        run = self.analyze(RERUNS / "hybrid-tasks")
        self.assert_near(path(run)["long_task"], 5 * 100)
        self.assertNotIn("producer", path(run))
        self.assert_near(total(run, "omp_task"), 2 * 5 * (100 - 20))

    def test_threads_idle_during_a_serial_part(self):
        run = self.analyze(RERUNS / "hybrid-serial")
        self.assert_near(path(run)["serial_part"], 5 * 60)
        # Each of two ranks has two workers, which are idle but for five parts of 30 ms.
        facts = json.loads((RERUNS / "hybrid-serial" / "facts.json").read_text())
        lifetimes_ms = 2 * facts["regions"]["main"]["inclusive_ns"] / MS
        self.assert_near(total(run, "omp_idle"), lifetimes_ms - 2 * 2 * 5 * 30)

    def test_idle_threads_as_eztrace_logs_them(self):
        for name in ("openmp-pomp", "openmp-ompt"):
            self.assert_near(
                total(self.analyze(DATA / "otf2" / name), "omp_idle"), 3 * 2 * 50, name
            )

    def test_halving_late_work_gains_half_of_it(self):
        for run, name, gain_ms in (
            (RERUNS / "waits-all", "late_*", 18 * 100),
            (DATA / "otf2" / "openmp-pomp", "extra_work", 3 * 25),
            (DATA / "cases" / "gpu-sync-cuda", "kernel_a", 40),
        ):
            said = json.loads(self.tsw("whatif", run, "--scale", f"{name}=0.5", "--json").stdout)
            self.assert_near(said["observed_ns"] - said["predicted_ns"], gain_ms, name)

    def test_a_late_start(self):
        found = waits(self.analyze(RERUNS / "late-start"))
        for node in (0, 1, 3):
            self.assert_near(found["mpi_init", node], 400)
        self.assertNotIn(("mpi_init", 2), found)

    def test_requests_whose_completions_eztrace_leaves_out(self):
        run = self.analyze(DATA / "otf2" / "halo-split")
        self.assert_near(total(run, "late_sender", "MPI_Waitall"), 2 * 850)
        self.assert_near(path(run)["extra_work"], 5 * 200)

    @needs_corpus
    def test_samples_within_a_call(self):
        run = self.analyze(CORPUS / "reruns/otf2/sampled")
        self.assert_near(total(run, "collective", "MPI_Allreduce"), 3 * 300)

    @needs_corpus
    def test_the_rank_that_finalizes_last(self):
        """By otf2-print, rank 0 enters MPI_Finalize last, and ranks 2 and 4 leave it last."""
        run = self.analyze(CORPUS / "public/otf2/casita-mpi-tags")
        steps = [r for r in rows(run, "results/critical_path") if r["name"] == "MPI_Finalize"]
        before = [
            r for r in rows(run, "results/critical_path") if r["stop_ns"] == steps[0]["start_ns"]
        ]
        self.assertEqual(before[0]["node"], 0)
        self.assertLess(path(run)["MPI_Finalize"], 6 * MS)


if __name__ == "__main__":
    main()
