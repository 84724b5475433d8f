"""From the least-squares estimate to what is heard: the talker's own level, and no more removed than is needed."""

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from hearaid.arrays import Array, Spectra, power
from hearaid.methods.auto.field import STFT, TINY

_OCTAVES = np.array([0, 22, 45, 90, 181, 362])
"""The first bin of each octave from 250 Hz to 8 kHz."""
_CENTRES = 16 * 2.0 ** np.arange(len(_OCTAVES))
_EVENING = 0.15
"""How much of the difference between the octaves is undone. Undoing all of it would raise the worst octaves' noise."""
_OVERCONFIDENCE = 1.05
"""On simulated scenes, the true loss in dB is this much more than the estimated one."""
_FAINT = 0.05
_MOST_DB = 24.0
_TURN = 41
"""Frames, smoothed over twice."""


def restoring_gains(talker: Spectra, heard: Spectra) -> Array:
    """(bins, 1, 1): they undo the loss of level that a Wiener gain brings. Both are (bins, ears, frames).

    For a least-squares estimate ŝ of s in x, ŝx* has the talker's mean power, and |ŝ|² the part of it that was kept.
    """
    kept, whole, total = (
        np.add.reduceat(each.sum((1, 2)), _OCTAVES)
        for each in (power(talker), (talker * heard.conj()).real, power(heard))
    )
    # Where next to nothing was kept there is no talker, and the noise must not be raised in their place.
    floor = 0.0003 * total + TINY
    lost = np.clip(_OVERCONFIDENCE * 20 * np.log10((np.maximum(whole, 0) + floor) / (kept + floor)), 0, _MOST_DB)
    decibels = _EVENING * lost + (1 - _EVENING) * lost[:5].mean()
    # An octave that holds little of the output can be made whole at little cost.
    affordable = 10 * np.log10(_FAINT * (kept @ 10 ** (decibels / 10) + TINY) / (kept + TINY))
    decibels = np.maximum(decibels, np.minimum(lost, affordable))
    gains = 10 ** (np.interp(np.log2(np.arange(STFT.bins) + 1), np.log2(_CENTRES), decibels) / 20)
    return gains.astype(np.float32)[:, None, None]


def within(talker: Spectra, heard: Spectra) -> Spectra:
    """No bin may end up louder than the microphones heard it."""
    most = np.sqrt((power(heard).sum((1, 2)) + TINY) / (power(talker).sum((1, 2)) + TINY))
    return talker * np.minimum(most, 1)[:, None, None]


def thinned(talker: Spectra, heard: Spectra, strength: float) -> Spectra:
    """Above a Strength of 0.75 next to none of the room is left, so the estimate's own faint points go too."""
    if strength <= 0.75:
        return talker
    share = gaussian_filter1d(power(talker).sum(1) / (power(heard).sum(1) + TINY), 1.0)
    return talker * (share / (share + 10 * (strength - 0.75) ** 3))[:, None]


def turn_gains(talker: Spectra, heard: Spectra) -> Array:
    """(frames,): as `restoring_gains`, for what a soft turn loses more than the rest."""
    kept, whole, total = (
        uniform_filter1d(uniform_filter1d(each[8:256].sum((0, 1), dtype=float), _TURN), _TURN)
        for each in (power(talker), (talker * heard.conj()).real, power(heard))
    )
    usual, floor = max(whole.sum() / (kept.sum() + TINY), 1), 0.005 * np.abs(total) + TINY
    return np.clip((whole / usual + floor) / (kept + floor), 0.7, 4).astype(np.float32)


def removal_share(talker: Spectra, heard: Spectra, noise: float | None) -> float:
    """From 0 to 1: how much of what the estimate leaves out should go. `noise` is the calibration's power at the ears.

    In a quiet room, much of what it leaves out is the talker's own echo.
    """
    removed = float(power(heard - talker).mean()) + TINY
    snr_db = 10 * np.log10(power(talker).mean() / removed + TINY)
    if snr_db < 8:
        return 1.0
    if noise is None:
        noise = 3 * np.quantile(uniform_filter1d(power(heard).mean(1), 5), 0.15, axis=1).mean()
    accounted = min(1.5 * noise / removed, 1)
    return float(np.interp(snr_db, [8, 14, 18, 27], [1, accounted, accounted, 0.15 * accounted]))
