"""`adm`: an adaptive differential microphone on each ear (Elko and Pong 1995).

An ear's front and rear microphones make a forward and a backward cardioid. The output is the first less β times the
second, where the β from 0 to 1 that gives the least power puts a null on the loudest sound behind the wearer.
"""

import numpy as np
from scipy.signal import lfilter

from hearaid.array.layout import Layout
from hearaid.array.steering import DEGREES, sphere_steering
from hearaid.arrays import RATE, Array, Audio
from hearaid.methods.base import Setup
from hearaid.methods.baselines.fir import DELAY, TAPS, Filters

_MATCHING_SECONDS, _MATCHING_HZ = 2.0, 300.0
_MOST_MISMATCH = 2.0
_TINY = 1e-30


class _Average:
    def __init__(self, seconds: float) -> None:
        self._keep, self._state = np.exp(-1 / (seconds * RATE)), np.zeros((1, 2))

    def of(self, values: Array) -> Array:
        """Of (frames, ears), at each frame."""
        found, self._state = lfilter([1 - self._keep], [1, -self._keep], values, axis=0, zi=self._state)
        return found


class _Level:
    """For matching the microphones' gains. It is of low frequencies, at which the head shades both alike."""

    def __init__(self) -> None:
        self._low, self._power = _Average(1 / (2 * np.pi * _MATCHING_HZ)), _Average(_MATCHING_SECONDS)

    def of(self, sound: Array) -> Array:
        return np.sqrt(self._power.of(self._low.of(sound) ** 2) + _TINY)


class AdaptiveDifferential:
    delay = DELAY

    def __init__(self, setup: Setup) -> None:
        layout, settings = setup.layout, setup.settings.adm
        self._fronts = layout.ears
        self._rears = [_rear_of(layout, front) for front in layout.ears]
        steering = sphere_steering(layout, TAPS)
        ratios = steering[..., self._rears] / steering[..., self._fronts]
        ahead, behind = (ratios[:, DEGREES.searchsorted(degrees)] for degrees in (0, -180))
        # Equalising the forward cardioid would lift low frequencies without bound. There it fades to the front one.
        response = 1 - ahead / behind
        equaliser = response.conj() / (np.abs(response) ** 2 + 0.25 * 10 ** (-settings.most_boost_db / 10))
        forward = [equaliser + 1 - equaliser * response, -equaliser / behind]
        backward = [-equaliser * ahead, equaliser]
        self._cardioids = Filters(np.block([[_each_ear(forward[at]), _each_ear(backward[at])] for at in (0, 1)]))
        self._levels = _Level(), _Level()
        self._cross, self._power = (_Average(settings.adaptation_ms / 1000) for _ in range(2))

    def process(self, block: Audio) -> Audio:
        if not len(block):
            return np.zeros((0, 2), np.float32)
        front, rear = block[:, self._fronts].astype(float), block[:, self._rears].astype(float)
        rear *= np.clip(self._levels[0].of(front) / self._levels[1].of(rear), 1 / _MOST_MISMATCH, _MOST_MISMATCH)
        forward, backward = np.hsplit(self._cardioids.process(np.hstack([front, rear])).astype(float), 2)
        beta = np.clip(self._cross.of(forward * backward) / (self._power.of(backward**2) + _TINY), 0, 1)
        return (forward - beta * backward).astype(np.float32)


def _rear_of(layout: Layout, front: int) -> int:
    """An ear that has lost its other microphones gets its front one again, and is then omnidirectional."""
    side = layout.microphones[front].side
    return layout.channels(side)[-1] if side in ("left", "right") else front


def _each_ear(responses: Array) -> Array:
    return responses[..., None] * np.eye(2)
