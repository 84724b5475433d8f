"""Pure-tone thresholds by ZEST (King-Smith et al. 1994), with catch trials. It knows nothing of time or sound."""

import math
import random
from collections.abc import Generator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from hearaid.arrays import Array
from hearaid.fitting.audiogram import EARS, THRESHOLD_RANGE, Audiogram

CHECK_HZ = (1000, 2000, 3000, 4000, 6000, 8000, 500, 250)
"""In the order of testing."""
FIRST_HL = 20.0
MOST_STEP_DB = 15.0
"""No tone is further above the loudest yet at its frequency, or at first above the neighbouring threshold."""
LEAST_HL = -45.0
"""Far below hearing, since the earphones may be much louder than they are taken to be."""
_GRID = np.arange(LEAST_HL, 141.0)
_SLIPS = 0.05
"""The share of lapses, and of false alarms, that the model expects."""
_SPREAD_DB = 1.5
"""The scale of the logistic psychometric function, which rises from 12% to 88% in 6 dB."""
_WITHIN_DB, _SURE = 4, 0.94
_MOST_TRIALS = 24
_EASY_DB = 10
_MOST_SLIPS, _MOST_SLIP_SHARE = 7, 0.2
_FEWEST_CONFIRMED = 3
_ASYMMETRY_DB = 15

_TOO_FEW = "Too few tones were heard for a reliable result. Check the earphones, and please see an audiologist."
UNRELIABLE = (
    "The answers did not follow the tones, so the result is unreliable and is not used. "
    "Rest, and try again: press only when you hear the beeps."
)


@dataclass(frozen=True)
class Trial:
    ear: int
    hertz: int
    level: float | None
    """In dB HL. None is a catch trial, which is silent."""


@dataclass
class Result:
    thresholds: tuple[dict[int, float], dict[int, float]] = field(default_factory=lambda: ({}, {}))
    """For each ear, in dB HL by frequency."""
    unheard: set[tuple[int, int]] = field(default_factory=set)
    """The ears and frequencies at which even the loudest tone was not heard. That tone stands as the threshold."""
    confirmed: list[int] = field(default_factory=lambda: [0, 0])
    """For each ear, the thresholds above which an easy tone was heard at the first try."""
    checks: int = 0
    slips: int = 0
    """Of the `checks`, the silences that were answered and the easy tones that were not."""
    trials: int = 0
    presses: int = 0
    evidence: float = 0.0
    """The log Bayes factor of a listener who follows the tones, over one who presses at any fixed rate."""

    @property
    def careless(self) -> bool:
        """Whether there is no point in going on."""
        return self.slips >= _MOST_SLIPS and self.slips > _MOST_SLIP_SHARE * self.checks

    @property
    def reliable(self) -> bool:
        return not self.careless and self.evidence > 0 and max(self.confirmed) >= _FEWEST_CONFIRMED

    def weigh(self, pressed: bool, chance: float) -> None:
        """`chance` is that of a press, as the model saw it beforehand."""
        rate = (self.presses + 1) / (self.trials + 2)
        self.evidence += math.log(chance / rate if pressed else (1 - chance) / (1 - rate))
        self.trials, self.presses = self.trials + 1, self.presses + pressed

    def heard(self, ear: int) -> list[float]:
        return [level for hertz, level in self.thresholds[ear].items() if (ear, hertz) not in self.unheard]

    def audiogram(self, name: str) -> Audiogram | None:
        """None if there is nothing to go by. An ear with too few confirmed thresholds gave no response."""
        ears = [
            {float(hertz): max(level, THRESHOLD_RANGE[0]) for hertz, level in found.items()}
            if self.confirmed[ear] >= _FEWEST_CONFIRMED
            else {}
            for ear, found in enumerate(self.thresholds)
        ]
        return Audiogram.from_points(name, *ears) if self.reliable else None

    def advice(self) -> list[str]:
        if not self.reliable:
            few = not self.careless and 2 * len(self.unheard) >= sum(map(len, self.thresholds))
            return [_TOO_FEW if few else UNRELIABLE]
        left, right = self.thresholds
        differences = [left[hertz] - right[hertz] for hertz in sorted(left)]
        found = [
            f"Your {name} ear heard much less than the other. Please see an audiologist or a doctor, and go at once "
            "if this came on suddenly."
            for name, sign in zip(EARS, (1, -1), strict=True)
            if any(min(sign * low, sign * high) >= _ASYMMETRY_DB for low, high in pairwise(differences))
        ]
        if self.unheard:
            found += [
                f"At {len(self.unheard)} of the {2 * len(left)} points you did not hear the loudest tone allowed, so "
                "your loss there is larger than shown. An audiologist can measure it."
            ]
        return found


