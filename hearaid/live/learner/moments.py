"""Second-order statistics of the microphones and of a method's estimate: all that a linear filter depends on."""

from dataclasses import dataclass

import numpy as np

from hearaid.arrays import RATE, Array, Spectra, adjoint
from hearaid.dsp.covariance import covariance
from hearaid.dsp.stft import Stft

STFT = Stft(1024, 256)
FRAME_RATE = RATE / STFT.hop


def quadratic(vectors: Array, matrices: Array) -> Array:
    """wᴴ R w for each column w of `vectors` (bins, channels, columns)."""
    return (vectors.conj() * (matrices @ vectors)).sum(1).real


def diagonally_loaded(covariance: Array, share: float = 1e-4) -> Array:
    """The covariance with a little independent noise at each microphone, so that no filter relies on an exact match."""
    powers = np.einsum("fmm->fm", covariance).real
    extra = share * powers + 1e-6 * powers.mean(1, keepdims=True) + 1e-9 * powers.mean() + 1e-30
    return covariance + extra[:, :, None] * np.eye(covariance.shape[1])


@dataclass(frozen=True)
class Moments:
    """Sums over frames."""

    mixture: Array
    """(bins, channels, channels): x xᴴ."""
    cross: Array
    """(bins, channels, 2): x sᴴ, with s the talker's estimate at both ears."""
    frames: float

    @classmethod
    def of(cls, mixture: Spectra, estimate: Spectra | None = None) -> "Moments":
        x = mixture.astype(np.complex128)
        cross = np.zeros((*x.shape[:2], 2), np.complex128) if estimate is None else x @ adjoint(estimate)
        return cls(covariance(x) * x.shape[2], cross, x.shape[2])

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.mixture + other.mixture, self.cross + other.cross, self.frames + other.frames)

    def __mul__(self, weight: float) -> "Moments":
        return Moments(self.mixture * weight, self.cross * weight, self.frames * weight)

    def keep(self, places: list[int]) -> "Moments":
        """Some of the microphones alone."""
        return Moments(self.mixture[:, places][:, :, places], self.cross[:, places], self.frames)

    @property
    def covariance(self) -> Array:
        return self.mixture / self.frames
