"""What enhancing a recording gives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from hearaid.array.layout import Layout
from hearaid.arrays import Array, Audio
from hearaid.audio.source import Source


@dataclass
class Result:
    sound: Source = field(repr=False)
    """The talker in stereo, to be read by span: the output file, if one was asked for."""
    layout: Layout
    ears: list[int]
    """The recording's channels that served the left and right ear: the sound to compare with."""
    report: dict[str, Any]
    """Plain facts, fit for JSON."""
    elapsed: float
    """The seconds that enhancing took, without the scoring."""
    scores: dict[str, Any] | None = None
    """With a reference: each measure `before` and `after`, and its `gain`. All are of the sound before any fitting."""
    views: dict[str, Array] = field(default_factory=dict, repr=False)
    """The method's arrays to plot, with time on the last axis, spread evenly over the recording."""
    outputs: list[Audio] = field(default_factory=list, repr=False)
    """Each separated source of the first piece, in stereo at 16 kHz."""
    amplify: Callable[[Source], Source] = field(default=lambda sound: sound, repr=False)
    """Puts other stereo sound through this result's fitting and gain, to compare like with like."""

    @property
    def rate(self) -> int:
        return self.sound.rate

    @cached_property
    def audio(self) -> Audio:
        """(samples, 2): left, right."""
        return self.sound.read()
