"""Whether the delays between the microphones agree with a layout.

Microphones on one ear lie within a few centimetres, so every sound reaches them nearly in phase. Left cannot be
told from right this way, nor front from rear.
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from hearaid.array.frames import reciprocal
from hearaid.array.health import Coherence
from hearaid.array.layout import Layout
from hearaid.array.layouts import list_layouts, resolve_layout
from hearaid.arrays import Array
from hearaid.dsp.covariance import cross_covariance

_BINS = slice(10, 55)
"""400 to 1800 Hz, where a head's width is a large part of a period and an earpiece's is not."""
_APART = 0.5
_STEADY_BINS, _STEADY = slice(25, 90), 0.8
"""From 0.9 to 2.9 kHz, simulated arrays gave 0.86 or more, even with a change of talker, and 10 cm of sway 0.73."""


@dataclass(frozen=True)
class LayoutMismatch:
    line: str
    certain: bool
    """False if microphones that move, or one that is failing, would explain it as well."""


def layout_mismatch(
    coherence: Coherence, layout: Layout, channels: list[int], judged: list[int]
) -> LayoutMismatch | None:
    """None unless the `judged` channels contradict the layout. `coherence` is that of `channels`."""
    if coherence.frames < 30:
        return None
    distances = np.full((len(layout), len(layout)), np.nan)
    sizes = np.abs(coherence.phases[_BINS])
    both_there = cross_covariance(sizes, sizes).mean(axis=0)
    in_phase = coherence.coherency[_BINS].real.mean(axis=0) * reciprocal(both_there)
    distances[np.ix_(channels, channels)] = 1 - np.abs(in_phase)
    pairs = _parted(distances, layout, judged)
    if not pairs:
        return None
    first, second = (layout.microphones[channel].name for channel in pairs[0])
    others = {name: resolve_layout(name, len(layout)) for name in list_layouts(len(layout))}
    fitting = [
        name for name, other in others.items() if _neighbours(other, judged) and not _parted(distances, other, judged)
    ]
    steady = _steady(coherence, [(channels.index(a), channels.index(b)) for a, b in _neighbours(layout, judged)])
    both_ears = len({layout.microphones[one].side for one, _ in pairs}) == 2
    advice = "They move, or one is failing."
    if certain := steady and (both_ears or bool(fitting)):
        advice = f"The layout {fitting[0]} would fit." if fitting else "This is another array, or another order."
    line = (
        f"The delays between the microphones contradict the layout {layout.name}:"
        f" {first} and {second} do not sound as if they sit on one ear. {advice}"
    )
    return LayoutMismatch(line, certain)


def _steady(coherence: Coherence, pairs: list[tuple[int, int]]) -> bool:
    """Whether the pairs' coherency is as alike in the two halves of the sound as in its odd and even frames."""
    phases, (ones, others) = coherence.phases[_STEADY_BINS], np.transpose(pairs)

    def shared(*parts: Array) -> float:
        first, second = (cross_covariance(part, part)[:, ones, others] for part in parts)
        return float((first * second.conj()).real.sum())

    halves = np.array_split(phases, 2, axis=2)
    return shared(*halves) > _STEADY * sum(shared(half[..., ::2], half[..., 1::2]) for half in halves) / 2


def _neighbours(layout: Layout, judged: list[int]) -> list[tuple[int, int]]:
    ears = (layout.channels("left"), layout.channels("right"))
    return [pair for ear in ears for pair in combinations([channel for channel in ear if channel in judged], 2)]


def _parted(distances: Array, layout: Layout, judged: list[int]) -> list[tuple[int, int]]:
    return [pair for pair in _neighbours(layout, judged) if distances[pair] > _APART]
