"""The sound field at the microphones, and its split into beams that run from most to least talker-like."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.ndimage import uniform_filter1d

from hearaid.arrays import Array, Spectra, adjoint, power
from hearaid.audio.stft import Stft
from hearaid.methods.covariance import congruent, principal_components, transform, unfolded
from hearaid.threads import by_bins

STFT = Stft(1024, 256)
TINY = 1e-10
_LOADING = 1e-5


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

    @classmethod
    def of(cls, spectra: Spectra, ears: list[int]) -> "Field":
        """`spectra` should have a mean power near 1."""
        _, values, vectors = principal_components(spectra)
        roots = np.sqrt(np.maximum(values, 1e-8 * values[:, -1:]) + TINY)[:, None]
        whiten = adjoint(vectors / roots)
        return cls(transform(whiten, spectra), whiten, vectors * roots, by_bins(power)(spectra), ears)

    def during(self, frames: Array) -> "Field":
        white, heard = (by_bins(lambda each: each.compress(frames, 2))(each) for each in (self.white, self.heard))
        unphased = None if self.unphased is None else self.unphased[..., frames]
        return Field(white, self.whiten, self.colour, heard, self.ears, unphased)

    def blurred(self, covariances: Array, reach: int) -> Array:
        """Whitened covariances, averaged as the microphones hear them over an odd `reach` of bins on each side."""
        level = power(self.colour).sum((1, 2), keepdims=True)
        heard = congruent(self.colour, covariances) / level
        smooth = _blur(len(heard), reach) @ (heard.real + heard.imag).reshape(len(heard), -1)
        return congruent(self.whiten, unfolded(smooth.reshape(heard.shape) * level))


@cache
def _blur(bins: int, reach: int) -> Array:
    """Two moving averages as one matrix, since filtering across the bins would miss the cache at every step."""
    once = uniform_filter1d(np.eye(bins), reach, axis=0, mode="nearest")
    return once @ once


def loudness(white: Spectra) -> Array:
    """(bins, frames): the whitened power."""
    return power(white).mean(1)


@dataclass(frozen=True)
class Beams:
    """A basis in which both the talker's and the noise's covariance are diagonal, and the noise has unit power."""

    demix: Array
    """(bins, beams, channels), from the whitened field."""
    images: Array
    """(bins, channels, beams): each beam as the microphones hear it."""

    @classmethod
    def between(cls, field: Field, talker: Array, noise: Array) -> "Beams":
        """From the generalised eigenvectors of two whitened covariances."""
        return cls(*_diagonalised(talker, noise, field.colour))

    def parts(self, field: Field, outputs: Spectra) -> tuple[Spectra, ...]:
        """What the ears hear of the first beam, of the second, and of all the others. They add up to the input."""
        return _parts(self.images[:, field.ears], outputs)


@by_bins
def _diagonalised(talker: Array, noise: Array, colour: Array) -> tuple[Array, Array]:
    size = np.trace(noise, axis1=1, axis2=2).real[:, None, None] / noise.shape[1]
    root = np.linalg.cholesky(noise + (_LOADING * size + TINY) * np.eye(noise.shape[1]))
    unroot = np.linalg.inv(root)
    vectors = np.linalg.eigh(unroot @ talker @ adjoint(unroot))[1][..., ::-1]
    return (adjoint(vectors) @ unroot).astype(np.complex64), (colour @ root @ vectors).astype(np.complex64)


@by_bins
def _parts(images: Array, outputs: Spectra) -> tuple[Spectra, Spectra, Spectra]:
    first, second = (images[..., beam, None] * outputs[:, None, beam] for beam in range(2))
    return first, second, images[..., 2:] @ outputs[:, 2:]
