"""A hidden Markov model of who holds the floor: a partner in some direction, or the wearer.

Each place has two states, talking and pausing. A pause holds the place, so the beam waits there for the next word.
"""

import numpy as np

from hearaid.array.steering import STFT
from hearaid.arrays import RATE, Array
from hearaid.talkers.sector import apart

FRAME_RATE = RATE / STFT.hop
# Chances in each frame.
_PAUSE, _RESUME, _BEGIN, _INTERRUPT = 0.03, 0.012, 0.008, 0.006
_DRIFT = 1.4
"""Degrees: the scale of a Laplace distribution of the head's turn in one frame."""
_WEARER = 0.05
"""The wearer's share of the turns that begin."""
_HABIT_SECONDS = 6.0
"""Turns begin where they have been in this much of the latest talk, as often as where the prior has them."""
_SUREST = 60.0


class Floor:
    """States are (talking and pausing, places). The places are `degrees`, and then the wearer's mouth."""

    def __init__(self, degrees: Array, prior: Array) -> None:
        self.degrees, self._prior = degrees, prior / prior.sum()
        self._habit = self._prior.copy()
        self._drift = np.eye(len(degrees) + 1)
        turns = np.exp(-apart(degrees[:, None], degrees) / _DRIFT)
        self._drift[:-1, :-1] = turns / turns.sum(1, keepdims=True)
        self._state = np.stack([0 * self._beginnings(), self._beginnings()])
        self._same = np.array([[(1 - _PAUSE) * (1 - _INTERRUPT), _RESUME], [_PAUSE, 1 - _RESUME - _BEGIN]])
        self._leaving = np.array([(1 - _PAUSE) * _INTERRUPT, _BEGIN])
        self._near = np.interp(apart(degrees[:, None], degrees), [0, 5, 10], [1, 0.7, 0])

    def _beginnings(self) -> Array:
        return np.append((1 - _WEARER) * (self._prior + self._habit) / 2, _WEARER)

    def filter(self, evidence: Array) -> Array:
        """(frames, 2, places): the posteriors given all frames so far, from log likelihood ratios (frames, places)."""
        beginnings, posteriors = self._beginnings(), np.empty((len(evidence), *self._state.shape))
        for posterior, likelihood in zip(posteriors, _likelihoods(evidence), strict=True):
            posterior[:] = self._same @ self._state @ self._drift
            posterior[0] += (self._leaving @ self._state).sum() * beginnings
            posterior[0] *= likelihood
            posterior /= posterior.sum()
            self._state = posterior
        talk = posteriors[:, 0, :-1].sum(0) / (_HABIT_SECONDS * FRAME_RATE)
        self._habit = (self._habit + talk) / (1 + talk.sum())
        return posteriors

    def smooth(self, evidence: Array) -> Array:
        """As `filter`, but each frame's posterior is also given the frames that follow."""
        beginnings, posteriors = self._beginnings(), self.filter(evidence)
        ahead = np.ones(self._state.shape)
        for posterior, likelihood in zip(posteriors[::-1], _likelihoods(evidence)[::-1], strict=True):
            posterior *= ahead
            posterior /= posterior.sum()
            ahead[0] *= likelihood
            ahead = self._same.T @ ahead @ self._drift.T + self._leaving[:, None] * (beginnings @ ahead[0])
            ahead = ahead / ahead.max() + 1e-100
        return posteriors

    def directions(self, posteriors: Array) -> tuple[Array, Array]:
        """For each frame, the partner's likeliest direction, and the chance that they are within 10° of it."""
        places = posteriors.sum(1)[:, :-1] + 1e-300
        offsets = (self.degrees - self.degrees[(places @ self._near).argmax(1), None] + 180) % 360 - 180
        weights = places * (np.abs(offsets) <= 10)
        mean = (weights * offsets).sum(1) / weights.sum(1)
        return (self.degrees[0] - offsets[:, 0] + mean + 180) % 360 - 180, weights.sum(1)


def _likelihoods(evidence: Array) -> Array:
    """One frame is never so sure that the next could not overrule it."""
    surest = np.maximum(evidence.max(1, keepdims=True), 0)
    return np.exp(np.maximum(evidence * (_SUREST / (_SUREST + surest)), -_SUREST), dtype=float)
