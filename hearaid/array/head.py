"""The delay between the ears: from a direction, and from the sound."""

import numpy as np
from numpy.typing import ArrayLike

from hearaid.arrays import Array

_RADIUS_SECONDS = 2.7e-4
"""Sound's time over the radius of an average head, with its hearing aids."""


def ear_delay(degrees: ArrayLike) -> Array:
    """How many seconds later the left ear hears a source, by Woodworth's formula. Front and back are alike."""
    sine = np.sin(np.radians(degrees))
    return _RADIUS_SECONDS * (np.arcsin(sine) + sine)


class DelayScan:
    """Tries each of `delays`, in seconds, on cross-spectra of two microphones at the frequencies `hertz`."""

    def __init__(self, hertz: Array, delays: Array) -> None:
        self.delays = delays
        self.turns = np.exp(2j * np.pi * hertz[:, None] * delays).astype(np.complex64)
        """(bins, delays): what undoes each delay."""

    def fits(self, cross: Array) -> Array:
        """(delays, ...): the sum over the bins of `cross` (bins, ...), with each delay undone."""
        return (self.turns.T @ cross).real

    def best(self, cross: Array) -> tuple[int, float]:
        """The place in `delays` of the one that fits best, and that fit if it is positive."""
        fits = self.fits(cross)
        return int(fits.argmax()), max(float(fits.max()), 0.0)
