"""An opened recording and the results made from it, in a form that the window can hold. Light to import."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hearaid.arrays import Array
from hearaid.talkers.picture import History
from hearaid.workbench.playlist import Track
from hearaid.workbench.session import SavedResult, Session

Curve = tuple[Array, Array]


@dataclass(frozen=True)
class Opened:
    session: Session
    """Its layout is None only if the channels leave it open."""
    title: str
    folder: Path | None = None
    """Where it is saved, if it is a session."""
    rate: int = 0
    seconds: float = 0.0
    origins: tuple[str, ...] = ()
    """The name of each channel's file."""
    notes: tuple[str, ...] = ()
    layouts: tuple[str, ...] = ()
    """The names of those that fit."""
    before: Track | None = None
    scale: tuple[float, float] = (-100.0, -35.0)
    """The one colour scale of all its spectrograms, in dB."""


@dataclass(frozen=True)
class Insight:
    """What can be seen only while a method runs."""

    iterations: Curve | None = None
    """The SDR of the first piece after each of some iterations."""
    parts: dict[str, Array] = field(default_factory=dict)
    """The low-rank and the sparse part in dB, each (bins, frames)."""
    parts_scale: tuple[float, float] = (0.0, 1.0)
    gains: dict[str, Array] = field(default_factory=dict)
    """Each microphone's speech gain over time."""
    outputs: tuple[Track, ...] = ()
    """The separated sources of the first piece."""
    history: History | None = None
    """Who talked from where, and whom the beam followed."""
    share: Array | None = None
    """(bands, frames): the talker's share of the sound."""


@dataclass(frozen=True)
class ShownResult:
    """A result with what the window shows of it."""

    saved: SavedResult
    sound: Track
    before: Track
    """The microphones that served the ears."""
    figures: dict[str, float]
    sdr_before: Curve | None = None
    sdr_after: Curve | None = None
    insight: Insight | None = None
    made_from: object = None
    """Equal for two results that hold the same sound."""


@dataclass(frozen=True)
class View:
    """Pictures of the stretch from `span[0]` to `span[1]` seconds."""

    span: tuple[float, float]
    low: Array
    high: Array
    levels: dict[object, Array]
    """A spectrogram for each clip that was asked for."""


def in_order(paths: Sequence[Path]) -> tuple[Path, ...]:
    """By name, with mic2 before mic10. Neither a drop nor a file dialog keeps the order in which files were picked."""

    def key(path: Path) -> list[str | int]:
        return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", path.name.casefold()))]

    return tuple(sorted(paths, key=key))
