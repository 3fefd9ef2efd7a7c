"""Waits between MPI ranks, on small traces whose answers follow by arithmetic."""

import json

from harness import Case, faults, main
from otf2_traces import ALLREDUCE, ALLTOALLV, BCAST, COMM_SELF, NONE, REDUCE, Trace, needs_otf2
from waiting import causes, columns, path, waits

SCAN, CREATE_HANDLE = 14, 17
ROOT_SELF, ROOT_THIS_GROUP = NONE - 1, NONE - 2
EXCLUSIVE, SHARED = 0, 1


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
class Collectives(Case):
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

    def test_a_scan_waits_for_lower_ranks_of_its_communicator(self):
        t = Trace(self.dir / "trace", [[0], [1], [2]])
        backwards = t.communicator([2, 1, 0])
        for node, (start, stop) in enumerate(((10, 105), (100, 105), (0, 5))):
            t.collective(node, start, stop, SCAN, communicator=backwards)
        self.assertEqual(waits(self.analyze(t.close())), {("early_scan", 0): 90})

    def test_a_member_that_relays_a_reduction_waits_too(self):
        t = Trace(self.dir / "trace", [[0], [1], [2], [3]])
        for node, (start, stop) in enumerate(((0, 510), (10, 15), (20, 505), (500, 502))):
            t.collective(node, start, stop, REDUCE, root=0)
        run = self.analyze(t.close())
        self.assertEqual(waits(run), {("early_reduce", 0): 500, ("early_reduce", 2): 480})
        self.assertEqual([kind for _, kind in causes(run)], ["issued", "inferred"])

    def test_a_member_of_a_sparse_exchange_waits_for_those_that_came_in_time(self):
        t = Trace(self.dir / "trace", [[0], [1], [2]])
        for node, (start, stop) in enumerate(((0, 110), (100, 905), (900, 905))):
            t.collective(node, start, stop, ALLTOALLV)
        self.assertEqual(
            waits(self.analyze(t.close())), {("collective", 0): 100, ("collective", 1): 800}
        )

    def test_the_groups_of_an_intercommunicator_wait_for_each_other(self):
        t = Trace(self.dir / "trace", [[0], [1], [2], [3]])
        bridge = t.new("InterComm", 0, t.group([0, 1]), t.group([2, 3]), 0, 0, sort="Comm")
        for node, late in enumerate((0, 70, 10, 30)):
            t.collective(node, late, 80, ALLREDUCE, communicator=bridge)
            root = (ROOT_SELF, ROOT_THIS_GROUP, 0, 0)[node]
            t.collective(node, 100 + late, 180, REDUCE, root, bridge)
        run = self.analyze(t.close())
        self.assertEqual(
            waits(run),
            {
                ("collective", 0): 30,
                ("collective", 2): 60,
                ("collective", 3): 40,
                ("early_reduce", 0): 30,
            },
        )
        self.assertEqual(faults(run), {})

    def test_records_in_init_and_in_a_new_communicator(self):
        t = Trace(self.dir / "trace", [[0], [1]])
        inside = ("MpiCollectiveBegin",), ("MpiCollectiveEnd", CREATE_HANDLE, 0, NONE, 0, 0)
        for node, late in enumerate((0, 30)):
            t.visit(node, late, 50, "MPI_Init", *inside)
            t.visit(node, 100 - late, 150, "MPI_Comm_dup", *inside)
        run = self.analyze(t.close())
        self.assertEqual(waits(run), {("mpi_init", 0): 30, ("create_or_free", 1): 30})
        self.assertEqual(set(causes(run)), {("mpi_init", "issued"), ("create_or_free", "issued")})


