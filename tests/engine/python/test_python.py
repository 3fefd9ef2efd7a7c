"""The Python package, from the build folder.

Here it runs with the system's NumPy, pandas and h5py, which are old, and whose HDF5 is the very one
that the library uses. with_extras.py runs the same cases, and those for SQL, with current wheels.
"""

import gc
import gzip
import html
import json
import os
import shutil
import signal
import subprocess
import sys
import unittest
import warnings
from pathlib import Path
from unittest import mock

import numpy
from harness import BUILD, DATA, ROOT, Case, main, rows

sys.path.insert(0, str(BUILD / "python"))
import tracesweep

CHAIN = DATA / "legion" / "25.06-chain"
STENCIL = DATA / "legion" / "21.03-stencil-2n"
RERUNS = DATA / "reruns" / "legion"
HOSTILE = "=cmd()<script>\x1b[2J\u202e"
CANCELLED = 6  # TSW_ERROR_CANCELLED
WITH_PACKAGE = {**os.environ, "PYTHONPATH": f"{BUILD / 'python'}:{ROOT / 'tests' / 'support'}"}


class PackageCase(Case):
    def generate(self, *arguments):
        self.outputs += 1
        logs = self.dir / f"logs{self.outputs}"
        self.tsw(*arguments, logs, program=BUILD / "generate-legion")
        return logs

    def python(self, *arguments, code=0):
        return self.tsw(*arguments, code=code, program=sys.executable, env=WITH_PACKAGE)

    def hostile_log(self):

        log = gzip.decompress((CHAIN / "prof_0.gz").read_bytes())
        path = self.dir / "hostile.log"
        path.write_bytes(log.replace(b"solve_step\0", HOSTILE.encode() + b"\0"))
        return path


class Tables(PackageCase):
    def test_tables_are_what_h5py_reads(self):
        stored = self.analyze(STENCIL)
        run = tracesweep.open(stored)
        for name in ("kinds", "results/critical_profile", "/run/inputs"):
            path = name if "/" in name else f"results/{name}"
            self.assertEqual(run.table(name).to_dict("records"), rows(stored, path))
        self.assertEqual(
            run.table("trace/waits").start_ns.tolist(),
            [wait["start_ns"] for wait in rows(stored, "trace/waits")],
        )
        for name in run.tables:
            self.assertGreater(len(run.table(name).columns), 0, name)

    def test_spans_agree_with_the_corpus(self):
        expected = json.loads((CHAIN / "expected.json").read_text())
        run = tracesweep.open(CHAIN)
        self.assertEqual((run.records, run.complete), (expected["records"], True))
        spans = run.spans()
        for name in ("solve_step", "background"):
            own = spans[(spans.name == name) & (spans.category == "task")]
            self.assertEqual(len(own), expected["tasks"][name]["count"])
            self.assertEqual(own.duration_ns.sum(), expected["tasks"][name]["total_ns"])
            self.assertEqual(set(own.node), {0})
            self.assertRegex(own.processor.iloc[0], "^CPU")
        solving = spans[spans.name == "solve_step"]
        self.assertTrue(solving.critical.all())
        self.assertAlmostEqual(
            solving.critical_ns.sum() / expected["critical_tasks_ns"]["solve_step"], 1, delta=0.01
        )
        self.assertFalse(spans[spans.name == "background"].critical.any())

    def test_spans_have_their_iteration_and_their_line(self):
        """The planted programs: 30 steps of 8 flux tasks; 40 steps, whose line 33 has two tasks."""
        spans = tracesweep.open(RERUNS / "stencil-base-a").spans()
        flux = spans[(spans.name == "flux") & (spans.category == "task")]
        self.assertEqual(flux.groupby("iteration").size().to_dict(), dict.fromkeys(range(30), 8))
        spans = tracesweep.open(RERUNS / "heat-base-a").spans().query("category == 'task'")
        self.assertEqual((spans.line == "heat.py:33").sum(), 80)
        self.assertEqual(spans[spans.name == "Toplevel Task"].iteration.tolist(), [-1])

    def test_what_the_first_release_did_not_store_is_unknown(self):
        run = tracesweep.open(DATA / "format-1" / "legion.h5")
        with self.assertRaisesRegex(tracesweep.UsageError, "findings: unknown.*older release"):
            run.table("findings")
        self.assertNotIn("line", run.table("critical_path"))
        self.assertNotIn("iteration", run.spans())
        self.assertEqual(len(run.spans()), len(rows(DATA / "format-1/legion.h5", "trace/spans")))

    def test_filters_select_from_the_whole(self):
        columns = ["name", "processor", "start_ns", "stop_ns", "line", "iteration", "critical_ns"]
        for source in (STENCIL, self.analyze(STENCIL)):
            run = tracesweep.open(source)
            whole = run.spans().query("category == 'task'")
            part = run.spans(nodes=[1]).query("category == 'task'")
            self.assertEqual(set(part.node), {1})
            self.assertEqual(
                part[columns].values.tolist(), whole[whole.node == 1][columns].values.tolist()
            )
        middle = int(whole.start_ns.median())
        late = run.spans(start_trim=f"{middle}ns").query("category == 'task'")
        self.assertEqual(len(late), (whole.stop_ns > middle).sum())

    def test_numbers_are_not_copied_and_outlive_the_run(self):
        run = tracesweep.open(CHAIN)
        views = {name: run.arrays(name) for name in run.tables}
        copies = {name: {k: v.copy() for k, v in table.items()} for name, table in views.items()}
        starts = views["trace/spans"]["start_ns"]
        self.assertFalse(starts.flags.writeable)
        self.assertTrue(numpy.shares_memory(starts, run.table("trace/spans").start_ns.values))
        self.assertTrue(numpy.shares_memory(starts, run.spans().start_ns.values))

        run.save(self.dir / "run.h5")
        run.report()
        run.export("perfetto", self.dir / "run.json")
        self.assertTrue(numpy.shares_memory(starts, run.arrays("trace/spans")["start_ns"]))
        del run
        gc.collect()
        tracesweep.open(STENCIL)  # would reuse whatever was freed
        numpy.testing.assert_equal(views, copies)

    def test_a_stored_run_reads_its_trace_only_when_asked(self):
        stored = self.analyze(CHAIN)
        run = tracesweep.open(stored)
        shutil.copy(self.analyze(STENCIL), stored)
        self.assertIn("solve_step", set(run.table("kinds").name))
        with self.assertRaisesRegex(tracesweep.InputError, "changed or removed"):
            run.spans()


