"""Writing audio files, whole or not at all."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import soundfile

from hearaid.arrays import Audio
from hearaid.audio.files import PathLike, native
from hearaid.audio.source import ArraySource, Source
from hearaid.errors import InputError
from hearaid.outputs import check_replaceable
from hearaid.storage import atomic, scratch_for, writing

_FORMATS = {
    ".wav": ("WAV", "FLOAT"),
    ".flac": ("FLAC", "PCM_24"),
    ".aiff": ("AIFF", "FLOAT"),
    ".aif": ("AIFF", "FLOAT"),
    ".ogg": ("OGG", "VORBIS"),
}
_CHUNK_BYTES = 2**32 - 2**16
"""WAV and AIFF state their length in 32 bits."""
_BLOCK = 1 << 15
"""libsndfile's Vorbis encoder puts each write on the stack."""


def check_output(path: PathLike, inputs: Iterable[Path] = (), samples: int = 0, force: bool = False) -> None:
    """Refuse a path that cannot take so many `samples` over all channels, is one of `inputs`, or is the user's file."""
    path = Path(path)
    with writing(path):
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        _format(path, samples)
        if path.exists():
            if any(other.exists() and path.samefile(other) for other in inputs):
                raise InputError(f"Cannot write {path}: it is one of the inputs.")
            path.open("rb+").close()
        check_replaceable(path, force)
        # Not tempfile, which on Windows tries two thousand million names in a folder that it may not write to.
        scratch = scratch_for(path)
        scratch.touch(exist_ok=False)
        scratch.unlink()


def _format(path: Path, samples: int = 0) -> tuple[str, str]:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"Cannot write {path}: the name must end in {', '.join(_FORMATS)}.")
    kind, subtype = _FORMATS[path.suffix.lower()]
    if 4 * samples > _CHUNK_BYTES:
        if kind == "AIFF":
            raise InputError(f"Cannot write {path}: an AIFF file holds 4 GB at most. Use .wav or .flac.")
        kind = "RF64" if kind == "WAV" else kind
    return kind, subtype


def is_lossy(path: Path) -> bool:
    return _format(path)[0] == "OGG"


def encode(scratch: Path, source: Source, path: Path, pcm16: bool = False) -> None:
    """Write into `scratch` the file that is to become `path`."""
    kind, subtype = _format(path, source.samples * source.channels)
    subtype = "PCM_16" if pcm16 else subtype
    try:
        with soundfile.SoundFile(native(scratch), "w", source.rate, source.channels, subtype, format=kind) as file:
            for block in source.blocks(_BLOCK):
                file.write(np.ascontiguousarray(block))
        # FLAC and Ogg write their last frames on closing, and libsndfile does not say if that fails.
        if soundfile.info(native(scratch)).frames != source.samples:
            raise InputError(f"Cannot write {path}: its end was not stored. Is the disk full?")
    except soundfile.LibsndfileError as error:
        raise InputError(f"Cannot write {path}: {error.error_string.rstrip('.')}. Is the disk full?") from error


def write_audio(path: PathLike, audio: Audio, rate: int) -> None:
    """Write the samples as they are, under a name of hearaid's own choosing. Results go through `full_scale.py`."""
    with atomic(Path(path)) as scratch:
        encode(scratch, ArraySource(audio, rate), Path(path))
