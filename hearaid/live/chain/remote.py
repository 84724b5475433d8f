"""The remote-microphone mode: the ears wait for a phone's late sound."""

from dataclasses import dataclass

import numpy as np

from hearaid.arrays import Array, Audio
from hearaid.dsp.kernels import kernel
from hearaid.dsp.streaming import LONGEST_BLOCK, LOUDEST, Delay
from hearaid.live.chain.snapshot import TAPS

NOTICE = 64
"""How long before a gap the filter starts to do without the phone, in samples."""


@dataclass(frozen=True)
class PhoneFeed:
    ring: Array
    """(rows, phone channels) at 16 kHz, aligned with the ears: sample n lies at row n % rows, and is NaN if absent."""
    delay: int
    """The samples by which the ears are delayed. A phone's sample must be in the ring NOTICE sooner than that."""


class RemoteMicrophone:
    def __init__(self, feed: PhoneFeed, ear_channels: int) -> None:
        self._feed = feed
        self._ears = Delay(feed.delay, list(range(ear_channels)))
        self._out = np.zeros((LONGEST_BLOCK, ear_channels + feed.ring.shape[1]), np.float32)
        self._coming = np.zeros((NOTICE, feed.ring.shape[1]), np.float32)
        self.sample = NOTICE - feed.delay
        self._unbroken = 0

    def process(self, ears: Audio) -> tuple[Audio, bool]:
        """The delayed ears beside the phone, and whether the phone's sound is whole as far as the filter reaches."""
        out = self._out[: len(ears)]
        out[:, : ears.shape[1]] = self._ears.process(ears)
        self._unbroken = _take(self._feed.ring, self.sample, self._coming, self._unbroken, out)
        self.sample += len(ears)
        return out, self._unbroken > TAPS + NOTICE + len(ears)


@kernel
def _take(ring: Array, sample: int, coming: Audio, unbroken: int, out: Audio) -> int:
    first = out.shape[1] - ring.shape[1]
    for frame in range(len(out)):
        row, slot = (sample + frame) % len(ring), (sample + frame) % NOTICE
        unbroken += 1
        for channel in range(ring.shape[1]):
            out[frame, first + channel] = coming[slot, channel]
            value = ring[row, channel]
            if sample + frame < 0 or not abs(value) <= LOUDEST:
                value, unbroken = 0, 0
            coming[slot, channel] = value
            # Half a lap behind, the row is cleared, so that old sound never plays again when the phone stops.
            ring[(row + len(ring) // 2) % len(ring), channel] = np.nan
    return unbroken
