"""What single records of a binary log turn into, with answers that can be worked out by hand."""

from itertools import product

from harness import Case, attributes, faults, main, rows
from legion_log import GPU, LAYOUTS, Log, barrier, event, memory, processor


class LogCase(Case):
    def run_of(self, *logs, options=()):
        return self.analyze(*[log.save(self.dir) for log in logs], "--strict", *options)

    def path(self, *logs, options=()):
        run = self.run_of(*logs, options=options)
        return [
            (r["start_ns"], r["stop_ns"], r["name"], r["cause"])
            for r in rows(run, "results/critical_path")
        ]


class Layouts(LogCase):
    def test_fields_are_bound_by_name_and_unknown_ones_counted(self):
        backwards = " ".join(["novelty:3", *reversed(LAYOUTS["TaskInfo"].split()), "remark:-1"])
        log = Log(layouts={"TaskInfo": backwards, "Novelty": "a:2 text:-1 b"})
        run = self.run_of(
            log.add("Novelty", text="x\ny").task(2, 10, 35, remark="hi").add("Novelty")
        )
        self.assertEqual(
            [(r["name"], r["total_ns"]) for r in rows(run, "results/kinds")], [("b", 25)]
        )
        self.assertEqual(faults(run), {"unknown_field": 1, "unknown_record": 2})
        self.assertEqual(attributes(run)["records"], len(log.records))

    def test_a_name_longer_than_a_block(self):
        name = "n" * 1_200_000
        run = self.run_of(Log().add("TaskKind", task_id=9, name=name).task(9, 0, 5))
        self.assertEqual(rows(run, "results/kinds")[0]["name"], name)

    def test_a_wait_apart_from_its_task(self):
        log = (
            Log()
            .task(1, 0, 100)
            .task(1, 200, 300, fevent=event(9))
            .task(2, 400, 500)
            .wait(1, 10, 20, 30)
        )
        run = self.run_of(log)
        self.assertEqual([row["running_ns"] for row in rows(run, "trace/spans")], [80, 100, 100])

    def test_a_wait_has_the_line_that_its_own_task_logged_for_its_event(self):
        log = Log().task(1, 0, 100).wait(1, 10, 20, 30, event(7)).wait(1, 40, 50, 60, event(8))
        log.task(2, 100, 200).wait(2, 110, 120, 130, event(7))
        for task, line in ((1, 5), (2, 6)):
            log.add("EventWaitInfo", fevent=event(task), wait_event=event(7), provenance=line)
            log.add("Provenance", provenance=line, prov=f"heat.py:{line}")
        run = self.run_of(log)
        texts = rows(run, "trace/strings")
        found = [texts[row["provenance"]]["text"] for row in rows(run, "trace/waits")]
        self.assertEqual(found, ["heat.py:5", "", "heat.py:6"])

    def test_an_external_event_keeps_its_issuer_and_both_times(self):
        log = Log().task(1, 0, 100)
        log.add("ExternalEventInfo", external=event(7), fevent=event(1), created=10, trigger=500)
        log.add("MakeValidInfo", result=event(8), fevent=event(1), created=20, triggered=600)
        log.add("FetchMetadataInfo", result=event(9), fevent=event(1), created=31, triggered=30)
        found = [
            (row["event"], row["issuer"], row["performed_ns"])
            for row in rows(self.run_of(log), "trace/events")
        ]
        expected = []
        for number, issued, fired in ((7, 10, 500), (8, 20, 600), (9, 30, 30)):
            expected += [(event(number), event(1), issued), (event(number), 0, fired)]
        self.assertEqual(found, expected)

    def test_a_tiny_kernel_may_start_just_after_it_stops(self):
        def kernel(start):
            log = Log().add("ProcDesc", proc_id=processor(2), kind=GPU)
            times = {"gpu_start": start, "gpu_stop": 90}
            return log.task(1, 0, 20, "GPUTaskInfo", proc_id=processor(2), **times)

        run = self.run_of(kernel(3090))
        self.assertEqual(faults(run), {})
        spans = [(row["start_ns"], row["stop_ns"]) for row in rows(run, "trace/spans")]
        self.assertEqual(spans, [(0, 20), (90, 90)])
        self.assertEqual(
            faults(self.analyze(kernel(2**40).save(self.dir))), {"start_after_stop": 1}
        )

    def test_a_copy_on_two_channels_counts_once_and_shares_its_bytes(self):
        log = Log().timed("CopyInfo", 10, 30, size=90, fevent=event(9))
        for source in (0, 1, 0):
            log.add("CopyInstInfo", src=memory(source), dst=memory(1), fevent=event(9))
        run = self.run_of(log)
        self.assertEqual(
            [(r["source"], r["count"], r["bytes"]) for r in rows(run, "results/channels")],
            [(memory(0), 1, 60), (memory(1), 1, 30)],
        )
        self.assertEqual([r["count"] for r in rows(run, "results/kinds")], [1])

    def test_gather_and_scatter(self):
        log = Log()
        for number, (source, target) in enumerate(
            [(memory(0), 0), (0, memory(0)), (memory(0), memory(0))]
        ):
            log.timed("CopyInfo", 10, 30, size=8, fevent=event(number))
            log.add("CopyInstInfo", src=source, dst=target, fevent=event(number), indirect=1)
            log.add("CopyInstInfo", src=memory(0), dst=memory(1), fevent=event(number))
        found = {
            r["kind"]: (r["source"], r["target"])
            for r in rows(self.run_of(log), "results/channels")
        }
        self.assertEqual(
            found, {"gather": (0, memory(1)), "scatter": (memory(0), 0), "gather_scatter": (0, 0)}
        )

    def test_a_gather_counts_each_field_once(self):
        """Logged as the runtime does: the indirection, then all instances with all fields."""
        layout = "src dst src_fid:4 dst_fid:4 src_inst dst_inst fevent indirect:1"
        log = Log(layouts={"CopyInstInfo": layout}).timed(
            "CopyInfo", 10, 30, size=8, fevent=event(9)
        )
        log.add("CopyInstInfo", src=memory(0), src_inst=event(4, 1), fevent=event(9), indirect=1)
        ends = {"src": memory(0), "dst": memory(1), "dst_inst": event(5, 1), "fevent": event(9)}
        for instance, source, target in product((1, 2, 3), (100, 101), (200, 201)):
            log.add(
                "CopyInstInfo", src_inst=event(instance, 1), src_fid=source, dst_fid=target, **ends
            )
        (transfer,) = rows(self.run_of(log), "trace/transfers")
        self.assertEqual((transfer["fields"], transfer["bytes"]), (2, 8))

    def test_a_debug_build_is_a_warning_but_no_damage(self):
        path = Log().add("RuntimeConfig", safe_mapper=1).task(1, 0, 5).save(self.dir)
        self.assertIn("warning: debug_build", self.tsw("analyze", path, "--strict").stderr)

    def test_clocks_move_only_when_a_message_proves_skew(self):
        for arrival, options, offset in (
            (70, (), 80),
            (70, ("--no-clock-correction",), 0),
            (160, (), 0),
        ):
            late = Log(1, 2).timed(
                "MessageInfo",
                arrival,
                arrival + 10,
                lg_id=1,
                proc_id=processor(0, 1),
                spawn=150,
                creator=event(1),
            )
            run = self.run_of(Log(0, 2).task(1, 100, 200), late, options=options)
            self.assertEqual([row["offset_ns"] for row in rows(run, "trace/nodes")], [0, offset])
            self.assertEqual(rows(run, "trace/spans")[1]["start_ns"], arrival + offset)


