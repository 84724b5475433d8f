"""What passes between the server's process and the program."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from hearaid.arrays import Audio

QUIETEST_DB = -40.0
FAREWELL_SECONDS = 3
"""How long the server may wait to tell the page of an ending."""

Stage = Literal["idle", "apart", "calibrating", "searching", "aligned"]
"""In the stage "apart" the input is a file or a simulated room, which no phone can hear."""
Ending = Literal["removed", "quit", "failed"]


class Opened(NamedTuple):
    url: str
    fingerprint: str


class Failed(NamedTuple):
    cause: str


class Paired(NamedTuple):
    pass


class Format(NamedTuple):
    """Of the packets that follow."""

    channels: int
    rate: int
    processing: tuple[str, ...] = ()
    """What the browser says that it still does to the sound."""


class Packet(NamedTuple):
    block: Audio
    first: int


class Wish(NamedTuple):
    name: Literal["volume_db", "strength", "mute"]
    value: float


Message = Opened | Failed | Paired | Format | Packet | Wish


@dataclass(frozen=True)
class Desk:
    """All that the phone is ever told."""

    state: Stage | Ending = "idle"
    playing: bool = False
    volume_db: float = 0
    limit_db: float = 0
    strength: float = 0
    mute: bool = False
    mute_locked: bool = False
    """Whether it was the computer that muted."""
    added_delay_ms: float = 0