class Calls(PackageCase):
    def test_keywords_are_the_long_flags(self):
        flags = ["--nodes", "0", "--start-trim", "2ms", "--label", "a=b"]
        stored = self.analyze(STENCIL, *flags)
        run = tracesweep.open(STENCIL / "prof_*", nodes=0, start_trim="2ms", label={"a": "b"})
        run.save(self.dir / "saved.h5")
        for group in ("/results", "/trace", "/run/labels"):
            self.assert_same(stored, self.dir / "saved.h5", group)

    def test_errors_carry_the_librarys_message(self):
        said = self.tsw("analyze", self.dir / "absent", code=3).stderr
        with self.assertRaises(tracesweep.Error) as caught:
            tracesweep.open(self.dir / "absent")
        self.assertIn(str(caught.exception), said)
        with self.assertRaisesRegex(ValueError, "unknown key 'colour'"):
            tracesweep.open(CHAIN, colour="red")
        with self.assertRaisesRegex(ValueError, "NUL"):
            tracesweep.open(f"{CHAIN}\0x")
        with self.assertRaisesRegex(MemoryError, "memory-limit"):
            tracesweep.open(CHAIN, memory_limit="64k")
        run = tracesweep.open(CHAIN, results_only=True)
        with self.assertRaisesRegex(ValueError, "results only"):
            run.spans()
        with self.assertRaisesRegex(ValueError, "unknown table 'knids'.*results/kinds"):
            run.table("knids")
        run.save(self.dir / "run.h5")
        with self.assertRaises(FileExistsError):
            run.save(self.dir / "run.h5")
        run.save(self.dir / "run.h5", force=True)

    def test_damage_is_a_warning(self):
        cut = self.dir / "prof_0.gz"
        cut.write_bytes((CHAIN / "prof_0.gz").read_bytes()[:-3000])
        with self.assertWarnsRegex(tracesweep.DamageWarning, "cut_record"):
            self.assertFalse(tracesweep.open(cut).complete)
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            tracesweep.open(CHAIN)

    def test_compare_finds_the_planted_change(self):
        base, slow = (self.generate("--steps", 20, "--scale", f"flux={by}") for by in (1, 1.5))
        result = tracesweep.compare([tracesweep.open(base)], slow)
        self.assertEqual((result.verdict, result.fails_gate), ("regression", True))
        self.assertEqual(result.table("causes").name[0], "flux")
        result.save(self.dir / "diff.h5")
        self.assertEqual(tracesweep.open(self.dir / "diff.h5").headline, result.headline)
        self.assertEqual(tracesweep.compare(base, base).verdict, "no_regression")

    def test_trend_marks_the_planted_change(self):
        factors = [1, 1, 1, 1, 1.5, 1.5, 1.5]
        runs = [self.generate("--steps", 20, "--scale", f"flux={by}") for by in factors]
        result = tracesweep.trend([tracesweep.open(runs[0]), *runs[1:]])
        self.assertEqual(result.table("trend").changed.tolist(), [0, 0, 0, 0, 1, 0, 0])
        result.save(self.dir / "trend.h5")
        self.assertIsInstance(tracesweep.open(self.dir / "trend.h5"), tracesweep.Trend)

    def test_whatif_foretells_the_planted_chain(self):
        """A second of dependent steps that takes twice as long costs the run another second."""
        run = tracesweep.open(self.analyze(CHAIN))
        solving_ns = run.spans().query("name == 'solve_step'").running_ns.sum()
        result = run.whatif(scale={"solve_step": 2})
        self.assertEqual(result.observed_ns, run.stop_ns - run.start_ns)
        self.assertAlmostEqual(
            (result.predicted_ns - result.observed_ns) / solving_ns, 1, delta=0.05
        )
        self.assertIn("solve_step", set(run.whatif().table("opportunities").name))
        with self.assertRaisesRegex(tracesweep.UsageError, "no_such_work"):
            run.whatif(scale={"no_such_work": 2})

    def test_a_notebook_shows_the_summary_and_the_report_as_text(self):
        run = tracesweep.open(self.hostile_log())
        self.assertIn("=cmd()<script>", run.summary())
        self.assertEqual(run._repr_html_(), f"<pre>{html.escape(run.summary())}</pre>")
        self.assertNotIn("\x1b", repr(run))
        frame = run.report()._repr_html_()
        self.assertEqual(frame.count("<"), 2)
        self.assertIn('sandbox="allow-scripts"', frame)
        self.assertIn("&lt;!doctype html&gt;", frame)

    def test_ctrl_c_cancels_the_work(self):
        """Python gets to run, and to send the signal, only if the work has released the GIL."""
        logs = self.generate("--nodes", 2, "--records", 500000)
        codes = []
        with (
            mock.patch("tracesweep._calls._POLL_S", 0.001),
            mock.patch("tracesweep._calls.check", codes.append),
            self.assertRaises(KeyboardInterrupt),
        ):
            tracesweep.open(logs, progress=lambda *_: signal.raise_signal(signal.SIGINT))
        self.assertEqual(codes, [CANCELLED])
        self.assertTrue(tracesweep.open(CHAIN).complete)

    def test_progress_names_the_phase(self):
        phases = []
        run = tracesweep.open(CHAIN, progress=lambda phase, done, total: phases.append(phase))
        self.assertIn(phases[0], set(run.table("phases").name))
        run.save(self.dir / "run.h5")
        self.assertEqual(phases[-1], "write")

    def test_h5py_before_or_after(self):
        stored = self.analyze(CHAIN)
        (self.dir / "junk.h5").write_bytes(stored.read_bytes()[:3000])
        script = """
import {}, {}, sys
with h5py.File(sys.argv[1]) as file:
    run = tracesweep.open(sys.argv[1])
    assert run.spans().start_ns.tolist() == file["trace/spans/start_ns"][:].tolist()
    run.save("again.h5", force=True)
    assert file["results/kinds/name"][0].decode() == run.table("kinds").name[0]
for opener, error in ((tracesweep.open, tracesweep.Error), (h5py.File, OSError)):
    try:
        opener("junk.h5")
        sys.exit("junk was opened")
    except error:
        pass
assert h5py.File("again.h5").attrs["records"] == run.records
"""
        for order in (("h5py", "tracesweep"), ("tracesweep", "h5py")):
            self.assertEqual(self.python("-c", script.format(*order), stored).stderr, "")


class CurrentWheels(Case):
    def test_with_extras(self):
        home = BUILD / "python-env"
        python = home / "bin" / "python"
        if not (home / "ready").exists():
            packages = ["numpy", "pandas", "tqdm", "duckdb", "pyarrow", "h5py"]
            for command in (
                [sys.executable, "-m", "venv", home],
                [python, "-m", "pip", "install", "-q", "--retries", "1", *packages],
            ):
                done = subprocess.run(command, capture_output=True, text=True, check=False)
                if done.returncode:
                    raise unittest.SkipTest(f"the extras cannot be installed: {done.stderr[-300:]}")
            (home / "ready").touch()
        self.tsw("-B", Path(__file__).with_name("with_extras.py"), program=python, env=WITH_PACKAGE)


if __name__ == "__main__":
    main()
