"""What the learner hands over of a paper's model, so that the chain can work out that paper's gain for each frame."""

from dataclasses import dataclass

import numpy as np

from hearaid.arrays import Array
from hearaid.live.chain.bands import LONG_WINDOW

FRAME = len(LONG_WINDOW)
BINS = FRAME // 2 + 1
MOST_BASES = 16
_LARGEST = 1e14


def holds(array: object, shape: tuple[int, ...]) -> bool:
    """Whether a kernel can take it. NaN fails every comparison."""
    if not (isinstance(array, np.ndarray) and array.shape == shape and array.dtype == np.float32):
        return False
    return (
        array.flags.c_contiguous and array.flags.writeable and bool(array.min() > -_LARGEST and array.max() < _LARGEST)
    )


@dataclass(frozen=True)
class RcscmeModel:
    blocking: Array
    """(rows, channels, real and imaginary, BINS), with as many rows as channels. Each row cancels the talker, and their
    summed power is the noise's variance at the spatial filter's output."""

    def valid(self, channels: int) -> bool:
        return holds(self.blocking, (channels, channels, 2, BINS))


@dataclass(frozen=True)
class NmfModel:
    bases: Array
    """(channels, bases, BINS): the noise's magnitude spectra. Each sums to 1, or is all zero."""
    priors: Array
    """The magnitude that counts as 1, the shape of the speech's prior, and that of its gains' or 0 if they stay 1."""
    joint: bool
    """Whether the channels share one speech spectrum, as in RNTF."""

    def valid(self, channels: int) -> bool:
        if not (holds(self.priors, (3,)) and holds(self.bases, (channels, np.shape(self.bases)[1], BINS))):
            return False
        return self.bases.shape[1] <= MOST_BASES and bool(self.bases.min() >= 0 and self.priors[:2].min() > 0)
