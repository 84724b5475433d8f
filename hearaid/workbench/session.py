"""A session: one folder of ordinary audio files, and the text that says what they are.

Saving never changes a file that the earlier save names. New audio goes in under free names, and then session.json is
replaced in one step. So a kill at any moment leaves either the earlier save or the new one.
Saves take turns, and each removes only results that its own window knew.
"""

import filecmp
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any

from filelock import FileLock
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, InstanceOf, PlainSerializer

from hearaid.array.layout import Layout
from hearaid.audio.choice import Choice
from hearaid.errors import Cancelled, InputError
from hearaid.fitting.audiogram import Audiogram
from hearaid.folders import make_folder, numbered, portable
from hearaid.metrics.turn_taking import TurnTaking
from hearaid.scenes.contents import turn_taking_beside
from hearaid.settings.presets import with_defaults
from hearaid.settings.records import read_record, write_record
from hearaid.settings.schema import Settings
from hearaid.settings.validation import validated
from hearaid.storage import atomic, identity

SESSION_FILE = "session.json"
VERSION = 1
_KIND = "session"
_LOCK = ".session.lock"
_SUBFOLDERS = _RECORDING, _CALIBRATION, _REFERENCE, _RESULTS = "recording", "calibration", "reference", "results"
_CHUNK = 1 << 22

_Settings = Annotated[Settings, BeforeValidator(with_defaults)]
_File = Annotated[Path, PlainSerializer(lambda path: path.as_posix())]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class SavedResult(_Stored):
    name: str = Field(max_length=200)
    file: _File
    settings: _Settings
    report: dict[str, Any] = {}
    scores: dict[str, Any] | None = None
    seconds: float | None = Field(default=None, ge=0, description="How long it took to make.")
    delay: float = Field(
        default=0, ge=0, le=10, description="Seconds by which it lags the recording, as live sound does."
    )
    history: _File | None = Field(default=None, description="What the method found over time. It is only for plots.")

    def files(self) -> tuple[Path, ...]:
        return (self.file, self.history) if self.history else (self.file,)

    def relocated(self, move: Callable[[Path, str, str], Path]) -> "SavedResult":
        file, history = (path and move(path, _RESULTS, self.name) for path in (self.file, self.history))
        return self.model_copy(update={"file": file, "history": history})


@dataclass(frozen=True)
class Known:
    """The folder that a session was last opened from or saved to, and the results that it had there."""

    folder: Path | None = field(default=None, compare=False)
    results: dict[Path, tuple[int, int]] = field(default_factory=dict, compare=False)
    """Each file's `identity`, since another window may give its name to a new result."""


class Session(_Stored):
    settings: _Settings
    layout: Layout | None = None
    devices: Choice | None = None
    audiogram: Audiogram | None = None
    recording: tuple[_File, ...] = Field(default=(), max_length=16)
    calibration: tuple[_File, ...] = Field(default=(), max_length=16)
    noise_span: tuple[float, float] | None = None
    reference: _File | None = None
    turn_taking: TurnTaking | None = None
    results: tuple[SavedResult, ...] = Field(default=(), max_length=1000)
    known: InstanceOf[Known] = Field(default=Known(), exclude=True, repr=False)

    def turns(self) -> TurnTaking | None:
        """Its own, or else those of the scene whose target is its reference."""
        return self.turn_taking or (turn_taking_beside(self.reference) if self.reference else None)

    def files(self) -> Iterator[Path]:
        yield from (*self.recording, *self.calibration, *(file for result in self.results for file in result.files()))
        if self.reference:
            yield self.reference

    def relocated(self, move: Callable[[Path, str, str], Path]) -> "Session":
        """A copy with each path replaced by `move(path, the subfolder for its kind, a fitting name)`."""
        changes = {
            "recording": tuple(move(path, _RECORDING, path.stem) for path in self.recording),
            "calibration": tuple(move(path, _CALIBRATION, path.stem) for path in self.calibration),
            "reference": self.reference and move(self.reference, _REFERENCE, self.reference.stem),
            "results": tuple(result.relocated(move) for result in self.results),
        }
        return self.model_copy(update=changes)


def is_session(path: Path) -> bool:
    return _text_of(path).is_file()


def open_session(path: Path) -> Session:
    """From a session's folder or its session.json. The paths in the result are absolute."""
    session = _read(_text_of(path))
    # A result is whole without its history.
    results = [
        each if each.history and each.history.is_file() else each.model_copy(update={"history": None})
        for each in session.results
    ]
    session = session.model_copy(update={"results": tuple(results)})
    for file in session.files():
        if not file.is_file():
            raise InputError(f"The session lacks its file {file}.")
    return _knowing(session, _text_of(path).parent.resolve(), {})


