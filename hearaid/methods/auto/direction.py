"""Directions as delays between the ears, and the points of sound that belong to a favoured one."""

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d
from scipy.special import expit

from hearaid.array.head import DelayScan, ear_delay
from hearaid.arrays import RATE, Array, Spectra, power
from hearaid.methods.auto.field import STFT, TINY

ANGLES = np.linspace(-90, 90, 61)
EAR_DELAYS = ear_delay(ANGLES)
_HERTZ = np.arange(STFT.bins) * RATE / STFT.size
_NEAR = 1.7e-4
"""About 20 degrees ahead, and more towards the sides."""


def favoured(ears: Spectra, frames: Array, lead: int, degrees: float) -> Array | None:
    """(bins, frames): how much likelier each point is to come from `degrees` than from the strongest other place.

    None if there is no voice in that direction. Front and back are alike.
    """
    cross, level = ears[:, 0] * ears[:, 1].conj(), power(ears).mean(1)
    phases = cross / (level + np.median(level[:, frames], axis=1, keepdims=True) + TINY)
    new = phases[:, frames].mean(1) - (phases[:, :lead].mean(1) if lead else 0)
    scan, band = DelayScan(_HERTZ, EAR_DELAYS), (_HERTZ > 300) & (_HERTZ < 5000)
    strength = scan.fits(new * band)
    peaks = np.flatnonzero((strength == maximum_filter1d(strength, 3)) & (strength > 0))
    near = np.abs(EAR_DELAYS[peaks] - ear_delay(degrees)) < _NEAR
    if not near.any() or strength[peaks[near]].max() < 0.2 * strength.max():
        return None
    mine = peaks[near][strength[peaks[near]].argmax()]
    # The other voice is whatever stands out most while the favoured one is silent.
    course = uniform_filter1d(scan.fits(phases * band[:, None]), 5)
    silent = frames & (course[mine] <= np.quantile(course[mine, frames], 0.4))
    rivals = np.where(np.abs(EAR_DELAYS - EAR_DELAYS[mine]) > _NEAR, course[:, silent].mean(1), -np.inf)
    other = rivals.argmax()
    # Low down, the ears can hardly tell two directions apart, so those bins follow the rhythm of the higher ones.
    rhythm = course[mine] / (course[mine, frames].std() + TINY) - course[other] / (course[other, frames].std() + TINY)
    contrast = (phases * (scan.turns[:, mine] - scan.turns[:, other])[:, None]).real
    return expit(5 * contrast + 2 * (rhythm - np.median(rhythm[frames])) - 1)
