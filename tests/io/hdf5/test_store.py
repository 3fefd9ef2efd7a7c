"""The HDF5 file: what other tools see in it, what verify catches, and what loading refuses."""

import ctypes
import fcntl
import gzip
import json
import os
import random
import re
import resource
import shutil
import signal
import subprocess

import h5py
import numpy
import pandas
from harness import DATA, PROGRAM, Case, main, rows

CHAIN = DATA / "legion" / "25.06-chain"


def columns(file):
    found = []
    file.visititems(lambda _, item: found.append(item) if isinstance(item, h5py.Dataset) else None)
    return found


def set_cell(name, row, value):
    def edit(file):
        file[name][row] = value

    return edit


def set_attribute(name, key, value):
    def edit(file):
        file[name].attrs[key] = value

    return edit


def remove(name):
    def edit(file):
        del file[name]

    return edit


def replace(name, make):
    """`make` gets the old cells, and gives the arguments of the new dataset or a link."""

    def edit(file):
        cells, attributes = file[name][()], dict(file[name].attrs)
        del file[name]
        made = make(cells)
        if isinstance(made, dict):
            file.create_dataset(name, **made).attrs.update(attributes)
        else:
            file[name] = made

    return edit


class Stored(Case):
    def setUp(self):
        super().setUp()
        self.original = self.analyze(CHAIN)

    def edited(self, edit):
        path = self.dir / "edited.h5"
        shutil.copy(self.original, path)
        with h5py.File(path, "r+") as file:
            edit(file)
        return path

    def load(self, path, code=0):
        """Loads all of the file, trace included."""
        return self.tsw("export", path, "--format", "perfetto", "-o", os.devnull, code=code)


class Layout(Stored):
    def test_every_column_is_plain_and_described(self):
        with h5py.File(self.original) as file:
            self.assertEqual((file.attrs["format_version"], file.attrs["complete"]), (1, 1))
            expected = json.loads((CHAIN / "expected.json").read_text())
            self.assertEqual(file.attrs["records"], expected["records"])
            for column in columns(file):
                self.assertEqual(column.ndim, 1)
                self.assertIsInstance(column.attrs["unit"], str)
                self.assertTrue(column.attrs["description"], column.name)
                creation = column.id.get_create_plist()
                filters = {creation.get_filter(i)[0] for i in range(creation.get_nfilters())}
                self.assertLessEqual(filters, {h5py.h5z.FILTER_SHUFFLE, h5py.h5z.FILTER_DEFLATE})
                self.assertFalse(creation.get_obj_track_times())
        dump = subprocess.run(["h5dump", self.original], capture_output=True, check=True)
        self.assertEqual(dump.stderr, b"")

    def test_pandas_needs_no_help_even_with_an_empty_table(self):
        with h5py.File(self.original) as file:
            frames = {name: pandas.DataFrame(dict(t)) for name, t in file["results"].items()}
        self.assertEqual(list(frames["kinds"])[:3], ["category", "name", "variant"])
        self.assertEqual(list(frames["kinds"].query("name == b'solve_step'")["count"]), [10])
        self.assertEqual(len(frames["heap_sites"]["function"]), 0)

    def test_the_trace_names_things_through_one_sorted_dictionary(self):
        with h5py.File(self.original) as file:
            trace = file["trace"]
            strings = trace["strings/text"][()]
            self.assertEqual(list(strings), sorted(set(strings)))
            used = {0}
            for column in columns(trace):
                if column.attrs.get("row_of") == "strings":
                    used.update(column[()].tolist())
            self.assertEqual(used, set(range(len(strings))))
            kind = trace["spans/kind"][()]
            names = strings[trace["kinds/name"][()][kind]]
            categories = trace["kinds/category"].attrs["labels"][trace["kinds/category"][()][kind]]
        self.assertEqual(((names == b"solve_step") & (categories == "task")).sum(), 10)

    def test_h5diff_is_silent_on_equal_files_and_sees_a_difference(self):
        again = self.analyze(CHAIN, "-j", "3")
        self.assert_same(self.original, again, "/results")
        self.assert_same(self.original, again, "/trace")
        other = self.analyze(CHAIN, "--stop-trim", "500ms")
        command = ["h5diff", "-q", self.original, other, "/results/critical_path"]
        self.assertEqual(subprocess.run(command, check=False).returncode, 1)

    def test_results_only_leaves_out_the_trace(self):
        brief = self.analyze(CHAIN, "--results-only")
        with h5py.File(brief) as file:
            self.assertEqual(list(file), ["results", "run"])
        self.assert_same(self.original, brief, "/results")
        self.tsw("verify", brief)
        self.assertIn("--results-only", self.load(brief, code=3).stderr)

    def test_inputs_have_the_fingerprint_that_libxxhash_gives(self):
        xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
        xxh3.argtypes, xxh3.restype = (ctypes.c_char_p, ctypes.c_size_t), ctypes.c_uint64
        contents = [
            gzip.decompress((CHAIN / "prof_0.gz").read_bytes()),
            gzip.decompress((DATA / "legion" / "23.06-chain-ascii" / "prof_0.log.gz").read_bytes()),
            (DATA / "massif" / "leak" / "massif.out").read_bytes(),
        ]
        log = self.dir / "log"
        for data in [*contents, *map(gzip.compress, contents)]:
            log.write_bytes(data)
            for access in ("mmap", "read"):
                [row] = rows(self.analyze(log, "--io", access), "run/inputs")
                self.assertEqual((row["bytes"], row["xxh3"]), (len(data), xxh3(data, len(data))))

    def test_another_programs_lock_is_no_obstacle(self):
        with open(self.original, "rb") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            self.tsw("verify", self.original)

    def test_a_device_will_do_but_a_pipe_will_not(self):
        self.tsw("analyze", CHAIN, "-o", os.devnull)
        self.assertIn("pipe", self.tsw("analyze", CHAIN, "-o", "/dev/stdout", code=2).stderr)

    def test_a_full_disk_is_one_clear_error(self):
        def limit():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

        before = self.original.read_bytes()
        done = self.tsw("analyze", CHAIN, "-fo", self.original, code=3, preexec_fn=limit)
        self.assertRegex(done.stderr.splitlines()[-1], "run1.h5: cannot write: File too large")
        self.assertNotIn("HDF5", done.stderr)
        self.assertEqual(list(self.dir.iterdir()), [self.original])
        self.assertEqual(self.original.read_bytes(), before)


