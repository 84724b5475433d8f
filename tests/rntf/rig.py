from functools import cache

import numpy as np

from hearaid.methods.base import Setup
from hearaid.methods.rntf.method import RntfMethod
from hearaid.metrics.scores import sdr
from hearaid.scenes.demo import demo_voices
from hearaid.scenes.draw import draw_scene
from hearaid.scenes.simulate import simulate
from hearaid.settings.presets import load_settings

METHODS = ["rnmf", "rntf", "srntf"]
SHADED = (1, 2, 5, 7)


def section(name, **changes):
    return getattr(load_settings(**{name: changes}), name)


@cache
def scene():
    spec = draw_scene(3, "machine", rt60=0.15, seconds=4, sway=0.2, shaded=SHADED, snr_db=-5)
    return simulate(spec, demo_voices())


def method(name, noise=None, layout=None, strength=0.75, **changes):
    settings = load_settings(method=name, strength=strength, **{name: changes})
    return RntfMethod(Setup(settings, layout or scene().layout, noise))


def sdr_gain(audio):
    return sdr(scene().target, audio) - sdr(scene().target, scene().mixture[:, scene().layout.ears])


def drawn(seed, bins=100, channels=4, frames=150, rank=3):
    """Counts drawn from the model, with their speech, noise and gains."""
    rng = np.random.default_rng(seed)
    noise = np.einsum("mkf,mkt->fmt", *(rng.gamma(0.5, 8, (channels, rank, size)) for size in (bins, frames)))
    gains = rng.gamma(8, 1 / 8, (1, channels, frames))
    speech = gains * (rng.random((bins, 1, frames)) < 0.05) * rng.gamma(4, 100, (bins, 1, frames))
    return rng.poisson(speech + noise).astype(np.float32), speech, noise, gains[0]
