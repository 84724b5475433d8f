"""Making, scoring and saving the window's results."""

import secrets
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from hearaid.api import enhance, reference_for, scores_of
from hearaid.array.layouts import resolve_layout
from hearaid.arrays import RATE, Array, Audio
from hearaid.audio.clips import Clip, open_again
from hearaid.audio.full_scale import copy_result, output_level, write_result
from hearaid.audio.resampled import at_rate
from hearaid.audio.source import ArraySource, Channels, Excerpt, Source
from hearaid.audio.spectrogram import colour_scale, decibels
from hearaid.audio.writing import check_output
from hearaid.errors import InputError
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.levels import FULL_SCALE_DB, file_levels
from hearaid.metrics.measures import scored_part
from hearaid.metrics.scores import sdr, sdr_over_time
from hearaid.metrics.turn_taking import TurnTaking
from hearaid.offline.amplifying import fitted
from hearaid.offline.job import check_samples, make_job
from hearaid.offline.result import Result
from hearaid.settings.presets import load_settings
from hearaid.settings.schema import Settings
from hearaid.talkers.picture import History
from hearaid.talkers.sector import partner_prior
from hearaid.workbench.bench import warm_up
from hearaid.workbench.elsewhere import aligned
from hearaid.workbench.figures import figures
from hearaid.workbench.history_file import read_history, write_history
from hearaid.workbench.loading import track
from hearaid.workbench.results import Insight, ShownResult
from hearaid.workbench.session import SavedResult, Session
from hearaid.workbench.simulated import listened
from hearaid.workbench.variants import LIVE

Progress = Callable[[float], None]
_SCORING_SHARE = 0.1
_FOLLOWED = ("Direction", "Voices", "Beam")


def make_results(
    session: Session,
    variants: Sequence[Settings],
    folder: Path,
    timed: bool,
    progress: Progress,
    report: Callable[[ShownResult | tuple[str, str]], None],
) -> None:
    """Report a result for each of `variants`, or the method and the reason why it cannot run.

    Looking inside a method slows it, so a result is either `timed` or has an `Insight`.
    """
    source, clean = open_again(session.recording), _clean(session)
    options: dict[str, Any] = {
        "noise": open_again(session.calibration) if session.calibration else None,
        "noise_span": session.noise_span,
        "layout": session.layout,
    }
    share = 1 - _SCORING_SHARE * (clean is not None)
    for index, settings in enumerate(variants):
        file, steps = folder / f"{secrets.token_hex(6)}.wav", dict[int, Audio]()

        def advance(fraction: float, index: int = index) -> None:
            progress((index + share * fraction) / len(variants))

        try:
            if timed:
                warm_up(make_job(settings, source, **options))
            watch = None if timed or clean is None else steps.__setitem__
            result = enhance(
                source, preset=settings, output=file, progress=advance, iteration=watch, views=not timed, **options
            )
        except InputError as error:
            report((settings.method, str(error)))
            continue
        seconds = result.elapsed if timed else None
        saved = SavedResult(name="", file=file, settings=settings, report=result.report, seconds=seconds)
        made_from = (session.calibration, session.noise_span, session.layout, settings)
        insight = None if timed else _insight(result, settings, file, steps, clean, session.turns())
        if insight and insight.share is not None:
            write_history(path := file.with_suffix(".npz"), insight)
            saved = saved.model_copy(update={"history": path})
        report(replace(_assessed(session, saved, clean), insight=insight, made_from=made_from))


def make_live_results(
    session: Session,
    variants: Sequence[Settings],
    folder: Path,
    progress: Progress,
    report: Callable[[ShownResult | tuple[str, str]], None],
) -> None:
    """As `make_results`, on the simulated clock."""
    source, clean = open_again(session.recording), _clean(session)
    noise = open_again(session.calibration) if session.calibration else None
    for index, settings in enumerate(variants):

        def advance(fraction: float, index: int = index) -> None:
            progress((index + fraction) / len(variants))

        try:
            check_samples(source, "The recording")
            sound, _, said = listened(make_job(settings, source, session.layout, noise, session.noise_span), advance)
        except InputError as error:
            report((settings.method, str(error)))
            continue
        result = _kept(session, sound, folder, settings, {"live": True, "warnings": said}, clean)
        report(replace(result, made_from=(session.calibration, session.noise_span, session.layout, settings, LIVE)))


def result_from_file(session: Session, file: Path, folder: Path) -> ShownResult:
    """Sound that was made elsewhere, with its delay found and taken out."""
    job, clean = make_job(load_settings(), open_again(session.recording), session.layout), _clean(session)
    sound, delay, said = aligned(file, job, clean or Channels(job.mixture, job.layout.ears))
    found = {"source": file.name, "delay_ms": 1000 * delay / sound.rate, "warnings": said}
    return replace(_kept(session, sound, folder, load_settings(), found, clean), made_from=file)


