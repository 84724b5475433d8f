"""How far the room is turned down. Unlike a gain in SNR, this can be measured without the talker's clean sound."""

import numpy as np

from hearaid.arrays import RATE, Audio
from hearaid.live.chain.snapshot import CORE_DELAY

SPAN = 2 * RATE
_FRAME = RATE // 32


def attenuation_db(front: Audio, enhanced: Audio) -> float | None:
    """Between the words: in the half of the frames in which the output is quietest against the front microphones."""
    frames = (len(front) - CORE_DELAY) // _FRAME
    if frames < 8:
        return None
    before, after = (
        np.square(sound[: frames * _FRAME], dtype=float).reshape(frames, -1).sum(1)
        for sound in (front, enhanced[CORE_DELAY:])
    )
    if not (before.all() and after.all()):
        return None
    pauses = after / before <= np.median(after / before)
    return float(10 * np.log10(before[pauses].sum() / after[pauses].sum()))
