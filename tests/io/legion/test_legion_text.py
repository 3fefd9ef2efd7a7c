"""ASCII logs give the same tables as binary ones, in every layout and whatever surrounds them."""

import json
import random

from harness import CORPUS, DATA, Case, attributes, faults, main, needs_corpus, rows
from legion_ascii import as_ascii, contents, logged

LEGION = DATA / "legion"
CPU, SOURCE, TARGET = "1d00000000000001", "1e00000000000000", "1e00000000000001"
EVENT, OTHER = "8000000000100001", "8000000000200001"
TIMES = "100 200 300 700"
MACHINE = [
    f"Prof Proc Desc {CPU} 2",
    f"Prof Mem Desc {SOURCE} 2 1000000",
    f"Prof Mem Desc {TARGET} 2 1000000",
    "Prof Task Kind 1 two words 1",
    "Prof Task Variant 1 1 two words",
]
TASK = f"Prof Task Info 2 1 1 {CPU} 10 20 30 1000"


class TextCase(Case):
    def write(self, lines, name="prof.log"):
        path = self.dir / name
        path.write_bytes("".join(lines).encode())
        return path

    def assert_same_tables(self, a, b, names):
        for name in names:
            self.assertEqual(rows(a, name), rows(b, name), name)

    def assert_like_binary(self, folder, shuffle=False):
        logs = sorted([*folder.glob("prof_*.gz"), *folder.glob("*.prof")])
        nodes = [as_ascii(log, node) for node, log in enumerate(logs)]
        turns = [node for node, lines in enumerate(nodes) for _ in lines]
        if shuffle:
            random.Random(1).shuffle(turns)
        lines = [iter(lines) for lines in nodes]
        text = self.analyze(self.write(next(lines[node]) for node in turns))
        binary = self.analyze(*logs)
        self.assertEqual(attributes(text), attributes(binary))
        self.assertEqual(faults(text), faults(binary))
        results = "kinds processors memories channels critical_path provenance peak_instances"
        self.assert_same_tables(text, binary, [f"results/{name}" for name in results.split()])
        self.assert_same_tables(text, binary, ["results/message_latency", "trace/spans"])
        self.assert_same_tables(text, binary, ["trace/waits"])

    def assert_expected_tasks(self, folder):
        run = self.analyze(folder, "--strict")
        figures = ("count", "total_ns", "min_ns", "max_ns")
        found = {
            kind["name"]: {figure: kind[figure] for figure in figures}
            for kind in rows(run, "results/kinds")
            if kind["category"] == "task"
        }
        self.assertEqual(found, json.loads((folder / "expected.json").read_text())["tasks"])


class NewestFormat(TextCase):
    def test_external_events_and_the_lines_of_waits(self):
        """The lines are laid out as the serializer of format 1012 prints them."""
        lines = [
            f"Prof Task Info 2 1 1 {CPU} 10 20 30 1000 0 0 {EVENT}",
            f"Prof Task Wait Info 2 1 1 100 200 210 {OTHER}",
            f"Prof Event Wait Info {CPU} {EVENT} {OTHER} 77 1",
            "Provenance 77 heat.py:37",
            f"Prof Make Valid Info {OTHER} {EVENT} 5 90 200",
            f"Prof Fetch Metadata Info 8000000000300001 {EVENT} 8000000000400001 300 400",
        ]
        run = self.analyze(self.write(logged(MACHINE + lines)), "--strict")
        self.assertEqual(faults(run), {})
        times = [row["performed_ns"] for row in rows(run, "trace/events")]
        self.assertEqual(times, [90, 200, 300, 400])
        (wait,) = rows(run, "trace/waits")
        self.assertEqual(rows(run, "trace/strings")[wait["provenance"]]["text"], "heat.py:37")


