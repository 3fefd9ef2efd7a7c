"""Each kind of damage is named, counted and repaired as stated, and fails --strict."""

import gzip
import shutil

from harness import Case, attributes, faults, main, rows
from legion_log import GPU, UNSET, Log, barrier, event, memory, processor


def sound(node=0, nodes=1, **options):
    """Task a runs from 100 to 200, and triggers an event as it goes."""
    log = Log(node, nodes, **options).task(1, 100, 200)
    return log.add("EventTriggerInfo", result=event(50, node), fevent=event(1, node), performed=150)


def many(count):
    log = Log()
    for i in range(count):
        log.task(1, 100 * i, 100 * i + 10, op_id=i + 1, fevent=event(i + 1))
    return log


class DamageCase(Case):
    def damaged(self, inputs, expected, complete=True):
        """Checks the faults and the warnings, and returns the analysed run."""
        inputs = [item.save(self.dir) if isinstance(item, Log) else item for item in inputs]
        warnings = self.tsw("analyze", *inputs, "-o", "run.h5", "-f").stderr
        run = self.dir / "run.h5"
        self.assertEqual(faults(run), expected)
        self.assertEqual(attributes(run)["complete"], complete)
        for kind in expected:
            self.assertEqual(warnings.count(f"warning: {kind} "), 1, warnings)
        refusal = self.tsw("analyze", *inputs, "--strict", "-o", "strict.h5", code=3).stderr
        self.assertTrue(any(kind in refusal for kind in expected), refusal)
        self.assertFalse((self.dir / "strict.h5").exists())
        return run

    def totals(self, run, column="total_ns"):
        return {row["name"]: row[column] for row in rows(run, "results/kinds")}

    def file(self, data, name="prof_0.gz"):
        (self.dir / name).write_bytes(data)
        return self.dir / name


