"""Limits, signals and logs that change: a run stops cleanly, and an old output stays as it was."""

import json
import os
import re
import resource
import shutil
import signal
import struct
import subprocess
import sys
from pathlib import Path

from generated import (
    PREAMBLE,
    GeneratedCase,
    facts,
    generate,
    temporaries,
    wait_until,
    write_endless,
    write_slow_log,
)
from harness import BUILD, DATA, PROGRAM, ROOT, attributes, main, rows

MASSIF_HEAD = b"desc: (none)\ncmd: a.out\ntime_unit: i\n"
ENDLESS = {
    "records": (PREAMBLE, struct.pack("<IQIQ4q", 2, 1, 0, 0x1D << 56, 1, 2, 3, 4)),
    "name": (PREAMBLE + struct.pack("<II", 1, 0), b"x"),
    "preamble": (PREAMBLE[:-2], b"x"),
    "lines": (b"", b"[0 - 7f00] {2}{legion_prof}: Prof Meta Info 1 0 1d00000000000000 1 2 3 4\n"),
    "snapshots": (
        MASSIF_HEAD,
        b"snapshot=0\ntime=0\nmem_heap_B=0\nmem_heap_extra_B=0\nmem_stacks_B=0\nheap_tree=empty\n",
    ),
}


class Stopping(GeneratedCase):
    def setUp(self):
        super().setUp()
        self.output = self.dir / "run.h5"
        self.output.write_text("old")

    def analysis(self, *arguments):
        return self.start(PROGRAM, "analyze", *arguments, "-f", "-o", self.output)

    def assert_untouched(self):
        self.assertEqual(self.output.read_bytes(), b"old")
        self.assertEqual(temporaries(self.dir), [])

    def test_a_run_that_will_not_fit_says_what_it_needs(self):
        logs = generate(self.dir / "logs", "--nodes", 4, "--records", 1e6)
        need_mib = int(facts(self.analyze(logs, "-j", 2))["peak_memory_bytes"]) / 2**20
        command = ("analyze", logs, "-j", 2, "-f", "-o", self.output, "--memory-limit")
        message = self.tsw(*command, "4M", code=3).stderr
        for words in ("not known yet", "--memory-limit", "--nodes", "tracesweep-mpi"):
            self.assertIn(words, message)
        message = self.tsw(*command, f"{0.7 * need_mib:.0f}M", code=3).stderr
        self.assert_untouched()
        estimate = re.search(r"about (\d+) MiB", message)
        self.assertTrue(estimate, message)
        self.assertLess(int(estimate[1]), 1.5 * need_mib)
        self.tsw(*command, f"{estimate[1]}M")

    def test_gzip_files_that_inflate_without_end(self):
        for name, (head, unit) in ENDLESS.items():
            with self.subTest(name):
                log = write_endless(self.dir / f"{name}.gz", head, unit, 300)
                process = self.analysis(log, "--memory-limit", "64M")
                message = process.stderr.read()
                self.assertEqual(process.wait(), 3, message)
                self.assertRegex(message, f"error: .*({name}.gz|memory)")
                self.assert_untouched()

    def test_signals_while_reading(self):
        log = write_slow_log(self.dir / "slow.gz")
        for number in (signal.SIGTERM, signal.SIGINT):
            process = self.analysis(log, "--progress")
            next(line for line in process.stderr if "read" in line)
            process.send_signal(number)
            self.assertEqual(process.wait(), -number)
            self.assert_untouched()

    def test_signals_while_writing(self):
        logs = generate(self.dir / "logs", "--nodes", 2, "--records", 1e6)
        for number in (signal.SIGTERM, signal.SIGINT):
            process = wait_until(lambda: self.caught_writing(logs), "a run to be caught writing")
            process.send_signal(number)
            process.send_signal(signal.SIGCONT)
            self.assertEqual(process.wait(), -number)
            self.assert_untouched()

    def partial_sizes(self, process):
        """The size of each output that the process has open; one may have no name yet."""
        try:
            links = Path(f"/proc/{process.pid}/fd").iterdir()
            return [fd.stat().st_size for fd in links if fd.readlink().parent == self.dir]
        except OSError:
            return []

    def caught_writing(self, logs):
        """An analysis, paused while its output is far from whole; None if it got away."""
        self.output.write_text("old")
        process = self.analysis(logs, "-j", 1)
        wait_until(lambda: self.partial_sizes(process) or process.poll() is not None, "the output")
        process.send_signal(signal.SIGSTOP)
        if any(size < 2**21 for size in self.partial_sizes(process)):
            return process
        process.send_signal(signal.SIGCONT)
        self.assertEqual(process.wait(), 0)
        return None

    def test_a_log_that_shrinks_is_an_error(self):
        log = self.dir / "shrinking.log"
        for access, place in (("mmap", "maps"), ("read", "io")):
            with self.subTest(access):
                log.write_bytes(PREAMBLE)
                os.truncate(log, 2**36)
                process = self.analysis(log, "--io", access)
                state = Path(f"/proc/{process.pid}/{place}")
                wait_until(lambda state=state: is_reading(state.read_text()), "it to be read")
                os.truncate(log, 4096)
                self.assertRegex(process.stderr.read(), "error: .*shrinking.log.* shr[au]nk")
                self.assertEqual(process.wait(), 3)
                self.assert_untouched()


