"""Amplification for a hearing loss, block by block: the same for live sound, playback and files."""

import numpy as np

from hearaid.arrays import Audio
from hearaid.audio.limiter import Limiter
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.levels import Levels
from hearaid.fitting.multiband import Multiband
from hearaid.fitting.prescription import prescribe
from hearaid.settings.fitting import FittingSettings


class Fitter:
    """Looks no sample ahead, and gives the same samples however the sound is cut into blocks.

    An ear with no loss, like both ears when there is no audiogram, has no gain but the devices' `levels.trim_db`.
    """

    def __init__(self, rate: float, audiogram: Audiogram | None, settings: FittingSettings, levels: Levels) -> None:
        self._trim = np.float32(10 ** (levels.trim_db / 20))
        self._multiband = None
        if audiogram and audiogram.impaired.any():
            rule = prescribe(audiogram, settings, rate, levels.gain_cap_db)
            self._multiband = Multiband(rate, rule, levels.input_db, levels.trim_db)
            aided = np.flatnonzero(audiogram.impaired)
            self._aided = np.s_[:, aided[0] : aided[-1] + 1]
            maximum = 10 ** ((settings.maximum_db_spl - levels.input_db + levels.trim_db) / 20)
            self._maximum = Limiter(rate, maximum, len(aided), look_ahead=0)

    def process(self, block: Audio, out: Audio | None = None) -> Audio:
        """Stereo in, stereo out. With `out`, which may be `block` itself, nothing is allocated."""
        if self._multiband is None:
            return np.multiply(block, self._trim, out=out)
        out = self._multiband.process(block, out)
        aided = out[self._aided]
        self._maximum.process(aided, aided)
        return out
