"""From the bytes that a page posts to checked sound on its useful channels."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from hearaid.array.health import find_broken, sound_channels
from hearaid.array.layouts import array_layout
from hearaid.arrays import Audio
from hearaid.live.phone.admission import Refusal
from hearaid.live.phone.messages import Format, Packet

LONGEST_SECONDS = 0.5
LAST_FRAME = 1 << 40
_LOUDEST = 4.0
"""Full scale is 1, which a browser's resampler can overshoot."""
_JUDGED_SECONDS = 0.25


class Offer(BaseModel):
    """What the page says about its microphone."""

    model_config = ConfigDict(extra="forbid", strict=True)

    rate: int = Field(ge=8000, le=384000)
    channels: int = Field(ge=1, le=2)
    processing: list[Literal["echo cancellation", "noise suppression", "automatic gain"]] = Field([], max_length=3)


class Stream:
    """One opening of the microphone. Packets are interleaved little-endian 32-bit floats."""

    def __init__(self, number: int, offer: Offer) -> None:
        self.number, self.rate, self._offer = number, offer.rate, offer
        self.most_bytes = round(LONGEST_SECONDS * offer.rate) * 4 * offer.channels
        self._held: list[Packet] = []
        self._useful: list[int] = []

    def decode(self, body: bytes) -> Audio:
        if len(body) % (4 * self._offer.channels):
            raise Refusal(400, "The sound is not a whole number of frames.")
        block = np.frombuffer(body, "<f4").reshape(-1, self._offer.channels)
        if not (abs(block) <= _LOUDEST).all():
            raise Refusal(400, "The sound has samples that are not finite, or far beyond full scale.")
        return block

    def take(self, block: Audio, first: int) -> Iterator[Format | Packet]:
        """The first sound is held until it shows whether a second channel is silent or a copy."""
        if not block.any():
            # A browser gives zeros for a microphone that is starting, muted or lent to a call. That is a gap.
            return
        # Each stream counts from far beyond the last, so that the inlet sees a restarted clock.
        self._held.append(Packet(block, first + 2 * LAST_FRAME * self.number))
        if not self._useful:
            if sum(len(packet.block) for packet in self._held) < _JUDGED_SECONDS * self.rate:
                return
            layout = array_layout(self._offer.channels)
            faults = find_broken(np.concatenate([packet.block for packet in self._held]), layout)
            self._useful = sound_channels(layout, [fault for fault in faults if fault.kind != "clipped"])
            yield Format(len(self._useful), self.rate, tuple(self._offer.processing))
        held, self._held = self._held, []
        for packet in held:
            yield packet._replace(block=packet.block[:, self._useful])