class Audiometry:
    """Present `trial` and give its `answer`, until there is no trial."""

    def __init__(self, loudest: Mapping[int, float], first: float = FIRST_HL, seed: int | None = None) -> None:
        """`loudest` holds the frequencies in their order, each with the highest dB HL that may be played."""
        self.result = Result()
        self._loudest, self._first, self._random = loudest, first, random.Random(seed)
        self._trials = self._both_ears()
        self.trial: Trial | None = next(self._trials)

    @property
    def progress(self) -> float:
        return sum(map(len, self.result.thresholds)) / (2 * len(self._loudest))

    def answer(self, heard: bool) -> None:
        try:
            self.trial = self._trials.send(heard)
        except StopIteration:
            self.trial = None
        if self.result.careless:
            self.trial = None

    def _both_ears(self) -> Generator[Trial, bool, None]:
        for ear in (1, 0):
            for hertz in self._loudest:
                yield from self._threshold(ear, hertz)

    def _catch(self, ear: int, hertz: int) -> Generator[Trial, bool, None]:
        """Each false alarm earns two more catch trials, so that a guesser is soon found out."""
        due = 1
        while due:
            pressed = yield Trial(ear, hertz, None)
            self._count(pressed)
            self.result.weigh(pressed, _SLIPS)
            due += 1 if pressed else -1

    def _count(self, slipped: bool) -> None:
        self.result.checks += 1
        self.result.slips += slipped

    def _threshold(self, ear: int, hertz: int) -> Generator[Trial, bool, None]:
        """Once the belief is narrow, an easy tone must be heard. If it is not, the search goes on."""
        belief, most = self._prior(ear, hertz)
        top, catch = self._loudest[hertz], self._random.randrange(1, 4)
        estimate, easy, missed = _median(belief), False, False
        for number in range(_MOST_TRIALS):
            if number == catch:
                yield from self._catch(ear, hertz)
            level = min(estimate + _EASY_DB * easy, most, top)
            most = max(most, level + MOST_STEP_DB)
            heard = yield Trial(ear, hertz, level)
            chance = _SLIPS + (1 - 2 * _SLIPS) / (1 + np.exp((_GRID - level) / _SPREAD_DB))
            self.result.weigh(heard, float(belief @ chance))
            belief = belief * (chance if heard else 1 - chance)
            belief /= belief.sum()
            estimate = _median(belief)
            if easy:
                self._count(not heard)
                if heard:
                    self.result.confirmed[ear] += not missed
                    break
                missed = True
            near = np.abs(np.minimum(_GRID, top + _WITHIN_DB) - min(estimate, top + _WITHIN_DB)) <= _WITHIN_DB
            easy = number >= 3 and belief[near].sum() >= _SURE
            if easy and top - estimate < _EASY_DB / 2:
                break
        if estimate > top + _SPREAD_DB:
            self.result.unheard.add((ear, hertz))
        self.result.thresholds[ear][hertz] = min(estimate, float(top))

    def _prior(self, ear: int, hertz: int) -> tuple[Array, float]:
        """The belief, from the nearest frequency and the other ear's slope, and the first tone's highest level."""
        own, other = self.result.thresholds[ear], self.result.thresholds[1 - ear]
        if not own:
            return _belief(other.get(hertz, self._first + 10), 15 if other else 30), self._first
        nearest = min(own, key=lambda known: abs(np.log(known / hertz)))
        slope = other[hertz] - other[nearest] if other else 0
        return _belief(own[nearest] + slope, 6 if other else 10), own[nearest] + MOST_STEP_DB


def _median(belief: Array) -> float:
    return float(_GRID[np.searchsorted(belief.cumsum(), 0.5)])


def _belief(centre: float, width: float) -> Array:
    """Student's t with three degrees of freedom, whose tails leave room for a notch or a steep slope."""
    density = (1 + ((_GRID - centre) / width) ** 2 / 3) ** -2
    return density / density.sum()
