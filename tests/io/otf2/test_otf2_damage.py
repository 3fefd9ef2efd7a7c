"""OTF2 archives with files that are missing, cut, damaged or misnamed."""

import os
import random
import shutil
import struct
import subprocess

from harness import PROGRAM, Case, attributes, faults, main, rows
from otf2_traces import CHUNK_BYTES, RECORDED, Trace, array, call, handle, needs_otf2

HEADER_BYTES = 18
# A timestamp takes 9 bytes, and an Enter or Leave of region 0 takes 2.
EVENT_BYTES = 11


@needs_otf2
class Damage(Case):
    def write(self, visits=5, prepare=None, **options):
        t = Trace(self.dir / "trace", [[0], [1]], **options)
        for location in (0, 1):
            for i in range(visits if location else 5):
                t.visit(location, 10 * i + 1, 10 * i + 5, "work")
            if prepare:
                prepare(t, location)
        self.files = self.dir / "trace" / "traces"
        return t.close()

    def salvage(self, kind, events, complete=0):
        done = self.tsw("analyze", "trace", "-o", "run.h5", "-f")
        self.assertIn(kind, done.stderr + done.stdout)
        self.assertNotIn("[OTF2]", done.stderr)
        run = self.dir / "run.h5"
        found = attributes(run)
        self.assertEqual((found["records"], found["complete"]), (events, complete))
        return run

    def refuse(self, *words):
        message = self.tsw("analyze", "trace", "-o", "run.h5", code=3).stderr
        for word in words:
            self.assertIn(word, message)
        self.assertNotIn("[OTF2]", message)
        self.assertFalse((self.dir / "run.h5").exists())

    def test_cut_keeps_every_whole_event(self):
        self.write()
        for size in (HEADER_BYTES + 10 * EVENT_BYTES, 84, 83, 74, 73, 72, HEADER_BYTES, 5, 0):
            os.truncate(self.files / "1.evt", size)
            whole = max(size - HEADER_BYTES, 0) // EVENT_BYTES
            run = self.salvage("event_file_cut", 10 + whole)
        self.assertEqual([row["complete"] for row in rows(run, "trace/nodes")], [1, 0])
        self.assertEqual(rows(run, "results/faults")[0]["input"], "traces/1.evt")
        self.tsw("analyze", "trace", "--strict", "-o", "strict.h5", code=3)

    def test_cut_in_a_later_chunk(self):
        self.write(visits=30000)
        data = (self.files / "1.evt").read_bytes()
        (first_of_third,) = struct.unpack_from("Q", data, 2 * CHUNK_BYTES + 2)
        for extra in (3, 0):
            tail = HEADER_BYTES + extra * EVENT_BYTES + 4 if extra else 0
            os.truncate(self.files / "1.evt", 2 * CHUNK_BYTES + tail)
            self.salvage("event_file_cut", 10 + first_of_third - 1 + extra)

    def test_zeros_in_the_middle(self):
        self.write()
        with (self.files / "1.evt").open("r+b") as file:
            file.seek(HEADER_BYTES + 4 * EVENT_BYTES)
            file.write(bytes(EVENT_BYTES))
        self.salvage("event_file_corrupt", 14)

    def test_unknown_record_and_time_that_runs_backwards(self):
        self.write()
        data = bytearray((self.files / "1.evt").read_bytes())
        struct.pack_into("Q", data, HEADER_BYTES + 3 * EVENT_BYTES + 1, 2)
        data[HEADER_BYTES:HEADER_BYTES] = bytes([200, 1, 0])
        (self.files / "1.evt").write_bytes(data)
        run = self.salvage("time_runs_backwards", 20)
        self.assertEqual(faults(run)["unknown_otf2_record"], 1)
        self.assertEqual(rows(run, "results/regions")[0]["inclusive_ns"], 36)

    def test_missing_events(self):
        self.write()
        (self.files / "1.evt").unlink()
        self.salvage("event_file_missing", 10)
        (self.dir / "run.h5").unlink()
        shutil.rmtree(self.files)
        self.refuse("no event")

    def test_a_location_without_events_needs_no_files(self):
        self.write(visits=0)
        for name in ("1.evt", "1.def"):
            (self.files / name).unlink()
        self.assertEqual(faults(self.analyze("trace")), {})

    def test_local_definitions_that_matter(self):
        def prepare(t, location):
            for time in (0, 1000):
                call("DefWriter_WriteClockOffset", t.local[location], time, 100, 0)
            mapping = handle("IdMap_CreateFromUint64Array", 1, array("Q", [t.region("real")]), 0)
            call("DefWriter_WriteMappingTable", t.local[location], 3, mapping)

        self.write(prepare=prepare, creator="Score-P 8.0")
        run = self.analyze("trace")
        self.assertEqual(attributes(run)["start_ns"], 101)
        self.assertEqual([row["name"] for row in rows(run, "results/regions")], ["real"])
        os.truncate(self.files / "1.def", 30)
        self.salvage("local_definitions_lost", 10)
        (self.files / "1.def").unlink()
        self.salvage("local_definitions_lost", 10)
        (self.files / "0.def").unlink()
        self.salvage("all_local_definitions_lost", 20)

    def test_local_definitions_that_are_empty(self):
        self.write()
        (self.files / "1.def").unlink()
        self.salvage("local_definitions_missing", 20, complete=1)
        (self.files / "0.def").unlink()
        self.assertEqual(faults(self.analyze("trace")), {})

    def test_global_definitions(self):
        definitions = self.write().with_suffix(".def")
        os.truncate(definitions, definitions.stat().st_size - 6)
        run = self.salvage("global_definitions_cut", 20)
        self.assertEqual(rows(run, "results/regions")[0]["name"], "(undefined region)")
        run.unlink()
        os.truncate(definitions, 30)
        self.refuse("traces.def", "cut")
        definitions.unlink()
        self.refuse("traces.def", "missing")

    def test_no_clock(self):
        self.write(ticks_per_second=0)
        self.salvage("clock_undefined", 20, complete=1)

    def test_cut_anchor(self):
        anchor = self.write()
        for size in (60, 40):
            os.truncate(anchor, size)
            self.refuse("traces.otf2", "cut")

    def test_anchor_of_any_name(self):
        anchor = self.write()
        (self.dir / "link.otf2").symlink_to(anchor)
        self.assertEqual(attributes(self.analyze("link.otf2"))["records"], 20)
        (self.dir / "tmp").mkdir()
        for name in ("traces.anchor", "monday.otf2", "run"):
            anchor = anchor.rename(anchor.with_name(name))
            environment = {**os.environ, "TMPDIR": str(self.dir / "tmp")}
            self.tsw("analyze", "trace", "-f", "-o", "run.h5", env=environment)
            self.assertEqual(attributes(self.dir / "run.h5")["records"], 20)
        self.assertEqual(list((self.dir / "tmp").iterdir()), [])

    def test_two_archives(self):
        both = (RECORDED / "posix-io", RECORDED / "halo-split")
        message = self.tsw("analyze", *both, "-o", "run.h5", code=3).stderr
        self.assertRegex(message, "halo-split.*posix-io")

    def test_random_damage_is_survived(self):
        shutil.copytree(RECORDED / "halo-split", self.dir / "trace")
        files = sorted(
            path
            for path in (self.dir / "trace").rglob("*")
            if path.suffix in (".def", ".evt", ".otf2")
        )
        chance = random.Random(1)
        for trial in range(int(os.environ.get("TSW_TRIALS", "30"))):
            path = files[trial % len(files)]
            original = path.read_bytes()
            data = bytearray(original)
            for _ in range(chance.choice((1, 4))):
                data[chance.randrange(len(data))] = chance.choice(
                    (0, 1, 8, 255, chance.randrange(256))
                )
            path.write_bytes(data)
            command = [PROGRAM, "export", "trace", "--format", "otf2", "-f", "-o", "copy"]
            done = subprocess.run(
                command, cwd=self.dir, capture_output=True, timeout=60, check=False
            )
            self.assertIn(done.returncode, (0, 3), (trial, path.name, done.stderr))
            self.assertNotIn(b"[OTF2]", done.stderr)
            path.write_bytes(original)


if __name__ == "__main__":
    main()
