"""`hearaid.enhance`: the one call behind the command line, the window and Python."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from hearaid.array.layouts import LayoutChoice
from hearaid.arrays import Audio
from hearaid.audio.files import PathLike, open_audio
from hearaid.audio.full_scale import gathered, output_level, write_result
from hearaid.audio.resampled import at_rate
from hearaid.audio.source import ArraySource, Channels, Excerpt, Source, checked_rate
from hearaid.audio.spool import Spool
from hearaid.audio.writing import check_output
from hearaid.errors import InputError
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.levels import file_levels
from hearaid.fitting.reader import given_audiogram
from hearaid.methods.base import Monitor
from hearaid.methods.declaration import Declaration
from hearaid.metrics.turn_taking import TurnTaking
from hearaid.offline.amplifying import amplified, fitted
from hearaid.offline.job import Job, Sound, as_source, check_samples, make_job
from hearaid.offline.pipeline import Pipeline
from hearaid.offline.result import Result
from hearaid.scenes.contents import turn_taking_beside
from hearaid.settings.presets import Preset, settings_for
from hearaid.settings.schema import Settings
from hearaid.threads import without_blas_threads

__all__ = ["Result", "enhance"]


@without_blas_threads()
def enhance(
    mixture: Sound,
    rate: float | None = None,
    noise: Sound | None = None,
    method: str | Callable[..., Any] | Declaration | None = None,
    *,
    noise_span: tuple[float, float] | None = None,
    noise_rate: float | None = None,
    reference: Sound | None = None,
    turn_taking: TurnTaking | None = None,
    output: PathLike | None = None,
    force: bool = False,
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
    instead, in seconds. `reference`, the clean talker, only fills `Result.scores`, which leave out the fitting. They
    follow a conversation's `turn_taking`, which by default is that of the scene whose target file is the reference.
    With `output` the sound goes to that file, in constant memory. Only `force` replaces a file that is not as hearaid
    wrote it. Sound that would pass full scale is turned down as a whole.

    `method` (by default `auto`), `strength`, `direction`, `seed` and tables such as `ilrma={"iterations": 20}`
    override the preset. The method is a name, `MODULE:FUNCTION`, a function or a `Declaration`. `progress` gets the
    fraction done, and may raise `Cancelled`. `iteration` gets an iteration's number and estimate of the first piece,
    at 16 kHz. `views` fills `Result.views` and `Result.outputs`.

    Bad input raises `InputError` before the long work starts.
    """
    started = time.perf_counter()
    _check_kinds(full_scale_db, output=output, preset=preset, layout=layout, audiogram=audiogram)
    chosen = settings_for(preset, method=method, **settings)
    source = as_source(mixture, rate, "The recording")
    if rate is not None and checked_rate(rate, "The recording") != source.rate:
        raise InputError(f"The recording's file has the sample rate {source.rate}, not {rate}; leave the rate out.")
    calibration = None if noise is None else as_source(noise, noise_rate or source.rate, "The calibration")
    job = make_job(chosen, source, layout, calibration, noise_span)
    talker = None if reference is None else as_source(reference, source.rate, "The reference")
    clean = None if talker is None else reference_for(talker, job)
    if turn_taking is None and clean is not None and clean.paths:
        turn_taking = turn_taking_beside(clean.paths[0])
    levels, loss = file_levels(full_scale_db), given_audiogram(audiogram, listener)
    inputs = {"The recording": source, "The calibration": calibration, "The reference": clean}
    if output is not None:
        paths = [path for sound in inputs.values() if sound is not None for path in sound.paths]
        check_output(output, paths, 2 * job.samples, force)
    monitor = Monitor(progress or Monitor.progress, iteration, views)
    for name, sound in inputs.items():
        if sound is not None:
            check_samples(sound, name, lambda _: monitor.progress(0.0))

    pipeline = Pipeline(job, monitor)
    job, blocks, unfitted = pipeline.job, pipeline.blocks(), None
    clean = None if talker is None else reference_for(talker, job)  # The layout may have changed.
    if loss and clean is not None:
        unfitted = Spool(source.rate, 2).extend(blocks)
        blocks = unfitted.blocks()
    sound, gain = _collected(fitted(blocks, source.rate, loss, chosen.fitting, levels), job, output, force)
    level, said = output_level(gain, full_scale_db)
    report: dict[str, Any] = pipeline.report() | {"fitted": audiogram is not None, "output_full_scale_db": level}
    report["warnings"] += said + (loss.cautions if loss else [])
    elapsed = time.perf_counter() - started
    heard = Channels(job.mixture, pipeline.ears)
    scores = None if clean is None else scores_of(clean, heard, unfitted or sound, turn_taking)
    monitor.progress(1.0)
    amplify = partial(amplified, audiogram=loss, settings=chosen.fitting, levels=levels, gain=gain)
    plots = pipeline.views.views
    return Result(sound, job.layout, pipeline.ears, report, elapsed, scores, plots, pipeline.outputs, amplify)


def _check_kinds(full_scale_db: object, **named: object) -> None:
    if not isinstance(full_scale_db, Real):
        raise InputError(f"full_scale_db must be a number of dB SPL, not {type(full_scale_db).__name__}.")
    for name, value in named.items():
        if isinstance(value, Real | dict | list | tuple | np.ndarray):
            raise InputError(f"{name} must be a name or a file's path, not {type(value).__name__}.")


def _collected(blocks: Iterator[Audio], job: Job, output: PathLike | None, force: bool) -> tuple[Source, float]:
    """The blocks as one sound, and the gain that keeps it within full scale."""
    if output is None:
        audio, gain = gathered(blocks, job.samples)
        return ArraySource(audio, job.mixture.rate), gain
    gain = write_result(output, blocks, job.mixture.rate, job.samples, force)
    return open_audio(output), gain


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
def scores_of(clean: Any, heard: Any, enhanced: Any, talk: TurnTaking | None = None) -> dict[str, Any]:
    from hearaid.metrics.conversation import partner_levels
    from hearaid.metrics.measures import scored_part
    from hearaid.metrics.scores import score

    if talk:
        clean, heard, enhanced = (scored_part(sound, talk) for sound in (clean, heard, enhanced))
    before, after = asdict(score(clean, heard, rate=clean.rate)), asdict(score(clean, enhanced, heard, clean.rate))
    gain = {key: after[key] - value for key, value in before.items() if value is not None}
    if talk:
        before |= partner_levels(clean, heard, talk)
        after |= partner_levels(clean, enhanced, talk)
    return {"before": before, "after": after, "gain": gain}
