"""Audiogram files: Clarity's listener JSON, which is also the form that is saved, and tables."""

import json
import logging
from collections.abc import Callable
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from hearaid.errors import InputError
from hearaid.fitting.audiogram import EARS, Audiogram
from hearaid.fitting.points import Point, Reading, reading_of
from hearaid.fitting.sheets import Sheet, text_sheet, workbook_sheets
from hearaid.fitting.table import Visit, read_table
from hearaid.settings.records import parse_json, write_json
from hearaid.storage import read_bytes
from hearaid.versions import unversioned

_VERSION = 1
_MOST_BYTES = 4_000_000
_KEYS = ("audiogram_cfs", "audiogram_levels_l", "audiogram_levels_r")

# It would add a line of its own to the message about a file that is empty or is no text.
logging.getLogger("bs4.dammit").setLevel(logging.ERROR)


class SeveralListeners(InputError):
    """The file holds several audiograms, and none was chosen."""

    def __init__(self, message: str, names: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.names = names


def read_audiogram(path: str | PathLike[str], listener: str | None = None) -> Audiogram:
    return read_with_notes(path, listener).audiogram


def read_with_notes(path: str | PathLike[str], listener: str | None = None) -> Reading:
    """One listener's audiogram, chosen by any of their names or ids. A fault in another listener's does not matter."""
    listeners = _listeners(Path(path))
    keys = list(listeners)
    if listener is not None:
        wanted = " ".join(listener.split())
        alike = [key for key in keys if wanted.casefold() in (part.casefold() for part in (" ".join(key), *key))]
        if not (keys := [key for key in keys if " ".join(key) == wanted] or alike):
            raise InputError(f"{path} has no listener {listener!r}. It has {_listed(list(listeners))}.")
    if len(keys) > 1:
        message = f"{path} has {len(keys)} listeners or dates ({_listed(keys)}). Choose one with --listener."
        raise SeveralListeners(message, tuple(map(" ".join, keys)))
    return listeners[keys[0]](" ".join(keys[0]))


def _listed(keys: list[tuple[str, ...]]) -> str:
    return ", ".join(" ".join(key)[:60] for key in keys[:8]) + (", …" if len(keys) > 8 else "")


def given_audiogram(given: Audiogram | str | PathLike[str] | None, listener: str | None) -> Audiogram | None:
    """The audiogram that the options `audiogram` and `listener` stand for."""
    if given is None and listener is not None:
        raise InputError(f"The listener {listener!r} is named, but no audiogram file is given.")
    return given if given is None or isinstance(given, Audiogram) else read_audiogram(given, listener)


def write_audiogram(path: Path, audiogram: Audiogram) -> None:
    """As a listener file that Clarity's tools read too."""
    name = audiogram.name or path.stem
    values = dict(zip(_KEYS, (audiogram.frequencies, audiogram.left, audiogram.right), strict=True))
    silent = {"no_response": audiogram.no_response} if audiogram.no_response else {}
    write_json(path, {name: {"version": _VERSION, "name": name, **values, **silent}})


def _listeners(path: Path) -> dict[tuple[str, ...], Callable[[str], Reading]]:
    from bs4 import UnicodeDammit

    data = read_bytes(path, _MOST_BYTES, "an audiogram")
    if data.startswith(b"PK\3\4"):
        return _tabled(partial(workbook_sheets, data), path)
    text = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "windows-1252"]).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path} is not a text file. Save the audiogram as CSV, xlsx or Clarity listener JSON.")
    if path.suffix.lower() != ".json" and not text.lstrip().startswith("{"):
        return _tabled(lambda: [text_sheet(text)], path)
    content = parse_json(text, path)
    if isinstance(content, dict) and _KEYS[0] in content:
        content = {str(content.get("name") or path.stem): content}
    if not isinstance(content, dict) or not any(isinstance(entry, dict) for entry in content.values()):
        raise InputError(f"{path} is not a Clarity listener file: it needs listeners with {', '.join(_KEYS)}.")
    unversioned({"version": _VERSION} | content, _VERSION, path)
    return {
        (" ".join(name.split()),): partial(_clarity, entry, path)
        for name, entry in content.items()
        if isinstance(entry, dict)
    }


def _tabled(sheets: Callable[[], list[Sheet]], path: Path) -> dict[tuple[str, ...], Callable[[str], Reading]]:
    def reading(visit: Visit, name: str) -> Reading:
        if visit.fault:
            raise InputError(f"{path}, {visit.fault}")
        return reading_of(name, visit.points, path, visit.left_out)

    try:
        return {key or (path.stem,): partial(reading, visit) for key, visit in read_table(sheets()).items()}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _clarity(entry: dict[str, Any], path: Path, name: str) -> Reading:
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
    silent = entry.get("no_response")
    return reading_of(name, [one._replace(level="NR") if one.ear == silent else one for one in points], path)
