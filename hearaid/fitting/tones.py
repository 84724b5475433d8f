"""Pulsed tones at a known hearing level."""

import math
from dataclasses import dataclass

import numpy as np

from hearaid.arrays import Audio
from hearaid.fitting.audiogram import USUAL_HZ, interpolate
from hearaid.fitting.levels import Levels

PULSES, PULSE_SECONDS = 3, 0.2
_RAMP_SECONDS = 0.025
_DIFFUSE_FIELD_DB = (11.4, 3.8, 0.8, -1.5, -4.0, -3.8, 1.4, 6.8)
"""The normal threshold in dB SPL at USUAL_HZ, with both ears in a diffuse field (ISO 389-7)."""
_ONE_EAR_DB = 2.0


def zero_hl_db(hertz: float) -> float:
    """The dB SPL of 0 dB HL."""
    return float(interpolate(hertz, USUAL_HZ, _DIFFUSE_FIELD_DB)) + _ONE_EAR_DB


def loudest_hl(hertz: float, levels: Levels) -> float:
    """The highest whole level whose peaks stay under the ceiling."""
    return math.floor(20 * math.log10(levels.ceiling / 2**0.5) + levels.played_db - zero_hl_db(hertz))


@dataclass(frozen=True)
class Tone:
    ear: int
    hertz: float
    level: float
    """In dB HL."""
    number: int = 0
    """Tells it from the same tone played before."""
    pulse_seconds: float = PULSE_SECONDS

    def sound(self, rate: int, levels: Levels) -> Audio:
        """Stereo. A level past the ceiling is played at the ceiling."""
        dbfs = min(self.level, loudest_hl(self.hertz, levels)) + zero_hl_db(self.hertz) - levels.played_db
        t = np.arange(round((2 * PULSES - 1) * self.pulse_seconds * rate)) / rate
        within = t % (2 * self.pulse_seconds)
        ramp = np.clip(np.minimum(within, self.pulse_seconds - within) / _RAMP_SECONDS, 0, 1)
        sound = np.zeros((len(t), 2), np.float32)
        envelope = 2**0.5 * 10 ** (dbfs / 20) * np.sin(np.pi / 2 * ramp) ** 2
        sound[:, self.ear] = envelope * np.sin(2 * np.pi * self.hertz * t)
        return sound
