"""Runs the learned speech model. docs/speech-model.md describes it, and training/ makes it."""

from functools import cache
from pathlib import Path

import numpy as np
import onnxruntime

from hearaid.arrays import Array
from hearaid.threads import spread

WEIGHTS = Path(__file__).with_name("speech_model.onnx")
_LONGEST, MARGIN = 400, 24
"""Frames. The input is cut into pairs of stretches that fit the cache and run side by side, each with some context."""


@cache
def _session() -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False
    return onnxruntime.InferenceSession(WEIGHTS, options, providers=["CPUExecutionProvider"])


def speech_model(features: Array) -> Array:
    session, (_, bands, frames) = _session(), features.shape
    edges = np.linspace(0, frames, 2 * -(-frames // (2 * _LONGEST)) + 1).astype(int)
    answer = np.empty((4, bands, frames), np.float32)

    def run(first: int, last: int) -> None:
        for start, stop in zip(edges[first:last], edges[first + 1 : last + 1], strict=True):
            before = min(start, MARGIN)
            stretch = np.ascontiguousarray(features[None, ..., start - before : stop + MARGIN])
            answer[..., start:stop] = session.run(None, {"features": stretch})[0][
                0, ..., before : before + stop - start
            ]

    spread(run, len(edges) - 1)
    return answer
