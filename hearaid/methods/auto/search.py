"""Finds the most talker-like source in a stretch of sound, from a coarse set of bins and with no array geometry.

Frames in which one source is loud have alike spatial covariances, so the leading components of their Gram matrix
suggest several rhythms. Each is refined into a filter by independent vector extraction (Scheibler and Ono 2020).
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy.ndimage import uniform_filter1d

from hearaid.array.head import DelayScan
from hearaid.array.layout import Layout
from hearaid.arrays import RATE, Array, Spectra, adjoint, power
from hearaid.methods.auto.direction import ANGLES, EAR_DELAYS
from hearaid.methods.auto.field import STFT, TINY, Field, loudness
from hearaid.methods.covariance import folded_products, transform, unfolded
from hearaid.threads import by_bins

BINS = slice(10, 270, 2)
HERTZ = np.arange(STFT.bins)[BINS] * RATE / STFT.size
_BLOCK, _RHYTHMS, _STEPS = 3, 6, 5
EAR_SCAN, _ARRAY_SCAN = (DelayScan(HERTZ, delays) for delays in (EAR_DELAYS, np.linspace(-8e-3, 8e-3, 257)))


@dataclass(frozen=True)
class Source:
    listen: Array
    """(bins, channels): the filter that picks it out of the microphones."""
    image: Array
    """(bins, channels): how the microphones hear it, at the power by which it stands out."""
    activity: Array
    """(frames,): its power."""
    directness: float
    """The share of the ears' power that reaches them from it in a straight line."""
    power: float
    """Its mean power at the ears."""
    angle: float
    """Degrees from straight ahead, positive to the right. 0 where the layout cannot tell."""

    def likeness(self, other: "Source") -> float:
        """From 0 to 1: how much of each source passes the other's filter."""
        gains = [[(a.listen * b.image).sum(1) for b in (self, other)] for a in (self, other)]
        crossed, own = np.abs(gains[0][1] * gains[1][0]), np.abs(gains[0][0] * gains[1][1])
        return float(np.minimum(crossed / (own + 1e-30), 1).mean())

    def outweighs(self, other: "Source", spectra: Spectra) -> Array:
        """The frames in which it is the louder of the two, once each is cancelled from the other."""
        listen, images = np.stack([self.listen, other.listen], 1), np.stack([self.image, other.image], 2)
        apart = (np.linalg.pinv(listen @ images, rcond=1e-3) @ listen).astype(np.complex64) @ spectra
        mine, theirs = uniform_filter1d((power(apart) * power(images).sum(1)[..., None]).sum(0), 12)
        return mine > theirs


@by_bins
def evened_products(white: Spectra) -> Array:
    """Each frame's folded x xᴴ, with the loud points turned down so that they do not outvote the rest."""
    return folded_products(white * (1 / np.sqrt(loudness(white) + 1))[:, None])


@by_bins
def in_blocks(products: Array, frames: int) -> Array:
    """The sums over whole blocks of so many frames."""
    end = products.shape[-1] // frames * frames
    return reduce(np.add, (products[..., first:end:frames] for first in range(frames)))


def gram(covariances: Array) -> Array:
    """(blocks, blocks): inner products of folded (bins, channels, channels, blocks), less what has no direction."""
    flat, traces = covariances.reshape(-1, covariances.shape[3]), np.trace(covariances, axis1=1, axis2=2)
    return (flat.T @ flat - traces.T @ traces / covariances.shape[1]).astype(np.float64)


def completed(alike: Array, far: Array, count: int) -> Array:
    """The leading eigenvectors of a Gram matrix, weakest first, from the entries marked `far`.

    Neighbouring blocks share their noise too, so their entries are filled in from the rest.
    """
    filled = alike * far
    for _ in range(3):
        values, vectors = (each[..., -count:] for each in np.linalg.eigh(filled))
        filled = np.where(far, alike, (vectors * values) @ vectors.T)
    return vectors


