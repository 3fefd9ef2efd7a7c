"""Drives headless Chromium over its DevTools pipe: no port, no driver and no package needed."""

import base64
import fcntl
import json
import os
import select
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

CHROMIUM = os.environ.get("TSW_CHROMIUM") or next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
PATIENCE_S = 120
CTRL, SHIFT = 2, 8


class Browser:
    """One tab. `problems` gathers console errors and requests for anything but the page."""

    def __init__(self, width: int = 1400, height: int = 860) -> None:
        self.profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        its_input, self.output = os.pipe()
        self.input, its_output = os.pipe()

        def place_pipes() -> None:
            ends = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (its_input, its_output)]
            os.dup2(ends[0], 3)
            os.dup2(ends[1], 4)

        # Chromium refuses to start its sandbox as root.
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen(
            [str(CHROMIUM), *FLAGS, *sandbox, f"--user-data-dir={self.profile.name}"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            close_fds=False,
            preexec_fn=place_pipes,  # noqa: PLW1509 (there are no threads)
        )
        os.close(its_input)
        os.close(its_output)
        self.unread = b""
        self.calls = 0
        self.page = ""
        self.problems: list[Any] = []
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(width, height)

    def close(self) -> None:
        os.close(self.output)
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        os.close(self.input)
        self.profile.cleanup()

    def receive(self) -> Any:
        while b"\0" not in self.unread:
            ready = select.select([self.input], [], [], PATIENCE_S)[0]
            data = os.read(self.input, 1 << 20) if ready else b""
            if not data:
                raise RuntimeError(f"{CHROMIUM} does not answer")
            self.unread += data
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def notice(self, event: str, details: Any) -> None:
        if event == "Network.requestWillBeSent":
            if details["request"]["url"] != self.page:
                self.problems.append(details["request"]["url"])
        elif event == "Log.entryAdded":
            if details["entry"]["level"] == "error":
                self.problems.append(details["entry"])
        elif event in ("Runtime.exceptionThrown", "Runtime.consoleAPICalled"):
            self.problems.append(details)

    def call(self, method: str, **parameters: Any) -> Any:
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": parameters, **self.session}
        os.write(self.output, json.dumps(request).encode() + b"\0")
        while (message := self.receive()).get("id") != self.calls:
            self.notice(message.get("method"), message.get("params"))
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def value(self, script: str) -> Any:
        """The value of a JavaScript expression, awaited if it is a promise."""
        reply = self.call(
            "Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True
        )
        if "exceptionDetails" in reply:
            raise RuntimeError(f"{script}: {reply['exceptionDetails']}")
        return reply["result"].get("value")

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

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def open(self, path: Path, fragment: str = "") -> str:
        """Loads a report afresh, and returns "ready" or "failed"."""
        self.call("Page.navigate", url="about:blank")
        self.page = path.resolve().as_uri()
        self.call("Page.navigate", url=f"{self.page}#{fragment}")
        state = str(self.until("document.body?.dataset.state"))
        self.settle()
        return state

    def mouse(self, action: str, x: float, y: float, **more: Any) -> None:
        self.call("Input.dispatchMouseEvent", type=f"mouse{action}", x=x, y=y, **more)

    def drag(self, start: tuple[float, float], end: tuple[float, float], keys: int = 0) -> None:
        held = {"button": "left", "clickCount": 1, "modifiers": keys}
        self.mouse("Pressed", *start, **held)
        self.mouse("Moved", *end, **held)
        self.mouse("Released", *end, **held)
        self.settle()

    def click(self, x: float, y: float) -> None:
        self.drag((x, y), (x, y))

    def press(self, *keys: str) -> None:
        for key in keys:
            text = {"text": key} if len(key) == 1 else {}
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, **text)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)
        self.settle()

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))
