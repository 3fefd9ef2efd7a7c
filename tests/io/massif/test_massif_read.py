"""Reading Massif files: real ones against ms_print and msparser, then odd and damaged ones."""

import bz2
import gzip
import json
import re
import subprocess

from harness import BUILD, CORPUS, DATA, Case, attributes, faults, main, needs_corpus, rows
from massif_text import profile, root, site, snapshot

NAMES = DATA / "massif" / "names" / "massif.out"
TREE = root(site("f", 30, site("main", 30)), site("g", 20))
GOOD = profile(0, TREE, 7, TREE, peak=1)


def label_of(row):
    """As ms_print shows it, which takes all after a # for a comment."""
    if row["kind"] != "code":
        return row["function"]
    place = f" ({row['file']}:{row['line']})" if row["line"] else f" (in {row['file']})"
    return f"0x{row['address']:X}: {row['function']}{place if row['file'] else ''}".split("#")[0]


def figures(row):
    sizes = {"useful_heap": "heap_bytes", "extra_heap": "extra_bytes", "stacks": "stack_bytes"}
    found = {key: row[column] for key, column in sizes.items()}
    return {"snapshot": row["snapshot"], "time": row["time"], "total": sum(found.values()), **found}


def preorder(node, indent=""):
    yield indent, str(node["nbytes"]), (node["details"] or {}).get("address", "")
    for child in node["children"]:
        yield from preorder(child, indent + " ")


class Reading(Case):
    def read(self, content, *options):
        path = self.dir / "massif.out"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self.analyze(path, *options)

    def exported(self, run):
        self.tsw("export", run, "--format", "massif-json", "-o", "out.json", "-f")
        return json.loads((self.dir / "out.json").read_text())

    def refusal(self, content, *options):
        (self.dir / "massif.out").write_text(content)
        done = self.tsw("analyze", "massif.out", "-o", "no.h5", *options, code=3)
        self.assertFalse((self.dir / "no.h5").exists())
        return done.stderr


