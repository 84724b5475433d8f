"""Train the speech model of `auto`: `uv run --group training python -m training.speech_model`."""

import numpy as np
import onnx
import torch
from torch import Tensor

from hearaid.arrays import Array
from hearaid.methods.auto.speech_model import WEIGHTS
from training.export import export
from training.loss import loss
from training.network import Network
from training.run import Run
from training.speech_model_examples import example

BATCH, FRAMES = 8, 96


def _start(network: Network) -> None:
    """From the shipped weights."""
    graph = onnx.load(WEIGHTS).graph
    values = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in graph.initializer}
    weights = [values[name] for node in graph.node if node.op_type.startswith("Conv") for name in node.input[1:]]
    with torch.no_grad():
        for own, old in zip(network.parameters(), weights, strict=True):
            # Features that are new begin with no say.
            own.zero_()[tuple(map(slice, old.shape))] = old


def main() -> None:
    def logits(features: Tensor) -> Tensor:
        with Run.precision():
            return network(features.contiguous(memory_format=torch.channels_last)).float().contiguous()

    @torch.no_grad()
    def model(features: Array) -> Array:
        # Padding to a few lengths lets PyTorch reuse its compiled convolutions.
        frames = features.shape[2]
        padded = np.pad(features, ((0, 0), (0, 0), (0, -frames % 64)), "reflect")
        return torch.sigmoid(logits(torch.from_numpy(padded)[None]))[0, ..., :frames].numpy()

    def step() -> tuple[Tensor, dict[str, Tensor]]:
        crops = []
        for _ in range(BATCH):
            passes = run.draw()
            drawn = passes[run.rng.integers(len(passes))]
            start = run.rng.integers(drawn.share.shape[1] - FRAMES)
            crops.append([each[..., start : start + FRAMES] for each in (drawn.features, drawn.products, drawn.share)])
        features, products, share = (torch.from_numpy(np.array(each)).float() for each in zip(*crops, strict=True))
        return loss(logits(features), products, share)

    run = Run(__doc__, WEIGHTS, lambda number: example(number, model), steps=1800, examples=450, first=0.05, window=0.4)
    network = Network().to(memory_format=torch.channels_last)
    run.train(network, lambda: _start(network), step, lambda path: export(network, path), peak_rate=2e-3)


if __name__ == "__main__":
    main()
