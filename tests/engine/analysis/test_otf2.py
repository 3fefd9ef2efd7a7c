"""OTF2 analyses on small traces whose answers follow by arithmetic."""

import json
import resource
import subprocess

from harness import BUILD, Case, attributes, faults, main, rows
from otf2_traces import (
    ALLREDUCE,
    ALLTOALLV,
    BCAST,
    COMM_LOCATIONS,
    COMM_SELF,
    DOUBLE,
    NONE,
    OPENMP,
    PTHREAD,
    REDUCE,
    UINT64,
    Trace,
    array,
    bits,
    needs_otf2,
)


def waits(run):
    return {(r["pattern"], r["node"]): r["time_ns"] for r in rows(run, "results/wait_states")}


def columns(run, table, *names):
    return [tuple(row[name] for name in names) for row in rows(run, table)]


@needs_otf2
class Messages(Case):
    def test_tags_and_late_receiver(self):
        t = Trace(self.dir / "trace", [[0], [1]])
        t.send(0, 100, 110, 1, tag=7)
        t.send(0, 300, 310, 1, tag=8)
        t.send(0, 400, 900, 1, tag=7)
        t.receive(1, 0, 320, 0, tag=8)
        t.receive(1, 330, 340, 0, tag=7)
        t.receive(1, 850, 910, 0, tag=7)
        run = self.analyze(t.close())
        self.assertEqual(waits(run), {("late_sender", 1): 300, ("late_receiver", 0): 450})
        self.assertEqual(faults(run), {})

    def test_requests_match_in_posting_order(self):
        t = Trace(self.dir / "trace", [[0], [1]])
        t.send(0, 100, 110, 1)
        t.send(0, 500, 510, 1)
        t.visit(1, 0, 1, "MPI_Irecv", ("MpiIrecvRequest", 9))
        t.visit(1, 2, 3, "MPI_Cancel", ("MpiRequestCancelled", 9))
        t.visit(1, 4, 5, "MPI_Irecv", ("MpiIrecvRequest", 1))
        t.visit(1, 6, 7, "MPI_Irecv", ("MpiIrecvRequest", 2))
        t.visit(1, 50, 520, "MPI_Wait", ("MpiIrecv", 0, 0, 0, 2**63, 2))
        t.visit(1, 530, 540, "MPI_Wait", ("MpiIrecv", 0, 0, 0, 2**63, 1))
        run = self.analyze(t.close())
        self.assertEqual(waits(run), {("late_sender", 1): 450})
        self.assertEqual(columns(run, "results/messages", "count", "bytes"), [(2, 200)])
        self.assertEqual(faults(run), {})

    def test_one_call_waits_once(self):
        t = Trace(self.dir / "trace", [[0], [1], [2]])
        for request in (1, 2):
            t.visit(0, request, request, "MPI_Irecv", ("MpiIrecvRequest", request))
        t.visit(0, 5, 6, "MPI_Isend", ("MpiIsend", 1, 0, 0, 1, 3))
        ends = [("MpiIrecv", rank, 0, 0, 1, rank) for rank in (1, 2)]
        t.visit(0, 10, 800, "MPI_Waitall", *ends, ("MpiIsendComplete", 3))
        t.send(1, 200, 201, 0)
        t.receive(1, 700, 790, 0)
        t.send(2, 400, 401, 0)
        self.assertEqual(
            waits(self.analyze(t.close())), {("late_sender", 0): 390, ("late_receiver", 0): 300}
        )

    def test_ranks_are_translated(self):
        t = Trace(self.dir / "trace", [[30], [20], [10], [5]])
        reversed_pair = t.communicator([3, 1])
        own = t.communicator([], sort=COMM_SELF)
        as_global = t.communicator([2, 3], flags=1)
        bridge = t.new("InterComm", 0, t.group([1, 0]), t.group([3, 2]), 0, 0, sort="Comm")
        t.send(5, 10, 11, 1, communicator=reversed_pair)
        t.receive(20, 0, 12, 0, communicator=reversed_pair)
        t.send(10, 0, 1, 0, communicator=own)
        t.receive(10, 2, 3, 0, communicator=own)
        t.send(10, 40, 41, 3, communicator=as_global)
        t.receive(5, 20, 42, 2, communicator=as_global)
        t.send(10, 70, 71, 1, communicator=bridge)
        t.receive(30, 0, 72, 1, communicator=bridge)
        run = self.analyze(t.close())
        self.assertEqual(
            columns(run, "results/messages", "source", "target"), [(2, 0), (2, 2), (2, 3), (3, 1)]
        )
        self.assertEqual(
            waits(run), {("late_sender", 0): 70, ("late_sender", 1): 10, ("late_sender", 3): 20}
        )
        self.assertEqual(faults(run), {})

    def test_threads_of_a_rank_share_its_channels(self):
        t = Trace(self.dir / "trace", [[0, 1], [2]])
        t.send(0, 500, 510, 1)
        t.send(1, 100, 110, 1)
        t.receive(2, 0, 120, 0)
        t.receive(2, 300, 520, 0)
        run = self.analyze(t.close())
        self.assertEqual((waits(run), faults(run)), ({("late_sender", 1): 300}, {}))

    def test_collectives(self):
        t = Trace(self.dir / "trace", [[0], [1], [2]])
        for rank, late in enumerate((0, 10, 30)):
            t.collective(rank, late, 50, ALLREDUCE)
            t.collective(rank, 100 + late, 150, REDUCE, root=0)
            t.collective(rank, 200 + late, 250, BCAST, root=1)
            t.visit(rank, 300 + late, 340, "MPI_Ibarrier", ("NonBlockingCollectiveRequest", 1))
            end = ("NonBlockingCollectiveComplete", 0, 0, NONE, 0, 0, 1)
            t.visit(rank, 340, 350, "MPI_Wait", end)
        run = self.analyze(t.close())
        self.assertEqual(
            waits(run),
            {
                ("collective", 0): 30,
                ("collective", 1): 20,
                ("early_reduce", 0): 30,
                ("late_broadcast", 0): 10,
            },
        )
        self.assertEqual(faults(run), {})

    def test_a_collective_without_data_says_nothing_about_clocks(self):
        t = Trace(self.dir / "trace", [[0], [1]])
        t.collective(0, 0, 10, ALLTOALLV)
        t.collective(1, 10**6, 10**6 + 10, ALLTOALLV)
        run = self.analyze(t.close())
        self.assertEqual((waits(run), faults(run)), ({}, {}))

    def test_skew_of_a_rank_that_always_waits(self):
        """The least shift would have rank 0 enter last; the exits show that it enters first."""
        ms = 10**6
        t = Trace(self.dir / "trace", [[0], [1]])
        for step in range(3):
            t.collective(0, (100 * step + 500) * ms, (100 * step + 580) * ms)
            t.collective(1, (100 * step + 80) * ms, (100 * step + 80) * ms)
        anchor = t.close()
        run = self.analyze(anchor)
        self.assertEqual(columns(run, "trace/nodes", "offset_ns"), [(0,), (500 * ms,)])
        self.assertEqual(waits(run), {("collective", 0): 240 * ms})
        self.assertEqual(faults(run), {"clock_skew": 3})
        as_recorded = self.analyze(anchor, "--no-clock-correction")
        self.assertEqual(faults(as_recorded), {"received_before_sent": 3})

    def test_one_impossible_message_shifts_nothing(self):
        t = Trace(self.dir / "trace", [[0], [1]])
        t.receive(1, 0, 1, 0, tag=9)
        for step in range(1, 4):
            t.send(1, step * 10**6, step * 10**6 + 1, 0)
            t.receive(0, step * 10**6, step * 10**6 + 5, 1)
        t.send(0, 10**9, 10**9 + 1, 1, tag=9)
        run = self.analyze(t.close())
        self.assertEqual(faults(run), {"received_before_sent": 1})
        self.assertEqual(columns(run, "trace/nodes", "offset_ns"), [(0,), (0,)])

    def test_missing_partners(self):
        t = Trace(self.dir / "trace", [[0], [1]])
        t.send(0, 0, 1, 1, tag=1)
        t.send(0, 2, 3, 9)
        t.collective(0, 4, 5)
        t.receive(1, 0, 9, 0, tag=2)
        anchor = t.close()
        kinds = ("send_without_receive", "receive_without_send", "collective_member_missing")
        self.assertEqual(
            faults(self.analyze(anchor)), dict.fromkeys((*kinds, "undefined_reference"), 1)
        )
        self.assertEqual(faults(self.analyze(anchor, "--nodes", "1")), {})
        self.tsw("analyze", anchor, "--strict", "-o", "strict.h5", code=3)