def _rhythms(outer: Array) -> Array:
    """(rhythms, frames): weights, each of which picks out the frames of one source."""
    summed = in_blocks(outer, _BLOCK)
    summed -= summed.mean(3, keepdims=True)
    frames, blocks = outer.shape[3], summed.shape[3]
    vectors = completed(gram(summed), np.abs(np.arange(blocks)[:, None] - np.arange(blocks)) > 2, _RHYTHMS)
    rotation = np.eye(vectors.shape[1])
    for _ in range(30):
        # Towards the greatest skew: a voice comes in bursts.
        left, _, right = np.linalg.svd(vectors.T @ (vectors @ rotation) ** 2)
        rotation = left @ right
    return np.maximum(vectors @ rotation, 1e-3).T[:, np.minimum(np.arange(frames) // _BLOCK, blocks - 1)] ** 2


def _forwardness(sound: Array, layout: Layout) -> Array:
    """Positive where (bins, channels, ...) reaches the front microphones before the rear ones."""
    sides = [layout.channels("left") or [0], layout.channels("right") or [0]]
    return np.sum([(sound[:, side[0]] * sound[:, side[-1]].conj()).imag * (len(side) > 1) for side in sides], axis=0)


def _bearing(image: Array, heard: Array, layout: Layout) -> tuple[float, float]:
    """A source's directness and angle, from the delays between microphones. `heard` is the ears' power by bin."""
    left, right = layout.ears if layout.binaural else (0, image.shape[1] - 1)
    scan = EAR_SCAN if layout.binaural else _ARRAY_SCAN
    place, directness = scan.best(image[:, left] * image[:, right].conj() / heard / len(HERTZ))
    if not layout.binaural:
        return directness, 0
    angle, ahead = float(ANGLES[place]), (_forwardness(image, layout) / heard).sum() >= 0
    return directness, angle if ahead else float(np.copysign(180, angle) - angle)


def _covariances(outer: Array, weights: Array) -> Array:
    """(bins, candidates, channels, channels): the means of the folded products under `weights` (candidates, frames)."""
    shares = (weights / (weights.sum(1, keepdims=True) + TINY)).astype(np.float32)
    bins, channels, _, frames = outer.shape
    return unfolded((shares @ outer.reshape(bins, -1, frames).mT).reshape(bins, -1, channels, channels))


@by_bins
def _first_filters(outer: Array, *, weights: Array) -> tuple[Array, Array]:
    """The mean covariance, and (bins, candidates, channels, 1): what most exceeds it under each of `weights`."""
    both = _covariances(outer, np.vstack([np.ones(outer.shape[3]), weights]))
    return both[:, :1], np.linalg.eigh(both[:, 1:] - both[:, :1])[1][..., -1:]


@by_bins
def _next_filters(outer: Array, total: Array, filters: Array, *, weights: Array) -> Array:
    step = np.linalg.solve(_covariances(outer, weights) + np.float32(1e-4) * np.eye(outer.shape[1], dtype="f4"), total)
    filters = step @ (step @ filters)
    return filters / (np.linalg.norm(filters, axis=2, keepdims=True) + TINY)


@by_bins
def _powers(filters: Array, sound: Spectra, relative: bool = False) -> Array:
    """(bins, candidates, frames): what each filter passes, if `relative` against its own mean."""
    passed = power(filters[..., 0].conj() @ sound)
    return passed / (passed.mean(2, keepdims=True) + TINY) if relative else passed


def find_sources(
    spectra: Spectra, searched: Array, lead: int, layout: Layout, known: Source | None = None
) -> list[Source]:
    """Candidates among the `searched` frames of `spectra[BINS]`, whose first `lead` frames are the calibration.

    The first is what those frames have and the calibration lacks, or else what their loudest frames share. The second
    grows from `known`, if that is given.
    """
    used = np.flatnonzero(searched | (np.arange(len(searched)) < lead))
    field = Field.of(spectra.take(used, 2), layout.ears)
    outer, frames = evened_products(field.white), len(used)
    heard = field.heard[:, layout.ears, lead:].mean(1)
    usual = heard.mean(1) + 1e-4 * heard.mean() + TINY
    first = np.ones(frames - lead) if lead else (heard / usual[:, None]).mean(0) ** 3
    forward = _forwardness(spectra.take(used[lead:], 2), layout)
    ahead = (forward / (heard + usual[:, None]) / HERTZ[:, None] ** 0.5).sum(0)
    starts = np.vstack([first, ahead.argsort().argsort() ** 3.0, _rhythms(outer[..., lead:])])
    total, filters = _first_filters(outer, weights=np.pad(starts, ((0, 0), (lead, 0))))
    if known:
        filters = np.insert(filters, 1, adjoint(known.listen[:, None] @ field.colour), axis=1)
    for _ in range(_STEPS):
        variances = _powers(filters, field.white, relative=True).mean(0) + 0.02
        if lead:
            # The calibration counts as a pause for the first candidate, and for none as more than a pause.
            pause = np.quantile(variances[:, lead:], 0.1, axis=1)[:, None]
            variances[:, :lead] = np.maximum(variances[:, :lead], pause)
            variances[0, :lead] = pause[0]
        filters = _next_filters(outer, total, filters, weights=variances**-1.5)

    each = _powers(filters, field.white if frames == len(searched) else transform(field.whiten, spectra))
    sources = []
    for index, direction in enumerate(filters.swapaxes(0, 1)):
        mine = each[:, index, used[lead:]]
        pauses = (mine.mean(0) + 0.02) ** -2.0
        excess = mine.mean(1) - mine @ pauses / pauses.sum()
        image = (field.colour @ direction)[..., 0] * np.sqrt(np.maximum(excess, 0))[:, None]
        directness, angle = _bearing(image, usual, layout)
        listen = (adjoint(direction) @ field.whiten)[:, 0]
        level = float(power(image[:, layout.ears]).mean())
        sources.append(Source(listen, image, each[:, index].mean(0), directness, level, angle))
    return sources
