"""Joining sound across a gap, so that it does not click."""

import numpy as np

from hearaid.arrays import Array, Audio


def rising(frames: int) -> Array:
    """(frames, 1): half a period of a raised cosine, up to 1."""
    return np.sin(np.arange(1, frames + 1, dtype=np.float32)[:, None] * (0.5 * np.pi / max(frames, 1))) ** 2


def spliced(before: Audio, block: Audio) -> Audio:
    """`block`, faded in over the mirror image of the sound before it, which goes on from that sound's last sample."""
    frames, out = min(len(before), len(block)), block.copy()
    share = rising(frames)
    with np.errstate(invalid="ignore", over="ignore"):
        out[:frames] = share * block[:frames] + (1 - share) * before[::-1][:frames]
    return out
