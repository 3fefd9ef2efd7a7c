"""tracesweep-mpi gives the plain program's file, and its ranks fail together."""

import os
import unittest

from generated import (
    MPI_ENVIRONMENT,
    MPI_PROGRAM,
    PREAMBLE,
    GeneratedCase,
    facts,
    generate,
    needs_mpi,
    temporaries,
)
from harness import BUILD, CORPUS, DATA, attributes, built_with, main, needs_corpus, rows

ENVIRONMENT = os.environ | MPI_ENVIRONMENT


@needs_mpi
class RanksCase(GeneratedCase):
    def mpirun(self, *arguments, code=0):
        return self.tsw(*arguments, program="mpirun", env=ENVIRONMENT, code=code)


class Equal(RanksCase):
    def check(self, *arguments, ranks=(1, 2, 3, 5)):
        plain = self.analyze(*arguments)
        spread = self.dir / "spread.h5"
        for count in ranks:
            with self.subTest(arguments=arguments, ranks=count):
                self.mpirun("-n", count, MPI_PROGRAM, "analyze", *arguments, "-f", "-o", spread)
                self.assertEqual(facts(spread)["ranks"], str(count))
                self.assertEqual(attributes(spread), attributes(plain))
                self.assertEqual(rows(spread, "run/inputs"), rows(plain, "run/inputs"))
                self.assert_same(plain, spread, "/results")
                self.assert_same(plain, spread, "/trace")

    def test_legion(self):
        self.check(generate(self.dir / "logs", "--nodes", 4, "--steps", 20, "--skew-us", 300))

    def test_massif(self):
        self.check(*sorted(DATA.glob("massif/*/massif.out*")))

    @unittest.skipUnless(built_with("otf2"), "built without OTF2")
    def test_otf2(self):
        self.check(DATA / "otf2" / "ring-late-sender")

    def test_legion_trimmed(self):
        logs = generate(self.dir / "logs", "--nodes", 7, "--steps", 20, "--ascii")
        self.check(logs, "--start-trim=9ms", "--stop-trim=0.1s", "--nodes=1-4,6", ranks=(3,))

    def test_chains_that_change_rank_at_every_link(self):
        for shape in ("chain", "event-chain"):
            logs = generate(self.dir / shape, "--shape", shape, "--nodes", 3, "--records", 300)
            self.check(logs, ranks=(3,))

    def test_a_cut_log_on_one_rank(self):
        logs = generate(self.dir / "logs", "--nodes", 3, "--steps", 20)
        os.truncate(logs / "prof_2.log", 200001)
        self.check(logs, ranks=(3,))

    @needs_corpus
    def test_recorded_legion(self):
        for name in ("25.06-stencil-4n", "21.03-stencil-2n"):
            self.check(CORPUS / "recorded" / "legion" / name, ranks=(3,))


class Failing(RanksCase):
    def setUp(self):
        super().setUp()
        self.logs = generate(self.dir / "logs", "--nodes", 3, "--steps", 200)
        (self.dir / "run.h5").write_text("old")
        self.command = (MPI_PROGRAM, "analyze", self.logs, "-o", "run.h5")

    def assert_one_message(self, done, pattern):
        [message] = [line for line in done.stderr.splitlines() if "tracesweep: error" in line]
        self.assertRegex(message, pattern)
        self.assertEqual((self.dir / "run.h5").read_text(), "old")
        self.assertEqual(temporaries(self.dir), [])

    def test_a_bad_file_on_the_last_rank(self):
        os.truncate(self.logs / "prof_2.log", 4000001)
        done = self.mpirun("-n", 3, *self.command, "-f", "--strict", code=3)
        self.assert_one_message(done, "prof_2.log")

    def test_no_memory_on_one_rank(self):
        roomy = ("-n", 1, *self.command, "-f")
        done = self.mpirun(*roomy, ":", *roomy, "--memory-limit=3M", ":", *roomy, code=3)
        self.assert_one_message(done, "--memory-limit")

    def test_the_other_ranks_do_not_finish_reading(self):
        """Rank 0's log would take minutes to read."""
        (self.logs / "prof_0.log").write_bytes(PREAMBLE)
        for node in (0, 1):
            os.truncate(self.logs / f"prof_{node}.log", 2**41)
        roomy = ("-n", 1, *self.command, "-f", "--io=read")
        done = self.mpirun(*roomy, ":", *roomy, "--memory-limit=3M", code=3)
        self.assert_one_message(done, "--memory-limit")

    def test_an_output_that_exists(self):
        self.assert_one_message(self.mpirun("-n", 3, *self.command, code=2), "run.h5 exists")


class Transport(RanksCase):
    def test_uneven_messages_and_one_past_2_gib(self):
        self.assertEqual(self.mpirun("-n", 3, BUILD / "mpi_transport").stdout, "all arrived\n")


if __name__ == "__main__":
    main()
