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
_RESTLESSNESS = np.array([1e-3, 0.1, 1.0])
"""From a head in a clamp before one talker, to a conversation."""
_CHANCE_FIT = 0.03
"""In each frame, the restless model gains about this much on a still talker, by following the crowd."""


class Floor:
    """States are (talking and pausing, places). The places are `degrees`, and then the wearer's mouth."""

    def __init__(self, degrees: Array, prior: Array) -> None:
        self.degrees, self._prior = degrees, prior / prior.sum()
        self._habit = self._prior.copy()
        turns = np.exp(-apart(degrees[:, None], degrees) / _DRIFT)
        self._drift = np.eye(len(degrees) + 1)
        self._drift[:-1, :-1] = turns / turns.sum(1, keepdims=True)
        self._state = np.stack([0 * self._beginnings(), self._beginnings()])
        self._near = np.interp(apart(degrees[:, None], degrees), [0, 5, 10], [1, 0.7, 0])

    def _beginnings(self) -> Array:
        return np.append((1 - _WEARER) * (self._prior + self._habit) / 2, _WEARER)

    def filter(self, evidence: Array) -> Array:
        """(frames, 2, places): the posteriors given all frames so far, from log likelihood ratios (frames, places)."""
        posteriors, _ = self._forward(_likelihoods(evidence), self._state, np.ones(1))
        self._state = posteriors[-1, 0]
        talk = posteriors[:, 0, 0, :-1].sum(0) / (_HABIT_SECONDS * FRAME_RATE)
        self._habit = (self._habit + talk) / (1 + talk.sum())
        return posteriors[:, 0]

    def smooth(self, evidence: Array) -> Array:
        """As `filter` for a stretch by itself, but each frame's posterior is also given the frames that follow.

        How restless the head and the conversation are is chosen by likelihood, so that a still talker stays put.
        """
        likelihoods, beginnings = _likelihoods(evidence), self._beginnings()
        posteriors, fits = self._forward(likelihoods, np.stack([0 * beginnings, beginnings]), _RESTLESSNESS)
        best = int(np.argmax(fits - _CHANCE_FIT * len(evidence) * _RESTLESSNESS**0.25))
        same, drift, leaving = (each[best] for each in self._transitions(_RESTLESSNESS))
        posteriors, ahead = posteriors[:, best], np.ones(self._state.shape)
        for posterior, likelihood in zip(posteriors[::-1], likelihoods[::-1], strict=True):
            posterior *= ahead
            ahead[0] *= likelihood
            ahead = same.T @ ahead @ drift.T + leaving[:, None] * (beginnings @ ahead[0])
            ahead = ahead / ahead.max() + 1e-100
        return posteriors / posteriors.sum((1, 2), keepdims=True)

    def _transitions(self, restlessness: Array) -> tuple[Array, Array, Array]:
        """For each restlessness: between talking and pausing in one place, between places, and out of a place."""
        leaving = restlessness[:, None] ** 2 * [(1 - _PAUSE) * _INTERRUPT, _BEGIN]
        same = np.tile([[1 - _PAUSE, _RESUME + _BEGIN], [_PAUSE, 1 - _RESUME - _BEGIN]], (len(leaving), 1, 1))
        same[:, 0] -= leaving
        still = np.eye(len(self._drift))
        return same, still + restlessness[:, None, None] * (self._drift - still), leaving

    def _forward(self, likelihoods: Array, state: Array, restlessness: Array) -> tuple[Array, Array]:
        """(frames, restlessness, 2, places), and the log likelihood of each restlessness."""
        same, drift, leaving = self._transitions(restlessness)
        beginnings, leaving = self._beginnings(), leaving[:, None]
        posteriors, totals = np.empty((len(likelihoods), len(same), *state.shape)), []
        for posterior, likelihood in zip(posteriors, likelihoods, strict=True):
            posterior[:] = same @ state @ drift
            posterior[:, 0] += (leaving @ state).sum(2) * beginnings
            posterior[:, 0] *= likelihood
            totals.append(posterior.sum((1, 2), keepdims=True))
            state = np.divide(posterior, totals[-1], out=posterior)
        return posteriors, np.log(totals).sum((0, 2, 3))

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
