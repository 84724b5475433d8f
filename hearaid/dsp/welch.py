"""Cross-spectra by Welch's method. scipy.signal's `csd` does the same a frame at a time, in many times as long."""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from hearaid.arrays import Array


def cross_spectra(first: Array, others: list[Array], size: int) -> Array:
    """(others, channels, bins): the one-sided density of `first` (channels, samples) with each, at a rate of 1."""
    taper = np.hanning(size + 1)[:-1]

    def spectra(signals: Array) -> Array:
        frames = sliding_window_view(signals, size, axis=-1)[:, :: size // 2]
        return scipy.fft.rfft((frames - frames.mean(-1, keepdims=True)) * taper)

    ours = spectra(first)
    means = np.array([(ours.conj() * (ours if other is first else spectra(other))).mean(1) for other in others])
    means[..., 1:-1] *= 2
    return means / (taper @ taper)
