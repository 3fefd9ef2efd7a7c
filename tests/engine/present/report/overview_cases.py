"""The overview of each sort of report. test_report_*.py run these in a browser."""

import html
import json
import shutil
import unittest

from harness import CORPUS, DATA, attributes, built_with, needs_corpus, rows
from report_case import CHAIN, GUTTER, HOSTILE, RED, RERUNS, PageCase

# Once the page is ready, moves to the timeline and tells the page around it what the URL became.
REPORT_TO_PARENT = """<script>
const timer = setInterval(() => {
  if (!document.body.dataset.state) return;
  clearInterval(timer);
  try { document.querySelector("nav button:nth-child(2)").click(); }
  finally { parent.postMessage(location.hash || "no hash", "*"); }
}, 20);
</script>"""


class Overview(PageCase):
    def test_overview_leads_and_its_tables_sort(self):
        expected = json.loads((CHAIN / "expected.json").read_text())
        self.chain(tab="overview")
        self.assertIn(f"{expected['records']:,} records", self.text(".tile"))
        first_row = self.each(f"{self.card('Critical path')} tbody tr:first-child td")
        solving_s = expected["critical_tasks_ns"]["solve_step"] / 1e9
        self.assertEqual(first_row[:3], ["solve_step", "task", f"{solving_s:.2f} s"])

        work = self.card("Top work")
        self.assertEqual(self.each(f"{work} td.main button")[:2], ["background", "solve_step"])
        self.each(f"{work} th:nth-child(3) button", "e.click()")
        counts = [int(count) for count in self.each(f"{work} td:nth-child(3)")]
        self.assertEqual(counts, sorted(counts, reverse=True))
        self.assertGreater(counts[0], 24)

        self.each(f"{self.card('Critical path')} tr:first-child td button", "e.click()")
        self.assertEqual(self.each("main:not([hidden])", "e.id"), ["timeline"])
        self.assertRegex(self.text("#matches"), "^10 matches, 1.14 s")

    def test_results_only_has_the_overview_alone(self):
        self.show(self.report(self.analyze(CHAIN, "--results-only")), tab="timeline", to="x")
        self.assertEqual(self.each("nav button"), ["Overview", "Tables"])
        self.assertIn("--results-only", self.text("#overview:not([hidden]) .banner"))
        self.assertIn("solve_step", self.text(self.card("Critical path")))
        self.each("#tables details", "e.open = true")
        self.browser.until("!document.querySelector('#tables details:not(:has(table))')")

    def test_damage_is_announced(self):
        cut = self.dir / "prof_0.gz"
        cut.write_bytes((CHAIN / "prof_0.gz").read_bytes()[:-3000])
        run = self.analyze(cut)
        page = self.report(run)
        self.show(page)
        self.assertIn("incomplete", self.text("#overview .banner.bad"))
        kinds = [fault["kind"] for fault in rows(run, "results/faults")]
        self.assertEqual(self.each(f"{self.card('Faults')} td:first-child"), kinds[:10])

        page.write_bytes(page.read_bytes()[:-600])
        self.assertEqual(self.browser.open(page), "failed")
        self.assertIn("cut short", self.text("#failure"))

    def test_massif_flame_graph_of_any_snapshot(self):
        lines = ["desc: (none)", "cmd: app", "time_unit: i"]
        for number, (size, name) in enumerate([(1024, "early"), (4096, HOSTILE)]):
            lines += [f"snapshot={number}", f"time={number + 1}000", f"mem_heap_B={size}"]
            lines += ["mem_heap_extra_B=0", "mem_stacks_B=0", "heap_tree=detailed"]
            lines += [f"n1: {size} (heap allocation functions)", f" n0: {size} 0x1: {name} (a.c:7)"]
        log = self.dir / "massif.out.1"
        log.write_text("\n".join(lines) + "\n")
        self.show(self.report(log))

        def hovered():
            self.each(f"{self.card('Flame graph')} canvas", "e.scrollIntoView()")
            self.browser.settle()
            box = self.each(
                f"{self.card('Flame graph')} canvas", "e.getBoundingClientRect().toJSON()"
            )
            self.browser.hover(box[0]["left"] + 100, box[0]["top"] + 28)
            return self.text("#tooltip b"), self.facts("#tooltip")["In all"]

        self.assertEqual(hovered(), (HOSTILE, "4.00 KiB (100.0%)"))
        choose_first = "(e.selectedIndex = 0, e.dispatchEvent(new Event('change')))"
        self.each(f"{self.card('Flame graph')} select", choose_first)
        self.assertEqual(self.view(), {"snapshot": "0"})
        self.assertEqual(hovered(), ("early", "1.00 KiB (100.0%)"))

    def test_a_comparison_leads_with_its_cause(self):
        base, slow = (self.generate("--steps", 20, "--scale", f"flux={by}") for by in (1, 1.5))
        self.tsw("compare", base, slow, "-o", "diff.h5")
        self.show(self.report("diff.h5"))
        (comparison,) = rows(self.dir / "diff.h5", "results/comparison")
        self.assertEqual(self.text(".verdict.bad .headline"), comparison["headline"])
        self.assertEqual(self.each(f"{self.card('CPU utilisation')} li"), ["baseline", "candidate"])
        self.assertEqual(
            self.each(f"{self.card('Runs')} td:nth-child(2) .name", "e.title"),
            [str(base), str(slow)],
        )
        self.assertIn("Main cause: flux", self.text(".verdict"))
        left, right = self.each(
            f"{self.card('Iterations')} canvas", "e.getBoundingClientRect().toJSON()"
        )
        self.assertTrue(
            left["top"] == right["top"] and left["right"] < right["left"] and left["bottom"] < 900
        )
        waterfall = f"{self.card('From baseline to candidate')} canvas"
        self.each(waterfall, "e.scrollIntoView()")
        box = self.each(waterfall, "e.getBoundingClientRect().toJSON()")[0]
        self.browser.hover(box["left"] + 300, box["top"] + 39)
        self.assertRegex(self.text("#tooltip b"), "^flux")

    def test_hostile_names_stay_text(self):
        renamed = self.renamed_chain(HOSTILE, "<img src=x>.log")
        run = self.analyze(renamed, "--label", f"note={HOSTILE}")
        named = shutil.copy(run, self.dir / "<!--<script>.h5")
        self.show(self.report(named), tab="timeline", search="onerror")
        self.browser.press("/", "Enter")
        self.assertEqual(self.text("#panel .item h2"), HOSTILE)
        self.assertIn(HOSTILE, self.each("#overview td.main .name", "e.title"))
        self.assertIn(HOSTILE, self.each("#overview dd"))
        self.assertIn("<!--<script>.h5", self.text("#title"))
        self.assertEqual(self.each("img"), [])

    def test_a_long_name_shows_its_telling_part(self):
        vector = "std::vector<double, std::allocator<double> >"
        name = f"{vector} lib::detail::Solver<{vector}, 3>::relax<true>({vector} const&, int)"
        self.show(self.report(self.renamed_chain(name)))
        link = f"{self.card('Critical path')} tbody tr:first-child .name"
        self.assertEqual(self.each(link), ["lib::detail::Solver<…>::relax<…>(…)"])
        self.assertEqual(self.each(link, "e.title"), [name])
        # A button that overflows its cell is drawn as a bare ellipsis.
        fits = "e.getBoundingClientRect().right <= e.closest('td').getBoundingClientRect().right"
        self.assertEqual(set(self.each("#overview td .name", fits)), {True})

    def test_tables_have_distinct_headings_with_units(self):
        self.tsw("compare", CHAIN, CHAIN, "-o", "diff.h5")
        self.show(self.report("diff.h5"), tab="tables")
        self.each("#tables details", "e.open = true")
        self.browser.until("!document.querySelector('#tables details:not(:has(table))')")
        tables = self.each(
            "#tables thead", "[...e.querySelectorAll('button')].map(b => b.innerText)"
        )
        for headings in tables:
            self.assertCountEqual(headings, set(headings))
        self.assertLessEqual({"Baseline (time)", "Baseline (bytes)"}, set(sum(tables, [])))

    def test_a_file_of_the_first_release_says_what_is_unknown(self):
        self.show(self.report(DATA / "format-1" / "legion.h5"))
        self.assertIn("findings and iterations are unknown", self.text("#overview .banner"))

    def test_a_notebook_frame_works_in_its_sandbox(self):
        page = html.escape(self.report(CHAIN).read_text() + REPORT_TO_PARENT)
        notebook = self.dir / "notebook.html"
        listen = (
            "<script>onmessage = (event) => (document.body.dataset.state = event.data)</script>"
        )
        notebook.write_text(
            f'<body>{listen}<iframe sandbox="allow-scripts" srcdoc="{page}"></iframe>'
        )
        self.assertEqual(self.browser.open(notebook), "#tab=timeline")

    def test_findings_come_first_and_lead_to_their_place(self):
        """800 ms of `source` were planted in iteration 27."""
        run = self.analyze(RERUNS / "heat-slow-iteration")
        self.show(self.report(run))
        findings = rows(run, "results/findings")
        self.assertEqual(self.each(".findings p:first-child"), [row["text"] for row in findings])
        self.assertLess(self.box(".findings")["bottom"], 600)
        kinds = [row["kind"] for row in findings]
        self.press_button(f".findings li:nth-child({kinds.index('slow_iteration') + 1}) button")
        self.assertEqual(self.text("#panel .item h2"), "source")
        self.assertRegex(self.facts("#panel .item")["Duration"], r"^80\d ms")
        start, stop = self.times()
        self.assertLess(stop - start, 1.1e9)
        self.go_back()
        self.assertEqual(self.each("main:not([hidden])", "e.id"), ["overview"])

    def test_an_outlier_is_marked_and_a_click_zooms_to_it(self):
        run = self.analyze(RERUNS / "heat-slow-iteration")
        self.show(self.report(run))
        chart = f"{self.card('Iterations')} canvas"
        red = self.pixels(RED, canvas=chart)
        x, y = self.box(chart)["left"] + red[len(red) // 2][0], self.box(chart)["top"] + 100
        self.browser.hover(x, y)
        self.assertEqual(self.text("#tooltip b"), "Iteration 27")
        self.browser.click(x, y)
        slow = rows(run, "results/iterations")[27]
        margin = (slow["stop_ns"] - slow["start_ns"]) / 8
        for shown, wanted in zip(
            self.times(), (slow["start_ns"] - margin, slow["stop_ns"] + margin)
        ):
            self.assertAlmostEqual(shown, wanted, delta=2)
        box = self.canvas_box()
        for x, label in ((GUTTER + 70, "Iteration 26"), (GUTTER + 300, "Iteration 27")):
            self.browser.hover(x - 12, box["top"] + 50)
            self.assertEqual(self.text("#tooltip b"), label)

    def test_start_up_is_not_the_runtime_and_lines_can_be_found(self):
        run = self.analyze(RERUNS / "heat-base-a")
        self.show(self.report(run))
        path, whole = self.card("Critical path"), attributes(run)
        start_up = rows(run, "results/iterations")[0]["start_ns"] - whole["start_ns"]
        share = start_up / (whole["stop_ns"] - whole["start_ns"])
        self.assertIn(f"start-up {share:.1%}", self.each(f"{path} li"))
        self.assertCountEqual(self.each(f"{path} td.main")[:2], ["source", "(start-up)"])
        parallel = next(r for r in rows(run, "results/efficiency") if r["metric"] == "parallel")
        self.assertEqual(self.each(".efficiency td")[:2], ["Parallel", f"{parallel['value']:.1%}"])
        self.choose(path, "by source line")
        self.press_button(f"{path} .name", "heat.py:")
        self.assertRegex(self.facts("#panel .item")["Line"], r"^heat\.py:\d+$")

    @needs_corpus
    def test_a_leak_shows_what_is_still_held(self):
        """Rank 2 leaks 40 blocks of 64 KiB."""
        self.show(self.report(CORPUS / "reruns" / "massif" / "leak-rank2"))
        self.assertIn("Still held at the end2.50 MiB", self.text(".tile"))
        first = self.each(f"{self.card('Memory by line')} tbody tr:first-child td")
        self.assertEqual((first[1], first[2], first[-1]), ("pack_halo(bool)", "2", "yes"))

    @needs_corpus
    @unittest.skipUnless(built_with("otf2"), "built without libotf2")
    def test_delays_and_unfinished_work(self):
        self.show(self.report(CORPUS / "reruns" / "otf2" / "delay-chain"))
        first = self.each(f"{self.card('Who caused the waiting')} tbody tr:first-child td")
        self.assertEqual(first[:3], ["mesh", "0", "1.20 s"])
        self.show(self.report(CORPUS / "reruns" / "legion" / "heat-hung"))
        self.assertIn("heat.py:32", self.each(f"{self.card('Unfinished')} td"))

    def test_opportunities_and_slack_follow_from_the_planted_chain(self):
        """Ten dependent steps of 100 ms, beside `background`, which is off the critical path."""
        run = self.chain(tab="overview")
        card = self.card("Opportunities")
        gains = dict(zip(self.each(f"{card} .name"), self.each(f"{card} .multiples .faint")))
        said = json.loads(self.tsw("whatif", run, "--scale", "solve_step=0.5", "--json").stdout)
        gain_ms = (said["observed_ns"] - said["predicted_ns"]) / 1e6
        self.assertTrue(100 < gain_ms < 600)
        self.assertIn(f"twice as fast: −{gain_ms:.0f} ms", gains["solve_step"])
        self.press_button(f"{card} .name", "solve_step")
        self.assertRegex(self.facts("#panel .item")["Slack"], "^none")
        self.show(self.dir / "report2.html", tab="timeline", search='"background"')
        self.browser.press("l")
        self.assertRegex(self.facts("#panel .item")["Slack"], r"^about \d+0 ms")

    def test_a_prediction_leads_with_its_scenario(self):
        self.tsw("whatif", CHAIN, "--scale", "solve_step=2", "-o", "predicted.h5")
        self.show(self.report("predicted.h5"))
        (row,) = rows(self.dir / "predicted.h5", "results/prediction")
        said = f"With solve_step=2, the run would take {row['predicted_ns'] / 1e9:.2f} s"
        self.assertIn(said, self.text("#overview .verdict"))

    def test_a_history_marks_its_change(self):
        factors = [1, 1, 1, 1, 1.5, 1.5, 1.5]
        runs = [self.generate("--steps", 20, "--scale", f"flux={by}") for by in factors]
        self.tsw("trend", *runs, "-o", "trend.h5")
        self.show(self.report("trend.h5"))
        self.assertRegex(self.text(".verdict"), "^1 change in 7 runs.*flux")
        chart = f"{self.card('Time of an iteration')} canvas"
        x, y = self.pixels(RED, canvas=chart)[-1]
        self.browser.hover(self.box(chart)["left"] + x - 5, self.box(chart)["top"] + y)
        self.assertEqual(self.text("#tooltip b"), str(runs[4]))

    @needs_corpus
    @unittest.skipUnless(built_with("otf2"), "built without libotf2")
    def test_scaling_names_the_work_that_does_not_scale(self):
        runs = [CORPUS / "reruns" / "otf2" / f"halo-{size}" for size in ("2r", "even-a", "8r")]
        self.tsw("trend", *runs, "-o", "trend.h5")
        self.show(self.report("trend.h5"))
        efficiency = rows(self.dir / "trend.h5", "results/trend")[-1]["efficiency"]
        self.assertRegex(
            self.text(".verdict"), f"^On 8 nodes.* {efficiency:.1%} efficient.*boundary"
        )
        self.assertEqual(len(self.each(f"{self.card('Scaling efficiency')} canvas")), 1)
