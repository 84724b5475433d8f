"""Fixed beamformer weights, played as FIR filters."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hearaid.arrays import Array, Audio

TAPS = 128
DELAY = TAPS // 2


class Filters:
    """`responses` is (bins, inputs, outputs), for an FFT of `TAPS`. The output lags by `DELAY` samples."""

    def __init__(self, responses: Array) -> None:
        pulses = np.roll(np.fft.irfft(responses, axis=0), DELAY, 0) * np.hanning(TAPS + 1)[:-1, None, None]
        self._taps = pulses[::-1].swapaxes(0, 1).reshape(-1, responses.shape[2]).astype(np.float32)
        self._past = np.zeros((TAPS, responses.shape[1]), np.float32)

    def process(self, block: Audio) -> Audio:
        joined = np.vstack([self._past, block], dtype=np.float32)
        self._past = joined[-TAPS:]
        return sliding_window_view(joined, TAPS, 0)[1:].reshape(len(block), len(self._taps)) @ self._taps
