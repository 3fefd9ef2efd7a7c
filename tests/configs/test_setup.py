"""Set-up on machines that are not clean: an optional part that cannot be built is left out."""

import os
import shutil
import subprocess

from harness import ROOT, Case, main


class Setup(Case):
    def script(self, name, text):
        path = self.dir / "bin" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path

    def test_mpi_without_headers_and_otf2_2_are_left_out(self):
        # Like Debian's wrapper without libopenmpi-dev, it names folders that do not exist.
        wrapper = self.script(
            "mpicc",
            """case $1 in
            -showme:compile) echo -I/missing/include ;;
            -showme:*) echo -L/missing/lib -lmpi ;;
            *) echo "mpi.h: No such file or directory" >&2; exit 1 ;;
            esac""",
        )
        (self.dir / "otf2").mkdir()
        (self.dir / "otf2" / "otf2.h").write_text(
            "#define OTF2_VERSION_MAJOR 2\n#define OTF2_Reader_Open(path) 1\n"
        )
        output = self.tsw(
            *("-S", ROOT, "-B", "build", "-DTSW_BUILD_TESTS=OFF", f"-DMPI_C_COMPILER={wrapper}"),
            *(f"-DOTF2_INCLUDE_DIR={self.dir}", "-DOTF2_LIBRARY=m"),
            program=shutil.which("cmake"),
        ).stdout
        self.assertRegex(output, r"tracesweep-mpi is left out: .*cannot find mpi\.h")
        self.assertRegex(output, r"OTF2 is left out: .*older than 3\.0")
        commands = (self.dir / "build" / "compile_commands.json").read_text()
        self.assertIn("pipeline.c", commands)
        self.assertNotIn("TSW_HAVE_OTF2", commands)
        self.assertNotIn("transport.c", commands)

    def test_analysis_is_queued_on_the_cluster_of_its_job(self):
        sbatch = self.script("sbatch", 'printf "%s\\n" "$@"')
        environment = {**os.environ, "PATH": f"{sbatch.parent}:{os.environ['PATH']}"}

        def options(job):
            command = [ROOT / "configs/slurm/after-job.sh", job, "logs"]
            words = subprocess.check_output(command, env=environment, text=True).splitlines()
            return [word for word in words if word.startswith("--")]

        self.assertEqual(options("17"), ["--parsable", "--dependency=afterany:17"])
        self.assertEqual(
            options("17;east"), ["--parsable", "--dependency=afterany:17", "--clusters=east"]
        )


if __name__ == "__main__":
    main()