class Files(DamageCase):
    def test_the_sound_log_passes_strict(self):
        self.assertEqual(faults(self.analyze(sound().save(self.dir), "--strict")), {})

    def test_a_log_without_work_says_why(self):
        result = self.tsw("analyze", Log().save(self.dir), "--strict", "-o", "run.h5")
        self.assertEqual(faults(self.dir / "run.h5"), {"no_work": 1})
        self.assertIn("-lg:prof_footprint", result.stderr)

    def test_cut_record(self):
        log = many(10)
        run = self.damaged([self.file(log.bytes()[:-5])], {"cut_record": 1}, complete=False)
        self.assertEqual(self.totals(run, "count"), {"a": 9})
        self.assertEqual(attributes(run)["records"], len(log.records) - 1)
        self.assertEqual(
            rows(run, "results/faults")[0]["first_offset"], len(log.bytes()) - len(log.records[-1])
        )

    def test_cut_gzip_stream(self):
        run = self.damaged(
            [self.file(gzip.compress(many(10).bytes())[:-4])], {"gzip_cut": 1}, complete=False
        )
        self.assertEqual(self.totals(run, "count"), {"a": 10})

    def test_wrong_checksum(self):
        data = gzip.compress(many(10).bytes())
        self.damaged([self.file(data[:-8] + bytes(8))], {"gzip_corrupt": 1}, complete=False)

    def test_time_after_a_cut_is_unknown_not_idle(self):
        cut = Log(1, 2).task(1, 0, 100).task(2, 100, 110).bytes()[:-1]
        run = self.damaged(
            [Log(0, 2).task(1, 0, 1000), self.file(cut, "prof_1.gz")],
            {"cut_record": 1},
            complete=False,
        )
        use = {row["id"]: row["utilization"] for row in rows(run, "results/processors")}
        self.assertEqual(use[processor(0, 1)], 1)

    def test_corruption_in_the_middle(self):
        for count in (100, 70000):  # the second is read in several blocks, and mapped
            log = many(count)
            middle = len(log.records) - 50
            log.records[middle] = b"\xff" * 37
            run = self.damaged([self.file(log.bytes())], {"corrupt_stretch": 1}, complete=False)
            self.assertEqual(self.totals(run), {"a": 10 * (count - 1)})

    def test_several_gzip_members(self):
        data = many(10).bytes()
        run = self.damaged(
            [self.file(gzip.compress(data[:-50]) + gzip.compress(data[-50:]))], {"gzip_members": 1}
        )
        self.assertEqual(self.totals(run, "count"), {"a": 10})

    def test_two_nodes_in_one_file(self):
        run = self.damaged(
            [self.file(sound(0, 2).bytes() + sound(1, 2).bytes())], {"joined_logs": 1}
        )
        self.assertEqual(self.totals(run, "count"), {"a": 2})

    def test_log_cut_in_its_preamble(self):
        cut = self.file(sound(1, 2).bytes()[:200], "prof_1.gz")
        self.damaged([sound(0, 2), cut], {"cut_preamble": 1, "missing_node": 1}, complete=False)
        self.assertIn(
            "no whole profiler record", self.tsw("analyze", cut, "-o", "x.h5", code=3).stderr
        )

    def test_plain_log_that_ends_between_records(self):
        log = sound().add("RuntimeConfig")
        self.damaged([self.file(log.bytes())], {"no_shutdown": 1}, complete=False)
        self.analyze(self.file(log.add("CalibrationErr").bytes()), "--strict")

    def test_empty_file_among_good_ones(self):
        empty = self.file(b"", "prof_1.gz")
        run = self.damaged(
            [sound(0, 2), empty], {"empty_input": 1, "missing_node": 1}, complete=False
        )
        self.assertEqual(self.totals(run), {"a": 100})
        self.assertIn("-lg:prof_footprint", self.tsw("analyze", empty, "-o", "x.h5", code=3).stderr)

    def test_missing_nodes(self):
        self.damaged([sound(1, 4), sound(3, 4)], {"missing_node": 2}, complete=False)
        self.assertEqual(faults(self.analyze(self.dir, "--nodes", "1,3", "--strict")), {})

    def test_one_log_given_twice(self):
        path = sound().save(self.dir)
        for again in (
            path,
            shutil.copy(path, self.dir / "copy.gz"),
            self.file(sound().bytes(), "plain"),
        ):
            run = self.damaged([path, again], {"duplicate_input": 1})
            self.assertEqual(self.totals(run, "count"), {"a": 1})
            self.assertEqual(attributes(run)["records"], len(sound().records))

    def test_two_runs_are_refused(self):
        first = sound(0, 2).save(self.dir, "monday.gz")
        for other in (
            sound(0, 2).task(2, 300, 400),
            sound(1, 3),
            sound(1, 2, zero_time=10**18 + 5 * 10**9),
        ):
            message = self.tsw("analyze", first, other.save(self.dir, "tuesday.gz"), code=3).stderr
            self.assertRegex(message, "monday.gz and .*tuesday.gz are from different runs")

    def test_other_files_leave_an_old_output_alone(self):
        old = self.file(b"precious", "run.h5")
        cases = {
            "absent": "No such file",
            self.file(b"hello\n", "notes"): "is no Legion Prof log",
            self.file(b"BZh91AY", "x.bz2"): "bunzip2",
        }
        for path, words in cases.items():
            self.assertIn(
                words,
                self.tsw("analyze", sound().save(self.dir), path, "-o", old, "-f", code=3).stderr,
            )
            self.assertEqual(old.read_bytes(), b"precious")