def _kept(
    session: Session, sound: Source, folder: Path, settings: Settings, report: dict[str, Any], clean: Source | None
) -> ShownResult:
    file = folder / f"{secrets.token_hex(6)}.wav"
    copy_result(file, sound)
    return _assessed(session, SavedResult(name="", file=file, settings=settings, report=report), clean)


def assess(session: Session, stored: Sequence[SavedResult], progress: Progress) -> list[ShownResult]:
    """Results that exist already, scored against the session's reference."""
    clean, results = _clean(session), list[ShownResult]()
    for saved in stored:
        progress(len(results) / len(stored))
        results.append(
            replace(_assessed(session, saved, clean), insight=read_history(saved.history) if saved.history else None)
        )
    return results


def save_sound(
    clip: Clip, path: Path, session: Session, audiogram: Audiogram | None, progress: Progress
) -> tuple[Path, list[str]]:
    """Write a clip, through the session's fitting if there is an `audiogram`. Return the path and any warnings.

    The user has agreed to replace a file of that name.
    """
    check_output(path, session.files(), force=True)
    source = clip.open()

    def blocks() -> Iterator[Audio]:
        done = 0
        for block in source.blocks():
            progress(done / source.samples)
            done += len(block)
            yield block

    sound = fitted(blocks(), source.rate, audiogram, session.settings.fitting, file_levels())
    gain = write_result(path, sound, source.rate, source.samples, force=True)
    return path, output_level(gain, FULL_SCALE_DB)[1]


def _clean(session: Session) -> Source | None:
    if session.reference is None:
        return None
    job = make_job(load_settings(), open_again(session.recording), session.layout)
    clean = reference_for(open_again((session.reference,)), job)
    check_samples(clean, "The reference")
    return clean


def _assessed(session: Session, saved: SavedResult, clean: Source | None) -> ShownResult:
    layout = resolve_layout(session.layout, open_again(session.recording).channels)
    names, served = [microphone.name for microphone in layout.microphones], saved.report.get("ears")
    known = isinstance(served, list) and len(served) == 2 and all(name in names for name in served)
    before = Clip(session.recording, tuple(map(names.index, served) if known and served else layout.ears))
    after = Clip((saved.file,), delay=saved.delay)
    heard = before.open()
    heard = Excerpt(heard, 0, heard.samples if clean is None else clean.samples)
    output = at_rate(after.open(), heard.rate)
    if saved.report.get("live") or saved.report.get("source"):
        # Taking out its delay has left it shorter than the recording.
        heard = Excerpt(heard, 0, min(heard.samples, output.samples))
        clean = clean and Excerpt(clean, 0, heard.samples)
    output = Excerpt(output, 0, heard.samples)
    talk = session.turns()
    scores = None if clean is None else scores_of(clean, heard, output, talk)
    saved = saved.model_copy(update={"scores": scores})
    curves = () if clean is None else (_sdr_curve(clean, sound, talk) for sound in (heard, output))
    return ShownResult(saved, track(after), track(before), figures(heard, output, scores, saved.seconds), *curves)


def _sdr_curve(clean: Source, sound: Source, talk: TurnTaking | None) -> tuple[Array, Array]:
    reference = scored_part(clean, talk)
    times, values = sdr_over_time(cast(Array, reference), cast(Array, scored_part(sound, talk)), clean.rate)
    return reference.clock(times), values


def _insight(
    result: Result,
    settings: Settings,
    file: Path,
    steps: dict[int, Audio],
    clean: Source | None,
    talk: TurnTaking | None,
) -> Insight:
    iterations = None
    if steps and clean is not None:
        first_piece = scored_part(Excerpt(at_rate(clean, RATE), 0, len(next(iter(steps.values())))), talk).read()
        estimates = (scored_part(ArraySource(audio, RATE), talk).read() for audio in steps.values())
        iterations = np.array(list(steps)), np.array([sdr(first_piece, audio) for audio in estimates])
    outputs = [file.with_stem(f"{file.stem}-{number}") for number in range(len(result.outputs))]
    for path, audio in zip(outputs, result.outputs, strict=True):
        write_result(path, [audio], RATE, len(audio))
    views = result.views
    parts: dict[str, Array] = {
        name: decibels(np.square(views[name], dtype=float)) for name in ("low_rank", "sparse") if name in views
    }
    names = result.report.get("speech_gains") or result.report["used"]
    return Insight(
        iterations,
        parts,
        colour_scale(np.maximum.reduce(list(parts.values()))) if parts else Insight.parts_scale,
        dict(zip(names, views.get("gains", ()), strict=False)),
        tuple(track(Clip((path,))) for path in outputs),
        _history(result, settings),
        views.get("Talker's share"),
    )


def _history(result: Result, settings: Settings) -> History | None:
    if not all(name in result.views for name in _FOLLOWED):
        return None
    passed = partner_prior(settings, result.layout) > 0
    return History(result.report["seconds"], passed, *(result.views[name] for name in _FOLLOWED))