def save_session(folder: Path, session: Session, progress: Callable[[float], None] | None = None) -> Session:
    """Copy the session's files into `folder`, save it there, and return it with the new paths.

    Files that are in the folder already stay as they are, and may go on growing. Results of an earlier save that are
    no longer part of the session are removed, but for those that were added since it was opened from there or saved
    there. Recordings never are.
    """
    folder = make_folder(_text_of(folder).parent).resolve()
    try:
        with FileLock(folder / _LOCK):
            return _save(folder, session, progress or (lambda fraction: None))
    except OSError as error:
        raise InputError(f"Cannot save the session: {error.strerror} ({error.filename or folder}).") from error


def _save(folder: Path, session: Session, progress: Callable[[float], None]) -> Session:
    earlier = _read(folder / SESSION_FILE) if (folder / SESSION_FILE).exists() else None
    there = earlier.results if earlier else ()
    known = (
        session.known.results if session.known.folder == folder else {each.file: identity(each.file) for each in there}
    )
    mine = {path for path, seen in known.items() if identity(path) == seen}
    # What another window has removed or replaced stays so.
    kept = tuple(result for result in session.results if result.file in mine or result.file not in known)
    session = session.model_copy(update={"results": kept, "turn_taking": session.turns()})
    copier = _Copier(folder, session, progress)
    try:
        saved = session.relocated(copier.place)
        accounted = mine | set(saved.files())
        alike = earlier and earlier.recording == saved.recording
        others = [result for result in there if alike and result.file not in accounted and result.file.is_file()]
        whole = saved.model_copy(update={"results": (*saved.results, *others)})
        relative = whole.relocated(lambda path, *_: path.relative_to(folder))
        write_record(folder / SESSION_FILE, _KIND, VERSION, relative.model_dump())
    except (OSError, InputError, Cancelled):
        for path in copier.copies:
            path.unlink(missing_ok=True)
        raise
    _tidy(folder, mine | {each.history for each in there if each.history and each.file in mine}, whole)
    return _knowing(saved, folder, known)


def _knowing(session: Session, folder: Path, before: dict[Path, tuple[int, int]]) -> Session:
    results = before | {result.file: identity(result.file) for result in session.results}
    return session.model_copy(update={"known": Known(folder, results)})


def _tidy(folder: Path, earlier: set[Path], saved: Session) -> None:
    """Remove the results that were replaced, and what a save that was killed left half written."""
    results = {path for path in earlier if path.parent == folder / _RESULTS}
    scraps = {path for name in (".", *_SUBFOLDERS) for path in (folder / name).glob(f".{'?' * 12}.part*")}
    for path in (results | scraps) - set(saved.files()):
        if path.resolve().is_relative_to(folder):
            with suppress(OSError):
                path.unlink()


def _text_of(path: Path) -> Path:
    return path if path.name == SESSION_FILE else path / SESSION_FILE


def _read(text: Path) -> Session:
    folder = text.parent.resolve()

    def inside(path: Path, *_: str) -> Path:
        with suppress(OSError, ValueError, RuntimeError):
            found = (folder / path).resolve()
            if not PureWindowsPath(path).anchor and found.is_relative_to(folder):
                return found
        raise InputError(f"{text} names {str(path)!r:.100}, which is not inside the session's folder.")

    return validated(Session, read_record(text, _KIND, VERSION), text).relocated(inside)


class _Copier:
    def __init__(self, folder: Path, session: Session, progress: Callable[[float], None]) -> None:
        self._folder, self._progress = folder, progress
        self._total, self._done = sum(path.stat().st_size for path in session.files()) + 1, 0
        self.copies: list[Path] = []

    def place(self, path: Path, subfolder: str, name: str) -> Path:
        """Where in the session this file now is."""
        if path.resolve().is_relative_to(self._folder):
            return path.resolve()
        parent = make_folder(self._folder / subfolder)
        if parent.resolve() != parent:
            raise InputError(f"Cannot save the session: {parent} is a link to another place.")
        for free in numbered(portable(name), path.suffix):
            target = parent / free
            if target.is_symlink():
                continue
            if not target.exists():
                self._copy(path, target)
            elif not filecmp.cmp(path, target, shallow=False):
                continue
            return target
        raise AssertionError("the names do not run out")

    def _copy(self, path: Path, target: Path) -> None:
        with path.open("rb") as original, atomic(target) as scratch, scratch.open("wb") as copy:
            while chunk := original.read(_CHUNK):
                self._done += copy.write(chunk)
                self._progress(min(self._done / self._total, 1))
        self.copies.append(target)
