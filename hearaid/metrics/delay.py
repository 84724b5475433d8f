"""The delay of sound that was made elsewhere, by generalised cross-correlation (Knapp and Carter 1976)."""

import numpy as np
import scipy.fft

from hearaid.audio.source import Source

LONGEST_SECONDS = 2.0
_SEARCHED_SECONDS = 30
_WHITENING = 0.8
"""Less than the phase transform's 1, so that bands in which the target is empty count for little."""
_CLEAR = 30.0
"""The peak's power against the mean over the lags. Unrelated noise reaches about half of this."""


def find_delay(target: Source, sound: Source) -> int | None:
    """The samples by which `sound` lags `target`, at their common rate, or None if it does not hold the target."""
    samples = min(max(target.samples, sound.samples), _SEARCHED_SECONDS * target.rate)
    reach = min(round(LONGEST_SECONDS * target.rate), samples - 1)
    size = scipy.fft.next_fast_len(samples + reach, real=True)
    clean, heard = (scipy.fft.rfft(each.read(0, samples).astype(float), size, axis=0) for each in (target, sound))
    cross = heard * clean.conj()
    lags = np.arange(-reach, reach + 1)
    powers = np.square(scipy.fft.irfft(cross / (np.abs(cross) ** _WHITENING + 1e-30), size, axis=0)[lags]).sum(1)
    return int(lags[powers.argmax()]) if powers.max() > _CLEAR * powers.mean() else None
