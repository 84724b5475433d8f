"""The versioned TOML files that users keep and edit: presets and layouts."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import tomli_w

from hearaid.errors import InputError
from hearaid.storage import read_text, write_text
from hearaid.versions import unversioned

VERSION = 1
MAX_BYTES = 100_000
MAX_DEPTH = 16
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+)""" + f"{{{MAX_DEPTH}}}")
"""Found before parsing, since the parser's time and memory grow with the square of a dotted key's parts."""


def read_document(path: Path) -> dict[str, Any]:
    """The file's table, without its version. A file typed with no version is taken as the current one."""
    text = read_text(path, MAX_BYTES, "a preset or a layout")
    too_deep = InputError(f"{path} nests more than {MAX_DEPTH} levels deep, so it is not a preset or a layout.")
    if _LONG_KEY.search(text):
        raise too_deep
    try:
        values = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from error
    if _deeper(values, MAX_DEPTH):
        raise too_deep
    if not values:
        raise InputError(f"{path} is empty.")
    return unversioned({"version": VERSION} | values, VERSION, path)


def _deeper(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    return not levels or any(
        _deeper(item, levels - 1) for item in (value.values() if isinstance(value, dict) else value)
    )


def write_document(path: Path, values: Mapping[str, Any]) -> None:
    write_text(path, tomli_w.dumps({"version": VERSION, **values}))
