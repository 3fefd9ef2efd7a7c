"""Slices of stored runs, against the same slices of the logs, which load every row and then cut."""

import json
import shutil
import subprocess

import h5py
from harness import BUILD, DATA, Case, attributes, built_with, main, rows

TWO_NODES = DATA / "legion/21.03-stencil-2n"


def window(run, start, stop):
    """The flags for the time between two fractions of the run."""
    length = attributes(run)["stop_ns"]
    return ["--start-trim", f"{int(length * start)}ns", "--stop-trim", f"{int(length * stop)}ns"]


class Slices(Case):
    def generate(self, tool, *flags):
        subprocess.run([BUILD / tool, *flags, self.dir / "logs"], check=True)
        return self.dir / "logs"

    def large_legion_run(self):
        """Its spans and events fill several chunks."""
        return self.generate("generate-legion", "--nodes", "8", "--records", "4e5")

    def results(self, *arguments):
        return json.loads(self.tsw("stats", "--json", *arguments).stdout)["results"]

    def assert_windows_agree(self, logs):
        run = self.analyze(logs)
        middle = window(run, 0.4, 0.55)
        for flags in (middle, middle[:2], middle[2:]):
            with self.subTest(logs=logs.name, flags=flags):
                expected, found = self.analyze(logs, *flags), self.analyze(run, *flags)
                self.assert_same(expected, found, "/trace")
                self.assert_same(expected, found, "/results")
        self.assertEqual(self.results(run, *middle), self.results(logs, *middle))

    def test_a_window_of_a_legion_run(self):
        self.assert_windows_agree(self.large_legion_run())
        self.assert_windows_agree(TWO_NODES)

    def test_a_window_of_an_otf2_trace(self):
        if not built_with("otf2"):
            self.skipTest("built without OTF2")
        self.assert_windows_agree(
            self.generate("generate-otf2", "--locations", "5", "--events", "2e5")
        )
        for name in (
            "otf2/halo-split",
            "otf2/posix-io",
            "cases/overlapping-kernels",
            "cases/renamed-leave",
        ):
            self.assert_windows_agree(DATA / name)

    def test_nodes_have_the_same_figures_from_logs_and_from_the_stored_run(self):
        logs = self.large_legion_run()
        run = self.analyze(logs)
        for nodes in ("5", "0,6-7"):
            expected, found = (self.results(source, "--nodes", nodes) for source in (logs, run))
            for table in ("kinds", "processors", "memories", "utilization"):
                self.assertTrue(expected[table])
                self.assertEqual(found[table], expected[table], f"{table} of {nodes}")
            self.assertEqual(found["channels"], expected["channels"])
        self.assertEqual([row["source_node"] for row in found["channels"]], [6, 7])  # in a ring

    def test_the_path_of_one_node_still_tiles_its_run(self):
        part = self.analyze(self.analyze(TWO_NODES), "--nodes", "1")
        path = rows(part, "results/critical_path")
        edges = [attributes(part)["start_ns"], *(row["stop_ns"] for row in path)]
        self.assertEqual([*(row["start_ns"] for row in path), attributes(part)["stop_ns"]], edges)
        self.assertEqual({row["node"] for row in path}, {-1, 1})

    def test_a_saved_slice_keeps_its_share_of_the_rows(self):
        run = self.analyze(self.large_legion_run())
        for flags in (["--nodes", "3"], window(run, 0.5, 0.625)):
            with h5py.File(run) as whole, h5py.File(self.analyze(run, *flags)) as part:
                for column in ("trace/spans/track", "trace/events/event", "trace/operations/op_id"):
                    self.assertAlmostEqual(
                        len(part[column]) / len(whole[column]), 1 / 8, delta=0.03
                    )

    def test_the_chunks_of_other_nodes_are_not_read(self):
        run = self.analyze(self.large_legion_run())
        expected = self.results(run, "--nodes", "7")
        with h5py.File(run, "r+") as file:
            for column in ("trace/spans/start_ns", "trace/launches/ready_ns"):
                packed = file[column].id.read_direct_chunk((0,))[1]
                file[column].id.write_direct_chunk((0,), bytes(len(packed)))
        self.assertEqual(self.results(run, "--nodes", "7"), expected)
        self.assertIn("fails its checksum", self.tsw("stats", run, "--nodes", "0", code=3).stderr)

    def test_a_cut_span_does_not_seem_to_have_queued(self):
        def queues(run):
            spans, launches = rows(run, "trace/spans"), rows(run, "trace/launches")
            return {b["event"]: a["start_ns"] - b["ready_ns"] for a, b in zip(spans, launches)}

        run = self.analyze(DATA / "legion/25.06-chain")
        whole, part = queues(run), queues(self.analyze(run, *window(run, 0.5, 0.6)))
        part.pop(0, None)  # of the spans that have no event
        self.assertTrue(part)
        self.assertEqual(part, {event: whole[event] for event in part})

    def test_a_file_of_the_first_release(self):
        kept = DATA / "format-1/legion.h5"
        part = self.analyze(kept, "--start-trim", "300ms", "--stop-trim", "600ms")
        expected = [
            (max(row["start_ns"], 300_000_000), min(row["stop_ns"], 600_000_000))
            for row in rows(kept, "trace/spans")
            if row["start_ns"] < 600_000_000 and row["stop_ns"] > 300_000_000
        ]
        found = [(row["start_ns"], row["stop_ns"]) for row in rows(part, "trace/spans")]
        self.assertEqual(found, expected)

    def test_every_output_says_that_it_is_a_slice(self):
        shutil.copy(self.analyze(TWO_NODES), self.dir / "whole.h5")
        self.tsw("analyze", "whole.h5", "--nodes", "1", "-o", "part.h5")
        said = "node 1 of 2, from whole.h5"
        for source in (["whole.h5", "--nodes", "1"], ["part.h5"]):
            self.assertIn(said, self.tsw("stats", *source).stdout)
            self.assertEqual(json.loads(self.tsw("stats", *source, "--json").stdout)["slice"], said)
            done = self.tsw("export", *source, "--format", "csv", "-o", "-")
            self.assertIn(said, done.stderr)
            self.assertIn("other nodes counts as unexplained", done.stderr)
            done = self.tsw("export", *source, "--format", "perfetto", "-o", "-")
            self.assertEqual(json.loads(done.stdout)["otherData"]["slice"], said)
        told = self.tsw("stats", "part.h5", "--stop-trim", "100ms").stderr
        self.assertRegex(told, f"0 ns to 100 ms of .*, from part.h5, itself {said}")
        self.assertIn("clocks are not aligned", self.tsw("stats", TWO_NODES, "--nodes", "1").stderr)
        self.assertNotIn("slice", self.tsw("stats", "whole.h5").stderr)


if __name__ == "__main__":
    main()
