"""The corpus's small inputs that imitate real producers, held to the answers that come with them."""

import subprocess
import sys
import unittest

from harness import CORPUS, PROGRAM, Case, built_with, main

CHECKER = CORPUS.parent / "check_case.py"


@unittest.skipUnless(CHECKER.exists() and built_with("otf2"), "no corpus, or no OTF2")
class Cases(Case):
    def test_every_case_has_its_right_answer(self):
        folders = sorted((CORPUS / "cases").iterdir())
        self.assertTrue(folders)
        command = [sys.executable, CHECKER, PROGRAM, *folders]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)


if __name__ == "__main__":
    main()
