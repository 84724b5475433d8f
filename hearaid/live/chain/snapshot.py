"""What the learner hands to the audio chain: one complete filter, as plain numbers."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from hearaid.array.layout import Layout
from hearaid.arrays import RATE, Array, Audio
from hearaid.live.chain.bands import BINS
from hearaid.live.chain.models import NmfModel, RcscmeModel, holds

TAPS = 256
"""The spatial filter's length. Like every length here, it is in samples at 16 kHz."""
FILTER_DELAY = 18
"""How far the spatial filter looks ahead."""
GAIN_DELAY = 36
"""How far the post-filter looks ahead."""
CORE_DELAY = FILTER_DELAY + GAIN_DELAY
CUES = 5

# A filter's energy is its gain for white noise. Outside this range it would be deaf, or would play only hiss.
_ENERGY_RANGE = (1e-5, 1e3)


@dataclass(frozen=True)
class Analysis:
    """What the post-filter needs to weigh the talker against the noise."""

    filters: Array
    """(2 + channels, channels, real and imaginary, BINS): the beam, a beam beside it, and the noise's whitener."""
    noise: Array
    """(3, BINS): the noise's power in the two beams, and in the rest of the whitened microphones."""
    cues: Array
    """(CUES,): what the tracker knows of the whole scene."""

    def valid(self, channels: int) -> bool:
        shapes = (2 + channels, channels, 2, BINS), (3, BINS), (CUES,)
        held = all(map(holds, (self.filters, self.noise, self.cues), shapes))
        return held and bool(self.noise.min() > 0 and abs(self.cues).max() < 10)


@dataclass(frozen=True)
class Snapshot:
    taps: Array
    """(2 ears, channels, TAPS)."""
    analysis: Analysis | None = None
    """Without it, the post-filter passes the spatial filter's output as it is."""
    ears: tuple[int, int] | None = None
    """The channels that stand for the two ears, if not the layout's own."""
    fade: int = 256
    """The samples over which it takes over from the last one."""
    without_phone: "Snapshot | None" = None
    """Plays while a remote phone's sound is missing."""
    reversed: tuple[int, ...] = ()
    """The channels whose polarity the chain must turn back first."""
    model: RcscmeModel | NmfModel | None = None
    """With it, a paper's own gain takes the post-filter's place."""

    @classmethod
    def transparent(cls, layout: Layout, ears: list[int] | None = None) -> "Snapshot":
        """Each ear hears its own front microphone."""
        taps = np.zeros((2, len(layout), TAPS), np.float32)
        taps[[0, 1], ears or layout.ears, FILTER_DELAY] = 1
        return cls(taps)

    @property
    def wearer(self) -> float:
        """The chance that the wearer talks."""
        return 0.0 if self.analysis is None else min(max(float(self.analysis.cues[1]), 0.0), 1.0)

    def valid(self, channels: int) -> bool:
        if not holds(self.taps, (2, channels, TAPS)):
            return False
        if not all(_ENERGY_RANGE[0] < np.vdot(ear, ear) < _ENERGY_RANGE[1] for ear in self.taps):
            return False
        if self.ears is not None and not (len(self.ears) == 2 and all(ear in range(channels) for ear in self.ears)):
            return False
        if not all(channel in range(channels) for channel in self.reversed):
            return False
        parts = (self.analysis, Analysis), (self.without_phone, Snapshot), (self.model, (RcscmeModel, NmfModel))
        whole = all(part is None or (isinstance(part, kind) and part.valid(channels)) for part, kind in parts)
        return whole and isinstance(self.fade, int) and self.fade >= 64

    @staticmethod
    def size(channels: int) -> int:
        """The most bytes that one takes when pickled."""
        return 8 * (2 * channels * TAPS + 4 * (8 + channels) * channels * BINS) + 4096


@dataclass(frozen=True)
class Passage:
    """A stretch of a method's own output, for a chain that plays it as published."""

    start: int
    sound: Audio

    SIZE: ClassVar[int] = 8 * 9 * RATE
    """The most bytes that one takes when pickled."""

    def valid(self) -> bool:
        return isinstance(self.start, int) and holds(self.sound, (len(self.sound), 2))
