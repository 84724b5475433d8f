"""A guess at where the talker moves or another takes over. `turns` puts it to the test."""

import numpy as np
from scipy.ndimage import uniform_filter1d

from hearaid.arrays import Array, Spectra
from hearaid.methods.auto.field import TINY, Field
from hearaid.methods.auto.search import completed, evened_products, gram, in_blocks
from hearaid.methods.auto.stretches import FRAME_RATE
from hearaid.threads import by_bins

SHORTEST_TURN = 1.0
_BLOCK = 4
_SWITCH_COST = 6.0
"""In blocks of average evidence."""
_SAME_PLACE = 0.35


def _steadiest(evidence: Array) -> Array:
    """The two-state path that gathers the most `evidence` for True, at a cost for each switch (Viterbi)."""
    cost = _SWITCH_COST * float(np.abs(evidence).mean())
    leads, lead = np.empty(len(evidence)), 0.0
    for index, value in enumerate(evidence.tolist()):
        leads[index] = lead = min(max(lead, -cost), cost) + value
    path, state = np.empty(len(evidence), bool), lead > 0
    for index in reversed(range(len(evidence))):
        path[index] = state = leads[index] > 0 if abs(leads[index]) > cost else state
    return path


def other_place(spectra: Spectra, searched: Array, lead: int) -> Array:
    """The part of the `searched` frames in which the sound above the noise comes from elsewhere. It may be empty."""
    frames, found = np.flatnonzero(searched), np.zeros_like(searched)
    shortest = round(SHORTEST_TURN * FRAME_RATE / _BLOCK)
    blocks, calibrated = len(frames) // _BLOCK, lead // _BLOCK
    if blocks < 2 * shortest:
        return found
    used: Array = np.r_[: calibrated * _BLOCK, frames[: blocks * _BLOCK]]
    white = Field.of(spectra.take(used, 2), []).white
    covariances = by_bins(lambda each: in_blocks(evened_products(each), _BLOCK))(white)
    loudness = np.einsum("immb->b", covariances)
    quiet = (np.arange(len(loudness)) < calibrated) | (loudness <= np.quantile(loudness[calibrated:], 0.25))
    far = np.abs(np.arange(blocks)[:, None] - np.arange(blocks)) > 3
    noise = covariances @ (quiet / quiet.sum()).astype(np.float32)
    alike = gram(covariances[..., calibrated:] - noise[..., None]) * far
    components = completed(alike, far, 3)

    best, halves = 0.0, np.arange(blocks) - blocks / 2
    for start in (uniform_filter1d(components[:, 0], 12), uniform_filter1d(components[:, 1], 12), halves):
        second, weights = start > 0, np.abs(components[:, 2]) + 1e-3
        for _ in range(4):
            members = np.stack([~second, second]) * weights
            between = members @ alike @ members.T / (members @ far @ members.T + TINY)
            sizes = np.sqrt(np.maximum(np.diag(between), TINY))
            strengths = np.maximum(members @ alike / (members @ far + TINY) / sizes[:, None], 0)
            second = _steadiest(strengths[1] ** 2 - strengths[0] ** 2)
            weights = np.where(second, strengths[1], strengths[0]) + 1e-6
        apart = between[0, 1] < _SAME_PLACE * sizes.prod() and between.diagonal().min() > 0
        if apart and shortest <= second.sum() <= blocks - shortest and weights @ weights > best:
            best = float(weights @ weights)
            found[frames] = second[np.minimum(np.arange(len(frames)) // _BLOCK, blocks - 1)]
    return found
