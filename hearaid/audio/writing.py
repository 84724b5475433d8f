"""Writing audio files, whole or not at all."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from hearaid.arrays import Audio
from hearaid.audio.files import PathLike, native
from hearaid.audio.source import ArraySource, Source
from hearaid.errors import InputError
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


def check_output(path: PathLike, inputs: Iterable[Path] = ()) -> None:
    """Refuse a path that cannot be written, or that is one of `inputs`."""
    path = Path(path)
    with writing(path):
        if path.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        if path.suffix.lower() not in _FORMATS:
            raise InputError(f"Cannot write {path}: the name must end in {', '.join(_FORMATS)}.")
        if path.exists():
            if any(other.exists() and path.samefile(other) for other in inputs):
                raise InputError(f"Cannot write {path}: it is one of the inputs.")
            path.open("rb+").close()
        # Not tempfile, which on Windows tries two thousand million names in a folder that it may not write to.
        scratch = scratch_for(path)
        scratch.touch(exist_ok=False)
        scratch.unlink()


@contextmanager
def audio_writer(path: PathLike, rate: int, channels: int, samples: int = 0) -> Iterator[Callable[[Audio], None]]:
    """Yield a function that appends audio. `samples`, the expected length, turns a WAV file past 4 GB into RF64."""
    path = Path(path)
    check_output(path)
    kind, subtype = _FORMATS[path.suffix.lower()]
    if 4 * samples * channels > _CHUNK_BYTES:
        if kind == "AIFF":
            raise InputError(f"Cannot write {path}: an AIFF file holds 4 GB at most. Use .wav or .flac.")
        kind = "RF64" if kind == "WAV" else kind
    try:
        with atomic(path) as scratch:
            with soundfile.SoundFile(native(scratch), "w", rate, channels, subtype, format=kind) as file:

                def write(audio: Audio) -> None:
                    for start in range(0, len(audio), _BLOCK):
                        file.write(np.ascontiguousarray(audio[start : start + _BLOCK]))

                yield write
            # FLAC and Ogg write their last frames on closing, and libsndfile does not say if that fails.
            if soundfile.info(native(scratch)).frames != file.frames:
                raise InputError(f"Cannot write {path}: its end was not stored. Is the disk full?")
    except soundfile.LibsndfileError as error:
        raise InputError(f"Cannot write {path}: {error.error_string.rstrip('.')}. Is the disk full?") from error


def write_source(path: PathLike, source: Source) -> None:
    with audio_writer(path, source.rate, source.channels, source.samples) as write:
        for block in source.blocks():
            write(block)


def write_audio(path: PathLike, audio: Audio, rate: int) -> None:
    write_source(path, ArraySource(audio, rate))


def clips(path: PathLike, audio: Audio) -> bool:
    """Whether a file of this kind would cut off the peaks of `audio`."""
    return _FORMATS[Path(path).suffix.lower()][1].startswith("PCM") and bool(np.abs(audio).max(initial=0) > 1)
