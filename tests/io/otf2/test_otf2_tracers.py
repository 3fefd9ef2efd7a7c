"""Time that no region covers, and archives as real tracers write them."""

import json
import os
import struct

from harness import CORPUS, DATA, Case, attributes, faults, main, needs_corpus, rows
from otf2_traces import MPI, NONE, OPENMP, UINT64, USER, Trace, array, call, handle, needs_otf2

HEADER_BYTES = 18
EVENT_BYTES = 11  # a timestamp, and an Enter or Leave of region 0
COMPILER, PARALLEL, RECORDING_ON, RECORDING_OFF = 2, 5, 1, 2


def running(run, **where):
    """The running time of each kind whose columns are as given."""
    found = rows(run, "results/kinds")
    return {r["name"]: r["running_ns"] for r in found if where.items() <= r.items()}


def inclusive(run):
    return {r["name"]: (r["visits"], r["inclusive_ns"]) for r in rows(run, "results/regions")}


@needs_otf2
class Gaps(Case):
    def test_time_between_calls_is_computation(self):
        t = Trace(self.dir / "trace", [[0], [1]])
        for rank in (0, 1):
            t.event(rank, 0, "ProgramBegin", 0, 0, 0)
            t.visit(rank, 3, 10, "MPI_Init")
            t.collective(rank, 20 + 5 * rank, 30)
            t.collective(rank, 30, 40)
            t.event(rank, 42, "ProgramEnd", 0)
        run = self.analyze(t.close())
        self.assertEqual(
            running(run, category="computation", role="application"),
            {"before MPI_Init": 6, "between MPI_Init and MPI_Op0": 25, "after MPI_Op0": 4},
        )
        self.assertEqual([r["application_ns"] for r in rows(run, "results/processors")], [15, 20])
        self.assertEqual(inclusive(run).keys(), {"MPI_Init", "MPI_Op0"})

    def eztrace(self, name, work):
        t = Trace(self.dir / name, [[0]])
        t.enter(0, 0, "Working")
        t.visit(0, 100, 110, "MPI_Bcast")
        t.visit(0, 400, 410, work)
        t.enter(0, 900, "EZTrace finalize")
        t.leave(0, 903, "Working")
        t.leave(0, 905, "EZTrace finalize")
        return self.analyze(t.close())

    def test_eztraces_wrapper_covers_nothing_if_only_calls_are_logged(self):
        run = self.eztrace("calls", "MPI_Barrier")
        self.assertEqual(
            running(run, category="computation"),
            {
                "before MPI_Bcast": 100,
                "between MPI_Bcast and MPI_Barrier": 290,
                "between MPI_Barrier and EZTrace finalize": 490,
                "after Working": 2,
            },
        )
        own = {r["name"]: r["exclusive_ns"] for r in rows(run, "results/regions")}
        self.assertEqual(own["Working"], 880)
        self.assertEqual(running(self.eztrace("regions", "solve"))["Working"], 880)

    def test_regions_that_cross_say_how_much_time_is_in_doubt(self):
        found = rows(self.eztrace("trace", "solve"), "results/faults")
        self.assertEqual(
            {row["kind"]: row["effect_ns"] for row in found},
            {"enter_closed_by_outer_leave": 3, "leave_without_enter": 2},
        )

    def test_a_worker_is_idle_for_as_long_as_its_process_runs(self):
        t = Trace(self.dir / "trace", [[0, 1]])
        t.region("team", PARALLEL, OPENMP)
        t.enter(0, 0, "main")
        for start in (10, 50):
            t.event(0, start, "ThreadFork", OPENMP, 2)
            for thread in (0, 1):
                t.event(thread, start + 1, "ThreadTeamBegin", 0)
                t.visit(thread, start + 1, start + 21, "team")
                t.event(thread, start + 21, "ThreadTeamEnd", 0)
        t.leave(0, 100, "main")
        run = self.analyze(t.close())
        self.assertEqual(running(run, role="idle"), {"(idle OpenMP thread)": 60})
        self.assertEqual([r["busy_ns"] for r in rows(run, "results/processors")], [100, 40])

    def test_no_computation_on_a_stream_or_between_scheduled_tasks(self):
        for number, options in enumerate(({"streams": [1]}, {"creator": "APEX version 2.6"})):
            t = Trace(self.dir / f"trace{number}", [[0, 1]], **options)
            t.visit(0, 0, 50, "main")
            for start in (10, 30):
                t.visit(1, start, start + 5, "work")
            self.assertEqual(running(self.analyze(t.close())), {"main": 50, "work": 10})

    def test_a_flush_belongs_to_the_region_that_is_open_after_it(self):
        t = Trace(self.dir / "trace", [[0]])
        t.enter(0, 0, "main")
        # The event that fills the buffer is logged after the flush, with the earlier time.
        t.event(0, 10, "BufferFlush", 30)
        t.visit(0, 10, 35, "first")
        t.enter(0, 40, "second")
        t.event(0, 45, "BufferFlush", 52)
        t.leave(0, 45, "second")
        t.leave(0, 60, "main")
        self.assertEqual(
            running(self.analyze(t.close())),
            {"main": 23, "first": 5, "second": 5, "(trace buffer flush)": 27},
        )

    def test_measurement_that_is_never_turned_on_again(self):
        t = Trace(self.dir / "trace", [[0]])
        t.visit(0, 0, 10, "work")
        for time, mode in ((12, RECORDING_OFF), (20, RECORDING_ON), (25, RECORDING_OFF)):
            t.event(0, time, "MeasurementOnOff", mode)
        t.event(0, 50, "ProgramEnd", 0)
        self.assertEqual(
            running(self.analyze(t.close())), {"work": 10, "after work": 7, "(measurement off)": 33}
        )

    def test_a_thread_that_is_cut_is_unknown_and_the_others_are_not(self):
        t = Trace(self.dir / "trace", [[0, 1]])
        t.visit(0, 0, 100, "work")
        for start in (0, 20, 40):
            t.visit(1, start + 1, start + 20, "work")
        t.close()
        os.truncate(self.dir / "trace/traces/1.evt", HEADER_BYTES + 2 * EVENT_BYTES)
        run = self.analyze("trace")
        self.assertEqual(running(run, role="measurement"), {"(events lost)": 80})
        self.assertEqual([r["known_ns"] for r in rows(run, "results/processors")], [100, 20])

    def test_where_a_hung_job_stood(self):
        t = Trace(self.dir / "trace", [[0], [1], [2]])
        t.receive(0, 0, 5, 2)
        t.send(2, 1, 2, 0)
        t.enter(0, 10, "MPI_Recv")
        t.enter(1, 7, "MPI_Send")
        t.event(1, 7, "MpiSend", 0, 0, 9, 100)
        run = self.analyze(t.close())
        spans = rows(run, "trace/spans")
        self.assertEqual(
            [(spans[r["span"]]["start_ns"], r["peer"]) for r in rows(run, "trace/open_regions")],
            [(10, 2), (7, 0)],
        )


