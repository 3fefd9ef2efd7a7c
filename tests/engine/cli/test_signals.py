"""Signals, closed pipes, full disks and progress: the program among other processes."""

import gzip
import os
import pty
import resource
import signal
import subprocess

from harness import BUILD, DATA, PROGRAM, Case, main

CHAIN = DATA / "legion/25.06-chain/prof_0.gz"
STOPS = [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2, signal.SIGXCPU]


def interfering(**settings):
    settings = {f"INTERFERE_{key.upper()}": str(value) for key, value in settings.items()}
    return {**os.environ, "LD_PRELOAD": str(BUILD / "libinterfere.so"), **settings}


def no_core_file():
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


class Signals(Case):
    def setUp(self):
        super().setUp()
        (self.dir / "old").write_text("old")

    def assert_untouched(self, *others):
        self.assertEqual(sorted(os.listdir(self.dir)), sorted(["old", *others]))
        self.assertEqual((self.dir / "old").read_text(), "old")

    def stop(self, number, path, *arguments):
        environment = interfering(path=path, signal=int(number))
        done = self.tsw(*arguments, code=-number, env=environment, preexec_fn=no_core_file)
        self.assertIn(f"stopped by {number.name}", done.stderr)
        self.assert_untouched()

    def test_a_signal_while_reading_or_writing_leaves_nothing(self):
        for number in STOPS:
            for path in ("prof_0.gz", ".tracesweep-"):
                with self.subTest(signal=number, at=path):
                    self.stop(number, path, "analyze", CHAIN, "-f", "-o", "old")

    def test_every_writing_command_tidies_up(self):
        for arguments in [
            ["report", CHAIN, "-f", "-o", "old"],
            ["export", CHAIN, "--format", "perfetto", "-f", "-o", "old"],
            ["compare", CHAIN, CHAIN, "-f", "--junit", "old"],
            ["-C", CHAIN],
        ]:
            with self.subTest(arguments[0]):
                self.stop(signal.SIGTERM, ".tracesweep-", *arguments)

    def test_nohup_is_respected(self):
        environment = interfering(path="prof_0.gz", signal=int(signal.SIGHUP))
        self.tsw(PROGRAM, "stats", CHAIN, program="nohup", env=environment)

    def test_a_log_that_shrinks_under_its_mapping_is_an_error(self):
        log = self.dir / "prof_0.log"
        log.write_bytes(gzip.decompress(CHAIN.read_bytes()))
        arguments = ["analyze", log, "--io", "mmap", "-f", "-o", "old"]
        done = self.tsw(*arguments, code=3, env=interfering(shrink=log))
        self.assertRegex(done.stderr, r"prof_0\.log: it shrank")
        self.assert_untouched(log.name)

    def test_the_file_size_limit_is_an_error(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

        done = self.tsw("analyze", CHAIN, "-f", "-o", "old", code=3, preexec_fn=limit)
        self.assertRegex(done.stderr, "error: old: .*File too large")
        self.assert_untouched()

    def into(self, stdout, *arguments):
        done = subprocess.run(
            [PROGRAM, *arguments], stdout=stdout, stderr=subprocess.PIPE, text=True, check=False
        )
        return done.returncode, [line for line in done.stderr.splitlines() if "error" in line]

    def test_a_closed_pipe_is_no_failure_but_a_full_disk_is(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        for arguments in (["stats", CHAIN], ["export", CHAIN, "--format", "csv", "-o", "-"]):
            self.assertEqual(self.into(writer, *arguments), (0, []))
            with open("/dev/full", "w") as full:
                code, errors = self.into(full, *arguments)
            self.assertEqual(code, 3)
            self.assertIn("No space left", errors[0])


class Progress(Case):
    def on_terminal(self, *arguments):
        screen, terminal = pty.openpty()
        self.addCleanup(os.close, screen)
        environment = {**os.environ, "TERM": "xterm"}
        shown = b""
        with subprocess.Popen(
            [PROGRAM, *arguments], stdout=terminal, stderr=terminal, cwd=self.dir, env=environment
        ):
            os.close(terminal)
            try:
                while chunk := os.read(screen, 65536):
                    shown += chunk
            except OSError:  # how a terminal says that its last writer has gone
                pass
        return shown.decode()

    def test_a_terminal_shows_one_line_that_is_wiped_before_the_summary(self):
        before, after = self.on_terminal("analyze", CHAIN).split("\r\x1b[KLegion run")
        self.assertRegex(before, r"\r +[\d.]+ s  write")
        self.assertNotIn("\n", before)
        self.assertNotIn("\x1b", after)

    def test_quiet_shows_nothing(self):
        self.assertEqual(self.on_terminal("analyze", DATA / "massif/leak", "-q"), "")

    def test_a_log_gets_plain_lines(self):
        lines = (
            self.tsw("analyze", CHAIN, "--progress")
            .stderr.split("tracesweep: note")[0]
            .splitlines()
        )
        self.assertTrue(3 <= len(lines) <= 30, lines)
        for line in lines:
            self.assertRegex(line, r"^tracesweep: [\d.]+ s: [\w %-]+$")


if __name__ == "__main__":
    main()
