"""The gain for a hearing loss: NAL-R for speech at 65 dB SPL, and compression around it."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hearaid.arrays import Array
from hearaid.fitting.audiogram import Audiogram, interpolate
from hearaid.fitting.bands import CENTRES, EDGES, GRID, LEVELS, SPEECH_PEAKS, SPEECH_SHARE, GainRule, shelf_gain
from hearaid.settings.fitting import FittingSettings

SPEECH_DB = 65.0

_NAL_HZ = (250, 500, 1000, 1500, 2000, 3000, 4000, 6000)
_NAL_K = (-17, -8, 1, 1, -1, -2, -2, -2)
_FULL_RATIO_HL = 20
_MOST_EXPANSION_DB = 20
NOMINAL_RATE = 48000


def nal_r(audiogram: Audiogram, frequencies: ArrayLike) -> Array:
    """The gain in dB, (ears, frequencies), of Byrne and Dillon (1986). It is level outside 250 Hz to 6 kHz."""
    frequencies = np.clip(frequencies, _NAL_HZ[0], _NAL_HZ[-1])
    S = audiogram.at([500, 1000, 2000]).sum(1, keepdims=True)
    X = np.where(S <= 180, 0.05 * S, 9 + 0.116 * (S - 180))
    gain = X + 0.31 * audiogram.at(frequencies) + interpolate(frequencies, _NAL_HZ, _NAL_K)
    return np.maximum(gain, 0) * audiogram.impaired[:, None]


def prescribe(audiogram: Audiogram, settings: FittingSettings, rate: float, cap_db: float = math.inf) -> GainRule:
    """At no frequency and no level does the rule's whole gain pass `cap_db`."""
    # Above 8 kHz there is no prescription, and more hiss and feedback than speech.
    target = np.maximum(nal_r(audiogram, GRID) - 12 * np.log2(np.maximum(GRID / 8000, 1)), 0)
    speech = LEVELS - (SPEECH_SHARE + SPEECH_PEAKS)[:, None]
    compression = (1 / settings.ratio - 1) * (np.maximum(speech, settings.knee_db_spl) - SPEECH_DB)
    expansion = ((settings.expansion_ratio - 1) * (speech - settings.expansion_db_spl)).clip(-_MOST_EXPANSION_DB, 0)
    depth = np.clip(audiogram.at(CENTRES) / _FULL_RATIO_HL, 0, 1) * audiogram.impaired[:, None]
    by_level = depth[:, :, None] * (compression + expansion)

    band = np.searchsorted(EDGES[1:-1], GRID)
    within = [target[:, band == number] for number in range(len(CENTRES))]
    room = np.maximum(cap_db - np.stack([gains.max(1) for gains in within], 1), 0)
    # Where the cap binds, compression first takes away the gain that was not given.
    withheld = np.maximum(nal_r(audiogram, CENTRES) - cap_db, 0)
    by_level = np.minimum(by_level + withheld[:, :, None], room[:, :, None])
    fixed = np.minimum(target, cap_db - shelf_gain(by_level.max(2), GRID, rate))
    times = settings.attack_ms, settings.release_ms
    return GainRule(
        fixed, by_level, audiogram.impaired, *times, settings.link_ears, settings.voice_range_db, keep_itd=True
    )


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
