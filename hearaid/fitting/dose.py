"""A-weighted levels, and the weekly sound dose of WHO-ITU H.870."""

import time
from functools import cache
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field

from hearaid.arrays import Array, Audio
from hearaid.settings.records import read_record, write_record
from hearaid.settings.validation import validated
from hearaid.storage import locked

_REFERENCE_DB, _REFERENCE_SECONDS, _HALVING_DB = 80.0, 40 * 3600, 3.0
_WEEK_HOURS = 7 * 24
_KIND, _VERSION = "sound dose", 1


@cache
def _weights(frames: int, rate: int) -> Array:
    """From a spectrum's squares to A-weighted power (IEC 61672-1)."""
    f2 = np.fft.rfftfreq(frames, 1 / rate) ** 2
    response = 12194**2 * f2**2 / ((f2 + 20.6**2) * np.sqrt((f2 + 107.7**2) * (f2 + 737.9**2)) * (f2 + 12194**2))
    return 2 * response**2 * 10 ** (2.0 / 10) / frames**2


def a_weighted_dbfs(block: Audio, rate: int) -> Array:
    """The level of each channel. No window is used, so that every sample counts alike."""
    power = _weights(len(block), rate) @ np.abs(np.fft.rfft(np.nan_to_num(block).astype(float), axis=0)) ** 2
    return 10 * np.log10(power + 1e-20)


class _Stored(BaseModel):
    hours: dict[int, Annotated[float, Field(ge=0, allow_inf_nan=False)]]
    """The percent taken in each hour since 1970."""


class Dose:
    """The last seven days, in percent of 80 dB(A) for 40 hours. Several programs may add to one file."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path
        self._stored: dict[int, float] = {}
        self._new: dict[int, float] = {}

    def add(self, level_db: float, seconds: float) -> None:
        share = seconds / _REFERENCE_SECONDS * 2 ** ((level_db - _REFERENCE_DB) / _HALVING_DB)
        hour = _hour()
        self._new[hour] = self._new.get(hour, 0) + 100 * share

    @property
    def percent(self) -> float:
        return sum(self._this_week().values())

    def sync(self) -> None:
        """Read the file, and add what is new. One that cannot be read is left as it is."""
        if self.path is None or not (self._new or self.path.exists()):
            return
        with locked(self.path):
            if self.path.exists():
                self._stored = validated(_Stored, read_record(self.path, _KIND, _VERSION), self.path).hours
            if self._new:
                hours = self._this_week()
                write_record(self.path, _KIND, _VERSION, {"hours": hours})
                self._stored, self._new = hours, {}

    def _this_week(self) -> dict[int, float]:
        first = _hour() - _WEEK_HOURS
        hours = sorted(hour for hour in {*self._stored, *self._new} if hour >= first)
        return {hour: self._stored.get(hour, 0) + self._new.get(hour, 0) for hour in hours}


def _hour() -> int:
    return int(time.time() // 3600)
