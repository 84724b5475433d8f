"""What the speech model sees. Nothing here depends on the array's shape or on the sound's level."""

import numpy as np

from hearaid.arrays import Array
from hearaid.methods.auto.beamformer import Split
from hearaid.methods.auto.course import Course
from hearaid.methods.auto.field import TINY, Field
from hearaid.threads import by_bins

_WIDTHS = {1: 160, 2: 64, 7: 31, 8: 1}
"""How many bands have each width: single bins up to 2.5 kHz, where harmonics matter, then wider ones."""
BAND_WIDTHS = np.repeat(list(_WIDTHS), list(_WIDTHS.values())).astype(np.float32)
BAND_OF_BIN = np.repeat(np.arange(len(BAND_WIDTHS)), BAND_WIDTHS.astype(int))
FEATURES = 19


def pooled(values: Array) -> Array:
    """From (bins, frames) to the mean over each band."""
    runs = np.split(values, np.cumsum([width * count for width, count in _WIDTHS.items()])[:-1])
    return np.concatenate(
        [run.reshape(count, width, -1).mean(1) for run, (width, count) in zip(runs, _WIDTHS.items(), strict=True)]
    )


@by_bins
def _levels(heard: Array, noise: Array, ears: list[int]) -> tuple[Array, Array]:
    """Over the noise: the ears, and all microphones."""
    return (heard[:, ears] / noise[:, ears, None]).mean(1), ((1 / noise / noise.shape[1])[:, None] @ heard)[:, 0]


def features(field: Field, split: Split, course: Course, noise: Array) -> Array:
    """(FEATURES, bands, frames). `noise` (bins, channels) is its power at the microphones."""
    first, second, others = map(pooled, split.powers)
    ears, everywhere = map(pooled, _levels(field.heard, noise, field.ears))
    spectrum, level = pooled(split.reach * split.powers[0]), ears.mean(0)
    # Means over time leave out the wearer, and any loud stretch that would hide the softer partners.
    typical = (1.001 - course.wearer) / np.maximum(level, 4 * np.median(level) + TINY)
    typical /= typical.sum()
    # Where the first beam holds most of the ears' noise, the array has not been able to cancel any.
    leak = pooled(split.reach / noise[:, field.ears].mean(1, keepdims=True))
    ratios = [first, second, others, ears, everywhere, 10 * spectrum / (spectrum.mean(0) @ typical + TINY), leak]
    ratios += [each @ typical[:, None] for each in (first, second, others)]
    if field.unphased is not None:
        ratios += [pooled(each) for each in field.unphased]
    planes = np.zeros((FEATURES, *first.shape), np.float32)
    for plane, ratio in zip(planes, ratios, strict=False):
        plane[:] = 0.4 * np.log(ratio + 1e-3)
    planes[12] = field.unphased is not None
    planes[13] = np.log(np.arange(2, 258)[:, None] / 64)
    planes[14] = np.log(field.white.shape[1] / 5)
    planes[15], planes[16] = course.talking - 0.5, course.motion
    planes[17], planes[18] = pooled(course.presence.repeat(2, 0)[1:]) - 0.2, course.step - 1
    return planes
