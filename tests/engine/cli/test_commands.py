"""The command line: usage, exit codes, --config, the text that it prints, and legion_prof's habits."""

import gzip
import json
import os
import re
import shutil
import unittest

from harness import CORPUS, DATA, ROOT, Case, attributes, built_with, main, needs_corpus, rows

CHAIN = DATA / "legion/25.06-chain/prof_0.gz"
EXPECTED = json.loads((CHAIN.parent / "expected.json").read_text())
HEAP = DATA / "massif/leak/massif.out"


class Usage(Case):
    def test_mistakes_exit_with_2_and_one_line_that_names_them(self):
        for arguments, words in [
            ([], "expected a command"),
            (["analize", CHAIN], "'analize' is neither a command nor a file"),
            (["view", CHAIN], "'report' writes the timeline"),
            (["analyze"], "expected INPUT"),
            (
                ["analyze", CHAIN, "--json"],
                "unknown flag '--json'; see 'tracesweep analyze --help'",
            ),
            (["analyze", CHAIN, "-fx"], "unknown flag '-x'"),
            (["analyze", CHAIN, "-o"], "--output needs a value"),
            (["analyze", CHAIN, "-o", ""], "--output needs a value"),
            (["analyze", CHAIN, "-o", "-"], "cannot go to standard output"),
            (["analyze", CHAIN, "-j", "0"], "threads: expected a whole number"),
            (["analyze", CHAIN, "--nodes", "3-1"], "nodes: expected"),
            (["analyze", CHAIN, "--label", "x"], "label: expected KEY=VALUE"),
            (["analyze", CHAIN, "--start-trim", "1,5s"], "start-trim: expected a time"),
            (["analyze", CHAIN, "--start-trim=2s", "--stop-trim=1s"], "must be later"),
            (["stats", CHAIN, "--json=1"], "--json takes no value"),
            (["compare", CHAIN], "expected BASELINE... CANDIDATE"),
            (["compare", CHAIN, CHAIN, "-o", "x", "--junit", "x"], "the same file"),
            (["export", CHAIN, "-o", "x"], "expected --format"),
            (["export", CHAIN, "--format", "csv"], "expected -o"),
            (["export", CHAIN, "--format", "xls", "-o", "x"], "not 'xls'"),
            (["export", CHAIN, "--format=otf2", "--table=kinds", "-o", "x"], "--table goes with"),
            (["-m", "fast", CHAIN], "ppm: expected a whole number"),
            (["-s", HEAP], "for a Legion run"),
        ]:
            with self.subTest(arguments):
                done = self.tsw(*arguments, code=2)
                self.assertRegex(done.stderr, rf"^tracesweep: error: .*{re.escape(words)}.*\n\Z")
                self.assertEqual((done.stdout, os.listdir(self.dir)), ("", []))

    def test_help_and_version(self):
        self.assertRegex(self.tsw("--version").stdout, r"^tracesweep \d+\.\d+\.\d+\n\Z")
        self.assertIn("Commands:", self.tsw("-h").stdout)
        self.assertEqual(self.tsw("help", "export").stdout, self.tsw("export", "x", "-h").stdout)

    def test_the_output_is_checked_before_the_input_is_touched(self):
        (self.dir / "run.h5").write_text("old")
        self.assertIn("run.h5 exists", self.tsw("analyze", "absent", code=2).stderr)
        self.assertIn("no/x:", self.tsw("report", "absent", "-o", "no/x", code=3).stderr)
        self.assertIn("absent", self.tsw("analyze", "absent", "-f", code=3).stderr)
        self.assertEqual((self.dir / "run.h5").read_text(), "old")

    def test_force_never_replaces_an_input(self):
        shutil.copy(CHAIN, self.dir)
        done = self.tsw("analyze", ".", "-f", "-o", "prof_0.gz", code=2)
        self.assertIn("is an input too", done.stderr)
        self.assertEqual((self.dir / "prof_0.gz").read_bytes(), CHAIN.read_bytes())
        run = self.analyze(CHAIN)
        self.tsw("report", run, "-f", "-o", run, code=2)
        self.tsw("compare", run, CHAIN, "-f", "-o", run, code=2)
        self.tsw("verify", run)

    def test_a_file_name_cannot_steer_the_terminal(self):
        self.assertIn("?[2Jx.gz", self.tsw("stats", "\x1b[2Jx.gz", code=3).stderr)

    def test_operands_may_look_like_flags_after_two_dashes(self):
        shutil.copy(CHAIN, self.dir / "-v")
        self.assertIn("solve_step", self.tsw("stats", "--", "-v").stdout)

    def test_verify_goes_on_after_a_bad_file(self):
        done = self.tsw("verify", CHAIN, self.analyze(CHAIN), code=3)
        self.assertIn("run1.h5: ok", done.stdout)


