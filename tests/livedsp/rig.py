"""Scenes and ready filters for the tests of the live path."""

from functools import cache

import numpy as np

from hearaid.array.layout import head_layout
from hearaid.arrays import RATE
from hearaid.live.chain.chain import Chain
from hearaid.live.chain.snapshot import Snapshot
from hearaid.live.learner.learner import Learner
from hearaid.metrics.scores import sdr
from hearaid.scenes.demo import demo_voices
from hearaid.scenes.draw import draw_scene, inside
from hearaid.scenes.room import convolve, impulse_responses
from hearaid.scenes.simulate import microphones, simulate
from hearaid.settings.presets import load_settings

LAYOUT = head_layout()


def spec(**changes):
    return draw_scene(3, "crowd", distance=1.0, angle=0, rt60=0.25, people=10, **({"seconds": 6} | changes))


def render(described):
    voices = demo_voices()
    return simulate(described, voices, voices)


@cache
def crowd():
    return render(spec())


@cache
def ideal():
    return learned_from(crowd())


def learned_from(scene, seconds=4):
    """The filter that `auto` has reached after the first seconds of a scene."""
    learner = Learner(load_settings(), LAYOUT, scene.calibration)
    ends = range(2048, seconds * RATE, 2048)
    return [learner.update(lambda start, stop: scene.mixture[start:stop], end) for end in ends][-1]


def from_side(dry, angle, room=None):
    """A sound from 2 m away, at every microphone of the scene `room`, or else of `crowd`."""
    room = room or spec()
    place = inside(room.wearer.ahead(2, angle), room.room)
    responses = impulse_responses(room.room, place, microphones(room, room.wearer))
    return convolve(dry[None].astype(np.float32), responses[None])[: len(dry)]


def chain(rate=RATE, layout=LAYOUT, snapshot=None, **options):
    made = Chain(rate, layout, load_settings(), **({"fade_in": False} | options))
    assert snapshot is None or made.offer(snapshot)
    return made


def random_snapshot(channels, seed=0):
    taps = np.random.default_rng(seed).normal(0, 0.02, Snapshot.transparent(LAYOUT).taps[:, [0] * channels].shape)
    return Snapshot(taps.astype(np.float32, order="C"))


def play(through, audio, block=4096):
    return np.concatenate([through.process(audio[at : at + block]).copy() for at in range(0, len(audio), block)])


def tone(hertz, seconds, rate=RATE):
    return np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate).astype(np.float32)


def rms(audio):
    return float(np.sqrt(np.mean(np.square(audio, dtype=np.float64))))


def db(ratio):
    return 20 * np.log10(ratio + 1e-30)


def gain_db(clean, output):
    """The gain of the part of `output` that is coherent with `clean`, in the worse ear."""
    return db(max(((clean * output).sum(0) / (clean * clean).sum(0)).min(), 0))


def during(start, stop):
    return slice(round(start * RATE), round(stop * RATE))


def improvement(scene, output, start=3):
    """The gain in SDR from `start` seconds on. `output` is in step with the scene."""
    span = slice(start * RATE, len(output))
    return sdr(scene.target[span], output[span]) - sdr(scene.target[span], scene.mixture[span, LAYOUT.ears])
