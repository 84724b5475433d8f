"""Several methods on one recording."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from hearaid.audio.files import open_audio
from hearaid.audio.writing import check_output
from hearaid.errors import InputError
from hearaid.folders import numbered, portable
from hearaid.offline.job import files_of
from hearaid.workbench.bench import Bench, Progress, Scoring
from hearaid.workbench.recordings import Recording
from hearaid.workbench.table import Row
from hearaid.workbench.variants import Variant, variants_of


def compare(
    recording: Sequence[Path] | Recording,
    methods: Sequence[Any],
    folder: Path | None = None,
    *,
    scoring: Scoring | None = None,
    progress: Progress = lambda fraction: None,
    force: bool = False,
    **options: Any,
) -> tuple[list[Row], dict[str, Any]]:
    """Return a row for each method, and a report of what was read, with the warnings. `folder` keeps the sounds.

    `options` are keywords of `hearaid.enhance`. A method that cannot take this recording gets a row that says why.
    """
    if not isinstance(recording, Recording):
        recording = Recording(files_of(recording)[0].name, tuple(files_of(recording)))
    recording, variants = recording.given(options), variants_of(methods)
    outputs = {name: folder / f"{stem}.wav" for name, stem in stems_of(variants).items()} if folder else {}
    for output in outputs.values():
        check_output(output, inputs_of(recording, variants), force=force)
    bench, rows = bench_for(recording, scoring or Scoring(), variants), []
    for index, variant in enumerate(variants):

        def advance(fraction: float, index: int = index) -> None:
            progress((index + fraction) / len(variants))

        rows.append(bench.row(variant, outputs.get(variant.name), advance, force))
    if all(row.error for row in rows):
        raise InputError(rows[0].error)
    return ([bench.unprocessed()] if bench.scored else []) + rows, bench.about() | {"warnings": warnings_of(rows)}


def bench_for(recording: Recording, scoring: Scoring, variants: Sequence[Variant]) -> Bench:
    """The unprocessed sound is fitted if ours is, to compare like with like."""
    return Bench(recording, scoring, fit_unprocessed=not all(variant.made for variant in variants))


def stems_of(variants: Sequence[Variant]) -> dict[str, str]:
    """What each method's sound is kept as. No two are the same, even where case does not count."""
    stems: dict[str, str] = {}
    for name in (variant.name for variant in variants if not variant.made):
        taken = {stem.casefold() for stem in stems.values()}
        stems[name] = next(stem for stem in numbered(portable(name)) if stem.casefold() not in taken)
    return stems


def inputs_of(recording: Recording, variants: Sequence[Variant] = ()) -> list[Path]:
    named = (recording.keywords.get(key) for key in ("noise", "reference", "audiogram", "layout", "preset"))
    files = [*recording.files, *(file for each in named for file in files_of(each))]
    return [file for file in (*files, *(variant.made for variant in variants if variant.made)) if file.is_file()]


def warnings_of(rows: Sequence[Row]) -> list[str]:
    """A warning that not every method gave starts with the method's name."""
    ran = [row for row in rows if not row.error]
    lines = [
        line if all(line in other.warnings for other in ran) else f"{row.name}: {line}"
        for row in ran
        for line in row.warnings
    ]
    return list(dict.fromkeys(lines))


def usual_methods(recording: Recording) -> list[str]:
    """The default method and the best of each paper that can take this recording."""
    with suppress(InputError):  # A bad file is reported when it is run.
        if open_audio(recording.files).channels == 1:
            return ["auto", "rnmf"]
    calibrated = recording.keywords.get("noise") or recording.keywords.get("noise_span")
    return ["auto", "bs-ilrma+rcscme" if calibrated else "ilrma+rcscme", "rntf"]
