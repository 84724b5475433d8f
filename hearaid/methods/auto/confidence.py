"""When the microphones are the better thing to hear: if the estimate is no real voice, or there is next to no noise."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from hearaid.arrays import Array, Spectra, power
from hearaid.methods.auto.field import TINY
from hearaid.methods.auto.search import BINS, EAR_SCAN

_USUAL_DIRECTNESS = 0.45


def confidence(talker: Spectra, heard: Spectra, presence: Array, microphones: int, two_ears: bool) -> float:
    """From 0, where processing is as likely to harm as to help, to 1.

    A real voice gets firm answers from the speech model, and reaches the ears with one delay at every frequency.
    Scraps of a crowd do neither. The weights are a logistic regression on whether SDR and ESTOI both rose, over
    120 simulated scenes at -13 to -8 dB.
    """
    firmness = (presence[BINS] ** 2).sum() / (presence[BINS].sum() + TINY)
    directness = _USUAL_DIRECTNESS
    if two_ears:
        voice, whole = talker[BINS], power(heard[BINS]).mean((1, 2)) + TINY
        cross = (voice[:, 0] * voice[:, 1].conj()).mean(1) / whole
        peak = EAR_SCAN.best(cross)[1]
        # Beyond a point, less directness only means a more reverberant room.
        directness = max(peak / ((power(voice).mean((1, 2)) / whole).sum() + TINY), firmness / 2)
    odds = 4.3 + np.log([firmness + TINY, directness + TINY, microphones]) @ [2.8, 1.8, 1.2]
    return float(np.clip((odds + 0.3) / 1.8, 0, 1))


def need(talker: Spectra, heard: Spectra, noise: float | None) -> float:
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
