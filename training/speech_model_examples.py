"""Examples for the speech model: training scenes, taken through the very stages that the product runs."""

from dataclasses import dataclass
from itertools import islice

import numpy as np

from hearaid.array.layouts import resolve_layout
from hearaid.arrays import Array, power
from hearaid.methods.auto.features import BAND_WIDTHS, pooled
from hearaid.methods.auto.field import STFT, TINY
from hearaid.methods.auto.refit import Cutter, SpeechModel
from hearaid.methods.base import Setup
from hearaid.settings.presets import load_settings
from training.scenes import CALIBRATION, draw_parts

PAIRS = [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)]
_FIRST_SCENE = 300
"""The post-filter's examples begin at another."""


@dataclass(frozen=True)
class Pass:
    features: Array
    products: Array
    """(10, bands, frames): products among the parts (PAIRS), of each with the target, and the target's power."""
    share: Array
    """The talker's share of the first beam's power."""


def example(number: int, model: SpeechModel) -> list[Pass]:
    rng = np.random.default_rng([number, 7])
    parts = draw_parts(number + _FIRST_SCENE, rng, loose=True)
    layout, mixture, target = parts.layout, parts.mixture, parts.target + parts.own_voice[:, parts.layout.ears]
    if len(layout) > 2 and not parts.spec.sway and rng.random() < 0.06:
        layout, target = resolve_layout("array", len(layout)), target[:, [0, 0]]
    noise = mixture[:CALIBRATION] if rng.random() < (0.8 if len(layout) > 2 else 0.5) else None
    piece = Cutter(Setup(load_settings(), layout, noise)).piece(np.ascontiguousarray(mixture[CALIBRATION:]))
    assert piece is not None
    lead, places = piece.course.lead, np.searchsorted(piece.course.used, piece.course.places)
    target, voices = (
        np.pad(STFT.forward(each[CALIBRATION:] / piece.scale)[..., piece.audible], ((0, 0), (0, 0), (lead, 0)))
        for each in (target, (parts.speech + parts.own_voice)[:, piece.channels])
    )
    # The wearer is so loud that their turns would take all the attention.
    own, rest = power(STFT.forward(parts.own_voice[CALIBRATION:, :1])).sum((0, 1)), power(piece.heard).sum((0, 1))
    attention = np.pad((own < 0.1 * rest * piece.scale**2)[piece.audible] * 0.95, (lead, 0), "edge") + 0.05
    passes, kept = [], slice(max(lead - 20, 0), None)
    for fit in islice(piece.fits(model), 2 + (rng.random() < 0.3)):
        split = fit.split
        pairs = [(split.parts[a], split.parts[b]) for a, b in PAIRS] + [
            (each, target) for each in (*split.parts, target)
        ]
        products = np.array([pooled((a * b.conj()).real.sum(1)) for a, b in pairs]) * BAND_WIDTHS[:, None] * attention
        clean = np.einsum("ijm,imj->ij", split.weights.astype(np.complex64)[:, places], voices)
        output = np.einsum(
            "ijm,imj->ij", (split.weights @ piece.field.colour).astype(np.complex64)[:, places], piece.field.white
        )
        wanted, unwanted = pooled(power(clean)), pooled(power(output - clean))
        share = wanted / (wanted + unwanted + TINY)
        passes.append(
            Pass(fit.features[..., kept].astype("f2"), products[..., kept].astype("f4"), share[:, kept].astype("f2"))
        )
    return passes
