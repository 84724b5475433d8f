"""The recordings that a comparison runs on: scenes, Clarity's scenes, sessions, or sound files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hearaid.audio.files import AUDIO_ENDINGS
from hearaid.errors import InputError
from hearaid.scenes.clarity import ClarityScene, clarity_listeners, clarity_names, clarity_scene, clarity_snrs
from hearaid.scenes.contents import SCENE_FILE, scene_files
from hearaid.scenes.recipe import load_recipe
from hearaid.settings.records import read_json
from hearaid.workbench.replay import recording_in
from hearaid.workbench.session import is_session
from hearaid.workbench.table import Row

MOST_SCENES = 100_000
_CLARITY_OUTPUT = "_HA-output"


@dataclass(frozen=True)
class Recording:
    name: str
    files: tuple[Path, ...] = ()
    keywords: dict[str, Any] = field(default_factory=dict)
    """For `hearaid.enhance`."""
    conditions: dict[str, Any] = field(default_factory=dict)
    """What is known of `table.CONDITIONS`."""
    clarity: ClarityScene | None = None
    listener: str | None = None
    """One of those that Clarity lists for the scene."""
    error: str = ""
    """Why it cannot be used."""

    def given(self, keywords: dict[str, Any]) -> "Recording":
        """What the user gave comes before what came with it."""
        return replace(self, keywords=self.keywords | keywords)

    def row(self, name: str, **values: Any) -> Row:
        return Row(name, scene=self.name, conditions=self.conditions, **values)

    @property
    def stem(self) -> str:
        """What its result is called in a folder of results."""
        return f"{self.clarity.name}_{self.listener}{_CLARITY_OUTPUT}" if self.clarity and self.listener else self.name

    def result_in(self, place: Path) -> Path:
        """`place` itself, or its result in that folder."""
        if not place.is_dir():
            return place
        files = (place / f"{self.stem}{ending}" for ending in AUDIO_ENDINGS)
        if found := next((file for file in files if file.is_file()), None):
            return found
        raise InputError(f"There is no {self.stem}.wav in {place}.")


def one_recording(paths: Sequence[Path]) -> Recording | None:
    """The recording that these files or this one folder are. None if they stand for a set of scenes."""
    if len(paths) == 1 and _is_scene(paths[0]):
        return _scene(paths[0], paths[0].resolve().name)
    if any(path.is_dir() or _is_scene(path) for path in paths):
        return None
    return Recording(paths[0].name, tuple(paths))


def find_recordings(paths: Sequence[Path], listeners: Path | None = None) -> list[Recording]:
    """Every scene among and below `paths`, named by its path from the folder that they share.

    With `listeners`, Clarity's metadata folder, each of its scenes comes once for each listener who hears it.
    """
    roots = [Path(os.path.realpath(path)) for path in paths]
    places: dict[Path, None] = {}
    for root in roots:
        if not (root.is_dir() or _is_scene(root)):
            raise InputError(f"{root} is not a scene or a folder of scenes.")
        for place in _below(root):
            places[place] = None
            if len(places) > MOST_SCENES:
                raise InputError(f"A study holds at most {MOST_SCENES} scenes.")
    if not places:
        raise InputError(f"There are no scenes in {', '.join(map(str, paths))}.")
    try:
        top = Path(os.path.commonpath([place.parent for place in places]))
    except ValueError:
        raise InputError("The scenes must lie on one drive.") from None
    found = [_scene(place, place.relative_to(top).as_posix()) for place in places]
    snrs = {folder: clarity_snrs(folder) for folder in {each.files[0].parent for each in found if each.clarity}}
    for each in found:
        if each.clarity and (snr := snrs[each.files[0].parent].get(each.clarity.name)) is not None:
            each.conditions["snr"] = snr
        if "/" in each.name:
            each.conditions["folder"] = each.name.rpartition("/")[0]
    return _for_listeners(found, listeners) if listeners else found


def _is_scene(path: Path) -> bool:
    return (path / SCENE_FILE).is_file() or is_session(path) or clarity_scene(path) is not None


def _below(root: Path) -> Iterator[Path]:
    if not root.is_dir():
        yield root
    for name, folders, files in os.walk(root):
        here = Path(name)
        folders[:] = [] if _is_scene(here) else sorted(each for each in folders if each[0] != ".")
        yield from [here] if _is_scene(here) else (here / scene for scene in clarity_names(files))


def _scene(place: Path, name: str) -> Recording:
    if clarity := clarity_scene(place):
        return Recording(name, clarity.mixture, {"reference": clarity.target}, {}, clarity)
    if not (is_session(place) or scene_files(place)):
        return Recording(name, error=f"{place} lacks its mixture, calibration or target.")
    try:
        files, keywords = recording_in(place)
    except InputError as error:
        return Recording(name, error=str(error))
    return Recording(name, tuple(files), keywords, _conditions(place))


def _conditions(folder: Path) -> dict[str, Any]:
    with suppress(InputError):
        spec = load_recipe(folder).spec
        distance, angle = spec.wearer.bearing(spec.talkers[0].position)
        place = {"angle": round(angle), "distance": round(distance, 2)}
        return {"snr": spec.snr_db, "rt60": spec.room.rt60, **place, "talkers": len(spec.talkers), "seed": spec.seed}
    with suppress(InputError, KeyError, TypeError, ValueError):
        return {"snr": float(read_json(folder / SCENE_FILE, "scene")["snr_db"])}
    return {}


def _for_listeners(recordings: list[Recording], metadata: Path) -> list[Recording]:
    audiograms, listed = clarity_listeners(metadata)
    found = [
        replace(
            each.given({"audiogram": audiograms, "listener": name}),
            listener=name,
            conditions=each.conditions | {"listener": name},
        )
        for each in recordings
        for name in (listed.get(each.clarity.name, []) if each.clarity else [])
    ]
    if not found:
        raise InputError(f"{metadata} lists no listener for any of these scenes.")
    return found
