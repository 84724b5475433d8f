"""Whether the delays between the microphones agree with a layout.

Microphones on one ear lie within a few centimetres, so every sound reaches them nearly in phase. Left cannot be
told from right this way, nor front from rear.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from hearaid.array.frames import covariance
from hearaid.array.health import Likeness
from hearaid.array.layout import Layout
from hearaid.array.layouts import array_layout, list_layouts, loosened, resolve_layout
from hearaid.arrays import Array

_BINS = slice(10, 55)
"""400 to 1800 Hz, where a head's width is a large part of a period and an earpiece's is not."""
_APART = 0.5
_STEADY = 0.85


@dataclass(frozen=True)
class Doubt:
    cause: str
    instead: Layout
    """A layout that assumes nothing which the sound contradicts."""
    advice: str


def layout_doubt(likeness: Likeness, layout: Layout, channels: list[int], judged: list[int]) -> Doubt | None:
    """None unless the `judged` channels contradict the layout. `likeness` is that of `channels`."""
    if likeness.frames < 30:
        return None
    distances = np.full((len(layout), len(layout)), np.nan)
    distances[np.ix_(channels, channels)] = 1 - np.abs(likeness.coherency[_BINS].real.mean(axis=0))
    pairs = _parted(distances, layout, judged)
    if not pairs:
        return None
    first, second = (layout.microphones[channel].name for channel in pairs[0])
    others = {name: resolve_layout(name, len(layout)) for name in list_layouts(len(layout))}
    fitting = [
        name for name, other in others.items() if _neighbours(other, judged) and not _parted(distances, other, judged)
    ]
    cause = (
        f"The delays between the microphones contradict the layout {layout.name}:"
        f" {first} and {second} do not sound as if they sit on one ear."
    )
    if fitting:
        return Doubt(cause, array_layout(len(layout)), f"The layout {fitting[0]} would fit.")
    if _steady(likeness, [(channels.index(one), channels.index(other)) for one, other in _neighbours(layout, judged)]):
        return Doubt(cause, array_layout(len(layout)), "They are another array, or the channels are in another order.")
    return Doubt(cause, loosened(layout), "They seem to move.")


def _steady(likeness: Likeness, pairs: list[tuple[int, int]]) -> bool:
    """Whether the pairs' coherency is as alike in the two halves of the sound as in its odd and even frames."""
    phases, (ones, others) = likeness.phases[_BINS], np.transpose(pairs)

    def shared(*parts: Array) -> float:
        first, second = (covariance(part, part)[:, ones, others] for part in parts)
        return float((first * second.conj()).real.sum())

    halves = np.array_split(phases, 2, axis=2)
    return shared(*halves) > _STEADY * sum(shared(half[..., ::2], half[..., 1::2]) for half in halves) / 2


def _neighbours(layout: Layout, judged: list[int]) -> list[tuple[int, int]]:
    ears = (layout.channels("left"), layout.channels("right"))
    return [pair for ear in ears for pair in combinations([channel for channel in ear if channel in judged], 2)]


def _parted(distances: Array, layout: Layout, judged: list[int]) -> list[tuple[int, int]]:
    return [pair for pair in _neighbours(layout, judged) if distances[pair] > _APART]