class RealFiles(Reading):
    def check_answers(self, expected, process, snapshots, sites):
        by_id = {row["snapshot"]: figures(row) for row in snapshots}
        found = {
            "time_unit": process["time_unit"],
            "snapshots": len(snapshots),
            "detailed": [row["snapshot"] for row in snapshots if row["detailed"]],
            "peak": by_id.get(process["peak_snapshot"]),
            "largest_total": by_id[process["largest_snapshot"]],
        }
        self.assertEqual(process["largest_bytes"], expected["largest_total"]["total"])
        if found["peak"]:
            top = [{"bytes": r["bytes"], "text": label_of(r)} for r in sites if r["depth"] == 1]
            found["peak"] = {**found["peak"], **({"top_level": top} if top else {})}
        self.assertEqual(found, expected)

    @needs_corpus
    def test_every_file_of_the_corpus_matches_ms_print(self):
        expected = {}
        (self.dir / "all").mkdir()
        for answers in CORPUS.glob("*/massif/*/expected.json"):
            for name, answer in json.loads(answers.read_text()).items():
                if "ms_print_error" not in answer:
                    data = (answers.parent / name).read_bytes()
                    copy = self.dir / "all" / f"{answers.parent.name}-{name}"
                    copy.write_bytes(bz2.decompress(data) if name.endswith(".bz2") else data)
                    expected[copy.name] = answer
        self.assertGreater(len(expected), 25)
        run = self.analyze("all", "--strict")
        self.assertEqual(faults(run), {})
        tables = [rows(run, f"results/heap_{name}") for name in ("processes", "snapshots", "sites")]
        for name, answer in expected.items():
            with self.subTest(name):
                (process,), *rest = ([r for r in table if r["input"] == name] for table in tables)
                self.check_answers(answer, process, *rest)

    @needs_corpus
    def test_export_equals_msparser(self):
        for number in range(7):
            path = CORPUS / "public" / "massif" / "msparser" / f"massif.out.{number}"
            expected = json.loads(path.with_name(path.name + ".json").read_text())
            self.assertEqual(self.exported(self.analyze(path)), expected)

    def test_cpp_names(self):
        sites = rows(self.analyze(NAMES), "results/heap_sites")
        top = {r["bytes"]: (r["function"], r["file"], r["line"]) for r in sites if r["depth"] == 1}
        for size, function, line in [
            (800000, "array_ref(int (&) [3])", 19),
            (700000, "main::{lambda(unsigned long)#1}::operator()(unsigned long) const", 27),
            (500000, "a::b::callback(void (*)(int, char), unsigned long)", 15),
            (100000, "(anonymous namespace)::Hidden::grab(unsigned long) const", 8),
        ]:
            self.assertEqual(top[size], (function, "names.cpp", line))
        self.assertEqual(top[72704], ("???", "/usr/lib/x86_64-linux-gnu/libstdc++.so.6.0.30", 0))

    def test_heaptrack_seconds_become_milliseconds_and_return(self):
        text = (DATA / "massif" / "heaptrack" / "massif.out").read_text()
        seconds = [float(time) for time in re.findall(r"(?m)^time=(.*)", text)]
        run = self.read(text, "--strict")
        times = [(row["time"], row["time_unit"]) for row in rows(run, "results/heap_snapshots")]
        self.assertEqual(times, [(round(1000 * time), "ms") for time in seconds])
        found = self.exported(run)
        self.assertEqual((found["cmd"], found["time_unit"]), ("./grow", "s"))
        self.assertEqual([entry["time"] for entry in found["snapshots"]], seconds)

        headless = self.read(text[: text.index("desc:")])
        self.assertEqual(faults(headless), {"massif_no_header": 1})
        self.assert_same(run, headless, "/results/heap_snapshots")

    def test_xtree_snapshots_are_metrics(self):
        run = self.analyze(DATA / "massif" / "xtree")
        metrics = [row["metric"] for row in rows(run, "results/heap_snapshots")]
        self.assertEqual(metrics, ["curB", "curBk", "totB", "totBk", "totFdB", "totFdBk"])
        (process,) = rows(run, "results/heap_processes")
        self.assertEqual((process["measure"], process["final_bytes"]), ("xtree", 170000))
        totals = {row["function"]: row for row in rows(run, "results/heap_functions")}
        self.assertEqual(totals["scratch"]["total_bytes"], 12 * 300000)
        self.assertEqual(totals["leak"]["final_bytes"], 12 * 10000)
        self.assertEqual(rows(run, "results/heap_spread") + rows(run, "results/heap_growth"), [])
        self.assertNotIn("# peak", self.tsw("stats", run).stdout)

    def test_several_files_export_by_name(self):
        folder = DATA / "massif" / "fork"
        each = {path.name: self.exported(path) for path in folder.iterdir()}
        self.assertEqual(self.exported(self.analyze(folder)), each)

    def test_export_needs_the_trace(self):
        run = self.analyze(NAMES, "--results-only")
        self.tsw("export", run, "--format", "massif-json", "-o", "out.json", code=2)

    def test_a_file_of_many_pieces(self):
        subprocess.run([BUILD / "generate-massif", "--megabytes", "4.5", self.dir], check=True)
        path = self.dir / "massif.out.0"
        text = path.read_text()
        run = self.analyze(path, "-j", "1")
        self.assert_same(run, self.analyze(path, "-j", "3", "--io", "read"), "/trace")
        found = [e for one in self.exported(run)["snapshots"] for e in preorder(one["heap_tree"])]
        self.assertTrue(found == re.findall(r"(?m)^( *)n\d+: (\d+) (0x\w+)?", text))

        # Every tree lacks a child, wherever the pieces end.
        run = self.read(re.sub(r"(?m)^n\d+:", "n99999:", text))
        self.assertEqual(faults(run), {"massif_bad_line": 99, "massif_cut": 1})


