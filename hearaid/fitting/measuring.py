"""The sounds played and recorded to calibrate a device's level. Run each in a process that is then ended."""

import queue
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from hearaid.arrays import Audio
from hearaid.audio.devices import Device, NoSound, device_index, expect, open_on, portaudio, refusal
from hearaid.audio.limiter import Limiter
from hearaid.audio.playback import Speaker
from hearaid.audio.source import MAX_CHANNELS
from hearaid.errors import Cancelled, InputError
from hearaid.fitting.levels import Levels

TONE_HZ = 1000
_FADE_SECONDS = 0.5
_RECORD_SECONDS = 2.5
_PATIENCE_SECONDS = 10


def calibration_tone(rate: int, channels: int, levels: Levels, seconds: float) -> Audio:
    """It passes the limiter, but neither the fitting nor a volume, which would falsify the reading."""
    t = np.arange(round(seconds * rate)) / rate
    fade = np.minimum(np.minimum(t, seconds - t) / _FADE_SECONDS, 1) ** 2
    tone = 2**0.5 * 10 ** (levels.tone_dbfs / 20) * fade * np.sin(2 * np.pi * TONE_HZ * t)
    return Limiter(rate, levels.ceiling, channels).process(np.tile(tone[:, None], channels).astype(np.float32))


def play_tone(device: Device, levels: Levels, seconds: float, progress: Callable[[float], None]) -> None:
    speaker = Speaker(device)
    tone = calibration_tone(speaker.rate, speaker.channels, levels, seconds)
    # As listening does: an exclusive stream passes by a volume that the system applies in software.
    speaker.start(exclusive=True)
    # A stream that is dropped while open would call back into freed memory.
    with suppress(Cancelled):
        for start in range(0, len(tone) - speaker.frames, speaker.frames):
            speaker.write(tone[start : start + speaker.frames])
            progress(start / len(tone))
    speaker.drain()
    speaker.close()


def steady_level(audio: Audio) -> tuple[int, float]:
    """The loudest channel, since a calibrator fits one microphone at a time, and its RMS in dBFS."""
    channel = int(audio.var(0).argmax())
    fifths = np.array([part.var(dtype=float) for part in np.array_split(audio[:, channel], 5)])
    if not fifths.mean() > 1e-10:
        raise InputError("The microphones are silent.")
    if np.abs(audio[:, channel]).max() > 0.99:
        raise InputError("The sound is clipped. Use a softer one, or turn the input's gain down.")
    if fifths.max() > 2 * fifths.min():
        raise InputError("The level was not steady. Keep a tone or a noise playing while it is measured.")
    return channel, float(10 * np.log10(fifths.mean()))


def measure_input(device: Device) -> tuple[int, float]:
    expect(device.key)
    sounddevice = portaudio()
    frames, channels = device.rate // 50, min(device.inputs, MAX_CHANNELS)
    # A queue, since a blocking read would never return if the audio server had gone.
    arrived: queue.Queue[Audio] = queue.Queue()
    try:
        index = device_index(device.key, "input")
        stream = open_on(
            device,
            lambda settings: sounddevice.InputStream(
                device.rate,
                frames,
                index,
                channels,
                extra_settings=settings,
                callback=lambda block, *_: arrived.put(block.copy()),
            ),
            exclusive=True,
        )
        stream.start()
        blocks = [arrived.get(timeout=_PATIENCE_SECONDS) for _ in range(round(50 * _RECORD_SECONDS))]
        stream.close()
    except sounddevice.PortAudioError as error:
        raise NoSound(f"{device.key} cannot be opened: {refusal(error)}") from error
    except queue.Empty:
        raise NoSound(f"{device.key} stopped giving sound") from None
    return steady_level(np.concatenate(blocks[len(blocks) // 5 :]))
