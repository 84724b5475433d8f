"""The paper's baselines, from libraries. Each returns its candidates for the speech at the tip, (samples, count)."""

from collections.abc import Callable

import numpy as np
import pyroomacoustics
from pyrpca import rpca_pcp_ialm

from hearaid.arrays import Audio
from hearaid.dsp.stft import Stft
from hearaid.methods.rntf.spectrogram import analyse, wiener

_ITERATIONS = 30


def _separated(separate: Callable[..., np.ndarray], mixture: Audio) -> Audio:
    stft = Stft(1024, 512)
    np.random.seed(0)  # pyroomacoustics draws from the global generator.
    outputs = separate(stft.forward(mixture).transpose(2, 0, 1).astype(complex), n_iter=_ITERATIONS, proj_back=True)
    return stft.inverse(outputs.transpose(1, 2, 0), len(mixture))


def iva(mixture: Audio) -> Audio:
    return _separated(pyroomacoustics.bss.auxiva, mixture)


def mnmf(mixture: Audio) -> Audio:
    """The paper's MNMF is Kitamura's with a rank-1 spatial model, since renamed ILRMA."""
    return _separated(pyroomacoustics.bss.ilrma, mixture)


def rpca(mixture: Audio) -> Audio:
    """Principal component pursuit, on the same smoothed magnitudes and with the same mask as the paper's methods."""
    spectrogram = analyse(mixture, [0], [0], smoothing=True)
    magnitudes = spectrogram.magnitudes[:, 0]
    low_rank, sparse = rpca_pcp_ialm(magnitudes, max(magnitudes.shape) ** -0.5, tol=1e-3, verbose=False)
    return wiener(spectrogram, np.maximum(sparse, 0)[:, None], np.abs(low_rank)[:, None], len(mixture))


def spectral_subtraction(mixture: Audio) -> Audio:
    size = 512
    late = pyroomacoustics.denoise.apply_spectral_sub(np.pad(mixture[:, 0], (0, size), "reflect"), size)
    return late[size // 2 : size // 2 + len(mixture), None]


BASELINES = {"IVA": iva, "MNMF": mnmf, "RPCA": rpca, "SS": spectral_subtraction}
