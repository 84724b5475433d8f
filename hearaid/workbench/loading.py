"""Opening a recording, a scene or a session to look at, without loading any method."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from hearaid.array.layouts import LayoutNeeded, array_layout, list_layouts, resolve_layout
from hearaid.arrays import Array
from hearaid.audio.clips import Clip, open_again
from hearaid.audio.loudness import loudness
from hearaid.audio.overview import overview
from hearaid.audio.source import Source, Stacked
from hearaid.audio.spectrogram import colour_scale, spectrogram
from hearaid.offline.job import make_job
from hearaid.offline.preparation import prepare
from hearaid.scenes.contents import SCENE_FILE, scene_files
from hearaid.settings.presets import load_settings
from hearaid.workbench.playlist import Track
from hearaid.workbench.results import Opened, View, in_order
from hearaid.workbench.session import SESSION_FILE, Session, is_session, open_session

_SCALE_COLUMNS = 100


def track(clip: Clip) -> Track:
    return Track(clip, loudness(clip.open()))


def open_recording(paths: Sequence[Path]) -> Opened:
    """A session, a scene's folder, or the files of one recording."""
    first = paths[0]
    folder = first.parent if first.name in (SESSION_FILE, SCENE_FILE) else first
    if len(paths) == 1 and is_session(folder):
        return inspected(Opened(open_session(folder), folder.name, folder))
    if len(paths) == 1 and (scene := scene_files(folder)):
        session = Session(
            settings=load_settings(),
            recording=(scene.mixture,),
            calibration=(scene.calibration,),
            reference=scene.target,
            layout=resolve_layout(scene.layout, open_again((scene.mixture,)).channels) if scene.layout else None,
        )
        return inspected(Opened(session, folder.name))
    files = in_order(paths)
    # This comes first, to refuse too many files in its own words.
    open_again(files)
    title = files[0].name + (f" and {len(files) - 1} more" if len(files) > 1 else "")
    return inspected(Opened(Session(settings=load_settings(), recording=files), title))


def inspected(opened: Opened) -> Opened:
    """With the facts filled in. A layout or calibration that does not suit the recording is refused."""
    session = opened.session
    if not session.recording:
        return opened
    source = open_again(session.recording)
    try:
        layout = resolve_layout(session.layout, source.channels, source.paths)
    except LayoutNeeded:
        layout = None
    noise = open_again(session.calibration) if session.calibration else None
    job = make_job(load_settings(), source, layout or array_layout(source.channels), noise)
    notes = source.notes + (() if noise is None else noise.notes)
    if layout and session.layout is None and (line := _contradiction(source)):
        layout, notes = array_layout(source.channels), (*notes, line)
        job = replace(job, layout=layout)
    before = Clip(session.recording, tuple(job.layout.ears))
    parts = source.parts if isinstance(source, Stacked) else (source,)
    return replace(
        opened,
        session=session.model_copy(update={"layout": layout}),
        rate=source.rate,
        seconds=job.mixture.seconds,
        origins=tuple(part.paths[0].name for part in parts for _ in range(part.channels)),
        notes=notes,
        layouts=tuple(list_layouts(source.channels)),
        before=track(before),
        scale=colour_scale(spectrogram(before.open(), 0, job.mixture.seconds, _SCALE_COLUMNS)),
    )


def _contradiction(source: Source) -> str | None:
    """Why the default layout gives way to `array`, if it does."""
    job = make_job(load_settings(array={"align_phone": False}), source)
    # A sample that is not finite is refused later, by name.
    with np.errstate(all="ignore"):
        prepared = prepare(job, lambda: None)
    return None if prepared.job.layout == job.layout else prepared.notes[-1]


def look(
    waveform: Clip, clips: Sequence[Clip], span: tuple[float, float], columns: int, progress: Callable[[float], None]
) -> View:
    levels: dict[object, Array] = {}
    for index, clip in enumerate(clips):
        progress(index / len(clips))
        levels[clip] = _levels(clip, open_again(clip.paths), span, columns)
    return View(span, *_outline(waveform, open_again(waveform.paths), span, columns), levels)


# `files` is only part of the key: it is another object once a file has changed.
@lru_cache(maxsize=16)
def _levels(clip: Clip, files: Source, span: tuple[float, float], columns: int) -> Array:
    return spectrogram(clip.open(), *span, columns)


@lru_cache(maxsize=16)
def _outline(clip: Clip, files: Source, span: tuple[float, float], columns: int) -> tuple[Array, Array]:
    low, high = overview(clip.open(), round(span[0] * files.rate), round(span[1] * files.rate), columns)
    return low.min(axis=1), high.max(axis=1)
