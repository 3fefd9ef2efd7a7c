"""Waits between threads, on small traces whose answers follow by arithmetic."""

from harness import Case, main
from otf2_traces import COMM_LOCATIONS, OPENMP, PTHREAD, Trace, needs_otf2
from waiting import causes, columns, path, waits

BARRIER_ROLE, TASK_ROLE, TASK_WAIT_ROLE = 15, 20, 22


@needs_otf2
class Threads(Case):
    def test_team_barrier_and_lock(self):
        t = Trace(self.dir / "trace", [[0, 1]])
        t.group([0, 1], COMM_LOCATIONS, OPENMP)
        team = t.communicator([0, 1], paradigm=OPENMP)
        t.region("gate", role=15, paradigm=OPENMP)
        t.enter(0, 0, "serial")
        t.event(0, 100, "ThreadFork", OPENMP, 2)
        for thread, (held, freed) in enumerate(((120, 300), (300, 700))):
            t.event(thread, 100, "ThreadTeamBegin", team)
            t.enter(thread, 100, "parallel")
            t.visit(
                thread, 110 + 20 * thread, held, "lock", ("ThreadAcquireLock", OPENMP, 5, thread)
            )
            t.visit(thread, held, freed, "guarded", ("ThreadReleaseLock", OPENMP, 5, thread))
            t.visit(thread, freed, 700, "gate")
            t.leave(thread, 700, "parallel")
            t.event(thread, 700, "ThreadTeamEnd", team)
        t.leave(0, 750, "serial")
        run = self.analyze(t.close())
        self.assertEqual(
            waits(run), {("lock", 0): 170, ("omp_barrier", 0): 400, ("omp_idle", 0): 100 + 50}
        )
        self.assertEqual(
            dict(columns(run, "results/critical_profile", "name", "time_ns")),
            {"serial": 150, "parallel": 10, "lock": 10, "guarded": 580},
        )

    def test_path_runs_through_a_joined_thread(self):
        t = Trace(self.dir / "trace", [[0, 1, 2]])
        t.group([0, 1, 2], COMM_LOCATIONS, PTHREAD)
        threads = t.communicator([0, 1, 2], paradigm=PTHREAD)
        t.enter(0, 0, "main")
        for thread, stop in ((1, 500), (2, 550)):
            t.event(0, 50 * thread, "ThreadCreate", threads, thread)
            t.event(thread, 50 * thread, "ThreadBegin", threads, thread)
            t.visit(thread, 50 * thread, stop, f"worker{thread}")
            t.event(thread, stop, "ThreadEnd", threads, thread)
        t.visit(0, 200, 600, "join", ("ThreadWait", threads, 1))
        t.leave(0, 600, "main")
        run = self.analyze(t.close())
        self.assertEqual(waits(run), {("thread", 0): 300})
        self.assertEqual(
            dict(columns(run, "results/critical_profile", "name", "time_ns")),
            {"main": 50, "worker1": 450, "join": 100},
        )

    def test_a_team_whose_barrier_is_not_logged(self):
        t = Trace(self.dir / "trace", [[0, 1]])
        t.group([0, 1], COMM_LOCATIONS, OPENMP)
        team = t.communicator([0, 1], paradigm=OPENMP)
        t.enter(0, 0, "main")
        t.event(0, 100, "ThreadFork", OPENMP, 2)
        for thread, stop in enumerate((200, 600)):
            t.event(thread, 100, "ThreadTeamBegin", team)
            t.visit(thread, 100, stop, f"part{thread}")
            t.event(thread, stop, "ThreadTeamEnd", team)
        t.event(0, 600, "ThreadJoin", OPENMP)
        t.leave(0, 700, "main")
        run = self.analyze(t.close())
        self.assertEqual((waits(run)["thread", 0], path(run)), (400, {"main": 200, "part1": 500}))

    def test_a_condition_that_is_logged_only_as_calls(self):
        t = Trace(self.dir / "trace", [[0, 1]])
        t.visit(0, 10, 320, "pthread_cond_wait")
        t.visit(1, 0, 300, "produce")
        t.visit(1, 300, 310, "pthread_cond_signal")
        run = self.analyze(t.close())
        self.assertEqual(waits(run), {("thread", 0): 290})
        self.assertEqual(causes(run), [("thread", "inferred")])
        self.assertEqual(path(run), {"produce": 300, "pthread_cond_wait": 20})


@needs_otf2
class Tasks(Case):
    def team(self, size):
        """All threads are within a team from time 0."""
        self.t = t = Trace(self.dir / "trace", [list(range(size))])
        t.group(range(size), COMM_LOCATIONS, OPENMP)
        self.id = t.communicator(range(size), paradigm=OPENMP)
        for name, role in (("gate", BARRIER_ROLE), ("join", TASK_WAIT_ROLE)):
            t.region(name, role, OPENMP)
        t.event(0, 0, "ThreadFork", OPENMP, size)
        for thread in range(size):
            t.event(thread, 0, "ThreadTeamBegin", self.id)
            t.enter(thread, 0, "parallel")
        return t

    def create(self, time, number):
        self.t.event(0, time, "ThreadTaskCreate", self.id, 0, number)

    def task(self, thread, start, stop, number):
        self.t.region(f"task{number}", TASK_ROLE, OPENMP)
        self.t.event(thread, start, "ThreadTaskSwitch", self.id, 0, number)
        self.t.visit(thread, start, stop, f"task{number}")
        self.t.event(thread, stop, "ThreadTaskComplete", self.id, 0, number)

    def finish(self, time):
        for thread in self.t.counts:
            self.t.leave(thread, time, "gate")
            self.t.leave(thread, time, "parallel")
        return self.analyze(self.t.close())

    def test_the_path_goes_from_a_taskwait_through_the_last_child_to_its_creator(self):
        t = self.team(3)
        t.visit(0, 0, 100, "prepare")
        for thread, stop in ((1, 600), (2, 300)):
            self.create(100, thread)
            t.enter(thread, 0, "gate")
            self.task(thread, 100, stop, thread)
        t.visit(0, 150, 600, "join")
        t.visit(0, 600, 700, "after")
        t.enter(0, 700, "gate")
        run = self.finish(700)
        self.assertEqual(
            waits(run), {("omp_task", 0): 450 + 2 * 100, ("omp_barrier", 0): 100 + 400}
        )
        self.assertEqual(path(run), {"prepare": 100, "task1": 500, "after": 100})

    def test_a_task_that_an_idle_thread_takes_up_late_depended_on_another(self):
        t = self.team(2)
        for thread in (0, 1):
            self.create(0, thread + 1)
            t.enter(thread, 0, "gate")
        self.task(0, 0, 400, 1)
        self.task(1, 405, 700, 2)
        self.assertEqual(path(self.finish(700)), {"task1": 400, "gate": 5, "task2": 295})


if __name__ == "__main__":
    main()
