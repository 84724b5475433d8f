"""Reading audio files."""

import os
import re
import sys
import tempfile
import threading
import weakref
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, BinaryIO

import numpy as np
import soundfile

from hearaid.arrays import Audio
from hearaid.audio.resampling import at_rate
from hearaid.audio.source import Source, Stacked, check_size, checked_rate
from hearaid.errors import InputError
from hearaid.storage import writing

if TYPE_CHECKING:
    import av

PathLike = str | os.PathLike[str]

_DECODED_ENDINGS = (".m4a", ".mp4", ".aac", ".mp3")
"""libsndfile cannot read AAC, and garbles MP3 after a seek."""
_CONTAINERS = {"format_whitelist": "mov,mp3,aac"}
"""FFmpeg would also follow a playlist to other files."""
_UNFINISHED_WAV = {"format_whitelist": "wav", "ignore_length": "1"}
"""A recorder that is killed leaves the length 0 in the header, which libsndfile believes."""
_LONGEST_HEADER = 16384
_CUT_SHORT = re.compile(
    r"^ *(data|SSND) : \d+ \(should be|does not match value from 'ds64'|lacks an end-of", re.MULTILINE
)
"""libsndfile shortens such a file by itself, and says so only in its log."""
_UNKNOWN_LENGTH = 2**63 - 1
AUDIO_ENDINGS = (
    *(".wav", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".caf", ".ogg", ".oga", ".opus"),
    *_DECODED_ENDINGS,
)


def open_audio(paths: PathLike | Sequence[PathLike]) -> Source:
    """One file, or several as the channels of one recording at the first one's rate."""
    parts = [_open(Path(path)) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if not parts:
        raise InputError("No audio file was given.")
    if len(parts) == 1:
        return parts[0]
    source = Stacked([at_rate(part, parts[0].rate) for part in parts])
    check_size(source, f"The recording in these {len(parts)} files")
    return source


def native(path: Path) -> str | bytes:
    """A path for soundfile, which fails on a name that is not valid in the file system's encoding."""
    return str(path) if sys.platform == "win32" else os.fsencode(path)


def _open(path: Path) -> Source:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder, not an audio file.")
        with path.open("rb") as file:
            if not file.read(1):
                raise InputError(f"{path} is empty.")
        source = _DecodedFile(path) if path.suffix.lower() in _DECODED_ENDINGS else _SeekableFile(path)
        if not source.samples and path.stat().st_size > _LONGEST_HEADER:
            source = _DecodedFile(path, _UNFINISHED_WAV)
            source.notes = _ends_early(path, source)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    source.paths = (path,)
    checked_rate(source.rate, str(path))
    check_size(source, str(path))
    return source


def _ends_early(path: Path, source: Source) -> tuple[str, ...]:
    return (f"{path.name} ends early; {source.seconds:.2f} s were read.",)


class _SeekableFile(Source):
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        try:
            with soundfile.SoundFile(native(path)) as file:
                self.rate, self.channels, self.samples = file.samplerate, file.channels, file.frames
                self.bounded = file.subtype not in ("FLOAT", "DOUBLE")
                cut_short = _CUT_SHORT.search(file.extra_info) is not None
        except (soundfile.SoundFileError, TypeError) as error:  # A TypeError asks for a raw file's format.
            raise InputError(f"{path} is not an audio file that can be read.") from error
        if self.samples and self._unreadable(self.samples - 1):
            cut_short = self.samples != _UNKNOWN_LENGTH
            self.samples = bisect_left(range(self.samples), True, key=self._unreadable)
        self.notes = _ends_early(path, self) if cut_short else ()

    def _unreadable(self, sample: int) -> bool:
        try:
            self._read(sample, sample + 1)
        except InputError:
            return True
        return False

    def _read(self, start: int, stop: int) -> Audio:
        span = f"{start / self.rate:.1f} and {stop / self.rate:.1f} s"
        damaged = InputError(f"{self._path} is damaged or gone: it cannot be read between {span}.")
        try:
            audio, _ = soundfile.read(native(self._path), start=start, stop=stop, dtype="float32", always_2d=True)
        except soundfile.SoundFileError as error:
            raise damaged from error
        if len(audio) < stop - start:
            raise damaged
        return audio


class _DecodedFile(Source):
    """Decoded once to a scratch file, since these formats cannot seek to a sample."""

    def __init__(self, path: Path, options: dict[str, str] = _CONTAINERS) -> None:
        self._lock = threading.Lock()
        self.samples = 0
        faults: list[int] = []
        with path.open("rb") as file, writing(Path(tempfile.gettempdir())):
            self._scratch = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, _discard, self._scratch)
            for frame in _frames(file, options, lambda: faults.append(self.samples)):
                self.rate, self.channels = frame.sample_rate, frame.layout.nb_channels
                self._scratch.write(frame.to_ndarray().tobytes())
                self.samples += frame.samples
            self._scratch.flush()
        if not self.samples:
            raise InputError(f"{path} is not an audio file that can be read, or was cut off before its index.")
        if faults and faults[0] < self.samples:
            self.notes = (f"{path.name} is damaged at {faults[0] / self.rate:.2f} s; that part was skipped.",)
        if self.samples in faults:
            self.notes += _ends_early(path, self)

    def _read(self, start: int, stop: int) -> Audio:
        audio = np.empty((stop - start, self.channels), np.float32)
        with self._lock:
            self._scratch.seek(start * self.channels * audio.itemsize)
            self._scratch.readinto(audio.data)
        return audio


def _frames(file: BinaryIO, options: dict[str, str], on_fault: Callable[[], None]) -> Iterator["av.AudioFrame"]:
    """All that can be decoded, as interleaved floats."""
    import av

    to_float = av.AudioResampler(format="flt")
    try:
        # By default PyAV refuses a file whose tags are not UTF-8, and ID3v1's are Latin-1.
        with av.open(file, "r", container_options=options, metadata_errors="ignore") as container:
            for packet in container.demux(container.streams.audio[0]):
                try:
                    for frame in packet.decode():
                        yield from to_float.resample(frame)
                except av.InvalidDataError:
                    on_fault()
    except (av.FFmpegError, IndexError, ValueError):
        on_fault()


def _discard(scratch: IO[bytes]) -> None:
    # Closing tries again to write what a full disk has refused.
    with suppress(OSError):
        scratch.close()
