"""Verdicts, causes and outliers, on recorded runs and on generated ones with known changes."""

import itertools
import json
from xml.etree import ElementTree

from comparing import Comparing
from harness import CORPUS, DATA, ROOT, main, needs_corpus, rows

LEGION = CORPUS / "recorded" / "legion"
MASSIF = CORPUS / "recorded" / "massif"


@needs_corpus
class Recorded(Comparing):
    def runs(self, *names):
        return [self.analyze(*(LEGION / f"25.06-{name}").glob("prof_*")) for name in names]

    def test_repeats_of_one_configuration_are_no_regression(self):
        bases = self.runs("base-a", "base-b", "base-c")
        for runs in [*itertools.permutations(bases, 2), *itertools.permutations(bases)]:
            self.assertEqual(self.compare(*runs, gate=0)["verdict"], "no_regression")
        self.assertEqual([rows(run, "results/outliers") for run in bases], [[], [], []])
        self.tsw("compare", *bases, "--rules", ROOT / "configs" / "compare-rules.ini")

    def test_a_slower_task_is_named_against_any_baselines(self):
        *bases, slower = self.runs("base-a", "base-b", "base-c", "slower-flux")
        for baselines in [bases, *([base] for base in bases)]:
            diff = self.compare(*baselines, slower, gate=1)
            first = diff["causes"][0]
            self.assertEqual((diff["verdict"], first["name"]), ("regression", "flux"))
            self.assertEqual(first["more_calls_ns"], 0)
            each = self.change(diff, "time_per_call", "flux")
            self.assertAlmostEqual(each["candidate"] / each["baseline"], 26 / 20, delta=0.02)
            self.assertFalse({"main", "External Thread"} & {c["name"] for c in diff["causes"]})
        self.assertEqual(self.compare(slower, bases[0], gate=0)["verdict"], "improvement")

    def test_more_and_slower_calls_are_told_apart(self):
        diff = self.compare(*self.runs("base-a", "more-norms"), gate=1)
        first = diff["causes"][0]
        self.assertEqual(first["name"], "norm")
        self.assertRegex(first["detail"], "more calls.*slower per call")
        self.assertGreater(min(first["more_calls_ns"], first["slower_calls_ns"]), 0)
        calls = self.change(diff, "calls", "norm")
        self.assertEqual(calls["candidate"], 5 * calls["baseline"])

    def test_a_straggler_is_placed_on_its_node(self):
        even, straggler = self.runs("even-2n", "straggler-2n")
        causes = self.compare(even, straggler, gate=1)["causes"]
        first, (start_up,) = causes[0], (c for c in causes if c["name"] == "(start-up)")
        self.assertGreater(start_up["delta_ns"], first["delta_ns"])
        self.assertEqual((first["name"], first["node"]), ("flux", 1))
        self.assertEqual(rows(even, "results/outliers"), [])
        self.assertRegex(self.tsw("stats", straggler).stdout, r"node 1.*per call of flux")

    def test_an_incomplete_run_is_said_first_and_fails_the_gate(self):
        runs = self.runs("base-a", "killed")
        self.assertEqual(self.caveats(self.compare(*runs, gate=1))["incomplete_run"], 1)
        self.assertRegex(self.tsw("compare", *runs).stdout, "^Not comparable: the candidate is inc")

    def test_a_debug_build_is_not_comparable_with_a_release_build(self):
        debug = self.analyze(CORPUS / "public" / "legion" / "flexflow-gpu", "--results-only")
        self.assertEqual(self.caveats(self.compare(*self.runs("base-a"), debug))["debug_build"], 1)
        self.assertEqual(self.caveats(self.compare(debug, debug, gate=0))["debug_build"], 0)

    def test_massif_options_and_time_units_must_agree(self):
        def caveats(*names):
            diff = self.compare(*(MASSIF / name / "massif.out" for name in names), gate=1)
            self.assertEqual(diff["verdict"], "not_comparable")
            return self.caveats(diff)

        self.assertEqual(caveats("cpp-names-i", "cpp-names-ms"), {"time_unit": 1})
        self.assertEqual(caveats("cpp-names-i", "cpp-threshold0"), {"massif_options": 1})


