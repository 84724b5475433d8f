"""Finished rows, in the user folder, each under a digest of all that it was made from."""

import hashlib
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from hearaid.errors import InputError
from hearaid.folders import make_folder
from hearaid.methods.registry import method_version
from hearaid.scenes.contents import SCENE_FILE
from hearaid.settings.presets import settings_for
from hearaid.settings.records import read_record, write_record
from hearaid.settings.schema import Settings
from hearaid.storage import identity, user_folder
from hearaid.versions import code_version
from hearaid.workbench.bench import Scoring
from hearaid.workbench.compare import inputs_of
from hearaid.workbench.recordings import Recording
from hearaid.workbench.table import UNPROCESSED, Row
from hearaid.workbench.variants import Variant

_KIND, _VERSION = "study row", 1
_FORGET_SECONDS = 90 * 24 * 3600


class Keys:
    def __init__(self, variants: Sequence[Variant], scoring: Scoring) -> None:
        self._shared = code_version(), scoring, all(variant.made for variant in variants)
        self._variants = [
            (each, None if each.made else (method_version(each.method), each.settings())) for each in variants
        ]

    def of(self, recording: Recording) -> dict[str, str]:
        """For each row of a scene. They change whenever the row would."""
        files, keywords = inputs_of(recording), recording.keywords
        files += [file.with_name(SCENE_FILE) for file in files[:1]]
        if recording.clarity and recording.clarity.ideal:
            files.append(recording.clarity.ideal)
        scene: list[object] = [self._shared, [(os.path.realpath(file), identity(file)) for file in files]]
        scene += [sorted(keywords.items()), recording.error]
        with suppress(InputError):
            scene.append(settings_for(**{k: keywords[k] for k in ("preset", *Settings.model_fields) if k in keywords}))
        keys = {UNPROCESSED: _digest(scene)}
        for variant, source in self._variants:
            made = None
            with suppress(InputError):
                made = variant.made and (os.path.realpath(file := recording.result_in(variant.made)), identity(file))
            keys[variant.name] = _digest([scene, variant, source, made])
        return keys


def _digest(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def _folder() -> Path:
    return make_folder(user_folder() / "rows")


def keep(key: str, row: Row) -> None:
    values = {"figures": row.figures, "warnings": row.warnings, "facts": row.facts}
    with suppress(InputError, ValueError):  # It would only have to be made again.
        write_record(_folder() / f"{key}.json", _KIND, _VERSION, values | {"file": row.file and identity(row.file)})


def recall(key: str, file: Path | None) -> Row | None:
    """The row, if it was kept and `file` is still the sound that came with it."""
    with suppress(InputError, OSError, KeyError, TypeError, ValueError):
        values = read_record(path := _folder() / f"{key}.json", _KIND, _VERSION)
        if file is None or values["file"] == list(identity(file)):
            path.touch()
            figures = {name: float(value) for name, value in dict(values["figures"]).items()}
            return Row("", figures, file, warnings=tuple(values["warnings"]), facts=dict(values["facts"]))
    return None


def forget_old() -> None:
    for path in _folder().iterdir():
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _FORGET_SECONDS:
                path.unlink()
