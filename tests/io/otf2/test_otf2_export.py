"""export --format otf2: without loss, trimmed, and from the other formats."""

import json
import os
import re
import resource
import signal
import subprocess
from collections import Counter, defaultdict

from harness import BUILD, DATA, Case, attributes, faults, main, rows
from otf2_every_kind import define_every_kind, write_every_kind
from otf2_traces import (
    RECORDED,
    Trace,
    call,
    needs_otf2,
    printed,
    printed_events,
)

RING = RECORDED / "ring-late-sender"


@needs_otf2
class Export(Case):
    def export(self, *arguments):
        self.outputs += 1
        folder = self.dir / f"out{self.outputs}"
        self.tsw("export", *arguments, "--format", "otf2", "-o", folder)
        return folder / "traces.otf2"

    def assert_valid(self, anchor):
        """Strict readers take it, regions nest, and the counts and the clock are right."""
        import otf2

        printed(anchor, "--silent", "-Werror")
        stacks, counts, times = defaultdict(list), Counter(), []
        with otf2.reader.open(str(anchor)) as trace:
            for location, event in trace.events:
                counts[location] += 1
                times.append(event.time)
                if isinstance(event, otf2.events.Enter):
                    stacks[location].append(event.region)
                elif isinstance(event, otf2.events.Leave):
                    self.assertIs(stacks[location].pop(), event.region)
            for location in trace.definitions.locations:
                self.assertEqual(
                    (location.number_of_events, stacks[location]), (counts[location], [])
                )
            clock = trace.definitions.clock_properties
        self.assertEqual(times, sorted(times))
        self.assertEqual(
            (clock.global_offset, clock.trace_length), (times[0], times[-1] - times[0])
        )

    def test_every_kind_survives(self):
        t = Trace(self.dir / "trace", [[0], [1]], creator="a test")
        define_every_kind(t)
        self.assertGreaterEqual(write_every_kind(t), 79)
        call("Archive_SetProperty", t.archive, b"TEST::COLOUR", b"green", 1)
        original = t.close()
        run = self.analyze(original)
        self.assertEqual(len({row["kind"] for row in rows(run, "trace/otf2_definitions")}), 38)
        copy = self.export(run)
        self.assertEqual(printed(copy), printed(original))
        self.assertEqual(printed(copy, "-G"), printed(original, "-G"))
        self.assertRegex(printed(copy, "-I"), r"(?s)a test.*TEST::COLOUR.*green")
        # Its ids are in order already, so numbering them afresh must change nothing.
        tidied = self.export(run, "--nodes", "0-1")
        self.assertEqual(printed(tidied, "-G"), printed(original, "-G"))

    def test_eztrace_is_valid_once_trimmed(self):
        for folder in sorted(RECORDED.iterdir()):
            with self.subTest(folder.name):
                self.assert_valid(
                    self.export(folder, "--start-trim", "10ms", "--stop-trim", "300ms")
                )

    def test_trimmed_archive_has_the_trimmed_profile(self):
        trims = ("--start-trim", "400ms", "--stop-trim", "900ms", "--nodes", "1-2")
        direct = self.analyze(RING, *trims)
        anchor = self.export(self.analyze(RING), *trims)
        self.assertEqual(printed(anchor), printed(self.export(direct)))
        self.assert_valid(anchor)
        self.assertEqual({event[1] for event in printed_events(anchor)}, {536870911, 1073741822})
        again = self.analyze(anchor)
        self.assertEqual(
            rows(again, "results/region_locations"), rows(direct, "results/region_locations")
        )
        self.assertEqual(rows(again, "results/messages"), rows(direct, "results/messages"))

    def test_what_straddles_the_start_is_left_out(self):
        t = Trace(self.dir / "trace", [[0], [1]], ticks_per_second=10**6)
        t.send(0, 0, 1, 1)
        t.collective(0, 2, 9)
        t.collective(1, 8, 11)
        t.receive(1, 12, 13, 0)
        t.send(0, 20, 21, 1)
        t.receive(1, 15, 22, 0)
        t.collective(0, 30, 40)
        t.collective(1, 37, 40)
        run = self.analyze(self.export(t.close(), "--start-trim", "10"))
        self.assertEqual(faults(run), {})
        self.assertEqual(
            [(row["pattern"], row["time_ns"]) for row in rows(run, "results/wait_states")],
            [("collective", 7000), ("late_sender", 5000)],
        )

    def test_legion(self):
        logs = self.dir / "logs"
        command = [BUILD / "generate-legion", "--nodes", "2", "--steps", "3", logs]
        subprocess.run(command, check=True, capture_output=True)
        for source in (logs, DATA / "legion" / "25.06-provenance"):
            with self.subTest(source.name):
                self.check_legion(source, json.loads((source / "expected.json").read_text()))

    def check_legion(self, source, expected):
        run = self.analyze(source)
        anchor = self.export(run)
        self.assert_valid(anchor)
        again = self.analyze(anchor)
        wanted = defaultdict(Counter)
        for row in rows(run, "results/kinds"):
            if row["category"] not in ("copy", "fill"):
                wanted[row["name"]].update(
                    {key: row[key] for key in ("count", "total_ns", "running_ns")}
                )
        regions = {row["name"]: row for row in rows(again, "results/kinds")}
        for name, sums in wanted.items():
            self.assertEqual({key: regions[name][key] for key in sums}, sums, name)
        self.assertIn("[waiting]", regions)
        self.assertEqual({row["category"] for row in regions.values()}, {"region"})
        self.assertNotIn("METRIC_INSTANCE", printed(anchor, "-G"))  # ViTE crashes on one
        self.assertEqual(
            sorted(row["max"] for row in rows(again, "results/metrics") if row["max"]),
            sorted(peak for peak in expected["memory_peak_bytes"].values() if peak),
        )
        moved = re.findall(r"^RMA_(?:GET|PUT) .*Bytes: (\d+)", printed(anchor), re.MULTILINE)
        channels = rows(run, "results/channels")
        self.assertEqual(
            sum(map(int, moved)), sum(r["bytes"] for r in channels if r["kind"] == "copy")
        )
        middle = f"{attributes(run)['stop_ns'] // 2}ns"
        self.assert_valid(self.export(run, "--start-trim", middle, "--nodes", "0"))

    def test_massif(self):
        run = self.analyze(DATA / "massif" / "fork")
        anchor = self.export(run)
        self.assert_valid(anchor)
        self.assertNotIn("METRIC_INSTANCE", printed(anchor, "-G"))
        snapshots = rows(run, "results/heap_snapshots")
        found = [
            (at, time, int(re.search(r"UINT64; (\d+)", rest)[1]))
            for _, at, time, rest in printed_events(anchor)
        ]
        self.assertEqual(
            sorted(found), sorted((r["node"], r["time"], r["heap_bytes"]) for r in snapshots)
        )
        self.tsw("export", DATA / "massif" / "xtree", "--format", "otf2", "-o", "tree", code=3)

    def test_replaces_only_an_archive(self):
        def export(path, *options, **checks):
            self.tsw("export", RING, "--format", "otf2", "-o", path, *options, **checks)

        for path in ("out", "named.otf2"):
            export(path)
            export(path, code=2)
        (self.dir / "out" / "notes.txt").write_text("mine")
        export("out", "-f", "--nodes", "1")
        self.assertEqual(
            len({event[1] for event in printed_events(self.dir / "out/traces.otf2")}), 1
        )
        self.assertEqual((self.dir / "out" / "notes.txt").read_text(), "mine")
        (self.dir / "named" / "thesis.tex").write_text("mine")
        export("named.otf2", "-f", code=2)
        export("absent/out", code=3)
        export("-", code=2)
        names = sorted(path.name for path in self.dir.iterdir())
        self.assertEqual(names, ["named", "named.def", "named.otf2", "out"])

    def test_full_disk_leaves_the_old_archive(self):
        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

        anchor = self.export(RECORDED / "posix-io")
        before = sorted(self.dir.rglob("*")), printed(anchor)
        command = ("export", RING, "--format", "otf2", "-f", "-o", anchor.parent)
        # libotf2 does not free a writer that it could not flush.
        environment = {**os.environ, "LSAN_OPTIONS": "detect_leaks=0"}
        done = self.tsw(*command, code=3, preexec_fn=limit, env=environment)
        self.assertIn("cannot write", done.stderr)
        self.assertEqual((sorted(self.dir.rglob("*")), printed(anchor)), before)

    def test_full_disk_under_a_long_file(self):
        """libotf2 crashes if a write fails once 4 MiB of small chunks have gathered."""
        command = [
            BUILD / "generate-otf2",
            "--events",
            "1e6",
            "--locations",
            "2",
            "--kernels",
            "50",
        ]
        subprocess.run([*command, self.dir / "trace"], check=True)
        self.assertGreater((self.dir / "trace/traces/0.evt").stat().st_size, 5 << 20)
        done = self.tsw(
            *("export", "trace", "--format", "otf2", "-o", "out"),
            code=3,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (3 << 20, 3 << 20)),
            env={**os.environ, "LSAN_OPTIONS": "detect_leaks=0"},
        )
        self.assertIn("cannot write", done.stderr)
        self.assertEqual([path.name for path in self.dir.iterdir()], ["trace"])

    def test_otf2_3_2_becomes_what_older_readers_know(self):
        for name in ("mrecv", "imrecv", "location-groups"):
            with self.subTest(name):
                anchor = self.export(DATA / "cases" / f"otf2-32-{name}")
                self.assert_valid(anchor)
                kinds = Counter(event[0] for event in printed_events(anchor))
                self.assertEqual(kinds["MPI_RECV"] + kinds["MPI_IRECV"], kinds["MPI_SEND"])
                run = self.analyze(anchor)
                self.assertEqual(faults(run), {})
                waits = rows(run, "results/wait_states")
                self.assertEqual([(r["node"], r["time_ns"]) for r in waits], [(1, 40_000_000)])

    def test_a_slice_keeps_kernels_that_overlap_and_renamed_tasks(self):
        for name in ("overlapping-kernels", "renamed-leave"):
            trim = (DATA / "cases" / name, "--start-trim", "25ms")
            anchor = self.export(*trim)
            self.assertIn("TRACESWEEP::SLICE", printed(anchor, "-I"))
            direct, again = (
                [(r["name"], r["inclusive_ns"]) for r in rows(run, "results/regions")]
                for run in (self.analyze(*trim), self.analyze(anchor))
            )
            self.assertEqual(again, direct)


if __name__ == "__main__":
    main()
