"""Generated runs give the answers that they were built to give."""

import json
import resource

from generated import GeneratedCase, family, generate, summed
from harness import main, rows

SHAPES = ("chain", "event-chain", "barrier", "one-processor", "names")


def limit_open_files():
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))


class Answers(GeneratedCase):
    def check(self, *options):
        with self.subTest(options):
            folder = generate(self.dir / f"logs{self.outputs}", *options)
            self.assert_right(self.analyze(folder), folder)

    def test_stencil(self):
        self.check("--nodes", 1, "--records", 30000)
        self.check("--nodes", 2, "--records", 30000, "--norms", 0, "--noise", 0.5)
        self.check("--nodes", 7, "--records", 300000, "--gzip", 1, "--seed", 2)

    def test_planted_changes(self):
        changes = ("--scale", "update=1.3", "--norms", 5, "--straggler", "2=3", "--stall-us", 9000)
        self.check("--nodes", 4, "--steps", 20, *changes)

    def test_ascii(self):
        self.check("--nodes", 3, "--steps", 20, "--ascii")

    def test_awkward_shapes(self):
        for shape in SHAPES:
            self.check("--shape", shape, "--records", 100000)
            self.check("--shape", shape, "--records", 3000, "--nodes", 3)

    def test_skewed_clocks_are_corrected_to_within_a_message_delay(self):
        folder = generate(self.dir / "logs", "--nodes", 4, "--steps", 50, "--skew-us", 20000)
        expected = json.loads((folder / "expected.json").read_text())
        output = self.analyze(folder)
        nodes = rows(output, "trace/nodes")
        left = [n["offset_ns"] + ahead for n, ahead in zip(nodes, expected["clock_ahead_ns"])]
        self.assertLess(max(left) - min(left), 30000)
        profile = summed(rows(output, "results/critical_profile"), family, "time_ns")
        for name in ("flux", "update", "norm"):
            self.assertAlmostEqual(
                profile[name] / expected["critical_tasks_ns"][name], 1, delta=0.05
            )

    def test_8192_nodes_under_a_limit_of_1024_open_files(self):
        folder = generate(
            self.dir / "logs", "--nodes", 8192, "--shape", "barrier", "--records", 3e4
        )
        (self.dir / "list").write_text("".join(f"{log}\n" for log in folder.glob("prof_*")))
        for source, output in ((folder, "folder.h5"), ("@list", "list.h5")):
            self.tsw("analyze", source, "--results-only", "-o", output, preexec_fn=limit_open_files)
        self.assert_right(self.dir / "folder.h5", folder)
        self.assert_same(self.dir / "folder.h5", self.dir / "list.h5", "/results")


if __name__ == "__main__":
    main()
