"""Drives headless Firefox by WebDriver BiDi, on a loopback port that Firefox chooses."""

import importlib.util
import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

from browser import PATIENCE_S, Browser, Point

FIREFOX = importlib.util.find_spec("websocket") and (
    os.environ.get("TSW_FIREFOX") or shutil.which("firefox-esr") or shutil.which("firefox")
)
PREFERENCES = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,  # nor DNS over HTTPS
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "browser.region.update.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.startup.page": 0,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    # These only save time.
    "dom.ipc.processPrelaunch.enabled": False,
    "fission.autostart": False,
}
# WebDriver's codes for keys that have no character.
KEYS = {
    "Enter": "\ue006",
    "Shift": "\ue008",
    "Control": "\ue009",
    "Escape": "\ue00c",
    "ArrowRight": "\ue014",
}
PAUSE = {"type": "pause"}


def pointer_step(step: Any) -> dict[str, Any]:
    if step in ("down", "up"):
        return {"type": f"pointer{step.title()}", "button": 0}
    return {"type": "pointerMove", "x": round(step[0]), "y": round(step[1])}


class Firefox(Browser):
    def __init__(self, width: int, height: int, dark: bool = False) -> None:
        import websocket

        super().__init__()
        home = Path(self.profile.name)
        scheme = {"layout.css.prefers-color-scheme.content-override": int(not dark)}
        (home / "user.js").write_text(
            "".join(
                f'user_pref("{name}", {json.dumps(value)});\n'
                for name, value in {**PREFERENCES, **scheme}.items()
            )
        )
        self.process = subprocess.Popen(
            [str(FIREFOX), "--headless", "--no-remote", "--profile", home]
            + ["--remote-debugging-port", "0", "about:blank"],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "HOME": str(home)},
        )
        try:
            url = f"ws://127.0.0.1:{self.port(home)}/session"
            self.socket = websocket.create_connection(
                url, PATIENCE_S, suppress_origin=True, http_no_proxy=["127.0.0.1"]
            )
            self.call("session.new", capabilities={})
            self.tab = self.call("browsingContext.create", type="tab")["context"]
            events = ["log.entryAdded", "network.beforeRequestSent"]
            self.call("session.subscribe", events=events, contexts=[self.tab])
            self.resize(width, height)
        except BaseException:
            self.close()
            raise

    def port(self, home: Path) -> int:
        deadline = time.monotonic() + PATIENCE_S
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                return int(json.loads((home / "WebDriverBiDiServer.json").read_text())["ws_port"])
            except (FileNotFoundError, json.JSONDecodeError):
                time.sleep(0.05)
        raise RuntimeError(f"{FIREFOX} does not start")

    def quit(self) -> None:
        if hasattr(self, "socket"):
            self.socket.shutdown()
        self.process.terminate()

    def notice(self, event: str, details: Any) -> None:
        if event == "log.entryAdded":
            self.problems.append(details["text"])
        # Firefox draws the marker of <details> with a font of its own, from a data: URL.
        elif not details["request"]["url"].startswith((self.page, "data:font/")):
            self.problems.append(details["request"]["url"])

    def call(self, method: str, **parameters: Any) -> Any:
        self.calls += 1
        self.socket.send(json.dumps({"id": self.calls, "method": method, "params": parameters}))
        while (message := json.loads(self.socket.recv())).get("id") != self.calls:
            self.notice(message["method"], message["params"])
        if message["type"] == "error":
            raise RuntimeError(f"{method}: {message['message']}")
        return message["result"]

    def value(self, script: str) -> Any:
        as_json = f"Promise.resolve({script}).then(value => JSON.stringify(value ?? null))"
        target = {"context": self.tab}
        reply = self.call("script.evaluate", expression=as_json, target=target, awaitPromise=True)
        if reply["type"] == "exception":
            raise RuntimeError(f"{script}: {reply['exceptionDetails']['text']}")
        return json.loads(reply["result"]["value"])

    def navigate(self, url: str) -> None:
        self.call("browsingContext.navigate", context=self.tab, url=url, wait="interactive")

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        size = {"viewport": {"width": width, "height": height}, "devicePixelRatio": scale}
        self.call("browsingContext.setViewport", context=self.tab, **size)

    def act(self, *sources: dict[str, Any]) -> None:
        self.call("input.performActions", context=self.tab, actions=sources)

    def act_holding(self, key: str, source: dict[str, Any]) -> None:
        """Sources act side by side, a step at a time."""
        down, up = ({"type": step, "value": KEYS[key]} for step in ("keyDown", "keyUp"))
        keys = [down, *[PAUSE] * len(source["actions"]), up]
        later = {**source, "actions": [PAUSE, *source["actions"]]}
        self.act({"type": "key", "id": "keys", "actions": keys}, later)

    def mouse(self, *steps: Any, shift: bool = False) -> None:
        source = {"type": "pointer", "id": "mouse", "actions": list(map(pointer_step, steps))}
        if shift:
            self.act_holding("Shift", source)
        else:
            self.act(source)

    def zoom_wheel(self, at: Point, delta: int) -> None:
        turn = {**pointer_step(at), "type": "scroll", "deltaX": 0, "deltaY": delta}
        self.act_holding("Control", {"type": "wheel", "id": "wheel", "actions": [turn]})

    def pinch(self, before: list[Point], after: list[Point]) -> None:
        touch = {"type": "pointer", "parameters": {"pointerType": "touch"}}
        strokes = [map(pointer_step, [a, "down", b, "up"]) for a, b in zip(before, after)]
        self.act(*({**touch, "id": f"finger{i}", "actions": [*s]} for i, s in enumerate(strokes)))

    def key(self, key: str) -> None:
        steps = [{"type": step, "value": KEYS.get(key, key)} for step in ("keyDown", "keyUp")]
        self.act({"type": "key", "id": "keys", "actions": steps})

    def picture(self) -> str:
        return str(self.call("browsingContext.captureScreenshot", context=self.tab)["data"])
