"""Critical paths of logs without an event graph: from Legion Spy, or else by inference."""

import json
import re
from collections import Counter
from itertools import pairwise

from harness import DATA, Case, faults, main, rows
from legion_ascii import as_ascii, contents, logged, records

LEGION = DATA / "legion"
US = 1000
FINISHED = 2  # among the labels of cause_kind
MEMORY = "1e00000000000000"


def on_path(run):
    """Time on the critical path, by task name."""
    profile = rows(run, "results/critical_profile")
    return {row["name"]: row["time_ns"] for row in profile if row["category"] == "task"}


def event(number):
    return f"{0x8000000000000001 + (number << 20):x}"


class Recordings(Case):
    def steps(self, run, name):
        """The launches of a task, by start."""
        kinds = rows(run, "trace/kinds")
        names = [kind["name"] for kind in rows(run, "results/kinds")]
        self.assertEqual(len(kinds), len(names))
        spans = zip(rows(run, "trace/spans"), rows(run, "trace/launches"), strict=True)
        found = [
            {**span, **launch, "row": row}
            for row, (span, launch) in enumerate(spans)
            if names[span["kind"]] == name
        ]
        return sorted(found, key=lambda span: span["start_ns"])

    def test_detailed_spy_logs_give_the_known_path(self):
        for name in ("17.08-chain-spy", "23.06-chain-spy"):
            with self.subTest(name):
                run = self.analyze(LEGION / name, "--strict")
                expected = json.loads((LEGION / name / "expected.json").read_text())
                found = on_path(run)
                for task, time_ns in expected["critical_tasks_ns"].items():
                    self.assertAlmostEqual(found[task], time_ns, delta=0.05 * time_ns)
                self.assertNotIn("background", found)
                path = rows(run, "results/critical_path")
                self.assertFalse(any(s["inferred"] for s in path if s["name"] == "solve_step"))

    def test_guesses_find_the_chain_and_say_so(self):
        for name in ("17.08-chain", "25.06-chain-no-events"):
            with self.subTest(name):
                run = self.analyze(LEGION / name, "--strict")
                tasks = json.loads((LEGION / name / "expected.json").read_text())["tasks"]
                found = on_path(run)
                for task in ("setup", "solve_step", "finish"):
                    time_ns = tasks[task]["total_ns"]
                    self.assertAlmostEqual(found[task], time_ns, delta=0.05 * time_ns)
                self.assertNotIn("background", found)
                self.assertTrue(any(s["inferred"] for s in rows(run, "results/critical_path")))
                self.assertIn("inferred", self.tsw("stats", run).stdout)

    def test_guesses_against_the_event_graph(self):
        def work_on_path(lines):
            (self.dir / "prof.log").write_text("".join(lines))
            times = Counter()
            for segment in rows(self.analyze("prof.log"), "results/critical_path"):
                if segment["cause"] in ("running", "copying"):
                    times[segment["span"]] += segment["stop_ns"] - segment["start_ns"]
            return times

        graph = re.compile("Prof (Event|Barrier|Reservation|Instance Re|Completion)")
        for log in ("25.06-chain/prof_0.gz", "26.06-legate/legate_0.prof"):
            with self.subTest(log):
                lines = as_ascii(LEGION / log)
                true = work_on_path(lines)
                guessed = work_on_path(line for line in lines if not graph.search(line))
                self.assertGreater((true & guessed).total(), 0.95 * true.total())

    def test_each_step_is_caused_by_the_one_before(self):
        for name in ("17.08-chain-spy", "23.06-chain-spy", "17.08-chain"):
            with self.subTest(name):
                steps = self.steps(self.analyze(LEGION / name), "solve_step")
                self.assertEqual(len(steps), 10)
                for earlier, step in pairwise(steps):
                    if step["create_ns"] < earlier["stop_ns"]:
                        self.assertEqual(step["cause"], earlier["row"])

    def test_parents_from_spy_are_those_that_the_profiler_logs(self):
        """23.06 logs parents in both places, so one can check the other."""
        folder = LEGION / "23.06-chain-spy"
        operations = [f for name, f in records(folder / "prof_0.gz") if name == "OperationInstance"]
        lines = [
            "Prof Proc Desc 1d00000000000001 2",
            "Prof Task Info 2 0 1 1d00000000000001 1 2 3 4",
        ]
        lines += [f"Prof Operation {op['op_id']} {op['kind']}" for op in operations]
        (self.dir / "prof.log").write_text("".join(logged(lines)))
        run = self.analyze("prof.log", folder / "spy_0.log.gz")
        stated = {op["op_id"]: op["parent_id"] for op in operations}
        found = {op["op_id"]: op["parent_id"] for op in rows(run, "trace/operations")}
        self.assertEqual(found.pop(2), 0)
        known = {op: parent for op, parent in found.items() if parent}
        self.assertGreater(len(known), 70)
        self.assertEqual(known, {op: stated[op] for op in known})

    def test_dependences_are_stored(self):
        folder = LEGION / "17.08-chain-spy"
        lines = contents(folder / "spy_0.log.gz").decode().splitlines()
        words = [line.split()[-6:] for line in lines if "Mapping Dependence" in line]
        stated = {(int(w[1]), int(w[3])) for w in words if w[5] != "0" and w[1] != w[3]}
        edges = rows(self.analyze(folder), "trace/dependences")
        self.assertEqual({(edge["source"], edge["target"]) for edge in edges}, stated)

    def test_the_path_comes_back_from_the_report_of_an_allocation(self):
        path = rows(self.analyze(LEGION / "26.06-legate"), "results/critical_path")
        reports = [segment for segment in path if segment["category"] == "prof_task"]
        self.assertTrue(reports)
        self.assertEqual([s for s in reports if s["inferred"] or s["cause"] == "unexplained"], [])

    def test_legate_with_spy_in_place_of_events(self):
        folder = LEGION / "26.06-legate-spy"
        stated = []
        for run in (self.analyze(folder / "legate_0.prof"), self.analyze(folder, "--strict")):
            launches = rows(run, "trace/launches")
            stated.append([row for row in launches if row["cause_kind"] == FINISHED])
        self.assertGreater(len(stated[1]), len(stated[0]))
        for launch in stated[1]:
            self.assertLessEqual(launch["cause_ns"], launch["ready_ns"])


