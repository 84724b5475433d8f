"""The two stages, taken in turn: beams from the talker's presence, and the talker's presence from the beams."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hearaid.arrays import Array, Spectra, adjoint, power
from hearaid.methods.auto.features import BAND_OF_BIN, features
from hearaid.methods.auto.field import Beams, Field, loudness
from hearaid.methods.covariance import covariance
from hearaid.threads import by_bins

_AGREEMENT = [(35, 3.0), (23, 1.0), (13, 0.5)]
"""By stage: over how many bins the talker's direction is pooled, and how hard that pulls."""

SpeechModel = Callable[[Array], Array]
"""From features to (4, bands, frames): a gain for each of `Beams.parts`, then the talker's share of the first beam."""


@dataclass(frozen=True)
class Fit:
    beams: Beams
    outputs: Spectra
    powers: Array
    features: Array
    answer: Array
    """The speech model's."""

    @classmethod
    def of(cls, field: Field, beams: Beams, model: SpeechModel) -> "Fit":
        outputs, powers = _listened(beams.demix, field.white)
        seen = features(field, beams, powers)
        return cls(beams, outputs, powers, seen, model(seen))

    @cached_property
    def presence(self) -> Array:
        """(bins, frames), from 0 to 1."""
        return self.answer[3, BAND_OF_BIN]

    def talker(self, field: Field) -> Spectra:
        """The estimate at both ears."""
        return _mixed(BAND_OF_BIN, *self.beams.parts(field, self.outputs), gains=self.answer[:3])


@by_bins
def _listened(demix: Array, white: Spectra) -> tuple[Spectra, Array]:
    outputs = demix @ white
    return outputs, power(outputs)


@by_bins
def _mixed(bands: Array, *parts: Spectra, gains: Array) -> Spectra:
    first, second, others = (part * gain[bands, None] for part, gain in zip(parts, gains, strict=True))
    return first + second + others


def steered(field: Field, talker: Array, noise: Array, stage: int) -> Beams:
    """Beams from two covariances, drawn towards the direction on which neighbouring bins agree.

    A bin that falls between the talker's harmonics would otherwise go to whoever else is loudest there.
    """
    reach, pull = _AGREEMENT[min(stage, len(_AGREEMENT) - 1)]
    broad = field.blurred(talker, reach)
    agreed = Beams.between(field, broad, field.blurred(noise, reach))
    listen, image = agreed.demix[:, :1], field.whiten @ agreed.images[..., :1]
    excess = np.maximum((listen @ broad @ adjoint(listen)).real - 1, 0)
    return Beams.between(field, talker + pull * excess * image @ adjoint(image), noise)


def first_beams(field: Field, talking: Array, quiet: Array) -> Beams:
    """Beams towards what the `talking` points have and the `quiet` ones lack. Both are weights, ([bins,] frames)."""
    weights = (np.broadcast_to(each, field.white.shape[::2]) for each in (talking, quiet))
    return steered(field, *_first_covariances(field.white, *weights), 0)


@by_bins
def _first_covariances(white: Spectra, talking: Array, quiet: Array) -> tuple[Array, Array]:
    evened = 1 / np.sqrt(loudness(white) + 0.05)
    return covariance(white, talking * evened), covariance(white, quiet * evened)


def next_beams(field: Field, fit: Fit, talking: Array, stage: int) -> Beams:
    """Beams refitted to the speech model's answer. The talker is looked for in the `talking` frames alone."""
    return steered(field, *_next_covariances(field.white, fit.powers, fit.presence, talking=talking), stage)


@by_bins
def _next_covariances(white: Spectra, powers: Array, presence: Array, *, talking: Array) -> tuple[Array, Array]:
    # RCSCME's r_u: the noise's variance at each point, seen in the beams that block the talker.
    variance = (powers[:, 1:].sum(1) + (1 - presence) * powers[:, 0] + 1) / (powers.shape[1] + 1)
    talker = covariance(white, talking * presence**2 / variance)
    # The calibration anchors the noise: it counts double, and counts even where it sounds like the talker.
    absence = (1 - presence) ** 5
    return talker, covariance(white, np.where(talking, absence, 0.6 + 1.4 * absence) / variance)