def is_reading(state):
    """Whether /proc/PID/maps shows the log, or /proc/PID/io more bytes than start-up takes."""
    return "shrinking.log" in state or re.search(r"rchar: \d{8}", state)


def limit_address_space():
    resource.setrlimit(resource.RLIMIT_AS, (400 * 2**20, 400 * 2**20))


# A program that embeds the library. It prints its own decimal point before and after.
HOST = """
import ctypes, locale, sys
locale.setlocale(locale.LC_ALL, "")
print(locale.localeconv()["decimal_point"])
library, run = ctypes.CDLL(sys.argv[1]), ctypes.c_void_p()
library.tsw_options_new.restype = ctypes.c_void_p
options = ctypes.c_void_p(library.tsw_options_new())
assert library.tsw_options_set(options, b"threads", b"16") == 0
paths = (ctypes.c_char_p * 1)(sys.argv[2].encode())
assert library.tsw_run_open(paths, ctypes.c_size_t(1), options, ctypes.byref(run)) == 0
assert library.tsw_run_export(run, b"json", sys.argv[3].encode(), options) == 0
print(locale.localeconv()["decimal_point"])
"""


class Hosts(GeneratedCase):
    def embedded(self, output, preexec_fn=None, **variables):
        arguments = ("-c", HOST, BUILD / "libtracesweep.so", DATA / "legion/25.06-chain", output)
        options = {"env": os.environ | variables, "preexec_fn": preexec_fn}
        return self.tsw(*arguments, program=sys.executable, **options).stdout.split()

    def test_threads_that_cannot_start_are_done_without(self):
        logs = generate(self.dir / "logs", "--nodes", 2, "--steps", 20)
        limits = {"env": os.environ | {"OMP_STACKSIZE": "256M"}, "preexec_fn": limit_address_space}
        self.tsw("analyze", "-j", 16, logs, "-o", "few.h5", **limits)
        self.assertEqual(facts(self.dir / "few.h5")["threads"], "1")
        self.assert_same(self.dir / "few.h5", self.analyze(logs), "/results")
        self.assertEqual(
            len(self.embedded("run.json", limit_address_space, OMP_STACKSIZE="256M")), 2
        )

    def test_a_decimal_comma_stays_the_hosts_own(self):
        source = ["-i", "de_DE", "-f", "ISO-8859-1", self.dir / "comma"]
        if not shutil.which("localedef") or subprocess.call(["localedef", *source]) != 0:
            self.skipTest("no locale can be built")
        self.assertEqual(self.embedded("point.json", LC_ALL="C"), [".", "."])
        comma = self.embedded("comma.json", LOCPATH=str(self.dir), LC_ALL="comma")
        self.assertEqual(comma, [",", ","])
        point, comma = (
            json.loads((self.dir / f"{name}.json").read_text()) for name in ("point", "comma")
        )
        self.assertEqual(comma["results"], point["results"])


class Settings(GeneratedCase):
    def test_the_allocation_is_obeyed_and_recorded(self):
        logs = generate(self.dir / "logs", "--steps", 2)
        slurm = {"SLURM_JOB_ID": "77", "SLURM_CPUS_PER_TASK": "1", "SLURM_MEM_PER_NODE": "1600"}
        plain = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_NUM", "SLURM"))}
        self.tsw("analyze", logs, "-o", "run.h5", env=plain | slurm)
        wanted = {
            "slurm_job_id": "77",
            "threads": "1",
            "threads_from": "slurm",
            "memory_limit_bytes": str((1600 - 100 - 128) * 2**20),
            "memory_limit_from": "slurm",
        }
        found = facts(self.dir / "run.h5")
        self.assertEqual({key: found.get(key) for key in wanted}, wanted)

    def test_the_presets_do_what_they_say(self):
        logs = generate(self.dir / "logs", "--steps", 200)
        presets = ROOT / "configs" / "presets"
        made = {p.stem: self.analyze(logs, "--config", p) for p in presets.glob("*.ini")}
        self.assertEqual(rows(made["ci"], "trace/nodes"), [])
        categories = {row["category"] for row in rows(made["large-run"], "results/kinds")}
        self.assertEqual(categories, {"task", "meta_task", "copy"})
        self.assertEqual(attributes(made["steady-state"])["start_ns"], 10**9)
        overridden = self.analyze(
            logs, "--start-trim=1.1s", "--config", presets / "steady-state.ini"
        )
        self.assertEqual(attributes(overridden)["start_ns"], 11 * 10**8)


if __name__ == "__main__":
    main()
