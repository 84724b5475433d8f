import csv

import numpy as np

from hearaid.settings.presets import load_settings
from hearaid.workbench.listening_tests.stored import load_test
from hearaid.workbench.playlist import PlayerControls

METHOD = "tests.listening_tests.rig:faint"
CONTROLS = PlayerControls(load_settings().fitting)
RATINGS = {"hidden reference": 100, METHOD: 70, "unprocessed": 40, "anchor 3.5 kHz": 15}
TELLING = ("faint", "hidden", "unprocessed", "anchor", "snr")


def faint(mixture, noise):
    return 0.05 * (mixture + mixture[:, ::-1])


def behind(track):
    """What only the experimenter knows about a sound."""
    path = track.sound.paths[0]
    return load_test(path.parents[1]).stimuli[path.name]


def hears(snr, threshold, rng):
    """A logistic listener with a slope of 18% per dB, who slips in 2% of the trials."""
    return bool(rng.random() < 0.02 + 0.96 / (1 + np.exp(-4 * 0.18 / 0.96 * (snr - threshold))))


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))
