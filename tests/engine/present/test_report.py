"""The HTML report: the file itself, and the page in a real browser."""

import base64
import gzip
import json
import re
import shlex
import shutil
import subprocess
import unittest
import zlib
from itertools import accumulate
from urllib.parse import parse_qsl, urlencode

from browser import CHROMIUM, CTRL, SHIFT, Browser
from harness import BUILD, DATA, Case, attributes, built_with, main, rows

CHAIN = DATA / "legion" / "25.06-chain"
HOSTILE = "</script><img src=x onerror=alert(1)><!--\"'&amp;\u2028=cmd()"
GUTTER = 220


def page_index(page):
    return json.loads(re.search(r'id="index">(.*?)</script>', page.read_text(), re.DOTALL)[1])


def page_blocks(page):
    blocks = re.findall(r'"text/plain" id="([^"]*)">([^<]*)<', page.read_text())
    return {name: zlib.decompress(base64.b64decode(text)) for name, text in blocks}


def page_numbers(page, table, name):
    """Decodes a column in which no cell is -1."""
    numbers = []
    for digits in re.findall(b"[\x80-\xff]*[\x00-\x7f]", page_blocks(page)[f"{table}/{name}"]):
        code = sum((digit & 127) << 7 * i for i, digit in enumerate(digits))
        numbers.append(code // 2 if code % 2 else -(code // 2))
    (column,) = (c for c in page_index(page)["tables"][table]["columns"] if c["name"] == name)
    return list(accumulate(numbers)) if column["encoding"] == "differences" else numbers


def microseconds(ns):
    return f"{ns // 1000:,}.{ns % 1000:03} µs"


class ReportCase(Case):
    def report(self, *arguments):
        self.outputs += 1
        page = self.dir / f"report{self.outputs}.html"
        self.tsw("report", *arguments, "-o", page)
        return page

    def generate(self, *arguments):
        self.outputs += 1
        logs = self.dir / f"logs{self.outputs}"
        command = [BUILD / "generate-legion", *map(str, arguments), logs]
        subprocess.run(command, check=True, capture_output=True)
        return logs


class File(ReportCase):
    def test_any_thread_count_packs_the_same_data(self):
        run = self.analyze(self.generate("--nodes", 3, "--records", 30000))
        one, four = (page_blocks(self.report(run, "-j", threads)) for threads in (1, 4))
        self.assertIn("details/cause", one)
        self.assertTrue(one == four)

    def test_each_level_of_detail_accounts_for_every_piece(self):
        page = self.report(self.generate("--nodes", 2, "--records", 120000))
        index = page_index(page)
        coarse, fine = (f"items_{scale}" for scale in index["timeline"]["scales"])
        self.assertEqual(fine, "items_0")
        self.assertLess(index["tables"][coarse]["rows"] * 8, index["tables"][fine]["rows"])
        count, length, gap = (
            sum(page_numbers(page, coarse, name)) for name in ("count", "length_ns", "gap_ns")
        )
        self.assertEqual(count, index["tables"][fine]["rows"])
        self.assertEqual(length - gap, sum(page_numbers(page, fine, "length_ns")))

    def test_size_is_bounded_whatever_grows(self):
        shapes = {
            "items": lambda size: ["--nodes", 2, "--records", 30000 * size],
            "path": lambda size: ["--shape", "chain", "--records", 30000 * size],
            "names": lambda size: ["--shape", "names", "--records", 30000 * size],
        }
        for name, arguments in shapes.items():
            with self.subTest(name):
                small, large = (
                    self.report(self.generate(*arguments(size)), "--max-items", 1000)
                    for size in (1, 6)
                )
                self.assertLess(large.stat().st_size, small.stat().st_size * 1.15)
                index = page_index(large)
                finest = index["timeline"]["scales"][-1]
                self.assertLessEqual(index["tables"][f"items_{finest}"]["rows"], 1000)
                self.assertLessEqual(index["tables"]["path_steps"]["rows"], 250)

    def test_pruned_massif_trees_keep_their_largest_entries(self):
        sizes = [2**20] * 3 + [1] * 600
        lines = ["desc: (none)", "cmd: app", "time_unit: i", "snapshot=0", "time=1"]
        lines += [f"mem_heap_B={sum(sizes)}", "mem_heap_extra_B=0", "mem_stacks_B=0"]
        lines += ["heap_tree=peak", f"n{len(sizes)}: {sum(sizes)} (heap allocation functions)"]
        for i, size in enumerate(reversed(sizes)):
            lines += [f" n1: {size} 0x1: f{i} (a.c:1)", f"  n0: {size} 0x2: main (a.c:2)"]
        log = self.dir / "massif.out.1"
        log.write_text("\n".join(lines) + "\n")
        page = self.report(log, "--max-items", 1000)
        self.assertEqual(page_numbers(page, "tree_entries", "depth"), [0, 1, 2, 1, 2, 1, 2])
        self.assertEqual(page_index(page)["treeEntriesLeftOut"], 1200)

    def test_refusals_leave_the_old_page(self):
        page = self.report(CHAIN)
        before = page.read_bytes()
        self.tsw("report", CHAIN, "-o", page, code=2)
        refused = self.tsw("report", CHAIN, "-f", "-o", page, "--max-items", 999, code=2)
        self.assertIn("max-items", refused.stderr)
        self.assertEqual(page.read_bytes(), before)
        self.assertEqual(list(self.dir.iterdir()), [page])


@unittest.skipUnless(CHROMIUM, "no Chromium; set TSW_CHROMIUM")
class Page(ReportCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Browser(1200, 900)
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        super().setUp()
        self.browser.problems.clear()

    def tearDown(self):
        self.assertEqual(self.browser.problems, [])

    def show(self, page, **view):
        self.assertEqual(self.browser.open(page, urlencode(view)), "ready")

    def chain(self, **view):
        run = self.analyze(CHAIN)
        self.show(self.report(run), **{"tab": "timeline", **view})
        return run

    def each(self, selector, expression="e.textContent"):
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.browser.value(f"{found}.map(e => {expression})")

    def text(self, selector):
        return "\n".join(self.each(selector))

    def facts(self, selector):
        return dict(zip(self.each(f"{selector} dt"), self.each(f"{selector} dd"), strict=True))

    def card(self, title):
        """A selector for the overview's card of this title."""
        titles = self.each("#overview .card", "e.querySelector('h2').textContent")
        self.assertIn(title, titles)
        self.each("#overview .card", "e.dataset.title = e.querySelector('h2').textContent")
        return f'[data-title="{title}"]'

    def view(self):
        """What the URL says, once the page has written it."""
        self.browser.value("new Promise(done => setTimeout(done, 130))")
        return dict(parse_qsl(self.browser.value("location.hash.slice(1)")))

    def times(self):
        view = self.view()
        return int(view["from"]), int(view["to"])

    def canvas_box(self):
        return self.each("#canvas", "e.getBoundingClientRect().toJSON()")[0]

    def pixels(self, colour, below=0):
        """The places, from the left of the canvas, that have exactly this colour."""
        return self.each(
            "#canvas",
            f"""{{
                const [r, g, b] = {json.dumps(colour)}.match(/\\d+/g).map(Number), places = [];
                const {{data}} = e.getContext("2d").getImageData(0, 0, e.width, e.height);
                for (let i = {below} * e.width; i < data.length / 4; i++)
                    if (data[4 * i] == r && data[4 * i + 1] == g && data[4 * i + 2] == b)
                        places.push([i % e.width, Math.floor(i / e.width)]);
                return places;
            }}""",
        )[0]

    def relations(self):
        """The names under each heading of the selected item's panel."""
        names = "[...e.parentNode.querySelectorAll('.name')].map(name => name.textContent)"
        return dict(self.each("#panel .item h3", f"[e.firstChild.textContent, {names}]"))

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
        self.browser.mouse("Wheel", x, y, deltaX=0, deltaY=-100, modifiers=CTRL)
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
            self.browser.call("Input.insertText", text=query)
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
        self.browser.mouse("Moved", x, y)
        self.browser.settle()
        self.assertEqual(self.facts("#tooltip"), facts)
        self.browser.click(x, y)
        self.assertEqual(self.facts("#panel .item"), facts)

        self.each("#collapse-all", "e.click()")
        self.browser.settle()
        self.assertEqual(self.pixels(colour, below=50), [])

    def test_the_critical_path_is_drawn_and_walked(self):
        path = rows(self.chain(), "results/critical_path")
        red = "209 48 63"
        drawn = {x for x, _ in self.pixels(red)}
        self.assertGreater(len(drawn), 0.8 * (self.canvas_box()["width"] - GUTTER))
        self.browser.press("c")
        self.assertEqual(self.pixels(red), [])

        for keys, step in (("n", 0), ("nnnn", 4), ("p", 3)):
            self.browser.press(*keys)
            self.assertIn(f"step {step + 1} of {len(path)}", self.text("#panel .step h2"))
            facts = self.facts("#panel .step")
            self.assertEqual(facts["From"], microseconds(path[step]["start_ns"]))
            self.assertEqual(facts["State"], path[step]["cause"])

    def test_a_stretch_agrees_with_an_analysis_trimmed_to_it(self):
        run = self.chain()
        y = self.canvas_box()["top"] + 200
        self.browser.drag((GUTTER + 130, y), (GUTTER + 400, y), SHIFT)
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

    def test_hostile_names_stay_text(self):
        log = gzip.decompress((CHAIN / "prof_0.gz").read_bytes())
        renamed = self.dir / "<img src=x>.log"
        renamed.write_bytes(log.replace(b"solve_step\0", HOSTILE.encode() + b"\0"))
        run = self.analyze(renamed, "--label", f"note={HOSTILE}")
        named = shutil.copy(run, self.dir / "<!--<script>.h5")
        self.show(self.report(named), tab="timeline", search="onerror")
        self.browser.press("/", "Enter")
        self.assertEqual(self.text("#panel .item h2"), HOSTILE)
        self.assertIn(HOSTILE, self.each("#overview td.main"))
        self.assertIn(HOSTILE, self.each("#overview dd"))
        self.assertIn("<!--<script>.h5", self.text("#title"))
        self.assertEqual(self.each("img"), [])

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
            self.browser.settle()
            box = self.each(
                f"{self.card('Flame graph')} canvas", "e.getBoundingClientRect().toJSON()"
            )
            self.browser.mouse("Moved", box[0]["left"] + 100, box[0]["top"] + 28)
            self.browser.settle()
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
        self.assertEqual(self.text(".verdict.bad"), comparison["headline"])
        self.assertEqual(self.each(f"{self.card('CPU utilisation')} li"), ["baseline", "candidate"])
        waterfall = f"{self.card('From baseline to candidate')} canvas"
        box = self.each(waterfall, "e.getBoundingClientRect().toJSON()")[0]
        self.browser.mouse("Moved", box["left"] + 300, box["top"] + 39)
        self.browser.settle()
        self.assertEqual(self.text("#tooltip b"), "flux")


if __name__ == "__main__":
    main()
