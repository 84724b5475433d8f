"""The directions from which a voice is a partner's."""

import numpy as np

from hearaid.array.layout import Layout
from hearaid.array.steering import DEGREES, placed
from hearaid.arrays import Array
from hearaid.settings.schema import Settings

NEAR = 20
"""Degrees: a voice this close to a direction that is favoured or shut out counts as being there."""
_BEYOND = 0.4
"""A lone voice is still followed this share of the width beyond it."""
_LOOKED_AT = 27
"""Degrees: people turn to their partner, who is then about this far (RMS) from the nose."""


def apart(degrees: Array | float, others: Array | float) -> Array:
    return np.abs((degrees - others + 180) % 360 - 180)


def audible(layout: Layout) -> Array:
    """Which of DEGREES the microphones can tell apart. With one on each ear, front and back are alike."""
    if not placed(layout):
        return DEGREES == 0
    return np.abs(DEGREES) <= (90 if len(placed(layout)) == 2 and layout.binaural else 180)


def partner_prior(settings: Settings, layout: Layout) -> Array:
    """For each of DEGREES, the chance that a partner who begins to talk is there. It is 0 where none is heard."""
    possible, width = audible(layout), settings.talkers.width_degrees

    def near(degrees: float) -> Array:
        mirrored = degrees if possible.all() or abs(degrees) <= 90 else np.copysign(180, degrees) - degrees
        return apart(DEGREES, mirrored) <= NEAR

    prior = np.exp(-0.5 * (DEGREES / _LOOKED_AT) ** 2) + 0.03
    prior *= np.interp(np.abs(DEGREES), [width, (1 + _BEYOND) * width], [1, 0.05], right=0)
    if settings.direction is not None:
        prior = near(settings.direction) * 1.0
    if settings.talkers.shut_out_degrees is not None and (prior * ~near(settings.talkers.shut_out_degrees)).any():
        prior *= ~near(settings.talkers.shut_out_degrees)
    prior = prior * possible if (prior * possible).any() else possible * 1.0
    return prior / prior.sum()
