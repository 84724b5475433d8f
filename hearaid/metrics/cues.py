"""How far processing has moved the talker's interaural level and time differences (ILD and ITD)."""

import numpy as np

from hearaid.arrays import RATE, Array
from hearaid.audio.source import Source
from hearaid.dsp.welch import cross_spectra
from hearaid.metrics.scores import pieces

_SEGMENT = 512
_HERTZ = np.fft.rfftfreq(_SEGMENT, 1 / RATE)
_PHASE_BAND = (_HERTZ > 100) & (_HERTZ < 1500)
"""Where the ear follows the waveform's fine structure."""
_MICROSECONDS = np.arange(-1000, 1001, 2)
_TINY = 1e-60


def cue_errors(target: Array | Source, output: Array | Source, rate: int = RATE) -> tuple[float, float]:
    """The change of the ILD in dB and of the ITD in µs.

    The talker in the output is the target through the filter that best explains each ear, so noise does not count.
    """
    cross, powers, between = np.sum(
        [cross_spectra(clean, [heard, clean, clean[::-1]], _SEGMENT) for clean, heard in pieces(rate, target, output)],
        axis=0,
    )
    powers = powers.real + _TINY
    filters = cross / powers
    levels = 10 * np.log10((np.abs(filters) ** 2 * powers).sum(1) / powers.sum(1) + _TINY)
    steering = np.exp(2e-6j * np.pi * _MICROSECONDS[:, None] * _HERTZ[_PHASE_BAND])
    before, after = (
        _MICROSECONDS[(steering @ np.exp(1j * np.angle(each[_PHASE_BAND]))).real.argmax()]
        for each in (between[0], between[0] * filters[0].conj() * filters[1])
    )
    return float(levels[0] - levels[1]), float(after - before)
