"""The look-ahead limiter that everything passes on its way to the ears."""

import math

import numpy as np

from hearaid.arrays import Array, Audio
from hearaid.audio.blocks import output_for
from hearaid.dsp.kernels import kernel

# Holding the gain over a pitch period keeps it from following the waveform, which would distort it.
_HOLD = 0.012
_RELEASE = 0.06


class Limiter:
    """Keeps every sample finite and within `ceiling`, with one gain for all channels.

    Sound under the ceiling comes out bit for bit, `delay` samples late. Blocks may have any length, and how the sound
    is cut into blocks makes no difference. `ceiling` is an amplitude, and may be changed between blocks.
    """

    def __init__(self, rate: float, ceiling: float, channels: int = 2, look_ahead: float = 0.0005) -> None:
        self.delay = int(rate * look_ahead)
        self.ceiling = ceiling
        self._hold = round(rate * _HOLD)
        self._release = 1 - math.exp(-1 / (rate * _RELEASE))
        self._line = np.zeros((self.delay + 1, channels), np.float32)
        self._gains = np.ones((2, self.delay + 1))
        self._counters = np.zeros(3, np.int64)

    @property
    def ceiling(self) -> float:
        return self._ceiling

    @ceiling.setter
    def ceiling(self, ceiling: float) -> None:
        if not 0 <= ceiling <= 1e30:
            raise ValueError(f"{ceiling} cannot be a ceiling")
        # Rounded down, since the samples are single precision and must not round to above the ceiling.
        nearest = np.float32(ceiling)
        self._ceiling = float(nearest if float(nearest) <= ceiling else np.nextafter(nearest, np.float32(0)))

    @property
    def gain(self) -> float:
        """The gain now in force: 1 when the limiter is idle."""
        return float(self._gains[1].mean())

    def process(self, block: Audio, out: Audio | None = None) -> Audio:
        """Limit one block. With `out`, which may be `block` itself, nothing is allocated."""
        out = output_for(block, self._line.shape[1], out)
        _limit(block, out, self._ceiling, self._hold, self._release, self._line, self._gains, self._counters)
        return out


@kernel
def _limit(
    block: Array, out: Array, ceiling: float, hold: int, release: float, line: Array, gains: Array, counters: Array
) -> None:
    # `held` is never above the least `needed` of the last `span` samples. So its mean over the last `span` samples is
    # never above what the oldest of them, now leaving, needs. No fastmath: the tests for NaN must stay.
    needed, held = gains[0], gains[1]
    span, channels = line.shape
    at, waiting, busy = counters[0], counters[1], counters[2]
    for t in range(len(block)):
        last = held[at]
        at = at + 1 if at + 1 < span else 0
        peak = 0.0
        for channel in range(channels):
            sample = np.float32(block[t, channel])
            line[at, channel] = sample if np.isfinite(sample) else 0
            peak = max(peak, abs(line[at, channel]))
        gain = 1.0
        if peak > ceiling or busy:
            needed[at] = ceiling / peak if peak > ceiling else 1.0
            least = 1.0
            for k in range(span):
                least = min(least, needed[k])
            if least < 1 and least <= last * 1.01:
                waiting = hold
            elif waiting:
                waiting -= 1
            if not waiting:
                last = 1.0 if last > 0.9999 else last + (1 - last) * release
            held[at] = min(least, last)
            busy = span if held[at] < 1 else max(busy - 1, 0)
            gain = held.sum() / span
        oldest = at + 1 if at + 1 < span else 0
        for channel in range(channels):
            # The clamp makes the bound hold through rounding, and while a ceiling just lowered meets older samples.
            out[t, channel] = min(max(line[oldest, channel] * gain, -ceiling), ceiling)
    counters[0], counters[1], counters[2] = at, waiting, busy
