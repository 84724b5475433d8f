"""What the window asks playback for. Light to import."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from hearaid.audio.source import Source
from hearaid.settings.fitting import FittingSettings

if TYPE_CHECKING:
    from hearaid.audio.clips import Clip
    from hearaid.fitting.audiogram import Audiogram
    from hearaid.fitting.levels import Gear


@dataclass(frozen=True)
class Track:
    sound: "Clip | Source"
    loudness: float | None = None
    """In LUFS. None plays the sound at its own level."""


@dataclass(frozen=True)
class PlayerControls:
    fitting: FittingSettings
    audiogram: "Audiogram | None" = None
    simulate_loss: "Audiogram | None" = None
    track: int = 0
    playing: bool = False
    loop: bool = False
    muted: bool = False
    volume_db: float = 0.0
    cue: tuple[int, float] = (0, 0.0)
    """A count of the jumps asked for, and the place of the last in seconds."""
    calibrations: int = 0
    """A count, to have the device's level read again."""
    gear: "Gear | None" = None


@dataclass(frozen=True)
class PlayerStatus:
    cue: int
    place: float
    ended: bool
    calibrated: bool
