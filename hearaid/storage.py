"""Where the user's things are kept, and how a file is replaced without ever being half written."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_data_path

from hearaid.errors import InputError
from hearaid.folders import make_folder

_LOCK_SECONDS = 5


def user_folder() -> Path:
    """The folder for presets, layouts, device levels and remembered choices. HEARAID_HOME moves it."""
    return make_folder(Path(os.environ.get("HEARAID_HOME") or user_data_path("hearaid", appauthor=False)))


def read_bytes(path: Path, most: int, kind: str) -> bytes:
    """All of a small file. `kind` is what it should be, as in "a preset"."""
    try:
        with path.open("rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > most:
        limit = f"{most // 10**6} MB" if most >= 10**6 else f"{most // 1000} kB"
        raise InputError(f"{path} is larger than {limit}, so it is not {kind}.")
    return data


def read_text(path: Path, most: int, kind: str) -> str:
    try:
        return read_bytes(path, most, kind).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8.") from error


def write_text(path: Path, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, "utf-8")


def identity(path: Path) -> tuple[int, int]:
    """A file's size and time of change. Both are 0 if it is gone."""
    with suppress(OSError):
        facts = path.stat()
        return facts.st_size, facts.st_mtime_ns
    return 0, 0


def scratch_for(path: Path) -> Path:
    """A hidden name beside `path`, with the same ending."""
    return path.with_name(f".{secrets.token_hex(6)}.part{path.suffix}")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn the system's refusal into one line for the user."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """No other hearaid comes between reading `path` and writing it."""
    with writing(path):
        try:
            with FileLock(make_folder(path.parent) / f"{path.stem}.lock", timeout=_LOCK_SECONDS):
                yield
        except Timeout:
            raise InputError(f"Cannot write {path}: another hearaid is holding it.") from None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which becomes `path` only if the block succeeds."""
    scratch = scratch_for(path)
    with writing(path):
        try:
            yield scratch
            _flush(scratch)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    # Windows flushes only a file that is open for writing.
    with path.open("rb+") as file:
        os.fsync(file.fileno())
        if sys.platform == "darwin":
            import fcntl

            # There fsync leaves the data in the drive's cache. Network drives refuse the full flush.
            with suppress(OSError):
                fcntl.fcntl(file, fcntl.F_FULLFSYNC)
