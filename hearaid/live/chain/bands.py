"""The short causal spectra that the post-filter and the mixer look at."""

import numpy as np
from numba import njit

from hearaid.arrays import Array

SIZE = 256
HOP = 64
BINS = SIZE // 2 + 1
# The mixer's bands, in bins: one bin wide up to 1 kHz, then about a quarter of an octave.
EDGES = np.array([0, *range(2, 17), 18, 20, 23, 26, 29, 33, 37, 42, 48, 55, 64, 74, 85, 98, 112, 129])
BANDS = len(EDGES) - 1


def _window(size: int, fall: int) -> Array:
    """It rises slowly and falls fast, so that it weighs the newest sound most. It has a Hann window's energy."""
    window = np.concatenate(
        [np.hanning(2 * (size - fall))[: size - fall], np.hanning(2 * fall + 2)[fall + 1 : -1] ** 0.5]
    )
    return window * np.sqrt(0.375 * size / (window @ window))


WINDOW, LONG_WINDOW = _window(SIZE, 32), _window(2 * SIZE, 64)
_REVERSED = np.array([int(f"{index:09b}"[::-1], 2) for index in range(2 * SIZE)])
_TWIDDLES = np.exp(-2j * np.pi * np.arange(SIZE) / (2 * SIZE))


@njit(cache=True, nogil=True, fastmath=True)
def spectra(first: Array, second: Array, window: Array, work: Array, out: Array) -> None:
    """Put the spectra of two real frames in `out` (2, bins), by one complex FFT: Numba has none of its own."""
    size = len(window)
    stride = 2 * SIZE // size
    for index in range(size):
        work[_REVERSED[index * stride]] = complex(first[index] * window[index], second[index] * window[index])
    half = 1
    while half < size:
        for offset in range(half):
            twiddle = _TWIDDLES[offset * (SIZE // half)]
            for low in range(offset, size, 2 * half):
                near, far = np.uint64(low), np.uint64(low + half)
                turned = twiddle * work[far]
                work[far] = work[near] - turned
                work[near] += turned
        half *= 2
    for index in range(size // 2 + 1):
        mirrored = work[(size - index) & (size - 1)].conjugate()
        out[0, index] = 0.5 * (work[index] + mirrored)
        out[1, index] = -0.5j * (work[index] - mirrored)


@njit(cache=True, nogil=True, fastmath=True)
def band_product(first: Array, second: Array, band: int) -> float:
    """The real part of two spectra's inner product over one band. For one spectrum twice, that is its power."""
    total = 0.0
    for index in range(EDGES[band], EDGES[band + 1]):
        total += first[index].real * second[index].real + first[index].imag * second[index].imag
    return total
