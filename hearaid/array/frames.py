"""The plain spectra on which the array steps work."""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from hearaid.arrays import Array, Audio, Spectra, adjoint
from hearaid.dsp.stft import Stft

FRAME = 512
_TAPER = Stft(FRAME).taper


def frame_spectra(audio: Audio, hop: int, bins: int = FRAME // 2 + 1) -> Spectra:
    """Whole frames only, with each channel at unit power: the steps need statistics, not a way back."""
    frames = sliding_window_view(audio, FRAME, axis=0)[::hop].transpose(1, 0, 2)
    spectra = np.empty((bins, *frames.shape[:2]), np.complex64)
    for channel, signal in enumerate(frames):
        tapered = signal * _TAPER
        tapered *= reciprocal(np.sqrt(np.einsum("jn,jn->", tapered, tapered)[None] / len(tapered)))
        spectra[:, channel] = scipy.fft.rfft(tapered)[:, :bins].T
    return spectra


def covariance(first: Spectra, second: Spectra) -> Array:
    """(bins, first's channels, second's channels), averaged over frames."""
    return first @ adjoint(second) / np.float32(max(first.shape[2], 1))


def loaded(matrices: Array, share: float) -> Array:
    """Covariances in double precision, with a share of their mean power added to the diagonal."""
    powers = np.einsum("imm->i", matrices).real / matrices.shape[1]
    floor = share * powers.astype(np.float64) + 1e-9 * powers.mean() + 1e-30
    return matrices + floor[:, None, None] * np.eye(matrices.shape[1])


def reciprocal(values: Array) -> Array:
    """1 / values, and 0 for silence."""
    return np.divide(1, values, out=np.zeros_like(values), where=values > 1e-30)
