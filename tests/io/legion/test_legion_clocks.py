"""Neither a clock that is ahead nor one wild time becomes part of the run."""

from harness import CORPUS, Case, attributes, faults, main, needs_corpus, rows
from legion_log import Log, event, memory, processor

MS = 10**6
WILD = 2**40


def node_log(node, ahead=(0, 0), messages=True, first=1, last=9):
    """Runtime tasks every 100 ms, and a message from the other node that takes 1 ms."""
    log, own, other = Log(node, 2), ahead[node], ahead[1 - node]
    log.add("MetaDesc", kind=2, name="tidy")
    for step in range(first, last + 1):
        now = step * 100 * MS
        where = {"proc_id": processor(0, node), "fevent": event(step, node)}
        log.timed("MetaInfo", now + own, now + own + 10 * MS, lg_id=2, **where)
        if messages:
            where = {"proc_id": processor(1, node), "creator": event(step, 1 - node)}
            arrival = now + own + MS
            log.timed("MessageInfo", arrival, arrival + MS, lg_id=1, spawn=now + other, **where)
    return log


class ClockCase(Case):
    def run_of(self, *logs, options=()):
        return self.analyze(*[log.save(self.dir) for log in logs], *options)

    def offsets(self, run):
        return [row["offset_ns"] for row in rows(run, "trace/nodes")]


class Clocks(ClockCase):
    def test_messages_show_a_clock_that_is_ahead(self):
        for lead in (300 * MS, 5000 * MS):
            for ahead in ((0, lead), (lead, 0)):
                run = self.run_of(node_log(0, ahead), node_log(1, ahead), options=["--strict"])
                # Messages bound the lead only to within their latency.
                self.assertAlmostEqual(attributes(run)["stop_ns"], 910 * MS, delta=MS)
                self.assertEqual(self.offsets(run)[ahead.index(0)], 0)
                (fault,) = rows(run, "results/faults")
                self.assertEqual((fault["kind"], fault["effect_ns"]), ("clock_skew", lead - MS))

    def test_without_messages_the_ends_of_the_logs_show_it(self):
        for ahead in ((0, 5000 * MS), (5000 * MS, 0)):
            logs = [node_log(node, ahead, messages=False) for node in (0, 1)]
            run = self.run_of(*logs, options=["--strict"])
            self.assertEqual(attributes(run)["stop_ns"], 910 * MS)
            self.assertEqual(self.offsets(run), [-ns for ns in ahead])
            self.assertEqual(faults(run), {"clock_ahead": 1})
            kept = self.run_of(*logs, options=["--no-clock-correction"])
            self.assertEqual(attributes(kept)["stop_ns"], 5910 * MS)

    def test_a_node_that_only_starts_late_or_ends_late_is_left_alone(self):
        for first, last in ((30, 40), (1, 80), (10, 80)):
            other = node_log(1, messages=False, first=first, last=last)
            run = self.run_of(node_log(0, messages=False, last=40), other)
            self.assertEqual(self.offsets(run), [0, 0])

    @needs_corpus
    def test_a_recorded_run_is_as_long_as_with_equal_clocks(self):
        plain = self.analyze(CORPUS / "recorded/legion/25.06-even-2n")
        ahead = self.analyze(CORPUS / "cases/legion-clock-ahead")
        length = attributes(plain)["stop_ns"]
        self.assertAlmostEqual(attributes(ahead)["stop_ns"], length, delta=length / 100)


class WildTimes(ClockCase):
    def assert_repaired(self, log, **more):
        logs = [each.save(self.dir) for each in (log, node_log(1))]
        run = self.analyze(*logs)
        self.assertEqual(attributes(run)["stop_ns"], 910 * MS)
        self.assertEqual(self.offsets(run), [0, 0])
        self.assertEqual(faults(run), {"unset_time": 1, **more})
        self.tsw("analyze", *logs, "--strict", "-o", "strict.h5", code=3)
        return run

    def test_the_stop_of_a_task(self):
        log = node_log(0).task(1, 20 * MS, 50 * MS + WILD, fevent=event(50))
        self.assert_repaired(log.wait(1, 30 * MS, 31 * MS, 32 * MS), wait_outside_task=1)

    def test_the_stop_of_a_copy(self):
        log = node_log(0).timed("CopyInfo", MS, WILD, fevent=event(50))
        self.assert_repaired(
            log.add("CopyInstInfo", src=memory(0), dst=memory(1), fevent=event(50))
        )

    def test_the_end_of_an_instance(self):
        life = {"create": MS, "ready": MS, "destroy": WILD}
        self.assert_repaired(
            node_log(0).add("InstTimelineInfo", inst_uid=event(50), mem_id=memory(0), **life)
        )

    def test_the_time_of_an_event(self):
        log = node_log(0).add("EventTriggerInfo", result=event(50), fevent=event(1), performed=WILD)
        run = self.assert_repaired(log)
        self.assertEqual([row["performed_ns"] for row in rows(run, "trace/events")], [0])

    def test_the_sending_of_a_message(self):
        sent = {"spawn": WILD, "creator": event(1, 1), "proc_id": processor(1)}
        self.assert_repaired(node_log(0).timed("MessageInfo", 150 * MS, 151 * MS, lg_id=1, **sent))

    def test_only_a_cut_log_may_end_with_a_long_task(self):
        log = node_log(0).task(1, 20 * MS, 30_000 * MS, fevent=event(50)).task(2, 0, MS)
        path = self.dir / "prof_0"
        path.write_bytes(log.bytes()[:-3])
        self.assertEqual(attributes(self.analyze(path))["stop_ns"], 30_000 * MS)
        log.records.insert(15, b"\xff" * 9)
        path.write_bytes(log.bytes())
        run = self.analyze(path)
        self.assertIn("corrupt_stretch", faults(run))
        self.assertEqual(attributes(run)["stop_ns"], 910 * MS)

    def test_a_long_task_that_the_runtime_follows_is_real(self):
        log = node_log(0).task(1, 950 * MS, WILD, fevent=event(50))
        log.timed("MetaInfo", WILD + MS, WILD + 2 * MS, lg_id=2, proc_id=processor(0))
        run = self.run_of(log, node_log(1), options=["--strict"])
        self.assertEqual(attributes(run)["stop_ns"], WILD + 2 * MS)


if __name__ == "__main__":
    main()
