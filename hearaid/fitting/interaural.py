"""Different gains at the two ears with the same phase at both, so that the ITD is kept.

A minimum-phase filter's phase follows its gain. So both ears get the mean of their gains in dB from such filters, and
then half of their difference, with opposite signs, from a frequency-warped FIR filter (Kates and Arehart 2005). Its
taps are symmetric, so its phase is that of its all-pass sections alone, whatever the gains.
"""

import math

import numpy as np

from hearaid.arrays import Array
from hearaid.dsp.kernels import kernel
from hearaid.fitting.audiogram import interpolate
from hearaid.fitting.bands import GRID, UNLIKE_EARS_SECONDS, GainRule, bands_at, shelf_gain

_ORDER = 16
"""The all-pass sections on each side of the middle tap. Their delay falls above 2 kHz, where less resolution is needed.
Rates under 10 kHz have fewer, since a section quicker than a sample in the bass is slower in the treble."""
_POINTS = 2 * _ORDER
_NEPERS = math.log(10) / 20
_USUAL_STEP_DB = 6

Difference = tuple[float, Array, Array, Array, Array]
"""The sections' pole, the gain's shapes (1 + bands, points), the cosine transform (order + 1, points), the taps
(order + 1, ears) and the sections' outputs (2 order + 1, ears)."""


def no_difference() -> Difference:
    return 0.0, np.zeros((0, 0)), np.zeros((0, 0)), np.zeros((0, 2)), np.zeros((0, 2))


def split(rule: GainRule, rate: float) -> tuple[Array, Difference]:
    """The fixed gain on GRID that both ears share, and the filter for the rest."""
    order = min(_ORDER, int(rate * UNLIKE_EARS_SECONDS))
    warp, bands = rate * UNLIKE_EARS_SECONDS / order, bands_at(rate)
    angles = np.pi * (np.arange(_POINTS) + 0.5) / _POINTS
    hertz = rate / np.pi * np.arctan(np.tan(angles / 2) / warp)
    fixed = interpolate(hertz, GRID, rule.fixed[0] - rule.fixed[1])
    shelves = shelf_gain(_USUAL_STEP_DB * np.eye(bands), hertz, rate) / _USUAL_STEP_DB
    shapes = np.vstack([fixed, shelves]) * _NEPERS / 2
    orders = np.arange(order + 1)[:, None]
    transform = np.cos(orders * angles) * np.where(orders, 2, 1) / _POINTS

    # So few taps overshoot a little. That is taken off wherever it would pass the rule's highest gain.
    most = rule.by_level.max(2)
    left, right = np.dstack([rule.by_level[:, :, ::5], most])[:, :bands].transpose(0, 2, 1)
    halves = shapes[0] + (left - right) @ shapes[1:]
    on_grid = np.cos(orders * 2 * np.arctan(warp * np.tan(np.pi * np.minimum(GRID / rate, 0.4999))))
    louder = np.abs(np.exp([halves, -halves]) @ transform.T @ on_grid).max(0)
    shared = rule.fixed.mean(0)
    gains = shared + shelf_gain((left + right) / 2, GRID, rate) + np.log(louder) / _NEPERS
    excess = gains.max(0) - (rule.fixed + shelf_gain(most, GRID, rate)).max()
    state = np.zeros((order + 1, 2)), np.zeros((2 * order + 1, 2))
    return shared - np.maximum(excess, 0), ((warp - 1) / (warp + 1), shapes, transform, *state)


@kernel(fastmath=True)
def take_difference(gains: Array, shapes: Array, transform: Array, taps: Array) -> None:
    """Move the difference between the ears' `gains`, (ears, bands) in dB, into the taps, and leave their mean."""
    taps[:] = 0
    for point in range(shapes.shape[1]):
        half = shapes[0, point]
        for band in range(gains.shape[1]):
            half += (gains[0, band] - gains[1, band]) * shapes[1 + band, point]
        left = math.exp(half)
        right = 1 / left
        for order in range(len(taps)):
            taps[order, 0] += left * transform[order, point]
            taps[order, 1] += right * transform[order, point]
    for band in range(gains.shape[1]):
        gains[0, band] = gains[1, band] = (gains[0, band] + gains[1, band]) / 2


@kernel(fastmath=True)
def give_difference(left: float, right: float, pole: float, taps: Array, line: Array) -> tuple[float, float]:
    """Both ears in one loop, so that each section's wait for the last one is shared."""
    old_left, old_right = line[0, 0], line[0, 1]
    line[0, 0], line[0, 1] = left, right
    for step in range(len(line) - 1):
        section = np.uint64(step + 1)
        left, right = old_left + pole * (line[section, 0] - left), old_right + pole * (line[section, 1] - right)
        old_left, old_right = line[section, 0], line[section, 1]
        line[section, 0], line[section, 1] = left, right
    left = right = 0.0
    middle = len(taps) - 1
    for order in range(len(taps)):
        early, late = np.uint64(middle - order), np.uint64(middle + order)
        left += taps[order, 0] * (line[early, 0] + line[late, 0])
        right += taps[order, 1] * (line[early, 1] + line[late, 1])
    return left / 2, right / 2
