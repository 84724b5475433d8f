"""Sound that is read a span at a time, so that its length does not matter."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from hearaid.arrays import Audio
from hearaid.errors import InputError

MAX_CHANNELS = 16
MIN_RATE, MAX_RATE = 8000, 192000


class Source(ABC):
    """Holds no position and no open file, so any thread may read it."""

    rate: int
    channels: int
    samples: int
    paths: tuple[Path, ...] = ()
    """The files behind it."""
    notes: tuple[str, ...] = ()
    """What the user should know about how it was read."""
    bounded = False
    """Whether its format cannot hold a NaN, which saves the search for one."""

    @property
    def seconds(self) -> float:
        return self.samples / self.rate

    @abstractmethod
    def _read(self, start: int, stop: int) -> Audio:
        """A span that is not empty and lies inside the sound."""

    def read(self, start: int = 0, stop: int | None = None) -> Audio:
        """Samples `start` to `stop`, with zeros outside the sound. Do not write to the result."""
        stop = self.samples if stop is None else stop
        first, last = max(start, 0), min(stop, self.samples)
        if first >= last:
            return np.zeros((max(stop - start, 0), self.channels), np.float32)
        audio = self._read(first, last)
        return audio if (first, last) == (start, stop) else np.pad(audio, ((first - start, stop - last), (0, 0)))

    def __len__(self) -> int:
        return self.samples

    def __getitem__(self, span: slice) -> Audio:
        return self.read(*span.indices(self.samples)[:2])

    def _inherit(self, *sources: "Source") -> None:
        self.paths = tuple(path for source in sources for path in source.paths)
        self.notes = tuple(note for source in sources for note in source.notes)
        self.bounded = all(source.bounded for source in sources)

    def blocks(self, size: int = 1 << 17) -> Iterator[Audio]:
        for start in range(0, self.samples, size):
            yield self.read(start, min(start + size, self.samples))


class ArraySource(Source):
    """An array of (samples, channels), or of samples alone. Integers are PCM, whose full scale becomes 1."""

    def __init__(self, audio: ArrayLike, rate: float, name: str = "The recording") -> None:
        try:
            array = np.asarray(audio)
        except ValueError as error:
            raise InputError(f"{name} has rows of different lengths.") from error
        if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
            raise InputError(
                f"{name} must be real numbers shaped (samples, channels), not {array.dtype} shaped {array.shape}."
            )
        if array.dtype.kind != "f" and array.dtype.itemsize > 4:
            raise InputError(f"{name} is {array.dtype}, which has no usual full scale; pass floats, int16 or int32.")
        self._array = array[:, None] if array.ndim == 1 else array
        self.samples, self.channels = self._array.shape
        if self.samples and self.channels > max(self.samples, MAX_CHANNELS):
            raise InputError(f"{name} is shaped {array.shape}, which looks transposed: pass (samples, channels).")
        self.rate = checked_rate(rate, name)
        check_size(self, name)

    def _read(self, start: int, stop: int) -> Audio:
        span = self._array[start:stop]
        if span.dtype.kind == "f":
            with np.errstate(over="ignore"):  # The check for non-finite samples reports it.
                return np.ascontiguousarray(span, np.float32)
        half = 2.0 ** (8 * span.dtype.itemsize - 1)
        return np.ascontiguousarray(span / half - (span.dtype.kind == "u"), np.float32)


class Stacked(Source):
    """Sources of one rate side by side. Each keeps its own length."""

    def __init__(self, parts: Sequence[Source]) -> None:
        self.parts = tuple(parts)
        self.rate = parts[0].rate
        self.channels = sum(part.channels for part in parts)
        self.samples = max(part.samples for part in parts)
        self._inherit(*parts)

    def _read(self, start: int, stop: int) -> Audio:
        return np.hstack([part.read(start, stop) for part in self.parts])


class Excerpt(Source):
    """Samples `start` to `stop` of another source."""

    def __init__(self, source: Source, start: int, stop: int) -> None:
        self._source, self._start = source, start
        self.rate, self.channels, self.samples = source.rate, source.channels, stop - start
        self._inherit(source)

    def _read(self, start: int, stop: int) -> Audio:
        return self._source.read(self._start + start, self._start + stop)


class Channels(Source):
    """Some channels of another source."""

    def __init__(self, source: Source, channels: Sequence[int]) -> None:
        self._source, self._channels = source, list(channels)
        self.rate, self.channels, self.samples = source.rate, len(channels), source.samples
        self._inherit(source)

    def _read(self, start: int, stop: int) -> Audio:
        return select(self._source.read(start, stop), self._channels)


class Scaled(Source):
    """Another source times one gain, or one for each channel."""

    def __init__(self, source: Source, gain: ArrayLike) -> None:
        self._source, self._gain = source, np.asarray(gain, np.float32)
        self.rate, self.channels, self.samples = source.rate, source.channels, source.samples
        self._inherit(source)

    def _read(self, start: int, stop: int) -> Audio:
        return self._source.read(start, stop) * self._gain


def select(audio: Audio, channels: Sequence[int]) -> Audio:
    """`audio[:, channels]` with samples still outermost, and without a copy if that is all of it."""
    if list(channels) == list(range(audio.shape[1])):
        return audio
    chosen = np.empty((len(audio), len(channels)), audio.dtype)
    for column, channel in enumerate(channels):
        chosen[:, column] = audio[:, channel]
    return chosen


def checked_rate(rate: object, name: str) -> int:
    if not isinstance(rate, int | float | np.integer | np.floating):
        raise InputError(f"{name}'s sample rate must be a number, not {type(rate).__name__}.")
    if not MIN_RATE <= rate <= MAX_RATE or rate % 1:
        raise InputError(f"{name} has the sample rate {rate}; whole numbers from {MIN_RATE} to {MAX_RATE} Hz work.")
    return int(rate)


def check_size(source: Source, name: str) -> None:
    if not source.samples or not source.channels:
        raise InputError(f"{name} is empty: it holds no samples.")
    if source.channels > MAX_CHANNELS:
        raise InputError(f"{name} has {source.channels} channels; at most {MAX_CHANNELS} work.")
