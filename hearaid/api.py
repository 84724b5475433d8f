"""`hearaid.enhance`: the one call behind the command line, the window and Python."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from numbers import Real
from typing import Any

import numpy as np

from hearaid.array.layouts import LayoutChoice
from hearaid.arrays import Audio
from hearaid.audio.files import PathLike, open_audio
from hearaid.audio.resampling import at_rate
from hearaid.audio.source import ArraySource, Channels, Excerpt, Source, checked_rate
from hearaid.audio.writing import audio_writer, check_output, clips
from hearaid.errors import InputError
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.levels import file_levels
from hearaid.fitting.reader import given_audiogram
from hearaid.methods.base import Monitor
from hearaid.offline.job import Job, Sound, as_source, check_samples, make_job
from hearaid.offline.pipeline import Pipeline
from hearaid.offline.result import Result
from hearaid.settings.presets import Preset, changed, load_settings
from hearaid.settings.schema import Settings
from hearaid.threads import without_blas_threads

__all__ = ["Result", "enhance"]


@without_blas_threads()
def enhance(
    mixture: Sound,
    rate: float | None = None,
    noise: Sound | None = None,
    method: str | None = None,
    *,
    noise_span: tuple[float, float] | None = None,
    noise_rate: float | None = None,
    reference: Sound | None = None,
    output: PathLike | None = None,
    preset: Preset | Settings | None = None,
    layout: LayoutChoice = None,
    audiogram: PathLike | Audiogram | None = None,
    listener: str | None = None,
    full_scale_db: float = 100.0,
    progress: Callable[[float], None] | None = None,
    iteration: Callable[[int, Audio], None] | None = None,
    views: bool = False,
    **settings: Any,
) -> Result:
    """Bring out the talker in a recording, and return them in stereo with its rate, length and timing.

    `mixture`, `noise` and `reference` are arrays of (samples, channels) at `rate`, or files: a path, or a list of
    paths that are the channels in order. `noise` is the calibration, and `noise_span` takes it from the recording
    instead, in seconds. `reference`, the clean talker, only fills `Result.scores`. With `output` the sound is
    written to that file as it is made, in constant memory.

    `method` (by default `auto`), `strength`, `direction`, `seed` and tables such as `ilrma={"iterations": 20}`
    override the preset. `progress` gets the fraction done, and may raise `Cancelled`. `iteration` gets an iteration's
    number and estimate of the first piece, at 16 kHz. `views` fills `Result.views` and `Result.outputs`.

    Bad input raises `InputError` before the long work starts.
    """
    started = time.perf_counter()
    _check_kinds(full_scale_db, output=output, preset=preset, layout=layout, audiogram=audiogram)
    changes = {key: value for key, value in {"method": method, **settings}.items() if value is not None}
    chosen = changed(preset, **changes) if isinstance(preset, Settings) else load_settings(preset, **changes)
    source = as_source(mixture, rate, "The recording")
    if rate is not None and checked_rate(rate, "The recording") != source.rate:
        raise InputError(f"The recording's file has the sample rate {source.rate}, not {rate}; leave the rate out.")
    calibration = None if noise is None else as_source(noise, noise_rate or source.rate, "The calibration")
    job = make_job(chosen, source, layout, calibration, noise_span)
    clean = None if reference is None else reference_for(as_source(reference, source.rate, "The reference"), job)
    fit = _fitter(job, audiogram, listener, full_scale_db)
    inputs = {"The recording": source, "The calibration": calibration, "The reference": clean}
    if output is not None:
        check_output(output, (path for sound in inputs.values() if sound is not None for path in sound.paths))
    monitor = Monitor(progress or Monitor.progress, iteration, views)
    for name, sound in inputs.items():
        if sound is not None:
            check_samples(sound, name, lambda _: monitor.progress(0.0))

    pipeline = Pipeline(job, monitor)
    sound, clipped = _collected(map(fit, pipeline.blocks()), job, output)
    report: dict[str, Any] = pipeline.report() | {"fitted": audiogram is not None}
    if clipped:
        report["warnings"].append("The output passes full scale and was clipped; a .wav file would hold it all.")
    elapsed = time.perf_counter() - started
    scores = None if clean is None else scores_of(clean, Channels(job.mixture, pipeline.ears), sound)
    monitor.progress(1.0)
    return Result(sound, job.layout, pipeline.ears, report, elapsed, scores, pipeline.views.views, pipeline.outputs)


def _check_kinds(full_scale_db: object, **named: object) -> None:
    if not isinstance(full_scale_db, Real):
        raise InputError(f"full_scale_db must be a number of dB SPL, not {type(full_scale_db).__name__}.")
    for name, value in named.items():
        if isinstance(value, Real | dict | list | tuple | np.ndarray):
            raise InputError(f"{name} must be a name or a file's path, not {type(value).__name__}.")


def _fitter(
    job: Job, audiogram: PathLike | Audiogram | None, listener: str | None, full_scale_db: float
) -> Callable[[Audio], Audio]:
    levels = file_levels(full_scale_db)
    if (loss := given_audiogram(audiogram, listener)) is None:
        return lambda block: block
    from hearaid.fitting.fitter import Fitter

    return Fitter(job.mixture.rate, loss, job.settings.fitting, levels).process


def _collected(blocks: Iterator[Audio], job: Job, output: PathLike | None) -> tuple[Source, bool]:
    """The blocks as one sound, and whether its file clipped them."""
    if output is None:
        audio, start = np.empty((job.samples, 2), np.float32), 0
        for block in blocks:
            audio[start : start + len(block)] = block
            start += len(block)
        return ArraySource(audio, job.mixture.rate), False
    clipped = False
    with audio_writer(output, job.mixture.rate, 2, job.samples) as write:
        for block in blocks:
            clipped |= clips(output, block)
            write(block)
    return open_audio(output), clipped


def reference_for(clean: Source, job: Job) -> Source:
    """The clean talker at the ears, with the recording's rate and length."""
    mixture = job.mixture
    if clean.channels not in (1, 2, mixture.channels):
        raise InputError(
            f"The reference has {clean.channels} channels; give the left and right ear, one channel,"
            f" or the recording's {mixture.channels}."
        )
    if abs(clean.seconds - job.seconds) > 0.5:
        raise InputError(f"The reference lasts {clean.seconds:.2f} s but the recording {job.seconds:.2f} s.")
    ears = job.layout.ears if clean.channels > 2 else [0, clean.channels - 1]
    return Excerpt(at_rate(Channels(clean, ears), mixture.rate), 0, job.samples)


@without_blas_threads()
def scores_of(clean: Any, heard: Any, enhanced: Any) -> dict[str, Any]:
    from hearaid.metrics.scores import score

    before, after = asdict(score(clean, heard, rate=clean.rate)), asdict(score(clean, enhanced, heard, clean.rate))
    gain = {key: after[key] - value for key, value in before.items() if value is not None}
    return {"before": before, "after": after, "gain": gain}
