"""How far the measured gain for speech at 65 dB SPL is from NAL-RP, in third octaves from 250 Hz to 6 kHz."""

import argparse

import numpy as np

from benchmarks.yardstick import find, load
from hearaid.arrays import RATE
from hearaid.fitting.audiogram import STANDARD_AUDIOGRAMS
from hearaid.fitting.fitter import Fitter
from hearaid.fitting.levels import at_level, file_levels
from hearaid.fitting.prescription import SPEECH_DB, nal_rp
from hearaid.settings.presets import load_settings
from tests.fitting.spectra import FREQUENCIES, third_octave_gains


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=["paper", "hard"], help="their clean targets are the speech")
    voices = [at_level(load(folder).target, SPEECH_DB) for folder in find(*parser.parse_args().scenes)]
    for code, audiogram in STANDARD_AUDIOGRAMS.items():
        fitted = (Fitter(RATE, audiogram, load_settings().fitting, file_levels()).process(voice) for voice in voices)
        gains = np.array(list(map(third_octave_gains, voices, fitted)))
        errors = gains - nal_rp(audiogram, FREQUENCIES)
        print(
            f"{code}: the mean over {len(voices)} voices is within {np.abs(errors.mean(0)).max():.1f} dB; "
            f"{(np.abs(errors).max((1, 2)) <= 2).sum()} are within 2 dB; worst {np.abs(errors).max():.1f} dB"
        )


if __name__ == "__main__":
    main()
