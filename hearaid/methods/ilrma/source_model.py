"""The kernels of ILRMA's low-rank source model, r = Σ_l t v of equation (7).

Each lane of a vector is one frequency bin, and b counts blocks of `LANES` bins. n is the source, j the frame and l
the basis. `rank` is a tuple with an entry for each basis, so that all of them stay in registers.

    P  (n, b, j, lane)  the power of the separated signals
    T  (n, b, l, lane)  bases
    V  (n, j, l)        activations
"""

from typing import Any

import numpy as np
from numba import njit

from hearaid.arrays import Array
from hearaid.dsp.lanes import (
    at_least,
    fold,
    inner,
    load,
    load_rows,
    prefetch,
    splat_rows,
    sqrt,
    store,
    store_totals,
    zero_rows,
)

LEAST = np.float32(1e-7)
"""The least basis or activation. It keeps 1/r² within single precision, and products clear of denormals."""


@inner
def _basis_sums(t: Any, P: Array, V: Array, rank: tuple[int, ...], n: int, b: int) -> tuple[Any, Any]:
    above = below = zero_rows(rank)
    for j in range(V.shape[1]):
        prefetch(P, (n, b + 1, j))
        v = splat_rows(V, (n, j), rank)
        inverse = 1 / fold(t * v)
        above += load(P, (n, b, j)) * inverse * inverse * v
        below += inverse * v
    return above, below


@inner
def _update_activations(
    V: Array, P: Array, T: Array, counted: Array, sums: Array, rank: tuple[int, ...], n: int
) -> None:
    """v ← v √(Σ_i P t r⁻² / Σ_i t r⁻¹)."""
    for j in range(V.shape[1]):
        v = splat_rows(V, (n, j), rank)
        above = below = zero_rows(rank)
        for b in range(T.shape[1]):
            t = load_rows(T, (n, b), rank)
            inverse = 1 / fold(t * v)
            weight = inverse * load(counted, (b,))
            above += load(P, (n, b, j)) * inverse * weight * t
            below += weight * t
        store_totals(sums, (0, j), above)
        store_totals(sums, (1, j), below)
    for j in range(V.shape[1]):
        for l in range(len(rank)):
            updated = V[n, j, l] * np.sqrt(sums[0, j, l] / sums[1, j, l])
            V[n, j, l] = updated if updated > LEAST else LEAST


@njit(cache=True, nogil=True, error_model="numpy")
def update_sources(
    T: Array,
    P: Array,
    V: Array,
    noise_P: Array,
    noise_V: Array,
    fixed: int,
    counted: Array,
    sums: Array,
    rank: tuple[int, ...],
    start: int,
    stop: int,
) -> None:
    """Update the bases, but for the first `fixed` sources, and then the activations, of sources `start` to `stop`.

    The noise model, which may have no sources, shares the bases of those that it has. `counted` (b, lane) is 0 for
    padding, and `sums` (2, j, l) is scratch.
    """
    for n in range(start, stop):
        shared = n < noise_V.shape[0]
        for b in range(T.shape[1] if n >= fixed else 0):
            # t ← t √(Σ_j P v r⁻² / Σ_j v r⁻¹), where (19) weighs the noise model by 1 / N′ and this one by 1 / N.
            t = load_rows(T, (n, b), rank)
            above, below = _basis_sums(t, P, V, rank, n, b)
            if shared:
                noise_above, noise_below = _basis_sums(t, noise_P, noise_V, rank, n, b)
                above += noise_above * (V.shape[0] / noise_V.shape[0])
                below += noise_below * (V.shape[0] / noise_V.shape[0])
            store(T, (n, b), at_least(t * sqrt(above / below), LEAST))
        _update_activations(V, P, T, counted, sums, rank, n)
        if shared:
            _update_activations(noise_V, noise_P, T, counted, sums, rank, n)
