"""A row's figures from the scores that a result holds, or from its level if there is no reference."""

from typing import Any

import numpy as np

from hearaid.arrays import Array
from hearaid.audio.source import Source

_FRAME_SECONDS = 0.1


def figures(heard: Source, output: Source, scores: dict[str, Any] | None, seconds: float | None) -> dict[str, float]:
    """`heard` is the recording at the ears."""
    found = scores["after"] | {"sdr_gain": scores["gain"]["sdr"]} if scores else level_changes(heard, output)
    return {key: value for key, value in (found | {"seconds": seconds}).items() if value is not None}


def level_changes(heard: Source, output: Source) -> dict[str, float]:
    before, after = _frame_powers(heard), _frame_powers(output)
    shared = np.flatnonzero(before[: len(after)] > 0)
    quiet = shared[np.argsort(before[shared])[: -(-len(shared) // 5)]]
    return {
        key: float(10 * np.log10(after[frames].sum() / before[frames].sum() + 1e-12))
        for key, frames in (("level", shared), ("quiet_level", quiet))
        if len(frames)
    }


def _frame_powers(source: Source) -> Array:
    frame = round(_FRAME_SECONDS * source.rate)
    powers = (np.sum(np.square(block, dtype=float), axis=1) for block in source.blocks(50 * frame))
    return np.concatenate([np.add.reduceat(power, range(0, len(power), frame)) for power in powers])
