"""Stretches in which a microphone delivered nothing, such as the end of a phone recording that was moved."""

import numpy as np

from hearaid.arrays import Array, Audio, adjoint
from hearaid.dsp.covariance import cross_covariance, diagonally_loaded
from hearaid.dsp.stft import Stft

BLOCK = 256
_SILENCE = 1e-8
"""A share of the channel's mean power. Resampling leaves digital silence a little above zero."""
_STFT = Stft(2 * BLOCK, BLOCK)


def find_gaps(audio: Audio) -> Array:
    """(blocks, channels): where a channel is silent although another has clear sound."""
    blocks = audio[: len(audio) // BLOCK * BLOCK].reshape(-1, BLOCK, audio.shape[1])
    sparse = np.ascontiguousarray(blocks[:, ::8].transpose(0, 2, 1))
    powers = np.einsum("bmn,bmn->bm", sparse, sparse)
    usual = powers.sum(axis=0) / max(len(powers), 1)
    return (powers <= _SILENCE * usual) & (powers > 1e4 * _SILENCE * usual).any(axis=1, keepdims=True)


def without_gaps(audio: Audio, channels: list[int] | slice = slice(None)) -> Audio:
    """The blocks in which all of `channels` are there."""
    missing = np.asarray(find_gaps(audio)[:, channels].any(axis=1))
    return audio[: len(missing) * BLOCK][np.repeat(~_widened(missing), BLOCK)] if missing.any() else audio


def filled(audio: Audio, gaps: Array) -> Audio:
    """`audio` with its `gaps` predicted from the channels that have none.

    A filter made for all channels then gives there the best estimate that the remaining ones allow. With zeros in
    their place, the noise that the missing channels cancel would come through.
    """
    broken = np.asarray(gaps.any(axis=0))
    missing = np.pad(_widened(gaps), ((0, _STFT.frames(len(audio)) - len(gaps)), (0, 0)), "edge")
    whole = ~_widened(np.asarray(missing.any(axis=1)))
    if broken.all() or not broken.any() or whole.sum() < 4 * len(broken):
        return audio
    known, wanted = _STFT.forward(audio[:, ~broken]), _STFT.forward(audio[:, broken])
    learnt = np.ascontiguousarray(known[:, :, whole])
    loaded = diagonally_loaded(cross_covariance(learnt, learnt), 1e-4)
    weights = np.linalg.solve(loaded, cross_covariance(learnt, wanted[:, :, whole]))
    predicted = adjoint(weights).astype(np.complex64) @ known
    repaired = audio.copy()
    repaired[:, broken] = _STFT.inverse(np.where(missing.T[broken], predicted, wanted), len(audio))
    return repaired


def _widened(mask: Array) -> Array:
    wide = mask.copy()
    wide[1:] |= mask[:-1]
    wide[:-1] |= mask[1:]
    return wide
