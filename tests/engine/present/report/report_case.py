"""What the report's tests share: reading the file, and reading the page in a browser."""

import base64
import gzip
import json
import re
import subprocess
import zlib
from itertools import accumulate
from urllib.parse import parse_qsl, urlencode

from harness import BUILD, DATA, Case

CHAIN = DATA / "legion" / "25.06-chain"
RERUNS = DATA / "reruns" / "legion"
HOSTILE = "</script><img src=x onerror=alert(1)><!--\"'&amp;\u2028=cmd()"
GUTTER = 220
RED = "209 48 63"


def page_index(page):
    return json.loads(re.search(r'id="index">(.*?)</script>', page.read_text(), re.DOTALL)[1])


def page_blocks(page):
    blocks = re.findall(r'"text/plain" id="([^"]*)">([^<]*)<', page.read_text())
    return {name: zlib.decompress(base64.b64decode(text)) for name, text in blocks}


def page_numbers(page, table, name):
    """Decodes a column in which no cell is -1."""
    data = iter(page_blocks(page)[f"{table}/{name}"])
    codes = [0] * page_index(page)["tables"][table]["rows"]
    longer, shift = range(len(codes)), 0
    while longer:
        plane = list(zip(longer, data))
        for row, byte in plane:
            codes[row] |= (byte & 127) << shift
        longer, shift = [row for row, byte in plane if byte > 127], shift + 7
    numbers = [code // 2 if code % 2 else -(code // 2) for code in codes]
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


class PageCase(ReportCase):
    """A subclass gives it a `browser`."""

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
        return self.box("#canvas")

    def pixels(self, colour, below=0, canvas="#canvas"):
        """The places, from the left of the canvas, that have exactly this colour."""
        return self.each(
            canvas,
            f"""{{
                const [r, g, b] = {json.dumps(colour)}.match(/\\d+/g).map(Number), places = [];
                const {{data}} = e.getContext("2d").getImageData(0, 0, e.width, e.height);
                for (let i = {below} * e.width; i < data.length / 4; i++)
                    if (data[4 * i] == r && data[4 * i + 1] == g && data[4 * i + 2] == b)
                        places.push([i % e.width, Math.floor(i / e.width)]);
                return places;
            }}""",
        )[0]

    def press_button(self, selector, label=""):
        """Focuses the first button whose text starts so, and presses Enter on it."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        self.browser.value(
            f"{found}.find(e => e.textContent.startsWith({json.dumps(label)})).focus()"
        )
        self.browser.press("Enter")

    def choose(self, card, label):
        index = self.each(f"{card} option").index(label)
        self.each(
            f"{card} select", f"(e.selectedIndex = {index}, e.dispatchEvent(new Event('change')))"
        )
        self.browser.settle()

    def box(self, selector):
        return self.each(selector, "e.getBoundingClientRect().toJSON()")[0]

    def go_back(self):
        self.browser.value("new Promise(done => (onpopstate = () => done(), history.back()))")
        self.browser.settle()

    def renamed_chain(self, name, file="prof_0.log"):
        """The chain's log, with another name for solve_step."""
        log = gzip.decompress((CHAIN / "prof_0.gz").read_bytes())
        (self.dir / file).write_bytes(log.replace(b"solve_step\0", name.encode() + b"\0"))
        return self.dir / file

    def relations(self):
        """The names under each heading of the selected item's panel."""
        names = "[...e.parentNode.querySelectorAll('.name')].map(name => name.textContent)"
        return dict(self.each("#panel .item h3", f"[e.firstChild.textContent, {names}]"))
