"""Measures the HTML report of a run: time to write, size, time to the first picture, and redraws.

Usage: python3 bench/report_scale.py BUILD/tracesweep LOGS...
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))
from browser_chromium import CHROMIUM, Chromium

REPEATS = 5

# Notes the start of the frame after the one in which a chart or the timeline was first drawn.
WATCH_FOR_PICTURE = """
window.firstPicture = new Promise(done => {
  const look = () => {
    const shown = [...document.querySelectorAll("main:not([hidden]) canvas")];
    if (shown.some(canvas => canvas.hasAttribute("width"))) done(performance.now());
    else requestAnimationFrame(look);
  };
  look();
});
"""

# Reading a pixel back makes the browser finish the drawing, which it would otherwise put off.
TIME_REDRAWS = """
(async keys => {
  const times = [];
  for (const key of keys) {
    performance.clearMeasures("frame");
    document.dispatchEvent(new KeyboardEvent("keydown", { key }));
    await new Promise(requestAnimationFrame);
    document.getElementById("canvas").getContext("2d").getImageData(0, 0, 1, 1);
    const [frame] = performance.getEntriesByName("frame");
    if (frame) times.push(performance.now() - frame.startTime);
  }
  return times;
})([..."wd".repeat(30), ..."s".repeat(30)])
"""


def seconds(*command: str | Path) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - began


def show(label: str, samples: list[float], unit: str) -> None:
    middle, worst = statistics.median(samples), max(samples)
    high = sorted(samples)[int(0.9 * len(samples))]
    figures = f"median {middle:6.2f}, 90th percentile {high:6.2f}, worst {worst:6.2f} {unit}"
    print(f"{label:<46} {figures}, of {len(samples)}")


def measure_page(browser: Chromium, page: Path) -> None:
    browser.call("Page.addScriptToEvaluateOnNewDocument", source=WATCH_FOR_PICTURE)
    for tab in ("overview", "timeline"):
        first, loaded = [], []
        for _ in range(REPEATS):
            browser.open(page, f"tab={tab}")
            loaded.append(browser.value("performance.now()") / 1000)
            first.append(browser.value("firstPicture") / 1000)
        show(f"first picture, {tab}", first, "s")
    show("every detail loaded", loaded, "s")
    show("redraw while zooming and panning", browser.value(TIME_REDRAWS), "ms")
    browser.open(page, "tab=timeline&path=on&search=a")
    show("the same, with a search and the critical path", browser.value(TIME_REDRAWS), "ms")


def main() -> None:
    if len(sys.argv) < 3 or not CHROMIUM:
        sys.exit(f"{__doc__}It needs Chromium on the PATH, or in TSW_CHROMIUM.")
    program, *logs = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        run, page = Path(folder, "run.h5"), Path(folder, "report.html")
        seconds(program, "analyze", *logs, "-o", run)
        for source, arguments in (("the logs", logs), ("run.h5", [str(run)])):
            command = [program, "report", *arguments, "-f", "-o", str(page)]
            show(f"write from {source}", [seconds(*command) for _ in range(REPEATS)], "s")
        print(f"{'size':<46} {page.stat().st_size / 1e6:.2f} MB")
        browser = Chromium(1920, 1080)
        try:
            measure_page(browser, page)
        finally:
            browser.close()


if __name__ == "__main__":
    main()
