"""Goes past each limit of docs/limits.md, with 1 GiB of address space and 10 s of processor time."""

import gzip
import resource
import subprocess
import unittest

import h5py
from harness import DATA, PROGRAM, Case, faults, main, rows
from legion_log import Log, event, processor
from massif_text import profile, snapshot

HEAP = DATA / "massif" / "leak" / "massif.out"
MIB = 1 << 20


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (1024 * MIB, 1024 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))


def deep_heap(depth):
    chain = "n1: 8 0x1: f (a.c:1)\n" * depth + "n0: 8 0x2: main (a.c:2)\n"
    return profile() + snapshot(0, 8, "peak") + chain


def finished(log):
    return log.add("CalibrationErr").bytes()


class Limits(Case):
    @classmethod
    def setUpClass(cls):
        done = subprocess.run(
            [PROGRAM, "--version"], preexec_fn=cap, capture_output=True, check=False
        )
        if b"Sanitizer" in done.stderr:
            raise unittest.SkipTest("a sanitizer needs more address space than the cap")

    def tsw(self, command, *arguments, **options):
        return super().tsw(command, "-j", 2, *arguments, preexec_fn=cap, **options)

    def file(self, content, name="log"):
        (self.dir / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def assert_refused(self, pattern, *arguments, code=3):
        done = self.tsw("analyze", *arguments, "-o", "no.h5", code=code)
        self.assertRegex(done.stderr, pattern)
        self.assertFalse((self.dir / "no.h5").exists())

    def test_gzip_that_inflates_to_4_gib(self):
        log = Log().task(1, 10, 20)
        for start, more in [
            (profile(1).encode(), b"# comment\n" * 100),
            (log.bytes(), log.records[-1]),
            (b"[0 - 1] {2}{legion_prof}: Prof Proc Desc 1d00000000000000 2\n", b"x"),
        ]:
            member = gzip.compress(more * (16 * MIB // len(more)), 6)
            name = self.file(gzip.compress(start) + member * 256)
            self.assert_refused("memory", name, "--memory-limit", "64M")

    def test_massif_tree_depth(self):
        run = self.analyze(self.file(deep_heap(10000)))
        self.assertEqual(rows(run, "results/heap_sites")[-1]["depth"], 10000)
        self.assertIn("[10000] main", self.tsw("stats", run, "-v").stdout)
        self.assertIn("->main", self.tsw("stats", run, "--alloc-fn", "f").stdout)
        self.tsw("report", run, "-o", "deep.html")
        self.tsw("export", run, "--format", "massif-json", "-o", "deep.json")
        for depth in (10001, 1000000):
            self.assert_refused("log: line 10013: .* limit of 10000", self.file(deep_heap(depth)))

    def test_massif_numbers(self):
        run = self.analyze(self.file(profile(2**60)))
        self.assertEqual(rows(run, "results/heap_snapshots")[0]["heap_bytes"], 2**60)
        self.assert_refused(r"line 8: .* up to 2\^60", self.file(profile(2**60 + 1)))

    def test_legion_preamble(self):
        head, _, tail = finished(Log().task(1, 10, 20)).partition(b"\n")
        lines = b"".join(b"R%d {id:%d, %s:u:4}\n" % (i, 100 + i, b"x" * 1000) for i in range(1100))
        self.assert_refused("log: holds no whole", self.file(head + b"\n" + lines + tail))
        other = self.file(finished(Log(1, 2).task(1, 10, 20)), "other")
        self.assertRegex(self.tsw("stats", "log", other).stderr, "cut_preamble.*1 MiB")

    def test_legion_declarations(self):
        log = Log()
        for number in range(1, 30):
            log.task(number, 10 * number, 10 * number + 5, task_id=1)
        for number, size, fault in [
            (4095, 65536, "unknown_record"),
            (4096, 4, "corrupt_stretch"),
            (99, 65537, "corrupt_stretch"),
        ]:
            log.records.insert(20, number.to_bytes(4, "little") + b"\xff" * size)
            declared = b"\nNew {id:%d, a:unsigned:%d}\n" % (number, size)
            run = self.analyze(self.file(finished(log).replace(b"\n", declared, 1)))
            self.assertEqual(faults(run), {fault: 1})
            del log.records[20], log.records[-1]

    def test_legion_record(self):
        log = Log().add("TaskKind", task_id=9, name="x" * (17 * MIB))
        for number in range(1, 30):
            log.task(number, 10 * number, 10 * number + 5, task_id=1)
        run = self.analyze(self.file(finished(log)))
        self.assertEqual(faults(run).get("corrupt_stretch"), 1)
        self.assertEqual([row["count"] for row in rows(run, "results/kinds")], [29])

    def test_legion_time(self):
        run = self.analyze(self.file(finished(Log().task(1, 10, 2**58 - 1).task(2, 20, 2**58))))
        self.assertEqual(faults(run).get("unset_time"), 1)
        self.assertEqual(rows(run, "results/kinds")[0]["total_ns"], 2**58 - 11)

    def test_legion_nodes(self):
        run = self.analyze(self.file(finished(Log(65535, 2**32 - 1).task(1, 10, 20))))
        self.assertEqual({row["node"] for row in rows(run, "results/processors")}, {65535})
        self.assertEqual(faults(run)["missing_node"], 65535)

    def test_legion_call_depth(self):
        log = Log().task(1, 1, 10**6)
        for depth in range(20000):
            call = {"start": 2 + depth, "stop": 10**6 - 1 - depth, "fevent": event(1)}
            log.add("MapperCallInfo", kind=1, proc_id=processor(0), **call)
        run = self.analyze(self.file(finished(log)))
        self.assertEqual(faults(run).get("call_outside_task"), 19000)

    def test_settings(self):
        long = self.file("label = a=" + "x" * 200, "long.ini")
        self.assert_refused("long.ini:1: .*196 bytes", HEAP, "--config", long, code=2)
        self.assert_refused("1 MiB", HEAP, "--config", "/dev/zero", code=2)
        done = self.tsw("compare", HEAP, HEAP, "--rules", "/dev/zero", code=2)
        self.assertIn("1 MiB", done.stderr)
        self.assert_refused("1 to 1024", HEAP, "-j", 1025, code=2)
        self.assert_refused("a time", HEAP, "--start-trim", f"{2**60 + 1}ns", code=2)
        self.assert_refused("list:1: .*no path", "@" + self.file("x" * 5000, "list"))

    def test_stored_columns(self):
        for claimed in (2**31 - 1, 10**12):
            run = self.analyze(HEAP)
            with h5py.File(run, "r+") as file:
                table = file["results/heap_snapshots"]
                for name, dtype in [(name, column.dtype) for name, column in table.items()]:
                    del table[name]
                    table.create_dataset(name, (claimed,), dtype, chunks=(1024,))
            self.assertRegex(
                self.tsw("stats", run, code=3).stderr, "claims more cells than it stores"
            )


if __name__ == "__main__":
    main()
