"""Settings from the defaults, a preset and the user's changes. A preset holds only what differs from the defaults."""

import os
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from hearaid.errors import InputError
from hearaid.settings.documents import read_document, write_document
from hearaid.settings.names import asked_for
from hearaid.settings.schema import Settings
from hearaid.settings.shelf import Shelf
from hearaid.settings.validation import validated

Preset = str | os.PathLike[str]
_SHELF = Shelf("preset")


@cache
def _defaults() -> dict[str, Any]:
    values: dict[str, Any] = {}
    for file in (files("hearaid_presets") / "defaults").iterdir():
        values |= tomllib.loads(file.read_text("utf-8"))
    return values


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merged(base[key], value) if nested else value
    return merged


def _differences(base: Mapping[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _differences(base.get(key, {}), value) if isinstance(value, Mapping) else value
        for key, value in values.items()
        if value != base.get(key)
    }


def _asked(changes: dict[str, Any]) -> dict[str, Any]:
    return changes | {"method": asked_for(changes["method"])} if "method" in changes else changes


def with_defaults(given: Any) -> Any:
    """Settings that a table leaves out, such as those added since it was saved, take their defaults."""
    return _merged(_defaults(), given) if isinstance(given, Mapping) else given


def load_settings(preset: Preset | None = None, **changes: Any) -> Settings:
    """The defaults, then a preset by name or file, then `changes`, as in `load_settings(rntf={"bases": 8})`."""
    if preset is None:
        return validated(Settings, with_defaults(_asked(changes)), "Settings")
    path = _SHELF.find(preset)
    values = read_document(path)
    values.pop("description", None)
    return changed(validated(Settings, with_defaults(values), path, strict=True), **changes)


def changed(settings: Settings, **changes: Any) -> Settings:
    """A checked copy of `settings` with `changes`."""
    return validated(Settings, _merged(settings.model_dump(), _asked(changes)), "Settings") if changes else settings


def settings_for(preset: Preset | Settings | None = None, **changes: Any) -> Settings:
    """From the keywords of `hearaid.enhance`, in which None stands for a setting that is not given."""
    changes = {key: value for key, value in changes.items() if value is not None}
    return changed(preset, **changes) if isinstance(preset, Settings) else load_settings(preset, **changes)


def changes_from_defaults(settings: Settings) -> dict[str, Any]:
    """What `load_settings` needs as keywords to give these settings again."""
    return _differences(load_settings().model_dump(), settings.model_dump())


def list_presets() -> dict[str, str]:
    """Each preset's name and description, the built-in ones first. A broken one is described by its mistake."""
    return {name: _description(path) for name, path in (_SHELF.shipped() | _SHELF.own()).items()}


def own_presets() -> list[str]:
    return list(_SHELF.own())


def _description(path: Path) -> str:
    try:
        return str(read_document(path).get("description", ""))
    except InputError as error:
        return str(error)


def export_preset(settings: Settings, path: Preset, description: str = "") -> None:
    write_document(Path(path), ({"description": description} if description else {}) | changes_from_defaults(settings))


def save_preset(settings: Settings, name: str, description: str = "") -> Path:
    """Keep the settings under a name, in place of the user's own preset of that name."""
    path = _SHELF.place(name)
    export_preset(settings, path, description)
    return path


def import_preset(path: Preset) -> str:
    """Check a preset file and keep a copy. Return its name: the file's, numbered if that is taken."""
    path = Path(path)
    settings = load_settings(path)
    name = _SHELF.free_name(path.stem)
    save_preset(settings, name, _description(path))
    return name


def delete_preset(name: str) -> None:
    _SHELF.place(name).unlink(missing_ok=True)
