"""The kernels of ILRMA's low-rank source model, r = Σ_l t v of equation (7).

Each lane of a vector is one frequency bin, and b counts blocks of `LANES` bins. n is the source, j the frame and l
the basis. `rank` is a tuple with an entry for each basis. No loop keeps more than 12 sums, since AVX2 has only 16
registers: what several sums share is first written to scratch that fits the first-level cache.

    P  (n, b, j, lane)  the power of the separated signals
    T  (n, b, l, lane)  bases
    V  (n, l, j)        activations

Frames are padded to a multiple of `RUN`.
"""

from typing import Any

import numpy as np
from numba import njit

from hearaid.arrays import Array
from hearaid.dsp.lanes import (
    LANES,
    LINE,
    aligned,
    at_least,
    ending,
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
RUN = 12
"""The frames whose variances are found at once."""
_RUN = (0,) * RUN
_FRAMES, _BLOCKS = 11 * RUN, 22
"""So many frames of one block, or blocks of one run, fit the first-level cache."""


@njit(forceinline=True)
def variances(T: Array, V: Array, rank: tuple[int, ...], n: int, b: int, j: int) -> Any:
    """r, with a row for each of `RUN` frames from j on."""
    T = ending(T, (len(rank), LANES))
    r = load(T, (n, b, 0)) * splat_rows(V, (n, 0, j), _RUN)
    for l in range(1, len(rank)):
        r += load(T, (n, b, l)) * splat_rows(V, (n, l, j), _RUN)
    return r


@inner
def _add_basis_sums(
    sums: Array, terms: Array, T: Array, P: Array, V: Array, scaled: Array, rank: tuple[int, ...], n: int, b: int
) -> None:
    """Add Σ_j P v r⁻² and Σ_j v r⁻¹ to `sums` (2, l, lane), with v from `scaled` (j, l), which has no padding."""
    terms, P, scaled = ending(terms, (LANES,)), ending(P, (LANES,)), ending(scaled, (len(rank),))
    for first in range(0, len(scaled), _FRAMES):
        count = min(_FRAMES, len(scaled) - first)
        for j in range(0, count, RUN):
            for row in range(0, RUN, LINE):
                prefetch(P, (n, b + 1, first + j + row))
            inverse = 1 / variances(T, V, rank, n, b, first + j)
            store(terms, (1, j), inverse)
            store(terms, (0, j), load_rows(P, (n, b, first + j), _RUN) * inverse * inverse)
        for side in range(2):
            total = load_rows(sums, (side,), rank)
            for j in range(count):
                total += load(terms, (side, j)) * splat_rows(scaled, (first + j,), rank)
            store(sums, (side,), total)


@inner
def _update_activations(
    V: Array, P: Array, T: Array, counted: Array, frames: int, scratch: tuple[Array, ...], rank: tuple[int, ...], n: int
) -> None:
    """v ← v √(Σ_i P t r⁻² / Σ_i t r⁻¹)."""
    terms, sums, totals = ending(scratch[0], (LANES,)), ending(scratch[1], (len(rank), RUN, LANES)), scratch[2]
    P, T = ending(P, (LANES,)), ending(T, (len(rank), LANES))
    for j in range(0, frames, RUN):
        for first in range(0, T.shape[1], _BLOCKS):
            count = min(_BLOCKS, T.shape[1] - first)
            for b in range(count):
                for row in range(0, RUN, LINE):
                    prefetch(P, (n, first + b, j + RUN + row))
                inverse = load(counted, (first + b,)) / variances(T, V, rank, n, first + b, j)
                store(terms, (1, b * RUN), inverse)
                store(terms, (0, b * RUN), load_rows(P, (n, first + b, j), _RUN) * inverse * inverse)
            for side in range(2):
                for l in range(len(rank)):
                    total = load_rows(sums, (side, l), _RUN) if first else zero_rows(_RUN)
                    for b in range(count):
                        total += load(T, (n, first + b, l)) * load_rows(terms, (side, b * RUN), _RUN)
                    store(sums, (side, l), total)
        for l in range(len(rank)):
            for side in range(2):
                store_totals(totals, (side,), load_rows(sums, (side, l), _RUN))
            for row in range(min(RUN, frames - j)):
                updated = V[n, l, j + row] * np.sqrt(totals[0, row] / totals[1, row])
                V[n, l, j + row] = updated if updated > LEAST else LEAST


@inner
def _scaled(V: Array, frames: int, n: int) -> Array:
    """(j, l): source n's activations over the number of sources, by which (19) weighs each model."""
    scaled = np.empty((frames, V.shape[1]), np.float32)
    for j in range(frames):
        for l in range(V.shape[1]):
            scaled[j, l] = V[n, l, j] * np.float32(1 / len(V))
    return scaled


@njit(cache=True, nogil=True, error_model="numpy")
def update_sources(
    T: Array,
    P: Array,
    V: Array,
    frames: int,
    noise_P: Array,
    noise_V: Array,
    noise_frames: int,
    fixed: int,
    counted: Array,
    scratch: tuple[Array, ...],
    rank: tuple[int, ...],
    start: int,
    stop: int,
) -> None:
    """Update the bases, but for the first `fixed` sources, and then the activations, of sources `start` to `stop`.

    The noise model, which may have no sources, shares the bases of those that it has. `counted` (b, lane) is 0 for
    padding.
    """
    terms, sums = scratch[:2]
    for n in range(start, stop):
        shared = n < len(noise_V)
        scaled, noise_scaled = _scaled(V, frames, n), _scaled(noise_V, noise_frames * shared, n)
        for b in range(T.shape[1] if n >= fixed else 0):
            # t ← t √(Σ_j P v r⁻² / Σ_j v r⁻¹)
            for side in range(2):
                store(sums, (side,), zero_rows(rank))
            _add_basis_sums(sums, terms, T, P, V, scaled, rank, n, b)
            if shared:
                _add_basis_sums(sums, terms, T, noise_P, noise_V, noise_scaled, rank, n, b)
            ratio = load_rows(sums, (0,), rank) / load_rows(sums, (1,), rank)
            store(T, (n, b), at_least(load_rows(T, (n, b), rank) * sqrt(ratio), LEAST))
        _update_activations(V, P, T, counted, frames, scratch, rank, n)
        if shared:
            _update_activations(noise_V, noise_P, T, counted, noise_frames, scratch, rank, n)


def source_scratch(rank: int) -> tuple[Array, ...]:
    """What one thread of `update_sources` works in."""
    return aligned(2, max(_FRAMES, _BLOCKS * RUN), LANES), aligned(2, rank, RUN, LANES), aligned(2, RUN)
