"""A device's level at full scale, estimated with no sound level meter."""

import math
from collections.abc import Sequence
from statistics import median

import numpy as np

from hearaid.errors import InputError

NORMAL_HL = 5.0
"""What an adult who has no trouble hearing is taken to reach in a quiet room."""
OWN_VOICE_DB = 70.0
"""The dB(A) of ordinary speech at the talker's own ears: 60 dB(A) at 1 m (ISO 9921), and 10 dB for being so near."""
_PLAUSIBLE = (85.0, 140.0)
_VOICE_OVER_ROOM_DB = 15


def volt_sensitivity(db_per_milliwatt: float, ohms: float) -> float:
    return db_per_milliwatt + 10 * math.log10(1000 / ohms)


def from_data_sheet(db_per_volt: float, volts: float) -> float:
    """`volts` is the RMS of the output's loudest sine, which is 3 dB under an RMS of 1.0."""
    return _plausible(db_per_volt + 20 * math.log10(volts * 2**0.5), "Check the figures and their units.")


def from_normal_hearing(thresholds: Sequence[float], assumed_db: float) -> float:
    """`thresholds` are in dB HL as they would be if full scale were `assumed_db`."""
    advice = "Try again in a quieter room, or with another listener."
    return _plausible(assumed_db + NORMAL_HL - median(thresholds), advice)


def from_own_voice(readings: Sequence[float], assumed_db: float) -> float:
    """`readings` are the microphones' levels in dB(A), before and while the wearer counts aloud."""
    room, voice = np.percentile(readings, [5, 80])
    if voice - room < _VOICE_OVER_ROOM_DB:
        raise InputError("No voice stood out from the room. Try again somewhere quieter.")
    return _plausible(assumed_db + OWN_VOICE_DB - float(voice), "Check the input's gain, and speak as usual.")


def _plausible(full_scale_db: float, advice: str) -> float:
    if not _PLAUSIBLE[0] <= full_scale_db <= _PLAUSIBLE[1]:
        raise InputError(f"That puts full scale at {full_scale_db:.0f} dB SPL, which is unlikely. {advice}")
    return round(full_scale_db, 1)
