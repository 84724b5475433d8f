"""A computer that listens for a phone on loopback, and a client that speaks as the page does."""

import http.client
import json
import socket
import ssl
import time
from contextlib import suppress
from functools import partial
from ipaddress import IPv4Address
from urllib.parse import urlsplit

import numpy as np
import psutil

from hearaid.array.layout import head_layout
from hearaid.arrays import RATE
from hearaid.live.phone.addresses import Address
from hearaid.live.phone.certificate import identity_file
from hearaid.live.phone.phone import Phone
from hearaid.live.runtime.controller import Listener
from hearaid.live.runtime.plan import Plan, Played
from hearaid.settings.presets import changed, load_settings
from hearaid.workbench.listening import with_phone
from tests.live.jack_rig import wait_until

LOOPBACK = Address(IPv4Address("127.0.0.1"), "lo")


class Looped:
    def __init__(self, sound):
        self._sound, self._place = sound, 0

    def read(self, frames, talker=True):
        self._place += frames
        return self._sound.take(np.arange(self._place - frames, self._place), axis=0, mode="wrap"), None


class Desktop:
    def __init__(self):
        self.settings = load_settings(live={"calibration_seconds": 1})
        self.listener, self.plan = Listener(self.settings), None
        self.phone = Phone(self.listener, self._set_format, self._set_strength, self._set_mute)

    @property
    def status(self):
        return self.listener.status

    def listen(self, ears):
        """To this sound at the two front microphones, over and over, with no output device."""
        self.plan = Plan(Played("loop", "loop", RATE, partial(Looped, ears)), head_layout(1, 0), RATE, None)
        self.listener.open(self.plan)
        self.listener.listen()

    def invite(self):
        self.phone.open(LOOPBACK, 0)
        return self.wait(lambda: self.phone.state.url)

    def wait(self, condition):
        def step():
            time.sleep(0.05)
            assert not self.phone.poll().error
            assert self.status.phase != "lost", self.listener.notices()

        return wait_until(condition, step=step)

    def close(self):
        self.phone.shutdown()
        self.listener.shutdown()

    def _set_format(self, sent):
        if self.plan:
            self.listener.open(with_phone(self.plan, *sent, self.settings) if sent else self.plan)

    def _set_strength(self, strength):
        self.listener.configure(changed(self.settings, strength=strength), None)

    def _set_mute(self, mute):
        self.listener.adjust(mute=mute)


class Client:
    """It trusts the computer's own certificate alone, and checks that it names the address."""

    def __init__(self, url):
        parts = urlsplit(url)
        assert parts.hostname == "127.0.0.1"
        self.port, self.path, self.cookie, self.stream = parts.port, parts.path, "", 0
        self._context = ssl.create_default_context(cafile=identity_file(LOOPBACK.ip))

    def request(self, name, body=None, kind="application/json", headers=None):
        """The status and the body."""
        connection = http.client.HTTPSConnection("127.0.0.1", self.port, context=self._context, timeout=60)
        try:
            sent = {"Content-Type": kind, "Cookie": self.cookie} | (headers or {})
            connection.request("GET" if body is None else "POST", self.path + name, body, sent)
            response = connection.getresponse()
            self.cookie = response.getheader("Set-Cookie", self.cookie).split(";")[0]
            return response.status, response.read()
        finally:
            connection.close()

    def ask(self, name, **values):
        status, body = self.request(name, json.dumps(values))
        assert status == 200, body
        return json.loads(body)

    def start(self, rate=48000, channels=2, **more):
        self.ask("pair")
        self.stream = self.ask("start", rate=rate, channels=channels, **more)["stream"]

    def send(self, block, first=0):
        body = block if isinstance(block, bytes) else np.asarray(block, "<f4").tobytes()
        return self.request(f"sound?stream={self.stream}&first={first}", body, "application/octet-stream")[0]


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def listening_sockets():
    """Those of this process and its children, each with its process."""
    found = []
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.Error):
            found += [(process, tuple(each.laddr)) for each in process.net_connections() if each.status == "LISTEN"]
    return found


def lag_of(ears, phone):
    """By how many samples the phone lags, and how alike the two are there."""
    whole = np.isfinite(phone)
    ears, phone = ears * whole, np.nan_to_num(phone)
    correlation = np.fft.irfft(np.fft.rfft(phone) * np.fft.rfft(ears).conj())
    best = int(correlation.argmax())
    similarity = correlation[best] / (np.linalg.norm(ears) * np.linalg.norm(phone) + 1e-12)
    return (best + len(ears) // 2) % len(ears) - len(ears) // 2, similarity if whole.mean() > 0.5 else 0