@needs_otf2
class Timestamps(Case):
    def analyze_with(self, changes, **clock):
        """Each of 4 ranks works from 1 to 5, 11 to 15 and so on; `changes` is by rank and event."""
        t = Trace(self.dir / f"trace{self.outputs}", [[0], [1], [2], [3]])
        origin = 10**12
        for rank in range(4):
            for i in range(5):
                t.visit(rank, origin + 10 * i + 1, origin + 10 * i + 5, "work")
        anchor = t.close(origin, **clock)
        for (rank, event), change in changes.items():
            with (anchor.parent / f"traces/{rank}.evt").open("r+b") as file:
                file.seek(HEADER_BYTES + event * EVENT_BYTES + 1)
                file.write(struct.pack("Q", (origin + change) % 2**64))
        run = self.analyze(anchor)
        found = attributes(run)
        length = found["stop_ns"] - found["start_ns"]
        return length, inclusive(run)["work"][1], faults(run).get("wild_timestamp", 0)

    def test_a_wild_one_costs_only_its_own_visit(self):
        wrapped = -(10**12) - 5
        for event, change in ((0, -(10**9)), (0, 10**9), (3, 10**9), (3, 33), (9, 10**9)):
            for value in (change, wrapped):
                with self.subTest(event=event, value=value):
                    self.assertEqual(self.analyze_with({(1, event): value}), (44, 76, 1))

    def test_the_second_last(self):
        self.assertEqual(self.analyze_with({(1, 8): 10**9}), (44, 86, 1))

    def test_several(self):
        changes = {(0, 9): 10**9, (1, 0): -(10**9), (2, 2): -(10**12) - 1, (2, 3): -(10**12) - 1}
        self.assertEqual(self.analyze_with(changes), (44, 68, 4))

    def test_an_end_that_all_ranks_share_is_believed(self):
        changes = {(rank, 9): 1041 for rank in range(4)}
        self.assertEqual(self.analyze_with(changes), (1040, 4064, 0))

    def test_a_stated_length_that_is_too_short_proves_nothing(self):
        self.assertEqual(self.analyze_with({(1, 9): 1041}, length=20), (1040, 1076, 0))


