"""Spatial whitening: by Cholesky factors, or by principal components, which Une et al. call sphering (section 4.1)."""

from dataclasses import dataclass

import numpy as np

from hearaid.arrays import Array, Spectra, adjoint
from hearaid.dsp.covariance import principal_components

_ROUNDING = 1e-11
"""A component with less than this share of its bin's power is single precision's rounding."""


def whitener(covariances: Array) -> Array:
    """Lower triangular matrices that make positive definite covariances the identity, in single precision."""
    return np.linalg.inv(np.linalg.cholesky(covariances)).astype(np.complex64)


@dataclass(frozen=True)
class Sphering:
    """The strongest component comes last, so that BS-ILRMA's unshared source starts from it."""

    forward: Array
    """(bins, components, channels). It gives uncorrelated components of unit power, or zero where a bin lacks one."""
    backward: Array
    """(bins, channels, components): the least-squares way back to every channel."""

    @property
    def components(self) -> int:
        return self.forward.shape[1]


def sphere(spectra: Spectra, used: Array | None = None) -> Sphering:
    """The components of the channels that the mask `used` marks. A repeated or silent channel adds none."""
    covariance, power, directions = principal_components(spectra, used=used)
    # A weak bin also holds the rounding of the strong ones.
    present = power > _ROUNDING * np.maximum(power[:, -1:], 1e-2 * power[:, -1].mean())
    count = max(1, int(np.quantile(present.sum(axis=1), 0.75)))
    filters = (directions / np.sqrt(np.where(present, power, np.inf))[:, None])[:, :, -count:]
    return Sphering(adjoint(filters).astype(np.complex64, "C"), (covariance @ filters).astype(np.complex64))
