"""export --format otf2: without loss, trimmed, and from the other formats."""

import inspect
import json
import os
import re
import resource
import signal
import subprocess
from collections import Counter, defaultdict

from harness import BUILD, DATA, Case, attributes, faults, main, rows
from otf2_traces import (
    DOUBLE,
    INT64,
    NONE,
    RECORDED,
    STRING,
    UINT64,
    Trace,
    array,
    bits,
    call,
    handle,
    needs_otf2,
    printed,
    printed_events,
)

RING = RECORDED / "ring-late-sender"


def define_every_kind(t):
    a, b, region = t.string("a"), t.string(b"not \xff UTF-8"), t.region("work")
    t.define("Paradigm", 4, a, 0)
    t.define("ParadigmProperty", 4, 0, STRING, b)
    t.new("IoParadigm", a, b, 1, 1, 1, array("B", [0]), array("B", [STRING]), array("Q", [a]))
    for value_type in range(1, 26):
        t.new("Attribute", a, b, value_type)
    t.new("Callsite", a, 7, region, region)
    t.new("Callpath", NONE, region)
    members = [
        t.new("MetricMember", a, b, 0, 17, kind, 1, -3, a) for kind in (UINT64, INT64, DOUBLE)
    ]
    metric = t.new("MetricClass", 3, array("I", members), 2, 2)
    t.new("MetricInstance", metric, 0, 1, 1, sort="MetricClass")
    t.define("MetricClassRecorder", metric, 1)
    t.new("Parameter", a, 1)
    t.new("RmaWin", b, 0, 1)
    t.define("SystemTreeNodeDomain", 0, 1)
    t.new("CartDimension", a, 2, 1)
    t.new("CartTopology", b, 0, 1, array("I", [0]))
    t.define("CartCoordinate", 0, 1, 1, array("I", [1]))
    t.new("SourceCodeLocation", a, 12)
    t.new("CallingContext", region, 0, NONE)
    t.new("InterruptGenerator", a, 1, 1, -6, 1000)
    t.new("IoRegularFile", a, 0)
    t.new("IoDirectory", b, 0, sort="IoRegularFile")
    t.new("IoHandle", a, 0, 0, 1, 0, NONE)
    t.define("IoPreCreatedHandleState", 0, 1, 2)
    t.define("CallpathParameter", 0, 0, INT64, -5)
    t.new("InterComm", a, t.group([0]), t.group([1]), 0, 0, sort="Comm")
    for owner in ("SystemTreeNode", "LocationGroup", "Location", "CallingContext", "IoFile"):
        t.define(f"{owner}Property", 0, b, DOUBLE, bits(2.5))


def write_every_kind(t):
    """The kinds and their fields come from the Python binding of libotf2."""
    import _otf2

    special = {
        "Metric": (0, 3, array("B", [UINT64, INT64, DOUBLE]), array("q", [7, -7, bits(0.25)])),
        "ProgramBegin": (1, 2, array("I", [2, 1])),
    }
    wide = re.compile("(?i)bytes|size|length|id$|count|offset|value|status$|time")
    kinds = []
    for name, function in inspect.getmembers(_otf2, inspect.isfunction):
        parameters = list(inspect.signature(function).parameters)
        if name.startswith("EvtWriter_") and parameters[1:3] == ["attributeList", "time"]:
            kinds.append((name.removeprefix("EvtWriter_"), parameters[3:]))
    attributes = handle("AttributeList_New")
    for number, (kind, parameters) in enumerate(kinds):
        for location in (0, 1):
            fields = [
                2**40 + number + i
                if wide.search(parameter) and "lock" not in parameter
                else location
                for i, parameter in enumerate(parameters)
            ]
            for value_type in range(1, 26) if location else ():
                value = -2 - number if value_type <= DOUBLE else 0
                call("AttributeList_AddAttribute", attributes, value_type - 1, value_type, value)
            t.event(location, 10 * number, kind, *special.get(kind, fields), attributes=attributes)
    return len(kinds)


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


if __name__ == "__main__":
    main()
