"""Rules about the tree itself: the layers, the generated schema page, and the manual's flags."""

import graphlib
import os
import re
import subprocess

from harness import BUILD, ROOT, Case, main

LAYERS = ["kernels", "io", "engine"]
READERS = {"legion", "otf2", "massif"}
COMMANDS = [
    "analyze",
    "stats",
    "whatif",
    "compare",
    "trend",
    "report",
    "export",
    "verify",
    "statistics",
    "--help",
]
FOR_THE_COMMAND_LINE = {
    "engine/tracesweep.h",
    "engine/api/compare.h",
    "engine/api/totals.h",
    "io/text/text.h",
}
# Where each outside library may be included.
HOMES = {
    r"hdf5\.h|H5\w+\.h": "io/hdf5/",
    r"otf2/.*": "io/otf2/",
    r"mpi\.h": "engine/mpi/",
    r"zlib\.h|isa-l.*": ("io/file/inflate.c", "io/file/deflate.c"),
    r"jansson\.h": "io/text/json.c",
}


def breach(path, header):
    """The rule that `#include header` breaks in that file, or None."""
    name, source = header[1:-1], path.split("/")
    if header[0] == "<":
        homes = [home for pattern, home in HOMES.items() if re.fullmatch(pattern, name)]
        return (
            "a library stays in its one place" if homes and not path.startswith(homes[0]) else None
        )
    target = name.split("/")
    if target[0] not in LAYERS or ".." in target:
        return "includes start at a layer"
    if LAYERS.index(target[0]) > LAYERS.index(source[0]):
        return "includes go from engine to io to kernels"
    if {source[1], target[1]} <= READERS and source[1] != target[1]:
        return "readers never include each other"
    if source[1] == "cli" and target[1] != "cli" and name not in FOR_THE_COMMAND_LINE:
        return "the command line knows the engine only through its API"
    if source[1] == "analysis" and target[1] in READERS | {"present"}:
        return "analyses know no reader and no layout"
    if path == "engine/tracesweep.h":
        return "the public header stands alone"
    return None


def all_includes():
    return [
        (path.relative_to(ROOT).as_posix(), header)
        for layer in LAYERS
        for path in (ROOT / layer).rglob("*.[ch]")
        if "node_modules" not in path.parts
        for header in re.findall(r'^\s*#\s*include\s*([<"].*?[>"])', path.read_text(), re.M)
    ]


def circle(includes):
    """Files or folders of one folder that include each other in a circle, or None.

    An include counts between the two entries at which the paths part, so this finds a circle
    among files and among folders at any depth.
    """
    needs = graphlib.TopologicalSorter()
    for path, header in includes:
        source, target = path.split("/"), header[1:-1].split("/")
        if header[0] == '"':
            shared = len(os.path.commonprefix([source, target]))
            needs.add("/".join(source[: shared + 1]), "/".join(target[: shared + 1]))
    try:
        needs.prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


class Layers(Case):
    def test_no_circle_of_includes(self):
        self.assertIsNone(circle(all_includes()))

    def test_circles_are_found(self):
        files = [("io/file/a.h", '"io/file/b.h"'), ("io/file/b.h", '"io/file/a.h"')]
        folders = [("io/file/a.c", '"io/text/b.h"'), ("io/text/c.c", '"io/file/d.h"')]
        self.assertEqual(set(circle(files)), {"io/file/a.h", "io/file/b.h"})
        self.assertEqual(set(circle(folders)), {"io/file", "io/text"})

    def test_every_include_keeps_the_rules(self):
        includes = all_includes()
        self.assertGreater(len(includes), 100)
        self.assertEqual([(*pair, breach(*pair)) for pair in includes if breach(*pair)], [])

    def test_each_rule_can_fail(self):
        for path, header in [
            ("kernels/base/sort.c", '"io/model/job.h"'),
            ("io/file/source.c", '"engine/stages.h"'),
            ("io/file/source.c", '"../engine/stages.h"'),
            ("io/otf2/read.c", '"io/legion/legion.h"'),
            ("engine/cli/cli.c", '"kernels/base/bytes.h"'),
            ("engine/analysis/time/regions.c", '"io/otf2/otf2.h"'),
            ("engine/tracesweep.h", '"kernels/base/status.h"'),
            ("engine/pipeline/pipeline.c", "<hdf5.h>"),
            ("kernels/base/comm.c", "<mpi.h>"),
        ]:
            self.assertIsNotNone(breach(path, header), (path, header))


class Manual(Case):
    def test_schema_page_is_current(self):
        self.assertTrue(
            self.tsw(program=BUILD / "print-schema").stdout
            == (ROOT / "docs/schema.md").read_text(),
            "run: cmake --build build --target update-schema",
        )

    def test_pages_name_exactly_the_flags_that_exist(self):
        helps = "".join(self.tsw(command, "--help").stdout for command in COMMANDS)
        flags = set(re.findall(r"--[a-z][a-z-]+", helps))
        self.assertIn("--start-trim", flags)
        for page in ("tracesweep.1", "commands.md"):
            text = (ROOT / "docs" / page).read_text().replace("\\-", "-")
            self.assertEqual(set(re.findall(r"--[a-z][a-z-]+", text)), flags, page)

    def test_help_fits_the_screen(self):
        for command in COMMANDS:
            lines = self.tsw(command, "--help").stdout.splitlines()
            self.assertLessEqual(max(map(len, lines)), 100, command)

    def test_links_lead_somewhere(self):
        for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
            prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
            for target in re.findall(r"\]\((?!https?:)([^)#\s]+)", prose):
                self.assertTrue((page.parent / target).exists(), f"{page.name}: {target}")

    def test_completion_offers_commands_flags_and_formats(self):
        def complete(*words):
            script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _tracesweep "$1"; echo "${COMPREPLY[*]}"'
            source = ROOT / "configs/packaging/completion.bash"
            command = ["bash", "-c", script, source, BUILD / "tracesweep", *words]
            return subprocess.check_output(command, text=True).split()

        self.assertEqual(complete("sta"), ["stats", "statistics"])
        self.assertEqual(complete("compare", "--j"), ["--json", "--junit"])
        self.assertEqual(complete("analyze", "--j"), [])
        self.assertEqual(complete("--co"), ["--copy", "--config"])
        self.assertEqual(complete("export", "--format", "p"), ["perfetto"])
        self.assertEqual(complete("export", "--format", "=", "o"), ["otf2"])


if __name__ == "__main__":
    main()
