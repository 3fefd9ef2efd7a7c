"""A plain log that is decoded in blocks, on many threads, gives what one thread gives."""

import random

from harness import CORPUS, Case, faults, main, needs_corpus, rows
from legion_ascii import contents
from legion_log import UNSET, Log, event, memory, processor

TASKS = 12000


def busy_log(node, nodes):
    """About 4 MB, with every record that refers to an earlier one, and a few that are damaged."""
    draw = random.Random(node)
    log = Log(node, nodes)
    for number in range(10, 10 + TASKS):
        start, own = number * 100, event(number, node)
        where = {"proc_id": processor(draw.randrange(2), node), "task_id": draw.randrange(1, 5)}
        # One operation, so that only the order says whose a wait is.
        log.task(number, start, start + 1000, op_id=1, **where)
        for offset in range(0, draw.randrange(4) * 20, 20):
            times = {"wait_start": start + 500 + offset, "wait_end": start + 510 + offset}
            log.add("TaskWaitInfo", op_id=1, wait_ready=times["wait_end"], **times)
        result = event(number + TASKS, draw.randrange(nodes))
        log.add("EventMergerInfo", result=result, fevent=own, performed=start, pre0=event(10, node))
        log.add(
            "MapperCallInfo",
            kind=1,
            start=start,
            stop=start + 5,
            proc_id=where["proc_id"],
            fevent=own,
        )
        if number % 1000 == 0:
            log.task(number + 3 * TASKS, start, UNSET, task_id=1)
            log.timed("CopyInfo", start, start + 9, fevent=event(number + 2 * TASKS, node))
            log.add(
                "CopyInstInfo",
                src=memory(0, node),
                dst=memory(1, node),
                fevent=event(number + 2 * TASKS, node),
            )
    return log


class Blocks(Case):
    def assert_same_on_any_threads(self, *paths):
        one = self.analyze(*paths, "-j", 1)
        for options in (["-j", 2], ["-j", 5, "--io", "read"]):
            many = self.analyze(*paths, *options)
            for group in ("/trace", "/results"):
                self.assert_same(one, many, group)
        return one

    def test_waits_stay_with_their_tasks_across_blocks(self):
        path = self.dir / "prof_0"
        path.write_bytes(busy_log(0, 1).bytes())
        run = self.assert_same_on_any_threads(path)
        self.assertEqual(faults(run), {"unset_time": TASKS // 1000})
        self.assertGreater(len(rows(run, "trace/waits")), TASKS)

    def test_joined_logs_and_a_corrupt_stretch(self):
        data = bytearray(busy_log(0, 2).bytes() + busy_log(1, 2).bytes())
        data[1_500_000:1_500_300] = b"\xff" * 300
        path = self.dir / "joined"
        path.write_bytes(data[:-7])
        found = faults(self.assert_same_on_any_threads(path))
        self.assertLessEqual({"joined_logs", "corrupt_stretch", "cut_record"}, set(found))

    @needs_corpus
    def test_a_recorded_legate_run(self):
        path = self.dir / "legate_0.prof"
        path.write_bytes(contents(CORPUS / "reruns/legion/heat-long-same/legate_0.prof.gz"))
        self.assert_same_on_any_threads(path)


if __name__ == "__main__":
    main()
