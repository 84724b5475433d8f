"""The learner's memory of who has spoken from where, and whom the filter should pass now.

A method always finds some talker, even in a pause, and one short stretch cannot tell a newcomer from a loud voice in
the crowd. So a new voice is passed at once, but beside the partner, who goes only when the new one has kept talking.
"""

from dataclasses import dataclass, field

import numpy as np

from hearaid.arrays import Array, adjoint
from hearaid.live.moments import FRAME_RATE, Moments, mismatched, quadratic
from hearaid.methods.une.position import speech_weights

_STEP = 2
"""Every second bin is enough to compare places."""
_MOST_TALKERS = 5
_MOST_PASSED = 3
_SAME, _SURELY_SAME = 0.55, 0.75
_CLEAR_DB = -0.5
"""A voice stands out of the noise from here up."""
_FAINT_DB = -2.5
_HANDOVER = 1.5
"""For how many seconds of someone else's speech a talker is still passed."""
_CONVERSATION = 15.0
"""The same, once the two have been taking turns."""
_TRIAL = 1.2
"""For how many seconds a voice that was heard only once is passed."""
_MUCH_LOUDER = 5.0
_NOTHING = 0.02
"""An estimate with less than this share of both the partner's power and the microphones' is a pause."""


@dataclass(eq=False)
class Talker:
    moments: dict[tuple[int, ...], Moments] = field(default_factory=dict)
    """For each set of microphones that has been working."""
    power: float = 0.0
    lessons: int = 0
    clear_lessons: int = 0
    """Those in which the voice stood out. A voice in the crowd may come back often, but seldom clearly."""
    hold: float = 0.0
    """The talker is passed while this many seconds are left."""
    replaced: bool = False

    def channels(self, usable: list[int]) -> list[int]:
        """The most of `usable` at which the talker has been heard together."""
        return max(([channel for channel in usable if channel in key] for key in self.moments), key=len)

    def at(self, channels: list[int]) -> Moments:
        key = max((key for key in self.moments if set(channels) <= set(key)), key=lambda key: self.moments[key].frames)
        return self.moments[key].keep([key.index(channel) for channel in channels])

    def learn(self, lesson: Moments, channels: list[int], kept: float) -> None:
        if self.moments and self.channels(channels) == channels:
            self.moments[tuple(channels)] = self.at(channels)
        for key in [key for key in self.moments if set(key) <= set(channels)]:
            self.moments[key] = self.moments[key] * kept + lesson.keep([channels.index(channel) for channel in key])
        self.moments[tuple(channels)] = self.moments.pop(tuple(channels), lesson)
        self.moments = dict(list(self.moments.items())[-3:])


