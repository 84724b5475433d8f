"""Scenes, faults and stand-in methods for the tests of recordings."""

from contextlib import contextmanager
from functools import cache

import av
import numpy as np
import pytest
import soxr

from hearaid.methods.base import Estimate
from hearaid.scenes.demo import demo_voices
from hearaid.scenes.draw import draw_scene
from hearaid.scenes.simulate import simulate

RATE = 16000
QUICK = {"ilrma": {"iterations": 5, "training_iterations": 2}, "rnmf": {"iterations": 5}}


@cache
def scene(seed=1, seconds=6.0, **changes):
    """A talker under a crowd, heard by eight microphones."""
    spec = draw_scene(seed, "crowd", rt60=0.3, people=8, **{"seconds": seconds, "snr_db": -5} | changes)
    return simulate(spec, demo_voices()[:1], demo_voices()[1:])


def hiss(samples, channels=1, seed=0):
    return np.random.default_rng(seed).standard_normal((samples, channels)).astype(np.float32) * 0.05


def shared_hiss(samples, channels, seed=0):
    """Channels that differ but have most of their sound in common."""
    return hiss(samples, 1, seed) + 0.2 * hiss(samples, channels, seed + 1)


def free_running(audio, delay, ppm=0.0, gain=1.0):
    """`audio` as a device records it that is `delay` samples late and takes `ppm` more samples a second."""
    drifted = soxr.resample(np.ascontiguousarray(audio), RATE, RATE * (1 + ppm * 1e-6), "VHQ") if ppm else audio
    moved = np.pad(drifted, ((max(delay, 0), len(audio)), (0, 0)))[max(-delay, 0) :]
    return moved[: len(audio)] * np.float32(gain)


def with_free_phone(audio, delay, ppm=0.0, gain=1.0):
    return np.hstack([audio[:, :6], free_running(audio[:, 6:], delay, ppm, gain)])


def error_db(audio, wanted):
    return 10 * np.log10(np.sum((audio - wanted) ** 2) / np.sum(wanted**2) + 1e-30)


def write_m4a(path, audio, rate, kind="ipod", codec="aac"):
    with av.open(str(path), "w", format=kind) as container:
        layout = ["mono", "stereo"][audio.shape[1] - 1]
        stream = container.add_stream(codec, rate=rate, layout=layout)
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(audio.T), format="fltp", layout=layout)
        frame.sample_rate, frame.pts = rate, 0
        for packet in [*stream.encode(frame), *stream.encode(None)]:
            container.mux(packet)


@contextmanager
def room_for(size):
    """As on a disk that is full once a file has this size."""
    resource = pytest.importorskip("resource", reason="Windows cannot limit a file's size")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


class Spy:
    """Stands in for a method: keeps what it is given and returns `change` of the ears' sound."""

    piece_seconds = 8.0

    def __init__(self):
        self.setups, self.pieces, self.overlaps = [], [], []
        self.change = lambda ears: ears
        self.keeps = True

    def __call__(self, setup):
        self.setups.append(setup)
        return self

    def process(self, mixture, monitor, overlap=0):
        if self.keeps:
            self.pieces.append(mixture)
        self.overlaps.append(overlap)
        monitor.progress(0.5)
        views = {"number": np.full((3, 50), len(self.overlaps), np.float32)} if monitor.views else {}
        return Estimate(self.change(mixture[:, self.setups[-1].layout.ears]), {"noise_spans": [[0.5, 1.5]]}, views)
