"""The training loss: error at the ears, overall and by octave, less a differentiable ESTOI."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

from hearaid.arrays import RATE
from hearaid.methods.auto.features import BAND_WIDTHS
from hearaid.methods.auto.field import STFT
from training.speech_model_examples import PAIRS

_HERTZ = (np.cumsum(BAND_WIDTHS) - BAND_WIDTHS / 2 - 0.5) * RATE / STFT.size
_SEGMENT = 24
"""ESTOI's 384 ms."""


def _groups(edges: np.ndarray) -> Tensor:
    return torch.tensor((edges[:-1, None] <= _HERTZ) & (edges[1:, None] > _HERTZ), dtype=torch.float32)


_OCTAVES = _groups(np.array([0, 350, 700, 1400, 2800, 5000, 8001]))
_THIRDS = _groups(150 * 2 ** ((np.arange(16) - 0.5) / 3))


def _envelopes(powers: Tensor) -> Tensor:
    segments = (_THIRDS @ powers + 1e-6).sqrt().unfold(2, _SEGMENT, 4)
    segments = normalize(segments - segments.mean(3, keepdim=True), dim=3, eps=1e-3)
    return normalize(segments - segments.mean(1, keepdim=True), dim=1, eps=1e-2)


def loss(logits: Tensor, products: Tensor, share: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
    gains = torch.sigmoid(logits[:, :3]).unbind(1)
    terms = products.unbind(1)
    parts = ((1 + (a != b)) * gains[a] * gains[b] * terms[index] for index, (a, b) in enumerate(PAIRS))
    output = torch.clamp(sum(parts, torch.tensor(0.0)), min=0)
    target = terms[9]
    error = output - 2 * sum(gain * term for gain, term in zip(gains, terms[6:9], strict=True)) + target
    noise = sum((1 + (a != b)) * terms[index] for index, (a, b) in enumerate(PAIRS)) - 2 * sum(terms[6:9]) + target
    errors, noises, targets = (each.sum(2).clamp(min=0) @ _OCTAVES.T for each in (error, noise, target))
    # The floor stops stretches without speech, whose error can fall for ever, from taking all the attention.
    floors = 0.004 * noises + 1e-5 * (noises + targets).sum(1, keepdim=True) + 1e-6
    overall = 10 * torch.log10((errors + floors).sum(1) / (noises + floors).sum(1)).mean()
    by_octave = 10 * torch.log10((errors + floors) / (noises + floors)).mean()
    spoken = (target.sum(1) > 1e-3 * target.sum(1).amax(1, keepdim=True).clamp(min=1)).unfold(1, _SEGMENT, 4)
    spoken = spoken * (spoken.float().mean(2, keepdim=True) > 0.5)
    estoi = ((_envelopes(output) * _envelopes(target)).sum(1) * spoken).sum() / (spoken.sum() + 1)
    presence = binary_cross_entropy_with_logits(logits[:, 3], share)
    total = overall + 0.35 * by_octave - 14 * estoi + 8 * presence
    return total, {"error_db": overall, "estoi": estoi, "presence": presence}
