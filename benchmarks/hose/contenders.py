"""What runs on each mixture, and the SDR that it reaches at the tip."""

from typing import Any, NamedTuple

import hearaid
from benchmarks.hose.baselines import BASELINES
from benchmarks.hose.scenes import CONDITIONS, changing_hose, hose
from hearaid.arrays import RATE
from hearaid.metrics.scores import sdr


class Run(NamedTuple):
    method: str
    changes: dict[str, Any]
    preset: str | None = "bando"


METHODS = {
    "VB-RNMF": Run("rnmf", {}),
    "VB-RNTF": Run("rntf", {}),
    "VB-SRNTF": Run("srntf", {}),
    "srntf, our defaults": Run("srntf", {}, None),
}
BATCHES = {f"T = {frames}": Run("srntf", {"batch_frames": frames}) for frames in (10, 50, 100, 300)}
BASES = {f"K = {bases}": Run("srntf", {"bases": bases}) for bases in (1, 3, 8, 16)}
STREAMS = {
    "K = 16, pruned": Run("srntf", {"bases": 16, "prune": True}),
    "independent batches": Run("srntf", {"memory": 0}),
    "γ = 1": Run("srntf", {"memory": 1}),
    "no smoothing": Run("srntf", {"smoothing": False}),
}
GAINS = {
    f"{gains} gains": Run("srntf", {"gains": gains})
    for gains in ("frequency", "time-frequency", "expected-value", "markov-chain")
}
VARIANTS = BATCHES | BASES | STREAMS | GAINS
VARIANT_SNRS = (-10, 0)
CHANGING = {f"γ = {memory}, changing noise": Run("srntf", {"memory": memory}) for memory in (0.76, 1)}
SEPARATOR_TRIALS = 3
"""IVA and MNMF take longer than all the rest together, and trail so far that a few trials tell."""


def contenders(trial: int, snr_db: int) -> list[str]:
    baselines = [name for name in BASELINES if trial < SEPARATOR_TRIALS or name not in ("IVA", "MNMF")]
    variants = [*(VARIANTS if snr_db in VARIANT_SNRS else ()), *(CHANGING if snr_db == -10 else ())]
    return ["input", *baselines, *METHODS, *variants]


def measure(trial: int, condition: str, snr_db: int, name: str) -> dict[str, Any]:
    """`sdr`, and for a method with gains behind a door `shade`: the highest shaded gain over the lowest other one."""
    scene = (changing_hose if name in CHANGING else hose)(condition, trial)
    mixture = scene.mixture(snr_db)
    figures: dict[str, Any] = {"name": name, "condition": condition, "trial": trial, "snr": snr_db}
    if name == "input":
        outputs = mixture[:, :1]
    elif name in BASELINES:
        outputs = BASELINES[name](mixture)
    else:
        method, changes, preset = (METHODS | VARIANTS | CHANGING)[name]
        table: dict[str, Any] = {method: changes}
        result = hearaid.enhance(mixture, RATE, method=method, preset=preset, layout="array", **table)
        outputs, gains = result.audio[:, :1], list(result.report.get("speech_gains", {}).values())
        if (shaded := CONDITIONS[condition]) and len(gains) == mixture.shape[1]:
            figures["shade"] = max(gains[-shaded:]) / min(gains[:-shaded])
    # As in the paper, a separator is credited with its best output, which no user could pick.
    return figures | {"sdr": max(sdr(scene.speech[:, 0], output) for output in outputs.T)}
