"""`tracesweep whatif`: on small logs whose answers are arithmetic, and against real reruns."""

import json
import sys

from harness import CORPUS, DATA, PROGRAM, ROOT, Case, attributes, main, needs_corpus, rows
from legion_log import UTILITY, Log, barrier, event, processor
from otf2_traces import ALLREDUCE, MPI, Trace, needs_otf2

sys.path.append(str(ROOT / "bench"))
import whatif_accuracy

MS = 10**6
CHAIN = DATA / "reruns/legion/chain-base-a"
STENCIL = DATA / "reruns/legion/stencil-base-a"
OTF2 = DATA / "reruns/otf2"


def on_path(prediction):
    return {row["name"]: row["time_ns"] for row in prediction["critical_profile"]}


def slack(prediction):
    return {row["name"]: row["least_ns"] for row in prediction["slack"]}


def gains(prediction):
    found = prediction["opportunities"]
    return {row["name"]: (row["gain_half_ns"], row["gain_all_ns"]) for row in found}


class Predicting(Case):
    def whatif(self, run, *scales, flags=()):
        options = [word for scale in scales for word in ("--scale", scale)]
        return json.loads(self.tsw("whatif", run, "--json", *options, *flags).stdout)

    def predicted(self, run, *scales, flags=()):
        return self.whatif(run, *scales, flags=flags)["predicted_ns"]

    def gain(self, run, *scales, flags=()):
        return self.whatif(run, *scales, flags=flags)["gain_ns"]


