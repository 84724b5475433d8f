"""The format version that every stored file carries, and the version of the code."""

import hashlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from hearaid.errors import InputError


class NewerVersion(InputError):
    """The file is from a later release, and must be left as it is."""


def unversioned(values: Any, newest: int, path: Path) -> dict[str, Any]:
    """A file's table without its version, which must be one from 1 to `newest`."""
    found = values.get("version") if isinstance(values, Mapping) else None
    if type(found) is not int or found < 1:
        raise InputError(f"{path}: version must be a whole number from 1, not {found!r:.40}.")
    if found > newest:
        raise NewerVersion(f"{path} has format version {found}, from a newer hearaid; this one reads {newest}.")
    return {key: value for key, value in values.items() if key != "version"}


@cache
def code_version() -> str:
    """A digest of the engine's source and models, which changes with any update."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parent.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(path.read_bytes())
    return digest.hexdigest()
