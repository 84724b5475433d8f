"""Short simulated scenes for the tests of `auto`."""

from functools import cache

import numpy as np

from hearaid.methods.base import Monitor, Setup
from hearaid.methods.composed import auto
from hearaid.metrics.scores import sdr
from hearaid.scenes.demo import demo_voices
from hearaid.scenes.draw import draw_scene
from hearaid.scenes.simulate import simulate
from hearaid.scenes.spec import Talker
from hearaid.settings.presets import load_settings


@cache
def scene(situation="crowd", talkers=((10, 0, 99),), speaks=(), turn=None, seed=1, **changes):
    """`talkers` are (angle, start, stop)."""
    spec = draw_scene(seed, situation, **{"rt60": 0.3, "people": 12, "seconds": 5, "snr_db": -3} | changes)
    placed = tuple(
        Talker(position=spec.wearer.ahead(1, angle), spans=((start, stop),)) for angle, start, stop in talkers
    )
    wearer = spec.wearer.model_copy(update={"speaks": speaks, "turn": turn})
    return simulate(spec.model_copy(update={"talkers": placed, "wearer": wearer}), demo_voices(), demo_voices())


def method(heard, noise="own", channels=slice(None), **settings):
    noise = heard.calibration if isinstance(noise, str) else noise
    layout = heard.layout.keep(np.arange(len(heard.layout))[channels])
    return auto(Setup(load_settings(**settings), layout, None if noise is None else noise[:, channels]))


def run(heard, noise="own", channels=slice(None), **settings):
    return method(heard, noise, channels, **settings).process(heard.mixture[:, channels], Monitor())


def gain(heard, audio, seconds=(0, 99), target=None):
    span = slice(*(round(16000 * time) for time in seconds))
    target = (heard.target if target is None else target)[span]
    return sdr(target, audio[span]) - sdr(target, heard.mixture[span, heard.layout.ears])


def level_db(audio, reference):
    return 20 * np.log10((audio * reference).sum() / (reference**2).sum())
