"""The path for microphones that move or are not in step."""

from itertools import pairwise

import numpy as np

from hearaid.array.layout import Layout
from hearaid.arrays import Array, Spectra, adjoint, power
from hearaid.methods.auto.field import TINY
from hearaid.methods.auto.search import HERTZ
from hearaid.settings.schema import Settings

_ITERATIONS = 50
_STEADY = 0.55
_TOGETHER = 0.7


def phase_holds(spectra: Spectra, layout: Layout) -> bool:
    """Whether most microphones keep their phase against another one. `spectra` are in the search's bins."""
    band = spectra[(HERTZ > 1000) & (HERTZ < 3500)]
    phases = band / (np.abs(band) + TINY)
    early, late = (half @ adjoint(half) for half in np.array_split(phases, 2, axis=2))
    if neighbours := [*pairwise(layout.channels("left")), *pairwise(layout.channels("right"))]:
        # Microphones a centimetre apart are nearly in phase, wherever a sound comes from.
        cross = (early + late)[:, *np.transpose(neighbours)]
        return bool(np.median((cross.real * np.abs(cross)).sum(0) / (power(cross).sum(0) + TINY)) > _TOGETHER)
    # Elsewhere, a fixed pair's pattern of phase differences in one half of the frames comes back in the other half.
    steadiness = (early * late.conj()).real.sum(0) / (np.sqrt(power(early).sum(0) * power(late).sum(0)) + TINY)
    np.fill_diagonal(steadiness, 0)
    # A lone pair that fails the test has more likely heard a head turn, and RNTF gains little from two channels.
    return len(steadiness) <= 2 or bool(np.median(steadiness.max(1)) > _STEADY)


def rntf_evidence(spectra: Spectra, lead: int, ears: list[int], settings: Settings) -> Array:
    """(2, bins, frames): RNTF's speech-to-noise ratio at the ears, and how far all microphones rise above its noise.

    The first `lead` frames are the calibration.
    """
    # Late, since loading Numba takes longer than the other path does.
    from hearaid.methods.bando.spectrogram import smoothed
    from hearaid.methods.bando.stream import speech_and_noise

    magnitudes = np.abs(spectra)
    smooth = smoothed(magnitudes)
    quick = settings.rntf.model_copy(update={"iterations": _ITERATIONS})
    speech, noise = speech_and_noise(smooth, quick, smooth[..., :lead] if lead else None, seed=settings.seed)
    noise = noise + TINY**0.5
    return np.stack([(speech[:, ears] / noise[:, ears]).mean(1), (magnitudes / noise).mean(1)]) ** 2
