"""What a conversation's score adds: the wearer's turns are left out, and the partners' level is followed."""

from collections.abc import Sequence

import numpy as np

from hearaid.arrays import RATE, Array, Audio
from hearaid.audio.source import Excerpt, Source
from hearaid.dsp.welch import cross_spectra
from hearaid.metrics.scores import pieces
from hearaid.metrics.turn_taking import TurnTaking

_OCTAVES = np.array([250, 500, 1000, 2000, 4000])[:, None]
_SEGMENT = 512
_ONSET_SECONDS = 0.5
_SHORTEST_SECONDS, _WEAKEST = 0.25, 0.1
"""A stretch that is shorter, or has a smaller share of the target's mean power, says too little about a level."""


class Spliced(Source):
    """Another source with some spans, in seconds, cut out. Both of their ends go with them."""

    def __init__(self, source: Source, left_out: Sequence[tuple[float, float]]) -> None:
        kept, start = [], 0
        for begin, end in sorted(span for span in left_out if span[0] < span[1]):
            kept.append((start, round(begin * source.rate)))
            start = max(start, round(end * source.rate) + 1)
        starts, stops = np.clip([*kept, (start, source.samples)], 0, source.samples).T
        self._source, self._starts, self._lengths = source, starts, np.maximum(stops - starts, 0)
        self._edges = np.append(0, np.cumsum(self._lengths))
        self.rate, self.channels, self.samples = source.rate, source.channels, int(self._edges[-1])
        self._inherit(source)

    def position(self, seconds: float) -> int:
        """The sample that stands at that time of the whole source, or next after it."""
        return int(np.clip(round(seconds * self.rate) - self._starts, 0, self._lengths).sum())

    def clock(self, seconds: Array) -> Array:
        """Times in this source, as times in the whole one."""
        parts = np.searchsorted(self._edges[:-1], seconds * self.rate, "right") - 1
        return seconds + (self._starts - self._edges[:-1])[parts] / self.rate

    def _read(self, start: int, stop: int) -> Audio:
        edges = np.clip(self._edges, start, stop)
        spans = np.column_stack([edges[:-1], edges[1:]]) + (self._starts - self._edges[:-1])[:, None]
        return np.concatenate([self._source.read(*span) for span in spans[np.diff(edges) > 0].tolist()])


def partner_levels(reference: Spliced, estimate: Spliced, talk: TurnTaking) -> dict[str, float]:
    """The partners' gain in dB, pooled over the channels.

    `level_db` is its mean over the octaves from 250 Hz to 4 kHz, and `colour_db` its range over them. With several
    turns, `onset_db` is its mean in their first half second and `worst_turn_db` its least in a whole one, both against
    the gain overall.
    """
    gain, power = _gain(reference, estimate, 0, len(reference))
    if not power:
        return {}
    octaves = _octave_gains(reference, estimate)
    figures = {"level_db": float(octaves.mean()), "colour_db": float(np.ptp(octaves))}

    def levels(spans: list[tuple[float, float]]) -> list[float]:
        parts = [(reference.position(begin), reference.position(end)) for begin, end in spans]
        found = [
            _gain(reference, estimate, start, stop)
            for start, stop in parts
            if stop - start >= _SHORTEST_SECONDS * reference.rate
        ]
        return [each - gain for each, strength in found if strength >= _WEAKEST * power]

    if len(talk.turns) > 1:
        if onsets := levels([(begin, begin + _ONSET_SECONDS) for _, begin, _ in talk.turns]):
            figures["onset_db"] = float(np.mean(onsets))
        if turns := levels([(begin, end) for _, begin, end in talk.turns]):
            figures["worst_turn_db"] = min(turns)
    return figures


def _gain(reference: Source, estimate: Source, start: int, stop: int) -> tuple[float, float]:
    """The least-squares gain in dB from `reference` to `estimate` over those samples, and the reference's power."""
    cross = energy = 0.0
    for clean, output in zip(*(Excerpt(each, start, stop).blocks() for each in (reference, estimate)), strict=True):
        cross += float(np.sum(clean.astype(float) * output))
        energy += float(np.sum(clean.astype(float) ** 2))
    return float(_decibels(np.abs(cross), energy)), energy / max(stop - start, 1)


def _octave_gains(reference: Source, estimate: Source) -> Array:
    hertz = np.fft.rfftfreq(_SEGMENT, 1 / RATE)
    bands = (hertz >= _OCTAVES / 2**0.5) & (hertz < _OCTAVES * 2**0.5)
    cross, power = np.sum(
        [
            cross_spectra(clean, [output, clean], _SEGMENT)
            for clean, output in pieces(reference.rate, reference, estimate)
        ],
        axis=0,
    )
    return _decibels(bands @ np.abs(cross).sum(0), bands @ power.real.sum(0))


def _decibels(cross: Array, power: Array | float) -> Array:
    return 20 * np.log10(cross / (power + 1e-300) + 1e-10)
