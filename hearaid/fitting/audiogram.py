"""A person's hearing thresholds, and the standard ones."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, model_validator

from hearaid.arrays import Array

EARS = ("left", "right")
FREQUENCY_RANGE = (100.0, 20000.0)
THRESHOLD_RANGE = (-20.0, 130.0)
MOST_FREQUENCIES = 200

_Frequency = Annotated[float, Field(ge=FREQUENCY_RANGE[0], le=FREQUENCY_RANGE[1])]
_Threshold = Annotated[float, Field(ge=THRESHOLD_RANGE[0], le=THRESHOLD_RANGE[1])]


def interpolate(frequencies: ArrayLike, known: ArrayLike, values: ArrayLike) -> Array:
    """Straight lines on a logarithmic frequency axis, as on the chart, and level beyond the ends."""
    return np.interp(np.log(np.maximum(frequencies, 1)), np.log(known), np.asarray(values, float))


class Audiogram(BaseModel):
    """Thresholds in dB HL at rising frequencies in Hz."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: str = Field(default="", max_length=200)
    frequencies: tuple[_Frequency, ...] = Field(min_length=1, max_length=MOST_FREQUENCIES)
    left: tuple[_Threshold, ...]
    right: tuple[_Threshold, ...]
    no_response: Literal["left", "right"] | None = None
    """An ear that heard nothing. Its thresholds are held as 0, which every reader takes to mean no gain."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not len(self.frequencies) == len(self.left) == len(self.right):
            raise ValueError("each ear needs one threshold for each frequency")
        if list(self.frequencies) != sorted(set(self.frequencies)):
            raise ValueError("the frequencies must rise")
        if self.no_response and any(getattr(self, self.no_response)):
            raise ValueError("an ear with no response has no thresholds")
        return self

    @classmethod
    def from_points(cls, name: str, left: Mapping[float, float], right: Mapping[float, float]) -> Self:
        """From each ear's thresholds by frequency. Gaps are interpolated, and an ear with none gave no response."""
        frequencies = sorted({*left, *right})
        silent: Literal["left", "right"] | None = "left" if not left else "right" if not right else None
        left, right = (ear or {frequencies[0]: 0} for ear in (left, right))
        ears = [interpolate(frequencies, *zip(*sorted(ear.items()), strict=True)).round(2) for ear in (left, right)]
        return cls(
            name=name, frequencies=tuple(frequencies), left=tuple(ears[0]), right=tuple(ears[1]), no_response=silent
        )

    def at(self, frequencies: ArrayLike) -> Array:
        """(ears, frequencies)"""
        return np.stack([interpolate(frequencies, self.frequencies, ear) for ear in (self.left, self.right)])

    def with_threshold(self, ear: int, frequency: float, level: float) -> Self:
        ears = [dict(zip(self.frequencies, levels, strict=True)) for levels in (self.left, self.right)]
        if self.no_response:
            ears[EARS.index(self.no_response)] = {}
        ears[ear][frequency] = min(max(level, THRESHOLD_RANGE[0]), THRESHOLD_RANGE[1])
        return self.from_points(self.name, *ears)

    def written(self) -> list[list[str]]:
        """A row of frequencies, then one for each ear, the right first as on clinical forms."""
        rows = [["Hz", *(f"{frequency:g}" for frequency in self.frequencies)]]
        for ear in EARS[::-1]:
            rows.append([ear.title(), *("NR" if ear == self.no_response else f"{x:zg}" for x in getattr(self, ear))])
        return rows

    @property
    def cautions(self) -> list[str]:
        return [f"The {self.no_response} ear gave no response, so it gets no gain."] if self.no_response else []

    @property
    def impaired(self) -> Array:
        """For each ear, whether it has any loss."""
        return np.array([max(self.left) > 0, max(self.right) > 0])


USUAL_HZ = (250, 500, 1000, 2000, 3000, 4000, 6000, 8000)
NO_LOSS = Audiogram(frequencies=USUAL_HZ, left=(0,) * len(USUAL_HZ), right=(0,) * len(USUAL_HZ))

_STANDARD_HZ = (250, 375, 500, 750, 1000, 1500, 2000, 3000, 4000, 6000)
_STANDARD: dict[str, tuple[float, ...]] = {
    "N1 very mild": (10, 10, 10, 10, 10, 10, 15, 20, 30, 40),
    "N2 mild": (20, 20, 20, 22.5, 25, 30, 35, 40, 45, 50),
    "N3 moderate": (35, 35, 35, 35, 40, 45, 50, 55, 60, 65),
    "N4 moderate to severe": (55, 55, 55, 55, 55, 60, 65, 70, 75, 80),
    "N5 severe": (65, 67.5, 70, 72.5, 75, 80, 80, 80, 80, 80),
    "N6 severe": (75, 77.5, 80, 82.5, 85, 90, 90, 95, 100, 100),
    "N7 profound": (90, 92.5, 95, 100, 105, 105, 105, 105, 105, 105),
    "S1 steep, very mild": (10, 10, 10, 10, 10, 10, 15, 30, 55, 70),
    "S2 steep, mild": (20, 20, 20, 22.5, 25, 35, 55, 75, 95, 95),
    "S3 steep, moderate to severe": (30, 30, 35, 47.5, 60, 70, 75, 80, 80, 85),
}
STANDARD_AUDIOGRAMS = {
    name[:2]: Audiogram(name=name, frequencies=_STANDARD_HZ, left=levels, right=levels)
    for name, levels in _STANDARD.items()
}
"""The ten of Bisgaard, Vlaming and Dahlquist (2010), by their codes N1 to N7 and S1 to S3."""
