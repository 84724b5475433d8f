"""Small simulated scenes, and the method run on them."""

from functools import cache

import numpy as np

from hearaid.methods.base import Monitor, Setup
from hearaid.methods.ilrma.method import IlrmaMethod
from hearaid.metrics.scores import sdr
from hearaid.scenes.demo import demo_voices
from hearaid.scenes.simulate import simulate
from hearaid.scenes.spec import Noise, Room, SceneSpec, Talker, Wearer
from hearaid.settings.presets import load_settings

WEARER = Wearer()


def talker(angle, *spans):
    return Talker(position=WEARER.ahead(1, angle), spans=spans or ((0, 1e9),))


@cache
def scene(*talkers, seconds=4, snr_db=-3, speaks=(), **changes):
    """Talkers in steady noise from all round."""
    spec = SceneSpec(
        room=Room(rt60=0.2),
        wearer=Wearer(speaks=speaks),
        talkers=talkers or (talker(15),),
        noises=tuple(Noise(kind="steady", position=WEARER.ahead(2, angle)) for angle in range(20, 360, 45)),
        snr_db=snr_db,
        seconds=seconds,
        **changes,
    )
    return simulate(spec, demo_voices())


def method(layout, noise, name="bs-ilrma+rcscme", preset=None, direction=None, seed=0, **ilrma):
    settings = load_settings(preset, method=name, direction=direction, seed=seed, ilrma={"iterations": 20} | ilrma)
    return IlrmaMethod(Setup(settings, layout, noise))


def run(heard, name="bs-ilrma+rcscme", calibrated=True, monitor=None, **changes):
    noise = heard.calibration if calibrated else None
    return method(heard.layout, noise, name, **changes).process(heard.mixture, monitor or Monitor())


def gain(heard, audio, span=slice(None)):
    target = heard.target[span]
    return sdr(target, audio) - sdr(target, heard.mixture[span][:, heard.layout.ears])


def kept_db(audio, sound):
    """How much of `sound` is in `audio`."""
    return 20 * np.log10(abs(np.vdot(audio, sound)) / np.vdot(sound, sound))
