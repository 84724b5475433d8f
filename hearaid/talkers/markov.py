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
        still = np.eye(len(degrees) + 1)
        drift = still.copy()
        drift[:-1, :-1] = turns / turns.sum(1, keepdims=True)
        leaving = _RESTLESSNESS[:, None] ** 2 * [(1 - _PAUSE) * _INTERRUPT, _BEGIN]
        same = np.tile([[1 - _PAUSE, _PAUSE], [_RESUME + _BEGIN, 1 - _RESUME - _BEGIN]], (len(leaving), 1, 1))
        same[..., 0] -= leaving
        moves = still + _RESTLESSNESS[:, None, None] * (drift - still)
        self._staying = np.array([np.kron(*each) for each in zip(same, moves, strict=True)])
        """(restlessness, from, to): the transitions within a turn."""
        self._leaving = leaving.repeat(len(still), 1)[..., None]
        self._state = self._waiting()
        self._near = np.interp(apart(degrees[:, None], degrees), [0, 5, 10], [1, 0.7, 0])

    def _beginnings(self) -> Array:
        return np.append((1 - _WEARER) * (self._prior + self._habit) / 2, _WEARER)

    def _waiting(self) -> Array:
        """The state before anyone has talked."""
        return np.append(0 * self._beginnings(), self._beginnings())

    def _transitions(self, restlessness: slice) -> Array:
        beginnings, transitions = self._beginnings(), self._staying[restlessness].copy()
        transitions[..., : len(beginnings)] += self._leaving[restlessness] * beginnings
        return transitions

    def filter(self, evidence: Array) -> Array:
        """(frames, 2, places): the posteriors given all frames so far, from log likelihood ratios (frames, places)."""
        states, _ = _forward(_likelihoods(evidence), self._state, self._transitions(slice(-1, None)))
        self._state, posteriors = states[-1, 0], states.reshape(len(evidence), 2, -1)
        talk = posteriors[:, 0, :-1].sum(0) / (_HABIT_SECONDS * FRAME_RATE)
        self._habit = (self._habit + talk) / (1 + talk.sum())
        return posteriors

    def smooth(self, evidence: Array) -> Array:
        """As `filter` for a stretch by itself, but each frame's posterior is also given the frames that follow.

        How restless the head and the conversation are is chosen by likelihood, so that a still talker stays put.
        """
        likelihoods, transitions = _likelihoods(evidence), self._transitions(slice(None))
        states, fits = _forward(likelihoods, self._waiting(), transitions)
        best = int(np.argmax(fits - _CHANCE_FIT * len(evidence) * _RESTLESSNESS**0.25))
        # The backward recursion is a forward one on the transposed transitions, less each frame's own likelihood.
        behind, _ = _forward(likelihoods[::-1], np.ones(likelihoods.shape[1]), transitions[best].T[None].copy())
        posteriors = states[:, best] * (behind[::-1, 0] / likelihoods + 1e-150)
        return (posteriors / posteriors.sum(1, keepdims=True)).reshape(len(evidence), 2, -1)

    def directions(self, posteriors: Array) -> tuple[Array, Array]:
        """For each frame, the partner's likeliest direction, and the chance that they are within 10° of it."""
        places = posteriors.sum(1)[:, :-1] + 1e-300
        offsets = (self.degrees - self.degrees[(places @ self._near).argmax(1), None] + 180) % 360 - 180
        weights = places * (np.abs(offsets) <= 10)
        mean = (weights * offsets).sum(1) / weights.sum(1)
        return (self.degrees[0] - offsets[:, 0] + mean + 180) % 360 - 180, weights.sum(1)


def _forward(likelihoods: Array, state: Array, transitions: Array) -> tuple[Array, Array]:
    """(frames, models, states), and the log likelihood of each model in `transitions`."""
    states = np.empty((len(likelihoods), len(transitions), 1, len(state)))
    totals, state = np.empty((*states.shape[:3], 1)), state[None]
    for posterior, likelihood, total in zip(states, likelihoods, totals, strict=True):
        state = np.matmul(state, transitions, posterior)
        state *= likelihood
        state /= np.add.reduce(state, 2, out=total, keepdims=True)
    return states[:, :, 0], np.log(totals).sum((0, 2, 3))


def _likelihoods(evidence: Array) -> Array:
    """(frames, states). One frame is never so sure that the next could not overrule it."""
    surest = np.maximum(evidence.max(1, keepdims=True), 0)
    talking = np.exp(np.maximum(evidence * (_SUREST / (_SUREST + surest)), -_SUREST), dtype=float)
    return np.concatenate([talking, np.ones(talking.shape)], 1)