class LegionEdges(Predicting):
    def log(self, node=0, nodes=1):
        """Has CPUs 0 to 2 and the utility processor 3. Meta task 2 is named `serve`."""
        log = Log(node, nodes).add("ProcDesc", proc_id=processor(2, node), kind=2)
        log.add("ProcDesc", proc_id=processor(3, node), kind=UTILITY)
        return log.add("MetaDesc", kind=2, name="serve")

    def join(self):
        """c waits for a, of 100 ns, and for b, of 60 ns, and is ready 10 ns after the last."""
        log = self.log().task(1, 0, 100).task(2, 0, 60, proc_id=processor(1))
        log.add("EventMergerInfo", result=event(9), pre0=event(1), pre1=event(2))
        return log.task(3, 110, 150, create=0, critical=event(9), proc_id=processor(2))

    def test_another_chain_takes_over(self):
        run = self.join().save(self.dir)
        self.assertEqual(self.predicted(run, "a=0.8"), 130)
        faster = self.whatif(run, "a=0.1")
        self.assertEqual((faster["observed_ns"], faster["predicted_ns"]), (150, 110))
        self.assertEqual(on_path(faster), {"b": 60, "(runtime)": 10, "c": 40})
        self.assertEqual(slack(faster), {"a": 50, "b": 0, "c": 0})
        self.assertEqual(self.predicted(run, "b=3"), 230)
        self.assertEqual(self.predicted(run, "a=0.1", "b=0.5"), 80)
        self.assertEqual(self.predicted(run, "[ab]=0.5", "a=0.5"), 80)
        self.assertEqual(self.predicted(run, flags=["--ideal", "runtime"]), 140)

    def test_opportunities_are_ranked_by_their_gain(self):
        ranked = self.whatif(self.join().save(self.dir))
        expected = {"a": (40, 40), "c": (20, 40), "ideal runtime": (5, 10), "b": (0, 0)}
        self.assertEqual({name: gains(ranked)[name] for name in expected}, expected)
        self.assertEqual([row["name"] for row in ranked["opportunities"][:2]], ["a", "c"])
        self.assertEqual(slack(ranked), {"a": 0, "b": 40, "c": 0})

    def test_a_queue_moves_with_the_work_that_holds_the_processor(self):
        run = self.log().task(1, 0, 100).task(2, 105, 125, ready=0).save(self.dir)
        self.assertEqual(self.predicted(run, "a=0.5"), 75)
        self.assertEqual(self.predicted(run, "a=2"), 225)

    def test_a_launch_moves_with_its_place_in_the_creator(self):
        log = self.log().task(1, 0, 100)
        log.task(2, 40, 240, creator=event(1), proc_id=processor(1))
        self.assertEqual(self.predicted(log.save(self.dir), "a=0.5"), 220)

    def test_an_unexplained_wait_keeps_its_length_not_its_time(self):
        log = self.log().task(1, 0, 300).wait(1, 100, 200, 200, on=event(77))
        prediction = self.whatif(log.save(self.dir), "a=0.5")
        self.assertEqual((prediction["predicted_ns"], prediction["unexplained_ns"]), (200, 100))

    def test_a_wait_shrinks_with_what_it_waits_for(self):
        log = self.log().task(1, 0, 300).wait(1, 50, 200, 200, on=event(2))
        run = log.task(2, 0, 200, proc_id=processor(1)).save(self.dir)
        self.assertEqual(self.predicted(run, "b=0.5"), 200)
        self.assertEqual(self.predicted(run, "b=0"), 150)

    def test_every_arrival_at_a_barrier_counts(self):
        log = self.log().task(1, 0, 100).task(2, 0, 60, proc_id=processor(1))
        for task, performed in ((1, 100), (2, 60)):
            log.add(
                "BarrierArrivalInfo", result=barrier(1), fevent=event(task), performed=performed
            )
        log.task(3, 100, 120, create=0, critical=barrier(1), proc_id=processor(2))
        self.assertEqual(self.predicted(log.save(self.dir), "a=0"), 80)

    def test_a_utility_processor_does_not_tie_chains_together(self):
        log = self.log().task(1, 0, 100).task(2, 0, 105, proc_id=processor(1))
        serve = {"lg_id": 2, "proc_id": processor(3), "create": 0}
        log.timed("MetaInfo", 100, 110, critical=event(1), fevent=event(11), **serve)
        log.timed("MetaInfo", 110, 120, ready=105, critical=event(2), fevent=event(12), **serve)
        log.task(3, 120, 1120, create=0, critical=event(12), proc_id=processor(1))
        run = log.save(self.dir)
        self.assertEqual(self.predicted(run, "a=5"), 1115)
        self.assertEqual(self.predicted(run, "b=0"), 1010)

    def two_nodes(self, arrival):
        """a sends a message at 100, whose handler launches b on node 1."""
        self.log(0, 2).task(1, 0, 100).save(self.dir)
        log = self.log(1, 2)
        handler = {"lg_id": 1, "proc_id": processor(3, 1), "fevent": event(5, 1)}
        log.timed("MessageInfo", arrival, arrival + 10, spawn=100, creator=event(1), **handler)
        log.task(2, arrival + 10, arrival + 110, creator=event(5, 1)).save(self.dir)
        return self.dir

    def test_an_ideal_network_and_a_choice_of_nodes(self):
        run = self.two_nodes(arrival=130)
        self.assertEqual(self.gain(run, flags=["--ideal", "network"]), 30)
        self.assertEqual(self.gain(run, flags=["--ideal", "network", "--ideal", "runtime"]), 40)
        self.assertEqual(self.gain(run, "[ab]=0.5@1"), 50)
        self.assertEqual(self.gain(run, "[ab]=0.5@0-1"), 100)
        self.assertIn("node 0", self.tsw("whatif", run, "--scale", "a=2@1", code=2).stderr)

    def test_a_message_that_seems_to_arrive_early_still_depends_on_its_sender(self):
        run = self.two_nodes(arrival=90)
        self.assertEqual(self.gain(run, "a=2", flags=["--no-clock-correction"]), -90)

    def rounds(self, long_calls):
        """Each of two processors runs six calls of 100 ns; one of them lasts as given."""
        log = self.log()
        for cpu, (start, stop) in enumerate(long_calls):
            times = [(start, stop)] + [(stop + 100 * i, stop + 100 * i + 100) for i in range(5)]
            for call, (begin, end) in enumerate(times):
                log.task(10 + 10 * cpu + call, begin, end, task_id=1, proc_id=processor(cpu))
        return log.save(self.dir)

    def test_a_stall_is_not_scaled_but_a_long_call_is(self):
        stalled = self.whatif(self.rounds([(0, 1000), (40, 1000)]), "a=0.5")
        self.assertEqual((stalled["gain_ns"], stalled["stalled_ns"]), (300, 900 + 860))
        busy = self.whatif(self.rounds([(0, 1000), (40, 1040)]), "a=0.5")
        self.assertEqual((busy["gain_ns"], busy["stalled_ns"]), (750, 0))


