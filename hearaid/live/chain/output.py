"""The end of the chain, at the device's rate: fitting, volume, the howl guard and, always last, the limiter."""

from dataclasses import dataclass

import numpy as np

from hearaid.array.layout import Layout
from hearaid.arrays import Array, Audio
from hearaid.audio.limiter import Limiter
from hearaid.dsp.kernels import kernel
from hearaid.dsp.streaming import LONGEST_BLOCK
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.feedback import FeedbackCanceller, most_latency
from hearaid.fitting.fitter import Fitter
from hearaid.fitting.levels import MOST_VOLUME_DB, Levels
from hearaid.live.chain.howl import HowlGuard
from hearaid.settings.schema import Settings

_FADE_IN = 1.5
_REFIT = 0.1
_GLIDE = 0.005
_THROUGH_AIR = 0.006


@dataclass(frozen=True)
class _Fit:
    fitter: Fitter
    canceller: FeedbackCanceller | None
    ceiling: float
    most_volume_db: float


class Output:
    def __init__(self, rate: int, layout: Layout, latency: int, ahead: int, fade_in: bool) -> None:
        """`ahead` is the delay of the stages before this one. `refit` must be called before the first block."""
        self._rate, self._layout, self._latency = rate, layout, latency
        self._limiter = Limiter(rate, 0)
        self.delay = self._limiter.delay
        self.howl = HowlGuard(rate, (most_latency(latency, rate) + ahead) / rate + _THROUGH_AIR)
        self._wanted: _Fit
        self._fit: _Fit | None = None
        self._leaving: _Fit | None = None
        self._buffers = np.zeros((2, LONGEST_BLOCK, 2), np.float32)
        # The volume (unset until the first block), the start-up fade, and the share of a new fitting.
        self._ramps = np.array([-1.0, 0.0 if fade_in else 1.0, 1.0])
        self.restart = False
        """Set it to fade in slowly when the sound next comes on."""

    def refit(self, settings: Settings, audiogram: Audiogram | None, levels: Levels) -> None:
        fitter = Fitter(self._rate, audiogram, settings.fitting, levels)
        silence = np.zeros((16, 2), np.float32)
        fitter.process(silence, out=silence)
        canceller = None
        if audiogram is not None and settings.fitting.cancel_feedback:
            canceller = self._fit.canceller if self._fit else None
            if canceller is None:
                canceller = FeedbackCanceller(self._rate, self._layout, self._latency)
                microphones = np.zeros((16, len(self._layout)), np.float32)
                canceller.cancel(microphones, out=microphones)
                canceller.played(canceller.shift(silence, out=silence))
        room = 0.0 if audiogram is not None else min(MOST_VOLUME_DB, max(levels.gain_cap_db - levels.trim_db, 0))
        self._wanted = _Fit(fitter, canceller, levels.ceiling, room)

    def begin(self, microphones: Audio) -> None:
        """Take up a new fitting, if any, and remove the feedback from `microphones` in place."""
        if self._wanted is not self._fit and self._leaving is None:
            self._fit, self._leaving = self._wanted, self._fit
            self._ramps[2] = 0 if self._leaving else 1
            self._limiter.ceiling = self._fit.ceiling
        if self._fit and self._fit.canceller:
            self._fit.canceller.cancel(microphones, out=microphones)

    def finish(self, ears: Audio, microphones: Audio, volume_db: float, tonal: bool, out: Audio) -> None:
        fit = self._fit
        assert fit is not None
        new = old = fit.fitter.process(ears, out=self._buffers[0, : len(ears)])
        if self._leaving:
            old = self._leaving.fitter.process(ears, out=self._buffers[1, : len(ears)])
        # NaN and minus infinity both mean silence.
        volume = 10 ** (min(volume_db, fit.most_volume_db) / 20) if volume_db > -200 else 0.0
        if self._ramps[0] < 0:
            self._ramps[0] = volume
        if self.restart and volume:
            # The fade goes on from the present level, so that there is no step.
            self._ramps[:2] = volume, min(1.0, self._ramps[1] * (self._ramps[0] / volume) ** 0.5)
            self.restart = False
        _scale(new, old, volume, self._rate, self._ramps)
        if self._ramps[2] == 1:
            self._leaving = None
        if fit.canceller:
            fit.canceller.shift(new, out=new)
        self.howl.process(new, microphones, fit.ceiling, tonal)
        self._limiter.process(new, out=out)
        if fit.canceller:
            fit.canceller.played(out)


@kernel
def _scale(new: Audio, old: Audio, volume: float, rate: int, ramps: Array) -> None:
    for frame in range(len(new)):
        ramps[0] = volume if abs(volume - ramps[0]) < 1e-5 else ramps[0] + (volume - ramps[0]) / (_GLIDE * rate)
        ramps[1] = min(1.0, ramps[1] + 1 / (_FADE_IN * rate))
        ramps[2] = min(1.0, ramps[2] + 1 / (_REFIT * rate))
        for ear in range(2):
            fitted = old[frame, ear] + ramps[2] * (new[frame, ear] - old[frame, ear])
            new[frame, ear] = ramps[0] * ramps[1] ** 2 * fitted
