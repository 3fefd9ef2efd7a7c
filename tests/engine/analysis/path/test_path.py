"""The critical path of Legion runs: on logs whose path follows by arithmetic, and on recordings."""

import os
from itertools import pairwise

from generated import MPI_ENVIRONMENT, MPI_PROGRAM, facts, needs_mpi
from harness import CORPUS, DATA, Case, attributes, main, needs_corpus, rows
from legion_ascii import logged
from legion_log import GPU, Log, event, processor

RERUNS = DATA / "reruns" / "legion"
MS = 10**6


def times(run, table="critical_profile", key="name"):
    found = {}
    for row in rows(run, f"results/{table}"):
        found[row[key]] = found.get(row[key], 0) + row["time_ns"]
    return found


def segments(run, *columns):
    return [tuple(row[name] for name in columns) for row in rows(run, "results/critical_path")]


class Queues(Case):
    def test_the_path_goes_to_the_work_that_held_the_processor(self):
        """b is ready at 30, and waits for a's processor. c ended before b was ready."""
        log = Log().task(1, 0, 100).task(3, 0, 25, proc_id=processor(1))
        log.task(2, 102, 150, create=0, ready=30, critical=event(3))
        run = self.analyze(log.save(self.dir))
        self.assertEqual(
            segments(run, "start_ns", "stop_ns", "name", "cause", "in_queue"),
            [
                (0, 30, "a", "running", 0),
                (30, 100, "a", "running", 1),
                (100, 102, "b", "queued", 1),
                (102, 150, "b", "running", 0),
            ],
        )
        self.assertEqual(times(run, "critical_queues"), {"a": 70, "": 2})
        self.assertIn(
            "Queued for a processor: 72 ns (48% of the path)", self.tsw("stats", run).stdout
        )

    def test_work_that_ended_before_the_next_was_ready_held_nothing_up(self):
        log = Log().task(1, 0, 20).task(3, 0, 25, proc_id=processor(1))
        log.task(2, 32, 50, create=0, ready=30, critical=event(3))
        run = self.analyze(log.save(self.dir))
        self.assertEqual(times(run), {"c": 25, "(runtime)": 5, "(queued)": 2, "b": 18})

    def test_a_task_that_resumes_queues_behind_one_that_then_waits(self):
        """a may go on at 40, but b keeps the processor until it blocks at 70."""
        log = Log().task(1, 0, 100).wait(1, 10, 40, 71, on=event(3))
        log.task(2, 10, 110, create=10).wait(2, 70, 95, 100, on=event(4))
        log.task(3, 0, 40, proc_id=processor(1)).task(4, 40, 95, proc_id=processor(1))
        run = self.analyze(log.save(self.dir))
        self.assertEqual(
            segments(run, "start_ns", "stop_ns", "name", "in_queue")[-6:],
            [
                (10, 40, "b", 0),
                (40, 70, "b", 1),
                (70, 71, "a", 1),
                (71, 95, "a", 0),
                (95, 100, "a", 1),
                (100, 110, "b", 0),
            ],
        )


class Effects(Case):
    def test_the_path_goes_through_an_external_effect_to_the_task_that_started_it(self):
        """a starts the effect at 10. It ends at 500, later than c, which b also waits for."""
        log = Log().task(1, 0, 20).task(3, 0, 300, proc_id=processor(1))
        log.add("ExternalEventInfo", external=event(7), fevent=event(1), created=10, trigger=500)
        log.add(
            "EventMergerInfo",
            result=event(8),
            fevent=event(1),
            performed=11,
            pre0=event(7),
            pre1=event(3),
        )
        log.task(2, 500, 600, create=12, critical=event(8), creator=event(1))
        run = self.analyze(log.save(self.dir))
        self.assertEqual(times(run), {"a": 10, "(runtime)": 490, "b": 100})

    def test_a_kernel_queues_behind_the_one_before(self):
        log = Log().add("ProcDesc", proc_id=processor(5), kind=GPU)
        log.task(1, 0, 10, "GPUTaskInfo", proc_id=processor(5), gpu_start=5, gpu_stop=100)
        log.task(2, 10, 20, "GPUTaskInfo", proc_id=processor(5), gpu_start=101, gpu_stop=150)
        run = self.analyze(log.save(self.dir))
        self.assertEqual(
            segments(run, "start_ns", "stop_ns", "category", "name")[-3:],
            [
                (20, 100, "gpu_kernel", "a"),
                (100, 101, "gpu_kernel", "b"),
                (101, 150, "gpu_kernel", "b"),
            ],
        )


