"""What the learner knows of the noise: the calibration, the latest pauses, and how far the level has moved since."""

from collections import deque

import numpy as np
from scipy.ndimage import uniform_filter1d

from hearaid.arrays import RATE, Array, Audio, Spectra
from hearaid.live.moments import STFT, Moments, mismatched

_KEPT = 2 * RATE
_LONGEST = 4 * RATE
_SHORTEST = RATE // 2
_RENEWAL = RATE
"""Pauses join the sample in lots of this length, since the method starts afresh with each new sample."""
_LASTING = 4
_STEADY_DB = 3.0
"""A crowd's level wanders by this much, and a talker's reverberation adds as much, without any real change."""


class NoiseModel:
    def __init__(self, calibration: Audio | None) -> None:
        self._calibration = None if calibration is None else np.array(calibration[-_LONGEST:], np.float32)
        self._pauses: list[Audio] = []
        self._waiting = 0
        self._floors: deque[Array] = deque([np.ones(STFT.bins)], maxlen=_LASTING)
        self._sample = self._calibration
        self._known: dict[tuple[int, ...], tuple[Audio, Array, Array] | None] = {}

    def add_pause(self, audio: Audio) -> None:
        """The calibration always stays, so that a talker once mistaken for noise is not lost for good."""
        self._pauses = [np.concatenate([*self._pauses, audio])[-_KEPT:]]
        self._waiting += len(audio)
        if self._waiting >= _RENEWAL and self._calibration is not None:
            self._sample = np.concatenate([self._calibration[-_KEPT:], *self._pauses])
            self._waiting, self._known = 0, {}
            self._floors.append(np.ones(STFT.bins))

    def _on(self, channels: list[int]) -> tuple[Audio, Array, Array] | None:
        if tuple(channels) not in self._known:
            self._known[tuple(channels)] = None
            if self._sample is not None:
                sample = self._sample[:, channels]
                sample = sample[np.isfinite(sample).all(axis=1) & sample.any(axis=1)]
                if len(sample) >= _SHORTEST:
                    spectra = STFT.forward(sample)
                    self._known[tuple(channels)] = sample, mismatched(Moments.of(spectra).covariance), _floor(spectra)
        return self._known[tuple(channels)]

    def sample(self, channels: list[int]) -> Audio | None:
        """The noise alone at these microphones, if it was ever heard there. It is the same object until it changes."""
        known = self._on(channels)
        return known[0] if known else None

    def covariance(self, channels: list[int], window: Spectra) -> Array:
        """The noise's covariance as it is now. `window` is the latest sound at the same microphones."""
        known = self._on(channels)
        if known is None:
            levels = np.log(abs(window[::8]) + 1e-20).mean(axis=(0, 1))
            return mismatched(Moments.of(window[:, :, levels <= np.quantile(levels, 0.3)]).covariance)
        # Unbroken speech raises the floor too, so a rise counts only once it has lasted.
        self._floors.append(_floor(window) / known[2])
        drift_db = 10 * np.log10(np.min(self._floors, axis=0))
        drift_db -= np.clip(drift_db, -_STEADY_DB, _STEADY_DB)
        return known[1] * 10 ** (drift_db[:, None, None] / 10)


def _floor(spectra: Spectra) -> Array:
    """The power in each bin's quieter frames, which speech hardly raises."""
    power = np.square(abs(spectra[:, :4, 2:-2]), dtype=np.float64).mean(axis=1)
    return np.exp(uniform_filter1d(np.log(np.quantile(power, 0.07, axis=1) + 1e-30), 17))