@needs_otf2
class Threads(Case):
    def test_team_barrier_and_lock(self):
        t = Trace(self.dir / "trace", [[0, 1]])
        t.group([0, 1], COMM_LOCATIONS, OPENMP)
        team = t.communicator([0, 1], paradigm=OPENMP)
        t.region("gate", role=15, paradigm=OPENMP)
        t.enter(0, 0, "serial")
        t.event(0, 100, "ThreadFork", OPENMP, 2)
        for thread, (held, freed) in enumerate(((120, 300), (300, 700))):
            t.event(thread, 100, "ThreadTeamBegin", team)
            t.enter(thread, 100, "parallel")
            t.visit(
                thread, 110 + 20 * thread, held, "lock", ("ThreadAcquireLock", OPENMP, 5, thread)
            )
            t.visit(thread, held, freed, "guarded", ("ThreadReleaseLock", OPENMP, 5, thread))
            t.visit(thread, freed, 700, "gate")
            t.leave(thread, 700, "parallel")
            t.event(thread, 700, "ThreadTeamEnd", team)
        t.leave(0, 750, "serial")
        run = self.analyze(t.close())
        self.assertEqual(waits(run), {("lock", 0): 170, ("omp_barrier", 0): 400})
        self.assertEqual(
            dict(columns(run, "results/critical_profile", "name", "time_ns")),
            {"serial": 150, "parallel": 10, "lock": 10, "guarded": 580},
        )

    def test_path_runs_through_a_joined_thread(self):
        t = Trace(self.dir / "trace", [[0, 1, 2]])
        t.group([0, 1, 2], COMM_LOCATIONS, PTHREAD)
        threads = t.communicator([0, 1, 2], paradigm=PTHREAD)
        t.enter(0, 0, "main")
        for thread, stop in ((1, 500), (2, 550)):
            t.event(0, 50 * thread, "ThreadCreate", threads, thread)
            t.event(thread, 50 * thread, "ThreadBegin", threads, thread)
            t.visit(thread, 50 * thread, stop, f"worker{thread}")
            t.event(thread, stop, "ThreadEnd", threads, thread)
        t.visit(0, 200, 600, "join", ("ThreadWait", threads, 1))
        t.leave(0, 600, "main")
        run = self.analyze(t.close())
        self.assertEqual(waits(run), {("thread", 0): 300})
        self.assertEqual(
            dict(columns(run, "results/critical_profile", "name", "time_ns")),
            {"main": 50, "worker1": 450, "join": 100},
        )


