"""Delay and change of rate for sound that comes in blocks. Neither depends on where the blocks are cut."""

from math import ceil, gcd

import numpy as np

from hearaid.arrays import Array, Audio
from hearaid.dsp.kernels import kernel

LONGEST_BLOCK = 2048
"""The most frames that any stage of the chain is given at once, at either rate."""
LOUDEST = 1e5
"""A larger sample is a fault, not a sound. Files of floats may pass full scale, even by the range of 16 bits."""


class Delay:
    def __init__(self, frames: int, channels: list[int]) -> None:
        """Pick `channels` from each block and delay them."""
        self._ring = np.zeros((frames + 1, len(channels)), np.float32)
        self.channels = np.array(channels, np.int64)
        self._out = np.zeros((LONGEST_BLOCK, len(channels)), np.float32)
        self._row = 0

    def process(self, block: Audio) -> Audio:
        self._row = _delay(block, self.channels, self._ring, self._row, self._out)
        return self._out[: len(block)]


@kernel
def _delay(block: Audio, channels: Array, ring: Audio, row: int, out: Audio) -> int:
    for frame in range(len(block)):
        oldest = row + 1 if row + 1 < len(ring) else 0
        for index in range(len(channels)):
            ring[row, index] = block[frame, channels[index]]
            out[frame, index] = ring[oldest, index]
        row = oldest
    return row


class Resampler:
    """A polyphase windowed sinc that is exactly `delay` seconds late.

    soxr cannot serve here: its shortest filters take several milliseconds, and it returns sound in bursts.
    """

    def __init__(self, rate_in: int, rate_out: int, channels: int, delay: float) -> None:
        common = gcd(rate_in, rate_out)
        self._step, phases = rate_in // common, rate_out // common
        half = delay * rate_in
        taps = ceil(2 * half) + 1
        lag = np.arange(taps)[::-1] + np.arange(phases)[:, None] / phases - half
        window = np.i0(4.5 * np.sqrt(np.maximum(1 - (lag / half) ** 2, 0))) * (abs(lag) <= half)
        table = np.sinc(lag * min(1, rate_out / rate_in)) * window
        self._table = (table / table.sum(axis=1, keepdims=True)).astype(np.float32)
        self._past = taps + ceil(rate_in / rate_out) + 1
        self._history = np.zeros((channels, self._past + LONGEST_BLOCK), np.float32)
        self._out = np.zeros((LONGEST_BLOCK, channels), np.float32)
        # Where the next output lies, in phases after the start of the next block.
        self._position = 0

    def process(self, block: Audio, frames: int | None = None) -> Audio:
        """The next `frames` frames, or by default all that the input so far determines."""
        span = len(block) * len(self._table)
        if frames is None:
            frames = -((self._position - span) // self._step)
        out = self._out[:frames]
        _resample(block, self._history, self._past, self._table, self._position, self._step, out)
        self._position += frames * self._step - span
        return out


@kernel(fastmath=True)
def _resample(block: Audio, history: Array, past: int, table: Array, position: int, step: int, out: Audio) -> None:
    phases, taps = table.shape
    for channel in range(block.shape[1]):
        for frame in range(len(block)):
            history[channel, past + frame] = block[frame, channel]
    for frame in range(len(out)):
        newest, phase = divmod(position + frame * step, phases)
        start = np.uint64(past + newest + 1 - taps)
        for channel in range(block.shape[1]):
            total = np.float32(0)
            for tap in range(np.uint64(taps)):
                total += table[phase, tap] * history[channel, start + np.uint64(tap)]
            out[frame, channel] = total
    for channel in range(block.shape[1]):
        for frame in range(past):
            history[channel, frame] = history[channel, frame + len(block)]
