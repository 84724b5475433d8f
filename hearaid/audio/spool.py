"""Sound of any length that is made once and read again, in constant memory."""

import tempfile
import threading
import weakref
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np

from hearaid.arrays import Audio
from hearaid.audio.source import Source
from hearaid.storage import writing


class Spool(Source):
    """Floats in a file with no name, in `folder` or else the temporary folder. It goes when the spool does."""

    def __init__(self, rate: int, channels: int, folder: Path | None = None) -> None:
        self.rate, self.channels, self.samples = rate, channels, 0
        self._folder, self._lock = folder or Path(tempfile.gettempdir()), threading.Lock()
        with writing(self._folder):
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        self.close = weakref.finalize(self, _discard, self._file)

    def append(self, audio: Audio) -> None:
        with self._lock, writing(self._folder):
            self._file.seek(4 * self.samples * self.channels)
            self._file.write(np.ascontiguousarray(audio, np.float32).data)
            self._file.flush()
            self.samples += len(audio)

    def extend(self, blocks: Iterable[Audio]) -> "Spool":
        for block in blocks:
            self.append(block)
        return self

    def _read(self, start: int, stop: int) -> Audio:
        audio = np.empty((stop - start, self.channels), np.float32)
        with self._lock:
            self._file.seek(4 * start * self.channels)
            self._file.readinto(audio.data)
        return audio


def _discard(file: IO[bytes]) -> None:
    # Closing tries again to write what a full disk has refused.
    with suppress(OSError):
        file.close()
