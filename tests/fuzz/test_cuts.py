"""A log cut anywhere never crashes the analysis, and a longer prefix never gives fewer records."""

import gzip
import shutil
import subprocess
import unittest

from harness import BUILD, DATA, Case, built_with, main

LEGION = DATA / "legion" / "25.06-chain" / "prof_0.gz"


class Cuts(Case):
    def cut(self, path, cuts, *inputs):
        """(size, records, complete) for each prefix, shortest first; -1 records if refused."""
        done = self.tsw(path, cuts, *(inputs or [path]), program=BUILD / "cut-log")
        found = sorted(tuple(map(int, line.split())) for line in done.stdout.splitlines())
        for shorter, longer in zip(found, found[1:]):
            self.assertLessEqual(shorter[1], longer[1], f"{shorter} and then {longer}")
        self.assertEqual(found[-1][2], 1)
        self.assertGreater(len({tuple(outcome) for _, *outcome in found}), 1)
        return found

    def cut_bytes(self, data, cuts, *others):
        (self.dir / "log").write_bytes(data)
        return self.cut("log", cuts, "log", *others)

    def generated(self, *options):
        command = [BUILD / "generate-legion", "--nodes", "2", "--steps", "1", *options, self.dir]
        subprocess.run(command, check=True, capture_output=True)
        return (self.dir / "prof_0.log").read_bytes()

    def test_massif_at_every_byte(self):
        text = (DATA / "massif" / "fork" / "massif.out.24009").read_bytes()
        # A snapshot is whole once the text of its last line is there.
        ends = [
            len(text[:at].rstrip())
            for at in range(len(text))
            if text.startswith(b"#-----------\nsnap", at)
        ]
        ends = [*ends[1:], len(text.rstrip())]
        for size, records, _ in self.cut_bytes(text, len(text)):
            self.assertEqual(records, sum(end <= size for end in ends) or -1, size)

    def test_massif_in_gzip(self):
        text = (DATA / "massif" / "heaptrack" / "massif.out").read_bytes()
        found = self.cut_bytes(gzip.compress(text), 1000)
        self.assertEqual([complete for _, _, complete in found[:-1]], [0] * (len(found) - 1))

    def test_legion_binary(self):
        self.cut_bytes(gzip.decompress(LEGION.read_bytes()), 200)

    def test_legion_binary_in_gzip(self):
        self.cut_bytes(LEGION.read_bytes(), 100)

    def test_one_legion_log_of_two(self):
        self.cut_bytes(self.generated(), 150, "prof_1.log")

    def test_legion_ascii(self):
        self.cut_bytes(self.generated("--ascii"), 150, "prof_1.log")

    def test_spy(self):
        run = DATA / "legion" / "23.06-chain-spy"
        spy = gzip.decompress((run / "spy_0.log.gz").read_bytes())
        self.cut_bytes(spy, 60, run / "prof_0.gz")

    @unittest.skipUnless(built_with("otf2"), "built without OTF2")
    def test_otf2_events(self):
        shutil.copytree(DATA / "otf2" / "ring-late-sender", self.dir / "trace")
        self.cut(min(self.dir.glob("trace/*/*.evt")), 200, "trace")


if __name__ == "__main__":
    main()