class OddFiles(Reading):
    def test_spelling_changes_nothing(self):
        text = NAMES.read_text()
        plain = self.read(text)
        for name, variant in {
            "crlf": text.replace("\n", "\r\n"),
            "byte-order mark": "\ufeff" + text,
            "blank lines": "\n" + text.replace("\n", "\n \n"),
            "trailing spaces": text.replace("\n", " \t\n"),
            "comments": text.replace("\n", "\n# note\n"),
            "no last newline": text.rstrip(),
            "gzip": gzip.compress(text.encode()),
        }.items():
            with self.subTest(name):
                self.assert_same(plain, self.read(variant), "/results")

    def test_header_of_many_lines(self):
        header = "desc: --a\ndesc: --pages-as-heap=yes\ncmd: sh -c one\ntwo\ntime_unit: B\n"
        (process,) = rows(self.read(header + snapshot(0, 5), "--strict"), "results/heap_processes")
        found = [process[key] for key in ("options", "command", "measure")]
        self.assertEqual(found, ["--a --pages-as-heap=yes", "sh -c one\ntwo", "pages"])

    def test_text_stays_text(self):
        run = self.read(profile(root(site('a"\x1b[2J?', 5))).encode().replace(b"?", b"\xff"))
        self.assertEqual(faults(run), {"massif_bad_text": 1})
        (child,) = self.exported(run)["snapshots"][0]["heap_tree"]["children"]
        self.assertEqual(child["details"]["function"], 'a"\x1b[2J\\xff')
        self.assertNotIn("\x1b", self.tsw("stats", run).stdout)


class DamagedFiles(Reading):
    def test_a_cut_keeps_whole_snapshots(self):
        for cut in (GOOD[:-8], GOOD[: GOOD.rindex(" n0")], GOOD[: GOOD.rindex("snapshot=")]):
            run = self.read(cut)
            self.assertEqual(faults(run), {"massif_cut": 1})
            self.assertEqual([attributes(run)[key] for key in ("records", "complete")], [3, 0])
            self.assertEqual(len(rows(run, "trace/heap_entries")), 4)

    def test_a_bad_line_costs_one_snapshot_or_one_tree(self):
        without_tree = [(0, 0), (1, 0), (2, 0), (3, 1)]
        without_snapshot = [(0, 0), (2, 0), (3, 1)]
        for old, new, line, expected, kept in [
            ("mem_heap_B=50", "mem_heap_B=-1", 16, "mem_heap_B=", without_snapshot),
            ("time=10", "time=" + "9" * 20, 15, "time=", without_snapshot),
            ("snapshot=1", "snapshot=x", 13, "snapshot=", without_snapshot),
            ("=peak", "=peek", 19, "heap_tree=", without_snapshot),
            ("n2:", "n1:", 23, "snapshot=", without_tree),
            ("n2:", "n4000000000000:", 25, "a tree entry", without_tree),
            ("n1: 30", "n1: 3x", 21, "a tree entry", without_tree),
        ]:
            with self.subTest(new):
                run = self.read(GOOD.replace(old, new, 1))
                (fault,) = rows(run, "results/faults")
                self.assertEqual((fault["kind"], fault["count"]), ("massif_bad_line", 1))
                self.assertIn(f"Line {line}: expected {expected}", fault["description"])
                snapshots = rows(run, "results/heap_snapshots")
                self.assertEqual([(row["snapshot"], row["detailed"]) for row in snapshots], kept)

    def test_errors_name_the_file_and_the_line(self):
        bad = profile(5).replace("time=0", "time=x")
        self.assertIn("massif.out: line 7: expected time=", self.refusal(bad))
        self.assertRegex(self.refusal(profile()), "massif.out: line 4: .* a snapshot")
        self.assertRegex(self.refusal(profile(1) * 2), "massif.out: line 14: .* second header")
        strict = self.refusal(GOOD.replace("time=10", "time=x"), "--strict")
        self.assertRegex(strict, "(?s)massif.out.*ine 15: expected time=")

    def test_a_useless_file_does_not_stop_the_others(self):
        (self.dir / "a").write_text(profile())
        (self.dir / "b").write_text(GOOD)
        run = self.analyze("a", "b")
        self.assertEqual([row["snapshots"] for row in rows(run, "results/heap_processes")], [0, 4])
        self.assertEqual(faults(run), {"massif_cut": 1})
        self.assertEqual(rows(run, "results/heap_spread")[0]["processes"], 1)


if __name__ == "__main__":
    main()
