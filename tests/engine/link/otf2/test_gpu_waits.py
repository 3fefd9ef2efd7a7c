"""Waits between a host and its accelerator streams."""

from harness import CORPUS, DATA, Case, main, needs_corpus, rows
from otf2_traces import Trace, needs_otf2
from waiting import causes, path, waits

MS = 10**6
HOST, FIRST, SECOND = 0, 1, 2


@needs_otf2
class Small(Case):
    def start(self):
        t = Trace(self.dir / "trace", [[HOST, FIRST, SECOND]], streams=(FIRST, SECOND))
        t.enter(HOST, 0, "main")
        return t

    def finish(self, t, time):
        t.leave(HOST, time, "main")
        return self.analyze(t.close())

    def test_kernels_that_queue_on_a_stream(self):
        t = self.start()
        t.visit(HOST, 10, 20, "cudaLaunchKernel")
        t.visit(HOST, 20, 30, "cudaLaunchKernel")
        t.visit(FIRST, 20, 400, "first")
        t.visit(FIRST, 400, 900, "second")
        t.visit(HOST, 50, 910, "cudaDeviceSynchronize")
        run = self.finish(t, 910)
        self.assertEqual(waits(run), {("gpu", 0): 850})
        calls = {"main": 10, "cudaLaunchKernel": 10, "cudaDeviceSynchronize": 10}
        self.assertEqual(path(run), {**calls, "first": 380, "second": 500})

    def test_a_kernel_that_was_launched_late(self):
        t = self.start()
        t.visit(HOST, 0, 10, "hipLaunchKernel")
        t.visit(FIRST, 10, 100, "first")
        t.visit(HOST, 10, 500, "prepare")
        t.visit(HOST, 500, 510, "hipLaunchKernel")
        t.visit(FIRST, 510, 700, "second")
        t.visit(HOST, 510, 800, "hipMemcpy")
        self.assertEqual(
            path(self.finish(t, 800)),
            {"hipLaunchKernel": 20, "prepare": 490, "second": 190, "hipMemcpy": 100},
        )

    def test_a_kernel_that_waits_for_another_stream(self):
        t = self.start()
        t.visit(HOST, 0, 10, "cuLaunchKernel")
        t.visit(HOST, 10, 20, "cuLaunchKernel")
        t.visit(FIRST, 10, 400, "producer")
        t.visit(SECOND, 400, 600, "consumer")
        t.visit(HOST, 20, 600, "cuCtxSynchronize")
        self.assertEqual(
            path(self.finish(t, 600)), {"cuLaunchKernel": 10, "producer": 390, "consumer": 200}
        )

    def test_a_launch_without_a_kernel_does_not_shift_the_later_ones(self):
        t = self.start()
        t.visit(HOST, 0, 10, "cuLaunchKernel")
        t.visit(HOST, 10, 20, "cuCtxSynchronize")
        t.visit(HOST, 20, 500, "prepare")
        t.visit(HOST, 500, 510, "cuLaunchKernel")
        t.visit(FIRST, 510, 700, "kernel")
        t.visit(HOST, 510, 700, "cuCtxSynchronize")
        self.assertEqual(path(self.finish(t, 700))["prepare"], 480)

    def test_a_kernel_that_ends_during_an_asynchronous_copy_holds_nobody_up(self):
        t = self.start()
        t.visit(HOST, 0, 10, "cuLaunchKernel")
        t.visit(FIRST, 10, 405, "kernel")
        t.visit(HOST, 10, 400, "work")
        t.visit(HOST, 400, 406, "cuMemcpyHtoDAsync_v2")
        run = self.finish(t, 500)
        self.assertEqual((waits(run), path(run)["work"]), ({}, 390))

    def test_a_loop_of_queries_is_a_wait(self):
        t = self.start()
        t.visit(HOST, 0, 10, "cudaLaunchKernel")
        t.visit(FIRST, 10, 350, "kernel")
        for time in (100, 200, 300, 400):
            t.visit(HOST, time, time + 10, "cudaStreamQuery")
        run = self.finish(t, 500)
        self.assertEqual((waits(run), path(run)["kernel"]), ({("gpu", 0): 250}, 340))


@needs_otf2
class Recorded(Case):
    def test_a_stream_that_the_call_names(self):
        run = self.analyze(DATA / "cases" / "gpu-sync-cuda")
        self.assertEqual((path(run)["kernel_a"], path(run)["cuStreamSynchronize"]), (80 * MS, MS))
        self.assertIn(("gpu", "finished"), causes(run))
        self.assertNotIn("kernel_b", path(run))

    def test_an_event_that_names_no_stream(self):
        run = self.analyze(DATA / "cases" / "gpu-sync-hip")
        self.assertEqual(path(run)["heavy(float*)"], 70 * MS)
        self.assertEqual(set(causes(run)), {("gpu", "inferred")})

    @needs_corpus
    def test_public_traces(self):
        """These hosts wait for each kernel that they launch, so all of it is on the path."""
        run = self.analyze(CORPUS / "public/otf2/fastotf2-mi300")
        kernels = [
            r for r in rows(run, "results/regions") if r["name"].startswith(("heavy", "light"))
        ]
        self.assertEqual(len(kernels), 2)
        for kernel in kernels:
            self.assertEqual(path(run)[kernel["name"]], kernel["inclusive_ns"])
        found = path(self.analyze(CORPUS / "public/otf2/casita-cloverleaf-openacc"))
        on_gpu = sum(ns for name, ns in found.items() if name.endswith("_gpu"))
        self.assertGreater(on_gpu, 10 * found["cuStreamSynchronize"])


if __name__ == "__main__":
    main()