class References(DamageCase):
    def test_a_wild_source_does_not_turn_a_channel_into_its_memory(self):
        for source in (number << 60 for number in range(1, 16)):
            log = sound().timed("CopyInfo", 10, 30, size=64, fevent=event(9))
            log.add("CopyInstInfo", src=source, dst=memory(0), fevent=event(9))
            log.add("InstTimelineInfo", inst_uid=event(70), mem_id=memory(0), size=32, destroy=90)
            run = self.analyze(log.save(self.dir))
            self.assertEqual([row["source"] for row in rows(run, "results/channels")], [source])
            self.assertEqual(max(row["peak_bytes"] for row in rows(run, "results/memories")), 32)

    def test_copy_of_an_instance_without_a_record(self):
        log = sound().timed("CopyInfo", 10, 30, size=64, fevent=event(9))
        log.add(
            "CopyInstInfo",
            src=memory(0),
            dst=memory(1),
            src_inst=event(70),
            dst_inst=event(71),
            fevent=event(9),
        )
        log.add("InstTimelineInfo", inst_uid=event(70), mem_id=memory(0), size=64, destroy=90)
        (channel,) = rows(self.damaged([log], {"unknown_instance": 1}), "results/channels")
        self.assertEqual(
            (channel["source"], channel["target"], channel["bytes"]), (memory(0), memory(1), 64)
        )

    def test_copy_without_details_and_details_without_copy(self):
        log = sound().timed("CopyInfo", 10, 30, size=64, fevent=event(9))
        log.add("CopyInstInfo", src=memory(0), dst=memory(1), fevent=event(8))
        run = self.damaged([log], {"copy_without_channel": 1, "orphan_detail": 1})
        self.assertEqual(
            [(r["target"], r["bytes"]) for r in rows(run, "results/channels")], [(0, 64)]
        )

    def test_processor_described_late_or_never(self):
        log = sound().task(2, 0, 7, proc_id=processor(5)).task(3, 0, 9, proc_id=processor(6))
        run = self.damaged(
            [log.add("ProcDesc", proc_id=processor(5), kind=3)], {"undescribed_resource": 1}
        )
        found = {
            row["id"]: (row["kind"], row["busy_ns"]) for row in rows(run, "results/processors")
        }
        self.assertEqual(
            (found[processor(5)], found[processor(6)]), (("Utility", 7), ("Unknown", 9))
        )

    def test_zero_ids(self):
        log = sound().task(2, 0, 7, proc_id=0).add("EventTriggerInfo").add("MemDesc")
        self.assertEqual(self.totals(self.damaged([log], {"zero_id": 3})), {"a": 100})

    def test_duplicate_records(self):
        log = sound().task(1, 100, 200)
        for _ in range(2):
            log.add("InstTimelineInfo", inst_uid=event(70), mem_id=memory(0), size=64, destroy=90)
        run = self.damaged([log], {"duplicate_record": 2})
        self.assertEqual(self.totals(run), {"a": 100})
        self.assertEqual(rows(run, "results/memories")[0]["peak_bytes"], 64)

    def test_conflicting_records(self):
        log = (
            sound().add("ProcDesc", proc_id=processor(0), kind=3).task(2, 300, 310, fevent=event(1))
        )
        run = self.damaged([log], {"conflicting_description": 1, "duplicate_event": 1})
        self.assertEqual(rows(run, "results/processors")[0]["kind"], "CPU")
        self.assertEqual(self.totals(run), {"a": 100, "b": 10})

    def test_creator_on_an_absent_node(self):
        run = self.damaged([sound().task(2, 300, 310, creator=event(1, 9))], {"missing_creator": 1})
        self.assertEqual(self.totals(run), {"a": 100, "b": 10})

    def test_names_that_are_odd_or_missing(self):
        log = sound().add("TaskKind", task_id=7, name=b"caf\xe9").task(7, 0, 5).task(8, 5, 6)
        run = self.damaged([log], {"invalid_utf8": 1, "missing_name": 1})
        self.assertEqual(self.totals(run), {"a": 100, "caf\\xe9": 5, "task 8": 1})


