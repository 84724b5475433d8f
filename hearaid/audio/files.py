"""Reading audio files."""

import os
import re
import sys
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import soundfile

from hearaid.arrays import Audio
from hearaid.audio.resampled import at_rate
from hearaid.audio.source import Source, Stacked, check_size, checked_rate
from hearaid.audio.spool import Spool
from hearaid.errors import InputError

if TYPE_CHECKING:
    import av

PathLike = str | os.PathLike[str]

_NO_OTHER_FILES = {"protocol_whitelist": "none"}
"""FFmpeg would also follow a playlist to other files and hosts."""
_UNFINISHED_WAV = {"ignore_length": "1"}
"""A recorder that is killed leaves the length 0 in the header, which libsndfile believes."""
_LONGEST_HEADER = 16384
_CUT_SHORT = re.compile(
    r"^ *(data|SSND) : \d+ \(should be|does not match value from 'ds64'|lacks an end-of", re.MULTILINE
)
"""libsndfile shortens such a file by itself, and says so only in its log."""
_UNKNOWN_LENGTH = 2**63 - 1
AUDIO_ENDINGS = (
    *(".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".caf", ".au", ".snd", ".sph"),
    *(".ogg", ".oga", ".opus", ".spx", ".mp3", ".mp2", ".m4a", ".m4b", ".aac", ".ac3", ".amr", ".wma", ".wv", ".ape"),
    *(".mka", ".weba", ".mp4", ".m4v", ".mov", ".3gp", ".3gpp", ".3g2", ".webm", ".mkv", ".avi", ".wmv", ".mts"),
)
"""What folders are searched for, and dialogs show first. A file that is named is read whatever its ending."""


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
        source = _seekable(path)
        if source is None:
            source = _decoded(path)
        elif not source.samples and path.stat().st_size > _LONGEST_HEADER:
            source = _decoded(path, _UNFINISHED_WAV)
            source.notes = _ends_early(path, source)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    source.paths = (path,)
    checked_rate(source.rate, str(path))
    check_size(source, str(path))
    return source


def _ends_early(path: Path, source: Source) -> tuple[str, ...]:
    return (f"{path.name} ends early; {source.seconds:.2f} s were read.",)


def _seekable(path: Path) -> Source | None:
    """None for a file that is left to FFmpeg."""
    # libsndfile garbles MP3 after a seek, and its decoder prints to the terminal as soon as it is tried.
    with suppress(soundfile.SoundFileError, TypeError):  # A TypeError asks for the format of a file named .raw.
        if path.suffix.lower() != ".mp3" and soundfile.info(native(path)).format != "MP3":
            return _SeekableFile(path)
    return None


class _SeekableFile(Source):
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        with soundfile.SoundFile(native(path)) as file:
            self.rate, self.channels, self.samples = file.samplerate, file.channels, file.frames
            self.bounded = file.subtype not in ("FLOAT", "DOUBLE")
            cut_short = _CUT_SHORT.search(file.extra_info) is not None
        if self.samples and self._unreadable(0):
            raise soundfile.SoundFileError("libsndfile knows the format, but cannot decode it or seek in it")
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


def _decoded(path: Path, options: dict[str, str] | None = None) -> Source:
    """Decoded once to a scratch file, since these formats cannot seek to a sample."""
    sound: Spool | None = None
    faults: list[int] = []

    def on_fault() -> None:
        faults.append(sound.samples if sound else 0)

    with path.open("rb") as file:
        for frame in _frames(file, options or {}, on_fault):
            sound = sound or Spool(frame.sample_rate, frame.layout.nb_channels)
            sound.append(np.asarray(frame.to_ndarray(), np.float32).reshape(frame.samples, sound.channels))
    if not sound:
        raise InputError(f"{path} is not an audio file that can be read, or was cut off before its index.")
    if faults and faults[0] < sound.samples:
        sound.notes = (f"{path.name} is damaged at {faults[0] / sound.rate:.2f} s; that part was skipped.",)
    if sound.samples in faults:
        sound.notes += _ends_early(path, sound)
    return sound


def _frames(file: BinaryIO, options: dict[str, str], on_fault: Callable[[], None]) -> Iterator["av.AudioFrame"]:
    """All that can be decoded, as interleaved floats."""
    import av

    to_float = av.AudioResampler(format="flt")
    # Before version 19, PyAV by default refuses a file whose tags are not UTF-8, and ID3v1's are Latin-1.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        with av.open(file, "r", container_options=_NO_OTHER_FILES | options, **lenient) as container:
            decodable = [stream for stream in container.streams.audio if stream.codec_context]
            for packet in container.demux(decodable[0]):
                try:
                    for frame in packet.decode():
                        yield from to_float.resample(frame)
                except av.InvalidDataError:
                    on_fault()
    except (av.FFmpegError, IndexError, ValueError):
        on_fault()
