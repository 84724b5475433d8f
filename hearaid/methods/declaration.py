"""What a method says of itself. The command line's help reads this, so it loads little."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic import BaseModel

    from hearaid.array.layout import Layout
    from hearaid.methods.base import BlockProcessor, Method, Setup


@dataclass(frozen=True, kw_only=True)
class Declaration:
    """Give at least one of `function`, `make` and `block`. The last two may be `MODULE:NAME`, imported when run."""

    function: Callable[..., Any] | None = None
    """`function(mixture, noise)` returns the ears' sound for a whole recording. See `adapters.py`."""
    make: "Callable[[Setup], Method] | str | None" = None
    """Makes what processes a recording piece by piece."""
    block: "Callable[[Setup], BlockProcessor] | str | None" = None
    """Makes a causal processor, which takes the enhancement's place live, and serves for files if nothing else does."""
    live: Callable[..., Any] | str | None = None
    """What follows it live, if not a filter fitted to its output: a `BlockOnline`, or `auto`'s beamformer."""

    title: str = ""
    """Its name in the window."""
    heard_live: str = ""
    """For a built-in method: what `live` plays, in words that follow "You hear"."""
    settings: tuple[str, ...] = ()
    """The settings and tables of a preset that it reads, such as "strength" or "ilrma"."""
    parameters: "type[BaseModel] | None" = None
    """Settings of its own, with their defaults, ranges and help. A preset holds them in `plugins.NAME`."""

    microphones: int = 1
    """The fewest that a recording must have."""
    per_ear: int = 0
    """The fewest that the layout must have on each ear."""
    calibration: bool = False
    """Whether it cannot run without one."""
    phase: bool = True
    """Whether it compares the microphones' phases, so that they must share a clock with the calibration's."""
    fixed_channels: bool = False
    """Whether it picks channels by their numbers, so that a faulty one must stay in its place."""
    high_band: bool = False
    """Whether a file's band above 8 kHz is kept, and follows the gain that the method gave the octave below."""
    on_one_microphone: str = ""
    """The method that stands in when only one microphone is usable."""
    without_calibration: str = ""
    """The method that stands in live until there is a calibration."""

    def __post_init__(self) -> None:
        if self.source is None:
            raise TypeError("A Declaration needs a function, make or block.")

    def unmet(self, layout: "Layout") -> str:
        """The microphones that it needs and the layout lacks, in words, or nothing."""
        if len(layout) < self.microphones:
            return f"{self.microphones} microphones"
        fewest = min(len(layout.channels("left")), len(layout.channels("right")))
        return f"{self.per_ear} or more microphones on each ear" if fewest < self.per_ear else ""

    @property
    def source(self) -> Callable[..., Any] | str | None:
        """The code that serves for files."""
        return self.function or self.make or self.block