class Recordings(TextCase):
    def test_tasks_of_real_ascii_logs(self):
        for name in ("17.08-chain-ascii", "23.06-chain-ascii"):
            with self.subTest(name):
                self.assert_expected_tasks(LEGION / name)

    @needs_corpus
    def test_two_real_nodes(self):
        self.assert_expected_tasks(CORPUS / "recorded/legion/21.03-stencil-2n-ascii")

    def test_legate_in_ascii(self):
        run = self.analyze(LEGION / "26.06-legate-ascii", "--strict")
        text = contents(LEGION / "26.06-legate-ascii/prof_0.log.gz")
        self.assertEqual(attributes(run)["records"], text.count(b"{legion_prof}"))
        copies = [c["count"] for c in rows(run, "results/kinds") if c["category"] == "copy"]
        self.assertEqual(sum(copies), text.count(b"Prof Copy Info"))
        tasks = {line["provenance"]: line["tasks"] for line in rows(run, "results/provenance")}
        self.assertEqual((tasks["jacobi.py:29"], tasks["jacobi.py:30"]), (6, 6))

    def test_binary_logs_printed_as_ascii(self):
        for name in ("17.08-chain-spy", "23.06-chain-spy", "25.06-provenance", "26.06-legate"):
            with self.subTest(name):
                self.assert_like_binary(LEGION / name)

    def test_nodes_interleaved_in_one_file(self):
        self.assert_like_binary(LEGION / "21.03-stencil-2n", shuffle=True)

    @needs_corpus
    def test_messages_barriers_and_reductions(self):
        for name in ("25.06-circuit-2n", "25.06-ghost-barriers", "23.06-stencil-2n"):
            with self.subTest(name):
                self.assert_like_binary(CORPUS / "recorded/legion" / name, shuffle=True)


class Layouts(TextCase):
    """The layouts that no recording has, as Legion's serializer prints them."""

    def channel(self, lines, first=()):
        run = self.analyze(self.write(logged([*first, *MACHINE, TASK, *lines])))
        self.assertNotIn("malformed_line", faults(run))
        (channel,) = rows(run, "results/channels")
        return [channel[column] for column in ("source", "target", "bytes", "total_ns")]

    def test_copies(self):
        old = f"Prof Copy Info 2 {SOURCE} {TARGET} 64 {TIMES}"
        ends = f"Prof Copy Inst Info {SOURCE} {TARGET} 1 1 0 0 {EVENT}"
        modern = ["Machine Desc 0 1 1002 host 1 2"]
        layouts = {
            "20.06 provenance": ([f"{old} {OTHER}"],),
            "20.12": ([f"{old} {EVENT} 0"],),
            "20.12 provenance": ([f"{old} {EVENT} {OTHER} 0"],),
            "22.12": ([f"Prof Copy Info 2 64 {TIMES} 1 0 {EVENT}", f"{ends} 0"],),
            "22.12 provenance": ([f"Prof Copy Info 2 64u {TIMES} 1 0 {EVENT} 0", f"{ends} 0"],),
            "23.06 provenance": ([f"Prof Copy Info 2 64u {TIMES} 0 {EVENT} 0", f"{ends} 1 0"],),
            "23.09": ([f"Prof Copy Info 2 64 {TIMES} {EVENT}", f"{ends} 1 0"],),
            "23.09 provenance": ([f"Prof Copy Info 2 64u {TIMES} {EVENT} {OTHER}", f"{ends} 1 0"],),
            "24.03": ([f"Prof Copy Info 2 64 {TIMES} 0 {EVENT} 0", f"{ends} 1 0"], modern),
        }
        for release, log in layouts.items():
            with self.subTest(release):
                self.assertEqual(self.channel(*log), [int(SOURCE, 16), int(TARGET, 16), 64, 400])

    def test_two_fills_of_one_shape_go_by_the_format_number(self):
        detail = f"Prof Fill Inst Info {TARGET} 1 0 {EVENT}"
        expected = [0, int(TARGET, 16), 64, 400]
        older = [f"Prof Fill Info 2 64 {TIMES} {EVENT} {OTHER}", detail]
        newer = [f"Prof Fill Info 2 64 {TIMES} {OTHER} {EVENT}", detail]
        self.assertEqual(self.channel(older, ["Machine Desc 0 1"]), expected)
        self.assertEqual(self.channel(newer, ["Machine Desc 0 1 1002 host 1 2"]), expected)

    def test_a_provenance_of_digits_is_text_before_24_06(self):
        for version, expected in ((1002, "7"), (1004, "solver.cc:12")):
            lines = [f"Machine Desc 0 1 {version} host 1 2", "Provenance 7 solver.cc:12"]
            lines += [*MACHINE, "Prof Operation 2 1 0 7", TASK]
            (line,) = rows(self.analyze(self.write(logged(lines))), "results/provenance")
            self.assertEqual((line["provenance"], line["task_ns"]), (expected, 970))

    def test_gpu_tasks(self):
        for ending in ("", f" 0 {EVENT}", f" 0 0 {EVENT}"):
            task = f"Prof GPU Task Info 2 1 1 1d00000000000002 {TIMES} 400 650{ending}"
            run = self.analyze(
                self.write(logged([*MACHINE, "Prof Proc Desc 1d00000000000002 1", task]))
            )
            times = {kind["category"]: kind["total_ns"] for kind in rows(run, "results/kinds")}
            self.assertEqual(times, {"task": 400, "gpu_kernel": 250})


