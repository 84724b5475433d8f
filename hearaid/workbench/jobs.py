"""Which recordings a batch holds, and where each result goes."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote, unquote_to_bytes

from hearaid.audio.files import AUDIO_ENDINGS
from hearaid.errors import InputError
from hearaid.folders import make_folder, numbered
from hearaid.outputs import is_own, is_replaceable, remember
from hearaid.scenes.contents import scene_files
from hearaid.settings.records import read_record, write_record
from hearaid.storage import identity

MAX_FILES = 100_000
_STAMPS = ".hearaid-batch"
_KIND, _VERSION = "batch stamp", 1
_STAMP_NANOSECONDS = 10**10
_CLARITY = re.compile(r"(.+)_CH[123]", re.IGNORECASE)


@dataclass(frozen=True)
class BatchJob:
    inputs: tuple[Path, ...]
    """The files of one recording."""
    output: Path
    options: dict[str, Path] = field(default_factory=dict, hash=False)
    """The calibration and layout that came with the recording, as keywords of `hearaid.enhance`."""

    def stamp(self) -> dict[str, Any]:
        """What a batch noted when it wrote this output for these inputs. Empty if none did."""
        noted = _read_stamp(_stamp_path(self.output))
        return noted if noted.get("inputs") == _named(self.inputs) else {}

    def write_stamp(self, **facts: Any) -> None:
        make_folder(_stamp_path(self.output).parent)
        names = {"inputs": _named(self.inputs), "output": quote(os.fsencode(self.output.name))}
        write_record(_stamp_path(self.output), _KIND, _VERSION, names | facts)

    def remove_stamp(self) -> None:
        _stamp_path(self.output).unlink(missing_ok=True)


@dataclass(frozen=True)
class BatchOutcome:
    """How far the job at `index` of a batch has come. It is "skipped" if its result was up to date."""

    index: int
    job: BatchJob
    state: Literal["waiting", "running", "done", "skipped", "failed"]
    fraction: float = 0.0
    error: str = ""
    report: dict[str, Any] = field(default_factory=dict)


def plan_batch(paths: Sequence[Path], folder: Path, skip: Iterable[Path] = ()) -> list[BatchJob]:
    """A job for each recording among `paths` and below those that are folders, except the files in `skip`.

    Results keep the recordings' names and subfolders. A name that is taken, other than by an earlier result for the
    same recording, gets a number.
    """
    folder, skipped = _whole(folder), set(map(_whole, skip))
    groups: dict[tuple[Path, str], tuple[Path, list[Path], dict[str, Path]]] = {}
    seen: set[Path] = set()
    for file, name, options in (found for path in paths for found in _recordings(_whole(path), folder, skipped)):
        if file not in seen:
            seen.add(file)
            if len(seen) > MAX_FILES:
                raise InputError(f"A batch holds at most {MAX_FILES} files.")
            pair = _CLARITY.fullmatch(file.stem)
            key = (file.with_name(pair[1]), file.suffix.lower()) if pair else (file, "")
            groups.setdefault(key, (name, [], options))[1].append(file)
    if not groups:
        raise InputError(f"There are no audio files in {', '.join(map(str, paths))}.")

    namer, jobs = _Namer(seen | skipped), []
    for (shared, _), (name, files, options) in groups.items():
        inputs = tuple(sorted(files, key=lambda file: file.stem.casefold()))
        name = name.with_name(shared.name) if len(files) > 1 else name
        jobs.append(BatchJob(inputs, namer.output(inputs, folder / name), options))
    return jobs


class _Namer:
    """Names that differ only in case count as the same, as they do on Windows and macOS."""

    def __init__(self, inputs: Iterable[Path]) -> None:
        self._taken = {str(file).casefold() for file in inputs}
        self._candidates: dict[Path, Iterator[str]] = {}
        self._earlier: dict[Path, dict[str, str]] = {}

    def output(self, inputs: Sequence[Path], wanted: Path) -> Path:
        folder = wanted.parent
        if folder not in self._earlier:
            stamps = map(_read_stamp, (folder / _STAMPS).glob("*.json"))
            self._earlier[folder] = {str(stamp.get("inputs")): str(stamp.get("output")) for stamp in stamps}
        earlier = os.fsdecode(unquote_to_bytes(self._earlier[folder].get(_named(inputs), "")))
        output = folder / Path(earlier).name
        usable = earlier.endswith(".wav") and str(output).casefold() not in self._taken
        if not (usable and (is_replaceable(output) or _is_result(output, folder))):
            names = self._candidates.setdefault(wanted, numbered(wanted.name, ".wav"))
            output = next(folder / name for name in names if self._is_free(folder / name))
        self._taken.add(str(output).casefold())
        return output

    def _is_free(self, output: Path) -> bool:
        return str(output).casefold() not in self._taken and not os.path.lexists(output)


def _named(inputs: Sequence[Path]) -> str:
    return " ".join(path.as_uri() for path in inputs)


def _whole(path: Path) -> Path:
    return Path(os.path.realpath(path.parent), path.name) if path.is_file() else Path(os.path.realpath(path))


def _recordings(path: Path, results: Path, skip: set[Path]) -> Iterator[tuple[Path, Path, dict[str, Path]]]:
    """Each file, its result's name without the ending, and what came with it."""
    if not path.is_dir():
        yield path, Path(path.stem), {}
        return
    for name, folders, files in os.walk(path):
        here = Path(name)
        folders[:] = sorted(each for each in folders if each[0] != "." and here / each != results)
        if scene := scene_files(here):
            options = {"noise": scene.calibration} | ({"layout": scene.layout} if scene.layout else {})
            yield scene.mixture, Path(here.name) if here == path else here.relative_to(path), options
            continue
        for file in (here / each for each in sorted(files) if each[0] != "."):
            if file.suffix.lower() in AUDIO_ENDINGS and file not in skip and not _is_result(file, results):
                yield file, file.relative_to(path).with_name(file.stem), {}


def _is_result(file: Path, results: Path) -> bool:
    """Whether a batch wrote this file as it is now. A recording may have taken the name of a result."""
    if not (file.is_relative_to(results) and (stamp := _read_stamp(_stamp_path(file)))):
        return False
    # Version 0.1.0 kept no digests. It wrote its stamp, which has no `code`, just after the result.
    waited = identity(_stamp_path(file))[1] - identity(file)[1]
    if "made_from" in stamp and "code" not in stamp and 0 <= waited <= _STAMP_NANOSECONDS:
        remember(file, file)
    return is_own(file)


def _stamp_path(output: Path) -> Path:
    return output.parent / _STAMPS / f"{hashlib.sha256(os.fsencode(output.name)).hexdigest()[:24]}.json"


def _read_stamp(path: Path) -> dict[str, Any]:
    with suppress(InputError):
        return read_record(path, _KIND, _VERSION)
    return {}
