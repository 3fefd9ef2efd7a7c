"""The copy matrix, message latency, provenance, peak instances, and legion_prof.py's layouts."""

import csv
import json
import re
import statistics
from collections import Counter, defaultdict

from harness import CORPUS, DATA, Case, attributes, main, needs_corpus, rows
from legion_ascii import logged, records

LEGION = DATA / "legion"
LEGATE = LEGION / "26.06-legate"


def named(folder, name):
    logs = sorted([*folder.glob("prof_*.gz"), *folder.glob("*.prof")])
    return [fields for log in logs for record, fields in records(log) if record == name]


def node_of(resource):
    return resource >> 40 & 0xFFFF


class Answers(Case):
    def test_copy_matrix(self):
        folder = LEGION / "21.03-stencil-2n"
        expected = defaultdict(Counter)
        for copy in named(folder, "CopyInfo"):
            expected[copy["src"], copy["dst"]].update(
                count=1, bytes=copy["size"], time_ns=copy["stop"] - copy["start"]
            )
        matrix = rows(self.analyze(folder), "results/copy_matrix")
        self.assertEqual({(pair["source"], pair["target"]) for pair in matrix}, set(expected))
        self.assertEqual({pair["remote"] for pair in matrix}, {0, 1})
        for pair in matrix:
            sums = expected[pair["source"], pair["target"]]
            self.assertEqual({column: pair[column] for column in sums}, sums)
            self.assertEqual(pair["remote"], node_of(pair["source"]) != node_of(pair["target"]))
            self.assertAlmostEqual(pair["bandwidth"], sums["bytes"] * 1e9 / sums["time_ns"], 3)

    def assert_latencies(self, run, expected):
        found = {(p["source"], p["target"]): p for p in rows(run, "results/message_latency")}
        self.assertEqual(set(found), set(expected))
        for pair, times in expected.items():
            columns = ("count", "min_ns", "max_ns", "mean_ns")
            figures = [len(times), min(times), max(times), sum(times) / len(times)]
            self.assertEqual([found[pair][column] for column in columns], figures)
        counts = {(p["source"], p["target"]): p["count"] for p in rows(run, "results/messages")}
        self.assertEqual(counts, {pair: len(times) for pair, times in expected.items()})

    def test_message_latency(self):
        expected = {(0, 1): [30, 50, 100], (2, 1): [7], (1, 0): [11]}
        lines, number = [], 0
        for (source, target), times in expected.items():
            for latency in times:
                number += 1
                sent = 1000 * number
                creator, fevent = (
                    1 << 63 | node << 47 | number << 20 | 1 for node in (source, target)
                )
                arrived = sent + latency
                message = (
                    f"Prof Message Info 0 9 {0x1D << 56 | target << 40:x} {sent} {arrived} "
                    f"{arrived} {arrived} {arrived + 5} {creator:x} 0 {fevent:x}"
                )
                lines += logged(["Prof Meta Desc 9 1 0 Ping", message], target)
        (self.dir / "prof.log").write_text("".join(lines))
        run = self.analyze("prof.log")
        self.assert_latencies(run, expected)
        self.assertRegex(self.tsw("stats", run).stdout, r"Message latency\n.*\n +0 +1 +3 +60 ns")

    @needs_corpus
    def test_message_latency_of_four_real_nodes(self):
        folder = CORPUS / "recorded/legion/25.06-stencil-4n"
        expected = defaultdict(list)
        for message in named(folder, "MessageInfo"):
            pair = message["creator"] >> 47 & 0xFFFF, node_of(message["proc_id"])
            if message["creator"] and pair[0] != pair[1]:
                expected[pair].append(message["create"] - message["spawn"])
        self.assert_latencies(self.analyze(folder, "--no-clock-correction"), expected)

    def test_legate_lines_are_charged_for_their_work(self):
        texts = {p["provenance"]: p["prov"] for p in named(LEGATE, "Provenance")}
        line_of = defaultdict(str)
        for operation in named(LEGATE, "OperationInstance"):
            if operation["provenance"]:
                line_of[operation["op_id"]] = json.loads(texts[operation["provenance"]])[0]
        expected = defaultdict(Counter)
        for task in named(LEGATE, "TaskInfo") + named(LEGATE, "ImplicitTaskInfo"):
            expected[line_of[task["op_id"]]].update(tasks=1)
        for copy in named(LEGATE, "CopyInfo") + named(LEGATE, "FillInfo"):
            expected[line_of[copy["op_id"]]].update(
                transfers=1, transfer_bytes=copy["size"], transfer_ns=copy["stop"] - copy["start"]
            )
        for instance in named(LEGATE, "InstTimelineInfo"):
            expected[line_of[instance["op_id"]]].update(allocated_bytes=instance["size"])
        run = self.analyze(LEGATE, "--strict")
        lines = {line["provenance"]: line for line in rows(run, "results/provenance")}
        self.assertEqual(set(lines), set(expected))
        for label, sums in expected.items():
            self.assertEqual({column: lines[label][column] for column in sums}, sums)
        kinds = rows(run, "results/kinds")
        self.assertEqual(
            sum(
                line[c] for line in lines.values() for c in ("task_ns", "runtime_ns", "transfer_ns")
            ),
            sum(kind["running_ns"] for kind in kinds if kind["category"] != "prof_task"),
        )
        self.assertRegex(
            self.tsw("stats", run).stdout, r"Time by source line\n.*\n.*jacobi.py:29\n"
        )

    def test_forms_of_provenance(self):
        label = 'caf\u00e9 \U0001f600 "x"\\y.py:1'
        forms = {
            json.dumps([label, {}]): label,
            '["", {"line": 7, "file": "a.py"}]': "a.py:7",
            '{"file" : "b.py", "line": "8"}': "b.py:8",
            '{"key": "value"}': '{"key": "value"}',
            '["never closed\\': '["never closed\\',
            '["bad \\u12", {}]': '["bad \\u12", {}]',
            "plain.cc:3": "plain.cc:3",
            '["\\u001b[2Jclear", {}]': "\x1b[2Jclear",
        }
        lines = []
        for op_id, text in enumerate(forms, 2):
            lines += [f"Prof Operation {op_id} 1 0 {text}"]
            lines += [
                f"Prof Task Info {op_id} 1 1 1d00000000000001 {op_id}0 {op_id}0 {op_id}0 {op_id}5"
            ]
        (self.dir / "prof.log").write_text("".join(logged(lines)))
        run = self.analyze("prof.log")
        self.assertEqual(
            {p["provenance"] for p in rows(run, "results/provenance")}, {*forms.values()}
        )
        self.assertNotIn("\x1b", self.tsw("stats", run).stdout)

    def test_instances_at_the_peak_add_up_to_it(self):
        for name in ("23.06-chain-spy", "21.03-stencil-2n", "25.06-provenance", "25.06-chain"):
            with self.subTest(name):
                held = Counter()
                for instance in rows(self.analyze(LEGION / name), "results/peak_instances"):
                    held[hex(instance["memory"])] += instance["bytes"]
                expected = json.loads((LEGION / name / "expected.json").read_text())
                self.assertEqual(held, expected["memory_peak_bytes"])

    def test_instances_at_the_peak_are_described(self):
        first = rows(self.analyze(LEGION / "23.06-chain-spy"), "results/peak_instances")[0]
        self.assertEqual((first["region"], first["owner"]), ("state", "setup"))
        self.assertIn("density", first["fields"])


