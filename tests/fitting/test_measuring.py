"""The streams that calibrate a device are closed again."""

import threading
from types import SimpleNamespace

import numpy as np
import pytest

from hearaid.audio import playback
from hearaid.audio.devices import Device
from hearaid.errors import Cancelled
from hearaid.fitting import measuring
from hearaid.fitting.levels import Levels

DEVICE = Device("aid", "test", 2, 2, 16000)


@pytest.fixture
def streams(monkeypatch):
    opened = []

    class Stream:
        def __init__(self, rate, frames, device, channels, callback, extra_settings=None):
            self.closed = threading.Event()
            self._callback, self._block = callback, np.resize(np.float32([0.1, 0.1, -0.1, -0.1]), (frames, channels))
            opened.append(self)

        def start(self):
            threading.Thread(target=self._run, daemon=True).start()

        def _run(self):
            while not self.closed.wait(0.001):
                self._callback(self._block.copy())

        def close(self):
            self.closed.set()

    for module in (measuring, playback):
        monkeypatch.setattr(module, "portaudio", lambda: SimpleNamespace(InputStream=Stream, OutputStream=Stream))
        monkeypatch.setattr(module, "device_index", lambda *_: 0)
    yield opened
    for stream in opened:
        stream.close()


def test_measuring_an_input_closes_it(streams):
    assert measuring.measure_input(DEVICE)[1] == pytest.approx(-20, abs=0.01)
    assert [stream.closed.is_set() for stream in streams] == [True]


@pytest.mark.parametrize("stop_at", [0.5, 2])
def test_the_tone_closes_its_output_whether_it_ends_or_is_stopped(streams, stop_at):
    def progress(fraction):
        if fraction > stop_at:
            raise Cancelled

    measuring.play_tone(DEVICE, Levels(), 1, progress)
    assert [stream.closed.is_set() for stream in streams] == [True]
