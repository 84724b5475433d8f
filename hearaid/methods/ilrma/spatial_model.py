"""The kernels of ILRMA's demixing update, iterative projection.

Lanes are frequency bins, as in `source_model`, so even the small matrix algebra runs on whole vectors. The update is
found for the separated signals, y ← G y, and not for the microphones: their weighted covariances are close to
diagonal, which is what lets single precision do. `part` is real or imaginary, and frames come in tiles of `TILE`.

    Y  (b, tile, n, part, frame, lane)  the separated signals
    W  (b, n, m, part, lane)            the demixing matrices
    U  (p, q, part, n, lane)            Σ_j y_p conj(y_q) / r_n, for q ≤ p
"""

import numpy as np
from numba import njit

from hearaid.arrays import Array
from hearaid.dsp.lanes import (
    LANES,
    aligned,
    at_least,
    fold,
    inner,
    load,
    load_rows,
    prefetch,
    splat_rows,
    sqrt,
    store,
    times,
    times_conjugate,
    zero_rows,
)

TILE = 8
STRETCH = 4 * TILE
"""So many frames of signals and weights fit the first-level cache."""
_TILE, _COMPLEX, _REAL = (0,) * TILE, (0, 0), (0,)
_LEAST_PIVOT = np.float32(1e-6)