class Generated(Comparing):
    def test_a_stall_is_not_a_slower_task(self):
        base = self.stencil()
        diff = self.compare(base, self.stencil("--seed", "2", "--stall-us", "200000"), gate=0)
        self.assertAlmostEqual(diff["stalls"], 200e6, delta=5e6)
        self.assertEqual(self.change(diff, "time_per_call", "flux")["trend"], "same")
        self.assertEqual((diff["verdict"], diff["causes"][0]["iterations"]), ("inconclusive", "15"))
        self.assertIn("run the candidate again", diff["advice"])

    def test_a_stall_in_the_baseline_does_not_hide_a_slower_task(self):
        runs = self.stencil("--stall-us", "200000"), self.stencil("--scale", "update=1.6")
        diff = self.compare(*runs, gate=1)
        self.assertLess(diff["delta"], 0)
        self.assertEqual(diff["causes"][0]["name"], "update")

    def test_the_spread_of_the_baselines_raises_the_threshold(self):
        fast, usual, slow, candidate = (
            self.stencil("--scale", f"flux={scale}") for scale in (0.8, 1, 1.2, 1.25)
        )
        self.compare(usual, candidate, gate=1)
        self.compare(fast, usual, slow, candidate, gate=0)

    def test_node_counts_may_differ(self):
        diff = self.compare(self.stencil(), self.stencil("--nodes", "4", "--scale", "flux=1.5"))
        self.assertEqual(self.caveats(diff), {"node_count": 0})
        self.assertRegex(diff["headline"], "^The runs differ in size: 2 nodes.* 4 nodes")
        self.assertEqual((diff["verdict"], diff["causes"][0]["name"]), ("regression", "flux"))
        self.assertEqual(self.change(diff, "copy_bytes", "remote copy")["trend"], "higher")

    def test_a_straggler_among_many_nodes(self):
        runs = self.stencil("--nodes", "8"), self.stencil("--nodes", "8", "--straggler", "5=1.4")
        diff = self.compare(*runs, gate=1)
        self.assertEqual((diff["causes"][0]["name"], diff["causes"][0]["node"]), ("flux", 5))
        (outlier,) = diff["outliers"]
        self.assertEqual((outlier["node"], outlier["in_baseline"]), (5, 0))
        self.assertAlmostEqual(outlier["ratio"], 1.4, delta=0.03)
        self.assertEqual(self.compare(runs[1], runs[1], gate=0)["outliers"][0]["in_baseline"], 1)

    def test_the_file_holds_the_same_comparison(self):
        runs = self.stencil(), self.stencil("--scale", "flux=1.5")
        text = self.tsw("compare", *runs, "-o", "diff.h5").stdout
        self.assertLessEqual(len(text.splitlines()), 24)
        self.assertEqual(self.tsw("stats", "diff.h5").stdout, text)
        self.assertEqual(
            rows(self.dir / "diff.h5", "results/causes"), self.compare(*runs)["causes"]
        )
        curves = rows(self.dir / "diff.h5", "results/utilization_curves")
        self.assertEqual({curve["run"] for curve in curves}, {"baseline", "candidate"})
        steps = rows(self.dir / "diff.h5", "results/compared_iterations")
        self.assertEqual([step["run"] for step in steps], [0] * 30 + [1] * 30)
        self.assertIn("itself a comparison", self.tsw("compare", "diff.h5", runs[0], code=2).stderr)

    def test_formats_must_agree(self):
        diff = json.loads(
            self.tsw(
                "compare", self.stencil(), DATA / "massif" / "leak", "--gate", "--json", code=1
            ).stdout
        )
        self.assertEqual((self.caveats(diff), diff["causes"]), ({"different_format": 1}, []))

    def test_baselines_of_another_size_are_no_repeats(self):
        usual, slower = self.stencil(), self.stencil("--scale", "flux=1.3")
        diff = self.compare(
            usual, self.stencil("--nodes", "4", "--scale", "flux=3"), slower, gate=1
        )
        self.assertEqual((diff["baselines"], self.caveats(diff)), (1, {"mixed_baselines": 0}))
        self.assertEqual([run["input"] for run in diff["compared_runs"]], [str(usual), str(slower)])


