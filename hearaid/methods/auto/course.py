"""The tracker's turns as the beamformer needs them: the frames that each steering vector serves."""

from dataclasses import dataclass

import numpy as np

from hearaid.array.steering import DEGREES, MOUTH, STEP
from hearaid.arrays import Array
from hearaid.talkers.markov import FRAME_RATE
from hearaid.talkers.sector import apart
from hearaid.talkers.survey import Turns

_POOLING, _FLOOR = 8.0, 0.03
"""Statistics are shared between directions by exp(−degrees apart / this), and a little by all."""


@dataclass(frozen=True)
class Course:
    """Its frames begin with those of the calibration."""

    places: Array
    """Each frame's index into `steering.DEGREES`, or MOUTH."""
    talking: Array
    wearer: Array
    lead: int
    """The calibration's frames."""

    @classmethod
    def of(cls, turns: Turns, frames: Array, lead: int) -> "Course":
        """For the marked `frames` of `turns`."""
        places = np.rint((turns.degrees - DEGREES[0]) / STEP).astype(int) % MOUTH
        places, talking, wearer = (each[frames] for each in (places, turns.talking, turns.wearer))
        places = np.pad(np.where(wearer > 0.5, MOUTH, places), (lead, 0), "edge")
        return cls(places, *(np.pad(each, (lead, 0)).astype(np.float32) for each in (talking, wearer)), lead)

    @property
    def used(self) -> Array:
        return np.unique(self.places)

    @property
    def recorded(self) -> Array:
        return np.arange(len(self.places)) >= self.lead

    @property
    def motion(self) -> float:
        """From 0 to 1: how often the direction changes."""
        return float(np.tanh(np.count_nonzero(np.diff(self.places)) * FRAME_RATE / len(self.places)))

    def pooling(self) -> Array:
        """(used, used): how much one place's statistics count for another."""
        degrees, mouth = np.append(DEGREES, 0)[self.used], self.used == MOUTH
        shares = np.exp(-apart(degrees[:, None], degrees) / _POOLING) + _FLOOR
        return (shares * (mouth[:, None] == mouth)).astype(np.float32)
