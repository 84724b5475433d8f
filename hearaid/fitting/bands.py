"""The frequency bands, and the description of a gain that depends on their levels."""

from dataclasses import dataclass

import numpy as np

from hearaid.arrays import Array

CENTRES = np.array([250.0, 500, 1000, 1600, 2500, 4000, 6300])
EDGES = np.array([80.0, 354, 707, 1260, 2000, 3150, 5000, 10000])
LEVELS = np.arange(161.0)
"""The levels in dB SPL at which a gain is tabulated."""
GRID = np.geomspace(62.5, 32000, 9 * 24 + 1)
"""The frequencies in Hz at which a fixed gain is tabulated."""

SPEECH_SHARE = np.array([-7.0, -4.0, -8.0, -11.5, -14.5, -15.0, -16.0])
"""The dB by which each band's level follower reads under all of them together, fitted to read English speech."""
SPEECH_PEAKS = np.array([5.5, 6.0, 8.5, 7.0, 5.5, 7.0, 8.0])
"""The dB to add to speech's level and SPEECH_SHARE for a follower's reading, since it rides on the syllables."""
UNLIKE_EARS_SECONDS = 0.0016
"""The delay at low frequencies of a rule whose ears are not alike. It is what keeping the ITD costs."""


def bands_at(rate: float) -> int:
    """How many bands lie under half the rate: six at 8 kHz, seven from 12 kHz on."""
    return int(np.sum(EDGES[:-1] < 0.42 * rate))


def shelf_gain(gains: Array, frequencies: Array, rate: float) -> Array:
    """The response in dB, (ears, frequencies), of the shelving filters when set to `gains`, (ears, bands)."""
    bands = bands_at(rate)
    warped = np.tan(np.pi * np.minimum(frequencies / rate, 0.4999)) / np.tan(np.pi * EDGES[1:bands, None] / rate)
    steps = 10 ** (np.diff(gains[:, :bands])[:, :, None] / 20)
    return gains[:, :1] + 10 * np.log10((1 + steps * warped**8) / (1 + warped**8 / steps)).sum(1)


@dataclass(frozen=True)
class GainRule:
    """A fixed gain over frequency, and on top of it a gain in each band that depends on the band's level. In dB."""

    fixed: Array
    """(ears, GRID)"""
    by_level: Array
    """(ears, bands, LEVELS)"""
    active: Array
    """For each ear, whether it is processed at all."""
    attack_ms: float
    release_ms: float
    linked: bool = False
    voice_range_db: float = 0
    keep_itd: bool = False
    """Whether both ears must get the same phase. One that is not active then gets that too, at a gain of 0 dB."""

    @property
    def alike(self) -> bool:
        """Whether the two ears always get the same gain."""
        return self.linked and np.array_equal(*self.fixed) and np.array_equal(*self.by_level)
