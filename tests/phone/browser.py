"""Headless Chromium at a phone's size, with a WAV file as its microphone. It is driven through a pair of pipes."""

import base64
import hashlib
import json
import os
import shutil
import signal
import subprocess
from contextlib import suppress

import soundfile
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from hearaid.live.phone.certificate import identity_file
from tests.phone.rig import LOOPBACK

_FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync --no-proxy-server --disable-dev-shm-usage --remote-debugging-pipe
--use-fake-device-for-media-stream --use-fake-ui-for-media-stream"""


def _program():
    return shutil.which("chromium") or shutil.which("chromium-browser")


def missing():
    if os.name == "nt":
        return "Chromium is driven through descriptors, which Windows does not pass on"
    return "" if _program() else "needs Chromium"


class Browser:
    def __init__(self, folder, sound, rate):
        folder.mkdir()
        soundfile.write(folder / "microphone.wav", sound, rate, "PCM_16")
        key = x509.load_pem_x509_certificate(identity_file(LOOPBACK.ip).read_bytes()).public_key()
        pin = hashlib.sha256(key.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)).digest()
        flags = [
            *_FLAGS.split(),
            *["--no-sandbox"] * (os.geteuid() == 0),
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
            f"--user-data-dir={folder / 'profile'}",
            f"--use-file-for-fake-audio-capture={folder / 'microphone.wav'}",
            f"--ignore-certificate-errors-spki-list={base64.b64encode(pin).decode()}",
        ]
        # It reads its orders from descriptor 3, and answers on 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", _program(), *flags, "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        self._number, self._unread, self._tab = 0, b"", {}
        self.errors = []

    def visit(self, url):
        """In a new tab."""
        self._tab = {}
        target = self.call("Target.createTarget", url="about:blank")
        self._tab = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Runtime.enable")
        self.call("Emulation.setDeviceMetricsOverride", width=375, height=620, deviceScaleFactor=1, mobile=True)
        self.call("Page.navigate", url=url)

    def call(self, method, **params):
        self._number += 1
        order = {"id": self._number, "method": method, "params": params, **self._tab}
        self._process.stdin.write(json.dumps(order).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._read()).get("id") != self._number:
            if answer.get("method") == "Runtime.exceptionThrown":
                self.errors.append(answer["params"]["exceptionDetails"])
        return answer.get("result", answer)

    def _read(self):
        while b"\0" not in self._unread:
            more = self._process.stdout.read1()
            assert more, "Chromium has ended"
            self._unread += more
        text, self._unread = self._unread.split(b"\0", 1)
        return json.loads(text)

    def run(self, script):
        """None while the page is still loading."""
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, userGesture=True)
        return answer.get("result", {}).get("value")

    def text(self, name):
        return self.run(f"document.getElementById('{name}')?.textContent") or ""

    def press(self, name):
        """Whether it could be pressed."""
        return self.run(f"(b => !b.matches(':disabled') && !b.click())(document.getElementById('{name}'))")

    def turn(self, width, height):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=True)

    def touch(self, name, right=0, down=0):
        """A finger that lands on the element, and perhaps moves before it lifts."""
        box = self.run(f"document.getElementById('{name}').getBoundingClientRect().toJSON()")
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.call("Emulation.setTouchEmulationEnabled", enabled=True)
        self.call("Input.dispatchTouchEvent", type="touchStart", touchPoints=[{"x": x, "y": y}])
        for part in (0.5, 1) if right or down else ():
            place = {"x": x + part * right, "y": y + part * down}
            self.call("Input.dispatchTouchEvent", type="touchMove", touchPoints=[place])
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])

    def set_network(self, offline=False, latency_ms=0):
        self.call("Network.enable")
        unlimited = {"downloadThroughput": -1, "uploadThroughput": -1}
        self.call("Network.emulateNetworkConditions", offline=offline, latency=latency_ms, **unlimited)

    def screenshot(self):
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def close(self):
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()
