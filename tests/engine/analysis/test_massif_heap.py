"""What is said about heaps: planted answers, and plain versions of the sums on random trees."""

import json
import random
from collections import Counter

from harness import DATA, Case, faults, main, rows
from massif_text import profile, root, site

MASSIF = DATA / "massif"


def random_tree(dice, depth=0):
    """Few names, so that there is recursion, and much to merge."""
    count = dice.choice([0, 1, 1, 2, 3]) if depth < 5 else 0
    children = [random_tree(dice, depth + 1) for _ in range(count)]
    size = sum(child[1] for child in children) or dice.randrange(1, 10**10)
    return site(dice.choice(["wrap1", "wrap2", "f", "g"]), size, *children, line=dice.randint(1, 3))


def chains(tree, above=()):
    """Each whole call chain, as (function, line) from the allocation outwards, with its bytes."""
    for label, size, children in tree[2]:
        chain = (*above, (label.split()[1], int(label[-2])))
        yield from chains((label, size, children), chain) if children else [(chain, size)]


def plain_totals(tree, key):
    inclusive, itself = Counter(), Counter()
    for chain, size in chains(tree):
        itself[key(chain[0])] += size
        for group in set(map(key, chain)):
            inclusive[group] += size
    return inclusive, itself


def exported_prefixes(node, above=()):
    for child in node["children"]:
        chain = (*above, (child["details"]["function"], child["details"]["line"]))
        yield chain, child["nbytes"]
        yield from exported_prefixes(child, chain)


