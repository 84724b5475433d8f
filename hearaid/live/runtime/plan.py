"""What to listen to, and where it plays."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

from hearaid.array.layout import Layout, Microphone
from hearaid.arrays import Audio
from hearaid.audio.devices import Device
from hearaid.fitting.levels import FULL_SCALE_DB


class Sound(Protocol):
    """An endless stand-in for microphones."""

    def read(self, frames: int, talker: bool = True) -> tuple[Audio, Audio | None]:
        """The next frames, and the talker alone at the two ears if that is known. Calibration asks for no talker."""
        ...

    def update(self, change: Any) -> None: ...


@dataclass(frozen=True)
class Played:
    """An input that is played and not captured. `open` and `score` are called in a process of their own."""

    name: str
    key: str
    """Equal for two that sound the same, and so can share a calibration."""
    rate: int
    open: Callable[[], Sound] = field(compare=False)
    score: Callable[[Audio, Audio], float] | None = None
    """The SDR of an estimate, given the reference first, at 16 kHz. None if the sound comes with no reference."""


@dataclass(frozen=True)
class Late:
    """Phone microphones on a clock of their own: a second device, or else whatever calls `Listener.deliver`."""

    channels: int
    rate: int
    device: Device | None = None
    delay: int = 0
    """By how many samples at 16 kHz the ears wait, so that it can be heard. With 0 they do not."""


@dataclass(frozen=True)
class Plan:
    input: Device | Played
    layout: Layout
    """Of the input's first channels. Those of `late` come after them."""
    rate: int
    output: Device | None
    why_silent: str = ""
    """The reason, if there is no output."""
    block: int | None = None
    """Frames for each call of the callback. None is the smallest that holds, or JACK's or ASIO's own."""
    late: Late | None = None
    full_scale_db: float = FULL_SCALE_DB

    @property
    def captured(self) -> bool:
        return isinstance(self.input, Device)

    @property
    def whole_layout(self) -> Layout:
        from_phone = range(self.late.channels if self.late else 0)
        return self.layout.model_copy(
            update={"microphones": (*self.layout.microphones, *(_phone(self.layout, number) for number in from_phone))}
        )

    @property
    def remote(self) -> Late | None:
        """The late input, if it is heard."""
        return self.late if self.late and self.late.delay else None


def _phone(layout: Layout, number: int) -> Microphone:
    return Microphone(name=f"phone {len(layout.channels('phone')) + number + 1}", side="phone")
