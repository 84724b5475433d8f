"""The short causal filter from all microphones to both ears."""

import numpy as np

from hearaid.arrays import Array, Audio
from hearaid.dsp.kernels import kernel
from hearaid.dsp.streaming import LONGEST_BLOCK
from hearaid.live.chain.snapshot import TAPS


class SpatialFilter:
    def __init__(self, taps: Array) -> None:
        self._taps = np.ascontiguousarray(taps[:, :, ::-1])
        self._step = np.zeros_like(self._taps)
        self._history = np.zeros((taps.shape[1], 2 * TAPS), np.float32)
        self._out = np.zeros((LONGEST_BLOCK, 2), np.float32)
        self._newest = 0
        self._steps_left = 0

    def fade_to(self, taps: Array, samples: int) -> None:
        """Move the taps in a straight line from wherever they are, so that a fade may interrupt a fade."""
        np.subtract(taps[:, :, ::-1], self._taps, out=self._step)
        self._step /= samples
        self._steps_left = samples

    def process(self, block: Audio) -> Audio:
        self._newest = _filter(block, self._history, self._newest, self._taps, self._step, self._steps_left, self._out)
        self._steps_left = max(0, self._steps_left - len(block))
        return self._out[: len(block)]


@kernel(fastmath=True)
def _filter(block: Audio, history: Array, newest: int, taps: Array, step: Array, steps: int, out: Audio) -> int:
    moving, change = taps.reshape(-1), step.reshape(-1)
    for frame in range(len(block)):
        if frame < steps:
            for index in range(len(moving)):
                moving[index] += change[index]
        # Each sample is stored twice, so that the last TAPS of them always lie in a row.
        newest = (newest + 1) % TAPS
        start = np.uint64(newest + 1)
        left = right = np.float32(0)
        for channel in range(block.shape[1]):
            history[channel, newest] = history[channel, newest + TAPS] = block[frame, channel]
            for tap in range(TAPS):
                sample = history[channel, start + np.uint64(tap)]
                left += taps[0, channel, tap] * sample
                right += taps[1, channel, tap] * sample
        out[frame, 0], out[frame, 1] = left, right
    return newest
