"""By how much a change of fitting or of levels can raise the sound."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np

from hearaid.arrays import Array
from hearaid.fitting.audiogram import NO_LOSS, Audiogram
from hearaid.fitting.levels import Levels
from hearaid.fitting.prescription import NOMINAL_RATE, prescribe, rule_gain
from hearaid.settings.fitting import FittingSettings

Fitting = tuple[Audiogram | None, FittingSettings]
MOST_UNASKED_DB = 6.0
_INPUTS_DBFS = range(-70, 1, 10)
_HZ = np.geomspace(125, 8000, 25)


@lru_cache(maxsize=1024)
def output_levels(fitting: Fitting, levels: Levels) -> Array:
    """The output in dBFS, (inputs, ears, frequencies), for inputs from soft speech to full scale."""
    audiogram, settings = fitting[0] or NO_LOSS, fitting[1]
    rule = prescribe(audiogram, settings, NOMINAL_RATE, levels.gain_cap_db)
    amplified = np.stack([dbfs + rule_gain(rule, dbfs + levels.input_db, _HZ) for dbfs in _INPUTS_DBFS])
    maximum = np.where(audiogram.impaired, settings.maximum_db_spl - levels.input_db, np.inf)[:, None]
    return np.minimum(np.minimum(amplified, maximum) + levels.trim_db, 20 * math.log10(levels.ceiling))


def rise_db(before: Sequence[Fitting], after: Fitting, devices: Iterable[Levels]) -> float:
    """The most by which `after` is louder than any of `before`, at any input, ear and frequency, on any devices."""
    return max(float((output_levels(after, on) - output_levels(old, on)).max()) for on in devices for old in before)
