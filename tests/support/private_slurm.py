"""A one-node Slurm on loopback, with its own munged, ports and state. It leaves nothing behind."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import unittest
from contextlib import ExitStack, contextmanager
from pathlib import Path

from generated import MPI_ENVIRONMENT, wait_until
from harness import BUILD

# The node claims more than the machine has, so that jobs of several ranks run side by side.
CONFIGURATION = """
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={home}/munge
StateSaveLocation={home}/state
SlurmdSpoolDir={home}/spool
SlurmctldPidFile={home}/slurmctld.pid
SlurmdPidFile={home}/slurmd.pid
TmpFS={home}
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=64 RealMemory=65536
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def free_ports():
    with socket.socket() as first, socket.socket() as second:
        first.bind(("127.0.0.1", 0))
        second.bind(("127.0.0.1", 0))
        return first.getsockname()[1], second.getsockname()[1]


class Slurm:
    def __init__(self, home):
        self.home = home
        self.daemons = []
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM", "SBATCH"))}
        path = f"{BUILD}:{os.environ['PATH']}:/usr/sbin"
        own = {"SLURM_CONF": f"{home}/slurm.conf", "PATH": path}
        self.environment = inherited | MPI_ENVIRONMENT | own

    def run(self, *command, cwd=None, env=None):
        return subprocess.run(
            list(map(str, command)),
            env=self.environment | (env or {}),
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=240,
            check=False,
        )

    def jobs(self, *selection):
        """The state and exit status of each job selected."""
        columns = "--Format=State,exit_code"
        listing = self.run("squeue", "--noheader", "--array", columns, *selection).stdout
        return [(state, int(status)) for state, status in map(str.split, listing.splitlines())]

    def start(self, stack, *command):
        with (self.home / "log").open("a") as log:
            daemon = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)
        stack.callback(daemon.wait)
        stack.callback(daemon.terminate)
        self.daemons.append(daemon)

    def await_daemons(self, ready):
        def settled():
            if any(daemon.poll() is not None for daemon in self.daemons):
                raise unittest.SkipTest(
                    f"Slurm cannot run here:\n{(self.home / 'log').read_text()}"
                )
            return ready()

        wait_until(settled, "Slurm to start")

    def drain(self):
        self.run("scancel", "--partition=all")
        wait_until(lambda: not self.jobs(), "the last jobs to end")


@contextmanager
def private_slurm():
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        slurm = Slurm(home)
        for program in ("munged", "slurmctld", "slurmd", "sbatch"):
            if not shutil.which(program, path=slurm.environment["PATH"]):
                raise unittest.SkipTest(f"no {program}")
        host = socket.gethostname().partition(".")[0]
        text = CONFIGURATION.format(
            host=host, ports=free_ports(), user=getpass.getuser(), home=home
        )
        (home / "slurm.conf").write_text(text)
        (home / "state").mkdir()
        (home / "spool").mkdir()
        (home / "munge.key").touch(mode=0o600)
        (home / "munge.key").write_bytes(os.urandom(128))
        home.chmod(0o711)

        files = [f"--{name}-file={home}/munge.{name}" for name in ("key", "pid", "seed")]
        slurm.start(stack, "munged", "--foreground", f"--socket={home}/munge", *files)
        slurm.await_daemons((home / "munge").exists)
        slurm.start(stack, "slurmctld", "-D")
        slurm.await_daemons((home / "state" / "clustername").exists)
        slurm.start(stack, "slurmd", "-D")
        slurm.await_daemons(lambda: slurm.run("sinfo", "-h", "-o%T").stdout.strip() == "idle")
        stack.callback(slurm.drain)
        yield slurm
