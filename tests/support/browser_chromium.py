"""Drives headless Chromium over its DevTools pipe: no port, no driver and no package needed."""

import fcntl
import json
import os
import select
import shutil
import subprocess
from typing import Any

from browser import PATIENCE_S, Browser, Point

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
CTRL, SHIFT = 2, 8


class Chromium(Browser):
    def __init__(self, width: int, height: int, dark: bool = False) -> None:
        super().__init__()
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
        self.session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.resize(width, height)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])

    def quit(self) -> None:
        os.close(self.output)
        os.close(self.input)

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

    def navigate(self, url: str) -> None:
        self.call("Page.navigate", url=url)

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": False}
        self.call("Emulation.setDeviceMetricsOverride", **size)

    def mouse(self, *steps: Any, shift: bool = False) -> None:
        event: dict[str, Any] = {"modifiers": SHIFT * shift, "button": "none", "clickCount": 0}
        for step in steps:
            if step == "down":
                event.update(type="mousePressed", button="left", clickCount=event["clickCount"] + 1)
            elif step == "up":
                event.update(type="mouseReleased")
            else:
                event.update(type="mouseMoved", x=step[0], y=step[1])
            self.call("Input.dispatchMouseEvent", **event)

    def zoom_wheel(self, at: Point, delta: int) -> None:
        turn = {"x": at[0], "y": at[1], "deltaX": 0, "deltaY": delta, "modifiers": CTRL}
        self.call("Input.dispatchMouseEvent", type="mouseWheel", **turn)

    def pinch(self, before: list[Point], after: list[Point]) -> None:
        for phase, points in (("Start", before), ("Move", after), ("End", [])):
            fingers = [{"id": i, "x": x, "y": y} for i, (x, y) in enumerate(points)]
            self.call("Input.dispatchTouchEvent", type=f"touch{phase}", touchPoints=fingers)

    def key(self, key: str) -> None:
        text = {"Enter": "\r"}.get(key, key if len(key) == 1 else "")
        self.call("Input.dispatchKeyEvent", type="keyDown", key=key, text=text)
        self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def picture(self) -> str:
        return str(self.call("Page.captureScreenshot")["data"])
