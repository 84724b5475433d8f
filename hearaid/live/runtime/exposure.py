"""How loud a running stream is in the ears and in the room, and how far it is turned down once the dose is full."""

import math
import time
from dataclasses import dataclass

import numpy as np

from hearaid.errors import InputError
from hearaid.fitting.dose import Dose, a_weighted_dbfs
from hearaid.fitting.levels import Levels
from hearaid.live.runtime.link import Link
from hearaid.live.runtime.plan import Plan

RESTING_DB = 77.0
"""The dB(A) to which sound is held while the dose is full: half of the rate that fills it in 40 hours."""
FULL_DOSE = (
    f"This week's sound dose is used up. The sound is turned down, and held near {RESTING_DB:.0f} dB(A) or less. "
    "Rest your ears when you can."
)
_LEAST_CUT_DB, _MOST_CUT_DB = 3.0, 60.0
_BLOCKS_A_SECOND = 8
_SHOWN_SECONDS, _CUT_SECONDS, _SAVE_SECONDS = 1.0, 3.0, 10.0


@dataclass(frozen=True)
class Loudness:
    """Levels are in dB(A)."""

    ears: tuple[float, float] | None = None
    """Over the last second. None while nothing is played."""
    average: tuple[float, float] | None = None
    """Over all that this stream has played."""
    room: float | None = None
    """At the louder ear's microphone, over the last eighth of a second."""
    limiting: bool = False
    dose_percent: float = 0.0
    cut_db: float = 0.0


class Exposure:
    def __init__(self, dose: Dose) -> None:
        self.dose = dose
        self._saved_at, self._complaint = -math.inf, ""
        self.restart()

    def restart(self) -> None:
        """For a new stream, or none."""
        self._seen, self._blocks, self._limited = 0, 0, 0
        self._recent, self._total = np.zeros(2), np.zeros(2)
        self._uncut = 0.0
        self._room: float | None = None

    @property
    def loudness(self) -> Loudness:
        percent = self.dose.percent
        over = 10 * math.log10(self._uncut + 1) - RESTING_DB
        cut = min(max(round(over, 1), _LEAST_CUT_DB), _MOST_CUT_DB) if percent >= 100 else 0.0
        average = _decibels(self._total / max(self._blocks, 1))
        return Loudness(_decibels(self._recent), average, self._room, self._limited > 0, percent, cut)

    def follow(self, plan: Plan, link: Link, levels: Levels, cut_db: float) -> None:
        """Take in what is new. Sound that has already left the ring counts as loud as the oldest that has not."""
        frames = plan.rate // _BLOCKS_A_SECOND
        missed = max(link.output.count - link.output.frames // 2 - self._seen, 0)
        self._seen += missed
        while self._seen + frames <= link.output.count:
            span = self._seen, self._seen + frames
            self._seen += frames
            if plan.captured:
                heard = a_weighted_dbfs(link.microphones.read(*span)[:, plan.layout.ears], plan.rate)
                self._room = float(heard.max()) + levels.input_db
            played = link.output.read(*span)
            at_ceiling = np.abs(played).max() >= 0.99 * levels.ceiling
            self._limited = _BLOCKS_A_SECOND if at_ceiling else max(self._limited - 1, 0)
            if plan.output and played.any():
                ears = a_weighted_dbfs(played, plan.rate) + levels.played_db
                self.dose.add(float(ears.max()), (frames + missed) / plan.rate)
                power, missed = 10 ** (ears / 10), 0
                self._recent += (power - self._recent) / (_SHOWN_SECONDS * _BLOCKS_A_SECOND)
                self._uncut += (power.max() * 10 ** (cut_db / 10) - self._uncut) / (_CUT_SECONDS * _BLOCKS_A_SECOND)
                self._total, self._blocks = self._total + power, self._blocks + 1
            else:
                self._recent[:] = 0

    def save(self, now: bool = False) -> str:
        """Every few seconds, or `now`. Returns why it failed, once. The count goes on regardless."""
        if not now and time.monotonic() - self._saved_at < _SAVE_SECONDS:
            return ""
        self._saved_at, before, self._complaint = time.monotonic(), self._complaint, ""
        try:
            self.dose.sync()
        except InputError as error:
            self._complaint = f"{error} The sound dose is not being kept."
        return "" if self._complaint == before else self._complaint


def _decibels(power: np.ndarray) -> tuple[float, float] | None:
    left, right = 10 * np.log10(np.maximum(power, 1))
    return (float(left), float(right)) if power.any() else None
