"""Adaptive cancellation of the sound that leaks from the two receivers to the microphones.

An FIR filter for each pair predicts the leak from what was played, so subtracting it adds no delay. A Kalman filter
for each frequency adapts the taps, one microphone at a time so that every block has about the same work.

A sustained tone is as predictable from the output as feedback is, and a plain canceller would remove it. The output is
therefore shifted by a few hertz: a sound's correlation with its played copy then turns in phase and averages out,
while a true leak's stands still.
"""

import math

import numpy as np

from hearaid.array.layout import Layout
from hearaid.arrays import Array, Audio
from hearaid.audio.blocks import output_for, usable
from hearaid.dsp.fft import signals, spectra
from hearaid.dsp.kernels import kernel
from hearaid.dsp.lanes import LANES, aligned, load, splat_rows, store, zero_rows
from hearaid.fitting.audiogram import EARS
from hearaid.fitting.kalman import SCRATCH_ROWS, new_states, track
from hearaid.fitting.shift import CROSSOVER_HZ, FrequencyShift

_SPAN = 512 / 48000
"""The seconds of path that the taps cover, from the latency on."""
_MOST_TAPS = 1024
_HOPS_A_WINDOW = 4
_HIGHEST_HZ = 12000
_AT_ONCE = (0,) * 8
"""The frames whose leaks are summed together, each in a register with a lane for each microphone."""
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
        self._microphones, self._latency, self._shift = len(layout), latency, FrequencyShift(rate)
        length = _length(rate)
        size = _HOPS_A_WINDOW * length
        bins = size // 2 + 1
        self._taps = aligned(2, length, LANES * math.ceil(len(layout) / LANES))
        # Each line holds its ring twice over, so that any stretch of it is contiguous.
        ring = size + latency + 2 * length
        self._played, self._errors = aligned(2, 2 * ring), aligned(len(layout), 2 * ring)
        self._heard = self._said = 0
        # Under the crossover nothing is shifted, so nothing can be learned without bias.
        learned = slice(math.ceil(1.2 * CROSSOVER_HZ / rate * size), round(_HIGHEST_HZ / rate * size))
        self._first, last, _ = learned.indices(bins - 1)
        shares = np.array(
            [[1 if each.side == ear else _FAR_SIDE for ear in EARS] for each in layout.microphones], float
        )
        self._leaks = aligned(len(_AT_ONCE), LANES)
        self._adaptation = (
            np.hanning(size).astype(np.float32),
            aligned(4, size + LANES),
            aligned(6, 2, bins),
            shares,
            new_states(shares, last - self._first),
            np.zeros((SCRATCH_ROWS, last - self._first + 1)),
        )

    @property
    def taps(self) -> Array:
        """(microphones, ears, taps): the paths found so far, from the latency on, latest tap first."""
        return self._taps.transpose(2, 0, 1)[: self._microphones]

    def cancel(self, microphones: Audio, out: Audio | None = None) -> Audio:
        """The microphones without the feedback. `out` may be `microphones` itself."""
        out = output_for(microphones, self._microphones, out)
        if len(out) > self._latency:
            raise ValueError(f"a block of {len(out)} samples is longer than the latency of {self._latency}")
        lines = self._taps, self._played, self._errors, self._leaks
        _cancel(microphones, out, self._heard, self._latency, self._first, *lines, self._adaptation)
        self._heard += len(out)
        return out

    def shift(self, ears: Audio, out: Audio | None = None) -> Audio:
        return self._shift.process(ears, out)

    def played(self, ears: Audio) -> None:
        """Exactly what goes to the receivers."""
        _keep(output_for(ears, 2, ears), self._played, self._said)
        self._said += len(ears)


@kernel
def _keep(ears: Array, played: Array, now: int) -> None:
    ring = played.shape[1] // 2
    for t in range(len(ears)):
        at = (now + t) % ring
        for ear in range(2):
            played[ear, at] = played[ear, at + ring] = usable(ears[t, ear])


@kernel
def _cancel(
    block: Array,
    out: Array,
    now: int,
    latency: int,
    first_bin: int,
    taps: Array,
    played: Array,
    errors: Array,
    leaks: Array,
    adaptation: tuple[Array, ...],
) -> None:
    """In each hop, which is as long as the taps, every microphone has one turn to adapt."""
    count, hop, ring, done = len(errors), taps.shape[1], played.shape[1] // 2, 0
    while done < len(out):
        turns = ((now + 1) * count - 1) // hop
        due = (turns + 1) * hop // count
        frames = min(len(out) - done, due - now, len(_AT_ONCE))
        at, oldest = now % ring, (now - latency - hop + 1) % ring
        for first in range(0, count, LANES):
            sums = zero_rows(_AT_ONCE)
            for ear in range(2):
                for tap in range(hop):
                    sums += splat_rows(played, (ear, oldest + tap), _AT_ONCE) * load(taps, (ear, tap, first))
            store(leaks, (0, 0), sums)
            for t in range(frames):
                row = at + t if at + t < ring else at + t - ring
                for m in range(first, min(first + LANES, count)):
                    error = usable(usable(block[done + t, m]) - leaks[t, m - first])
                    out[done + t, m] = errors[m, row] = errors[m, row + ring] = error
        done, now = done + frames, now + frames
        if now == due:
            # All use the stretch of time that ends at the first microphone's turn.
            start = (turns - turns % count + 1) * hop // count - _HOPS_A_WINDOW * hop
            _adapt(turns % count, start, latency, first_bin, taps, played, errors, adaptation)


@kernel(fastmath=True)
def _adapt(
    microphone: int,
    start: int,
    latency: int,
    first_bin: int,
    taps: Array,
    played: Array,
    errors: Array,
    adaptation: tuple[Array, ...],
) -> None:
    window, work, spectrum, shares, states, scratch = adaptation
    known, unused, steps = spectrum[:3], spectrum[3], spectrum[4:]
    ring, length = played.shape[1] // 2, taps.shape[1]
    if not microphone:
        at = (start - latency) % ring
        spectra(played[0, at:], played[1, at:], window, work, known[1], known[2])
    error = errors[microphone, start % ring :]
    spectra(error, error, window, work, known[0], unused)
    strength, own = 1e-7, np.uint64(microphone)
    for k in range(length):
        strength += taps[0, k, own] ** 2 + taps[1, k, own] ** 2
    track(known, first_bin, strength, shares[microphone], states[microphone], scratch, steps)
    signals(steps[0], steps[1], work)
    for ear in range(2):
        for k in range(length):
            taps[ear, np.uint64(length - 1 - k), own] += work[2 + ear, k]
