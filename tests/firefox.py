"""Firefox, driven over WebDriver BiDi. Playwright can drive only a build of its own."""

import itertools
import json
import re
import shutil
import subprocess
import time
from contextlib import contextmanager

from websockets.sync.client import connect

from tests.serving import SCREEN

PROGRAM = shutil.which("firefox-esr") or shutil.which("firefox")
KEYS = {"Enter": "\ue006", "ArrowLeft": "\ue012", "ArrowRight": "\ue014"}
# With no proxy and no names, it reaches nothing but the address that it is given.
_PREFERENCES = {"network.proxy.type": 0, "network.dns.disabled": True, "fission.autostart": False}
_PATIENCE = 120  # seconds


class Tab:
    def __init__(self, socket):
        self._socket, self._ids = socket, itertools.count(1)
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.create", type="tab")["context"]
        self._call("browsingContext.setViewport", context=self._context, viewport=SCREEN)

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def wait_for(self, expression):
        """The JavaScript expression's value, once that is true."""
        deadline, target = time.monotonic() + _PATIENCE, {"context": self._context}
        while time.monotonic() < deadline:
            reply = self._call(
                "script.evaluate", expression=expression, target=target, awaitPromise=False
            )
            if value := reply.get("result", {}).get("value"):
                return value
            time.sleep(0.1)
        raise TimeoutError(expression)

    def press(self, *keys):
        steps = [
            {"type": kind, "value": KEYS.get(key, key)}
            for key in keys
            for kind in ("keyDown", "keyUp")
        ]
        keyboard = {"type": "key", "id": "keyboard", "actions": steps}
        self._call("input.performActions", context=self._context, actions=[keyboard])

    def _call(self, method, **params):
        number = next(self._ids)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(_PATIENCE))).get("id") != number:
            pass
        assert reply["type"] == "success", reply
        return reply["result"]


@contextmanager
def firefox(profile):
    """A tab in a headless Firefox, whose profile is that new folder."""
    profile.mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});' for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("\n".join(lines))
    command = [PROGRAM, "--headless", "--no-remote", "--profile", profile]
    log = profile / "output.txt"
    with log.open("w") as output:
        process = subprocess.Popen(
            [*command, "--remote-debugging-port=0"], stdout=output, stderr=output
        )
    try:
        deadline = time.monotonic() + _PATIENCE
        while not (found := re.search(r"listening on (ws://\S+)\n", log.read_text())):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        with connect(f"{found[1]}/session", proxy=None, open_timeout=_PATIENCE) as socket:
            yield Tab(socket)
    finally:
        process.terminate()
        process.wait()