def blocks(text):
    """Each heading of legion_prof.py's statistics, with its lines of figures."""
    found = re.findall(r"^ *(\w[^\n:]*(?:::[^\n:]*)*)\n((?: +[A-Z][\w ]+: .*\n)+)", text, re.M)
    return {heading: dict(re.findall(r" +([\w ]+): (.*)", body)) for heading, body in found}


def number(figure):
    return float(re.match(r"[\d.]+", figure)[0])


class LegacyLayouts(Case):
    FOLDER = LEGION / "17.08-chain-spy"

    def test_headings_and_labels_are_the_old_tools(self):
        old = (self.FOLDER / "legion_prof-statistics.txt").read_text()
        new = self.tsw("-s", self.FOLDER / "prof_0.gz").stdout

        def outline(text):
            return re.findall(r"^(?:\*+|  -+|.* STATS|.* Statistics|.* 0x.*)$", text, re.M)

        self.assertEqual(outline(new), outline(old))
        ours = blocks(new)
        self.assertGreater(len(blocks(old)), 20)
        for heading, figures in blocks(old).items():
            shapes = [
                [(label, re.sub(r"-?\d+(?=\D*\.)|\d+(?= us)|\d", "", f)) for label, f in b.items()]
                for b in (figures, ours[heading])
            ]
            self.assertEqual(*shapes)
        for name in ("background", "solve_step", "Post-Task Execution"):
            for label, figure in blocks(old)[name].items():
                calls = number(ours[name]["Total Invocations"])
                slack = {"Total Invocations": 0, "Total Time": calls}.get(label, 1)
                self.assertAlmostEqual(number(ours[name][label]), number(figure), delta=slack)

    def test_figures_that_the_old_tool_got_wrong(self):
        log = self.FOLDER / "prof_0.gz"
        ours = blocks(self.tsw("-s", log).stdout)
        expected = json.loads((self.FOLDER / "expected.json").read_text())
        run = attributes(self.analyze(log))
        busy_ns = expected["processor_busy_ns"]["0x1d00000000000000"]
        share = 100 * busy_ns / (run["stop_ns"] - run["start_ns"])
        utility = ours["Utility Processor 0x1d00000000000000"]
        self.assertEqual(utility["Active time"], f"{busy_ns / 1e3:.0f} us ({share:.3f}%)")
        self.assertEqual(utility["Application time"], "0 us (0.000%)")
        times = [
            t["stop"] - t["start"] for t in named(self.FOLDER, "TaskInfo") if t["variant_id"] == 3
        ]
        sigmas = (max(times) - statistics.mean(times)) / statistics.stdev(times)
        self.assertEqual(
            ours["solve_step"]["Maximum Time"], f"{max(times) / 1e3:.0f} us ({sigmas:.3f} sig)"
        )

    def test_verbose_splits_by_processor(self):
        text = self.tsw("-s", "-v", self.FOLDER / "prof_0.gz").stdout
        background = text[text.index("  background\n") : text.index("  solve_step\n")]
        found = re.findall(r"    On CPU Processor (\w+)\n +Total Invocations: (\d+)", background)
        tasks = [task for task in named(self.FOLDER, "TaskInfo") if task["variant_id"] == 4]
        expected = Counter(hex(task["proc_id"]) for task in tasks)
        self.assertEqual({processor: int(count) for processor, count in found}, expected)

    def test_copy_matrix_as_tsv(self):
        folder = LEGION / "21.03-stencil-2n"
        self.tsw("-C", *folder.glob("prof_*"))
        with (self.dir / "legion_prof/copy_matrix.tsv").open() as file:
            table = list(csv.DictReader(file, delimiter="\t"))
        self.assertEqual(" ".join(table[0]), "source target remote total count average bandwidth")
        memories = sorted({memory["mem_id"] for memory in named(folder, "MemDesc")})
        self.assertEqual(len(table), len(memories) ** 2)
        copies = named(folder, "CopyInfo")
        for row in table:
            pair = memories[int(row["source"])], memories[int(row["target"])]
            own = [copy for copy in copies if (copy["src"], copy["dst"]) == pair]
            time_ns = sum(copy["stop"] - copy["start"] for copy in own)
            size = sum(copy["size"] for copy in own)
            self.assertEqual(int(row["remote"]), node_of(pair[0]) != node_of(pair[1]))
            self.assertEqual((int(row["count"]), row["total"]), (len(own), f"{time_ns / 1e9:.6f}"))
            self.assertAlmostEqual(float(row["bandwidth"]), own and size * 1e3 / time_ns or 0, 5)


if __name__ == "__main__":
    main()
