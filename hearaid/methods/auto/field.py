"""The sound field at the microphones."""

from dataclasses import dataclass, replace

import numpy as np

from hearaid.arrays import Array, Spectra, adjoint, power
from hearaid.dsp.covariance import principal_components, transform
from hearaid.dsp.stft import Stft
from hearaid.threads import by_bins

STFT = Stft(1024, 256)
TINY = 1e-10


@dataclass(frozen=True)
class Field:
    """Spectra whitened over the channels, so that single precision is enough for microphones a centimetre apart."""

    white: Spectra
    whiten: Array
    colour: Array
    """(bins, channels, channels): from `white` back to the microphones."""
    heard: Array
    """(bins, channels, frames): each microphone's power."""
    ears: list[int]
    unphased: Array | None = None
    """(2, bins, frames): what RNTF makes of the magnitudes, where phase is of no use."""

    def at(self, frames: slice) -> "Field":
        arrays = {name: getattr(self, name) for name in ("white", "heard", "unphased")}
        return replace(self, **{name: each[..., frames].copy() for name, each in arrays.items() if each is not None})

    @classmethod
    def of(cls, spectra: Spectra, ears: list[int]) -> "Field":
        """`spectra` should have a mean power near 1."""
        _, values, vectors = principal_components(spectra)
        roots = np.sqrt(np.maximum(values, 1e-8 * values[:, -1:]) + TINY)[:, None]
        whiten = adjoint(vectors / roots)
        return cls(transform(whiten, spectra), whiten, vectors * roots, by_bins(power)(spectra), ears)


def loudness(white: Spectra) -> Array:
    """(bins, frames): the whitened power."""
    return power(white).mean(1)