@needs_otf2
class CallsWithoutRecords(Case):
    def test_names_as_each_tracer_spells_them(self):
        t = Trace(self.dir / "trace", [[0], [1]])
        for node, late in enumerate((0, 30)):
            t.visit(node, late, 50, ("MPI_Init", "MPI_Init_thread")[node])
            t.visit(node, 60 + late, 100, "MPI_Initialized")
            t.visit(node, 100 + late, 150, "mpi_comm_split_")
            t.visit(node, 200 + late, 250, "int MPI_Barrier(MPI_Comm)")
            t.visit(node, 300 + late, 350, "MPI_Finalize()")
        run = self.analyze(t.close())
        patterns = ("mpi_init", "create_or_free", "collective", "mpi_finalize")
        self.assertEqual(waits(run), {(pattern, 0): 30 for pattern in patterns})
        self.assertEqual(set(causes(run)), {(pattern, "inferred") for pattern in patterns})
        self.assertEqual(faults(run), {})

    def test_a_long_finalize_loses_no_time_but_leads_to_the_last_rank(self):
        t = Trace(self.dir / "trace", [[0], [1]])
        for node, (name, stop) in enumerate((("early", 100), ("late", 130))):
            t.visit(node, 0, stop, name)
            t.visit(node, stop, 300 - node, "MPI_Finalize")
        run = self.analyze(t.close())
        self.assertEqual((waits(run), path(run)), ({}, {"late": 130, "MPI_Finalize": 170}))

    def test_calls_of_one_name_on_two_communicators(self):
        t = Trace(self.dir / "trace", [[0], [1], [2], [3]])
        for node, (start, stop) in enumerate(((0, 105), (100, 105), (50, 905), (900, 905))):
            t.visit(node, start, stop, "MPI_Comm_dup")
        self.assertEqual(
            waits(self.analyze(t.close())), {("create_or_free", 0): 100, ("create_or_free", 2): 850}
        )

    def test_more_such_calls_than_were_planned_for(self):
        t = Trace(self.dir / "trace", [[0], [1]])
        for step in range(500):
            for node in (0, 1):
                t.visit(node, 100 * step + 7 * node, 100 * step + 9, "MPI_File_write_all")
        self.assertEqual(waits(self.analyze(t.close())), {("collective", 0): 3500})

    def test_a_nonblocking_collective_overlaps_a_halo_exchange(self):
        t = Trace(self.dir / "trace", [[0], [1]])
        t.visit(0, 0, 1, "MPI_Iallreduce")
        t.visit(0, 2, 3, "MPI_Irecv", ("MpiIrecvRequest", 1))
        t.visit(0, 10, 55, "MPI_Waitall", ("MpiIrecv", 1, 0, 0, 8, 1))
        t.visit(0, 60, 510, "MPI_Wait")
        t.send(1, 50, 51, 0)
        t.visit(1, 500, 501, "MPI_Iallreduce")
        t.visit(1, 502, 510, "MPI_Wait")
        self.assertEqual(
            waits(self.analyze(t.close())), {("late_sender", 0): 40, ("collective", 0): 440}
        )

    def test_a_probe_waits_in_place_of_the_receive(self):
        t = Trace(self.dir / "trace", [[0], [1], [2]])
        t.visit(0, 0, 310, "MPI_Probe")
        t.receive(0, 310, 315, 1)
        t.send(1, 300, 301, 0)
        t.send(1, 305, 306, 2)
        t.receive(2, 400, 401, 1)
        run = self.analyze(t.close())
        self.assertEqual(
            columns(run, "results/wait_states", "name", "time_ns"), [("MPI_Probe", 300)]
        )

    def test_logged_and_unlogged_receives_share_a_tag(self):
        """EZTrace logs the end of a blocking receive, but not that of a request."""
        t = Trace(self.dir / "trace", [[0], [1]])
        t.visit(0, 0, 1, "MPI_Irecv", ("MpiIrecvRequest", 1))
        t.visit(0, 10, 105, "MPI_Wait")
        t.receive(0, 200, 505, 1)
        for time in (100, 500):
            t.send(1, time, time + 1, 0)
        self.assertEqual(
            columns(self.analyze(t.close()), "results/wait_states", "name", "time_ns"),
            [("MPI_Recv", 300), ("MPI_Wait", 90)],
        )

    def polling(self, call, *last):
        """Rank 0 asks every 100 ns, while rank 1 computes until 350 and then sends."""
        t = Trace(self.dir / "trace", [[0], [1]])
        for node in (0, 1):
            t.enter(node, 0, f"main{node}")
        if last:
            t.visit(0, 0, 1, "MPI_Irecv", ("MpiIrecvRequest", 1))
        for time in (100, 200, 300):
            t.visit(0, time, time + 10, call)
        t.visit(0, 400, 410, call, *last)
        if not last:
            t.receive(0, 410, 420, 1)
        t.leave(0, 500, "main0")
        t.visit(1, 0, 350, "late")
        t.send(1, 350, 351, 0)
        t.leave(1, 351, "main1")
        run = self.analyze(t.close())
        self.assertEqual(
            dict(columns(run, "results/wait_states", "name", "time_ns")), {call: 30, "main0": 220}
        )
        self.assertEqual(set(causes(run)), {("late_sender", "inferred")})
        self.assertEqual(path(run)["late"], 350)

    def test_a_loop_of_tests_is_a_wait(self):
        self.polling("MPI_Test", ("MpiIrecv", 1, 0, 0, 8, 1))

    def test_a_loop_of_probes_is_a_wait(self):
        self.polling("MPI_Iprobe")

    def test_tests_between_work_are_no_wait(self):
        t = Trace(self.dir / "trace", [[0], [1]])
        t.visit(0, 0, 1, "MPI_Irecv", ("MpiIrecvRequest", 1))
        t.visit(0, 100, 110, "MPI_Test")
        t.visit(0, 110, 400, "work")
        t.visit(0, 400, 410, "MPI_Test", ("MpiIrecv", 1, 0, 0, 8, 1))
        t.send(1, 350, 351, 0)
        self.assertEqual(waits(self.analyze(t.close())), {})

    def test_a_request_that_completes_outside_any_call(self):
        for sent, expected in ((950, {("late_sender", 0): 940}), (100, {})):
            t = Trace(self.dir / f"trace{sent}", [[0], [1]])
            t.enter(0, 0, "main")
            t.visit(0, 5, 10, "MPI_Irecv", ("MpiIrecvRequest", 1))
            t.event(0, 1000, "MpiIrecv", 1, 0, 0, 8, 1)
            t.leave(0, 2000, "main")
            t.send(1, sent, sent + 1, 0)
            self.assertEqual(waits(self.analyze(t.close())), expected)


