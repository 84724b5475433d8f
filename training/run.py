"""A training run that resumes: its examples and its checkpoint are kept in `corpus.WORK`."""

import argparse
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from hearaid.storage import atomic
from training.corpus import WORK
from training.optimiser import Optimiser

Example = TypeVar("Example")
_REPORT_EVERY = 100


class Run(Generic[Example]):
    def __init__(
        self,
        about: str,
        shipped: Path,
        make: Callable[[int], Example],
        steps: int,
        examples: int,
        first: float,
        window: float = 1.0,
    ) -> None:
        """The `first` share of the examples is in use at once, and only the newest `window` of them at any time."""
        self._first, self._window = first, window
        parser = argparse.ArgumentParser(description=about)
        parser.add_argument("--steps", type=int, default=steps)
        parser.add_argument("--examples", type=int, default=examples)
        parser.add_argument("--output", type=Path, default=shipped)
        parser.add_argument("--only-examples", action="store_true", help="make them, for a run on another core")
        parser.add_argument("--fresh", action="store_true", help="start from random weights, not the shipped ones")
        self._options, self._make, self._folder = parser.parse_args(), make, WORK / shipped.stem
        self._folder.mkdir(parents=True, exist_ok=True)
        self._examples: dict[int, Example] = {}
        self.rng, self.step = np.random.default_rng(0), 0
        torch.manual_seed(0)
        torch.set_flush_denormal(True)

    def _example(self, number: int) -> Example:
        path = self._folder / f"{number}.pickle"
        if not path.exists():
            with atomic(path) as scratch:
                scratch.write_bytes(pickle.dumps(self._make(number)))
        return pickle.loads(path.read_bytes())

    def draw(self) -> Example:
        """One of the examples. The later ones come into use as the run goes on."""
        count = self._options.examples
        last = max(int(count * min(1, self._first + self.step / self._options.steps)), 1)
        oldest = max(last - int(self._window * count), 0)
        self._examples.pop(oldest - 1, None)
        number = int(self.rng.integers(oldest, last))
        if number not in self._examples:
            self._examples[number] = self._example(number)
        return self._examples[number]

    @staticmethod
    def precision() -> torch.autocast:
        """bfloat16 is quicker only where the processor has instructions for it."""
        return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())

    def train(
        self,
        network: nn.Module,
        start: Callable[[], None],
        step: Callable[[], tuple[Tensor, dict[str, Tensor]]],
        export: Callable[[Path], None],
        peak_rate: float,
    ) -> None:
        """`start` loads the shipped weights. `step` gives the loss of a new batch, and figures to report."""
        checkpoint, steps = self._folder / "checkpoint.pt", self._options.steps
        saved = torch.load(checkpoint) if checkpoint.exists() else None
        if saved:
            network.load_state_dict(saved["network"])
        elif not self._options.fresh:
            start()
        if self._options.only_examples:
            for number in range(self._options.examples):
                self._example(number)
            return
        # Trained weights need only half the rate.
        peak_rate /= 1 if self._options.fresh else 2
        optimiser, history = Optimiser(network), []
        if saved:
            self.step, self.rng = saved["step"], np.random.default_rng(saved["step"])
            for part, state in zip(optimiser.parts, saved["optimiser"], strict=True):
                part.load_state_dict(state)
        while self.step < steps:
            loss, figures = step()
            loss.backward()
            self.step += 1
            optimiser.step(peak_rate * min(self.step / 40, 1, 1.6 * (1 - self.step / steps) + 0.01))
            history.append([each.item() for each in figures.values()])
            if self.step % _REPORT_EVERY == 0 or self.step == steps:
                means = np.mean(history[-_REPORT_EVERY:], 0).round(3).tolist()
                print(self.step, dict(zip(figures, means, strict=True)), flush=True)
                states = [part.state_dict() for part in optimiser.parts]
                with atomic(checkpoint) as scratch:
                    torch.save({"step": self.step, "network": network.state_dict(), "optimiser": states}, scratch)
                export(self._options.output)
