"""Playing one of several sounds that share a clock, and a stream to play it on."""

import queue
from dataclasses import dataclass
from typing import Any

import numpy as np

from hearaid.arrays import Audio
from hearaid.audio.devices import Device, NoSound, device_index, expect, open_on, portaudio, refusal
from hearaid.audio.presence import Presence
from hearaid.audio.samples import cross_fade, finite
from hearaid.audio.source import Source

_BLOCK_SECONDS = 0.02
_BLOCKS_AHEAD = 4
_PATIENCE_SECONDS = 1.5
_EDGE_SECONDS = 0.01
_LARGEST = 100.0


@dataclass(frozen=True)
class _Voice:
    source: Source
    gain: float
    shift: int
    """Its place is the deck's clock plus this."""


class Deck:
    """Each change of sound, gain or place takes one block, and is a cross-fade. Sounds are stereo at `rate`."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self._clock = self._shift = 0
        self._heard: _Voice | None = None

    @property
    def place(self) -> float:
        """In seconds."""
        return (self._clock + self._shift) / self.rate

    @place.setter
    def place(self, seconds: float) -> None:
        self._shift = round(seconds * self.rate) - self._clock

    def read(self, frames: int, source: Source | None, gain: float = 1.0) -> Audio:
        """The next block of `source`. None is a pause, which keeps the place."""
        voice = None if source is None else _Voice(source, gain, self._shift)
        block = self._render(voice, frames)
        if voice != self._heard:
            block = cross_fade(self._render(self._heard, frames), block)
        self._heard = voice
        self._clock += frames
        self._shift -= frames * (source is None)
        return block

    def _render(self, voice: _Voice | None, frames: int) -> Audio:
        if voice is None:
            return np.zeros((frames, 2), np.float32)
        start = self._clock + voice.shift
        left = voice.source.samples - np.arange(start, start + frames)
        edge = np.clip(left / (_EDGE_SECONDS * self.rate), 0, 1).astype(np.float32)[:, None]
        block = finite(voice.source.read(start, start + frames))
        return np.clip(block, -_LARGEST, _LARGEST) * edge * np.float32(voice.gain)


class Speaker:
    """An output stream. Closing it hangs once the audio server has gone, so it needs a process that can be killed."""

    def __init__(self, device: Device) -> None:
        self.rate, self.channels = device.rate, min(device.outputs, 2)
        self.frames = 1 << round(np.log2(_BLOCK_SECONDS * self.rate))
        self.ahead = _BLOCKS_AHEAD * self.frames / self.rate
        """The seconds of sound that wait their turn."""
        self._device = device
        self._blocks: queue.Queue[Audio] = queue.Queue(_BLOCKS_AHEAD)
        self._stream: Any = None
        self._presence = Presence({})

    def start(self, exclusive: bool = False) -> None:
        expect(self._device.key)
        sounddevice = portaudio()
        index = device_index(self._device.key, "output")
        try:
            self._stream = open_on(
                self._device,
                lambda settings: sounddevice.OutputStream(
                    self.rate, self.frames, index, self.channels, extra_settings=settings, callback=self._fill
                ),
                exclusive,
            )
            self._stream.start()
        except sounddevice.PortAudioError as error:
            raise NoSound(f"{self._device.key} cannot be opened: {refusal(error)}") from error
        self._presence = Presence({"output": self._device})

    def write(self, block: Audio) -> None:
        """Waits for room, and so keeps the caller at the device's pace."""
        if self._presence.lost:
            raise NoSound(self._presence.lost)
        try:
            self._blocks.put(block, timeout=_PATIENCE_SECONDS)
        except queue.Full:
            raise NoSound(f"{self._device.key} stopped taking sound") from None

    def drain(self) -> None:
        for _ in range(2 * _BLOCKS_AHEAD):
            self.write(np.zeros((self.frames, self.channels), np.float32))

    def close(self) -> None:
        self._presence.close()
        self._stream.close()

    def _fill(self, out: Audio, *_: object) -> None:
        try:
            out[:] = self._blocks.get_nowait()
        except queue.Empty:
            out.fill(0)