@needs_otf2
class Tracers(Case):
    def test_names_count_only_where_the_tracer_marks_no_library(self):
        for marked, role in ((USER, "meta"), (MPI, "application")):
            t = Trace(self.dir / f"trace{marked}", [[0]])
            t.region("MPI_Comm_rank", paradigm=marked)
            t.region("pthread_helper", paradigm=COMPILER)
            for start, name in enumerate(("mpi_send_", "pthread_helper")):
                t.visit(0, start, start + 1, name)
            self.assertEqual(
                {r["name"]: r["role"] for r in rows(self.analyze(t.close()), "results/kinds")},
                {"mpi_send_": role, "pthread_helper": "application"},
            )

    def test_only_lo2s_puts_ids_in_names(self):
        names = ("solver (4711)", "solver (4712)", "f(2)", "g (x)")
        for creator, wanted in (("lo2s - v1.8", {"solver", "f(2)", "g (x)"}), ("TAU", set(names))):
            t = Trace(self.dir / creator, [[0]], creator=creator)
            for start, name in enumerate(names):
                t.visit(0, start, start + 1, name)
            self.assertEqual(inclusive(self.analyze(t.close())).keys(), wanted)

    def test_two_lo2s_runs_are_compared_whatever_their_thread_ids(self):
        anchors = []
        for thread, ms in ((4711, 1000), (9820, 2000)):
            t = Trace(self.dir / str(thread), [[0]], creator="lo2s - v1.8")
            t.visit(0, 0, ms * 10**6, f"solver ({thread})")
            anchors.append(t.close())
        self.tsw("compare", *anchors, "-o", "diff.h5")
        cause = rows(self.dir / "diff.h5", "results/causes")[0]
        self.assertEqual((cause["name"], cause["baseline_ns"]), ("solver", 10**9))

    def test_kernels_overlap_where_they_cross_and_nest_where_they_do_not(self):
        t = Trace(self.dir / "trace", [[0, 1, 2]], streams=[1, 2])
        t.visit(0, 0, 50, "main")
        for stream, order in ((1, "ab"), (2, "ba")):
            t.enter(stream, 10, f"a{stream}")
            t.enter(stream, 20, f"b{stream}")
            for time, name in zip((30, 45), order):
                t.leave(stream, time, f"{name}{stream}")
        run = self.analyze(t.close())
        self.assertEqual(running(run), {"main": 50, "a1": 20, "b1": 25, "a2": 25, "b2": 10})
        self.assertEqual(faults(run), {})

    def test_a_renamed_task_may_take_the_name_of_its_caller(self):
        t = Trace(self.dir / "trace", [[0]], creator="APEX")
        guid = t.new("Attribute", t.string("GUID"), t.string(""), UINT64)
        held = handle("AttributeList_New")
        for time, kind, name, task in (
            (0, "Enter", "solve", 1),
            (10, "Enter", "async", 2),
            (30, "Leave", "solve", 2),
            (100, "Leave", "solve", 1),
        ):
            call("AttributeList_AddAttribute", held, guid, UINT64, task)
            t.event(0, time, kind, t.region(name), attributes=held)
        run = self.analyze(t.close())
        self.assertEqual((running(run), faults(run)), ({"solve": 80, "async": 20}, {}))

    def test_samples_never_end_a_call(self):
        t = Trace(self.dir / "trace", [[0]])

        def context(name, parent=NONE):
            return t.new("CallingContext", t.region(name), NONE, parent)

        outer = context("main")
        receive = context("MPI_Recv", outer)
        t.event(0, 0, "CallingContextEnter", receive, 3)
        stacks = (context("poll", receive), context("MPI_Recv", context("main")), context("lost"))
        for time, stack in zip((10, 20, 30), stacks):
            t.event(0, time, "CallingContextSample", stack, 9, 0)
        t.event(0, 40, "CallingContextSample", context("MPI_Recv", receive), 2, 0)
        t.event(0, 50, "CallingContextLeave", receive)
        t.event(0, 60, "CallingContextSample", outer, 2, 0)
        run = self.analyze(t.close())
        self.assertEqual(
            [
                (r["depth"], r["name"], r["visits"], r["inclusive_ns"])
                for r in rows(run, "results/call_paths")
            ],
            [
                (0, "main", 1, 60),
                (1, "MPI_Recv", 1, 50),
                (2, "MPI_Recv", 1, 10),
                (2, "poll", 1, 10),
            ],
        )
        self.assertEqual(faults(run), {})

    def test_a_process_that_only_records_metrics_is_no_idle_one(self):
        t = Trace(self.dir / "trace", [[0], [1], [2]], meters=[2])
        name = t.string("energy")
        member = t.new("MetricMember", name, name, 0, 0, UINT64, 1, 0, name)
        metric = t.new("MetricClass", 1, array("I", [member]), 2, 2)
        for rank in (0, 1):
            t.visit(rank, 0, 4000, "work")
        for step in range(5):
            t.event(
                2, 1000 * step, "Metric", metric, 1, array("B", [UINT64]), array("Q", [step**2])
            )
        run = self.analyze(t.close())
        self.assertEqual([r["imbalance_ns"] for r in rows(run, "results/regions")], [0])
        self.assertEqual(len(rows(run, "results/processors")), 2)
        for source in (t.anchor, run):
            part = self.analyze(source, "--start-trim", "500ns", "--stop-trim", "3500ns")
            found = rows(part, "results/metrics")
            self.assertEqual([(r["node"], r["samples"], r["total"]) for r in found], [(2, 3, 8)])

    def test_series_of_one_recorder_are_named_by_their_scopes(self):
        found = rows(self.analyze(DATA / "cases" / "metric-scopes"), "results/metrics")
        self.assertEqual(
            {row["name"]: row["total"] for row in found},
            {"package_energy (package 0)": 40, "package_energy (package 1)": 80},
        )