@needs_otf2
class Profiles(Case):
    def test_call_paths_and_imbalance(self):
        t = Trace(self.dir / "trace", [[0], [1]], ticks_per_second=10**6)
        for rank in (0, 1):
            t.enter(rank, 0, "main")
            t.enter(rank, 1, "solve")
            t.visit(rank, 2, 12 + 40 * rank, "dot")
            t.leave(rank, 60, "solve")
            t.visit(rank, 70, 75, "dot")
            t.leave(rank, 100, "main")
        run = self.analyze(t.close())
        names = ("parent", "name", "visits", "inclusive_ns", "exclusive_ns", "imbalance_ns")
        self.assertEqual(
            columns(run, "results/call_paths", *names),
            [
                (-1, "main", 2, 200000, 72000, 0),
                (0, "dot", 2, 10000, 10000, 0),
                (0, "solve", 2, 118000, 58000, 20000),
                (2, "dot", 2, 60000, 60000, 20000),
            ],
        )
        self.assertEqual(
            columns(run, "results/call_path_locations", "path", "location", "exclusive_ns")[-2:],
            [(3, 0, 10000), (3, 1, 50000)],
        )
        self.assertEqual(
            columns(run, "results/regions", "name", "visits", "max_node", "max_node_ns")[0],
            ("dot", 4, 1, 55000),
        )
        self.assertRegex(self.tsw("stats", run).stdout, r"Call tree\n(.*\n){4}.* 2 {4}dot\n")

    def test_samples_become_regions(self):
        t = Trace(self.dir / "trace", [[0]])
        top = t.new("CallingContext", t.region("main"), NONE, NONE)
        first, second = (t.new("CallingContext", t.region(name), NONE, top) for name in "ab")
        for time, context, distance in (
            (0, first, 3),
            (10, first, 1),
            (20, first, 2),
            (50, second, 2),
        ):
            t.event(0, time, "CallingContextSample", context, distance, NONE)
        t.event(0, 60, "CallingContextEnter", first, 2)
        t.event(0, 65, "CallingContextLeave", first)
        t.event(0, 70, "ProgramEnd", 0)
        run = self.analyze(t.close())
        self.assertEqual(
            columns(run, "results/regions", "name", "visits", "exclusive_ns"),
            [("a", 3, 55), ("b", 1, 10), ("main", 1, 5)],
        )
        self.assertEqual(faults(run), {})

    def test_metrics_also_under_trims(self):
        t = Trace(self.dir / "trace", [[0]], ticks_per_second=10**6)
        members = [
            t.new("MetricMember", t.string(name), 0, 0, mode, kind, 1, exponent, t.string("u"))
            for name, mode, kind, exponent in (("cycles", 0, UINT64, 0), ("power", 17, DOUBLE, -3))
        ]
        metric = t.new("MetricClass", 2, array("I", members), 2, 2)
        t.enter(0, 0, "main")
        for time, cycles, power in ((10, 100, 1000.0), (20, 400, 5000.0), (30, 1000, 3000.0)):
            values = array("Q", [cycles, bits(power)])
            t.event(0, time, "Metric", metric, 2, array("B", [UINT64, DOUBLE]), values)
        t.leave(0, 40, "main")
        anchor = t.close()
        names = ("results/metrics", "name", "mode", "samples", "min", "max", "mean", "total")
        self.assertEqual(
            columns(self.analyze(anchor), *names),
            [("cycles", "counter", 3, 100, 1000, 500, 900), ("power", "level", 3, 1, 5, 3, 2)],
        )
        trimmed = self.analyze(anchor, "--start-trim", "15", "--results-only")
        self.assertEqual(columns(trimmed, *names)[0], ("cycles", "counter", 2, 400, 1000, 700, 600))

    def test_timestamps_since_1970(self):
        t = Trace(self.dir / "trace", [[0]])
        t.visit(0, 1790 * 10**15, 1790 * 10**15 + 7, "main")
        self.assertEqual(columns(self.analyze(t.close()), "results/kinds", "total_ns"), [(7,)])

    def test_deep_recursion_with_stray_leaves(self):
        depth = 20000
        t = Trace(self.dir / "trace", [[0]])
        for level in range(depth):
            t.enter(0, level, "descend")
            t.leave(0, level, "other")
        run = self.analyze(t.close())
        self.assertEqual(faults(run), {"leave_without_enter": depth, "enter_without_leave": depth})
        self.assertEqual(rows(run, "results/call_paths")[-1]["depth"], depth - 1)


