"""Intelligibility of a method plus the fitting, by pyclarity's better-ear HASPI version 2. Needs pyclarity.

Clarity's baseline is that of its second enhancement challenge: NAL-R, a broadband compressor and a soft clip. The gap
runs from the baseline on the unprocessed front microphones to the baseline on the clean target.
"""

import argparse

import numpy as np
from clarity.enhancer.compressor import Compressor
from clarity.enhancer.nalr import NALR
from clarity.utils import audiogram as clarity

import hearaid
from benchmarks.yardstick import find, load
from hearaid.array.layout import head_layout
from hearaid.arrays import RATE, Array
from hearaid.audio.source import ArraySource
from hearaid.fitting.audiogram import STANDARD_AUDIOGRAMS, USUAL_HZ
from hearaid.fitting.fitter import Fitter
from hearaid.fitting.levels import FULL_SCALE_DB, file_levels
from hearaid.metrics.hearing import hearing_score
from hearaid.settings.presets import load_settings

_TAPS = 80
"""As long as the baseline's 220 at 44.1 kHz."""


def _baseline(audio: Array, loss: clarity.Audiogram, linear: bool) -> Array:
    equaliser = NALR(_TAPS, RATE)
    compressor = Compressor(RATE, attack=50, release=1000, threshold=0.35, attenuation=0.1, rms_buffer_size=0.064)
    ears = [equaliser.apply(equaliser.build(loss)[0], ear)[_TAPS // 2 :][: len(audio)] for ear in audio.T]
    return np.stack(ears if linear else [np.tanh(compressor.process(ear)[0]) for ear in ears], 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=["paper"])
    parser.add_argument("--method", default="auto")
    parser.add_argument("--losses", nargs="+", default=["N2", "N3", "N5"], choices=STANDARD_AUDIOGRAMS)
    parser.add_argument("--linear", action="store_true", help="a baseline of NAL-R alone, which does not distort")
    args = parser.parse_args()
    scores: dict[str, list[list[float]]] = {code: [] for code in args.losses}
    for scene in map(load, find(*args.scenes)):
        enhanced = hearaid.enhance(scene.mixture, RATE, scene.calibration, args.method).audio
        front = scene.mixture[:, head_layout().ears]
        for code, rows in scores.items():
            audiogram = STANDARD_AUDIOGRAMS[code]
            loss = clarity.Audiogram(audiogram.at(USUAL_HZ)[0], np.array(USUAL_HZ))
            ours = Fitter(RATE, audiogram, load_settings().fitting, file_levels()).process(enhanced)
            sounds = _baseline(front, loss, args.linear), ours, _baseline(scene.target, loss, args.linear)
            clean, *heard = (ArraySource(sound, RATE) for sound in (scene.target, *sounds))
            rows.append([hearing_score("haspi", clean, sound, audiogram, FULL_SCALE_DB) for sound in heard])
            print("{} {}: baseline {:.3f}, ours {:.3f}, clean {:.3f}".format(scene.name, code, *rows[-1]), flush=True)
    for code, rows in scores.items():
        baseline, mean, best = np.mean(rows, 0)
        closed = (mean - baseline) / (best - baseline)
        print(f"mean {code}: baseline {baseline:.3f}, ours {mean:.3f}, clean {best:.3f}: {closed:.0%} of the gap")


if __name__ == "__main__":
    main()
