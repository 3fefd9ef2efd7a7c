"""The timeline. test_report_*.py run these in a browser."""

import shlex
import unittest
from urllib.parse import urlencode

from harness import DATA, attributes, built_with, rows
from report_case import CHAIN, GUTTER, RED, PageCase, microseconds, page_index, page_numbers

WAIT_LATE_SENDER = 1


class Timeline(PageCase):
    def test_zoom_and_pan_are_kept_in_the_url(self):
        run = attributes(self.chain())
        length = run["stop_ns"] - run["start_ns"]
        self.browser.press("w", "w")
        start, stop = self.times()
        self.assertAlmostEqual(stop - start, length / 1.5**2, delta=2)
        self.browser.press("ArrowRight")
        self.assertAlmostEqual(self.times()[0], start + (stop - start) / 8, delta=2)

        box = self.canvas_box()
        plot, x, y = box["width"] - GUTTER, GUTTER + 300, box["top"] + 200
        start, stop = self.times()
        self.browser.drag((x, y), (x + 50, y))
        self.assertAlmostEqual(self.times()[0], start - (stop - start) * 50 / plot, delta=2)

        start, stop = self.times()
        self.browser.zoom_wheel((x, y), -100)
        self.browser.settle()
        near, far = self.times()
        self.assertLess(far - near, (stop - start) * 0.8)
        under_pointer = start + (stop - start) * 300 / plot
        self.assertAlmostEqual(near + (far - near) * 300 / plot, under_pointer, delta=2)

        picture = self.each("#canvas", "e.toDataURL()")
        self.show(self.dir / "report2.html", **self.view())
        self.assertTrue(self.each("#canvas", "e.toDataURL()") == picture)
        self.browser.press("0")
        self.assertEqual(self.view(), {"tab": "timeline"})

    def test_search(self):
        self.chain()
        self.browser.press("/")
        for query, status in {
            "SOLVE_s": "10 matches",
            "back*nd": "24 matches",
            "/^(setup|solve_step)$/": "11 matches",
            '"solve"': "0 matches",
            "/(/": "not a valid",
        }.items():
            self.each("#search", "e.select()")
            self.browser.press(*query)
            self.assertRegex(self.text("#matches"), f"^{status}", query)

    def test_an_item_is_drawn_at_its_time_and_can_be_selected(self):
        run = self.chain(search='"solve_step"', path="off")
        self.browser.press("/", "Enter", "Enter", "Escape")
        facts = self.facts("#panel .item")
        colour = self.each("#panel h2 .swatch", "e.style.background")[0]
        relations = self.relations()
        self.assertEqual(relations["Last dependence"], ["solve_step"])
        self.assertIn("solve_step", relations["Needed by"])
        self.assertEqual(relations["Parent"], ["main"])
        self.assertIn("Initiated", relations)

        launches, spans = rows(run, "trace/launches"), rows(run, "trace/spans")
        starts = [microseconds(span["start_ns"]) for span in spans]
        span, launch = (table[starts.index(facts["Start"])] for table in (spans, launches))
        self.assertEqual(facts["Operation"].split()[0], str(launch["op_id"]))
        for label, time in (("Create", launch), ("Ready", launch), ("Stop", span)):
            self.assertEqual(facts[label], microseconds(time[f"{label.lower()}_ns"]))

        self.browser.press("Escape", "0")
        self.assertEqual(self.text("#panel"), "")
        box, whole = self.canvas_box(), attributes(run)
        middle = (span["start_ns"] + span["stop_ns"]) / 2 - whole["start_ns"]
        x = GUTTER + int(middle / (whole["stop_ns"] - whole["start_ns"]) * (box["width"] - GUTTER))
        y = box["top"] + 1 + min(y for at, y in self.pixels(colour, below=50) if at == x)
        self.browser.hover(x, y)
        self.assertEqual(self.facts("#tooltip"), facts)
        self.browser.click(x, y)
        self.assertEqual(self.facts("#panel .item"), facts)

        self.each("#collapse-all", "e.click()")
        self.browser.settle()
        self.assertEqual(self.pixels(colour, below=50), [])

    def test_the_critical_path_is_drawn_and_walked(self):
        path = rows(self.chain(), "results/critical_path")
        drawn = {x for x, _ in self.pixels(RED)}
        self.assertGreater(len(drawn), 0.8 * (self.canvas_box()["width"] - GUTTER))
        self.browser.press("c")
        self.assertEqual(self.pixels(RED), [])

        for keys, step in (("n", 0), ("nnnn", 4), ("p", 3)):
            self.browser.press(*keys)
            self.assertIn(f"step {step + 1} of {len(path)}", self.text("#panel .step h2"))
            facts = self.facts("#panel .step")
            self.assertEqual(facts["From"], microseconds(path[step]["start_ns"]))
            self.assertEqual(facts["State"], path[step]["cause"].replace("_", "-"))

    def test_a_stretch_agrees_with_an_analysis_trimmed_to_it(self):
        run = self.chain()
        y = self.canvas_box()["top"] + 200
        self.browser.drag((GUTTER + 130, y), (GUTTER + 400, y), shift=True)
        view = self.view()
        start, stop = (int(view[end]) / 1000 for end in ("stretchFrom", "stretchTo"))
        trimmed = self.analyze(CHAIN, "--start-trim", start, "--stop-trim", stop)
        self.assertLess(len(rows(trimmed, "trace/spans")), len(rows(run, "trace/spans")))

        facts = self.facts("#panel .stretch")
        for kind in ("CPU", "Utility"):
            uses = [
                p["utilization"] for p in rows(trimmed, "results/processors") if p["kind"] == kind
            ]
            self.assertEqual(facts[kind], f"{100 * sum(uses) / len(uses):.1f}%")
        kinds = [
            kind for kind in rows(trimmed, "results/kinds") if kind["name"] != "External Thread"
        ]
        top = sorted(kinds, key=lambda kind: -kind["running_ns"])[:2]
        self.assertEqual([kind["running_ns"] > 1e9 for kind in top], [True, False])
        expected = [
            f"{top[0]['name']}{top[0]['running_ns'] / 1e9:.2f} s",
            f"{top[1]['name']}{top[1]['running_ns'] / 1e6:.0f} ms",
        ]
        self.assertEqual(self.each("#panel .stretch .entry")[:2], expected)

    @unittest.skipUnless(built_with("otf2"), "built without libotf2")
    def test_an_mpi_wait_leads_to_its_late_partner(self):
        run = self.analyze(DATA / "otf2" / "ring-late-sender")
        whole = attributes(run)
        self.show(self.report(run), search="MPI_Recv")
        waits = [w for w in rows(run, "results/wait_states") if w["pattern"] == "late_sender"]
        cells = ["MPI_Recv", "late sender", str(sum(wait["count"] for wait in waits))]
        self.assertEqual(self.each(f"{self.card('Wait states')} tr:nth-child(2) td")[:3], cells)
        self.assertEqual(len(self.each(f"{self.card('Traffic')} canvas")), 1)
        self.assertEqual(len(self.each(f"{self.card('Call tree')} canvas")), 1)

        self.each("nav button:nth-child(2)", "e.click()")
        self.browser.settle()
        self.browser.press("/")
        for _ in range(8):
            self.browser.press("Enter")
            if "Waited for" in self.relations():
                break
        self.assertEqual(self.relations()["Waited for"], ["MPI_Send"])

        stretch = {"stretchFrom": whole["start_ns"], "stretchTo": whole["stop_ns"]}
        self.browser.value(f"location.hash = '{urlencode({'tab': 'timeline', **stretch})}'")
        self.browser.until("document.querySelector('#panel .stretch') !== null")
        computing = [row["application_ns"] for row in rows(run, "results/processors")]
        share = sum(computing) / len(computing) / (whole["stop_ns"] - whole["start_ns"])
        self.assertEqual(self.facts("#panel .stretch")["CPU computing"], f"{share:.1%}")

    def test_a_merged_run_says_so_and_its_command_shows_a_slice_in_full(self):
        run = self.analyze(self.generate("--nodes", 2, "--records", 60000))
        self.show(self.report(run, "--max-items", 2000), tab="timeline", search="/./")
        total = len(rows(run, "trace/spans")) + len(rows(run, "trace/allocations"))
        self.assertRegex(self.text("#matches"), f"^about {total:,} matches")
        self.assertIn("too large to draw in full", self.text("#merged"))
        command = self.browser.until("document.querySelector('#merged code')?.textContent")
        self.tsw(*shlex.split(command)[1:])
        timeline = page_index(self.dir / "slice.html")["timeline"]
        self.assertEqual(timeline["scales"], [0])
        self.assertTrue(200 < timeline["pieces"] <= 2000, timeline)

    def test_too_many_rows_are_cut_and_named(self):
        logs = self.generate("--nodes", 40, "--steps", 2)
        page = self.report(logs, "--max-items", 1000)
        index = page_index(page)
        nodes = page_numbers(page, "timeline_rows", "node")
        self.assertLessEqual(len(nodes), 200)
        self.assertEqual(nodes.count(nodes[-1]), nodes.count(nodes[-1] - 1))
        self.assertLessEqual(index["tables"]["details"]["rows"], 1000)
        self.show(page, tab="timeline")
        self.browser.press("n", "n", "0", "p")
        self.assertRegex(self.text("#merged"), "merged into .* rows are left out")
        self.assertIn("Nodes40", self.text(".tile"))

    @unittest.skipUnless(built_with("otf2"), "built without libotf2")
    def test_search_finds_the_longest_wait_and_the_panel_explains_it(self):
        run = self.analyze(DATA / "otf2" / "ring-late-sender")
        spans, tracks = rows(run, "trace/spans"), rows(run, "trace/tracks")
        late = [w for w in rows(run, "trace/waits") if w["pattern"] == WAIT_LATE_SENDER]
        late = [w for w in late if w["stop_ns"] > w["start_ns"]]
        wait = max(late, key=lambda w: w["stop_ns"] - w["start_ns"])
        partner = tracks[spans[wait["cause"]]["track"]]["node"]
        self.show(self.report(run), tab="timeline", search="late sender")
        self.assertRegex(self.text("#matches"), f"^{len(late)} matches")
        self.browser.press("l")
        facts = self.facts("#panel .item")
        self.assertEqual(facts["Start"], microseconds(wait["start_ns"]))
        self.assertRegex(facts["Wait"], f" ms, late sender, for MPI_Send on node {partner}$")

        self.press_button("#panel .name", "MPI_Recv")
        self.assertEqual(self.text("#panel .item h2"), "MPI_Recv")
        self.assertEqual(self.each("#panel .wait"), [facts["Wait"]])

    def test_every_relation_can_be_reached_and_none_is_the_item_itself(self):
        run = self.analyze(self.generate("--nodes", 1, "--steps", 30))
        self.show(self.report(run), tab="timeline", search='"main"')
        self.browser.press("l")
        while any("more…" in label for label in self.each("#panel button")):
            self.each("#panel button", "e.textContent.endsWith('more…') && e.click()")
        relations = self.relations()
        kinds = rows(run, "results/kinds")
        launched = sum(k["count"] for k in kinds if k["category"] == "task" and k["name"] == "flux")
        self.assertGreater(launched, 60)
        self.assertEqual(relations["Children"].count("flux"), launched)
        self.assertNotIn("main", sum(relations.values(), []))

    def test_links_keep_the_focus_and_back_returns(self):
        self.chain(search='"solve_step"')
        self.browser.press("/", *["Enter"] * 5)
        before = self.view()
        link = '#panel [data-place="Last dependence 0"]'
        starts = [self.facts("#panel .item")["Start"]]
        self.press_button(link)
        starts.append(self.facts("#panel .item")["Start"])
        self.browser.press("Enter")
        self.assertNotIn(self.facts("#panel .item")["Start"], starts)
        self.assertEqual(self.each(link, "e === document.activeElement"), [True])
        self.go_back()
        self.assertEqual(self.facts("#panel .item")["Start"], starts[1])
        self.go_back()
        self.assertEqual(self.view(), before)

    def test_a_double_click_on_the_strip_and_a_pinch_zoom(self):
        run = attributes(self.chain())
        box, length = self.canvas_box(), run["stop_ns"] - run["start_ns"]
        plot = box["width"] - GUTTER
        moment = run["start_ns"] + length * 400 / plot
        self.browser.click(GUTTER + 400, box["top"] + 33, times=2)
        start, stop = self.times()
        self.assertTrue(start < moment < stop and stop - start < length / 4, (start, stop))

        self.browser.press("0")
        x, y = GUTTER + 400, box["top"] + 200
        self.browser.pinch([(x - 50, y), (x + 50, y)], [(x - 150, y), (x + 150, y)])
        self.browser.settle()
        start, stop = self.times()
        self.assertAlmostEqual((stop - start) / length, 1 / 3, delta=0.001)
        self.assertAlmostEqual(start + (stop - start) * 400 / plot, moment, delta=length / 1000)

    def test_every_control_fits_a_narrow_window(self):
        self.addCleanup(self.browser.resize, 1200, 900)
        self.browser.resize(400, 750)
        self.chain(search='"solve_step"')
        self.browser.press("l")
        on_top = """{
            const {left, right, top, bottom} = e.getBoundingClientRect();
            return right <= 400 && document.elementFromPoint((left + right) / 2, (top + bottom) / 2) == e;
        }"""
        self.assertEqual(set(self.each("nav button, #toolbar :is(button, input)", on_top)), {True})
        self.assertGreater(self.canvas_box()["width"], 370)
        self.assertGreater(self.box("#scroller")["height"], 250)
        self.press_button("nav button", "Overview")
        self.assertEqual(self.each("#overview", "e.scrollWidth - e.clientWidth"), [0])

    def test_a_slice_says_so_and_gives_no_queue_time_for_a_cut_call(self):
        whole = self.analyze(CHAIN)
        path = rows(whole, "results/critical_path")
        call = next(
            s for s in path if s["name"] == "solve_step" and s["stop_ns"] > s["start_ns"] + 9e7
        )
        trim = f"{call['start_ns'] + 50_000_000}ns"
        self.show(self.report(whole, "--start-trim", trim), tab="timeline", search='"solve_step"')
        for tab in ("overview", "timeline"):
            self.assertIn("This is a slice", self.text(f"#{tab} .banner"))
        self.browser.press("/", "Enter")
        facts = self.facts("#panel .item")
        self.assertIn("within this slice", facts["Duration"])
        self.assertNotIn("Queued", facts)
        # One CPU has the only work of this stretch, which does not make it a straggler.
        self.show(self.report(whole, "--start-trim", "1106ms", "--stop-trim", "1254ms"))
        self.assertNotIn("Fell behind", self.each("#overview h2"))

    def test_time_after_a_cut_is_drawn_as_unknown(self):
        cut = self.dir / "prof_0.gz"
        cut.write_bytes((CHAIN / "prof_0.gz").read_bytes()[:-3000])
        run = self.analyze(cut)
        (node,) = rows(run, "trace/nodes")
        self.show(self.report(run), tab="timeline", path="off")
        self.assertIn(
            f"From {node['known_until_ns'] / 1e9:.2f} s on", self.text("#timeline .banner")
        )
        # Grey at two fifths over white paper, give or take the browser's rounding.
        is_grey = """{
            const row = e.getContext("2d").getImageData(0, 125, e.width, 1).data;
            return [300, e.width - 3].map(x => Math.abs(row[4 * x] - 203) + Math.abs(row[4 * x + 2] - 214) < 4);
        }"""
        self.assertEqual(self.each("#canvas", is_grey), [[False, True]])
