"""What the block-wise processors share."""

import numpy as np

from hearaid.arrays import Array, Audio
from hearaid.dsp.kernels import kernel

_LARGEST_SAMPLE = 1e9


def output_for(block: Audio, channels: int, out: Audio | None) -> Audio:
    """`out` or a new array. The shapes are checked here, since the kernels check no index."""
    out = np.empty(block.shape, np.float32) if out is None else out
    if out.shape != block.shape or block.shape[1:] != (channels,):
        raise ValueError(f"expected {channels} channels in and out, not the shapes {block.shape} and {out.shape}")
    return out


@kernel(fastmath=True)
def dot(taps: Array, line: Array) -> float:
    total = np.float32(0)
    for k in range(len(taps)):
        total += taps[k] * line[k]
    return float(total)


@kernel
def usable(sample: float) -> float:
    """The sample, or zero if it could overflow a filter or slow it down with denormal numbers."""
    return float(sample) if 1e-20 < abs(sample) < _LARGEST_SAMPLE else 0.0
