"""What the tracker knows, in a form to draw: the voices round the head, which of them are passed, and the beam."""

from dataclasses import dataclass

import numpy as np

from hearaid.array.steering import HERTZ, MOUTH
from hearaid.arrays import Array, power
from hearaid.talkers.tracker import Tracker

_BINS = np.searchsorted(HERTZ, np.geomspace(400, 5000, 24))
"""The band that carries most of speech's intelligibility. Each octave counts alike."""
LEAST_GAIN_DB = -30.0


@dataclass(frozen=True)
class Picture:
    """Each array has one value for each of `steering.DEGREES`."""

    voices: Array
    """The share of the last seconds in which a voice came from there."""
    passed: Array
    """Whether a voice from there is a partner's."""
    beam_db: Array
    degrees: float
    """The direction that is followed."""
    talking: float
    """The chance that a partner talks."""


def beam_pattern(weights: Array, steering: Array) -> Array:
    """(directions,): the gain in dB of `weights` (bins, channels) for `steering` (bins, directions, channels).

    It is the mean over the bins, and 0 for the direction in which the beamformer is distortionless.
    """
    gains = power((steering @ weights.conj()[..., None])[..., 0]).mean(0)
    return 10 * np.log10(np.maximum(gains, 10 ** (LEAST_GAIN_DB / 10)), dtype=np.float32)


def tracked_pattern(tracker: Tracker) -> Array:
    """`beam_pattern` of the present aim over the band of speech, for each of DEGREES."""
    return beam_pattern(tracker.aim.weights[_BINS], tracker.head.dictionary(np.arange(MOUTH), _BINS))


def picture(tracker: Tracker, talking: float) -> Picture | None:
    """None if the microphones cannot tell one direction from another."""
    if not tracker.head.placed:
        return None
    voices = tracker.activity.astype(np.float32)
    return Picture(voices, tracker.sector.copy(), tracked_pattern(tracker), tracker.aim.degrees, talking)
