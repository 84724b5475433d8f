"""Muon (Jordan et al. 2024). PyTorch's own takes matrices only, so it is given flat copies of convolutions."""

import torch
from torch import nn


class Optimiser:
    def __init__(self, network: nn.Module) -> None:
        self.network = network
        self.kernels = [each for each in network.parameters() if each.ndim in (2, 4) and min(each.shape[:2]) > 4]
        self.flat = [each.detach().reshape(len(each), -1).clone() for each in self.kernels]
        rest = [each for each in network.parameters() if not any(each is kernel for kernel in self.kernels)]
        self.parts = [
            torch.optim.Muon(self.flat, weight_decay=0.03, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(rest, weight_decay=0),
        ]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        nn.utils.clip_grad_norm_(self.network.parameters(), 10)
        for kernel, flat in zip(self.kernels, self.flat, strict=True):
            assert kernel.grad is not None
            flat.grad = kernel.grad.reshape(flat.shape)
        for part in self.parts:
            part.param_groups[0]["lr"] = rate
            part.step()
        for kernel, flat in zip(self.kernels, self.flat, strict=True):
            kernel.copy_(flat.view(kernel.shape))
        self.network.zero_grad()