class Talkers:
    def __init__(self) -> None:
        self._known: list[Talker] = []
        """The latest to speak is first."""
        self.likeness = self.clearness_db = 0.0
        self.unheard = 0.0
        """The seconds since a known talker last spoke."""

    @property
    def passed(self) -> list[Talker]:
        return [talker for talker in self._known if talker.hold > 0][:_MOST_PASSED]

    def hear(self, lesson: Moments, estimate: Array, channels: list[int], noise: Array, memory: float) -> bool:
        """Take in the newest stretch, whose estimate has the power spectrum `estimate`. Return whether anyone spoke."""
        seconds, power = lesson.frames / FRAME_RATE, float(estimate.sum())
        heard = lesson.covariance[:, 0, 0].real.sum()
        if self.passed and power < _NOTHING * min(heard, max(talker.power for talker in self.passed)):
            self.unheard += seconds
            self._try_out(seconds)
            return False
        self.clearness_db, weights = _clearness(lesson, estimate, noise)
        scores = [_likeness(talker, lesson, channels, noise, weights) for talker in self._known]
        # Much speech gives a cleaner picture of a place, and so a better match, than one stretch does.
        ranks = [score * (1 if talker.lessons > 1 else 1.12) for score, talker in zip(scores, self._known, strict=True)]
        self.likeness = max(ranks, default=0.0)
        clear = self.clearness_db > _CLEAR_DB
        self.unheard = self.unheard + seconds if self.likeness < _SAME else 0.0
        self._try_out(seconds)

        if self.likeness < _SAME:
            talker = Talker(power=power, lessons=1, hold=_TRIAL if clear or not self.passed else 0)
            talker.learn(lesson, channels, 0)
            self._put_first(talker)
            return clear

        talker = self._known[int(np.argmax(ranks))]
        kept = np.exp(-seconds / memory)
        if clear and talker.lessons > 2:
            # A clear voice that matches poorly has moved a little.
            kept *= np.interp(self.likeness, (_SAME, _SURELY_SAME), (0.25, 1))
        talker.learn(lesson * min(1.0, _MUCH_LOUDER * talker.power / (power + 1e-30)), channels, kept)
        talker.lessons += 1
        talker.clear_lessons += clear
        talker.power += (power - talker.power) / min(talker.lessons, 8)
        for other in self.passed:
            ratio = talker.power / (other.power + 1e-30)
            if other is talker or self.clearness_db < _FAINT_DB:
                continue
            if talker.replaced and talker.hold <= 0 and other.clear_lessons > 2 and clear:
                talker.hold = other.hold = _CONVERSATION
            # A much softer voice is probably the crowd's, and a much louder one the wearer's own.
            other.hold -= seconds * (1 if 1 / 3 < ratio < _MUCH_LOUDER or other.clear_lessons < 2 else 0.1)
            other.replaced = other.hold <= 0 and other.clear_lessons > 2
        if clear or talker.hold > 0 or (talker.lessons > 2 and talker is self._known[0]):
            talker.hold = max(talker.hold, _HANDOVER)
        self._put_first(talker)
        return True

    def _try_out(self, seconds: float) -> None:
        for talker in self._known:
            if talker.lessons == 1 and len(self.passed) > 1:
                talker.hold -= seconds

    def _put_first(self, talker: Talker) -> None:
        self._known = [talker, *(other for other in self._known if other is not talker)]
        if len(self._known) > _MOST_TALKERS:
            self._known.remove(min(reversed(self._known[1:]), key=lambda each: (each.hold > 0, each.clear_lessons > 2)))


def _whitening(noise: Array) -> Array:
    return np.linalg.inv(np.linalg.cholesky(mismatched(noise[::_STEP], 1e-3)))


def _clearness(lesson: Moments, estimate: Array, noise: Array) -> tuple[float, Array]:
    """How far, in dB, the estimate stands above the sound from all other directions; and each bin's say about it."""
    whiten = _whitening(noise)
    image, mixture = whiten @ lesson.cross[::_STEP], whiten @ lesson.covariance[::_STEP] @ adjoint(whiten)
    size = (abs(image) ** 2).sum((1, 2)) + 1e-60
    others = mixture.shape[1] - 1
    rest = (np.einsum("fmm->f", mixture).real - quadratic(image, mixture).sum(1) / size) / others if others else 1.0
    ratio = size / (estimate[::_STEP] * lesson.frames**2 * np.maximum(rest, 1e-3) + 1e-60) + 1e-6
    weights = speech_weights(len(noise))[::_STEP]
    return float(np.average(10 * np.log10(ratio), weights=weights)), weights * (np.clip(ratio - 0.7, 0, 3) + 1e-3)


def _likeness(talker: Talker, lesson: Moments, channels: list[int], noise: Array, weights: Array) -> float:
    """The cosine between two places as the microphones hear them against the noise, averaged over the bins."""
    shared = talker.channels(channels)
    places = [channels.index(channel) for channel in shared]
    if not shared:
        return 0.0
    whiten = _whitening(noise[:, places][:, :, places])
    old, new = whiten @ talker.at(shared).cross[::_STEP], whiten @ lesson.cross[::_STEP, places]
    sizes = np.linalg.norm(old, axis=(1, 2)) * np.linalg.norm(new, axis=(1, 2)) + 1e-60
    return float(np.average((old.conj() * new).sum((1, 2)).real / sizes, weights=weights))
