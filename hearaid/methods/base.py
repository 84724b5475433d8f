"""What every method is given and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from hearaid.array.layout import Layout
from hearaid.arrays import Array, Audio
from hearaid.settings.schema import Settings


@dataclass(frozen=True)
class Setup:
    """What stays the same for a whole recording. Audio is at 16 kHz, finite, and holds the layout's channels."""

    settings: Settings
    layout: Layout
    noise: Audio | None = None
    parameters: Any = None
    """The values of the settings that the method declared as its own."""


@dataclass(frozen=True)
class Monitor:
    """How a caller watches one piece being processed."""

    progress: Callable[[float], None] = lambda fraction: None
    """Called often with the fraction done. It raises `Cancelled` to stop the work."""
    iteration: Callable[[int, Audio], None] | None = None
    """If given, it is called now and then with an iteration's number and the stereo estimate at that point."""
    views: bool = False
    """Whether to fill `Estimate.views` and `Estimate.outputs`."""


@dataclass
class Estimate:
    audio: Audio
    """The talker at the left and right ear, with the piece's length and timing."""
    report: dict[str, Any] = field(default_factory=dict)
    """Plain facts for the user, fit for JSON. Times are in seconds from the start of the piece."""
    views: dict[str, Array] = field(default_factory=dict)
    """Arrays to plot, with frames on the last axis, spread evenly over the piece."""
    outputs: list[Audio] = field(default_factory=list)
    """Every separated source in stereo, for the user to audition."""


class Method(Protocol):
    """Made once for a recording or a live session, from a `Setup`, then fed its pieces in order."""

    piece_seconds: float
    """The length of piece that suits the method. Longer recordings are cut to about this."""

    def process(self, mixture: Audio, monitor: Monitor, overlap: int = 0) -> Estimate:
        """Enhance the next piece, whose first `overlap` samples repeat the end of the last one."""
        ...


class BlockProcessor(Protocol):
    """A causal method. Made once from a `Setup`, then fed every block in order, at 16 kHz."""

    delay: int
    """How many samples its output lags its input."""

    def process(self, block: Audio) -> Audio:
        """(frames, channels) to (frames, 2), for any number of frames."""
        ...