class Paths(LogCase):
    def test_every_cause_across_two_nodes(self):
        first = Log(0, 2).task(1, 10, 100)
        first.timed(
            "CopyInfo",
            105,
            130,
            create=20,
            ready=102,
            creator=event(1),
            critical=event(1),
            fevent=event(9),
        )
        first.add("CopyInstInfo", src=memory(0), dst=memory(1), fevent=event(9))
        first.task(2, 130, 200, create=30, creator=event(1), critical=event(9))
        second = Log(1, 2).timed(
            "MessageInfo",
            180,
            190,
            lg_id=1,
            proc_id=processor(0, 1),
            spawn=150,
            creator=event(2),
            fevent=event(8, 1),
        )
        second.add("EventTriggerInfo", result=event(50, 1), fevent=event(8, 1), performed=185)
        second.task(3, 195, 300, create=0, ready=187, critical=event(50, 1))
        self.assertEqual(
            self.path(first, second),
            [
                (0, 10, "", "start_up"),
                (10, 100, "a", "running"),
                (100, 102, "copy", "runtime"),
                (102, 105, "copy", "queued"),
                (105, 130, "copy", "copying"),
                (130, 150, "b", "running"),
                (150, 180, "hello", "message"),
                (180, 187, "hello", "runtime"),
                (187, 190, "hello", "runtime"),  # c is ready, and queues behind it
                (190, 195, "c", "queued"),
                (195, 300, "c", "running"),
            ],
        )

    def leader(self, log, waited):
        """Which of a (until 100), b (until 200) and c (until 150) held up d."""
        log.task(1, 0, 100).task(2, 0, 200, proc_id=processor(1)).task(3, 100, 150)
        log.task(4, 250, 300, create=0, critical=waited)
        return [name for _, _, name, cause in self.path(log) if cause == "running"][-2]

    def test_a_merger_follows_its_last_input_and_a_queue_its_first(self):
        for record, leader in (("EventMergerInfo", "b"), ("CompletionQueueInfo", "a")):
            log = Log()
            for inputs in ({"pre0": event(3), "pre1": event(2)}, {"pre0": event(1)}):
                log.add(record, result=event(60), fevent=event(1), performed=5, **inputs)
            self.assertEqual(self.leader(log, event(60)), leader)

    def test_a_barrier_follows_its_previous_generation(self):
        log = Log().add(
            "BarrierArrivalInfo",
            result=barrier(1),
            fevent=event(1),
            performed=5,
            precondition=event(2),
        )
        log.add("BarrierArrivalInfo", result=barrier(2), fevent=event(3), performed=120)
        self.assertEqual(self.leader(log, barrier(2)), "b")

    def test_a_waiting_top_level_task_hides_nothing(self):
        log = (
            Log()
            .task(1, 0, 300)
            .wait(1, 20, 255, 260, on=event(2))
            .task(2, 30, 250, create=10, ready=10, creator=event(1), proc_id=processor(1))
        )
        log.add("EventTriggerInfo", result=event(50), fevent=event(1), performed=1)
        log.add(
            "MapperCallInfo", kind=1, start=270, stop=280, proc_id=processor(0), fevent=event(1)
        )
        log.add("TaskKind", task_id=9, name="External Thread").task(
            9, 0, 320, "ImplicitTaskInfo", proc_id=processor(1)
        )
        self.assertEqual(
            self.path(log),
            [
                (0, 10, "a", "running"),
                (10, 30, "b", "queued"),
                (30, 250, "b", "running"),
                (250, 255, "a", "runtime"),
                (255, 260, "a", "queued"),
                (260, 270, "a", "running"),
                (270, 280, "map_task", "runtime"),
                (280, 300, "a", "running"),
                (300, 320, "", "shutdown"),
            ],
        )

    def test_a_gpu_task_ends_with_its_kernel(self):
        log = Log().add("ProcDesc", proc_id=processor(2), kind=GPU)
        log.task(1, 0, 20, "GPUTaskInfo", proc_id=processor(2), gpu_start=15, gpu_stop=90).task(
            2, 90, 100, create=0, critical=event(1)
        )
        found = [
            (r["category"], r["start_ns"], r["stop_ns"])
            for r in rows(self.run_of(log), "results/critical_path")
        ]
        self.assertEqual(found, [("task", 0, 15), ("gpu_kernel", 15, 90), ("task", 90, 100)])

    def test_a_task_that_created_itself_ends_the_walk(self):
        self.assertEqual(
            self.path(Log().task(1, 10, 20, creator=event(1))),
            [(0, 10, "", "start_up"), (10, 20, "a", "running")],
        )


if __name__ == "__main__":
    main()
