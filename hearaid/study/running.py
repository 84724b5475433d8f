"""Every scene through every variant. Running it again resumes it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from hearaid.audio.writing import check_output
from hearaid.errors import Cancelled, InputError
from hearaid.folders import make_folder
from hearaid.study import kept
from hearaid.study.pool import in_parallel
from hearaid.workbench.bench import Bench, Progress, Scoring
from hearaid.workbench.compare import bench_for, inputs_of, stems_of
from hearaid.workbench.recordings import Recording
from hearaid.workbench.table import UNPROCESSED, Row
from hearaid.workbench.variants import Variant


@dataclass(frozen=True)
class _Scene:
    """What is left to do for one scene."""

    recording: Recording
    variants: Sequence[Variant]
    scoring: Scoring
    wanted: dict[str, tuple[str, Path | None]]
    """For each row's name, the key that it is kept under and the file for its sound."""
    force: bool


def run_study(
    recordings: Sequence[Recording],
    variants: Sequence[Variant],
    scoring: Scoring,
    folder: Path | None = None,
    *,
    progress: Progress = lambda fraction: None,
    workers: int | None = None,
    force: bool = False,
) -> list[Row]:
    """A row for each scene and variant, after the scene's unprocessed one. `folder` keeps METHOD/SCENE.wav.

    A row that is up to date is not made again, and one that fails says why. `progress` may raise `Cancelled`.
    """
    kept.forget_old()
    stems, names = stems_of(variants), [UNPROCESSED, *(variant.name for variant in variants)]
    keys, rows, todo = kept.Keys(variants, scoring), dict[tuple[int, str], Row](), dict[int, _Scene]()
    for index, recording in enumerate(recordings):
        progress(0.0)
        wanted = {}
        for name, key in keys.of(recording).items():
            file = (folder / stems[name] / f"{recording.stem}.wav").absolute() if folder and name in stems else None
            if row := kept.recall(key, file):
                rows[index, name] = replace(row, name=name, scene=recording.name, conditions=recording.conditions)
            else:
                wanted[name] = key, file
        if wanted:
            todo[index] = _Scene(recording, variants, scoring, wanted, force)
    with closing(in_parallel(_rows, list(todo.values()), progress, workers)) as outcomes:
        places = list(todo)
        for place, found in outcomes:
            scene = todo[index := places[place]]
            if isinstance(found, str):
                found = [scene.recording.row(name, error=found) for name in scene.wanted if name != UNPROCESSED]
            rows |= {(index, row.name): row for row in found}
    return [rows[index, name] for index in range(len(recordings)) for name in names if (index, name) in rows]


def _rows(scene: _Scene, progress: Progress) -> list[Row] | str:
    """The rows, or why the scene has none."""
    try:
        rows = []
        for row in _made(scene, bench_for(scene.recording, scene.scoring, scene.variants), progress):
            if not row.error:
                kept.keep(scene.wanted[row.name][0], row)
            rows.append(row)
        return rows
    except Cancelled:
        raise
    except Exception as error:
        return _said(error)


def _made(scene: _Scene, bench: Bench, progress: Progress) -> Iterator[Row]:
    variants = [variant for variant in scene.variants if variant.name in scene.wanted]
    if UNPROCESSED in scene.wanted and bench.scored:
        yield bench.unprocessed()
    for index, variant in enumerate(variants):

        def advance(fraction: float, index: int = index) -> None:
            progress((index + fraction) / len(variants))

        try:
            if file := scene.wanted[variant.name][1]:
                make_folder(file.parent)
                check_output(file, inputs_of(scene.recording), force=scene.force)
            row = bench.row(variant, file, advance, scene.force)
        except Cancelled:
            raise
        except Exception as error:
            row = scene.recording.row(variant.name, error=_said(error))
        yield row


def _said(error: Exception) -> str:
    return str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"
