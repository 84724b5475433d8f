"""The file that keeps what was learned of a head: the observations of the microphones at the ears."""

import hashlib
import io
import json
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from hearaid.array.layout import Layout
from hearaid.array.steering import Observations, placed, unobserved
from hearaid.errors import InputError
from hearaid.folders import make_folder
from hearaid.storage import atomic, read_bytes
from hearaid.versions import unversioned

_VERSION = 1
_MOST_BYTES = 8_000_000
_LARGEST = 1e6


class HeadPlace(NamedTuple):
    """Where what is learned of the wearer's head is kept."""

    path: Path | None
    resets: int = 0
    """How often the user has asked to forget it."""


def head_file(folder: Path, device: str, layout: Layout) -> Path:
    """Where the ears' microphones are, and on which channels, counts. Their names and any phone do not."""
    seats = [(index, layout.microphones[index].side, layout.microphones[index].place) for index in placed(layout)]
    return folder / "heads" / f"{hashlib.sha256(json.dumps([device, seats]).encode()).hexdigest()[:24]}.npz"


def write_head(path: Path, observations: Observations) -> None:
    make_folder(path.parent)
    with atomic(path) as scratch:
        np.savez(scratch, version=_VERSION, sums=observations.sums, counts=observations.counts)


def read_head(path: Path, channels: int) -> Observations:
    """With a count for each of the channels."""
    data, blank = read_bytes(path, _MOST_BYTES, "a learned head"), unobserved(channels)
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(data)) as stored:
            unversioned({"version": stored["version"].item()}, _VERSION, path)
            found = Observations(stored["sums"], stored["counts"])
    except InputError:
        raise
    except (BadZipFile, EOFError, KeyError, MemoryError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{path} is damaged.") from error
    fits = all((each.shape, each.dtype) == (like.shape, like.dtype) for each, like in zip(found, blank, strict=True))
    if not (fits and all(abs(each).max() < _LARGEST for each in found) and found.counts.min() >= 0):
        raise InputError(f"{path} is damaged.")
    return found
