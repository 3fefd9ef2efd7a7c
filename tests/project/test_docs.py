"""Runs the commands that README.md and docs/ show.

The `sh` and `python` blocks of a page run in order, in one scratch folder that links to tests/,
configs/ and docs/. `<!-- setup: COMMAND -->` runs unseen, and `<!-- needs: otf2 mpi corpus -->`
skips the next block where that is missing. After `<!-- printed: -->`, the next block must stand in
what the last command printed. `console` blocks cannot run here; only their tracesweep
commands and flags are checked.
"""

import os
import re
import shlex
import subprocess
import sys

from harness import BUILD, CORPUS, ROOT, Case, built_with, main

PIECE = re.compile(
    r"<!-- (?P<note>setup|needs|printed):(?P<text>.*?) -->|^ *```(?P<language>\w*)\n(?P<code>.*?)^ *```",
    re.M | re.S,
)
SHELL = ["bash", "-e", "-o", "pipefail", "-c"]


def available(need):
    if need == "mpi":
        return (BUILD / "tracesweep-mpi").exists()
    return CORPUS.is_dir() if need == "corpus" else built_with(need)


class Pages(Case):
    def execute(self, place, command):
        environment = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}
        done = subprocess.run(
            command, cwd=self.dir, env=environment, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, 0, f"{place}\n{command[-1]}\n{done.stdout}{done.stderr}")
        return done.stdout

    def check_flags(self, place, code):
        calls = re.findall(r"(?:^\$ |[ /])tracesweep(?:-mpi)? ([^|;&>\n]*)", code, re.M)
        for words in (shlex.split(call, comments=True) for call in calls):
            known = self.tsw("help", *words[:1]).stdout
            for flag in (word.split("=")[0] for word in words if re.match("--?[a-z]", word)):
                self.assertRegex(known, rf" {flag}[ ,]", place)

    def run_page(self, page):
        for folder in ("tests", "configs", "docs"):
            (self.dir / folder).symlink_to(ROOT / folder)
        text, needs, printed, is_output = page.read_text(), [], "", False
        for piece in PIECE.finditer(text):
            place = f"{page.name}:{text.count(chr(10), 0, piece.start()) + 1}"
            if piece["note"] == "needs":
                needs = piece["text"].split()
                continue
            if piece["note"] == "printed":
                is_output = True
                continue
            language, code = piece["language"], piece["code"]
            self.assertNotIn(language, ("bash", "shell"), f"{place}: use sh or console")
            if not all(map(available, needs)):
                print(f"{place}: skipped, since it needs {' and '.join(needs)}")
            elif piece["note"] == "setup":
                self.execute(place, [*SHELL, piece["text"]])
            elif is_output:
                self.assertIn(code, printed, place)
            elif language == "sh":
                printed = self.execute(place, [*SHELL, code])
            elif language == "python":
                self.execute(place, [sys.executable, "-c", code])
            elif language == "console":
                self.check_flags(place, code.replace("\\\n", " "))
            if not piece["note"]:
                needs, is_output = [], False


# The Python package's own tests run its page, since that needs the package installed.
for each in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
    if each.name == "python.md":
        continue
    name = re.sub(r"\W", "_", each.stem)
    setattr(Pages, f"test_{name}", lambda self, page=each: self.run_page(page))

if __name__ == "__main__":
    main()
