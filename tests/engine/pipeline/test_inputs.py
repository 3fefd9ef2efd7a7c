"""What becomes of each file in a folder, and of an output that replaces another."""

import bz2
import gzip
import lzma
import os
import stat
import tarfile

import h5py
from harness import BUILD, DATA, Case, attributes, built_with, faults, main, rows
from massif_text import profile

CHAIN = DATA / "legion/25.06-chain"
FIRST, SECOND = profile(1, 2, 3).encode(), profile(4, 5, 6, 7).encode()


class Folders(Case):
    def folder(self, files):
        """A folder with one sound profile of three snapshots, and these; None is a dangling link."""
        folder = self.dir / f"logs{self.outputs}"
        folder.mkdir()
        for name, data in {"heap.0": FIRST, **files}.items():
            if data is None:
                (folder / name).symlink_to("gone")
            else:
                (folder / name).write_bytes(data)
        return folder

    def test_a_log_that_is_not_read_is_named_and_lost(self):
        for name, data, kind in [
            ("heap.1.xz", lzma.compress(SECOND), "compressed_input"),
            ("heap.1", bz2.compress(SECOND), "compressed_input"),
            ("massif.out.host.bz2", bz2.compress(SECOND), "compressed_input"),
            ("heap.1", bytes(4096), "zeroed_input"),
            ("heap.1.gz", bytes(100), "zeroed_input"),
            ("heap.1", None, "unreadable_input"),
            ("heap.1", b"", "empty_input"),
            ("heap.1", b"Segmentation fault\n", "unrecognised_input"),
        ]:
            with self.subTest(name=name, kind=kind):
                folder = self.folder({name: data})
                run = self.analyze(folder)
                self.assertEqual(faults(run), {kind: 1})
                self.assertEqual((attributes(run)["complete"], attributes(run)["records"]), (0, 3))
                self.assertIn(f"warning: {kind} (1 in {name})", self.tsw("stats", run).stderr)
                self.tsw("stats", folder, "--strict", code=3)

    def test_each_of_a_few_lost_logs_is_named(self):
        told = self.tsw("stats", self.folder({"heap.1": None, "heap.2": None})).stderr
        self.assertIn("heap.1, heap.2", told)

    def test_a_packed_file_of_another_name_is_named_but_no_loss(self):
        folder = self.folder({"mesh.xz": lzma.compress(b"mesh")})
        with tarfile.open(folder / "profiles.tar.gz", "w:gz") as archive:
            archive.add(folder / "heap.0")
        run = self.analyze(folder, "--strict")
        self.assertEqual((faults(run), attributes(run)["complete"]), ({"skipped_input": 2}, 1))
        self.assertIn("mesh.xz, profiles.tar.gz", self.tsw("stats", run).stderr)

    def test_other_files_are_listed_under_verbose(self):
        folder = self.folder({"README": b"text", "heap.0.xz": lzma.compress(FIRST)})
        (folder / "old").mkdir()
        os.mkfifo(folder / "pipe")
        self.assertEqual(self.tsw("stats", folder).stderr, "")
        self.assertIn("README, heap.0.xz, old, pipe", self.tsw("stats", folder, "-v").stderr)

    def test_a_log_beside_its_gzip_copy_counts_once(self):
        for plain, copy in [
            (SECOND, gzip.compress(SECOND)),
            (SECOND, gzip.compress(SECOND, 0)[:-50]),
            (SECOND[:-50], gzip.compress(SECOND)),
        ]:
            run = self.analyze(self.folder({"heap.1": plain, "heap.1.gz": copy}))
            self.assertEqual(faults(run), {"duplicate_input": 1})
            self.assertEqual(attributes(run)["records"], 3 + 4)

    def test_a_gzip_file_with_other_content_is_another_log(self):
        run = self.analyze(self.folder({"heap.0.gz": gzip.compress(SECOND)}))
        self.assertEqual((faults(run), attributes(run)["records"]), ({}, 3 + 4))

    def test_without_any_log_the_spoilt_one_is_named(self):
        (self.dir / "prof_0.gz").write_bytes(bytes(4096))
        self.assertIn("prof_0.gz: starts with zero bytes", self.tsw("stats", ".", code=3).stderr)


class Lists(Case):
    def test_a_list_is_read_however_it_was_saved(self):
        (self.dir / "é 0").write_bytes(FIRST)
        (self.dir / "é 1").write_bytes(SECOND)
        for encoding, end in [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")]:
            (self.dir / "list").write_bytes(f'é 0{end}# note{end} "é 1" '.encode(encoding))
            self.assertEqual(attributes(self.analyze("@list"))["records"], 3 + 4)


class Notes(Case):
    def test_routine_notes_are_kept_but_printed_only_under_verbose(self):
        for name in ["legion/17.08-chain", *["otf2/ring-late-sender"] * built_with("otf2")]:
            run = self.analyze(DATA / name)
            kinds = [row["kind"] for row in rows(run, "results/faults")]
            self.assertTrue(kinds)
            self.assertEqual(self.tsw("stats", run).stderr, "")
            told = self.tsw("stats", run, "-v").stderr
            for kind in kinds:
                self.assertIn(f": {kind} (", told)

    def test_a_routine_note_is_printed_with_its_size_once_that_is_over_a_percent(self):
        run = self.analyze(DATA / "legion/17.08-chain")
        percent = (attributes(run)["stop_ns"] - attributes(run)["start_ns"]) // 100
        for effect_ns, lines in [(percent, 0), (percent + 1, 1), (1_500_000_000, 1)]:
            with h5py.File(run, "r+") as file:
                file["results/faults/effect_ns"][0] = effect_ns
            told = self.tsw("stats", run).stderr
            self.assertEqual(len(told.splitlines()), lines)
        self.assertIn("up to 1.50 s", told)


class Replacing(Case):
    def test_the_old_permissions_stay(self):
        for command in (["analyze"], ["export", "--format", "csv"], ["report"]):
            for mode in (0o600, 0o664):
                (self.dir / "old").write_text("old")
                (self.dir / "old").chmod(mode)
                self.tsw(*command, CHAIN, "-f", "-o", "old", umask=0o022)
                self.assertNotEqual((self.dir / "old").read_bytes(), b"old")
                self.assertEqual(stat.S_IMODE((self.dir / "old").stat().st_mode), mode)

    def test_the_old_file_stays_until_the_new_one_is_on_the_disk(self):
        (self.dir / "old").write_text("old")
        env = {**os.environ, "LD_PRELOAD": str(BUILD / "libinterfere.so"), "INTERFERE_SYNC": "1"}
        done = self.tsw("analyze", CHAIN, "-f", "-o", "old", env=env, code=3)
        self.assertIn("old: cannot write", done.stderr)
        self.assertEqual([path.read_text() for path in self.dir.iterdir()], ["old"])


if __name__ == "__main__":
    main()
