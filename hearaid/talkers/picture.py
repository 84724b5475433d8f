"""What the tracker knows, in a form to draw: the voices round the head, which of them are passed, and the beam."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hearaid.array.steering import DEGREES, HERTZ, MOUTH
from hearaid.arrays import Array, power
from hearaid.talkers.sector import NEAR, apart
from hearaid.talkers.tracker import Track, Tracker

_BINS = np.searchsorted(HERTZ, np.geomspace(400, 5000, 24))
"""The band that carries most of speech's intelligibility. Each octave counts alike."""
LEAST_GAIN_DB = -30.0
_LEAST_ACTIVITY = 0.05
"""The share of the time in which a place must hold a voice to be drawn."""
_RECENT_SECONDS = 3.0


class Voice(NamedTuple):
    degrees: float
    activity: float
    passed: bool


@dataclass(frozen=True)
class Picture:
    """Each array has one value for each of `steering.DEGREES`."""

    activity: Array
    """The share of the last seconds in which a voice came from there."""
    passed: Array
    """Whether a voice from there is a partner's."""
    beam_db: Array
    degrees: float
    """The direction that is followed."""
    talking: float
    """The chance that a partner talks."""

    def voices(self) -> list[Voice]:
        """The busiest first. A head that sways spreads one voice over several directions, which are gathered."""
        left, found = self.activity.astype(float), []
        near = apart(DEGREES[:, None], DEGREES) <= NEAR
        while (shares := left * near[peak := left.argmax()]).sum() >= _LEAST_ACTIVITY:
            degrees = np.angle(shares @ np.exp(1j * np.radians(DEGREES)), deg=True)
            found.append(Voice(float(degrees), min(float(shares.sum()), 1.0), bool(self.passed[peak])))
            left -= shares
        return sorted(found, key=lambda voice: -voice.activity)


@dataclass(frozen=True)
class History:
    """A whole recording's pictures. The frames are on the last axis, spread evenly over it."""

    seconds: float
    passed: Array
    direction: Array
    """(2, frames): degrees, and the chance that a partner talks."""
    activity: Array
    beam_db: Array

    def at(self, seconds: float) -> Picture:
        def frame(view: Array, time: float) -> int:
            return int(np.clip(time / self.seconds * view.shape[-1], 0, view.shape[-1] - 1))

        first, last = (frame(self.activity, seconds + side * _RECENT_SECONDS / 2) for side in (-1, 1))
        degrees, talking = self.direction[:, frame(self.direction, seconds)].tolist()
        beam_db = self.beam_db[:, frame(self.beam_db, seconds)]
        return Picture(self.activity[:, first : last + 1].mean(1), self.passed, beam_db, degrees, talking)


def beam_pattern(weights: Array, steering: Array) -> Array:
    """(directions,): the gain in dB of `weights` (bins, channels) for `steering` (bins, directions, channels).

    It is the mean over the bins, and 0 for the direction in which the beamformer is distortionless.
    """
    gains = power((steering @ weights.conj()[..., None])[..., 0]).mean(0)
    return 10 * np.log10(np.maximum(gains, 10 ** (LEAST_GAIN_DB / 10)), dtype=np.float32)


def tracked_pattern(tracker: Tracker) -> Array:
    """`beam_pattern` of the present aim over the band of speech, for each of DEGREES."""
    return beam_pattern(tracker.aim.weights[_BINS], tracker.head.dictionary(np.arange(MOUTH), _BINS))


def picture(tracker: Tracker, track: Track | None) -> Picture | None:
    """None before any sound, and if the microphones cannot tell one direction from another."""
    if track is None or not tracker.head.placed:
        return None
    activity, talking = tracker.activity.astype(np.float32), float(track.talking[-1])
    return Picture(activity, tracker.sector.copy(), tracked_pattern(tracker), tracker.aim.degrees, talking)
