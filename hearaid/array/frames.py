"""The plain spectra on which the array steps work."""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from hearaid.arrays import Array, Audio, Spectra
from hearaid.dsp.stft import Stft
from hearaid.threads import spread

FRAME = 512
_TAPER = Stft(FRAME).taper


def frame_spectra(audio: Audio, hop: int, bins: int = FRAME // 2 + 1) -> Spectra:
    """Whole frames only, with each channel at unit power: the steps need statistics, not a way back."""
    frames = sliding_window_view(audio, FRAME, axis=0)[::hop].transpose(1, 0, 2)
    spectra = np.empty((bins, *frames.shape[:2]), np.complex64)

    def transform(start: int, stop: int) -> None:
        tapered = np.multiply(frames[start:stop], _TAPER, order="C")
        tapered *= reciprocal(np.sqrt(np.einsum("mjn,mjn->m", tapered, tapered) / frames.shape[1]))[:, None, None]
        spectra[:, start:stop] = scipy.fft.rfft(tapered)[:, :, :bins].transpose(2, 0, 1)

    spread(transform, len(frames))
    return spectra


def reciprocal(values: Array) -> Array:
    """1 / values, and 0 for silence."""
    return np.divide(1, values, out=np.zeros_like(values), where=values > 1e-30)
