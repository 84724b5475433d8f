"""Which files hearaid may replace unasked: those that it wrote itself, and that nobody has changed.

For each output, a note in the user folder holds a digest of what was written. A lost note only costs a `--force`.
"""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hearaid.errors import InputError
from hearaid.folders import make_folder
from hearaid.storage import atomic, read_text, user_folder, write_text, writing
from hearaid.versions import unversioned

_VERSION = 1
_FORGET_SECONDS = 30 * 24 * 3600
"""The note of a file that is gone is removed at this age."""


def is_own(path: Path) -> bool:
    """Whether the file is as hearaid wrote it under this name."""
    with suppress(OSError, InputError):
        digests = _read(_note_of(path))[1]
        return bool(digests) and _digest(path) in digests
    return False


def is_replaceable(path: Path) -> bool:
    """Whether writing there loses nothing of the user's. An empty file is how scripts reserve a name."""
    return not os.path.lexists(path) or (path.is_file() and (not path.stat().st_size or is_own(path)))


def check_replaceable(path: Path, force: bool = False) -> None:
    with writing(path):
        if not (force or is_replaceable(path)):
            raise InputError(
                f"{path} would be overwritten, and is not a file as hearaid wrote it. Choose another name,"
                " or replace it with --force (in Python, force=True)."
            )


@contextmanager
def atomic_output(path: Path, force: bool = False) -> Iterator[Path]:
    """`storage.atomic` for a name that the user chose. Call `check_replaceable` too, before any long work."""
    with atomic(path) as scratch:
        yield scratch
        check_replaceable(path, force)
        remember(path, scratch)


def remember(path: Path, content: Path) -> None:
    """Note that `path` is about to become the file `content`. After a kill, it is known as either."""
    with suppress(OSError, InputError):
        note = _note_of(path)
        for other in make_folder(note.parent).glob("*.json"):
            if time.time() - other.stat().st_mtime > _FORGET_SECONDS and not os.path.lexists(_read(other)[0]):
                other.unlink()
        digests = [_digest(content), *_read(note)[1][:1]]
        write_text(note, json.dumps({"version": _VERSION, "file": os.path.realpath(path), "sha256": digests}))


def _note_of(path: Path) -> Path:
    # A link is not followed, since it is the link that would be replaced.
    whole = os.path.normcase(Path(os.path.realpath(path.parent), path.name))
    name = hashlib.sha256(os.fsencode(whole)).hexdigest()
    return user_folder() / "written" / name[:2] / f"{name[2:32]}.json"


def _read(note: Path) -> tuple[str, list[str]]:
    with suppress(ValueError, KeyError, TypeError):
        values = unversioned(json.loads(read_text(note, 100_000, "a note")), _VERSION, note)
        return str(values["file"]), list(values["sha256"])
    return "", []


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
