"""Finds voices among the separated outputs, without the clean target.

ILRMA often leaves a weak talker in different outputs in different bins, so a voice here is one output in each bin.
Those outputs rise and fall together, and hold more than they do for the calibration. In the arrays, i counts the
bins, c the candidate voices, n the outputs and j the frames.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hearaid.array.layout import Layout
from hearaid.arrays import Array, Spectra
from hearaid.methods.covariance import transform
from hearaid.methods.une.position import agreement, interaural_delay, speech_weights
from hearaid.methods.une.separation import TINY, Separation
from hearaid.threads import by_bins

_NOVELTY = 4
"""In choosing a bin's output, a rise over the calibration counts this much more than a rise over the voice's pauses."""
_PLAINLY_NEW = 0.2
_PLACE = 0.6
"""The worth of having the voice's interaural delay."""
_ROUNDS = 3


@dataclass(frozen=True)
class Voice:
    outputs: Array
    """(bins,): which output holds it."""
    main: int
    """The output that holds most of it."""
    evidence: float = 0.0
    """About 0.05 for a crowd's chance peaks, and 1 or more for a near, loud talker."""
    delay: float = 0.0
    """At the left ear, in seconds."""
    envelope: Array | None = None


def _loud_and_quiet(envelopes: Array) -> tuple[Array, Array]:
    """Weights (c, j) that average over the frames in which each voice is on, and those in which it is off."""
    padded = np.pad(envelopes, ((0, 0), (1, 1)), "edge")
    smooth = padded[:, :-2] + envelopes + padded[:, 2:]
    ranked = np.sort(smooth, axis=1)
    frames = smooth.shape[1]
    loud = np.maximum(smooth - ranked[:, frames // 2, None], TINY)
    quiet = (smooth <= ranked[:, 3 * frames // 10, None]).astype(np.float32)
    return loud / loud.sum(axis=1, keepdims=True), quiet / quiet.sum(axis=1, keepdims=True)


@by_bins
def _relative_magnitudes(outputs: Spectra) -> tuple[Array, Array]:
    """|y| over its mean, and that mean. Unlike powers, magnitudes are not ruled by a few clattering frames."""
    magnitudes = np.abs(outputs)
    means = magnitudes.mean(axis=2) + TINY
    return magnitudes / means[:, :, None], means


def quietest(separation: Separation, layout: Layout) -> Spectra:
    """The microphones in the frames that are quietest at the ears, to stand in for a calibration."""
    heard = np.abs(separation.mixing[:, layout.ears] @ separation.outputs).sum(axis=1)
    envelope = np.einsum("i,ij->j", speech_weights(len(heard)) / (heard.mean(axis=1) + TINY), heard)
    return separation.mixing @ separation.outputs.compress(_loud_and_quiet(envelope[None])[1][0] > 0, axis=2)


def find_voices(
    separation: Separation, noise: Spectra | None, layout: Layout, hints: Sequence[Array] = ()
) -> list[Voice]:
    """Candidates grown from each output, from what the calibration `noise` lacks, and from each of `hints`.

    A hint (i, n) is a score that its candidate adds to the outputs' own.
    """
    magnitudes, means = _relative_magnitudes(separation.outputs)
    bins, sources = means.shape
    weights, every = speech_weights(bins), np.arange(bins)

    novelty = np.zeros_like(means)
    seeds = [np.broadcast_to(row, means.shape) for row in np.eye(sources, dtype=np.float32)]
    if noise is not None:
        novelty = np.log(means / (np.abs(transform(separation.demixing, noise)).mean(axis=2) + TINY))
        # Most outputs are noise. If even they have fallen, the room has grown quieter, which must not hide a voice.
        novelty -= min(0.0, float(weights @ np.median(novelty, axis=1)))
        seeds.append(novelty)
    # Two plain talkers are both new, so it is their place that tells them apart. A faint one has only novelty to
    # stand out by, and a place would as soon draw the search to someone in the crowd.
    plain = weights @ novelty.max(axis=1) > 3 * _PLAINLY_NEW
    shared = _NOVELTY * (_PLAINLY_NEW * np.arcsinh(novelty / _PLAINLY_NEW) if plain else novelty)
    bias = shared[:, None] + np.stack([np.zeros_like(means)] * len(seeds) + list(hints), axis=1)

    telling = slice(np.flatnonzero(weights)[-1] + 1)
    score = np.stack([*seeds, *hints], axis=1)[telling]
    for round_ in range(1, _ROUNDS + 1):
        chosen = score.argmax(axis=2)[:, :, None] == np.arange(sources)
        members = chosen * np.maximum(score, 0) * weights[telling, None, None]
        envelopes = (members @ magnitudes[telling]).sum(axis=0)
        scored = slice(None) if round_ == _ROUNDS else telling
        averages = magnitudes[scored] @ np.concatenate(_loud_and_quiet(envelopes)).T.copy()
        loud, quiet = np.split(averages.mT + 1e-4, 2, axis=1)
        contrast = np.log(loud / quiet)
        score = contrast + bias[scored]

    voices = []
    for c, scores in enumerate(score.swapaxes(0, 1)):
        delay, fit = 0.0, 1.0
        if layout.binaural:
            delay, fit = interaural_delay(separation.steering(scores.argmax(axis=1)), layout)
        if layout.binaural and plain:
            scores += _PLACE * fit * agreement(separation.mixing, layout, delay)
        outputs = scores.argmax(axis=1)
        rise = contrast[every, c, outputs] / 2 if noise is None else novelty[every, outputs]
        main = int(np.bincount(outputs, weights * np.maximum(rise, 0)).argmax())
        voices.append(Voice(outputs, main, max(float(weights @ rise), 1e-3) * fit, delay, envelopes[c]))
    return voices
