"""The one-down, one-up track of Levitt (1971), and the SNR at which half of the items are repeated rightly."""

from collections.abc import Sequence

import numpy as np

STEP_DB = 2
_LAPSES = 0.02
_SLOPES = np.geomspace(0.08, 0.3, 7)
"""In proportion right per dB at the threshold: from sentences in fluctuating noise to digits in steady noise."""
_BEYOND_DB = 10

Run = Sequence[tuple[int, bool]]
"""Each trial's SNR, and whether the answer was right."""


def next_snr(run: Run, lowest: int, highest: int) -> int:
    """It starts at the top, and takes double steps until the first mistake."""
    if not run:
        return highest
    snr, right = run[-1]
    step = STEP_DB * (2 if all(each for _, each in run) else 1)
    return min(max(snr - step if right else snr + step, lowest), highest)


def threshold(run: Run, lowest: int, highest: int) -> float | None:
    """The posterior mean of a logistic function's 50% point, or None if that is outside the range.

    Unlike the mean of the last SNRs, it is not biased by a long descent or by an early slip.
    """
    snrs, right = np.array(run, float).T
    points = np.arange(lowest - _BEYOND_DB, highest + _BEYOND_DB, 0.1)
    distances = 4 * _SLOPES[:, None, None] * (snrs - points[:, None])
    chance = _LAPSES + (1 - 2 * _LAPSES) / (1 + np.exp(-distances))
    likelihood = np.where(right, chance, 1 - chance).prod(axis=2).sum(axis=0)
    found = float(points @ likelihood / likelihood.sum())
    return found if lowest <= found <= highest else None
