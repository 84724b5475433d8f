"""From sound to the magnitudes that the model is fitted to, and back: section IV-B."""

from functools import partial
from typing import NamedTuple

import numpy as np

from hearaid.arrays import Array, Audio, Spectra
from hearaid.dsp.stft import Stft
from hearaid.methods.rntf.gamma import kernel
from hearaid.threads import spread

STFT = Stft(1024, 160)
_BLOCK, _MARGIN = 128, 4
"""Frames transformed together, few enough to stay in the cache, and the frames that half a window spans."""
_SINGLE = np.finfo(np.float32)


class Spectrogram(NamedTuple):
    """Both arrays are in multiples of `unit`, so that single precision serves at any level."""

    magnitudes: Array
    """(bins, channels, frames)."""
    spectra: Spectra
    unit: float


def analyse(audio: Audio, inputs: list[int], heard: list[int], smoothing: bool) -> Spectrogram:
    """The magnitudes of the channels `inputs`, and the spectra of those at the places `heard` in that list."""
    unit = float(max(audio.max(initial=0), -audio.min(initial=0)))
    unit = unit if unit > _SINGLE.tiny else 1.0
    frames = STFT.frames(len(audio))
    magnitudes = np.empty((STFT.bins, len(inputs), frames), np.float32)
    spectra = np.empty((STFT.bins, len(heard), frames), np.complex64)

    def transform(start: int, stop: int) -> None:
        for first in range(start * _BLOCK, stop * _BLOCK, _BLOCK):
            lead, last = min(first, _MARGIN), min(first + _BLOCK, frames)
            block = (
                np.ascontiguousarray(audio[(first - lead) * STFT.hop : (last + _MARGIN) * STFT.hop].T[inputs]) / unit
            )
            for place, signal in enumerate(block):
                spectrum = STFT.forward(signal[:, None])[:, 0, lead : lead + last - first]
                np.abs(spectrum, out=magnitudes[:, place, first:last])
                if place in heard:
                    spectra[:, heard.index(place), first:last] = spectrum

    spread(transform, -(-frames // _BLOCK))
    if smoothing:
        spread(partial(_smooth, magnitudes), len(inputs))
    return Spectrogram(magnitudes, spectra, unit)


def smoothed(magnitudes: Array) -> Array:
    """(41), the mean over 3 bins and 3 frames of (bins, channels, frames). The edges are repeated."""
    result = np.array(magnitudes, np.float32, order="C")
    spread(partial(_smooth, result), result.shape[1])
    return result


def wiener(spectrogram: Spectrogram, speech: Array, noise: Array, samples: int, floor: float = 0) -> Audio:
    """The heard channels after the mask S² / (S² + L²), or `floor` where that is more."""
    audio = np.empty((samples, speech.shape[1]), np.float32)
    limit = float(_SINGLE.max) / 2 / max(spectrogram.unit, 1)
    step = _BLOCK * STFT.hop

    def transform(start: int, stop: int) -> None:
        for first in range(start * _BLOCK, stop * _BLOCK, _BLOCK):
            lead = min(first, _MARGIN)
            frames = np.s_[:, :, first - lead : first + _BLOCK + _MARGIN]
            power = speech[frames] ** 2
            mask = np.maximum(power / (power + noise[frames] ** 2 + _SINGLE.tiny), floor)
            out = audio[first * STFT.hop :][:step]
            filtered = STFT.inverse(spectrogram.spectra[frames] * mask, lead * STFT.hop + len(out))[lead * STFT.hop :]
            np.multiply(filtered.clip(-limit, limit), spectrogram.unit, out=out)

    spread(transform, -(-samples // step))
    return audio


@kernel
def _smooth(magnitudes: Array, start: int, stop: int) -> None:
    bins, _, frames = magnitudes.shape
    below, summed = np.empty(frames, np.float32), np.empty(frames + 2, np.float32)
    for m in range(start, stop):
        for t in range(frames):
            below[t] = magnitudes[0, m, t]
        for f in range(bins):
            row, above = magnitudes[f, m], magnitudes[min(f + 1, bins - 1), m]
            for t in range(frames):
                summed[t + 1] = below[t] + row[t] + above[t]
                below[t] = row[t]
            summed[0], summed[frames + 1] = summed[1], summed[frames]
            for t in range(frames):
                row[t] = (summed[t] + summed[t + 1] + summed[t + 2]) * np.float32(1 / 9)
