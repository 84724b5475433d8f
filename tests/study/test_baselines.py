import numpy as np
import pytest
from scipy.signal import fftconvolve

from hearaid.array.layout import head_layout
from hearaid.array.steering import DEGREES, sphere_steering
from hearaid.methods.base import Setup
from hearaid.methods.registry import make_block_processor
from hearaid.settings.presets import load_settings

LAYOUT = head_layout(3, 0)


def heard_from(degrees):
    pulses = np.roll(np.fft.irfft(sphere_steering(LAYOUT, 128)[:, DEGREES.searchsorted(degrees)], axis=0), 64, 0)
    return fftconvolve(np.random.default_rng(0).standard_normal((8000, 1)), pulses, axes=0).astype(np.float32)


def through(method, sound, edges=(), **settings):
    processor = make_block_processor(Setup(load_settings(method=method, **settings), LAYOUT))
    output = np.vstack([processor.process(block) for block in np.split(sound, edges)])
    return output[processor.delay :][4000:], sound[: -processor.delay][4000:, [0, 3]]


def decibels(sound, against):
    return 10 * np.log10(np.sum(sound**2) / np.sum(against**2))


@pytest.mark.parametrize(("method", "degrees"), [("mvdr", 0), ("mvdr", -60), ("adm", 0)])
def test_the_look_direction_reaches_both_ears_unchanged_however_the_blocks_are_cut(method, degrees):
    output, fronts = through(method, heard_from(degrees), direction=degrees)
    assert decibels(output - fronts, fronts) < -15
    np.testing.assert_allclose(
        through(method, heard_from(degrees), [1, 1, 700], direction=degrees)[0], output, atol=1e-4
    )


@pytest.mark.parametrize("method", ["mvdr", "adm"])
@pytest.mark.parametrize("degrees", [-180, -135, 120])
def test_sound_from_behind_is_turned_down(method, degrees):
    assert decibels(*through(method, heard_from(degrees))) < -8
