"""The tracker's turns as the beamformer needs them: the frames that each steering vector serves."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from hearaid.array.steering import DEGREES, MOUTH, STEP
from hearaid.arrays import Array
from hearaid.talkers.markov import FRAME_RATE
from hearaid.talkers.sector import apart
from hearaid.talkers.survey import QUIET_SHARE, Survey

_POOLING, _FLOOR = 8.0, 0.03
"""Statistics are shared between directions by exp(−degrees apart / this), and a little by all."""


@dataclass(frozen=True)
class Course:
    """Its frames begin with those of the calibration."""

    places: Array
    """Each frame's index into `steering.DEGREES`, or MOUTH."""
    talking: Array
    wearer: Array
    presence: Array
    """(bins of `steering.STFT`, frames): the chance that the tracker's own beam holds a voice."""
    lead: int
    """The calibration's frames."""
    used: Array
    """The places that occur."""
    motion: float = 0.0
    """From 0 to 1: how often the direction changes."""
    step: int = 1
    """How many hops lie between its frames."""

    @classmethod
    def of(cls, survey: Survey, frames: Array, lead: int) -> "Course":
        """For the marked `frames` of the survey."""
        turns = survey.turns
        places = np.rint((turns.degrees - DEGREES[0]) / STEP).astype(int) % MOUTH
        places, talking, wearer = (each[frames] for each in (places, turns.talking, turns.wearer))
        places = np.pad(np.where(wearer > 0.5, MOUTH, places), (lead, 0), "edge")
        talking, wearer = (np.pad(each, (lead, 0)).astype(np.float32) for each in (talking, wearer))
        presence = np.pad(survey.presence[:, frames], ((0, 0), (lead, 0)))
        motion = float(np.tanh(np.count_nonzero(np.diff(places)) * FRAME_RATE / len(places)))
        return cls(places, talking, wearer, presence, lead, np.unique(places), motion)

    def at(self, frames: slice) -> "Course":
        arrays = {name: getattr(self, name)[..., frames] for name in ("places", "talking", "wearer", "presence")}
        return replace(self, **arrays, lead=len(range(self.lead)[frames]), step=frames.step or 1)

    @property
    def recorded(self) -> Array:
        return np.arange(len(self.places)) >= self.lead

    @property
    def frames(self) -> list[Array]:
        """Of each place that is used."""
        return [np.flatnonzero(self.places == place) for place in self.used]

    def pauses(self) -> Array:
        """The frames that best stand in for a calibration: those in which the tracker found the least voice."""
        voice = uniform_filter1d(self.presence[4:128].mean(0), 5)
        return voice <= np.quantile(voice, QUIET_SHARE)

    def pooling(self) -> Array:
        """(used, used): how much one place's statistics count for another."""
        degrees, mouth = np.append(DEGREES, 0)[self.used], self.used == MOUTH
        shares = np.exp(-apart(degrees[:, None], degrees) / _POOLING) + _FLOOR
        return (shares * (mouth[:, None] == mouth)).astype(np.float32)