class Lines(Case):
    def test_a_wait_has_its_own_line(self):
        """a waits for b, which ends at 50; a is ready at 55, and goes on at 57."""
        log = Log().task(1, 0, 100).wait(1, 10, 55, 57, on=event(2))
        log.task(2, 0, 50, proc_id=processor(1))
        log.add("EventWaitInfo", fevent=event(1), wait_event=event(2), provenance=9)
        log.add("Provenance", provenance=9, prov="heat.py:37")
        found = times(self.analyze(log.save(self.dir)), "critical_lines", "line")
        self.assertEqual(found, {"b": 50, "heat.py:37": 7, "a": 43})

    def test_files_lose_their_folders_unless_their_names_are_the_same(self):
        places = {
            '["/home/x/heat.py:29", {}]': "heat.py:29",
            '["", {"stack": {"file": "no.py"}, "file": "/home/x/heat.py", "line": 7}]': "heat.py:7",
            '{"note": "\\"file\\": \\"no.py\\"", "file": "b.py", "line": 8}': "b.py:8",
            "/a/util.py:1": "/a/util.py:1",
            "/b/util.py:2": "/b/util.py:2",
        }
        lines = []
        for op_id, text in enumerate(places, 2):
            start, stop = 10 * op_id, 10 * op_id + 10
            lines += [f"Prof Operation {op_id} 1 0 {text}"]
            lines += [f"Prof Task Info {op_id} 1 1 1d00000000000001 20 20 {start} {stop}"]
        (self.dir / "prof.log").write_text("".join(logged(lines)))
        found = times(self.analyze("prof.log"), "critical_lines", "line")
        self.assertEqual(
            {line: found.get(line) for line in places.values()}, dict.fromkeys(places.values(), 10)
        )

    def test_a_log_without_lines_has_no_rows(self):
        self.assertEqual(
            times(self.analyze(DATA / "legion/25.06-chain"), "critical_lines", "line"), {}
        )


class Recordings(Case):
    """The planted work is a sleep, so its time on the path is known, to the timer's overshoot."""

    def test_stencil_whose_points_queue(self):
        run = self.analyze(RERUNS / "stencil-base-a")
        found = times(run)
        self.assertAlmostEqual(found["flux"], 1200 * MS, delta=60 * MS)
        self.assertAlmostEqual(found["update"], 480 * MS, delta=24 * MS)
        self.assertLess(found["(queued)"], 25 * MS)
        # Eight points share four processors, so each launch spends half of its time in a queue.
        queues = times(run, "critical_queues")
        self.assertAlmostEqual(queues["flux"] + queues["update"], 840 * MS, delta=84 * MS)

    def test_legate_by_line(self):
        run = self.analyze(RERUNS / "heat-base-a")
        profile = rows(run, "results/critical_profile")
        largest = max(profile, key=lambda row: row["time_ns"])
        self.assertEqual(largest["name"], "source")
        self.assertAlmostEqual(largest["time_ns"], 800 * MS, delta=40 * MS)
        lines = times(run, "critical_lines", "line")
        self.assertEqual(sum(lines.values()), sum(times(run).values()))
        self.assertEqual(max(lines, key=lines.get), "source")
        self.assertGreater(lines["heat.py:29"], 0)
        self.assertIn("heat.py:29", self.tsw("stats", run).stdout)

    def test_start_up_ends_where_the_first_task_starts(self):
        run = self.analyze(DATA / "legion/17.08-chain")
        kinds = rows(run, "results/kinds")
        first_ns = min(kind["first_ns"] for kind in kinds if kind["category"] == "task")
        self.assertEqual(times(run)["(start-up)"], first_ns - attributes(run)["start_ns"])
        self.assertEqual(segments(run, "cause")[-1], ("shutdown",))

    def test_a_killed_run_has_no_shutdown(self):
        whole = (DATA / "legion/25.06-chain/prof_0.gz").read_bytes()
        (self.dir / "prof_0.gz").write_bytes(whole[:-200])
        self.assertNotIn("(shutdown)", times(self.analyze("prof_0.gz")))

    @needs_corpus
    def test_the_path_tiles_every_run_and_little_is_unexplained(self):
        for folder in sorted(CORPUS.glob("recorded/legion/2[56]*")):
            if "killed" in folder.name:
                continue
            with self.subTest(folder.name):
                run = self.analyze(folder, "--results-only")
                bounds, whole = segments(run, "start_ns", "stop_ns"), attributes(run)
                self.assertEqual(
                    (bounds[0][0], bounds[-1][1]), (whole["start_ns"], whole["stop_ns"])
                )
                self.assertTrue(all(a[1] == b[0] for a, b in pairwise(bounds)))
                self.assertLess(times(run).get("(unexplained)", 0), 0.05 * sum(times(run).values()))

    @needs_corpus
    @needs_mpi
    def test_ranks_meet_far_less_often_than_the_path_changes_node(self):
        logs = CORPUS / "large/25.06-large-4n"
        plain = self.analyze(logs, "--results-only")
        self.tsw(
            *("-n", 4, MPI_PROGRAM, "analyze", logs, "-j1", "--results-only", "-o", "spread.h5"),
            program="mpirun",
            env={**os.environ, **MPI_ENVIRONMENT},
        )
        self.assert_same(plain, self.dir / "spread.h5", "/results/critical_path")
        changes = sum(a != b for a, b in pairwise(segments(plain, "node")))
        self.assertLess(int(facts(self.dir / "spread.h5")["exchange_rounds"]), changes / 2)


if __name__ == "__main__":
    main()
