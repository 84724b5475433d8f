"""Memory that processes share without locks, so that none can be held up by another that has died.

It comes from multiprocessing's heap, which has no name in the file system and so vanishes with its last user. These
objects can be handed to a process only as arguments at its start.
"""

import ctypes
import pickle
import struct
import time
import zlib
from multiprocessing.sharedctypes import RawArray, RawValue
from typing import Any, Generic, TypeVar

import numpy as np

from hearaid.arrays import Audio

T = TypeVar("T")
_HEADER = struct.Struct("qqI")
"""A slot's version, length and checksum."""


class Ring:
    """The newest `frames` frames of a stream, for one writer and any number of readers. Frame n lies at n % frames."""

    def __init__(self, frames: int, channels: int, fill: float = 0) -> None:
        self.__setstate__((RawArray(ctypes.c_float, frames * channels), RawValue(ctypes.c_int64), frames))
        if fill:
            self.data[:] = fill

    def __getstate__(self) -> tuple[Any, Any, int]:
        return self._memory, self._count, self.frames

    def __setstate__(self, state: tuple[Any, Any, int]) -> None:
        self._memory, self._count, self.frames = state
        self.data: Audio = np.frombuffer(self._memory, np.float32).reshape(self.frames, -1)

    @property
    def count(self) -> int:
        """How many frames have been written."""
        return self._count.value

    def write(self, block: Audio) -> None:
        count = self._count.value
        self.put(count, block)
        self._count.value = count + len(block)

    def put(self, start: int, block: Audio) -> None:
        """Store frames, at most a ring's worth, at a given place. The count stays as it is."""
        row = start % self.frames
        room = self.frames - row
        if len(block) <= room:
            self.data[row : row + len(block)] = block
        else:
            self.data[row:] = block[:room]
            self.data[: len(block) - room] = block[room:]

    def skip_to(self, count: int) -> None:
        """Go on at a later frame. Those in between read as NaN."""
        gap = min(count - self.count, self.frames)
        if gap > 0:
            self.put(count - gap, np.full((gap, self.data.shape[1]), np.nan, np.float32))
            self._count.value = count

    def read(self, start: int, stop: int, missing: float = 0) -> Audio:
        """A copy of these frames, with `missing` for those not yet written or already overwritten."""
        written, row = self.count, start % self.frames
        if 0 <= stop - start <= self.frames - row:
            block = self.data[row : row + stop - start].copy()
        else:
            block = self.data.take(np.arange(start, stop) % self.frames, axis=0)
        block[: max(max(self.count - self.frames, 0) - start, 0)] = missing
        block[max(written - start, 0) :] = missing
        return block


class Slot(Generic[T]):
    """The newest complete value, for one writer and any number of readers. Neither ever waits."""

    def __init__(self, capacity: int = 1 << 16) -> None:
        self.__setstate__(RawArray(ctypes.c_ubyte, _HEADER.size + capacity))

    def __getstate__(self) -> Any:
        return self._memory

    def __setstate__(self, memory: Any) -> None:
        self._memory = memory
        self._bytes = memoryview(memory).cast("B")
        self._seen = 0

    @property
    def written(self) -> int:
        """How many values have been put."""
        return _HEADER.unpack_from(self._bytes)[0]

    def put(self, value: T) -> None:
        data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        self._bytes[_HEADER.size : _HEADER.size + len(data)] = data
        _HEADER.pack_into(self._bytes, 0, self.written + 1, len(data), zlib.crc32(data))

    def take(self) -> T | None:
        """The value, if this process has not taken it yet. One that is half written fails its checksum, and waits."""
        version, length, checksum = _HEADER.unpack_from(self._bytes)
        if version == self._seen:
            return None
        data = bytes(self._bytes[_HEADER.size : _HEADER.size + length])
        if not data or zlib.crc32(data) != checksum:
            return None
        self._seen = version
        return pickle.loads(data)

    def wait(self) -> T:
        while (value := self.take()) is None:
            time.sleep(0.01)
        return value
