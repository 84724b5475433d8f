"""The stream that calls the chain: PortAudio's, or a timer where there is no device at all."""

import os
import threading
import time
from collections.abc import Callable
from typing import Any

from hearaid.arrays import Audio
from hearaid.audio.devices import ASIO, JACK, Device, Kind, NoSound, device_index, expect, open_on, portaudio, refusal
from hearaid.live.runtime.plan import Plan
from hearaid.live.runtime.priority import AudioThread

Callback = Callable[[Audio | None, Audio | None, int, Any], None]
"""Takes the microphones, the buffer to fill, the number of frames, and something true after a dropout."""

_TIMER_SECONDS = 0.016
_CHECK_SECONDS = 0.25


class Stream:
    """An open PortAudio stream from `source`, to `sink`, or both."""

    def __init__(self, source: Device | None, channels: int, sink: Device | None, rate: int, block: int | None) -> None:
        # Asks PipeWire not to move the stream elsewhere when its device goes.
        os.environ.setdefault("PIPEWIRE_PROPS", "{ node.dont-reconnect = true }")
        sides: dict[Kind, Device | None] = {"input": source, "output": sink}
        self._devices: dict[Kind, Device] = {kind: device for kind, device in sides.items() if device}
        self._callback: Callback
        self._jack = None
        self._checked = 0.0
        first = next(iter(self._devices.values()))
        expect(first.key)
        sounddevice, host_api = portaudio(), first.host_api
        counts = {"input": channels, "output": min(2, sink.outputs) if sink else 0}

        def each(value: Callable[[Kind], Any]) -> Any:
            values = tuple(value(kind) for kind in self._devices)
            return values if len(values) == 2 else values[0]

        call: Callable[..., None]
        if source and sink:
            kind, call = (
                sounddevice.Stream,
                lambda into, out, frames, _, flags: self._callback(into, out, frames, flags),
            )
        elif source:
            kind, call = (
                sounddevice.InputStream,
                lambda into, frames, _, flags: self._callback(into, None, frames, flags),
            )
        else:
            kind, call = (
                sounddevice.OutputStream,
                lambda out, frames, _, flags: self._callback(None, out, frames, flags),
            )
        indices = each(lambda kind: device_index(self._devices[kind].key, kind))
        if host_api == JACK:
            import jack

            self._jack = jack.Client("hearaid", no_start_server=True)
            # JACK sets the block. Asking PortAudio for one, even the same, adds a buffer of that length.
            block = None
        # ASIO takes the suggested latency as the size of each of its two buffers.
        blocks = 1 if host_api == ASIO else 2

        def make(settings: Any) -> Any:
            return kind(
                samplerate=rate,
                blocksize=block or 0,
                device=indices,
                channels=each(counts.__getitem__),
                dtype="float32",
                latency=blocks * block / rate if block else "low" if source else "high",
                extra_settings=each(lambda _: settings),
                callback=call,
            )

        try:
            self._stream = open_on(first, make, exclusive=source is not None)
        except sounddevice.PortAudioError as error:
            names = " and ".join(dict.fromkeys(device.key for device in self._devices.values()))
            raise NoSound(f"Cannot open {names} at {rate} Hz: {refusal(error)}.") from error
        latency = self._stream.latency
        # On JACK, PortAudio's figure is nonsense for any device that is a program.
        self.delay = 2 * self._jack.blocksize / rate if self._jack else sum(latency) if source and sink else latency
        """The seconds that sound spends in the driver."""
        self.reports_at_once = host_api != JACK
        """Whether a dropout is flagged in the block that follows the gap. JACK tells of one only later."""

    def start(self, callback: Callback) -> bool:
        """Return whether the callback runs in real time."""
        thread = AudioThread()

        def first(*arguments: Any) -> None:
            thread.enter()
            self._callback = callback
            callback(*arguments)

        self._callback = first
        self._stream.start()
        return thread.promote()

    def trouble(self) -> str:
        """Why the stream is of no more use, if that can be seen from here. A hung server cannot."""
        if time.monotonic() - self._checked < _CHECK_SECONDS:
            return ""
        self._checked = time.monotonic()
        for kind, device in self._devices.items():
            # When a JACK client leaves, PortAudio goes on with ports that lead nowhere.
            gone = self._jack and not any(port.name.startswith(f"{device.name}:") for port in self._jack.get_ports())
            if gone or not self._stream.active:
                return f"The {kind} device {device.key} was lost."
        return ""

    def close(self) -> None:
        """It never returns if the audio server has died."""
        self._stream.close()
        if self._jack:
            self._jack.close()


class Timer:
    """Keeps a stream's pace with no device."""

    delay, reports_at_once = 0.0, False

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._closed = threading.Event()

    def start(self, callback: Callback) -> bool:
        threading.Thread(target=self._run, args=(callback,), daemon=True).start()
        return False

    def _run(self, callback: Callback) -> None:
        frames, due = round(_TIMER_SECONDS * self._rate), time.monotonic()
        while not self._closed.wait(due - time.monotonic()):
            callback(None, None, frames, False)
            due = max(due + frames / self._rate, time.monotonic() - 0.1)

    def trouble(self) -> str:
        return ""

    def close(self) -> None:
        self._closed.set()


def open_stream(plan: Plan, block: int | None) -> Stream | Timer:
    source = plan.input if isinstance(plan.input, Device) else None
    if source or plan.output:
        return Stream(source, len(plan.layout), plan.output, plan.rate, block if source else None)
    return Timer(plan.rate)
