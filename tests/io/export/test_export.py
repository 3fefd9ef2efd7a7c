"""Exports against the HDF5 file, the corpus's answers, and the rules of the Trace Event format."""

import collections
import csv
import decimal
import gzip
import json
import math
import subprocess

import h5py
from harness import BUILD, DATA, Case, attributes, built_with, main, rows
from otf2_traces import UINT64, Trace, array, needs_otf2

CHAIN = DATA / "legion" / "25.06-chain"
MASSIF = DATA / "massif" / "wrapper" / "massif.out"
OTF2 = DATA / "otf2" / "ring-late-sender"


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


class Exports(Case):
    def export(self, run, form, *arguments):
        path = self.dir / f"export.{form}"
        self.tsw("export", run, "--format", form, "-fo", path, *arguments)
        return path

    def json(self, run, *arguments):
        return json.loads(self.export(run, "json", *arguments).read_text())


class Tables(Exports):
    def assert_rows(self, exported, stored):
        self.assertEqual([list(row) for row in exported], [list(row) for row in stored])
        for got, expected in zip(exported, stored):
            self.assertEqual({k: type(expected[k])(cell) for k, cell in got.items()}, expected)

    def test_results_equal_the_file(self):
        run = self.analyze(CHAIN)
        everything = self.json(run)
        self.assertEqual(everything["records"], attributes(run)["records"])
        self.assertEqual(everything["results"]["heap_sites"], [])
        for table in ("kinds", "processors", "utilization"):
            stored = rows(run, f"results/{table}")
            self.assertTrue(stored)
            self.assert_rows(read_csv(self.export(run, "csv", "--table", table)), stored)
            self.assert_rows(self.json(run, "--table", f"/results/{table}"), stored)
            self.assert_rows(everything["results"][table], stored)

    def test_trace_tables_are_spelled_out_and_ids_survive_a_double(self):
        run = self.analyze(CHAIN)
        spans = read_csv(self.export(CHAIN, "csv", "--table", "spans"))
        self.assert_rows(spans, rows(run, "trace/spans"))
        self.assertIn(
            ("task", "solve_step"),
            [(row["category"], row["name"]) for row in self.json(run, "--table", "trace/kinds")],
        )
        tracks = json.loads(
            self.export(run, "json", "--table", "tracks").read_text(), parse_int=float
        )
        with h5py.File(run) as file:
            self.assertEqual(
                [int(row["id"]) for row in tracks], file["trace/tracks/id"][()].tolist()
            )

    def test_without_a_table_csv_gives_the_main_one(self):
        self.tsw("compare", CHAIN, CHAIN, "-o", "diff.h5")
        for run, column in [(CHAIN, "p99_ns"), (MASSIF, "heap_bytes"), ("diff.h5", "delta_ns")]:
            header = self.tsw("export", run, "--format", "csv", "-o", "-").stdout.split("\n")[0]
            self.assertIn(column, header.split(","))

    def test_a_wrong_table_lists_the_right_ones(self):
        done = self.tsw("export", CHAIN, "--format", "csv", "--table", "kind", "-o", "x", code=2)
        self.assertIn("results/kinds", done.stderr)
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_trims_apply(self):
        spans = self.json(self.analyze(CHAIN), "--table", "spans", "--stop-trim", "500ms")
        self.assertEqual(max(row["stop_ns"] for row in spans), 500_000_000)

    def test_hostile_names_stay_text(self):
        log = gzip.decompress((CHAIN / "prof_0.gz").read_bytes())
        names = {b"solve_step": "=cmd()", b"background": ' @a,"b"\n;</script>é', b"finish": "-1"}
        for old, new in names.items():
            log = log.replace(old + b"\0", new.encode() + b"\0")
        (self.dir / "log").write_bytes(log)
        run = self.analyze("log")
        cells = {row["name"] for row in read_csv(self.export(run, "csv"))}
        self.assertLessEqual({"'" + name for name in names.values()}, cells)
        self.assertLessEqual(
            {*names.values()}, {r["name"] for r in self.json(run, "--table", "kinds")}
        )
        events = json.loads(self.export(run, "perfetto").read_text())["traceEvents"]
        self.assertLessEqual({*names.values()}, {event["name"] for event in events})


