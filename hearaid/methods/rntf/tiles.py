"""The order in which the kernels keep spectrograms: a few frames by one vector of bins at a time.

A tiled array has the axes (tile, channel, vector, row, lane). Frame t is row t % ROWS of tile t // ROWS, and bin f is
lane f % LANES of vector f // LANES. An axis of length 1 broadcasts, and past the last frame or bin is padding.
"""

import numpy as np

from hearaid.arrays import Array
from hearaid.dsp.lanes import LANES, aligned
from hearaid.methods.rntf.gamma import kernel
from hearaid.threads import spread

ROWS = 4


def tiled(values: Array, factor: float = 1.0) -> Array:
    """`values` (bins, channels, frames) times `factor`, padded with zeros."""
    bins, channels, frames = values.shape
    tiles = aligned(-(-frames // ROWS), channels, -(-bins // LANES), ROWS, LANES)
    source = np.ascontiguousarray(values, np.float32)
    spread(lambda start, stop: _fill(tiles, source, factor, start, stop), channels)
    return tiles


def untiled(tiles: Array, bins: int, frames: int) -> Array:
    """Back to (bins, channels, frames), without the padding."""
    count, channels, vectors, rows, lanes = tiles.shape
    return tiles.transpose(2, 4, 1, 0, 3).reshape(vectors * lanes, channels, count * rows)[:bins, :, :frames]


@kernel
def _fill(tiles: Array, values: Array, factor: float, start: int, stop: int) -> None:
    bins, _, frames = values.shape
    for m in range(start, stop):
        for v in range(tiles.shape[2]):
            for t in range(frames):
                for lane in range(min(LANES, bins - v * LANES)):
                    tiles[t // ROWS, m, v, t % ROWS, lane] = values[v * LANES + lane, m, t] * factor