class Rules(Comparing):
    def check(self, text, runs, code):
        (self.dir / "rules.ini").write_text(text)
        return self.tsw("compare", *runs, "--rules", "rules.ini", "--json", code=code)

    def failures(self, text, runs):
        checks = json.loads(self.check(text, runs, 1).stdout)["checks"]
        return [(check["line"], check["name"]) for check in checks if not check["passed"]]

    def test_limits(self):
        runs = self.stencil(), self.stencil("--scale", "flux=1.5")
        lenient = "[run_time]\nmax_increase = 50%\n"
        headline = json.loads(self.check(lenient, runs, 0).stdout)["headline"]
        self.assertRegex(headline, "^Worse, but within the rules")
        for passing, failing, name in [
            ("[time_per_call fl*]\nmax_increase = 55%", "max_increase = 45%", "flux"),
            ("[time_per_call 'flux']\nmax_increase = 2.2ms", "max_increase = 1.8 ms", "flux"),
            ("[Time-Per-Call]\ncategory = task\nmax = 7ms", "max = 5ms", "flux"),
            ("[utilization CPU]\nmin = 10%", "min = 1.0", "CPU"),
            ("[copy_bandwidth remote copy]\nmin = 1K/s", "min = 1000T/s", "remote copy"),
            ("[calls norm]\nmin = 30", "min = 1e6", "norm"),
            ("[calls flx]\nmax = 1\noptional = yes", "optional = no", ""),
        ]:
            with self.subTest(passing):
                self.check(lenient + passing, runs, 0)
                text = lenient + passing.rsplit("\n", 1)[0] + "\n" + failing
                self.assertEqual(self.failures(text, runs), [(3, name)])
        self.assertEqual(self.failures("[calls]\nmax_increase = 0", runs), [(0, "")])
        self.check("[noise]\nrelative_floor = 60%", runs, 0)
        self.check("[noise]\ntime_floor = 1s", runs, 0)

    def test_work_that_vanished_fails_unless_it_is_allowed(self):
        runs = self.stencil(), self.stencil("--norms", "0")
        text = self.tsw("compare", *runs, "--gate", code=1).stdout
        self.assertRegex(text, "(?s)^Fails the gate: .* for norm.*Vanished: norm")
        self.assertEqual(self.failures("[vanished flux]\nallow = yes", runs), [(0, "norm")])
        self.check("[vanished n*]\nallow = yes", runs, 0)
        both = "[vanished n*]\nallow = yes\n[time_per_call norm]\nmax_increase = 5%"
        self.assertEqual(self.failures(both, runs), [(3, "")])
        self.assertRegex(self.tsw("compare", *runs[::-1]).stdout, "Appeared: norm")

    def test_mistakes_are_reported_with_their_line(self):
        run = self.stencil()
        for text, message in [
            ("\n[run_tim]\nmax = 1s", ":2: unknown section 'run_tim'.*run_time"),
            ("[run_time]\nmax_increse = 1%", ":2: unknown key.*max_increase"),
            ("[run_time]\nmax_increase = 10", ":2: .*10% or 200ms"),
            ("[run_time]\nmax_increase = 1,5%", ":2: .*'1,5%'"),
            ("[run_time]\nmax = 10%", ":2: .*a time"),
            ("[run_time]\nmax = 4G", ":2: .*a time"),
            ("[utilization]\nmin = 60", ":2: .*60%"),
            ("[run_time]\nmax = 1s\nmax = 2s", ":3: max is set twice"),
            ("[calls]\nmax = 1\ncategory = tusk", ":3: .*category"),
            ("max = 1s", ":1: .*outside any rule"),
            ("[run_time]\nmax = 1s\n[calls]\noptional = yes", r":3: \[calls\] sets nothing"),
            ("# nothing", ": holds no rule"),
        ]:
            with self.subTest(text):
                self.assertRegex(self.check(text, (run, run), 2).stderr, "rules.ini" + message)

    def test_junit_has_a_case_for_each_check(self):
        runs = self.stencil(), self.stencil("--scale", "flux=1.5")
        (self.dir / "rules.ini").write_text("[calls <&\x02]\nmax = 1\n[calls flux]\nmax_increase=0")
        self.tsw("compare", *runs, "--rules", "rules.ini", "--junit", "gate.xml", code=1)
        suite = ElementTree.parse(self.dir / "gate.xml").find("testsuite")
        failed = [c.get("name") for c in suite.iter("testcase") if c.find("failure") is not None]
        self.assertEqual((suite.get("tests"), suite.get("failures")), ("5", "2"))
        self.assertEqual(failed[0], "no regression")
        self.assertIn("<&", failed[1])

    def cases(self, runs, code):
        self.tsw("compare", *runs, "--rules", "rules.ini", "--junit", "gate.xml", "-f", code=code)
        cases = ElementTree.parse(self.dir / "gate.xml").iter("testcase")
        return {case.get("name"): case[0].tag for case in cases}

    def test_a_junit_case_keeps_its_name_and_is_skipped_if_the_runs_cannot_tell(self):
        (self.dir / "rules.ini").write_text("[time_per_call]\ncategory = task\nmax_increase = 30%")
        base, rule = self.stencil(), "line 1 [time_per_call]"
        stalled = self.cases((base, self.stencil("--stall-us", "200000")), 0)
        self.assertEqual((stalled["no regression"], stalled[rule]), ("skipped", "system-out"))
        slower = self.stencil("--scale", "flux=1.5", "--scale", "update=1.5", "--norms", "0")
        failing = self.cases((base, slower), 1)
        self.assertEqual(failing.keys(), stalled.keys())
        self.assertEqual((failing[rule], failing["no work vanished"]), ("failure", "failure"))


