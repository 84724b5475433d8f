"""The long-term Wiener gain of the beam's output, in finer steps than the post-filter's short look-ahead allows."""

import numpy as np
import scipy.fft

from hearaid.array.steering import STFT
from hearaid.arrays import Array
from hearaid.talkers.markov import FRAME_RATE

_MEMORY, _PRIOR = 10.0 * FRAME_RATE, 0.6 * FRAME_RATE
"""In frames of talk. A gain that changes faster changes its phase too, which distorts."""
_DETRENDING = 0.65
"""How much of the trend over an octave is left to the post-filter."""
_FOLD = np.r_[1, np.full(STFT.bins - 2, 2), 1, np.zeros(STFT.bins - 2)].astype(np.float32)
_PLACES = np.arange(STFT.bins, dtype=np.float32) + 2
_TREND = np.exp(-2 * np.log2(_PLACES[:, None] / _PLACES) ** 2) / _PLACES
_TREND /= _TREND.sum(1, keepdims=True)


class LongTermGain:
    """A voice's pitch and the room's modes leave some bins with next to no talker for seconds on end."""

    def __init__(self) -> None:
        self._talker, self._heard = np.zeros((2, STFT.bins))
        self._frames = 0.0

    def observe(self, powers: Array, presence: Array, talking: Array) -> None:
        """The beam's `powers` and the talker's `presence` are (bins, frames). Only the surer points count."""
        kept = np.exp(-talking.sum() / _MEMORY)
        self._talker = kept * self._talker + (powers * presence * presence * presence) @ talking
        self._heard = kept * self._heard + powers @ talking
        self._frames = kept * self._frames + talking.sum()

    def response(self) -> Array:
        """(bins,), of minimum phase by the folded cepstrum, so that it adds no delay."""
        share = ((self._talker + 1e-30) / (self._heard + 1e-30) + 0.02).astype(np.float32)
        trend = _TREND @ share
        best = trend[4:128].max()
        logs = np.log(share / best) - _DETRENDING * np.log(trend / best)
        logs *= np.float32(self._frames / (self._frames + _PRIOR))
        return np.exp(scipy.fft.rfft(scipy.fft.irfft(logs) * _FOLD))
