"""Examples for the live post-filter: training scenes, heard through the product's own tracker and beamformer."""

from dataclasses import dataclass

import numpy as np

from hearaid.array.layouts import resolve_layout
from hearaid.arrays import RATE, Array
from hearaid.live.chain.bands import HOP
from hearaid.live.chain.beamformer import PERIOD, Beamformer
from hearaid.live.chain.features import Features
from hearaid.live.chain.snapshot import FILTER_DELAY
from hearaid.live.chain.spatial import SpatialFilter
from hearaid.settings.presets import load_settings
from training.scenes import CALIBRATION, draw_parts

_STEP = PERIOD // 2


@dataclass(frozen=True)
class Example:
    features: Array
    """(hops, FEATURES)."""
    sounds: Array
    """(ears, 3, samples): the beam, the front microphone and the target, in step."""
    wearer: Array
    """(hops,): whether the wearer talks."""


def example(number: int) -> Example:
    rng = np.random.default_rng([number, 6])
    parts = draw_parts(number, rng, loose=False)
    layout, mixture = parts.layout, np.ascontiguousarray(parts.mixture)
    if len(layout) > 2 and rng.random() < 0.05:
        layout = resolve_layout("array", len(layout))
    noise = mixture[:CALIBRATION] if rng.random() < 0.85 else None
    beamformer = Beamformer(layout, load_settings(), list(range(len(layout))), noise)
    mixture, target = mixture[CALIBRATION:], parts.target[CALIBRATION:]
    if layout.ears != parts.layout.ears:
        target = target[:, [0, 0]]
    snapshot, ears = beamformer.snapshot(), np.array(layout.ears)
    spatial, features = SpatialFilter(snapshot.taps), Features(len(layout))
    beams, seen, late = [], [], _STEP * int(rng.integers(1, 3))
    for start in range(0, len(mixture) - _STEP + 1, _STEP):
        if start > late - _STEP and beamformer.hear(mixture[start - late : start - late + _STEP]):
            snapshot = beamformer.snapshot()
            spatial.fade_to(snapshot.taps, snapshot.fade)
        block = mixture[start : start + _STEP]
        beams.append(spatial.process(block).copy())
        if snapshot.analysis:
            seen.append(features(block, beams[-1], ears, snapshot.analysis))
    first, beam = (len(beams) - len(seen)) * _STEP, np.concatenate(beams)
    others = [np.pad(each, ((FILTER_DELAY, 0), (0, 0)))[: len(beam)] for each in (mixture[:, ears], target)]
    sounds = np.array([beam, *others]).transpose(2, 0, 1)[..., first:] / others[0].std()
    seconds = np.arange(first, len(beam), HOP) / RATE
    wearer = np.zeros(len(seconds), bool)
    for begin, end in parts.spec.wearer.speaks:
        wearer |= (seconds > begin) & (seconds < end + 0.05)
    return Example(np.concatenate(seen).astype(np.float16), sounds.astype(np.float16, order="C"), wearer)