class Verify(Stored):
    def test_each_sort_of_edit_is_caught_and_placed(self):
        def add_column(file):
            file["results/kinds/extra"] = [1]

        def rename(file):
            file.move("results/kinds/min_ns", "results/kinds/least_ns")

        def swap_rows(file):
            file["trace/spans/start_ns"][:2] = file["trace/spans/start_ns"][:2][::-1] + [1, -1]

        for place, edit in [
            ("/results/kinds", set_cell("results/kinds/count", 3, 123456)),
            ("/results/kinds", set_cell("results/kinds/name", 3, b"other")),
            ("/results/utilization", set_cell("results/utilization/value", -1, 0.123)),
            ("/trace/spans", set_cell("trace/spans/stop_ns", -1, 5)),
            ("/trace/spans", swap_rows),
            ("/trace/strings", set_cell("trace/strings/text", 0, b"x")),
            ("/run/inputs", set_cell("run/inputs/xxh3", 0, 1)),
            ("/results/kinds", set_attribute("results/kinds/total_ns", "unit", "ms")),
            ("/results/faults", set_attribute("results/faults", "description", "")),
            ("attributes", set_attribute("/", "complete", 0)),
            ("/results/kinds", remove("results/kinds/p99_ns")),
            ("/results/kinds", add_column),
            ("/results/kinds", rename),
            ("/results/kinds", replace("results/kinds/count", lambda c: {"data": c.view("u8")})),
            ("/results ", remove("results/heap_sites")),
            ("groups", remove("trace")),
            ("/run", remove("run")),
        ]:
            with self.subTest(place):
                self.assertIn(place, self.tsw("verify", self.edited(edit), code=3).stderr)

    def test_digests_do_not_depend_on_the_storage(self):
        for index, options in enumerate([["-l", "CONTI"], ["-l", "CHUNK=1", "-f", "GZIP=9"]]):
            repacked = self.dir / f"repacked{index}.h5"
            subprocess.run(["h5repack", *options, self.original, repacked], check=True)
            self.tsw("verify", repacked)
            self.load(repacked)


