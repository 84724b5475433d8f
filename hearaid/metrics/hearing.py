"""Metrics for a listener with a hearing loss, from pyclarity, which is imported only here.

HASPI version 2 is that of Kates and Arehart (2021), HASQI version 2 theirs of 2014, and MBSTOI that of Andersen et al.
(2018). MSBG is the Cambridge simulation of hearing loss (Nejime and Moore 1997).
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
import soxr
from scipy.signal import oaconvolve

from hearaid.arrays import Array
from hearaid.audio.source import ArraySource, Source
from hearaid.fitting.audiogram import THRESHOLD_RANGE, USUAL_HZ, Audiogram
from hearaid.metrics.delay import find_delay
from hearaid.metrics.scores import PIECE_SECONDS

_MSBG_RATE = 44100
_lock = threading.Lock()


def hearing_score(
    metric: str, target: Source, heard: Source, audiogram: Audiogram, full_scale_db: float, seed: int = 0
) -> float:
    """One of `names.FROM_CLARITY`. `heard` is what reaches the two ears. HASPI and HASQI are of the better one."""
    edges = np.linspace(0, target.samples, int(np.ceil(target.seconds / PIECE_SECONDS)) + 1).astype(int)
    found = []
    with _pyclarity(seed):
        for span in pairwise(edges):
            clean, sound = (each.read(*span).astype(float) for each in (target, heard))
            if clean.any():
                scored = metric, clean, sound, target.rate, _listener(audiogram), full_scale_db
                found.append(_score(*scored) if sound.any() else 0.0)
    return float(np.mean(found or [0.0]))


def _score(metric: str, clean: Array, sound: Array, rate: int, listener: Any, level: float) -> float:
    from clarity.evaluator.haspi import haspi_v2_be
    from clarity.evaluator.hasqi import hasqi_v2_better_ear
    from clarity.evaluator.mbstoi import mbstoi

    if metric == "haspi":
        return haspi_v2_be(*clean.T, *sound.T, rate, listener, level)
    if metric == "hasqi":
        return hasqi_v2_better_ear(*clean.T, *sound.T, rate, listener, level)
    if metric == "mbstoi_loss":
        clean, sound = (soxr.resample(each, rate, _MSBG_RATE) for each in (clean, sound))
        ears = zip(sound.T, (listener.audiogram_left, listener.audiogram_right), strict=True)
        sound, rate = np.hstack([_impaired(*ear, level) for ear in ears]).astype(float), _MSBG_RATE
    return mbstoi(*clean.T, *sound.T, rate)


def _impaired(sound: Array, audiogram: Any, level: float) -> Array:
    """One ear through MSBG, with its delay taken out."""
    from clarity.evaluator.msbg.msbg import Ear

    ear = Ear(sample_rate=_MSBG_RATE, equiv_0db_spl=level, ahr=0)
    ear.set_audiogram(audiogram)
    impaired = ArraySource(ear.process(sound)[0], _MSBG_RATE)
    delay = find_delay(ArraySource(sound, _MSBG_RATE), impaired) or 0
    return impaired.read(delay, delay + len(sound))


def _listener(audiogram: Audiogram) -> Any:
    from clarity.utils import audiogram as clarity

    ears = audiogram.at(USUAL_HZ)
    if audiogram.no_response:
        ears[int(audiogram.no_response == "right")] = THRESHOLD_RANGE[1]
    return clarity.Listener(*(clarity.Audiogram(levels, np.array(USUAL_HZ)) for levels in ears))


@contextmanager
def _pyclarity(seed: int) -> Iterator[None]:
    """Its dither comes from NumPy's global generator. And one convolution by FFT saves most of HASPI's time."""
    from clarity.evaluator.haspi import ebm

    with _lock:
        state, direct = np.random.get_state(), ebm.convolve2d
        np.random.seed(seed)
        ebm.convolve2d = oaconvolve
        try:
            yield
        finally:
            ebm.convolve2d = direct
            np.random.set_state(state)
