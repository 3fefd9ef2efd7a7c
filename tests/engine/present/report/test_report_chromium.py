"""The report's page in Chromium."""

import unittest

import overview_cases
import timeline_cases
from browser_chromium import CHROMIUM, Chromium
from harness import main


@unittest.skipUnless(CHROMIUM, "no Chromium; set TSW_CHROMIUM")
class Page(overview_cases.Overview, timeline_cases.Timeline):
    @classmethod
    def setUpClass(cls):
        cls.browser = Chromium(1200, 900)
        cls.addClassCleanup(cls.browser.close)


if __name__ == "__main__":
    main()
