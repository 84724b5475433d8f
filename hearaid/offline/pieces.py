"""Cutting a recording into overlapping pieces, and joining what is made of them."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from hearaid.arrays import Array, Audio
from hearaid.audio.samples import cross_fade

OVERLAP = 1
"""In seconds. Pieces start on whole seconds, where every sample rate has a sample."""
_VIEW_COLUMNS = 2000


def cut(seconds: float, piece_seconds: float) -> list[tuple[int, float]]:
    """The start and end of pieces of nearly equal length, the last one included."""
    step = max(piece_seconds - OVERLAP, 2 * OVERLAP)
    count = max(1, round((seconds - OVERLAP) / step))
    starts = [round(piece * (seconds - OVERLAP) / count) for piece in range(count)]
    return list(zip(starts, [*(start + OVERLAP for start in starts[1:]), seconds], strict=True))


def cross_faded(pieces: Iterable[Audio], rate: int) -> Iterator[Audio]:
    """Consecutive blocks from pieces that overlap. The weights sum to one, since both pieces hold the same sound."""
    overlap = OVERLAP * rate
    tail = None
    for piece in pieces:
        if tail is not None:
            yield cross_fade(tail, piece[:overlap])
            piece = piece[overlap:]
        yield piece[:-overlap]
        tail = piece[-overlap:]
    if tail is not None:
        yield tail


def joined_reports(reports: list[tuple[int, dict[str, Any]]]) -> dict[str, Any]:
    """One report from each piece's start and report: spans in the recording's time, mean numbers, commonest words."""
    joined: dict[str, Any] = {}
    for key in dict.fromkeys(key for _, report in reports for key in report):
        found = [(start, report[key]) for start, report in reports if key in report]
        if key.endswith("_spans"):
            joined[key] = _united([[start + a, start + b] for start, spans in found for a, b in spans])
        else:
            joined[key] = _typical([value for _, value in found])
    paths = Counter(report["path"] for _, report in reports if "path" in report)
    if len(paths) > 1:
        joined["pieces_by_path"] = dict(paths.most_common())
        usual = [report for _, report in reports if report.get("path") == joined["path"]]
        joined["why"] = _typical([report.get("why", "") for report in usual])
    return joined


def _united(spans: list[list[float]]) -> list[list[float]]:
    united: list[list[float]] = []
    for start, end in sorted(spans):
        if united and start <= united[-1][1]:
            united[-1][1] = max(united[-1][1], round(end, 3))
        else:
            united.append([round(start, 3), round(end, 3)])
    return united


def _typical(values: list[Any]) -> Any:
    if all(value == values[0] for value in values):
        return values[0]
    if all(isinstance(value, float) for value in values):
        return sum(values) / len(values)
    if all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):
        return {key: _typical([value[key] for value in values]) for key in values[0]}
    if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
        return [_typical(list(column)) for column in zip(*values, strict=True)]
    commonest = Counter(map(repr, values)).most_common(1)[0][0]
    return next(value for value in values if repr(value) == commonest)


class JoinedViews:
    """The pieces' views on one even time axis, of a size that does not grow with the recording."""

    def __init__(self, seconds: float) -> None:
        self.views: dict[str, Array] = {}
        self._seconds = seconds

    def add(self, views: dict[str, Array], start: float, end: float) -> None:
        if end - start == self._seconds:
            self.views = views
            return
        first, last = (round(_VIEW_COLUMNS * time / self._seconds) for time in (start, end))
        for name, view in views.items():
            whole = self.views.setdefault(name, np.zeros((*view.shape[:-1], _VIEW_COLUMNS), np.float32))
            if whole.shape[:-1] == view.shape[:-1] and first < last:
                edges = np.arange(last - first + 1) * view.shape[-1] // (last - first)
                whole[..., first:last] = np.add.reduceat(view, edges[:-1], axis=-1) / np.diff(edges).clip(1)
                if name == "Direction":
                    # The mean of two talkers' angles is where nobody sits, and across ±180° it is the far side.
                    whole[0, first:last] = view[0, (edges[:-1] + edges[1:]) // 2]