class Surroundings(TextCase):
    def task_count(self, run):
        return sum(kind["count"] for kind in rows(run, "results/kinds"))

    def test_launcher_labels_windows_line_ends_and_other_output(self):
        lines = contents(LEGION / "23.06-chain-ascii/prof_0.log.gz").decode().splitlines(True)
        plain = self.analyze(self.write(lines))
        noise = "step 3 [1 - 2] done {}\n[0 - 7f] {4}{legion_prof}: Prof Task Info is off\n\0\n"
        forms = {
            "srun --label": [f" 0: {line}" for line in lines],
            "mpirun --tag-output": [f"[1,0]<stdout>:{line}" for line in lines],
            "Windows": ["\ufeff", *(line.replace("\n", "\r\n") for line in lines)],
            "no trailing blanks": [line.rstrip() + "\n" for line in lines],
            "noise": [*(line + noise for line in lines), "the end, with no newline"],
        }
        for name, form in forms.items():
            with self.subTest(name):
                self.assert_same(self.analyze(self.write(form), "--strict"), plain, "/results")

    def test_lines_across_chunks(self):
        count = 60000  # three chunks
        tasks = (
            f"Prof Task Info {i + 2} 1 1 {CPU} {i}0 {i}1 {i}2 {i}9" for i in range(1, count + 1)
        )
        log = self.write(logged([*MACHINE, *tasks]))
        run = self.analyze(log, "--strict", "--results-only", "-j", 3)
        (kind,) = rows(run, "results/kinds")
        self.assertEqual((kind["count"], kind["total_ns"]), (count, 7 * count))

    def test_a_cut_line_is_dropped_and_not_misread(self):
        whole = logged([*MACHINE, TASK])
        cut = logged([f"Prof Task Info 3 1 1 {CPU} 1 2 3 45678"])[0][:-3]
        log = self.write([*whole, cut])
        run = self.analyze(log)
        self.assertEqual((self.task_count(run), attributes(run)["complete"]), (1, 0))
        (fault,) = rows(run, "results/faults")
        self.assertEqual((fault["kind"], fault["first_offset"]), ("cut_line", len("".join(whole))))
        self.tsw("analyze", log, "--strict", "-o", "strict.h5", code=3)

    def test_malformed_lines_are_counted(self):
        broken = [
            f"Prof Task Info 3 1 1 {CPU} 1 2",
            f"Prof Task Info 3 1 1 {CPU} 1 2 3 99999999999999999999",
            f"Prof Task Info 3 1 1 {CPU}0 1 2 3 4",
            "Prof Task In[1 - 7f] {3}{runtime}: something else",
        ]
        log = self.write(logged([*MACHINE, *broken, TASK]))
        run = self.analyze(log)
        self.assertEqual((self.task_count(run), faults(run)), (1, {"malformed_line": 4}))
        self.tsw("analyze", log, "--strict", "-o", "strict.h5", code=3)

    def test_an_unknown_keyword_is_only_a_note(self):
        run = self.analyze(self.write(logged([*MACHINE, "Prof Novelty 1 2", TASK])), "--strict")
        self.assertEqual((self.task_count(run), faults(run)), (1, {"unknown_line": 1}))

    def test_a_spy_log_alone_is_refused(self):
        self.tsw("analyze", LEGION / "17.08-chain/spy_0.log.gz", "-o", "run.h5", code=3)


if __name__ == "__main__":
    main()
