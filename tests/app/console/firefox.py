"""Just enough of WebDriver BiDi to use a page in the system's Firefox, which Playwright cannot."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

from tests.support.processes import free_port, needed, wait_for

_OFFLINE = {
    "app.normandy.enabled": False,
    "app.shield.optoutstudies.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "extensions.update.enabled": False,
    "messaging-system.rsexperimentloader.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,  # so that it reaches nothing but addresses given as numbers
    "network.proxy.type": 0,
    "toolkit.telemetry.enabled": False,
}
_FIND = """(selector, text) => [...document.querySelectorAll(selector)].findLast((element) =>
  !element.disabled && !element.closest("[inert]") && element.textContent.includes(text))"""
ENTER, ESCAPE = "\ue007", "\ue00c"


@contextmanager
def firefox(profile):
    """Gives a `Tab` in a browser that accepts any certificate."""
    program = needed(shutil.which("firefox-esr") or shutil.which("firefox"), "Firefox")
    profile.mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in _OFFLINE.items())
    (profile / "user.js").write_text("\n".join(lines))
    port = free_port()
    command = [program, "--headless", "--profile", profile, f"--remote-debugging-port={port}"]
    with subprocess.Popen(command, env=os.environ | {"HOME": str(profile)}) as process:
        try:
            wait_for((profile / "WebDriverBiDiServer.json").exists, 120)
            with connect(f"ws://127.0.0.1:{port}/session", proxy=None, max_size=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()


class Tab:
    def __init__(self, socket):
        self._socket, self._ids = socket, count()
        self.errors = []
        """What the page's scripts have thrown."""
        self.call("session.new", capabilities={"alwaysMatch": {"acceptInsecureCerts": True}})
        self.call("session.subscribe", events=["log.entryAdded"])
        self.context = self.call("browsingContext.create", type="tab")["context"]

    def call(self, method, **params):
        self._socket.send(json.dumps({"id": next(self._ids), "method": method, "params": params}))
        while (message := json.loads(self._socket.recv(120)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def visit(self, url):
        self.call("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def back(self):
        self.call("browsingContext.traverseHistory", context=self.context, delta=-1)

    def find(self, selector, text=""):
        """Waits for such an element that has this text and can be used."""
        arguments = [{"type": "string", "value": value} for value in (selector, text)]

        def found():
            answer = self.call(
                "script.callFunction",
                functionDeclaration=_FIND,
                arguments=arguments,
                target={"context": self.context},
                awaitPromise=False,
            )
            return answer["result"].get("sharedId")

        return {"sharedId": wait_for(found)}

    def click(self, selector, text=""):
        origin = {"type": "element", "element": self.find(selector, text)}
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": origin}
        press = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._perform("pointer", [move, *press])

    def type(self, text):
        self._perform("key", [{"type": t, "value": c} for c in text for t in ("keyDown", "keyUp")])

    def choose(self, file):
        element = self.find("input[type=file]")
        self.call("input.setFiles", context=self.context, element=element, files=[str(file)])

    def _perform(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.call("input.performActions", context=self.context, actions=[source])
        self.call("input.releaseActions", context=self.context)  # or two clicks make a double one