class Heaps(Comparing):
    def profile(self, name, mesh, cache, line=10):
        """`grow` allocates for two callers; `parse` always holds 5,000 bytes."""
        (self.dir / name).write_text(
            f"desc: --massif-out-file={name}\ncmd: ./app\ntime_unit: i\n#-----------\n"
            f"snapshot=0\n#-----------\ntime=5\nmem_heap_B={mesh + cache + 5000}\n"
            "mem_heap_extra_B=64\nmem_stacks_B=0\nheap_tree=peak\n"
            f"n2: {mesh + cache + 5000} (heap allocation functions) malloc/new/new[], etc.\n"
            f" n2: {mesh + cache} 0x{line}: grow (a.c:{line})\n"
            f"  n0: {mesh} 0x20: build_mesh (a.c:{line + 1})\n"
            f"  n0: {cache} 0x30: fill_cache (a.c:{line + 2})\n"
            " n0: 5000 0x40: parse (a.c:99)\n"
        )
        return name

    def test_growth_is_traced_to_its_call_path_whatever_the_lines(self):
        runs = self.profile("old", 90000, 10000), self.profile("new", 90000, 50000, line=17)
        diff = self.compare(*runs, gate=1)
        first = diff["causes"][0]
        self.assertEqual((diff["unit"], diff["delta"], diff["caveats"]), ("bytes", 40000, []))
        self.assertEqual((first["name"], first["delta_bytes"]), ("grow", 40000))
        self.assertEqual(first["detail"], "called by fill_cache")
        self.assertEqual(self.change(diff, "heap_site", "grow < build_mesh")["trend"], "same")

    def test_files_of_another_measure_are_not_taken_for_the_heap(self):
        for run, mapped in ("old", 10**6), ("new", 10**8):
            (self.dir / run).mkdir()
            self.profile(f"{run}/massif.out.1", 90000, 10000)
            pages = self.dir / self.profile(f"{run}/massif.out.2", mapped, 0)
            text = pages.read_text().replace("desc:", "desc: --pages-as-heap=yes")
            pages.write_text(text.replace("heap allocation functions", "page allocation syscalls"))
        self.assertEqual(self.compare("old", "new", gate=0)["delta"], 0)
        diff = self.compare("old/massif.out.1", "old/massif.out.2", gate=1)
        self.assertEqual(diff["verdict"], "not_comparable")

    def test_both_floors_must_be_passed(self):
        self.compare(self.profile("a", 900000, 100), self.profile("b", 900000, 30000), gate=0)
        self.compare(self.profile("a", 100, 100), self.profile("b", 100, 1000), gate=0)


if __name__ == "__main__":
    main()
