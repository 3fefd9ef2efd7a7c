"""The cases that need DuckDB, Arrow or tqdm. test_python.py runs this in a virtual environment."""

import contextlib
import csv
import gc
import io
import json
import re

import numpy
import tracesweep
from harness import ROOT, main, rows
from test_python import CHAIN, HOSTILE, STENCIL, Calls, PackageCase, Tables  # noqa: F401


class Sql(PackageCase):
    def shell(self, *arguments, code=0):
        return self.python("-m", "tracesweep.shell", *arguments, code=code)

    def test_spans_and_tables(self):
        tasks = json.loads((CHAIN / "expected.json").read_text())["tasks"]
        stored = self.analyze(CHAIN)
        run = tracesweep.open(stored)
        query = "select name, count(*) from spans where category = ? group by name"
        counts = dict(run.sql(query, ["task"]).values.tolist())
        for name in ("solve_step", "background"):
            self.assertEqual(counts[name], tasks[name]["count"])
        for name, path in {
            "kinds": "results/kinds",
            "Trace.Kinds": "trace/kinds",
            'trace."spans"': "trace/spans",
            "waits": "trace/waits",
            "run.inputs": "run/inputs",
        }.items():
            self.assertEqual(len(run.sql(f"from {name}")), len(rows(stored, path)), name)
        self.assertLessEqual({"spans", "kinds", "trace.waits"}, set(run.sql("show tables").name))

    def test_errors_name_their_cause(self):
        run = tracesweep.open(self.analyze(CHAIN, "--results-only"))
        self.assertGreater(len(run.sql("select name as nodes from kinds")), 0)
        for query, cause in {"from spans": "results only", "selec 1": "syntax"}.items():
            with self.assertRaisesRegex(tracesweep.UsageError, cause):
                run.sql(query)

    def test_arrow_shares_the_memory_and_keeps_it(self):
        run = tracesweep.open(CHAIN)
        starts = run.arrays("trace/spans")["start_ns"]
        column = run.arrow("spans")["start_ns"].chunk(0)
        self.assertEqual(column.buffers()[1].address, starts.ctypes.data)
        expected = starts.copy()
        del run, starts
        gc.collect()
        tracesweep.open(STENCIL)
        numpy.testing.assert_equal(column.to_numpy(), expected)

    def test_the_command_keeps_text_as_text(self):
        log = self.hostile_log()
        query = "select name, count(*) n from spans where name like '%cmd%' group by name"
        table = list(csv.reader(io.StringIO(self.shell(log, "--csv", query).stdout)))
        self.assertEqual(table, [["name", "n"], [f"'{HOSTILE}", "10"]])
        self.assertRegex(self.shell(log, query).stdout, r"=cmd\(\)<script>\\x1b\[2J\\u202e +10\n")
        self.assertIn("nonsense", self.shell(log, "select nonsense", code=2).stderr)
        self.assertIn("absent", self.shell("absent", query, code=3).stderr)

    def test_progress_bar(self):
        with contextlib.redirect_stderr(io.StringIO()) as shown:
            tracesweep.open(CHAIN, progress=True).save(self.dir / "run.h5")
        self.assertIn("write", shown.getvalue())


class Manual(PackageCase):
    def test_each_example_prints_what_the_page_shows(self):
        """The page's `python` blocks are one program; a `text` block after one is its output."""
        page = (ROOT / "docs" / "python.md").read_text()
        examples = re.findall(
            r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", page, re.M | re.S
        )
        self.assertGreaterEqual(len([1 for _, output in examples if output]), 5)
        (self.dir / "tests").symlink_to(ROOT / "tests")
        names = {}
        with contextlib.chdir(self.dir):
            for code, output in examples:
                with contextlib.redirect_stdout(io.StringIO()) as printed:
                    exec(code, names)
                self.assertEqual(printed.getvalue().split(), output.split(), code)


if __name__ == "__main__":
    main()
