"""The report's page in Firefox."""

import unittest

import overview_cases
import timeline_cases
from browser_firefox import FIREFOX, Firefox
from harness import main


@unittest.skipUnless(FIREFOX, "no Firefox (set TSW_FIREFOX), or no python3-websocket")
class Page(overview_cases.Overview, timeline_cases.Timeline):
    @classmethod
    def setUpClass(cls):
        cls.browser = Firefox(1200, 900)
        cls.addClassCleanup(cls.browser.close)


if __name__ == "__main__":
    main()
