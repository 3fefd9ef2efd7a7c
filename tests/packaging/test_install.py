"""The installed tree, used from outside the checkout as another project would."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import BUILD, DATA, ROOT, Case, main

EXAMPLE = ROOT / "docs/examples/hot_spots.c"
CHAIN = DATA / "legion/25.06-chain"


def output(*command, **environment):
    return subprocess.check_output(command, text=True, env={**os.environ, **environment})


class Installed(Case):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        first, cls.prefix = Path(folder.name, "first"), Path(folder.name, "moved")
        output("cmake", "--install", BUILD, "--prefix", first)
        first.rename(cls.prefix)
        (cls.library,) = cls.prefix.glob("lib*/**/libtracesweep.so")

    def assert_example_works(self, program):
        environment = {**os.environ, "LD_LIBRARY_PATH": str(self.library.parent)}
        done = self.tsw(CHAIN, program=program, env=environment)
        self.assertRegex(done.stdout, r"[6-9]\d\.\d%  solve_step\n")
        done = self.tsw("absent", program=program, env=environment, code=1)
        self.assertRegex(done.stderr, r"^hot_spots: absent: .*\n\Z")

    def test_every_part_is_there(self):
        self.assertEqual(os.listdir(self.prefix / "include"), ["tracesweep.h"])
        for part in [
            "share/man/man1/tracesweep.1",
            "share/bash-completion/completions/tracesweep",
            "share/tracesweep/configs/slurm/one-node.sbatch",
            "share/doc/tracesweep/docs/commands.md",
        ]:
            self.assertTrue((self.prefix / part).is_file(), part)
        self.assertIn(
            "solve_step", self.tsw("analyze", CHAIN, program=self.prefix / "bin/tracesweep").stdout
        )

    def test_the_library_is_versioned_and_exports_exactly_the_header(self):
        header = (self.prefix / "include/tracesweep.h").read_text()
        declared = set(re.findall(r"^TSW_API .*?(tsw_\w+)\(", header, re.M))
        exported = set(output("nm", "-D", "--defined-only", "-j", self.library).split())
        self.assertIn("tsw_run_open", declared)
        self.assertEqual(exported, declared)
        self.assertIn("[libtracesweep.so.1]", output("readelf", "-d", self.library))

    def test_the_library_cannot_print_exit_or_take_over_the_process(self):
        imported = set(re.findall(r" U (\w+)", output("nm", "-D", self.library)))
        self.assertIn("H5Fopen", imported)
        forbidden = (
            "stdout stderr printf __printf_chk puts putchar perror exit _exit signal sigaction"
        )
        forbidden += " setlocale setenv chdir umask MPI_Init"
        self.assertEqual(imported & set(forbidden.split()), set())
        self.assertEqual([name for name in imported if name.startswith("omp_set_")], [])

    def test_the_example_builds_as_c_and_cpp_through_pkg_config(self):
        found = {"PKG_CONFIG_PATH": str(self.library.parent / "pkgconfig")}
        flags = output("pkg-config", "--cflags", "--libs", "tracesweep", **found).split()
        for compiler in (["cc", "-std=c99"], ["c++", "-std=c++11", "-xc++"]):
            program = self.dir / compiler[0]
            strict = ["-Wall", "-Wextra", "-pedantic", "-Werror"]
            output(*compiler, *strict, EXAMPLE, *flags, "-o", program)
            self.assert_example_works(program)

    def test_the_example_builds_through_the_cmake_package(self):
        output("cmake", "-S", EXAMPLE.parent, "-B", self.dir, f"-DCMAKE_PREFIX_PATH={self.prefix}")
        output("cmake", "--build", self.dir)
        self.assert_example_works(self.dir / "hot_spots")

    def test_the_man_page_renders_cleanly(self):
        if not shutil.which("groff"):
            self.skipTest("no groff")
        page = self.prefix / "share/man/man1/tracesweep.1"
        done = self.tsw("-man", "-ww", "-Tutf8", page, program="groff")
        self.assertEqual(done.stderr, "")


if __name__ == "__main__":
    main()