class Stored(Case):
    def test_a_trim_of_a_stored_run_equals_a_trim_of_its_logs(self):
        trim = ["--start-trim", "0.3s", "--stop-trim", "700000"]
        direct, later = self.analyze(CHAIN, *trim), self.analyze(self.analyze(CHAIN), *trim)
        self.assert_same(direct, later, "/results")
        window = [attributes(later)[name] for name in ("start_ns", "stop_ns")]
        self.assertEqual(window, [300_000_000, 700_000_000])

    def test_stats_are_the_same_from_logs_and_from_either_kind_of_file(self):
        for source in (CHAIN, HEAP):
            runs = [source, self.analyze(source), self.analyze(source, "--results-only")]
            self.assertEqual(len({self.tsw("stats", "-v", run).stdout for run in runs}), 1)

    def test_what_a_stored_run_cannot_do_is_refused(self):
        small = self.analyze(CHAIN, "--results-only")
        self.assertIn("no trace", self.tsw("stats", small, "--nodes", "0", code=3).stderr)
        self.assertIn("needs the logs", self.tsw("-s", small, "--call-threshold=9", code=2).stderr)
        self.assertIn("compare", self.tsw("stats", small, small, code=2).stderr)

    def test_labels_can_be_added_to_a_stored_run(self):
        first = self.analyze(CHAIN, "--label", "a=1", "--label", "b=2")
        second = self.analyze(first, "--label", "b=3", "--label", "c=x=y")
        labels = [(row["key"], row["value"]) for row in rows(second, "run/labels")]
        self.assertEqual(labels, [("a", "1"), ("b", "3"), ("c", "x=y")])

    def test_export_loads_the_trace_when_the_table_needs_it(self):
        run = self.analyze(CHAIN)
        for table in ("spans", "trace/spans"):
            text = self.tsw("export", run, "--format", "csv", "--table", table, "-o", "-").stdout
            self.assertEqual(len(text.splitlines()) - 1, len(rows(run, "trace/spans")))

    def test_running_out_of_memory_names_the_way_out(self):
        done = self.tsw("report", self.analyze(CHAIN), "--memory-limit", "1K", code=3)
        self.assertIn("raise --memory-limit", done.stderr)

    @unittest.skipUnless(built_with("otf2"), "no OTF2")
    def test_a_folder_may_be_named_with_its_slash(self):
        self.tsw("export", CHAIN, "--format", "otf2", "-o", "trace/")
        self.assertTrue((self.dir / "trace/traces.otf2").exists())


class Config(Case):
    def test_flags_override_the_file_wherever_they_stand(self):
        (self.dir / "a.ini").write_text(
            "stop-trim = 1s\nstart_trim = 100ms\nresults-only = yes\nlabel = a=1\nlabel = b=1\n"
        )
        flags = ["--stop-trim", "0.5s", "--results-only=false", "--label", "b=2"]
        run = self.analyze(CHAIN, *flags, "--config", "a.ini")
        self.assertEqual(attributes(run)["start_ns"], 100_000_000)
        self.assertEqual(attributes(run)["stop_ns"], 500_000_000)
        self.assertTrue(rows(run, "trace/spans"))
        self.assertEqual([row["value"] for row in rows(run, "run/labels")], ["1", "2"])

    def test_an_unknown_key_is_named_with_its_line(self):
        (self.dir / "a.ini").write_text("# one\n\nthreds = 2\n")
        done = self.tsw("analyze", CHAIN, "--config", "a.ini", code=2)
        self.assertIn("a.ini:3: unknown key 'threds'", done.stderr)

    def test_every_preset_works(self):
        presets = list((ROOT / "configs/presets").glob("*.ini"))
        self.assertTrue(presets)
        for preset in presets:
            self.assertTrue(rows(self.analyze(CHAIN, "--config", preset), "results/kinds"))


