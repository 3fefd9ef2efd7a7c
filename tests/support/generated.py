"""Generated Legion runs, and what the tests at scale and on many ranks share."""

import json
import os
import shutil
import signal
import subprocess
import time
import unittest
import zlib
from collections import Counter

from harness import BUILD, Case, attributes, faults, rows

MPI_PROGRAM = BUILD / "tracesweep-mpi"
needs_mpi = unittest.skipUnless(MPI_PROGRAM.exists() and shutil.which("mpirun"), "no MPI")

# For Open MPI. Ranks outnumber the cores, and one that spins keeps the others from working. The
# leak checker is off because MPI keeps memory at exit in modules that it has already unloaded.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_btl_vader_single_copy_mechanism": "none",
    "OMP_WAIT_POLICY": "passive",
    "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0",
}

PREAMBLE = (
    b"FileType: BinaryLegionProf v: 1.0\n"
    b"Padding {id:0, nothing:unsigned:4}\n"
    b"MetaDesc {id:1, kind:unsigned:4, name:string:-1}\n"
    b"MetaInfo {id:2, op_id:UniqueID:8, lg_id:unsigned:4, proc_id:ProcID:8, create:timestamp_t:8, "
    b"ready:timestamp_t:8, start:timestamp_t:8, stop:timestamp_t:8}\n\n"
)


def generate(folder, *options):
    """Writes a run into the folder, and returns the folder."""
    subprocess.run([BUILD / "generate-legion", *map(str, options), folder], check=True)
    return folder


def write_endless(path, head, unit, mib):
    """A small gzip file that inflates to `head`, and then to `unit` again and again."""
    packer = zlib.compressobj(wbits=31)
    start = packer.compress(head) + packer.flush(zlib.Z_FULL_FLUSH)
    block = packer.compress(unit * (2**20 // len(unit))) + packer.flush(zlib.Z_FULL_FLUSH)
    path.write_bytes(start + block * mib)
    return path


def write_slow_log(path):
    """A log that takes many seconds to read, and no memory."""
    return write_endless(path, PREAMBLE, bytes(8), 20000)


def wait_until(condition, what):
    deadline = time.monotonic() + 120
    while not (outcome := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}")
        time.sleep(0.002)
    return outcome


def temporaries(folder):
    return list(folder.glob(".tracesweep-*"))


def facts(path):
    return {row["key"]: row["value"] for row in rows(path, "run/facts")}


def summed(table, key, column):
    totals = Counter()
    for row in table:
        totals[key(row)] += row[column]
    return totals


def family(row):
    """The answers count the kinds named kernel#... as one."""
    return row["name"].partition("#")[0]


class GeneratedCase(Case):
    def start(self, *command):
        """Starts a process, which is ended with the test if it is still there."""
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=self.dir,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.addCleanup(process.communicate)
        self.addCleanup(process.send_signal, signal.SIGCONT)
        self.addCleanup(process.terminate)
        return process

    def assert_right(self, output, folder):
        """Checks an analysis against the answers of the generated run in `folder`."""
        expected = json.loads((folder / "expected.json").read_text())
        root = attributes(output)
        self.assertEqual((root["records"], root["complete"]), (expected["records"], 1))
        self.assertEqual(faults(output), {})

        tasks = [row for row in rows(output, "results/kinds") if row["category"] == "task"]
        for column in ("count", "total_ns"):
            wanted = {name: task[column] for name, task in expected["tasks"].items()}
            self.assertEqual(summed(tasks, family, column), wanted)
        for table, column, key in (
            ("processors", "busy_ns", "processor_busy_ns"),
            ("memories", "peak_bytes", "memory_peak_bytes"),
        ):
            found = {hex(row["id"]): row[column] for row in rows(output, f"results/{table}")}
            self.assertTrue(found == expected[key], f"{key} differs")
        for table, column, key in (
            ("channels", "count", "copies"),
            ("channels", "bytes", "copied_bytes"),
            ("messages", "count", "messages"),
        ):
            total = sum(row[column] for row in rows(output, f"results/{table}"))
            self.assertEqual(total, expected[key], key)

        profile = summed(rows(output, "results/critical_profile"), family, "time_ns")
        critical = expected["critical_tasks_ns"]
        self.assertEqual({name: profile[name] for name in critical}, critical)
