"""A study as the window asks for it, in plain values."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hearaid.metrics.names import chosen_metrics
from hearaid.study.running import run_study
from hearaid.study.statistics import Summary, summarise
from hearaid.workbench.bench import Scoring
from hearaid.workbench.recordings import find_recordings
from hearaid.workbench.table import Row
from hearaid.workbench.variants import made_elsewhere, variants_of


def study(
    scenes: Sequence[Path],
    methods: Sequence[str],
    results: Sequence[Path],
    *,
    channels: Sequence[str],
    metrics: Sequence[str],
    skip: float,
    listeners: Path | None,
    folder: Path | None,
    options: dict[str, Any],
    progress: Callable[[float], None],
) -> tuple[list[Row], Summary]:
    """`results` are folders of sound from elsewhere, and `options` are keywords of `hearaid.enhance`."""
    recordings = [each.given(options) for each in find_recordings(scenes, listeners)]
    variants = variants_of([*methods, *made_elsewhere(results)], channels)
    rows = run_study(recordings, variants, Scoring(chosen_metrics(metrics), skip), folder, progress=progress)
    return rows, summarise(rows)


def count_scenes(scenes: Sequence[Path], listeners: Path | None) -> int:
    return len({each.name for each in find_recordings(scenes, listeners)})
