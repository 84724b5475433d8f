"""Changes of sample rate that keep the timing."""

import numpy as np
import soxr

from hearaid.arrays import Audio


def resample(audio: Audio, rate: float, new_rate: float) -> Audio:
    return audio if rate == new_rate else soxr.resample(np.ascontiguousarray(audio), rate, new_rate)
