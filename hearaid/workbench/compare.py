"""Several methods on one recording."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from hearaid.api import enhance
from hearaid.arrays import Array
from hearaid.audio.files import open_audio
from hearaid.audio.source import Channels, Excerpt, Source
from hearaid.audio.writing import check_output
from hearaid.errors import InputError
from hearaid.methods.registry import declared
from hearaid.offline.job import files_of
from hearaid.settings.presets import load_settings
from hearaid.workbench.table import UNPROCESSED, Row

_FRAME_SECONDS = 0.1


def compare(
    recording: Sequence[Path],
    methods: Sequence[Any],
    folder: Path,
    *,
    progress: Callable[[float], None] = lambda fraction: None,
    **options: Any,
) -> tuple[list[Row], dict[str, Any]]:
    """Write each method's output into `folder`, and return a row for each and the report of the first that ran.

    The report also has the warnings of the others, and each method's `output_full_scale_db`.

    `options` are keywords of `hearaid.enhance`. A method that cannot take this recording gets a row that says why.
    """
    source, rows, first = open_audio(recording), [], None
    reports: dict[str, dict[str, Any]] = {}
    names = [load_settings(method=method).method for method in methods]
    for name in names:
        declared(name)
    outputs = {name: folder / f"{file_stem(name)}.wav" for name in names}
    inputs = [*recording, *files_of(options.get("noise")), *files_of(options.get("reference"))]
    for output in outputs.values():
        check_output(output, inputs, force=options.get("force", False))
    for index, (method, output) in enumerate(outputs.items()):

        def advance(fraction: float, index: int = index) -> None:
            progress((index + fraction) / len(outputs))

        try:
            warm_up(source, method, options)
            result = enhance(source, method=method, output=output, progress=advance, **options)
        except InputError as error:
            rows.append(Row(method, error=str(error)))
            continue
        first, reports[method] = first or result, result.report
        heard: Source = Channels(source, result.ears)
        heard = heard if result.scores else result.amplify(heard)
        rows.append(Row(method, figures(heard, result.sound, result.scores, result.elapsed), output))
    if first is None:
        raise InputError(rows[0].error)
    return ([unprocessed_row(first.scores)] if first.scores else []) + rows, first.report | _of_all(reports)


def file_stem(name: str) -> str:
    """A result's name in letters that every system allows in a file's."""
    return re.sub(r"[^\w+@=,.\[\]-]+", "_", name).strip("._")[-150:]


def _of_all(reports: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """A warning that not every method gave starts with the method's name."""
    warnings = [
        line if all(line in other["warnings"] for other in reports.values()) else f"{method}: {line}"
        for method, report in reports.items()
        for line in report["warnings"]
    ]
    levels = {method: report["output_full_scale_db"] for method, report in reports.items()}
    return {"warnings": list(dict.fromkeys(warnings)), "output_full_scale_db": levels}


def usual_methods(recording: Sequence[Path], options: dict[str, Any]) -> list[str]:
    """The default method and the best of each paper that can take this recording."""
    if open_audio(recording).channels == 1:
        return ["auto", "rnmf"]
    return ["auto", "bs-ilrma+rcscme" if options.get("noise") or options.get("noise_span") else "ilrma+rcscme", "rntf"]


def unprocessed_row(scores: dict[str, Any]) -> Row:
    """The reference microphones as they were, from any result's `scores`."""
    return Row(UNPROCESSED, _known(scores["before"]))


def figures(heard: Source, output: Source, scores: dict[str, Any] | None, seconds: float | None) -> dict[str, float]:
    """A row's figures, from a `Result`'s scores and time. `heard` is the recording at the ears."""
    if scores:
        return _known(scores["after"] | {"sdr_gain": scores["gain"]["sdr"], "seconds": seconds})
    before, after = _frame_powers(heard), _frame_powers(output)
    shared = np.flatnonzero(before[: len(after)] > 0)
    quiet = shared[np.argsort(before[shared])[: -(-len(shared) // 5)]]

    def change(frames: Array) -> float | None:
        return float(10 * np.log10(after[frames].sum() / before[frames].sum() + 1e-12)) if len(frames) else None

    return _known({"level": change(shared), "quiet_level": change(quiet), "seconds": seconds})


def _known(values: dict[str, float | None]) -> dict[str, float]:
    return {key: value for key, value in values.items() if value is not None}


def _frame_powers(source: Source) -> Array:
    frame = round(_FRAME_SECONDS * source.rate)
    powers = (np.sum(np.square(block, dtype=float), axis=1) for block in source.blocks(50 * frame))
    return np.concatenate([np.add.reduceat(power, range(0, len(power), frame)) for power in powers])


def warm_up(source: Source, method: str, options: dict[str, Any]) -> None:
    """Run on the first two seconds, so that compiling and loading code do not count as the method's time."""
    span = options.get("noise_span")
    brief: dict[str, Any] = options | {"reference": None, "noise_span": (0, min(2, source.seconds)) if span else None}
    with suppress(InputError):
        enhance(Excerpt(source, 0, min(2 * source.rate, source.samples)), method=method, **brief)
