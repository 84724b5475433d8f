"""Gamma distributions, which every prior and posterior of the model is."""

from typing import NamedTuple

import numpy as np
from numba import njit

from hearaid.arrays import Array

kernel = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")

# Least-squares fits: (x + 1)(exp ψ(x + 1) - x - ½) in powers of 1 / (x + 1), and exp(-z) on [0, 25/16] in powers of z.
_TAIL = np.array([0.0416653146, 0.0207352261, 0.00499049387, -0.00799295192, 0.00206146405], np.float32)
_DECAY = np.array(
    [1, -0.999977813, 0.499772384, -0.165824771, 0.0401521392, -0.00687542403, 0.000632761426], np.float32
)
_ONE, _HALF, _SIXTEENTH, _STEEPEST = np.array([1, 0.5, 1 / 16, 25], np.float32)


class Gamma(NamedTuple):
    """Independent gamma distributions. The two arrays broadcast against each other."""

    shape: Array
    rate: Array

    @property
    def mean(self) -> Array:
        return self.shape / self.rate


@kernel
def exp_digamma(x: np.float32) -> np.float32:
    """exp ψ(x) = exp ψ(x + 1) exp(-1/x), to 3 parts in 10⁵, from sums and products that vectorise.

    1/x stops at 25, so that the product of two results is never a denormal number, which would be slow.
    """
    both = _ONE / (x * (x + _ONE))
    u = both * x
    z = min(both + u, _STEEPEST) * _SIXTEENTH
    tail = _TAIL[0] + u * (_TAIL[1] + u * (_TAIL[2] + u * (_TAIL[3] + u * _TAIL[4])))
    decay = _DECAY[3] + z * (_DECAY[4] + z * (_DECAY[5] + z * _DECAY[6]))
    decay = _DECAY[0] + z * (_DECAY[1] + z * (_DECAY[2] + z * decay))
    decay *= decay
    decay *= decay
    decay *= decay
    return (x + _HALF + u * tail) * decay * decay


@kernel
def fill_geometric(shape: Array, rate: Array, out: Array) -> None:
    """G[x] = exp⟨log x⟩, for contiguous arrays."""
    shapes, rates, results = shape.reshape(-1), rate.reshape(-1), out.reshape(-1)
    for i in range(len(shapes)):
        results[i] = exp_digamma(shapes[i]) / rates[i]
