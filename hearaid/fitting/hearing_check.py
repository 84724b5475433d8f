"""The hearing check in time: when each tone is played, which press answers it, and when the room is too loud."""

import random
from dataclasses import dataclass

from hearaid.fitting.audiometry import CHECK_HZ, FIRST_HL, Audiometry
from hearaid.fitting.levels import Levels
from hearaid.fitting.tones import PULSE_SECONDS, Tone, loudest_hl, zero_hl_db

QUIET_ROOM_DB = 45.0
_UNDER_TONE_DB = 10.0
"""A louder room does no harm while it is this far under the tone."""
_REFERENCE_HZ, _REFERENCE_FIRST_HL = (1000, 2000, 500), 0.0


@dataclass(frozen=True)
class Pace:
    """In seconds. The gaps are drawn at random, so that there is no rhythm to press along with."""

    pulse: float = PULSE_SECONDS
    answer: float = 1.6
    after_press: tuple[float, float] = (0.7, 1.4)
    after_none: tuple[float, float] = (0.0, 0.6)
    settle: float = 1.5
    """Before the first tone, and after a pause."""


PACE = Pace()


class HearingCheck:
    """Call `step` many times a second, and play `tone` whenever it changes."""

    def __init__(self, levels: Levels, rate: int, reference: bool = False, seed: int | None = None) -> None:
        """`reference` is the short check of a listener with normal hearing, which finds the earphones' level."""
        frequencies = [hertz for hertz in (_REFERENCE_HZ if reference else CHECK_HZ) if hertz < 0.45 * rate]
        loudest = {hertz: loudest_hl(hertz, levels) for hertz in frequencies}
        self.audiometry = Audiometry(loudest, _REFERENCE_FIRST_HL if reference else FIRST_HL, seed)
        self.levels = levels
        self.tone: Tone | None = None
        self.noisy = False
        """Whether it is waiting for the room to be quiet."""
        self._random, self._played = random.Random(seed), 0
        self._most_room_db = QUIET_ROOM_DB
        self._due: float | None = None
        self._began: float | None = None

    @property
    def done(self) -> bool:
        return self.audiometry.trial is None

    @property
    def awaiting(self) -> bool:
        """Whether a press now would be an answer."""
        return self._began is not None

    def step(self, now: float, room_db: float | None = None, paused: bool = False) -> None:
        """`room_db` is in dB(A), if there are microphones. A trial that a pause cuts short is given again."""
        if (trial := self.audiometry.trial) is None:
            return
        if trial.level is not None:
            self._most_room_db = max(QUIET_ROOM_DB, trial.level + zero_hl_db(trial.hertz) - _UNDER_TONE_DB)
        loud = room_db is not None and room_db > self._most_room_db
        if loud or paused or self._due is None:
            self.noisy, self.tone, self._began, self._due = loud, None, None, now + PACE.settle
        elif self._began is None and now >= self._due:
            self.noisy, self._began, self._played = False, now, self._played + 1
            if trial.level is not None:
                self.tone = Tone(trial.ear, trial.hertz, trial.level, self._played, PACE.pulse)
        elif self._began is not None and now >= self._began + PACE.answer:
            self._answer(now, False)

    def press(self, now: float) -> None:
        """A press between trials, such as the second of a double click, is no answer."""
        if self.awaiting:
            self._answer(now, True)

    def _answer(self, now: float, heard: bool) -> None:
        self.audiometry.answer(heard)
        self.tone, self._began = None, None
        self._due = now + self._random.uniform(*(PACE.after_press if heard else PACE.after_none))
