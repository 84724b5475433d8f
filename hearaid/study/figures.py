"""A study's means as a figure for a paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hearaid.arrays import Array
from hearaid.outputs import atomic_output
from hearaid.study.statistics import Means
from hearaid.workbench.table import COLUMNS, CONDITIONS

FORMATS = (".png", ".pdf", ".svg")
_MARKERS = "osD^vP*X"
_PER_ROW = 3
_LETTERS_PER_INCH = 11


@dataclass(frozen=True)
class Curve:
    name: str
    place: int
    """Among the study's methods, so that each keeps its colour."""
    x: Array
    y: Array
    half: Array
    """Of the 95% interval, or 0 where there is none."""


def curves_of(groups: dict[Any, Means], figure: str) -> tuple[list[Curve], list[tuple[float, str]]]:
    """One curve for each method over a condition's values, and the ticks. Curves stand a little apart."""
    names = list(dict.fromkeys(name for means in groups.values() for name in means))
    numeric = all(isinstance(value, int | float) for value in groups)
    places = np.array(list(groups) if numeric else range(len(groups)), float)
    step = min(0.012 * np.ptp(places), 0.3 * np.ptp(places) / len(places) / len(names)) or 0.8 / len(names)
    curves = []
    for index, name in enumerate(names):
        found = [
            (x, means[name][figure])
            for x, means in zip(places, groups.values(), strict=True)
            if figure in means.get(name, {})
        ]
        if found:
            x, y, half = np.array(
                [(x, each.mean, 0 if each.high is None else each.high - each.mean) for x, each in found]
            ).T
            curves.append(Curve(name, index, x + step * (index - (len(names) - 1) / 2), y, half))
    labels = (f"{value:g}" if numeric else str(value) for value in groups)
    return curves, list(zip(places.tolist(), labels, strict=True))[:: 1 + len(places) // 13]


def chief_figures(means: Means, every: bool = False) -> list[str]:
    """Those worth a panel. Unless `every` one is, SDR and ESTOI stand for the usual metrics."""
    known = [key for key in COLUMNS if any(key in figures for figures in means.values())]
    shown = [key for key in known if key != "seconds" and not key.endswith("_gain")]
    return (shown if every else [key for key in shown if key in ("sdr", "estoi")]) or shown or known


def write_figure(
    groups: dict[Any, Means], condition: str, keys: Sequence[str], path: Path, force: bool = False
) -> None:
    """A panel for each of `keys`. With no `condition`, `groups` holds the overall means under an empty name."""
    from matplotlib.figure import Figure

    across, down = min(len(keys), _PER_ROW), -(-len(keys) // _PER_ROW)
    figure, handles = Figure((max(3.6 * across, 5.5), 2.9 * down + 0.6), layout="constrained"), dict[str, Any]()
    for number, key in enumerate(keys, 1):
        axes = figure.add_subplot(down, across, number)
        curves, ticks = curves_of(groups, key)
        for curve in curves:
            style: dict[str, Any] = {"color": f"C{curve.place}", "marker": _MARKERS[curve.place % len(_MARKERS)]}
            handles[curve.name] = axes.errorbar(curve.x, curve.y, curve.half, capsize=3, markersize=4, **style)
        axes.set_xticks([place for place, _ in ticks], [label for _, label in ticks], parse_math=False)
        axes.set(xlabel=CONDITIONS.get(condition, ""), ylabel=COLUMNS[key][0])
        axes.grid(axis="y", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    abreast = max(1, int(figure.get_figwidth() * _LETTERS_PER_INCH / (max(map(len, handles)) + 8)))
    legend = figure.legend([*handles.values()], [*handles], loc="outside upper center", ncols=abreast, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    with atomic_output(path, force) as scratch:
        figure.savefig(scratch, dpi=150, bbox_inches="tight")