class Text(Case):
    def test_the_summary_is_one_screen_and_leads_with_what_was_planted(self):
        done = self.tsw("analyze", CHAIN)
        lines = done.stdout.splitlines()
        self.assertLessEqual(len(lines), 40)
        self.assertLessEqual(max(map(len, lines)), 100)
        self.assertIn(f"{EXPECTED['records']:,} records", lines[0])
        self.assertRegex(done.stdout, r"Top work.*\n.*\n.* 24 .* background\n")
        self.assertRegex(done.stdout, r"Critical path: running .*\n.*\n.* solve_step\n")
        self.assertNotIn("External Thread", done.stdout)
        self.assertNotIn("warning", done.stderr)

    @needs_corpus
    def test_a_queued_path_names_what_it_queued_behind(self):
        text = self.tsw("analyze", CORPUS / "recorded/legion/25.06-killed").stdout
        self.assertRegex(text, r"Queued for a processor: .* \d+% behind flux")

    def test_json_is_all_that_stdout_holds(self):
        kinds = json.loads(self.tsw("stats", CHAIN, "--json").stdout)["results"]["kinds"]
        counts = {row["name"]: row["count"] for row in kinds if row["category"] == "task"}
        self.assertEqual(counts, {name: task["count"] for name, task in EXPECTED["tasks"].items()})

    def test_damage_is_one_warning_a_kind_and_fails_under_strict(self):
        (self.dir / "cut.gz").write_bytes(CHAIN.read_bytes()[:20000])
        done = self.tsw("analyze", "cut.gz")
        self.assertIn("INCOMPLETE", done.stdout)
        warned = re.findall(r"^tracesweep: (?:warning|note): (\w+) \(\d", done.stderr, re.M)
        self.assertEqual(
            sorted(warned), sorted({r["kind"] for r in rows(self.dir / "run.h5", "results/faults")})
        )
        self.assertIn("warning", self.tsw("stats", "run.h5").stderr)
        for source in ("cut.gz", "run.h5"):
            self.assertIn("--strict", self.tsw("stats", source, "--strict", code=3).stderr)

    def test_names_from_a_log_cannot_steer_the_terminal(self):
        log = gzip.decompress(CHAIN.read_bytes()).replace(b"solve_step", b"\x1b[2J\tso\nlv")
        (self.dir / "prof_0.log").write_bytes(log)
        for command in ("analyze", "stats", "statistics"):
            text = self.tsw(command, "prof_0.log").stdout
            self.assertIn("[2J", text)
            self.assertNotRegex(text, "[\x1b\t]|^lv")


def rust_figures(text):
    """The figures of each task in the layout of `legion_prof statistics`."""
    blocks = re.findall(r"^      (Task .*)\n((?: {10}.*\n)+)", text, re.M)
    return {name: re.sub(r" +Running time.*\n", "", body) for name, body in blocks}


class Habits(Case):
    def test_the_folder_is_numbered_when_it_exists(self):
        self.tsw(CHAIN)
        self.tsw("-C", "-m", "50", CHAIN)
        self.tsw(CHAIN, "-o", "legion_prof/")
        plain = ["index.html", "run.h5"]
        self.assertEqual(
            {folder.name: sorted(os.listdir(folder)) for folder in self.dir.iterdir()},
            {
                "legion_prof": plain,
                "legion_prof.1": ["copy_matrix.tsv", *plain],
                "legion_prof.2": plain,
            },
        )

    def test_force_replaces_only_what_we_wrote(self):
        folder = self.dir / "out"
        self.tsw("-C", "-o", folder, CHAIN)
        (folder / "notes.txt").write_text("mine")
        self.tsw("-f", "-o", folder, CHAIN, "--stop-trim", "1s")
        self.assertEqual(sorted(os.listdir(folder)), ["index.html", "notes.txt", "run.h5"])
        self.assertEqual(attributes(folder / "run.h5")["stop_ns"], 10**9)
        for name in ("index.html", "run.h5"):
            (folder / name).write_text("mine")
            self.assertIn(name, self.tsw("-f", "-o", folder, CHAIN, code=2).stderr)
            self.assertEqual((folder / name).read_text(), "mine")

    def test_statistics_and_failures_leave_no_folder(self):
        self.assertIn("PROCESSOR STATS", self.tsw("-sv", CHAIN).stdout)
        self.tsw("prof_9.gz", code=3)
        self.assertEqual(os.listdir(self.dir), [])

    def test_call_threshold_drops_short_calls(self):
        def calls(*flags):
            return self.tsw("statistics", *flags, CHAIN).stdout.count("Mapper Call")

        self.assertGreater(calls(), 5)
        self.assertEqual(calls("--call-threshold", "10000000"), 0)

    @needs_corpus
    def test_statistics_prints_the_tasks_as_the_rust_tool_does(self):
        for name in ("25.06-chain", "25.06-circuit-2n"):
            run = CORPUS / "recorded/legion" / name
            theirs = (run / "legion_prof-statistics.txt").read_text()
            ours = self.tsw("statistics", *run.glob("prof_*.gz")).stdout
            self.assertGreater(len(rust_figures(theirs)), 4)
            self.assertEqual(rust_figures(ours), rust_figures(theirs))
            self.assertEqual(*(re.findall(r"\w+ Statistics", text) for text in (ours, theirs)))


if __name__ == "__main__":
    main()