@needs_otf2
class Cases(Case):
    """Each folder's case.json has the right answers."""

    def measure(self, run, check):
        if "attribute" in check:
            return attributes(run)[check["attribute"]]
        where = check.get("where", {}).items()
        found = [row for row in rows(run, f"results/{check['table']}") if where <= row.items()]
        return sum(row[check["sum"]] for row in found) if check["sum"] else len(found)

    def check(self, folder):
        case = json.loads((folder / "case.json").read_text())
        anchor = folder / "traces.otf2"
        done = self.tsw("analyze", anchor, "-f", "-o", "run.h5", *case["flags"], code=case["exit"])
        output = (done.stdout + done.stderr).replace(str(folder), "").lower()
        for check in case["checks"]:
            if "stdout_has" in check:
                self.assertIn(check["stdout_has"].lower(), output)
            elif "stdout_lacks" in check:
                self.assertNotIn(check["stdout_lacks"].lower(), output)
            else:
                found = self.measure(self.dir / "run.h5", check)
                wanted = check.get("value", found)
                self.assertLessEqual(abs(found - wanted), check.get("tolerance", 0) * wanted, check)
                self.assertLessEqual(check.get("at_least", found), found, check)
                self.assertLessEqual(found, check.get("at_most", found), check)

    def check_all(self, root):
        anchors = sorted(root.glob("cases/*/traces.otf2"))
        self.assertGreater(len(anchors), 8)
        for anchor in anchors:
            with self.subTest(anchor.parent.name):
                self.check(anchor.parent)

    def test_those_of_the_test_data(self):
        self.check_all(DATA)

    @needs_corpus
    def test_those_of_the_corpus(self):
        self.check_all(CORPUS)


if __name__ == "__main__":
    main()