@needs_otf2
class Generated(Case):
    def generate(self, *options):
        subprocess.run([BUILD / "generate-otf2", *options, self.dir / "trace"], check=True)
        return json.loads((self.dir / "trace" / "expected.json").read_text())

    def check(self, run, expected):
        found = waits(run)
        self.assertEqual(attributes(run)["records"], expected["events"])
        for pattern in ("late_sender", "collective"):
            total = sum(ns for (own, _), ns in found.items() if own == pattern)
            self.assertEqual(total, expected[f"{pattern}_ns"])
        self.assertEqual(
            sum(r["count"] for r in rows(run, "results/messages")), expected["messages"]
        )
        profile = dict(columns(run, "results/critical_profile", "name", "time_ns"))
        self.assertEqual(profile["extra_work"], expected["critical_extra_work_ns"])

    def test_skewed_clocks_with_any_threads(self):
        expected = self.generate("--locations", "5", "--events", "3e5", "--skew-us", "70000")
        run = self.analyze("trace", "-j", "1")
        self.check(run, expected)
        other = self.analyze("trace", "-j", "3")
        self.assert_same(run, other, "/results")
        self.assert_same(run, other, "/trace")
        self.assert_same(run, self.analyze("trace", "--results-only"), "/results")
        bare = subprocess.check_output([BUILD / "read-otf2", self.dir / "trace/traces.otf2", "2"])
        self.assertEqual(int(bare), expected["events"])

    def test_more_locations_than_open_files(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

        expected = self.generate("--locations", "256", "--events", "2e4")
        self.tsw("analyze", "trace", "-o", "run.h5", preexec_fn=limit)
        self.check(self.dir / "run.h5", expected)
        self.tsw("export", "run.h5", "--format", "otf2", "-o", "copy", preexec_fn=limit)
        self.check(self.analyze("copy"), expected)


if __name__ == "__main__":
    main()