@needs_otf2
class Otf2Edges(Predicting):
    def trace(self, ranks):
        trace = Trace(self.dir / "trace", [[rank] for rank in range(ranks)])
        for name in ("MPI_Send", "MPI_Recv", f"MPI_Op{ALLREDUCE}"):
            trace.region(name, paradigm=MPI)
        return trace

    def test_a_receive_that_did_not_wait_comes_to_wait(self):
        trace = self.trace(2)
        trace.visit(0, 0, 50, "pack")
        trace.send(0, 50, 52, to=1)
        trace.visit(1, 0, 100, "solve")
        trace.receive(1, 100, 110, source=0)
        trace.visit(1, 110, 200, "unpack")
        run = trace.close()
        slower = self.whatif(run, "pack=4")
        self.assertEqual(slower["predicted_ns"], 300)
        self.assertEqual(on_path(slower), {"pack": 200, "MPI_Recv": 10, "unpack": 90})
        self.assertEqual(self.predicted(run, "solve=0"), 150)
        self.assertEqual(self.predicted(run, flags=["--ideal", "network"]), 190)
        self.assertEqual(slack(self.whatif(run))["pack"], 50)

    def test_collectives_that_take_no_time_and_an_imbalance_that_moves(self):
        trace = self.trace(3)
        for step in range(3):
            for rank in range(3):
                start, busy = 100 * step, 100 if rank == step else 40
                trace.visit(rank, start, start + busy, "work")
                trace.collective(rank, start + busy, start + 100, ALLREDUCE)
                trace.collective(rank, start + 100, start + 100, ALLREDUCE)
        run = trace.close()
        self.assertEqual(self.predicted(run, "work=0@0"), 240)
        self.assertEqual(self.predicted(run, "work=5@2"), 900)
        self.assertEqual(gains(self.whatif(run))["even load"], (60, 120))

    def test_nested_work_is_scaled_only_by_a_pattern(self):
        trace = self.trace(1)
        trace.enter(0, 0, "solve")
        trace.visit(0, 20, 100, "operator=")
        trace.leave(0, 100, "solve")
        run = trace.close()
        self.assertEqual(self.predicted(run, "solve=0.5"), 90)
        self.assertIn("nested in it", self.tsw("whatif", run, "--scale", "solve=0.5").stdout)
        self.assertEqual(self.predicted(run, "*solve/*=0.5"), 60)
        self.assertEqual(self.predicted(run, " operator= = 0.5"), 60)

    def test_a_region_without_time_of_its_own_is_no_mistake(self):
        trace = self.trace(1)
        trace.enter(0, 0, "main")
        trace.visit(0, 0, 100, "solve")
        trace.leave(0, 100, "main")
        printed = self.tsw("whatif", trace.close(), "--scale", "main=0.5").stdout
        self.assertIn("no gain", printed)
        self.assertIn("no running time of its own", printed)

    def test_planted_waits_of_every_sort_go_with_their_cause(self):
        """18 late regions of 200 ms, as the run's program has them."""
        gain = self.gain(OTF2 / "waits-all", "late_*=0.5")
        self.assertAlmostEqual(gain, 18 * 100 * MS, delta=20 * MS)

    def test_idle_threads_and_kernels_do_not_hold_a_gain_back(self):
        serial = self.gain(OTF2 / "hybrid-serial", "serial_part=0")
        self.assertAlmostEqual(serial, 300 * MS, delta=5 * MS)
        self.assertEqual(self.gain(DATA / "cases/gpu-sync-cuda", "kernel_a=0.5"), 40 * MS)

    def test_even_load_of_a_slow_rank(self):
        """20 steps in which one of four ranks has 20 ms more."""
        slow = gains(self.whatif(OTF2 / "halo-slow-rank"))["even load"][1]
        self.assertAlmostEqual(slow, 20 * 15 * MS, delta=10 * MS)
        self.assertLess(gains(self.whatif(OTF2 / "halo-even-a"))["even load"][1], 10 * MS)


