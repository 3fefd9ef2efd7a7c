"""What the report's tests do in a browser, whichever it is; browser_*.py speak to each one."""

import abc
import base64
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

PATIENCE_S = 120

Point = tuple[float, float]


class Browser(abc.ABC):
    """One tab, in a browser of its own that shows local files and looks up no host.

    `problems` gathers console errors and requests for anything but the page.
    """

    process: "subprocess.Popen[bytes]"

    def __init__(self) -> None:
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        self.calls = 0
        self.page = ""
        self.problems: list[Any] = []

    @abc.abstractmethod
    def quit(self) -> None: ...

    @abc.abstractmethod
    def value(self, script: str) -> Any:
        """The value of a JavaScript expression, awaited if it is a promise."""

    @abc.abstractmethod
    def navigate(self, url: str) -> None: ...

    @abc.abstractmethod
    def resize(self, width: int, height: int, scale: float = 1) -> None: ...

    @abc.abstractmethod
    def mouse(self, *steps: Any, shift: bool = False) -> None:
        """Each step is a point to move to, "down" or "up"."""

    @abc.abstractmethod
    def zoom_wheel(self, at: Point, delta: int) -> None:
        """Turns the wheel with Ctrl held."""

    @abc.abstractmethod
    def pinch(self, before: list[Point], after: list[Point]) -> None:
        """Puts down a finger at each point, moves them, and lifts them."""

    @abc.abstractmethod
    def key(self, key: str) -> None: ...

    @abc.abstractmethod
    def picture(self) -> str:
        """A PNG in base64."""

    def close(self) -> None:
        self.quit()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self.profile.cleanup()

    def until(self, script: str) -> Any:
        deadline = time.monotonic() + PATIENCE_S
        while not (result := self.value(script)):
            if time.monotonic() > deadline or self.problems:
                raise RuntimeError(f"never true: {script}; {self.problems}")
            time.sleep(0.03)
        return result

    def settle(self) -> None:
        """Waits until the page has drawn what the last input asked for."""
        self.value("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def open(self, path: Path, fragment: str = "") -> str:
        """Loads a report afresh, and returns "ready" or "failed"."""
        self.navigate("about:blank")
        self.page = path.resolve().as_uri()
        self.navigate(f"{self.page}#{fragment}")
        state = str(self.until("document.body?.dataset.state"))
        self.settle()
        return state

    def hover(self, x: float, y: float) -> None:
        self.mouse((x - 1, y), (x, y))
        self.settle()

    def drag(self, start: Point, end: Point, shift: bool = False) -> None:
        self.mouse(start, "down", end, "up", shift=shift)
        self.settle()

    def click(self, x: float, y: float, times: int = 1) -> None:
        self.mouse((x, y), *["down", "up"] * times)
        self.settle()

    def press(self, *keys: str) -> None:
        for key in keys:
            self.key(key)
        self.settle()

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.picture()))
