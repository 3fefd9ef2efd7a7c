"""The benchmark harness reports what it measured. Nothing here depends on how fast anything is."""

import json
import sys
from statistics import median

from harness import BUILD, ROOT, Case, main

QUICK = ("--build", BUILD, "--work", "work", "--scale", 0.002, "--rounds", 3, "--seconds", 0)


class Harness(Case):
    def bench(self, *arguments, code):
        self.tsw("-B", ROOT / "bench/run.py", *QUICK, *arguments, program=sys.executable, code=code)
        return json.loads((self.dir / "work" / "results.json").read_text())

    def test_figures_follow_from_the_saved_samples(self):
        # So small a run is mostly start-up, which misses the target for the serial share.
        saved = self.bench("legion-growth", "serial", "legate", "--baseline", BUILD, code=1)
        self.assertEqual(saved["cases"]["legate"], {"skipped": "--legate was not given"})
        self.assertGreater(saved["machine"]["cpus"], 0)
        self.assertIn("commit", saved["build"])

        case = saved["cases"]["legion-growth"]
        commands = case["commands"]
        self.assertEqual(set(commands), {"1x", "1x (baseline)", "10x", "10x (baseline)"})
        small, large = commands["1x"]["samples"], commands["10x"]["samples"]
        self.assertEqual((len(small), len(large)), (3, 3))
        ratios = [b["wall_s"] / a["wall_s"] for a, b in zip(small, large)]
        self.assertEqual(case["figures"][0]["value"], median(ratios))
        self.assertAlmostEqual(commands["10x"]["records"], 20000, delta=2000)
        self.assertAlmostEqual(commands["10x"]["over_baseline"]["peak_bytes"], 1, delta=0.3)
        self.assertIn("read", [phase["name"] for phase in commands["10x"]["phases"]])

    def test_a_run_that_loses_records_is_not_timed(self):
        self.tsw("-B", ROOT / "bench/run.py", *QUICK, "ascii", "--prepare", program=sys.executable)
        [log] = self.dir.glob("work/*/prof_1.log")
        log.write_text("".join(log.read_text().splitlines(keepends=True)[:-1]))
        self.assertIn("records of", self.bench("ascii", code=3)["cases"]["ascii"]["failed"])

    def test_every_kernel_runs(self):
        lines = self.tsw(5000, program=BUILD / "bench-kernels").stdout.splitlines()[1:]
        rates = {line.split()[0]: float(line.split()[1]) for line in lines}
        self.assertLessEqual({"memory-copy", "sort-random", "sweep-states"}, set(rates))
        self.assertGreater(min(rates.values()), 0)


if __name__ == "__main__":
    main()
