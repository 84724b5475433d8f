"""The gain for a hearing loss: NAL-RP for speech at 65 dB SPL, and compression around it."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hearaid.arrays import Array
from hearaid.fitting.audiogram import Audiogram, interpolate
from hearaid.fitting.bands import (
    CENTRES,
    EDGES,
    GRID,
    LEVELS,
    SPEECH_PEAKS,
    SPEECH_SHARE,
    UNLIKE_EARS_SECONDS,
    GainRule,
    shelf_gain,
)
from hearaid.fitting.tuning import tuning_gain
from hearaid.settings.fitting import FittingSettings

SPEECH_DB = 65.0

_NAL_HZ = (250, 500, 1000, 1500, 2000, 3000, 4000, 6000)
_NAL_K = (-17, -8, 1, 1, -1, -2, -2, -2)
_PROFOUND_HL = (95, 100, 105, 110, 115, 120)
_PROFOUND_DB = (
    (4, 3, 0, -1, -2, -2, -2, -2),
    (6, 4, 0, -2, -3, -3, -3, -3),
    (8, 5, 0, -3, -5, -5, -5, -5),
    (11, 7, 0, -3, -6, -6, -6, -6),
    (13, 8, 0, -4, -8, -8, -8, -8),
    (15, 9, 0, -5, -9, -9, -9, -9),
)
"""The correction at _NAL_HZ, for each threshold at 2 kHz in _PROFOUND_HL."""
_FULL_RATIO_HL = 20
_MOST_EXPANSION_DB = 20
NOMINAL_RATE = 48000


def nal_rp(audiogram: Audiogram, frequencies: ArrayLike) -> Array:
    """The gain in dB, (ears, frequencies), of Byrne and Dillon (1986) and Byrne, Parkinson and Newall (1991).

    It is level outside 250 Hz to 6 kHz.
    """
    frequencies = np.clip(frequencies, _NAL_HZ[0], _NAL_HZ[-1])
    S = audiogram.at([500, 1000, 2000]).sum(1, keepdims=True)
    X = np.where(S <= 180, 0.05 * S, 9 + 0.116 * (S - 180))
    gain = X + 0.31 * audiogram.at(frequencies) + interpolate(frequencies, _NAL_HZ, _NAL_K)
    for ear, (threshold,) in enumerate(audiogram.at([2000])):
        correction = [np.interp(threshold, _PROFOUND_HL, column, left=0) for column in zip(*_PROFOUND_DB, strict=True)]
        gain[ear] += interpolate(frequencies, _NAL_HZ, correction)
    return np.maximum(gain, 0) * audiogram.impaired[:, None]


def prescribe(audiogram: Audiogram, settings: FittingSettings, rate: float, cap_db: float = math.inf) -> GainRule:
    """At no frequency and no level does the rule's whole gain pass `cap_db`."""
    # Above 8 kHz there is no prescription, and more hiss and feedback than speech.
    target = np.maximum(nal_rp(audiogram, GRID) - 12 * np.log2(np.maximum(GRID / 8000, 1)), 0)
    aided = audiogram.impaired[:, None]
    target += tuning_gain(settings, GRID) * aided
    speech = LEVELS - (SPEECH_SHARE + SPEECH_PEAKS)[:, None]
    compression = (1 / settings.ratio - 1) * (np.maximum(speech, settings.knee_db_spl) - SPEECH_DB)
    expansion = ((settings.expansion_ratio - 1) * (speech - settings.expansion_db_spl)).clip(-_MOST_EXPANSION_DB, 0)
    depth = np.clip(audiogram.at(CENTRES) / _FULL_RATIO_HL, 0, 1) * aided
    by_level = depth[:, :, None] * (compression + expansion)

    band = np.searchsorted(EDGES[1:-1], GRID)
    within = [target[:, band == number] for number in range(len(CENTRES))]
    room = np.maximum(cap_db - np.stack([gains.max(1) for gains in within], 1), 0)
    # Where the cap binds, compression first takes away the gain that was not given.
    withheld = np.maximum(nal_rp(audiogram, CENTRES) + tuning_gain(settings, CENTRES) * aided - cap_db, 0)
    by_level = np.minimum(by_level + withheld[:, :, None], room[:, :, None])
    fixed = np.minimum(target, cap_db - shelf_gain(by_level.max(2), GRID, rate))
    times = settings.attack_ms, settings.release_ms
    return GainRule(
        fixed, by_level, audiogram.impaired, *times, settings.link_ears, settings.voice_range_db, keep_itd=True
    )


def fitting_delay(audiogram: Audiogram | None, settings: FittingSettings, cap_db: float = math.inf) -> float:
    """The seconds by which the fitting delays low frequencies."""
    unlike = audiogram and audiogram.impaired.any() and not prescribe(audiogram, settings, NOMINAL_RATE, cap_db).alike
    return UNLIKE_EARS_SECONDS if unlike else 0.0


def speech_gain(
    audiogram: Audiogram, settings: FittingSettings, level_db: float, frequencies: Array, cap_db: float = math.inf
) -> Array:
    """The gain in dB, (ears, frequencies), for speech at `level_db` SPL, as long as it stays under the maximum."""
    return rule_gain(prescribe(audiogram, settings, NOMINAL_RATE, cap_db), level_db, frequencies)


def rule_gain(rule: GainRule, level_db: float, frequencies: Array) -> Array:
    """As `speech_gain`, for a rule that was prescribed at NOMINAL_RATE."""
    readings = level_db + SPEECH_SHARE + SPEECH_PEAKS
    gains = [[np.interp(x, LEVELS, table) for x, table in zip(readings, ear, strict=True)] for ear in rule.by_level]
    fixed = np.stack([interpolate(frequencies, GRID, ear) for ear in rule.fixed])
    return fixed + shelf_gain(np.array(gains), frequencies, NOMINAL_RATE)


def most_gain(audiogram: Audiogram, settings: FittingSettings) -> Array:
    """Each ear's highest gain in dB at any frequency and level, with no cap."""
    rule = prescribe(audiogram, settings, NOMINAL_RATE)
    return (rule.fixed + shelf_gain(rule.by_level.max(2), GRID, NOMINAL_RATE)).max(1)
