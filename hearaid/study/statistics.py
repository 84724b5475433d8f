"""Means over scenes with their 95% intervals, paired differences, and means by condition."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hearaid.errors import InputError
from hearaid.workbench.table import UNPROCESSED, Row, columns

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Mean:
    """The interval is Student's t. One scene has none."""

    mean: float
    low: float | None
    high: float | None
    scenes: int


Means = dict[str, dict[str, Mean]]
"""By method, then by figure."""


@dataclass(frozen=True)
class Summary:
    means: Means
    differences: dict[str, Means]
    """Against each method, those of the others from it."""
    by_condition: dict[str, dict[Any, Means]]
    """For each condition that varies, the means at each of its values."""


def mean_of(values: Iterable[float]) -> Mean:
    from scipy.special import stdtrit

    found = np.fromiter(values, float)
    count, mean = len(found), float(found.mean())
    if count < 2:
        return Mean(mean, None, None, count)
    half = float(stdtrit(count - 1, (1 + CONFIDENCE) / 2) * found.std(ddof=1) / count**0.5)
    return Mean(mean, mean - half, mean + half, count)


def _by_scene(rows: Iterable[Row]) -> dict[str, dict[str, dict[str, float]]]:
    """By method, figure and scene. A scene's listeners are averaged first, since they are not independent."""
    found: dict[str, Any] = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for row in rows:
        for key, value in row.figures.items():
            found[row.name][key][row.scene].append(value)
    return {
        name: {key: {scene: sum(each) / len(each) for scene, each in scenes.items()} for key, scenes in keys.items()}
        for name, keys in found.items()
    }


def means(rows: Sequence[Row]) -> Means:
    found, keys = _by_scene(rows), columns(rows)
    return {
        name: {key: mean_of(found[name][key].values()) for key in keys if key in found[name]}
        for name in dict.fromkeys([UNPROCESSED, *(row.name for row in rows)])
        if name in found
    }


def differences(rows: Sequence[Row], against: str) -> Means:
    """Each method less `against`, over the scenes on which both ran."""
    base = {_case(row): row.figures for row in rows if row.name == against}
    paired = []
    for row in rows:
        if row.name not in (against, UNPROCESSED) and (other := base.get(_case(row))):
            shared = (key for key in row.figures if key in other and not key.endswith("_gain"))
            paired.append(Row(row.name, {key: row.figures[key] - other[key] for key in shared}, scene=row.scene))
    return means(paired)


def _case(row: Row) -> tuple[str, Any]:
    return row.scene, row.conditions.get("listener")


def by_condition(rows: Sequence[Row], condition: str) -> dict[Any, Means]:
    groups = defaultdict(list)
    for row in rows:
        if condition in row.conditions and not row.error:
            groups[row.conditions[condition]].append(row)
    if not groups:
        raise InputError(f"The scenes do not say what their {condition} is.")
    return {value: means(groups[value]) for value in sorted(groups)}


def varied(rows: Sequence[Row]) -> list[str]:
    """The conditions in which the scenes differ. A seed is a repeat, not a condition."""
    values = defaultdict(set)
    for row in rows:
        for condition, value in row.conditions.items() if not row.error else ():
            values[condition].add(value)
    return [condition for condition, seen in values.items() if len(seen) > 1 and condition != "seed"]


def summarise(rows: Sequence[Row]) -> Summary:
    found = means(rows)
    paired = {name: differences(rows, name) for name in found}
    return Summary(found, paired, {condition: by_condition(rows, condition) for condition in varied(rows)})
