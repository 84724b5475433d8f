"""The synthetic voices that come with the app. voices/CREDITS.md says whose they are."""

from functools import cache
from importlib.resources import files

import numpy as np
import soundfile

from hearaid.arrays import RATE, Array
from hearaid.dsp.resampling import resample

_NAMES = ("ljspeech", "john", "cori")
_SPEEDS = (0.88, 0.94, 1.0, 1.07, 1.14)
_FURTHER_SPEEDS = (0.84, 1.18, 0.91)


@cache
def demo_voices() -> tuple[Array, ...]:
    """Three talkers, each about 35 s of mono float32 at 16 kHz. The arrays are shared, so they are read-only."""
    return tuple(map(_read_voice, _NAMES))


@cache
def further_voice(index: int) -> Array:
    """For a conversation of more than three: one of the voices at another speed, from another place in its text."""
    voice = demo_voices()[index % len(_NAMES)]
    speed = _FURTHER_SPEEDS[index // len(_NAMES) % len(_FURTHER_SPEEDS)]
    return resample(np.roll(voice, -len(voice) * (1 + index // len(_NAMES)) // 7), RATE * speed, RATE)


@cache
def crowd_voices() -> tuple[Array, ...]:
    """Ten people made from the second and third voice, by changing their speed and with it their pitch."""
    return tuple(resample(voice, RATE * speed, RATE) for voice in demo_voices()[1:] for speed in _SPEEDS)


def _read_voice(name: str) -> Array:
    with (files("hearaid.scenes") / "voices" / f"{name}.ogg").open("rb") as file:
        voice: Array = soundfile.read(file, dtype="float32")[0]
    voice.flags.writeable = False
    return voice
