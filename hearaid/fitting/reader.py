"""Audiogram files: Clarity's listener JSON, which is also the form that is saved, and tables."""

import json
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from hearaid.errors import InputError
from hearaid.fitting.audiogram import EARS, Audiogram
from hearaid.fitting.points import Point, audiogram_from
from hearaid.fitting.table import read_table
from hearaid.settings.records import parse_json, write_json
from hearaid.storage import read_bytes
from hearaid.versions import unversioned

_VERSION = 1
_MOST_BYTES = 4_000_000
_KEYS = ("audiogram_cfs", "audiogram_levels_l", "audiogram_levels_r")


class SeveralListeners(InputError):
    """The file holds several audiograms, and none was chosen."""

    def __init__(self, message: str, names: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.names = names


def read_audiogram(path: str | PathLike[str], listener: str | None = None) -> Audiogram:
    """One listener's audiogram. A fault in another listener's does not matter."""
    listeners = _listeners(Path(path))
    names = tuple(listeners)
    listed = ", ".join(names[:8]) + (", …" if len(names) > 8 else "")
    if listener is None:
        if len(names) > 1:
            raise SeveralListeners(f"{path} has {len(names)} listeners ({listed}). Choose one with --listener.", names)
        return listeners[names[0]]()
    alike = [name for name in names if name.casefold() == listener.strip().casefold()]
    if listener not in listeners and len(alike) != 1:
        raise InputError(f"{path} has no listener {listener!r}. It has {listed}.")
    return listeners[listener if listener in listeners else alike[0]]()


def given_audiogram(given: Audiogram | str | PathLike[str] | None, listener: str | None) -> Audiogram | None:
    """The audiogram that the options `audiogram` and `listener` stand for."""
    if given is None and listener is not None:
        raise InputError(f"The listener {listener!r} is named, but no audiogram file is given.")
    return given if given is None or isinstance(given, Audiogram) else read_audiogram(given, listener)


def write_audiogram(path: Path, audiogram: Audiogram) -> None:
    """As a listener file that Clarity's tools read too."""
    name = audiogram.name or path.stem
    values = dict(zip(_KEYS, (audiogram.frequencies, audiogram.left, audiogram.right), strict=True))
    write_json(path, {name: {"version": _VERSION, "name": name, **values}})


def _listeners(path: Path) -> dict[str, Callable[[], Audiogram]]:
    data = read_bytes(path, _MOST_BYTES, "an audiogram")
    text = data.decode(json.detect_encoding(data), "replace")
    if "\0" in text:
        raise InputError(f"{path} is not a text file. Save the audiogram as CSV or as Clarity listener JSON.")
    if path.suffix.lower() != ".json" and not text.lstrip().startswith("{"):
        tables = read_table(text, str(path))
        return {name or path.stem: partial(audiogram_from, name or path.stem, tables[name], path) for name in tables}
    content = parse_json(text, path)
    if isinstance(content, dict) and _KEYS[0] in content:
        content = {str(content.get("name") or path.stem): content}
    if not isinstance(content, dict) or not any(isinstance(entry, dict) for entry in content.values()):
        raise InputError(f"{path} is not a Clarity listener file: it needs listeners with {', '.join(_KEYS)}.")
    unversioned({"version": _VERSION} | content, _VERSION, path)
    return {
        " ".join(name.split()): partial(_clarity, " ".join(name.split()), entry, path)
        for name, entry in content.items()
        if isinstance(entry, dict)
    }


def _clarity(name: str, entry: dict[str, Any], path: Path) -> Audiogram:
    entry = unversioned({"version": _VERSION} | entry, _VERSION, path)
    for key in _KEYS:
        if not isinstance(entry.get(key), list):
            raise InputError(f"{path}: listener {name} has no list {key}.")
        if len(entry[key]) != len(entry[_KEYS[0]]):
            raise InputError(
                f"{path}: listener {name} has {len(entry[key])} values in {key} for {len(entry[_KEYS[0]])} frequencies."
            )
    points = [
        Point(f"listener {name}, entry {number}", ear, str(frequency), str(level))
        for ear, key in zip(EARS, _KEYS[1:], strict=True)
        for number, (frequency, level) in enumerate(zip(entry[_KEYS[0]], entry[key], strict=True), 1)
    ]
    return audiogram_from(name, points, path)
