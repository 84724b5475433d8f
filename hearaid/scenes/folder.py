"""From a recipe to a folder of sound files."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from hearaid.array.layout import Layout, Microphone
from hearaid.array.layouts import save_layout
from hearaid.arrays import RATE
from hearaid.audio.writing import check_output, write_audio
from hearaid.errors import InputError
from hearaid.folders import make_folder
from hearaid.outputs import check_replaceable, remember
from hearaid.scenes.arrange import describe
from hearaid.scenes.contents import ENDINGS, LAYOUT_FILE, SCENE_FILE, SOUNDS, SceneFiles
from hearaid.scenes.materials import load_materials
from hearaid.scenes.recipe import Recipe, load_recipe, save_recipe
from hearaid.scenes.seating import turn_taking
from hearaid.scenes.simulate import Scene
from hearaid.storage import writing

_FLAC_CHANNELS = 8
_HIGHEST_PEAK = 0.99


def render(recipe: Recipe, progress: Callable[[float], None] = lambda fraction: None) -> Scene:
    return load_materials(recipe).render(recipe.spec, progress)


def _loosened(layout: Layout) -> Layout:
    """Microphones that sway are no longer on an ear."""
    worn = {*layout.channels("left"), *layout.channels("right")} - set(layout.ears)
    microphones = tuple(
        Microphone(name=f"loose {channel + 1}", side="array") if channel in worn else microphone
        for channel, microphone in enumerate(layout.microphones)
    )
    return Layout(name="moving", microphones=microphones) if worn else layout


def write_scene(
    folder: Path, recipe: Recipe, progress: Callable[[float], None] = lambda fraction: None, force: bool = False
) -> SceneFiles:
    """Simulate a scene into `folder`. One that was simulated there before stays until the new one is whole."""
    sounds = [folder / f"{name}{ending}" for ending in ENDINGS for name in SOUNDS]
    materials = load_materials(recipe)
    # A scene.json that the user edited, and now simulates, loses nothing by being written again.
    check_replaceable(folder / SCENE_FILE, force or holds(folder, recipe))
    check_replaceable(folder / LAYOUT_FILE, force)
    make_folder(folder)
    for path in sounds:
        check_output(path, (*recipe.speech, *recipe.recordings, *recipe.responses), force=force)

    scene = materials.render(recipe.spec, progress)
    with writing(folder), TemporaryDirectory(prefix=".part", dir=folder) as name:
        made = _write_files(Path(name), folder, recipe, scene)
        for path in Path(name).iterdir():
            remember(folder / path.name, path)
        # The folder counts as a scene only while all three sounds are there, so a kill leaves no mixture of two.
        for path in sounds:
            path.unlink(missing_ok=True)
        for path in sorted(Path(name).iterdir(), key=lambda path: path.suffix in ENDINGS):
            path.replace(folder / path.name)
    return made


def holds(folder: Path, recipe: Recipe) -> bool:
    with suppress(InputError):
        return load_recipe(folder / SCENE_FILE) == recipe
    return False


def _write_files(scratch: Path, folder: Path, recipe: Recipe, scene: Scene) -> SceneFiles:
    """Write the scene into `scratch`, and return the paths that it will have in `folder`."""
    sounds = [folder / f"{name}{ending}" for ending in ENDINGS for name in SOUNDS]
    facts = {"snr_db": recipe.spec.snr_db, "about": describe(recipe.spec), "front": scene.layout.ears}
    save_recipe(scratch / SCENE_FILE, recipe, facts | dict(turn_taking(recipe.spec) or {}))
    save_layout(_loosened(scene.layout) if recipe.spec.sway else scene.layout, scratch / LAYOUT_FILE)
    mixture, calibration, target = sounds[:3] if len(scene.layout) <= _FLAC_CHANNELS else sounds[3:]
    parts = {mixture: scene.mixture, calibration: scene.calibration, target: scene.target}
    gain = min(1.0, _HIGHEST_PEAK / max(float(np.abs(part).max()) + 1e-30 for part in parts.values()))
    for path, part in parts.items():
        write_audio(scratch / path.name, gain * part, RATE)
    return SceneFiles(mixture, calibration, target, folder / LAYOUT_FILE)