class Times(DamageCase):
    def test_unset_gpu_times(self):
        log = sound().add("ProcDesc", proc_id=processor(2), kind=GPU)
        log.task(2, 10, 20, "GPUTaskInfo", proc_id=processor(2), gpu_start=UNSET, gpu_stop=UNSET)
        log.task(3, 30, 40, "GPUTaskInfo", proc_id=processor(2), gpu_start=35, gpu_stop=60)
        run = self.damaged([log], {"unset_time": 1})
        busy = {row["kind"]: row["busy_ns"] for row in rows(run, "results/processors")}
        self.assertEqual(
            (busy["GPU"], busy["GPU Device"], attributes(run)["stop_ns"]), (20, 25, 200)
        )

    def test_times_in_the_wrong_order(self):
        log = sound().task(2, 50, 40).task(3, 60, 70, ready=65)
        run = self.damaged([log], {"start_after_stop": 1, "times_out_of_order": 1})
        self.assertEqual(self.totals(run), {"a": 100, "b": 0, "c": 10})

    def test_waits_outside_their_task(self):
        log = (
            sound()
            .wait(1, 180, 250, 260)
            .wait(1, 500, 510, 520)
            .wait(1, 110, 130, 130)
            .wait(1, 120, 140, 140)
            .wait(4, 1, 2, 3)
        )
        run = self.damaged([log], {"wait_outside_task": 3, "orphan_detail": 1})
        self.assertEqual(self.totals(run, "running_ns"), {"a": 50})

    def test_call_that_outlasts_its_task(self):
        log = sound().add(
            "MapperCallInfo", kind=1, start=190, stop=230, proc_id=processor(0), fevent=event(1)
        )
        self.assertEqual(
            self.totals(self.damaged([log], {"call_outside_task": 1}), "running_ns"),
            {"a": 90, "map_task": 10},
        )


class Graph(DamageCase):
    def causes(self, run):
        """Of each task, by start."""
        return [row["cause_ns"] for row in rows(run, "trace/launches")]

    def test_a_cycle_loses_only_what_is_behind_it(self):
        log = (
            sound()
            .task(2, 300, 310, create=0, critical=event(60))
            .task(3, 400, 410, create=0, critical=event(50))
        )
        log.add("EventMergerInfo", result=event(60), fevent=event(1), performed=110, pre0=event(61))
        log.add(
            "EventTriggerInfo",
            result=event(61),
            fevent=event(1),
            performed=120,
            precondition=event(60),
        )
        self.assertEqual(self.causes(self.damaged([log], {"event_cycle": 1}))[2], 150)

    def test_event_without_producer(self):
        self.damaged(
            [sound().task(2, 300, 310, create=0, critical=event(60))], {"event_without_producer": 1}
        )

    def test_duplicate_trigger(self):
        log = sound().add("EventTriggerInfo", result=event(50), fevent=event(1), performed=190)
        run = self.damaged(
            [log.task(2, 300, 310, create=0, critical=event(50))], {"duplicate_trigger": 1}
        )
        self.assertEqual(self.causes(run)[1], 150)

    def test_a_remote_trigger_is_logged_twice_and_is_no_fault(self):
        logs = [
            sound(node, 2).add(
                "EventTriggerInfo", result=event(60, 1), fevent=event(1), performed=160
            )
            for node in range(2)
        ]
        run = self.analyze(*[log.save(self.dir) for log in logs], "--strict")
        self.assertEqual([row["event"] for row in rows(run, "trace/events")].count(event(60, 1)), 1)

    def test_missing_barrier_arrival(self):
        log = sound().add(
            "EventMergerInfo",
            result=event(60),
            fevent=event(1),
            performed=110,
            pre0=barrier(1),
            pre1=event(1),
        )
        run = self.damaged(
            [log.task(2, 300, 310, create=0, critical=event(60))], {"missing_barrier_arrival": 1}
        )
        self.assertEqual(self.causes(run)[1], 200)


if __name__ == "__main__":
    main()
