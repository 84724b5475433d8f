"""A set of scenes: one for each mix of some conditions' values."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from hearaid.errors import InputError
from hearaid.outputs import is_own
from hearaid.scenes.choices import Choices, recipe_of
from hearaid.scenes.contents import scene_files
from hearaid.scenes.folder import holds, write_scene
from hearaid.scenes.recipe import Recipe
from hearaid.storage import identity

SWEPT = ("snr", "rt60", "angle", "partners", "seed")
MOST_SCENES = 10_000


def swept(shared: Choices, values: Mapping[str, Sequence[float]], seeds: int | None = None) -> dict[str, Recipe]:
    """Each recipe under a name that says what sets it apart. A lone scene's is empty.

    `seeds` asks for so many, counted on from the first that is given.
    """
    axes: dict[str, Any] = {key: list(dict.fromkeys(values[key])) for key in SWEPT if values.get(key)}
    if seeds is not None:
        if not 1 <= seeds <= MOST_SCENES or len(axes.get("seed", ())) > 1:
            raise InputError(f"--seeds takes a count from 1 to {MOST_SCENES}, and goes with at most one --seed.")
        first = axes.get("seed", [0])[0]
        axes["seed"] = range(first, first + seeds)
    if (count := math.prod(map(len, axes.values()))) > MOST_SCENES:
        raise InputError(f"A set holds at most {MOST_SCENES} scenes, not {count}.")
    named = [key for key, each in axes.items() if len(each) > 1 or (key == "seed" and seeds)]
    mixes = (dict(zip(axes, mix, strict=True)) for mix in product(*axes.values()))
    return {"_".join(f"{key}={mix[key]:z.12g}" for key in named): recipe_of(replace(shared, **mix)) for mix in mixes}


def write_set(
    folder: Path, recipes: Mapping[str, Recipe], progress: Callable[[float], None], force: bool = False
) -> int:
    """Return how many scenes were made. Those that are there already are left, so a stopped run can go on."""
    made = 0
    for index, (name, recipe) in enumerate(recipes.items()):

        def advance(fraction: float, index: int = index) -> None:
            progress((index + fraction) / len(recipes))

        advance(0)
        if force or not _is_current(folder / name, recipe):
            write_scene(folder / name, recipe, advance, force)
            made += 1
    return made


def _is_current(folder: Path, recipe: Recipe) -> bool:
    if not ((files := scene_files(folder)) and holds(folder, recipe)):
        return False
    sources = filter(None, (*recipe.speech, *recipe.recordings, *recipe.responses, recipe.head, recipe.head_yaw))
    fresh = all(identity(source)[1] <= identity(files.mixture)[1] for source in sources)
    return fresh and all(map(is_own, (files.mixture, files.calibration, files.target)))


def write_sweep(
    folder: Path, shared: Choices, values: Mapping[str, Sequence[float]], seeds: int, progress: Callable[[float], None]
) -> Path:
    """`swept` and `write_set` as one job, for the window."""
    write_set(folder, swept(shared, values, seeds), progress)
    return folder
