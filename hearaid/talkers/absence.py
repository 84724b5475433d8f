"""Whether the tracker found anyone."""

import numpy as np

from hearaid.array.steering import STEP
from hearaid.talkers.markov import FRAME_RATE
from hearaid.talkers.sector import NEAR, apart
from hearaid.talkers.survey import Turns

SHORTEST_TALK = 0.5
"""Seconds. Noise by itself can pass for less talk than this."""


def partner_talks(turns: Turns) -> bool:
    return bool(turns.talking.sum() >= SHORTEST_TALK * FRAME_RATE)


def no_voice_warning(turns: Turns, direction: float | None) -> str | None:
    """What to tell a user who asked for `direction`, if no partner talks there in `turns`."""
    if direction is None:
        return None
    # A voice from beyond the sector is tracked in its outer two steps. Two microphones also have its mirror image.
    off = np.minimum(apart(turns.floor.degrees, direction), apart(turns.floor.degrees, 180 - direction))
    if turns.posteriors[:, 0, :-1][:, off <= max(NEAR - 2 * STEP, off.min())].sum() >= SHORTEST_TALK * FRAME_RATE:
        return None
    return f"No voice was found at {direction:g}° in all or the first part of the recording. Check the direction."
