"""A recording with all that is needed to enhance it, checked before the long work starts."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from hearaid.array.layout import Layout
from hearaid.array.layouts import LayoutChoice, clarity_layout, resolve_layout
from hearaid.audio.files import PathLike, open_audio
from hearaid.audio.source import ArraySource, Source, Stacked
from hearaid.errors import InputError
from hearaid.methods.adapters import parameters_of
from hearaid.methods.registry import declared
from hearaid.settings.schema import Settings

Sound: TypeAlias = ArrayLike | Source | PathLike | Sequence[PathLike]

_LARGEST_SAMPLE = 1e12
"""Powers are summed in single precision."""


@dataclass(frozen=True)
class Job:
    settings: Settings
    mixture: Source
    samples: int
    """The recording's length. A phone's own file may run on past it."""
    layout: Layout
    noise: Source | None = None
    noise_span: tuple[float, float] | None = None
    layout_assumed: bool = False
    """Whether the layout is only the default for so many channels."""

    @property
    def seconds(self) -> float:
        return self.samples / self.mixture.rate


def files_of(sound: Sound | None) -> list[Path]:
    """The files that a sound is given as, if it is."""
    if isinstance(sound, Source):
        return list(sound.paths)
    given: Sequence[Any] = sound if isinstance(sound, list | tuple) else [sound]
    return list(map(Path, given)) if all(isinstance(path, str | os.PathLike) for path in given) else []


def as_source(sound: Sound, rate: float | None, name: str) -> Source:
    """An array at `rate`, or one or more files, which have their own."""
    if isinstance(sound, Source):
        return sound
    if files := files_of(sound):
        return open_audio(files)
    if rate is None:
        raise InputError(f"{name} is an array, so its sample rate must be given.")
    return ArraySource(sound, rate, name)  # type: ignore[arg-type]


def make_job(
    settings: Settings,
    mixture: Source,
    layout: LayoutChoice = None,
    noise: Source | None = None,
    noise_span: tuple[float, float] | None = None,
) -> Job:
    declaration = declared(settings.method)
    parameters_of(declaration, settings)
    if mixture.channels == 1 < declaration.microphones:
        raise InputError(f"{settings.method} needs several microphones, but the recording is mono; use rnmf or auto.")
    assumed = layout is None and not clarity_layout(mixture.paths, mixture.channels)
    layout = resolve_layout(layout, mixture.channels, mixture.paths)
    if needed := declaration.unmet(layout):
        raise InputError(f"{settings.method} needs {needed}, which the layout {layout.name} lacks.")
    samples = ears_length(mixture, layout)
    if noise is not None and noise_span is not None:
        raise InputError("Give the calibration as a recording or as a span, not both.")
    if noise is not None:
        _check_calibration(noise.channels, noise.seconds, mixture)
        named = [clarity_layout(sound.paths, sound.channels) for sound in (mixture, noise)]
        if all(named) and named[0] != named[1]:
            raise InputError("Give the calibration's _CH files in the same order as the recording's.")
    elif noise_span is not None:
        noise_span = _checked_span(noise_span, samples / mixture.rate)
        _check_calibration(mixture.channels, noise_span[1] - noise_span[0], mixture)
    elif declaration.calibration:
        raise InputError(f"{settings.method} needs a calibration: give the noise alone with --noise or --noise-span.")
    return Job(settings, mixture, samples, layout, noise, noise_span, assumed)


def ears_length(source: Source, layout: Layout) -> int:
    """Of several files, those of the front microphones set the length."""
    if not isinstance(source, Stacked):
        return source.samples
    lengths = np.repeat([part.samples for part in source.parts], [part.channels for part in source.parts])
    return int(lengths[layout.ears].max())


def shortest_calibration(channels: int) -> float:
    """In seconds. A covariance needs more frames than channels."""
    return max(0.1, 0.04 * channels)


def _check_calibration(channels: int, seconds: float, mixture: Source) -> None:
    if channels != mixture.channels:
        raise InputError(
            f"The calibration has {channels} channel{'s' * (channels != 1)} but the recording has {mixture.channels};"
            " they must come from the same microphones."
        )
    least = shortest_calibration(channels)
    if round(seconds, 6) < round(least, 6):
        raise InputError(
            f"The calibration is too short: it lasts {seconds:.2f} s, and {channels} channels need {least:.2f} s"
            " (2 s is usual)."
        )


def _checked_span(span: tuple[float, float], seconds: float) -> tuple[float, float]:
    try:
        start, end = map(float, span)
    except (TypeError, ValueError):
        raise InputError(f"The noise span must be (start, end) in seconds, not {span!r}.") from None
    # The length is shown rounded to a hundredth, and may be typed back so.
    if not 0 <= start < end <= seconds + 0.01:
        raise InputError(f"The noise span {start:g}:{end:g} must run forwards within 0:{seconds:.2f} s.")
    return start, min(end, seconds)


def check_samples(source: Source, name: str, progress: Callable[[float], None] = lambda fraction: None) -> None:
    """Refuse samples that are not finite, or too large to square."""
    if source.bounded:
        return
    start = 0
    for block in source.blocks():
        progress(start / source.samples)
        if not (block.min() >= -_LARGEST_SAMPLE and block.max() <= _LARGEST_SAMPLE):
            sample, channel = np.argwhere(~(np.abs(block) <= _LARGEST_SAMPLE))[0]
            what = "NaN (not a number)" if math.isnan(block[sample, channel]) else "infinite or absurdly large"
            raise InputError(
                f"{name} has samples that are {what}, first in channel {channel + 1}"
                f" at {(start + sample) / source.rate:.3f} s."
            )
        start += len(block)
