import numpy as np
import pytest
from scipy.signal import butter, lfilter

from hearaid.arrays import RATE
from hearaid.fitting.levels import file_levels
from hearaid.live.snapshot import Snapshot
from hearaid.scenes.demo import demo_voices
from tests.livedsp.rig import LAYOUT, chain, crowd, db, from_side, gain_db, ideal, play, rms, tone

START = 3 * RATE
SOUNDS = {
    "smoke alarm": lambda: tone(3100, 2) * (np.arange(2 * RATE) % RATE < RATE // 2),
    "low alarm": lambda: sum(tone(520 * partial, 2) / partial for partial in (1, 3, 5)),
    "horn": lambda: sum(tone(pitch * partial, 2) / partial**0.5 for pitch in (410, 500) for partial in range(1, 8)),
    "siren": lambda: np.sin(2 * np.pi * np.cumsum(1000 + 400 * tone(1.5, 2)) / RATE),
    "shout": lambda: lfilter(*butter(1, 500, "high", fs=RATE), demo_voices()[-1][3 * RATE : 5 * RATE]),
}


def warning_gain_db(mixture, snapshot, sound, above_db):
    """Of a sound that begins at START, so far above the mixture."""
    mixture = mixture[: START + len(sound)].copy()
    sound = sound * (rms(mixture[:, LAYOUT.ears]) * 10 ** (above_db / 20) / rms(sound[:, LAYOUT.ears]))
    mixture[START:] += sound
    live = chain(snapshot=snapshot, levels=file_levels())
    heard = play(live, mixture)[START + live.delay :]
    return gain_db(sound[: len(heard), LAYOUT.ears], heard)


@pytest.mark.parametrize("angle", [-90, 180])
@pytest.mark.parametrize("above_db", [3, 20])
@pytest.mark.parametrize("name", SOUNDS)
def test_a_new_loud_sound_from_any_side_loses_at_most_10_db(name, above_db, angle):
    assert warning_gain_db(crowd().mixture, ideal(), from_side(SOUNDS[name](), angle), above_db) > -10


def test_an_alarm_that_the_filter_cancels_stays_audible_while_it_lasts():
    taps = Snapshot.transparent(LAYOUT).taps
    taps[:, 7] = -taps.sum(axis=1)
    noise = np.tile(crowd().calibration, (16, 1))
    alarm = 4 * rms(noise) * tone(3100, 30)[:, None]
    noise[2 * RATE :] += alarm
    live = chain(snapshot=Snapshot(taps, taps))
    heard = play(live, noise)[-RATE:]
    assert live.warning
    assert gain_db(alarm[-RATE - live.delay : -live.delay], heard) > -10


def test_a_room_that_grows_louder_is_suppressed_again():
    noise = np.tile(crowd().mixture - crowd().speech, (5, 1))
    noise[START:] *= 2
    heard = play(chain(snapshot=ideal()), noise)
    assert db(rms(heard[-5 * RATE :]) / rms(noise[-5 * RATE :, LAYOUT.ears])) < -10


def test_the_crowd_alone_opens_nothing():
    noise = crowd().mixture - crowd().speech
    assert db(rms(play(chain(snapshot=ideal()), noise)[RATE:]) / rms(noise[RATE:, LAYOUT.ears])) < -12


def test_a_filter_with_far_too_much_gain_is_held_to_the_level_of_the_microphones():
    taps = 25 * Snapshot.transparent(LAYOUT).taps
    quiet = 0.1 * crowd().mixture[: 2 * RATE]
    heard = play(chain(snapshot=Snapshot(taps, taps, depth=0)), quiet)
    assert db(rms(heard) / rms(quiet[:, LAYOUT.ears])) < 4
