import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from hearaid.live.chain.bands import HOP
from hearaid.live.chain.features import BANDS, LOCAL, Features
from hearaid.live.chain.postfilter import (
    GAIN_TAPS,
    LEAST_GAIN,
    MOST_GAIN,
    NARROW,
    REACH,
    WHOLE,
    PostFilter,
    trained_weights,
)
from hearaid.live.chain.snapshot import GAIN_DELAY
from tests.livedsp.rig import crowd, ideal

EARS = np.array([0, 3])


def affine(matrix, inputs):
    return inputs @ matrix[:-1] + matrix[-1]


def lstm(matrix, inputs, output, cells):
    admit, keep, fresh, show = np.split(affine(matrix, np.concatenate([inputs, output], -1)), 4, -1)
    cells = expit(keep) * cells + expit(admit) * np.tanh(fresh)
    return expit(show) * np.tanh(cells), cells


def plain_post_filter(features, beam, removed):
    """The network and its filters for one ear, equation by equation."""
    weights, rising, out = trained_weights(), np.arange(1, HOP + 1) / HOP, []
    whole, narrow = np.zeros((2, WHOLE)), np.zeros((2, BANDS, NARROW))
    old = new = np.outer([1, 0], np.eye(GAIN_TAPS)[GAIN_DELAY])
    for hop, seen in enumerate(features):
        before, after = (
            (np.convolve(beam, taps[0]) + np.convolve(removed, taps[1]))[hop * HOP :][:HOP] for taps in (old, new)
        )
        out.append(before + (after - before) * rising)
        whole = lstm(weights.whole, np.maximum(affine(weights.encoder, seen), 0), *whole)
        local = seen[: BANDS * LOCAL]
        around = sliding_window_view(np.pad(local, REACH * LOCAL), (2 * REACH + 1) * LOCAL)[::LOCAL]
        nearby = np.maximum(affine(weights.nearby, around) + weights.places, 0)
        inputs = np.hstack([local.reshape(BANDS, -1), affine(weights.context, whole[0]).reshape(BANDS, -1), nearby])
        narrow = lstm(weights.narrow, inputs, *narrow)
        gains = expit(affine(weights.gains, np.hstack([inputs, narrow[0]]))).T
        gains[0] = LEAST_GAIN + (MOST_GAIN - LEAST_GAIN) * gains[0]
        old, new = new, gains @ weights.basis[:, ::-1]
    return np.concatenate(out)


def test_the_kernel_agrees_with_the_equations():
    microphones, analysis = crowd().mixture[16000:18048].copy(), ideal().analysis
    beam, front = (microphones[:, ears].copy() for ears in ([1, 4], EARS))
    fast = PostFilter(8).process(microphones, beam, front, EARS, analysis)
    features = Features(8)(microphones, beam, EARS, analysis)
    for ear in range(2):
        plain = plain_post_filter(features, beam[:, ear], (front - beam)[:, ear])
        np.testing.assert_allclose(fast[:, ear], plain, atol=1e-3 * abs(plain).max())
