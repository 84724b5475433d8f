"""Where sound from another clock comes in."""

import time
from collections.abc import Callable

from hearaid.arrays import Audio
from hearaid.live.runtime.shared import Ring

_JUMP_SECONDS = 2
"""A time stamp that is further than this from the expected one comes from a clock that has been restarted."""


class Inlet:
    """For one thread at a time."""

    def __init__(self, ring: Ring, rate: int, now: Callable[[], float] = time.monotonic) -> None:
        self._ring, self._rate, self._now = ring, rate, now
        self.channels = ring.data.shape[1]
        self._offset: int | None = None
        self._came = now()

    def deliver(self, block: Audio, first: int) -> None:
        """Take a block of up to a few seconds whose first frame has the number `first` on the sender's clock.

        Blocks may be lost, or come out of order.
        """
        ring, now = self._ring, self._now()
        expected = ring.count + round((now - self._came) * self._rate)
        if self._offset is None or abs(first + self._offset - expected) > _JUMP_SECONDS * self._rate + len(block):
            self._offset = expected - first
        start = first + self._offset
        if start + len(block) <= ring.count:
            ring.put(start, block)
            return
        ring.skip_to(start)
        ring.write(block[ring.count - start :])
        self._came = now
