"""The outputs of a demixing matrix, and their way back to the microphones."""

from dataclasses import dataclass

import numpy as np

from hearaid.arrays import Array, Spectra
from hearaid.dsp.whitening import Sphering
from hearaid.threads import by_bins

TINY = np.float32(1e-12)
"""Added to what may be zero. Spectra are near unit power."""


@by_bins
def _separate(spectra: Spectra, forward: Array, backward: Array, sphered: Array) -> tuple[Spectra, Array, Array]:
    demixing = sphered @ forward
    return demixing.astype(np.complex64, copy=False) @ spectra, demixing, backward @ np.linalg.inv(sphered)


@dataclass(frozen=True)
class Separation:
    outputs: Spectra
    """y, (bins, sources, frames)."""
    demixing: Array
    """W, (bins, sources, channels), from the microphones to the outputs."""
    mixing: Array
    """A, (bins, channels, sources): each output's steering vector."""

    @classmethod
    def of(cls, spectra: Spectra, sphering: Sphering, sphered_demixing: Array) -> "Separation":
        return cls(*_separate(spectra, sphering.forward, sphering.backward, sphered_demixing))

    def steering(self, outputs: Array) -> Array:
        """(bins, channels): the steering vector of output outputs[i] in each bin i."""
        return self.mixing[np.arange(len(outputs)), :, outputs]

    def gathered(self, outputs: Array, main: int, place: int) -> "Separation":
        """With output outputs[i] of each bin i swapped into output `main`, and that moved to `place`."""
        bins, sources = np.arange(len(outputs))[:, None], self.outputs.shape[1]
        slots = np.insert(np.delete(np.arange(sources)[::-1], sources - 1 - main), place, main)
        order = np.where(slots == main, outputs[:, None], np.where(slots == outputs[:, None], main, slots))
        return Separation(self.outputs[bins, order], self.demixing[bins, order], self.mixing.mT[bins, order].mT)

    def image(self, source: int, channels: list[int], signal: Array | None = None) -> Spectra:
        """An output, or a `signal` (bins, frames) on its scale, as those microphones hear it."""
        signal = self.outputs[:, source] if signal is None else signal
        return self.mixing[:, channels, source, None] * signal[:, None]