class Perfetto(Exports):
    def events(self, run, *arguments):
        """By phase, with times in whole nanoseconds, once they are seen to keep the format's rules."""
        text = self.export(run, "perfetto", *arguments).read_text()
        found = collections.defaultdict(list)
        for event in json.loads(text, parse_float=decimal.Decimal)["traceEvents"]:
            event["start"] = int(event["ts"] * 1000)
            event["stop"] = event["start"] + int(event.get("dur", 0) * 1000)
            event["thread"] = event["pid"], event["tid"]
            self.assertTrue(0 <= event["start"] <= event["stop"] and min(event["thread"]) > 0)
            found[event["ph"]].append(event)
        self.assertLessEqual(set(found), set("MXCsf"))
        self.assert_named(found)
        self.assert_nested(found["X"])
        self.assert_flows_bind(found)
        return found

    def assert_named(self, events):
        processes = {e["pid"] for e in events["M"] if e["name"] == "process_name"}
        threads = {e["thread"] for e in events["M"] if e["name"] == "thread_name"}
        self.assertLessEqual({e["pid"] for e in events["X"] + events["C"]}, processes)
        self.assertLessEqual({e["thread"] for e in events["X"]}, threads)
        self.assertEqual(len({tid for _, tid in threads}), len(threads))

    def assert_nested(self, slices):
        stacks = collections.defaultdict(lambda: [math.inf])
        for event in sorted(slices, key=lambda e: (e["start"], -e["stop"])):
            stack = stacks[event["thread"]]
            while stack[-1] <= event["start"]:
                stack.pop()
            self.assertLessEqual(event["stop"], stack[-1], event)
            self.assertTrue(event["cat"] != "wait" or len(stack) > 1, event)
            stack.append(event["stop"])

    def assert_flows_bind(self, events):
        self.assertEqual([e["id"] for e in events["s"]], [e["id"] for e in events["f"]])
        for start, finish in zip(events["s"], events["f"]):
            self.assertLess(start["start"], finish["start"])
            for end in (start, finish):
                around = [
                    e
                    for e in events["X"]
                    if e["thread"] == end["thread"] and e["start"] <= end["start"] < e["stop"]
                ]
                innermost = max(around, key=lambda e: (e["start"], -e["stop"]))
                end["slice"] = innermost["name"]
                # Perfetto takes the slice that began last, even if it has ended.
                begun = [e["start"] for e in events["X"] if e["thread"] == end["thread"]]
                self.assertEqual(max(t for t in begun if t <= end["start"]), innermost["start"])

    def test_legion(self):
        run = self.analyze(CHAIN)
        events = self.events(run)
        expected = json.loads((CHAIN / "expected.json").read_text())
        for name, task in expected["tasks"].items():
            times = [
                e["stop"] - e["start"]
                for e in events["X"]
                if (e["cat"], e["name"]) == ("task", name)
            ]
            self.assertEqual((len(times), sum(times)), (task["count"], task["total_ns"]), name)
        path = [(e["start"], e["stop"]) for e in events["X"] if e["cat"] == "critical_path"]
        self.assertEqual(
            path, [(r["start_ns"], r["stop_ns"]) for r in rows(run, "results/critical_path")]
        )
        self.assertEqual(sum(e["slice"] == "solve_step" for e in events["f"]), 10)
        self.assertEqual(
            max(e["args"].get("bytes", 0) for e in events["C"]),
            max(expected["memory_peak_bytes"].values()),
        )
        self.assertTrue(any(0 < e["args"].get("utilization", 0) <= 1 for e in events["C"]))
        trimmed = self.events(run, "--start-trim", "300ms", "--stop-trim", "600ms")
        self.assertEqual(min(e["start"] for e in trimmed["X"]), 300_000_000)

    def test_otf2(self):
        if not built_with("otf2"):
            self.skipTest("built without OTF2")
        run = self.analyze(OTF2)
        events = self.events(run)
        visits = collections.Counter(
            e["name"] for e in events["X"] if e["cat"] in ("region", "computation")
        )
        self.assertEqual(visits, {row["name"]: row["count"] for row in rows(run, "results/kinds")})
        self.assertTrue(events["s"])
        self.assertIn("late_sender", {e["name"] for e in events["X"]})

    def messages(self, events):
        """The node and time of both ends of each message's arrow."""
        nodes = {e["pid"]: e["args"]["name"] for e in events["M"] if e["name"] == "process_name"}
        return sorted(
            (nodes[start["pid"]][:6], start["start"], nodes[finish["pid"]][:6], finish["start"])
            for start, finish in zip(events["s"], events["f"])
            if start["name"] == "message"
        )

    def test_a_legion_message_has_an_arrow_from_its_sender(self):
        logs = self.dir / "logs"
        subprocess.run(
            [BUILD / "generate-legion", "--nodes", "2", "--steps", "3", logs], check=True
        )
        run = self.analyze(logs)
        arrows = collections.Counter((a[0], a[2]) for a in self.messages(self.events(run)))
        expected = {
            (f"Node {row['source']}", f"Node {row['target']}"): row["count"]
            for row in rows(run, "results/message_latency")
        }
        self.assertTrue(expected)
        self.assertEqual(arrows, expected)

    @needs_otf2
    def test_mpi_messages_are_paired_in_the_order_posted(self):
        trace = Trace(self.dir / "trace", [[0], [1]])
        for rank in (0, 1):
            trace.enter(rank, 0, "main")
        trace.send(0, 100, 110, 1)
        trace.send(0, 200, 210, 1)
        trace.send(0, 300, 310, 1, tag=5)
        trace.visit(1, 10, 20, "MPI_Irecv", ("MpiIrecvRequest", 77))
        trace.receive(1, 400, 410, 0, tag=5)
        trace.receive(1, 500, 510, 0)
        trace.visit(1, 600, 610, "MPI_Wait", ("MpiIrecv", 0, 0, 0, 100, 77))
        for rank in (0, 1):
            trace.leave(rank, 700, "main")
        run = self.analyze(trace.close())
        expected = [("Node 0", a, "Node 1", b) for a, b in [(100, 609), (200, 509), (300, 409)]]
        self.assertEqual(self.messages(self.events(run)), expected)
        self.assertEqual(self.messages(self.events(run, "--start-trim", "250ns")), expected[2:])

    @needs_otf2
    def test_a_metric_is_a_counter_in_its_unit(self):
        trace = Trace(self.dir / "trace", [[0]])
        name, unit = trace.string('heap "used"'), trace.string("bytes")
        absolute_point, binary, kibi = 5, 0, 10
        member = trace.new(
            "MetricMember", name, name, 0, absolute_point, UINT64, binary, kibi, unit
        )
        metric = trace.new("MetricClass", 1, array("I", [member]), 0, 2)
        trace.enter(0, 0, "main")
        for time, value in [(10, 3), (20, 5)]:
            trace.event(0, time, "Metric", metric, 1, array("B", [UINT64]), array("Q", [value]))
        trace.leave(0, 30, "main")
        counters = self.events(self.analyze(trace.close()))["C"]
        self.assertEqual(
            [(e["start"], e["args"]) for e in counters if e["name"].startswith('heap "used"')],
            [(10, {"bytes": 3072}), (20, {"bytes": 5120})],
        )

    def test_massif(self):
        events = self.events(MASSIF)
        lines = MASSIF.read_text().splitlines()
        logged = [int(line.split("=")[1]) for line in lines if line.startswith("mem_heap_B=")]
        self.assertEqual([e["args"]["bytes"] for e in events["C"] if e["name"] == "heap"], logged)
        (peak,) = [e for e in events["X"] if e["name"] == "peak"]
        self.assertIn(peak["args"]["top_site"], MASSIF.read_text())


if __name__ == "__main__":
    main()
