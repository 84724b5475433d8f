"""The claims of Bando et al., section V, each as a test on paired differences."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.hose.contenders import CHANGING, GAINS
from benchmarks.hose.scenes import CONDITIONS, SNRS
from hearaid.arrays import Array

Results = list[dict[str, Any]]
"""Each has `name`, `condition`, `trial`, `snr` and the figures of `contenders.measure`."""
ALL = tuple(CONDITIONS)
OPEN, DOOR = ALL[:2], ALL[2:]
_FORGETTING, _KEEPING = CHANGING


class Claim(NamedTuple):
    """The SDR of `first` less that of `second` lies between `least` and `most`."""

    text: str
    first: str
    second: str
    conditions: Sequence[str] = ALL
    snrs: Sequence[int] = SNRS
    least: float = 0
    most: float = np.inf


CLAIMS = [
    *(
        Claim(f"In the open, VB-RNTF beats {other}", "VB-RNTF", other, OPEN)
        for other in ("VB-RNMF", "RPCA", "SS", "IVA", "MNMF")
    ),
    *(Claim(f"At the door, VB-RNTF beats {other}", "VB-RNTF", other, DOOR) for other in ("IVA", "MNMF")),
    *(
        Claim(
            f"In {door} from −10 dB up, VB-RNTF is within 1 dB of VB-RNMF",
            "VB-RNTF",
            "VB-RNMF",
            [door],
            SNRS[2:],
            -1,
            1,
        )
        for door in DOOR
    ),
    Claim("VB-RNMF is at most 1 dB behind RPCA", "VB-RNMF", "RPCA", least=-1),
    Claim("VB-SRNTF is at most 1 dB behind VB-RNTF", "VB-SRNTF", "VB-RNTF", least=-1),
    Claim("T = 200 beats T = 10", "VB-SRNTF", "T = 10"),
    Claim("T = 200 beats T = 100", "VB-SRNTF", "T = 100"),
    Claim("T = 300 adds under 0.5 dB to T = 200", "T = 300", "VB-SRNTF", least=-np.inf, most=0.5),
    Claim("At the door, carrying the bases beats independent batches", "VB-SRNTF", "independent batches", DOOR),
    Claim("In the open under −5 dB, γ = 0.76 beats γ = 1", "VB-SRNTF", "γ = 1", OPEN, SNRS[:3]),
    Claim("The same, if the noise changes before the sentence", _FORGETTING, _KEEPING, OPEN),
    Claim("Smoothing helps", "VB-SRNTF", "no smoothing"),
    Claim("In the open, K = 8 costs under 1 dB against K = 5", "K = 8", "VB-SRNTF", OPEN, least=-1),
    Claim("At the door, K = 8 costs over 1 dB against K = 5", "VB-SRNTF", "K = 8", DOOR, least=1),
    *(
        Claim(f"{name.capitalize()} are within 1 dB of the plain ones", name, "VB-SRNTF", least=-1, most=1)
        for name in GAINS
        if name != "time-frequency gains"
    ),
    Claim("In Door-2ch, time-frequency gains do harm", "VB-SRNTF", "time-frequency gains", ALL[3:]),
]


def differences(
    results: Results, first: str, second: str, conditions: Sequence[str] = ALL, snrs: Sequence[int] = SNRS
) -> Array:
    """For each scene, the difference in SDR averaged over the SNRs at which both ran."""
    sdrs = {(row["name"], row["condition"], row["trial"], row["snr"]): row["sdr"] for row in results}
    scenes: dict[tuple[str, int], list[float]] = {}
    for (name, condition, trial, snr), value in sdrs.items():
        if name == first and condition in conditions and snr in snrs and (second, condition, trial, snr) in sdrs:
            scenes.setdefault((condition, trial), []).append(value - sdrs[second, condition, trial, snr])
    return np.array([np.mean(values) for values in scenes.values()])
