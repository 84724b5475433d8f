"""What the speech model sees. Nothing here depends on the array's shape or on the sound's level."""

import numpy as np

from hearaid.arrays import Array, power
from hearaid.methods.auto.field import TINY, Beams, Field
from hearaid.threads import by_bins

_WIDTHS = {1: 160, 2: 64, 7: 31, 8: 1}
"""How many bands have each width: single bins up to 2.5 kHz, where harmonics matter, then wider ones."""
BAND_WIDTHS = np.repeat(list(_WIDTHS), list(_WIDTHS.values())).astype(np.float32)
BAND_OF_BIN = np.repeat(np.arange(len(BAND_WIDTHS)), BAND_WIDTHS.astype(int))
FEATURES = 15


def pooled(values: Array) -> Array:
    """From (bins, frames) to the mean over each band."""
    runs = np.split(values, np.cumsum([width * count for width, count in _WIDTHS.items()])[:-1])
    return np.concatenate(
        [run.reshape(count, width, -1).mean(1) for run, (width, count) in zip(runs, _WIDTHS.items(), strict=True)]
    )


@by_bins
def _levels(powers: Array, heard: Array, noise: Array, ears: list[int]) -> tuple[Array, ...]:
    """Over the noise: the beams after the second, the ears, and all microphones."""
    count = powers.shape[1]
    others = powers[:, 2:].mean(1) if count > 2 else powers[:, 1]
    return others, (heard[:, ears] / noise[:, ears, None]).mean(1), ((1 / noise / count)[:, None] @ heard)[:, 0]


def features(field: Field, beams: Beams, powers: Array) -> Array:
    """(FEATURES, bands, frames) from the beams' output powers (bins, beams, frames)."""
    count, noise = powers.shape[1], power(beams.images).sum(2) + TINY
    first, second = pooled(powers[:, 0]), pooled(powers[:, 1])
    others, ears, everywhere = map(pooled, _levels(powers, field.heard, noise, field.ears))
    reach = power(beams.images[:, field.ears, 0]).mean(1, keepdims=True)
    spectrum = pooled(reach * powers[:, 0])
    # Where the first beam holds most of the ears' noise, the array has not been able to cancel any.
    leak = pooled(reach / noise[:, field.ears].mean(1, keepdims=True))
    ratios = [first, second, others, ears, everywhere, 10 * spectrum / (spectrum.mean() + TINY), leak]
    ratios += [each.mean(1, keepdims=True) for each in (first, second, others)]
    if field.unphased is not None:
        ratios += [pooled(each) for each in field.unphased]
    planes = np.zeros((FEATURES, *first.shape), np.float32)
    for plane, ratio in zip(planes, ratios, strict=False):
        plane[:] = 0.4 * np.log(ratio + 1e-3)
    planes[-3] = field.unphased is not None
    planes[-2] = np.log(np.arange(2, 258)[:, None] / 64)
    planes[-1] = np.log(count / 5)
    return planes