@inner
def _weigh(
    U: Array, totals: Array, weights: Array, Y: Array, T: Array, V: Array, rank: tuple[int, ...], b: int
) -> None:
    """Fill U, and `totals` with Σ_j 1 / r_n."""
    sources, frames = V.shape[0], V.shape[1]
    for first in range(0, frames, STRETCH):
        count = STRETCH if first + STRETCH < frames else frames - first
        for n in range(sources):
            t = load_rows(T, (n, b), rank)
            total = load(totals, (n,)) if first else zero_rows(_REAL)
            for j in range(count):
                inverse = 1 / fold(t * splat_rows(V, (n, first + j), rank))
                store(weights, (j, n), inverse)
                total += inverse
            store(totals, (n,), total)
        # The pairs visit Y in an order that the processor cannot foresee, so they fetch the next stretch as they go.
        begin, ahead = first // TILE, 0
        for n in range(0, sources, TILE):
            for p in range(sources):
                for q in range(p + 1):
                    real = load_rows(U, (p, q, 0, n), _TILE) if first else zero_rows(_TILE)
                    imag = load_rows(U, (p, q, 1, n), _TILE) if first else zero_rows(_TILE)
                    for j in range(0, count, TILE):
                        tile = begin + j // TILE
                        for frame in range(TILE if j + TILE < count else count - j):
                            re, im = load(Y, (b, tile, p, 0, frame)), load(Y, (b, tile, p, 1, frame))
                            other_re, other_im = load(Y, (b, tile, q, 0, frame)), load(Y, (b, tile, q, 1, frame))
                            weight = load_rows(weights, (j + frame, n), _TILE)
                            real += (re * other_re + im * other_im) * weight
                            if q < p:
                                imag += (im * other_re - re * other_im) * weight
                        if ahead < 2 * sources * STRETCH:
                            for row in range(4):
                                prefetch(Y, (b, begin + STRETCH // TILE, 0, 0, ahead + row))
                            ahead += 4
                    store(U, (p, q, 0, n), real)
                    store(U, (p, q, 1, n), imag)


@inner
def _project(work: Array, U: Array, totals: Array, W: Array, floor: float, frames: int, b: int) -> None:
    """For each n in turn, g ← (G U_n)⁻¹ e_n, scaled to gᴴ U_n g = 1. Leave G in work[0], and set W ← G W."""
    G, A, L, S, z = 0, 1, 2, 3, 4  # A is G⁻¹, L Lᴴ is U_n, and S is the floor's covariance, floor W Wᴴ
    sources = W.shape[1]
    for p in range(sources):
        for q in range(p + 1):
            total = zero_rows(_COMPLEX)
            store(work, (A, p, q), total)
            store(work, (A, q, p), total)
            for m in range(sources):
                total += times_conjugate(load_rows(W, (b, p, m), _COMPLEX), load_rows(W, (b, q, m), _COMPLEX))
            store(work, (S, p, q), total * floor)
        store(work, (A, p, p), zero_rows(_REAL) + 1)

    for n in range(sources):
        length = zero_rows(_REAL)
        for p in range(sources):
            for q in range(p + 1):
                store(work, (L, p, q, 0), load(U, (p, q, 0, n)))
                store(work, (L, p, q, 1), load(U, (p, q, 1, n)))
                entry = load_rows(work, (L, p, q), _COMPLEX) + load_rows(work, (S, p, q), _COMPLEX) * load(totals, (n,))
                for m in range(q):
                    entry -= times_conjugate(load_rows(work, (L, p, m), _COMPLEX), load_rows(work, (L, q, m), _COMPLEX))
                store(work, (L, p, q), entry * load(work, (L, q, q)) if q < p else entry)
            # The diagonal of L is kept as its reciprocal.
            least = (load(U, (p, p, 0, n)) + load(work, (S, p, p)) * load(totals, (n,))) * _LEAST_PIVOT
            reciprocal = 1 / sqrt(at_least(load(work, (L, p, p)), least))
            store(work, (L, p, p), reciprocal)
            entry = load_rows(work, (A, p, n), _COMPLEX)
            for m in range(p):
                entry -= times(load_rows(work, (L, p, m), _COMPLEX), load_rows(work, (z, 0, m), _COMPLEX))
            entry *= reciprocal
            store(work, (z, 0, p), entry)
            length += fold(entry * entry)
        for p in range(sources - 1, -1, -1):
            entry = load_rows(work, (z, 0, p), _COMPLEX)
            for m in range(p + 1, sources):
                entry -= times_conjugate(load_rows(work, (z, 0, m), _COMPLEX), load_rows(work, (L, m, p), _COMPLEX))
            store(work, (z, 0, p), entry * load(work, (L, p, p)))
        scale = sqrt(frames / length)
        for p in range(sources):
            store(work, (G, n, p, 0), load(work, (z, 0, p, 0)) * scale)
            store(work, (G, n, p, 1), 0 - load(work, (z, 0, p, 1)) * scale)
        # Sherman-Morrison, for the columns of A that are still to be used.
        for q in range(n + 1, sources):
            leak = zero_rows(_COMPLEX)
            for p in range(sources):
                leak += times_conjugate(load_rows(work, (A, p, q), _COMPLEX), load_rows(work, (z, 0, p), _COMPLEX))
            leak = leak / length
            for p in range(sources):
                entry = load_rows(work, (A, p, q), _COMPLEX) - times(leak, load_rows(work, (A, p, n), _COMPLEX))
                store(work, (A, p, q), entry)

    for m in range(sources):
        for p in range(sources):
            store(work, (z, 0, p), load_rows(W, (b, p, m), _COMPLEX))
        for n in range(sources):
            total = zero_rows(_COMPLEX)
            for p in range(sources):
                total += times(load_rows(work, (G, n, p), _COMPLEX), load_rows(work, (z, 0, p), _COMPLEX))
            store(W, (b, n, m), total)


@inner
def _demix(Y: Array, P: Array, before: Array, totals: Array, work: Array, W: Array, floor: float, b: int) -> None:
    """y ← G y, with G in work[0], and P ← |y|² + floor ‖w‖²."""
    sources = W.shape[1]
    for n in range(sources):
        length = zero_rows(_REAL)
        for m in range(sources):
            w = load_rows(W, (b, n, m), _COMPLEX)
            length += fold(w * w)
        store(totals, (n,), length * floor)
    for tile in range(Y.shape[1]):
        for m in range(sources):
            store(before, (m, 0), load_rows(Y, (b, tile, m, 0), _TILE))
            store(before, (m, 1), load_rows(Y, (b, tile, m, 1), _TILE))
        for n in range(sources):
            for frame in range(TILE):
                prefetch(P, (n, b, (tile + 2) * TILE + frame))
            real = imag = zero_rows(_TILE)
            for m in range(sources):
                g_re, g_im = load(work, (0, n, m, 0)), load(work, (0, n, m, 1))
                re, im = load_rows(before, (m, 0), _TILE), load_rows(before, (m, 1), _TILE)
                real = real + g_re * re - g_im * im
                imag = imag + g_re * im + g_im * re
            store(Y, (b, tile, n, 0), real)
            store(Y, (b, tile, n, 1), imag)
            store(P, (n, b, tile * TILE), load(totals, (n,)) + real * real + imag * imag)


@njit(cache=True, nogil=True, error_model="numpy")
def update_demixing(
    Y: Array,
    W: Array,
    P: Array,
    T: Array,
    V: Array,
    floor: float,
    rank: tuple[int, ...],
    scratch: tuple[Array, ...],
    start: int,
    stop: int,
) -> None:
    """One sweep of iterative projection over the blocks from `start` to `stop`. It updates Y, W and P."""
    U, totals, weights, work, before = scratch
    for b in range(start, stop):
        _weigh(U, totals, weights, Y, T, V, rank, b)
        _project(work, U, totals, W, floor, V.shape[1], b)
        _demix(Y, P, before, totals, work, W, floor, b)


def scratch_for(sources: int) -> tuple[Array, ...]:
    """What one thread of `update_demixing` works in."""
    padded = -(-sources // TILE) * TILE
    return (
        aligned(sources, sources, 2, padded, LANES),
        aligned(sources, LANES),
        aligned(STRETCH, padded, LANES),
        aligned(5, sources, sources, 2, LANES),
        aligned(sources, 2, TILE, LANES),
    )


@njit(cache=True, nogil=True, error_model="numpy")
def arrange(Y: Array, P: Array, spectra: Array, floor: float, start: int, stop: int) -> None:
    """Fill Y and P from spectra (bins, channels, frames). Lanes past the last bin repeat it."""
    bins, sources, frames = spectra.shape
    for b in range(start, stop):
        for n in range(sources):
            for j in range(frames):
                for lane in range(LANES):
                    i = b * LANES + lane
                    y = spectra[i if i < bins else bins - 1, n, j]
                    Y[b, j // TILE, n, 0, j % TILE, lane] = y.real
                    Y[b, j // TILE, n, 1, j % TILE, lane] = y.imag
                    P[n, b, j, lane] = y.real * y.real + y.imag * y.imag + floor