class Heap(Case):
    def run_of(self, *profiles, options=()):
        folder = self.dir / f"files{self.outputs}"
        folder.mkdir()
        for number, text in enumerate(profiles):
            (folder / f"massif.out.{number}").write_text(text)
        return self.analyze(folder, *options)

    def column(self, run, table, *names):
        found = [tuple(row[name] for name in names) for row in rows(run, f"results/{table}")]
        return found if len(names) > 1 else [cells[0] for cells in found]

    def random_trees(self):
        dice = random.Random(5)
        return [root(*(random_tree(dice) for _ in range(6))) for _ in range(8)]

    def test_the_marked_peak_and_the_largest_snapshot(self):
        small, large = root(site("f", 10)), root(site("g", 20))
        run = self.run_of(
            profile(small, large, 30, 4, peak=0), profile(small, large, 30), profile(3, 9, 9)
        )
        names = ("peak_snapshot", "peak_bytes", "largest_snapshot", "sites_snapshot", "final_bytes")
        found = self.column(run, "heap_processes", *names)
        self.assertEqual(found, [(0, 10, 2, 0, 4), (-1, 0, 2, 1, 30), (-1, 0, 1, -1, 9)])
        sites = self.column(run, "heap_sites", "node", "depth", "parent", "bytes")
        self.assertEqual(sites, [(0, 0, -1, 10), (0, 1, 0, 10), (1, 0, -1, 20), (1, 1, 0, 20)])

    def test_totals_count_recursion_once(self):
        trees = self.random_trees()
        run = self.run_of(profile(*trees, peak=2))
        for table, column, index in (("heap_functions", "function", 0), ("heap_lines", "line", 1)):
            totals = [plain_totals(tree, lambda frame, i=index: frame[i]) for tree in trees]
            self.assertEqual(self.column(run, table, column), sorted(totals[0][0]))
            for row in rows(run, f"results/{table}"):
                for which, part in enumerate(("bytes", "self_bytes")):
                    series = [total[which][row[column]] for total in totals]
                    found = [row[f"{when}_{part}"] for when in ("peak", "total", "final")]
                    self.assertEqual(found, [series[2], sum(series), series[-1]])
                self.assertEqual(row["max_bytes"], max(total[0][row[column]] for total in totals))

    def test_folding_moves_callers_up_and_merges_them(self):
        trees = self.random_trees()
        run = self.run_of(profile(*trees), options=["--alloc-fn", "wrap?"])
        self.tsw("export", run, "--format", "massif-json", "-o", "out.json")
        for tree, entry in zip(trees, json.loads((self.dir / "out.json").read_text())["snapshots"]):
            expected = Counter()
            for logged, size in chains(tree):
                chain = logged
                while len(chain) > 1 and chain[0][0].startswith("wrap"):
                    chain = chain[1:]
                for length in range(1, len(chain) + 1):
                    expected[chain[:length]] += size
            self.assertCountEqual(exported_prefixes(entry["heap_tree"]), expected.items())
            sizes = [child["nbytes"] for child in entry["heap_tree"]["children"]]
            self.assertEqual(sizes, sorted(sizes, reverse=True))

    def test_patterns(self):
        tree = root(site("operator new[](unsigned long)", 9, site("f", 9)))
        for pattern, folds in (("operator new[]", True), ("*new*", True), ("operator", False)):
            run = self.run_of(profile(tree), options=["--alloc-fn", pattern])
            self.assertEqual(self.column(run, "heap_sites", "function")[1] == "f", folds)
            self.assertEqual(faults(run), {} if folds else {"alloc_fn_unmatched": 1})

    def test_a_recorded_leak_behind_a_wrapper(self):
        stored = self.analyze(MASSIF / "wrapper")
        self.assertIn("xmalloc", self.column(stored, "heap_growth", "function"))
        run = self.analyze(MASSIF / "wrapper", "--alloc-fn", "xmalloc")
        self.assertEqual(
            self.column(run, "heap_growth", "function", "final_bytes"), [("leak", 120000)]
        )
        later = self.tsw("stats", stored, "--alloc-fn", "xmalloc").stdout
        self.assertRegex(later, r"117\S* KiB  ->leak \(g.c:4\)")

    def test_only_steady_growth_is_reported(self):
        series = {
            "leak": [1, 2, 3, 4, 5, 6],
            "late": [0, 0, 0, 4, 5, 6],
            "flat": [5, 5, 5, 5, 5, 5],
            "step": [1, 1, 1, 9, 9, 9],
            "warm": [1, 2, 3, 3, 3, 3],
            "saw": [1, 5, 2, 6, 3, 7],
            "freed": [1, 2, 3, 4, 5, 0],
            "gaps": [1, 2, 3, 0, 5, 6],
        }
        trees = [
            root(
                *(
                    site(name, sizes[i], site("main", sizes[i], line=20 + line), line=line)
                    for line, (name, sizes) in enumerate(series.items(), 1)
                    if sizes[i]
                )
            )
            for i in range(6)
        ]
        names = ("function", "first_bytes", "final_bytes", "steps", "rises")
        found = self.column(self.run_of(profile(*trees)), "heap_growth", *names)
        self.assertEqual(found, [("leak", 1, 6, 5, 5), ("late", 4, 6, 2, 2)])

    def test_the_outlier_among_processes(self):
        names = ("min_bytes", "median_bytes", "max_bytes", "outlier_node")
        for peaks, expected in [
            ([100] * 10 + [900, 104], (100, 100, 900, 10)),
            ([100, 3, 110], (3, 100, 110, 1)),
            ([30, 10], (10, 20, 30, 0)),
            ([7, 7], (7, 7, 7, -1)),
        ]:
            run = self.run_of(*(profile(1, peak, 2) for peak in peaks))
            self.assertEqual(self.column(run, "heap_spread", *names), [expected])

    def test_nodes_are_files_and_trims_are_milliseconds(self):
        trees = [root(site("f", size)) for size in (9, 2, 3, 8)]
        options = ["--nodes", "1", "--start-trim", "10ms", "--stop-trim", "20ms"]
        files = (profile(1, unit="i"), profile(*trees, peak=0))
        run = self.run_of(*files, options=options)
        self.assertEqual(self.column(run, "heap_snapshots", "node", "snapshot"), [(1, 1), (1, 2)])
        self.assertEqual(self.column(run, "heap_functions", "peak_bytes", "total_bytes"), [(3, 5)])
        stored = self.run_of(*files)
        later = json.loads(self.tsw("stats", stored, "--json", *options).stdout)["results"]
        self.assertEqual(later["heap_processes"], rows(run, "results/heap_processes"))
        self.assertIn("--time-unit=ms", self.tsw("stats", stored, *options[2:], code=2).stderr)
        self.tsw("stats", stored, "--nodes", "1", "--start-trim", "1s", code=2)

    def test_stats_draws_the_curve_and_the_tree(self):
        tree = root(site("f", 900, site("main", 900, line=7)), site("g", 299), site("tiny", 1))
        run = self.run_of(profile(0, 600, tree, 300, 300, peak=2))
        text = self.tsw("stats", run).stdout
        plot = [line[15:].ljust(72) for line in text.splitlines() if line[14:15] == "|"]
        heights = [sum(line[x] != " " for line in plot) for x in (0, 17, 35, 53, 71)]
        self.assertEqual((heights, plot[0][35]), ([0, 6, 12, 3, 3], "#"))
        self.assertRegex(text, r"75.00% +900 B  ->f \(a.c:1\)\n +75.00% +900 B    ->main \(a.c:7\)")
        self.assertNotIn("->tiny", text)
        self.assertIn("->tiny", self.tsw("stats", run, "-v").stdout)

    def test_stats_of_processes_with_different_clocks(self):
        text = self.tsw("stats", MASSIF / "fork", MASSIF / "names").stdout
        self.assertRegex(text, r"Outlier +\S*massif.out \(node \d\), with 3.50 MiB")
        self.assertRegex(text, r"141,988 instructions .* massif.out.24010")
        self.assertIn("a::b::callback(void (*)(int, char), unsigned long) (names.cpp:15)", text)
        self.assertLessEqual(max(map(len, text.splitlines())), 100)


if __name__ == "__main__":
    main()
