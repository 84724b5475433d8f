"""The speech model: a small U-Net over frequency, with dilated convolutions over time."""

import torch
from torch import Tensor, nn

from hearaid.methods.auto.features import FEATURES

FINE, COARSE, WHOLE = 32, 64, 96


class Residual(nn.Module):
    def __init__(self, width: int, bands: int, dilation: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(width, width, (bands, 3), padding=(bands // 2, dilation), dilation=(1, dilation))

    def forward(self, hidden: Tensor) -> Tensor:
        return torch.relu(hidden + self.conv(hidden))


def _down(narrow: int, wide: int, step: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(narrow, wide, (step, 1), (step, 1)), nn.ReLU())


def _up(wide: int, narrow: int, step: int) -> nn.Module:
    return nn.ConvTranspose2d(wide, narrow, (step, 1), (step, 1))


class Network(nn.Module):
    """From (batch, features, 256 bands, frames) to four logits at each point."""

    def __init__(self) -> None:
        super().__init__()
        self.fine_in = nn.Sequential(
            nn.Conv2d(FEATURES, FINE, (4, 3), (2, 1), (1, 1)),
            nn.ReLU(),
            Residual(FINE, 3, 1),
        )
        self.coarse_in = nn.Sequential(_down(FINE, COARSE, 4), Residual(COARSE, 3, 1), Residual(COARSE, 3, 2))
        self.whole = nn.Sequential(
            _down(COARSE, 48, 4),
            _down(48, WHOLE, 8),
            *(Residual(WHOLE, 1, dilation) for dilation in (1, 2, 4, 8, 16)),
            _up(WHOLE, 48, 8),
            nn.ReLU(),
            _up(48, COARSE, 4),
        )
        self.coarse_out = nn.Sequential(Residual(COARSE, 3, 4), Residual(COARSE, 3, 1), _up(COARSE, FINE, 4))
        self.fine_out = nn.Sequential(Residual(FINE, 3, 2), Residual(FINE, 3, 1), _up(FINE, 4, 2))

    def forward(self, features: Tensor) -> Tensor:
        fine = self.fine_in(features)
        coarse = self.coarse_in(fine)
        return self.fine_out(fine + self.coarse_out(coarse + self.whole(coarse)))
