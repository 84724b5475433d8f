"""Adaptive cancellation of the sound that leaks from the two receivers to the microphones.

An FIR filter for each pair predicts the leak from what was played, so subtracting it adds no delay. A Kalman filter
for each frequency adapts the taps, one microphone at a time so that every block has about the same work.

A sustained tone is as predictable from the output as feedback is, and a plain canceller would remove it. The output is
therefore shifted by a few hertz: a sound's likeness to its own played copy then turns in phase and averages out,
while a true leak's stands still.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from hearaid.array.layout import Layout
from hearaid.arrays import Array, Audio
from hearaid.audio.blocks import output_for, usable
from hearaid.fitting.audiogram import EARS
from hearaid.fitting.shift import CROSSOVER_HZ, FrequencyShift
from hearaid.fitting.tracker import new_tracker, track

_SPAN = 512 / 48000
"""The seconds of path that the taps cover, from the latency on."""
_MOST_TAPS = 1024
_HOPS_A_WINDOW = 4
_HIGHEST_HZ = 12000
_FAR_SIDE = 0.1
"""The power expected of a path from the other ear's receiver, or to a phone, against one at the same ear."""


def _length(rate: float) -> int:
    return int(min(2 ** round(math.log2(rate * _SPAN)), _MOST_TAPS))


def least_latency(round_trip: int, rate: float) -> int:
    """Where the taps start for a reported round trip, both in samples.

    Drivers overstate their delay as well as understate it, so up to a quarter of the taps lie before it.
    """
    return round_trip - min(round_trip // 2, _length(rate) // 4)


def most_latency(latency: int, rate: float) -> int:
    """The round trip that `least_latency` turned into `latency`."""
    return latency + min(latency, _length(rate) // 4)


class FeedbackCanceller:
    """For each block call `cancel`, `shift` and `played`, in that order.

    `latency` is a number of samples that surely pass between playing a sound and hearing it. No block may be longer.
    """

    def __init__(self, rate: float, layout: Layout, latency: int) -> None:
        microphones = len(layout)
        self._latency, self._shift = latency, FrequencyShift(rate)
        self._hop = length = _length(rate)
        size = _HOPS_A_WINDOW * length
        bins = size // 2 + 1
        self.taps = np.zeros((microphones, 2, length), np.float32)
        """The paths found so far, from the latency on, latest tap first."""
        # Each line holds its ring twice over, so that any stretch of it is contiguous.
        self._ring = size + latency + 2 * length
        self._played = np.zeros((2, 2 * self._ring), np.float32)
        self._errors = np.zeros((microphones, 2 * self._ring), np.float32)
        self._heard = self._said = self._turns = 0
        self._window = np.hanning(size).astype(np.float32)
        self._frames = np.zeros((3, size), np.float32)
        self._spectra: Array = np.zeros((3, bins), np.complex64)
        self._steps = np.zeros((2, bins), np.complex64)
        self._changes: Array = np.zeros((2, size), np.float32)
        # Under the crossover nothing is shifted, so nothing can be learned without bias.
        learned = slice(math.ceil(1.2 * CROSSOVER_HZ / rate * size), round(_HIGHEST_HZ / rate * size))
        self._first, self._last, _ = learned.indices(bins - 1)
        self._trackers = [
            new_tracker([1 if microphone.side == ear else _FAR_SIDE for ear in EARS], bins)
            for microphone in layout.microphones
        ]
        self._adapt(0, 0)

    def cancel(self, microphones: Audio, out: Audio | None = None) -> Audio:
        """The microphones without the feedback. `out` may be `microphones` itself."""
        out = output_for(microphones, len(self.taps), out)
        if len(out) > self._latency:
            raise ValueError(f"a block of {len(out)} samples is longer than the latency of {self._latency}")
        count, done = len(self.taps), 0
        while done < len(out):
            turn = (self._turns + 1) * self._hop // count
            stop = min(len(out), done + turn - self._heard)
            _subtract(microphones, out, done, stop, self.taps, self._played, self._errors, self._heard, self._latency)
            self._heard, done = self._heard + stop - done, stop
            if self._heard == turn:
                self._adapt(self._turns % count, turn)
                self._turns += 1
        return out

    def shift(self, ears: Audio, out: Audio | None = None) -> Audio:
        return self._shift.process(ears, out)

    def played(self, ears: Audio) -> None:
        """Exactly what goes to the receivers."""
        _keep(output_for(ears, 2, ears), self._played, self._said)
        self._said += len(ears)

    def _adapt(self, microphone: int, now: int) -> None:
        # The first microphone's turn also transforms what was played, and the others use the same stretch of time.
        size, rows = len(self._window), 1 if microphone else 3
        if not microphone:
            self._start = now - size
        _cut(self._errors[microphone], self._played, self._start, self._latency, self._window, self._frames[:rows])
        # The scale cancels out. With none, NumPy would work in double precision.
        np.fft.rfft(self._frames[:rows], norm="forward", out=self._spectra[:rows])
        track(self._spectra, self.taps[microphone], self._first, self._last, self._trackers[microphone], self._steps)
        np.fft.irfft(self._steps, out=self._changes)
        _add(self._changes, self.taps[microphone])


@njit(cache=True, nogil=True)
def _keep(ears: Array, played: Array, now: int) -> None:
    ring = played.shape[1] // 2
    for t in range(len(ears)):
        at = (now + t) % ring
        for ear in range(2):
            played[ear, at] = played[ear, at + ring] = usable(ears[t, ear])


@njit(cache=True, nogil=True)
def _subtract(
    block: Array, out: Array, start: int, stop: int, taps: Array, played: Array, errors: Array, now: int, latency: int
) -> None:
    ring, length = played.shape[1] // 2, taps.shape[2]
    for first in range(0, len(taps), 4):
        for t in range(start, stop):
            at, oldest = (now + t - start) % ring, (now + t - start - latency - length + 1) % ring
            leaks = _four_leaks(taps, first, played[0, oldest:], played[1, oldest:])
            for m in range(first, min(first + 4, len(taps))):
                out[t, m] = errors[m, at] = errors[m, at + ring] = usable(usable(block[t, m]) - leaks[m - first])


@njit(cache=True, nogil=True, fastmath=True)
def _four_leaks(taps: Array, first: int, left: Array, right: Array) -> tuple[Any, ...]:
    """Four microphones at once, since loading the samples, not multiplying them, is what takes the time."""
    last = len(taps) - 1
    A, B, C, D = taps[first], taps[min(first + 1, last)], taps[min(first + 2, last)], taps[min(first + 3, last)]
    a = b = c = d = np.float32(0)
    for k in range(taps.shape[2]):
        a += A[0, k] * left[k] + A[1, k] * right[k]
        b += B[0, k] * left[k] + B[1, k] * right[k]
        c += C[0, k] * left[k] + C[1, k] * right[k]
        d += D[0, k] * left[k] + D[1, k] * right[k]
    return a, b, c, d


@njit(cache=True, nogil=True)
def _cut(errors: Array, played: Array, start: int, latency: int, window: Array, frames: Array) -> None:
    ring = len(errors) // 2
    for row in range(len(frames)):
        line = played[row - 1, (start - latency) % ring :] if row else errors[start % ring :]
        for k in range(len(window)):
            frames[row, k] = window[k] * line[k]


@njit(cache=True, nogil=True)
def _add(changes: Array, taps: Array) -> None:
    length = taps.shape[1]
    for ear in range(2):
        for k in range(length):
            taps[ear, length - 1 - k] += changes[ear, k]
