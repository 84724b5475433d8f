"""The hose-shaped robot of Bando et al., section V-A, as far as the simulator can make it."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hearaid.arrays import RATE, Audio
from hearaid.scenes.spec import Noise, NoiseKind, Room, SceneSpec, Talker
from training.corpus import load_corpus

CONDITIONS = {"Open-Front": 0, "Open-Right": 0, "Door-4ch": 4, "Door-2ch": 6}
"""How many microphones are behind the door."""
SNRS = (-20, -15, -10, -5, 0, 5)
SECONDS, SPOKEN = 20, 4
"""As in the paper's Figure 12, one sentence lies in a long stretch of noise."""
_ROOM, _TIP = (6.0, 8.0, 3.0), (2.5, 4.5, 0.2)


class Hose(NamedTuple):
    """Speech and ego-noise at the eight microphones, of equal energy at the tip, which is channel 0."""

    speech: Audio
    noise: Audio

    def mixture(self, snr_db: float) -> Audio:
        return self.speech * np.float32(10 ** (snr_db / 20)) + self.noise


@lru_cache(1)
def changing_hose(condition: str, trial: int) -> Hose:
    """The same, but with other noises until shortly before the sentence, as when the robot reaches another floor."""
    before, (speech, noise) = hose(condition, trial + 1000).noise, hose(condition, trial)
    before = before[: 5 * RATE] * (noise[:, 0].std() / before[:, 0].std())
    return Hose(speech, np.vstack([before, noise[len(before) :]]))


@lru_cache(2)
def hose(condition: str, trial: int) -> Hose:
    """Each condition and trial has a talker and noises of its own."""
    shaded = CONDITIONS[condition]
    x, y, z = _TIP
    # A vibrator between each two microphones, and the cilia rubbing on the floor beside each.
    sources: list[tuple[NoiseKind, float, float]] = [("machine", 0.2 + 0.4 * step, 0) for step in range(7)]
    sources += [("steady", 0.1 + 0.8 * step, -6) for step in range(4)]
    noises = [Noise(kind=kind, position=(x + 0.1, y - back, z), level_db=level) for kind, back, level in sources]
    seed = 100 * trial + list(CONDITIONS).index(condition)
    start = np.random.default_rng(seed).uniform(6, 10)
    place = (x + 2, y - 1.4, 0.5) if condition == "Open-Right" else (x, y + 2, 0.5)
    common = {
        "array": [(x, y - 0.4 * step, z) for step in range(8)],
        "talkers": [Talker(position=place, spans=((start, start + SPOKEN),))],
        "seconds": SECONDS,
        "calibration_seconds": 0.25,
        "seed": seed,
    }
    # As in the paper, the speech has one fixed response and the noise comes from the moving robot. The noise is made
    # centimetres from the microphones, so its reverberation is cut short, which saves most of the time.
    still = {
        "room": Room(size=_ROOM, rt60=0.99 if shaded else 0.75),
        "noises": noises[:1],
        "shaded": range(8 - shaded, 8),
    }
    moving = {"room": Room(size=_ROOM, rt60=0.15), "noises": noises, "sway": 0.05}
    voiced, noisy = (load_corpus(False).render(SceneSpec.model_validate(common | part)) for part in (still, moving))
    speech, noise = voiced.speech, noisy.mixture - noisy.speech
    return Hose(speech * (noise[:, 0].std() / speech[:, 0].std()), noise)