class Recordings(Predicting):
    def test_the_path_moves_to_the_background(self):
        """Ten steps of 100 ms beside eight rounds of 60 ms."""
        prediction = self.whatif(CHAIN, "solve_step=0.2")
        self.assertAlmostEqual(prediction["gain_ns"], 520 * MS, delta=10 * MS)
        self.assertAlmostEqual(on_path(prediction)["background"], 480 * MS, delta=10 * MS)
        self.assertNotIn("solve_step", on_path(prediction))
        ranked = self.whatif(CHAIN)
        self.assertEqual(ranked["opportunities"][0]["name"], "solve_step")
        self.assertEqual(gains(ranked)["background"], (0, 0))
        self.assertEqual(slack(ranked)["solve_step"], 0)
        self.assertAlmostEqual(slack(ranked)["background"], 520 * MS, delta=10 * MS)

    def test_logs_without_events_use_spy_and_guesses(self):
        for name, guessed in (("17.08-chain-spy", False), ("17.08-chain", True)):
            with self.subTest(name):
                prediction = self.whatif(DATA / "legion" / name, "solve_step=0.7")
                self.assertAlmostEqual(prediction["gain_ns"], 300 * MS, delta=10 * MS)
                self.assertEqual(prediction["inferred_ns"] > 500 * MS, guessed)

    def test_a_line_is_scaled_like_the_work_that_it_launches(self):
        by_kind = self.gain(STENCIL, "flux=0.5")
        for line in ("heat.py:41", "*.py:41", "/home/user/heat.py:41"):
            self.assertAlmostEqual(self.gain(STENCIL, f"{line}=0.5"), by_kind, delta=0.05 * by_kind)

    def test_each_opportunity_is_what_scale_predicts(self):
        stored = self.analyze(STENCIL)
        for row in self.whatif(stored)["opportunities"]:
            if row["category"] != "ideal":
                self.assertEqual(self.gain(stored, f"{row['name']}=0.5"), row["gain_half_ns"])
                self.assertEqual(self.gain(stored, f"{row['name']}=0"), row["gain_all_ns"])

    def test_a_factor_of_one_gives_the_recorded_path(self):
        run = self.analyze(DATA / "legion/21.03-stencil-2n")
        self.tsw("whatif", run, "--scale", "*=1", "-o", "same.h5")
        for table in ("critical_path", "critical_profile"):
            self.assert_same(run, self.dir / "same.h5", f"/results/{table}")

    def test_the_file_holds_the_prediction_and_its_path(self):
        output = self.dir / "predicted.h5"
        printed = self.tsw("whatif", CHAIN, "--scale", "solve_step=0.2", "-o", output).stdout
        self.assertRegex(printed, r"^Predicted run time 1\.1\d s, a gain of 5\d\d ms")
        (prediction,) = rows(output, "results/prediction")
        path = rows(output, "results/critical_path")
        self.assertEqual([s["start_ns"] for s in path[1:]], [s["stop_ns"] for s in path[:-1]])
        self.assertEqual(path[-1]["stop_ns"] - path[0]["start_ns"], prediction["predicted_ns"])
        self.assertEqual(attributes(output)["stop_ns"], path[-1]["stop_ns"])
        self.tsw("verify", output)
        self.assertTrue(printed.startswith(self.tsw("stats", output).stdout))

    def test_the_same_from_logs_and_stored_runs_for_any_threads(self):
        expected = self.whatif(STENCIL, flags=["-j", "1"])
        self.assertEqual(self.whatif(self.analyze(STENCIL), flags=["-j", "5"]), expected)

    @needs_otf2
    def test_stored_otf2_runs(self):
        run = OTF2 / "coupled-base-a"
        self.assertEqual(self.whatif(self.analyze(run), flags=["-j", "3"]), self.whatif(run))

    @needs_otf2
    def test_files_of_the_first_release(self):
        for name in ("legion.h5", "otf2.h5"):
            with self.subTest(name):
                run = DATA / "format-1" / name
                self.assertEqual(self.gain(run, "*=1"), 0)
                self.assertGreater(self.whatif(run)["opportunities"][0]["gain_half_ns"], 0)

    def test_a_slice_is_named(self):
        self.assertIn("for a slice", self.tsw("whatif", CHAIN, "--start-trim", "1s").stdout)

    @needs_corpus
    @needs_otf2
    def test_predictions_come_true(self):
        trials = whatif_accuracy.trials(PROGRAM, CORPUS / "reruns")
        self.assertGreaterEqual(len(trials), 28)
        for trial in trials:
            self.assertLess(abs(trial.error), 0.1 if "heat" in trial.run else 0.05, trial)

    @needs_corpus
    def test_the_stall_of_a_real_run_is_not_scaled(self):
        """40 rounds of flux of 20 ms; the first also holds a stall of 0.2 s."""
        gain = self.gain(CORPUS / "recorded/legion/25.06-base-a", "flux=0.5")
        self.assertAlmostEqual(gain, 400 * MS, delta=20 * MS)

    @needs_corpus
    def test_clocks_that_drift_do_not_hold_a_gain_back(self):
        """20 rounds of flux of 20 ms, on two nodes whose messages arrive before they are sent."""
        gain = self.gain(CORPUS / "recorded/legion/25.06-even-2n", "flux=0.5")
        self.assertAlmostEqual(gain, 200 * MS, delta=20 * MS)


class Refusals(Case):
    def test_a_name_that_matches_nothing(self):
        for typed in ("solve-step", "SOLVE", "slove_step"):
            message = self.tsw("whatif", CHAIN, "--scale", f"{typed}=2", code=2).stderr
            self.assertIn("the nearest names are 'solve_step'", message)

    def test_malformed_scales(self):
        factors = ("", "-1", "fast", "nan", "0,5", "2@", "2@3-1")
        for scale in ("setup", "=2", *(f"setup={factor}" for factor in factors)):
            with self.subTest(scale):
                message = self.tsw("whatif", CHAIN, "--scale", scale, code=2).stderr
                self.assertIn(f"'{scale}'", message)
                self.assertIn("expected", message)

    def test_inputs_without_a_trace(self):
        self.tsw("whatif", CHAIN, "-o", "predicted.h5")
        for run, advice in (
            (self.analyze(CHAIN, "--results-only"), "--results-only"),
            (DATA / "massif/leak", "Legion logs or an OTF2 trace"),
            (DATA / "format-1/diff.h5", "a file from 'analyze'"),
            ("predicted.h5", "a file from 'analyze'"),
        ):
            self.assertIn(advice, self.tsw("whatif", run, code=3).stderr)


if __name__ == "__main__":
    main()
