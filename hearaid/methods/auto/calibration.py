"""Whether a calibration still describes the room."""

from itertools import combinations

import numpy as np
from scipy.ndimage import uniform_filter1d

from hearaid.arrays import Array, Spectra, adjoint
from hearaid.methods.auto.field import TINY, Field, loudness
from hearaid.methods.covariance import covariance
from hearaid.threads import by_bins

_FOREIGN = 1.4
"""The RMS of log eigenvalue ratios, about 6 dB. Two stretches of one crowd differ by 0.5 to 1."""
_LIVELY = 5.0
_LEVEL_SLACK = 0.8
"""3.5 dB, in the same unit."""


def _background(white: Spectra) -> Array:
    """The covariance of the quieter half of the frames."""
    powers = loudness(white)
    level = np.log(powers + TINY).mean(0)
    weights = (level <= np.median(level)) / (powers + np.median(powers, axis=1, keepdims=True) + TINY)
    return covariance(white, weights) + 1e-5 * np.eye(white.shape[1])


@by_bins
def _ratios(one: Array, other: Array) -> Array:
    unroot = np.linalg.inv(np.linalg.cholesky(one))
    return np.log(np.maximum(np.linalg.eigvalsh(unroot @ other @ adjoint(unroot)), TINY))


def _lively(white: Spectra) -> bool:
    """Whether the sound rises and falls as one voice does, and not as a crowd."""
    powers = uniform_filter1d(loudness(white), 5)
    return bool(np.median(powers.mean(1) / (np.quantile(powers, 0.1, axis=1) + TINY)) > _LIVELY)


def calibration_gain(spectra: Spectra, lead: int) -> float | None:
    """The gain that brings the first `lead` frames near the rest's background, or None if they differ in kind.

    The rest's own stretches show how much one room differs from itself.
    """
    white = Field.of(spectra[::2], []).white
    count = min(max((white.shape[2] - lead) // lead, 2), 5)
    stretches = [_background(part) for part in np.array_split(white[..., lead:], count, axis=2)]
    usual = min(_ratios(*pair).std() for pair in combinations(stretches, 2))
    sample = _background(white[..., :lead])
    nearest = min((_ratios(sample, stretch) for stretch in stretches), key=np.std)
    if nearest.mean() > 0 and _lively(white[..., lead:]):
        # A talker far above the noise fills their own pauses with echoes, which are no reason to doubt the calibration.
        return 1.0
    if nearest.std() > _FOREIGN * max(1, usual):
        return None
    return float(np.exp((nearest.mean() - np.clip(nearest.mean(), -_LEVEL_SLACK, _LEVEL_SLACK)) / 2))
