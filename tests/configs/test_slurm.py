"""The shipped job scripts, through a real Slurm."""

import signal
from contextlib import ExitStack

from generated import (
    GeneratedCase,
    facts,
    generate,
    needs_mpi,
    temporaries,
    wait_until,
    write_slow_log,
)
from harness import BUILD, ROOT, main
from private_slurm import private_slurm

SCRIPTS = ROOT / "configs" / "slurm"
SMALL = ("--cpus-per-task=1", "--mem=1G")
RANKS = ("--nodes=1", "--ntasks-per-node=3", "--cpus-per-task=1", "--mem=3G")


class Scripts(GeneratedCase):
    @classmethod
    def setUpClass(cls):
        stack = ExitStack()
        cls.addClassCleanup(stack.close)
        cls.slurm = stack.enter_context(private_slurm())

    def job_output(self):
        return "".join(path.read_text() for path in self.dir.glob("slurm-*.out"))

    def submit(self, *command, env=None):
        done = self.slurm.run(*command, cwd=self.dir, env=env)
        self.assertEqual(done.returncode, 0, done.stderr + self.job_output())
        return done.stdout.strip()

    def sbatch(self, *arguments):
        """The login shell's thread count must not reach the job."""
        return self.submit("sbatch", "--parsable", *arguments, env={"OMP_NUM_THREADS": "7"})

    def outcomes(self, job):
        wait_until(lambda: not self.slurm.jobs(), f"job {job} to end")
        return self.slurm.jobs("--states=all", f"--jobs={job}")

    def assert_facts(self, output, **wanted):
        found = facts(output)
        self.assertEqual({key: found.get(key) for key in wanted}, wanted)

    def test_one_node(self):
        logs = generate(self.dir / "my logs", "--nodes", 2, "--steps", 5)
        job = self.sbatch("--wait", *SMALL, SCRIPTS / "one-node.sbatch", logs, "-o", "run.h5")
        self.assert_right(self.dir / "run.h5", logs)
        limit = str((1024 - 64 - 128) * 2**20)
        self.assert_facts(
            self.dir / "run.h5", slurm_job_id=job, threads="1", memory_limit_bytes=limit
        )
        self.assertNotRegex(self.job_output(), "[\r\x1b]")

    @needs_mpi
    def test_mpi(self):
        logs = generate(self.dir / "logs", "--nodes", 5, "--steps", 5)
        job = self.sbatch(*RANKS, SCRIPTS / "mpi.sbatch", logs, "-o", "run.h5")
        self.assertEqual(self.outcomes(job), [("COMPLETED", 0)], self.job_output())
        self.assert_right(self.dir / "run.h5", logs)
        limit = str((1024 - 64 - 128) * 2**20)
        self.assert_facts(self.dir / "run.h5", ranks="3", threads="1", memory_limit_bytes=limit)

    def test_array_survives_one_bad_run(self):
        runs = [generate(self.dir / f"run {seed}", "--seed", seed, "--steps", 5) for seed in (1, 2)]
        (self.dir / "runs.txt").write_bytes(b"run 1/\r\nmissing\nrun 2")
        job = self.sbatch("--array=1-3", *SMALL, SCRIPTS / "array.sbatch", "runs.txt", "out")
        self.assertCountEqual(self.outcomes(job), [("COMPLETED", 0)] * 2 + [("FAILED", 3 << 8)])
        self.assert_right(self.dir / "out" / "1-run 1.h5", runs[0])
        self.assert_right(self.dir / "out" / "3-run 2.h5", runs[1])
        self.assert_facts(self.dir / "out" / "3-run 2.h5", slurm_array_task_id="3")

    def test_analysis_follows_a_job_that_fails(self):
        application = f"'{BUILD}/generate-legion' --steps 5 logs; exit 1"
        first = self.sbatch("--hold", *SMALL, "--wrap", application)
        second = self.submit(
            *(SCRIPTS / "after-job.sh", first, "logs", "-o", "run.h5"),
            env={"ANALYSIS_SBATCH": " ".join(SMALL)},
        )
        self.submit("scontrol", "release", first)
        self.assertEqual(self.outcomes(second), [("COMPLETED", 0)], self.job_output())
        self.assertEqual(self.outcomes(first), [("FAILED", 1 << 8)])
        self.assert_right(self.dir / "run.h5", self.dir / "logs")

    def cancel_in_mid_run(self, *script):
        log = write_slow_log(self.dir / "slow.gz")
        (self.dir / "run.h5").write_text("old")
        job = self.sbatch(*script, log, "--progress", "-f", "-o", "run.h5")
        wait_until(lambda: "read" in self.job_output(), "the job to read")
        self.submit("scancel", job)
        [(state, status)] = self.outcomes(job)
        self.assertEqual(state, "CANCELLED")
        self.assertNotEqual(status, signal.SIGKILL)
        self.assertEqual((self.dir / "run.h5").read_text(), "old")
        self.assertEqual(temporaries(self.dir), [])

    def test_cancel(self):
        self.cancel_in_mid_run(*SMALL, SCRIPTS / "one-node.sbatch")

    @needs_mpi
    def test_cancel_mpi(self):
        self.cancel_in_mid_run(*RANKS, SCRIPTS / "mpi.sbatch")


if __name__ == "__main__":
    main()
