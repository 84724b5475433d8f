"""Which microphones are wired with reversed polarity.

A reversal shifts every frequency by half a period. No delay does that over a band of well over an octave, so the test
needs no layout.
"""

import numpy as np

from hearaid.array.health import Coherence
from hearaid.array.layout import Layout
from hearaid.arrays import RATE, Array, Audio
from hearaid.dsp.resampling import resample

_CLEAR = 0.3
"""The real part of a coherency that counts as in phase. Over 30 frames chance gives an RMS of 0.13."""


def find_reversed(audio: Audio, rate: int) -> list[int]:
    """The channels to negate, from a second or more of sound. With less, or with no clear sign, there are none."""
    return reversed_channels(Coherence(resample(audio, rate, RATE)))


def reversed_channels(coherence: Coherence) -> list[int]:
    """The fewer of two groups that are opposed. If they are as many, the sound cannot tell which is at fault."""
    if coherence.frames < 30:
        return []
    real = coherence.coherency.real
    # From 94 to 250 Hz a whole head is in phase. From 400 to 1800 Hz neighbours are, even if they cut off the bass.
    low, near = real[:6], real[10:55].reshape(5, 9, *real.shape[1:]).mean(axis=1)
    agreement = np.sign(_clear_sign(low) + _clear_sign(near))
    found, left = [], set(range(len(agreement)))
    while left:
        signs = _spread(agreement, min(left))
        group = np.flatnonzero(signs)
        left -= set(group.tolist())
        if (agreement * np.outer(signs, signs) < 0).any():
            continue  # No choice of signs explains the sound.
        # Between equals, such as a phone's two, what little the bass has in common with the rest decides.
        rest = np.where(signs == 0, low.mean(axis=0), 0).sum(axis=1)
        lean = signs.sum() or float(signs @ rest) or 1
        found += group[signs[group] * lean < 0].tolist()
    return sorted(found)


def reversal_line(layout: Layout, channel: int, where: str = "") -> str:
    name = layout.microphones[channel].name
    return f"The polarity of {name} (channel {channel + 1}) is reversed against the others{where}; it was turned back."


def _clear_sign(bands: Array) -> Array:
    return (bands.min(axis=0) > _CLEAR).astype(int) - (bands.max(axis=0) < -_CLEAR)


def _spread(agreement: Array, first: int) -> Array:
    """Each channel's sign against `first`, through any chain of clear pairs. 0 where there is none."""
    signs = np.zeros(len(agreement), int)
    signs[first] = 1
    for _ in agreement:
        signs = np.where(signs, signs, np.sign(agreement @ signs))
    return signs
