"""Tuning by ear: bounded departures from the prescription, and paired comparisons that find them."""

import random

import numpy as np
from numpy.typing import ArrayLike

from hearaid.arrays import Array
from hearaid.fitting.audiogram import interpolate
from hearaid.settings.fitting import TUNING_DB, FittingSettings

MOST_ADDED_DB = 12.0
"""By all the controls together, at any frequency."""
_COMPARED = ("treble_db", "bass_db")
_STEPS_DB = (4, 2, 1)


def tuning_gain(settings: FittingSettings, frequencies: ArrayLike) -> Array:
    """The dB that are added to the prescription, (ears, frequencies). Bass and treble leave 1 kHz alone."""
    tone = interpolate(frequencies, (350, 1000, 3000), (settings.bass_db, 0, settings.treble_db))
    sides = np.array([[-0.5], [0.5]]) * settings.balance_db
    return np.minimum(settings.loudness_db + tone + sides, MOST_ADDED_DB)


def tuned(settings: FittingSettings, **decibels: float) -> FittingSettings:
    """With these controls, each held to its range."""
    held = {key: float(min(max(value, -TUNING_DB[key]), TUNING_DB[key])) for key, value in decibels.items()}
    return settings.model_copy(update=held)


def as_prescribed(settings: FittingSettings) -> FittingSettings:
    return tuned(settings, **dict.fromkeys(TUNING_DB, 0))


class Comparison:
    """Halves the range of the treble three times, then that of the bass, by which of two sounds is preferred."""

    def __init__(self, settings: FittingSettings, seed: int | None = None) -> None:
        self.best = tuned(settings, **dict.fromkeys(_COMPARED, 0))
        self.loudest = tuned(settings, **dict.fromkeys(_COMPARED, sum(_STEPS_DB)))
        order = random.Random(seed)
        self._rounds = [(key, step * order.choice((-1, 1))) for key in _COMPARED for step in _STEPS_DB]
        self.round, self.rounds = 0, len(self._rounds)

    @property
    def done(self) -> bool:
        return self.round == self.rounds

    @property
    def pair(self) -> list[FittingSettings]:
        key, step = self._rounds[self.round]
        return [tuned(self.best, **{key: getattr(self.best, key) + change}) for change in (step, -step)]

    def prefer(self, index: int | None) -> None:
        """None is no preference, which keeps what lies between the two."""
        self.best = self.best if index is None else self.pair[index]
        self.round += 1