class Loading(Stored):
    def test_an_edited_file_that_breaks_a_promise_is_refused(self):
        def virtual(file):
            layout = h5py.VirtualLayout(file["results/kinds/count"].shape, "i8")
            layout[:] = h5py.VirtualSource("gone.h5", "x", layout.shape)
            del file["results/kinds/count"]
            file.create_virtual_dataset("results/kinds/count", layout)

        def huge_chunk(cells):
            return {"shape": cells.shape, "dtype": "i8", "maxshape": (None,), "chunks": (1 << 28,)}

        count = "results/kinds/count"
        outside = {"dtype": "i8", "external": [(self.dir / "cells", 0, 1 << 20)]}
        for problem, edit in [
            ("use a newer tracesweep", set_attribute("/", "format_version", 2)),
            ("attribute records", set_attribute("/", "records", "many")),
            ("not an interval", set_attribute("/", "stop_ns", -(2**63))),
            ("/trace/spans/kind is 100000", set_cell("trace/spans/kind", 5, 100000)),
            ("/trace/spans/track is -1", set_cell("trace/spans/track", 0, -1)),
            ("/trace/spans/parent is 7", set_cell("trace/spans/parent", 7, 7)),
            ("/trace/launches/creator", set_cell("trace/launches/creator", 0, 2**40)),
            ("/results/critical_path/span", set_cell("results/critical_path/span", 0, 2**31)),
            ("/trace/kinds/category", set_cell("trace/kinds/category", 0, 200)),
            ("/trace/strings", set_cell("trace/kinds/name", 0, -5)),
            ("label", set_cell("results/kinds/category", 0, b"tas")),
            ("/trace/spans/stop_ns", set_cell("trace/spans/stop_ns", 0, 2**63 - 1)),
            ("/trace/spans is not an interval", set_cell("trace/spans/stop_ns", 0, -1)),
            ("/trace/spans is out of order", set_cell("trace/spans/track", -1, 0)),
            ("/trace/waits is not within", set_cell("trace/waits/stop_ns", 0, 2**50)),
            ("/trace/tracks is out of order", set_cell("trace/tracks/node", 0, 9)),
            ("count is missing", remove(count)),
            ("/results has lost a table", remove("results/kinds")),
            ("/results is missing", remove("results")),
            ("lost a table", remove("trace/waits")),
            ("different lengths", replace(count, lambda cells: {"data": cells[1:]})),
            ("wrong type", replace(count, lambda cells: {"data": cells.astype("S8")})),
            ("one-dimensional", replace(count, lambda cells: {"data": [cells, cells]})),
            ("neither", replace(count, lambda cells: {"data": cells.astype(complex)})),
            ("filter", replace(count, lambda cells: {"data": cells, "compression": "lzf"})),
            ("claims", replace(count, lambda _: {"shape": 10**12, "dtype": "i8", "chunks": True})),
            ("claims", replace(count, huge_chunk)),
            ("link", replace(count, lambda _: h5py.ExternalLink(self.original, count))),
            ("link", replace(count, lambda _: h5py.SoftLink("/" + count))),
            ("another file", replace(count, lambda cells: {"shape": cells.shape, **outside})),
            ("another file", virtual),
        ]:
            with self.subTest(problem):
                message = self.load(self.edited(edit), code=3).stderr
                self.assertIn(problem, message)
                self.assertIn("edited.h5", message)

    def test_older_and_newer_files_of_this_format_load(self):
        def older(file):
            for group, member in [("results/kinds", "delay_ns"), ("results", "outliers")]:
                del file[group][member]
                file[group].attrs["members"] -= 1

        def newer(file):
            file["results/kinds/energy"] = numpy.zeros(len(file["results/kinds/count"]))
            file["results/weather/rain"] = [1, 2]
            file.attrs["mood"] = "fine"

        narrowed = replace("results/kinds/count", lambda cells: {"data": cells.astype(">i4")})
        counts = [row["count"] for row in rows(self.original, "results/kinds")]
        for edit in (older, newer, narrowed, remove("trace")):
            results = json.loads(self.tsw("stats", self.edited(edit), "--json").stdout)["results"]
            self.assertEqual([row["count"] for row in results["kinds"]], counts)

    def test_another_programs_file_is_named_as_such(self):
        with h5py.File(self.dir / "other.h5", "w") as file:
            file["x"] = [1]
        for command in ("stats", "verify"):
            message = self.tsw(command, "other.h5", code=3).stderr
            self.assertIn("not one that tracesweep wrote", message)

    def test_a_damaged_heap_of_texts_is_refused_instead_of_walked_for_ever(self):
        data = bytearray(self.original.read_bytes())
        for heap in re.finditer(b"GCOL\x01", bytes(data)):
            data[heap.start() + 16 : heap.start() + 32] = bytes(16)
        self.original.write_bytes(data)
        for command in ("stats", "verify"):
            self.tsw(command, self.original, code=3, timeout=60)

    def test_damaged_bytes_never_give_other_answers(self):
        data = self.original.read_bytes()
        chance = random.Random(1)
        path = self.dir / "damaged.h5"
        export = [PROGRAM, "export", path, "--format", "perfetto", "-o", "-"]
        path.write_bytes(data)
        good = subprocess.run(export, capture_output=True, check=True).stdout
        refused = 0
        for round_ in range(int(os.environ.get("TSW_ROUNDS", "20"))):
            at = chance.randrange(len(data))
            flipped = bytes([data[at] ^ 1 << chance.randrange(8)])
            path.write_bytes(data[:at] + (flipped + data[at + 1 :] if round_ % 10 else b""))
            for command in (export, [PROGRAM, "verify", path]):
                done = subprocess.run(command, capture_output=True, timeout=60, check=False)
                self.assertIn(done.returncode, (0, 3), f"byte {at}: {done.stderr}")
                self.assertNotIn(b"HDF5-DIAG", done.stderr)
                self.assertNotIn(b"infinite loop", done.stderr)
                self.assertTrue(command is not export or done.returncode or done.stdout == good, at)
                refused += done.returncode == 3
        self.assertGreater(refused, 0)


if __name__ == "__main__":
    main()
