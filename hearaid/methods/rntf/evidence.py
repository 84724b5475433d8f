"""What RNTF makes of magnitudes, for a method that has no use of the phase either."""

import numpy as np

from hearaid.arrays import Array, Spectra
from hearaid.methods.rntf.spectrogram import smoothed
from hearaid.methods.rntf.stream import speech_and_noise
from hearaid.settings.schema import Settings

_ITERATIONS = 50


def rntf_evidence(spectra: Spectra, lead: int, ears: list[int], settings: Settings) -> Array:
    """(2, bins, frames): RNTF's speech-to-noise ratio at the ears, and how far all microphones rise above its noise.

    The first `lead` frames are the calibration.
    """
    magnitudes = np.abs(spectra)
    smooth = smoothed(magnitudes)
    quick = settings.rntf.model_copy(update={"iterations": _ITERATIONS})
    speech, noise = speech_and_noise(smooth, quick, smooth[..., :lead] if lead else None, seed=settings.seed)
    noise = noise + 1e-5
    return np.stack([(speech[:, ears] / noise[:, ears]).mean(1), (magnitudes / noise).mean(1)]) ** 2