class Planted(Case):
    """`real` releases `last`, but `decoy` completes nearer to that moment. Times are in us."""

    TASKS = (  # operation, name, processor, create, ready, start, stop
        (10, "real", 1, 0, 0, 10, 5000),
        (11, "decoy", 2, 0, 0, 10, 5290),
        (12, "last", 3, 20, 5300, 5310, 9000),
    )

    def run_of(self, spy=(), tasks=TASKS, more=()):
        lines = {}
        for op_id, name, processor, *times in tasks:
            node = processor >> 40
            lines.setdefault(node, []).extend(
                [
                    f"Prof Proc Desc {0x1D << 56 | processor:x} 2",
                    f"Prof Task Kind {op_id} {name} 1",
                    f"Prof Task Variant {op_id} 1 {name}",
                    f"Prof Operation {op_id} 0",
                    f"Prof Task Info {op_id} {op_id} 1 {0x1D << 56 | processor:x} "
                    + " ".join(str(time * US) for time in times),
                ]
            )
        lines[0] += ["Prof Op Desc 0 Task", f"Prof Mem Desc {MEMORY} 2 1000", *more]
        text = [line for node, own in lines.items() for line in logged(own, node)]
        (self.dir / "all.log").write_text("".join(logged(spy, category="legion_spy") + text))
        return self.analyze("all.log")

    def assert_path(self, run, names, inferred):
        self.assertEqual(set(on_path(run)), set(names.split()))
        path = rows(run, "results/critical_path")
        self.assertEqual(any(segment["inferred"] for segment in path), inferred)

    def test_with_no_data_the_nearest_completion_is_blamed(self):
        self.assert_path(self.run_of(), "decoy last", inferred=True)

    def test_a_completion_on_another_node(self):
        early = (10, "early", 1, 0, 0, 10, 1000)
        tasks = (early, (11, "remote", 1 << 40, *self.TASKS[1][3:]), self.TASKS[2])
        self.assert_path(self.run_of(tasks=tasks), "remote last", inferred=True)

    LAUNCHED = (
        "Individual Task 1 0 2 main",
        *(f"Individual Task 2 0 {op} t" for op in (10, 11, 12)),
    )

    def test_a_future_outranks_a_coincidence(self):
        for future in (event(1), "648518346341351427"):
            spy = [*self.LAUNCHED, f"Future Creation 10 {future} 0 0", f"Future Usage 12 {future}"]
            self.assert_path(self.run_of(spy), "real last", inferred=True)

    def test_a_barrier_outranks_a_coincidence(self):
        barrier = "2000000000100001"
        spy = [f"Phase Barrier Arrive 10 {barrier}", f"Phase Barrier Wait 12 {barrier}"]
        self.assert_path(self.run_of([*self.LAUNCHED, *spy]), "real last", inferred=True)

    def test_an_index_launch_stands_for_its_points(self):
        spy = ["Individual Task 1 0 2 main", "Index Task 2 0 5 t", "Index Task 2 0 6 t"]
        spy += [
            "Index Slice 5 7",
            "Slice Slice 7 8",
            "Slice Point 8 10 1 0",
            "Index Point 6 12 1 0",
        ]
        run = self.run_of([*spy, "Mapping Dependence 2 5 0 6 0 1"])
        self.assert_path(run, "real last", inferred=True)
        point = next(op for op in rows(run, "trace/operations") if op["op_id"] == 10)
        self.assertEqual((point["owner_id"], point["parent_id"]), (5, 2))

    def test_detailed_events_through_a_launch_and_a_second_id(self):
        spy = [
            "Index Slice 5 7",
            "Slice Point 7 9 1 0",
            "Point Point 9 10",
            f"Operation Events 9 0 {event(1)}",
            f"Operation Events 5 0 {event(2)}",
            f"Operation Events 11 0 {event(3)}",
            f"Event Event {event(2)} {event(4)}",
            f"Event Event {event(9)} {event(4)}",
            f"Operation Events 12 {event(4)} {event(5)}",
        ]
        run = self.run_of(spy)
        self.assert_path(run, "real last", inferred=False)
        self.assertEqual(faults(run), {})

    def test_old_copies_are_paired_with_spy_lines_by_order(self):
        copy = f"Prof Copy Info 12 {MEMORY} {MEMORY} 8"
        copies = [
            f"{copy} {2 * US} {5010 * US} {5010 * US} {5100 * US}",
            f"{copy} {1 * US} {1 * US} {1 * US} {5200 * US}",
        ]
        for decimals, ending in (("1 1 1", ""), ("1 1 1 1", ""), ("1 1 1", " 0")):
            spy = [
                f"Operation Events 10 0 {event(1)}",
                f"Copy Events 12 {decimals} 0 {event(2)}{ending}",
                f"Copy Events 12 {decimals} {event(1)} {event(3)}{ending}",
                f"Operation Events 12 {event(3)} {event(4)}",
            ]
            run = self.run_of(spy, more=copies)
            self.assert_path(run, "real last", inferred=False)
            path = rows(run, "results/critical_path")
            copying = [(s["start_ns"], s["stop_ns"]) for s in path if s["cause"] == "copying"]
            self.assertEqual(copying, [(5010 * US, 5100 * US)])

    def test_cycles_in_spy_lines_do_not_hang(self):
        spy = ["Slice Slice 7 8", "Slice Slice 8 7", "Slice Point 8 10 1 0", "Point Point 10 10"]
        spy += [f"Event Event {event(1)} {event(2)}", f"Event Event {event(2)} {event(1)}"]
        run = self.run_of([*spy, f"Operation Events 12 {event(1)} {event(3)}"])
        self.assertIn("last", on_path(run))

    def test_a_waiting_task_prefers_its_own_child(self):
        tasks = (
            (10, "child", 1, 0, 0, 10, 5250),
            self.TASKS[1],
            (12, "last", 3, 0, 0, 1, 9000),
        )
        wait = f"Prof Task Wait Info 12 12 1 {5 * US} {5300 * US} {5310 * US}"
        spy = ["Individual Task 1 0 12 last", "Individual Task 12 0 10 child"]
        self.assert_path(self.run_of(spy, tasks, [wait]), "child last", inferred=True)


if __name__ == "__main__":
    main()
