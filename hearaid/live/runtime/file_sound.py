"""A recording that plays over and over in place of microphones."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hearaid.arrays import Audio
from hearaid.audio.files import open_audio
from hearaid.audio.resampled import at_rate
from hearaid.audio.source import Channels, Excerpt, Source
from hearaid.errors import InputError


class FileSound:
    def __init__(
        self, paths: Sequence[Path], noise: Sequence[Path] | tuple[float, float], reference: Path | None = None
    ) -> None:
        """Calibration hears `noise`: files of their own, or a span of the recording in seconds."""
        self._mixture = mixture = open_audio(paths)
        if isinstance(noise[0], Path):
            self._noise = at_rate(open_audio(noise), mixture.rate)  # type: ignore[arg-type]
        else:
            start, stop = (min(round(time * mixture.rate), mixture.samples) for time in noise)  # type: ignore[operator]
            self._noise = Excerpt(mixture, min(start, stop - 1), stop)
        if self._noise.channels != mixture.channels:
            raise InputError(f"The calibration has {self._noise.channels} channels, the recording {mixture.channels}.")
        self._reference = None
        if reference:
            clean = at_rate(open_audio(reference), mixture.rate)
            self._reference = Excerpt(Channels(clean, [0, clean.channels - 1]), 0, mixture.samples)
        self._position = self._noise_position = 0

    def read(self, frames: int, talker: bool = True) -> tuple[Audio, Audio | None]:
        target = np.zeros((frames, 2), np.float32) if self._reference is not None else None
        if not talker:
            self._noise_position += frames
            return _looped(self._noise, self._noise_position - frames, frames), target
        start, self._position = self._position, self._position + frames
        if self._reference is not None:
            target = _looped(self._reference, start, frames)
        return _looped(self._mixture, start, frames), target

    def update(self, change: Any) -> None:
        raise InputError("A file cannot be changed while it plays.")


def _looped(source: Source, start: int, frames: int) -> Audio:
    start %= source.samples
    if start + frames <= source.samples:
        return source.read(start, start + frames)
    head = source.read(0, min(frames, source.samples))
    return np.concatenate([source.read(start), np.resize(head, (start + frames - source.samples, source.channels))])
