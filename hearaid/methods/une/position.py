"""What a steering vector (bins, channels) tells of where a source is."""

from collections.abc import Callable
from functools import cache

import numpy as np

from hearaid.array.head import DelayScan
from hearaid.array.layout import Layout
from hearaid.arrays import RATE, Array, power


@cache
def frequencies(bins: int) -> Array:
    return np.linspace(0, RATE / 2, bins, endpoint=False, dtype=np.float32)


@cache
def speech_weights(bins: int) -> Array:
    """How much each bin says about a voice: alike up to 500 Hz, then alike for each octave. They sum to 1."""
    hertz = frequencies(bins)
    weights = ((hertz > 110) & (hertz < 5000)) / np.maximum(hertz, 500)
    return weights / weights.sum()


@cache
def _scan(bins: int) -> DelayScan:
    """Four steps to a sample, out to 0.9 ms."""
    return DelayScan(frequencies(bins), np.arange(-56, 57) / (4 * RATE))


def interaural_delay(steering: Array, layout: Layout) -> tuple[float, float]:
    """The left ear's delay in seconds, and how well it explains the phases: near 1 for a near source, 0 for a crowd."""
    left, right = layout.ears
    scan, phases = _scan(len(steering)), np.sign(steering[:, left] * steering[:, right].conj())
    place, fit = scan.best(phases * speech_weights(len(steering)))
    return float(scan.delays[place]), fit


def agreement(mixing: Array, layout: Layout, delay: float) -> Array:
    """(bins, sources): from -1 to 1, how well each steering vector in `mixing` has that interaural delay."""
    left, right = layout.ears
    turn = np.exp(2j * np.pi * delay * frequencies(len(mixing)))[:, None]
    return np.sign(mixing[:, left] * mixing[:, right].conj() * turn).real.astype(np.float32)


def is_own_voice(steering: Array, room: Callable[[], Array], layout: Layout) -> bool:
    """Whether the source is central and as near as the wearer's mouth. With one microphone an ear, nothing shows it.

    `room` gives the power of the noise, (bins, channels). Levels count against it, so microphone gains drop out.
    """
    if not layout.binaural:
        return False
    delay, fit = interaural_delay(steering, layout)
    if abs(delay) > 8e-5 or fit < 0.6:
        return False
    hertz = frequencies(len(steering))
    levels = 10 * np.log10((power(steering) + 1e-20) / (room() + 1e-20))

    def difference(these: list[int], those: list[int], low: float, high: float) -> float:
        band = levels[(hertz >= low) & (hertz < high)]
        return float(np.median(band[:, these].mean(axis=1) - band[:, those].mean(axis=1)))

    near = []
    if phone := layout.channels("phone"):
        # A held phone is farther from the mouth than the ears are, and nearer to a partner.
        near.append(difference(layout.ears, phone, 125, 3000) > 1.5)
    if ears := [ear for ear in (layout.channels("left"), layout.channels("right")) if len(ear) > 1]:
        # Any voice ahead is louder at the front microphones where the head casts a shadow, but only a near one is so
        # at low frequencies too.
        front, rear = [ear[0] for ear in ears], [ear[-1] for ear in ears]
        low, high = difference(front, rear, 125, 500), difference(front, rear, 1000, 3000)
        near.append(low > max(0.3, 0.3 * high) if phone else low > max(0.65, 0.5 * high))
    return bool(near) and all(near)
