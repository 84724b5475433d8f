"""From a method's estimate at 16 kHz to safe sound at the recording's rate."""

import numpy as np

from hearaid.arrays import RATE, Array, Audio
from hearaid.dsp.resampling import resample
from hearaid.dsp.stft import Stft

_GUARD_BLOCK = 512
_GUARD_RATIO = 4.0
"""The talker is part of what the microphones heard, so an estimate 12 dB above that is a fault."""
_GAIN_STFT = Stft(256, 128)


def guarded(estimate: Audio, heard: Audio) -> Audio:
    """A finite `estimate`, turned down wherever it is far louder than the sound `heard` at the ears."""
    allowed = _GUARD_RATIO * _with_neighbours(_block_peaks(heard)).max(axis=0)
    peaks = _block_peaks(estimate)
    if (peaks <= allowed).all():
        return estimate
    gains = np.divide(allowed, peaks, out=np.ones_like(peaks), where=peaks > allowed)
    centres = (np.arange(len(gains)) + 0.5) * _GUARD_BLOCK
    smooth = np.interp(np.arange(len(estimate)), centres, _with_neighbours(gains).min(axis=0))
    return (estimate * smooth[:, None]).astype(np.float32)


def _block_peaks(audio: Audio) -> Array:
    starts = np.arange(0, len(audio), _GUARD_BLOCK) * audio.shape[1]
    return np.maximum.reduceat(np.abs(audio).ravel(), starts).astype(np.float64)


def _with_neighbours(values: Array) -> Array:
    padded = np.pad(values, 1, "edge")
    return np.stack([padded[:-2], values, padded[2:]])


def at_length(audio: Audio, rate: int, samples: int) -> Audio:
    """16 kHz audio at `rate`, with exactly so many samples."""
    return audio if rate == RATE else resample(np.pad(audio, ((0, 4), (0, 0))), RATE, rate)[:samples]


def with_high_band(estimate: Audio, original: Audio, rate: int) -> Audio:
    """`estimate` at the rate of `original`, whose band above 8 kHz follows the gain that 4 to 8 kHz was given.

    Both ears share the gain, which keeps their level difference.
    """
    heard = resample(np.pad(original, ((0, rate // RATE + 1), (0, 0))), rate, RATE)[: len(estimate)]
    given, kept = (
        np.square(np.abs(_GAIN_STFT.forward(audio)[_GAIN_STFT.bins // 2 :]), dtype=np.float64).sum(axis=(0, 1))
        for audio in (heard, estimate)
    )
    gains = np.sqrt(np.divide(kept, given, out=np.ones_like(given), where=kept < given))
    gain = np.interp(np.arange(len(original)), np.arange(len(gains)) * _GAIN_STFT.hop * rate / RATE, gains)
    high = original - at_length(heard, rate, len(original))
    return at_length(estimate, rate, len(original)) + gain.astype(np.float32)[:, None] * high
