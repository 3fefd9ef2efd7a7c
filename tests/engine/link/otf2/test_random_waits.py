"""Records in an order that no program could produce still give waits that fit the model."""

import json
import random

from harness import Case, main, rows
from otf2_traces import COMM_LOCATIONS, NONE, OPENMP, Trace, needs_otf2

CALLS = [
    "MPI_Init",
    "MPI_Finalize",
    "MPI_Recv",
    "MPI_Ssend",
    "MPI_Test",
    "MPI_Test",
    "MPI_Iprobe",
    "MPI_Probe",
    "MPI_Wait",
    "MPI_Waitall",
    "MPI_Iallreduce",
    "MPI_Comm_dup",
    "MPI_Win_post",
    "MPI_Win_start",
    "MPI_Win_complete",
    "GOMP_barrier",
    "GOMP_taskwait",
    "omp_set_lock",
    "omp_unset_lock",
    "pthread_create",
    "pthread_join",
    "sem_wait",
    "sem_post",
    "work",
    "cuLaunchKernel",
    "cuCtxSynchronize",
    "cuStreamQuery",
    "cuMemcpy",
]
CALLS += ["OpenMP parallel", "OpenMP implicit task", "OpenMP task", "!$omp target"]
PROCESSES = [[0, 1, 2, 3], [4, 5], [6]]


def write(folder, seed):
    choose = random.Random(seed)
    pick = choose.randrange
    t = Trace(folder, PROCESSES, streams=(2, 3))
    t.group([0, 1], COMM_LOCATIONS, OPENMP)
    team = t.communicator([0, 1], paradigm=OPENMP)
    bridge = t.new("InterComm", 0, t.group([0]), t.group([1, 2]), 0, 0, sort="Comm")
    window, group = t.new("RmaWin", 0, 0, 0), t.group([0, 2])

    def record():
        message = pick(3), 0, pick(2), 1 << pick(20)
        root = choose.choice((0, 1, NONE, NONE - 1, NONE - 2))
        collective = pick(18), choose.choice((0, 0, bridge)), root, 8, 8 * pick(2)
        return choose.choice(
            [
                ("MpiSend", *message),
                ("MpiRecv", *message),
                ("MpiIsend", *message, pick(3)),
                ("MpiIrecv", *message, pick(3)),
                ("MpiIrecvRequest", pick(3)),
                ("MpiIsendComplete", pick(3)),
                ("MpiCollectiveBegin",),
                ("MpiCollectiveEnd", *collective),
                ("RmaGroupSync", 1, window, group),
                ("RmaRequestLock", window, pick(2), 0, pick(2)),
                ("RmaReleaseLock", window, pick(2), 0),
                ("ThreadFork", OPENMP, 2),
                ("ThreadTeamBegin", team),
                ("ThreadTeamEnd", team),
                (choose.choice(("ThreadAcquireLock", "ThreadReleaseLock")), OPENMP, pick(2), 0),
                (choose.choice(("ThreadTaskCreate", "ThreadTaskSwitch")), team, 0, pick(3)),
                (choose.choice(("ThreadCreate", "ThreadBegin", "ThreadWait")), team, pick(2)),
            ]
        )

    for location in t.counts:
        time, stack = 0, []
        for _ in range(400):
            time += choose.choice((0, 0, 1, 30, 300))
            if pick(3) == 0:
                t.event(location, time, *record())
            elif stack and pick(5) < 3:
                t.leave(location, time, stack.pop(-1 if pick(10) else 0))
            else:
                stack.append(choose.choice(CALLS))
                t.enter(location, time, stack[-1])
    return t.close()


@needs_otf2
class Random(Case):
    def check(self, anchor):
        run = self.analyze(anchor)
        spans, waits = rows(run, "trace/spans"), rows(run, "trace/waits")
        self.assertGreater(len(waits), 20)
        free_ns = {}
        for wait in waits:
            span = spans[wait["span"]]
            times = [span["start_ns"], wait["start_ns"], wait["ready_ns"], span["stop_ns"]]
            self.assertEqual(times, sorted(times))
            self.assertLessEqual(free_ns.get(span["track"], 0), wait["start_ns"])
            free_ns[span["track"]] = wait["stop_ns"]
        self.tsw("verify", run)
        said = json.loads(self.tsw("whatif", anchor, "--scale", "work=1", "--json").stdout)
        self.assertEqual(said["predicted_ns"], said["observed_ns"])

    def test_seeds(self):
        for seed in range(4):
            with self.subTest(seed=seed):
                self.check(write(self.dir / f"trace{seed}", seed))


if __name__ == "__main__":
    main()
