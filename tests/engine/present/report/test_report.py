"""The HTML report as a file: what it holds, and how large it gets."""

from harness import main, rows
from report_case import CHAIN, ReportCase, page_blocks, page_index, page_numbers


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

    def test_of_too_many_iterations_the_longest_are_kept(self):
        run = self.analyze(self.generate("--nodes", 1, "--steps", 200))
        iterations = rows(run, "results/iterations")
        kept = page_numbers(self.report(run, "--max-items", 1000), "results/iterations", "index")
        self.assertTrue(len(iterations) > 150 and 25 <= len(kept) <= 50, len(kept))
        self.assertIn(max(iterations, key=lambda i: i["stop_ns"] - i["start_ns"])["index"], kept)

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


if __name__ == "__main__":
    main()