@needs_otf2
class Windows(Case):
    def start(self):
        t = Trace(self.dir / "trace", [[0], [1], [2]])
        return t, t.new("RmaWin", t.string("window"), 0, 0)

    def test_fence(self):
        t, window = self.start()
        for node, late in enumerate((0, 10, 30)):
            t.visit(node, late, 50, "MPI_Win_fence", ("RmaCollectiveEnd", 0, 3, window, NONE, 0, 0))
        run = self.analyze(t.close())
        self.assertEqual(
            (waits(run), faults(run)), ({("one_sided", 0): 30, ("one_sided", 1): 20}, {})
        )

    def test_post_start_complete_and_wait(self):
        """Rank 0 blocks for the post as it starts, and rank 1 only as it completes."""
        t, window = self.start()
        target, origins = (("RmaGroupSync", 1, window, t.group(ranks)) for ranks in ([2], [0, 1]))
        t.visit(0, 0, 105, "MPI_Win_start", target)
        t.visit(0, 400, 405, "MPI_Win_complete", target)
        t.visit(1, 0, 5, "MPI_Win_start", target)
        t.visit(1, 30, 105, "MPI_Win_complete", target)
        t.visit(2, 100, 102, "MPI_Win_post", origins)
        t.visit(2, 110, 410, "MPI_Win_wait", origins)
        run = self.analyze(t.close())
        self.assertEqual(
            columns(run, "results/wait_states", "name", "node", "time_ns"),
            [("MPI_Win_complete", 1, 70), ("MPI_Win_start", 0, 100), ("MPI_Win_wait", 2, 290)],
        )
        self.assertEqual(faults(run), {})

    def test_only_a_lock_in_conflict_holds_another_up(self):
        t, window = self.start()

        def hold(node, target, sort, asked, got, freed):
            t.visit(node, asked, got, "MPI_Win_lock", ("RmaRequestLock", window, target, 0, sort))
            t.visit(node, freed, freed + 2, "MPI_Win_unlock", ("RmaReleaseLock", window, target, 0))

        hold(0, 2, EXCLUSIVE, 0, 1, 300)
        hold(1, 2, SHARED, 50, 310, 320)
        hold(2, 0, EXCLUSIVE, 0, 1, 305)  # another target
        hold(0, 2, SHARED, 400, 401, 480)
        hold(1, 2, SHARED, 410, 490, 500)  # slow, but not for that reason
        self.assertEqual(waits(self.analyze(t.close())), {("lock", 1): 250})


@needs_otf2
class EdgesThatLost(Case):
    def predicted(self, call, size, *earlier_sizes):
        """The receive is posted just before its send, and would be 900 ns after it."""
        t = Trace(self.dir / f"{call}{size}{len(earlier_sizes)}", [[0], [1]])
        for earlier in earlier_sizes:
            t.visit(0, 0, 1, "MPI_Send", ("MpiSend", 1, 0, 0, earlier))
            t.visit(1, 5, 6, "MPI_Recv", ("MpiRecv", 0, 0, 0, earlier))
        t.visit(0, 10, 110, "before")
        t.visit(0, 110, 120, call, ("MpiSend", 1, 0, 0, size))
        t.visit(0, 120, 2000, "after")
        t.visit(1, 10, 110, "prepare")
        t.visit(1, 110, 120, "MPI_Recv", ("MpiRecv", 0, 0, 0, size))
        said = self.tsw("whatif", t.close(), "--scale", "prepare=10", "--json").stdout
        return json.loads(said)["predicted_ns"] - json.loads(said)["observed_ns"]

    def test_which_sends_would_wait_for_a_late_receive(self):
        self.assertEqual(self.predicted("MPI_Send", 8), 0)
        self.assertEqual(self.predicted("MPI_Ssend", 8), 900)
        self.assertEqual(self.predicted("MPI_Send", 2**20), 900)
        self.assertEqual(self.predicted("MPI_Send", 2**20, 2**21), 0)


@needs_otf2
class Clocks(Case):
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
        self.assertEqual(columns(run, "results/faults", "effect_ns"), [(500 * ms,)])
        as_recorded = self.analyze(anchor, "--no-clock-correction")
        self.assertEqual(faults(as_recorded), {"received_before_sent": 3})
        self.assertEqual(columns(as_recorded, "results/faults", "effect_ns"), [(420 * ms,)])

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

    def test_an_allreduce_of_nothing_says_nothing_either(self):
        t = Trace(self.dir / "trace", [[0], [1]])
        end = ("MpiCollectiveEnd", ALLREDUCE, 0, NONE, 0, 0)
        for node in (0, 1):
            t.visit(node, node * 10**6, node * 10**6 + 10, "MPI_Allreduce", end)
        run = self.analyze(t.close())
        self.assertEqual((waits(run), faults(run)), ({}, {}))


if __name__ == "__main__":
    main()
