from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import butter, lfilter

from hearaid.arrays import RATE
from hearaid.live.chain.mixer import Mixer
from hearaid.live.chain.postfilter import MOST_GAIN
from hearaid.live.chain.snapshot import CORE_DELAY, Snapshot
from hearaid.live.chain.warnings import WarningGuard
from hearaid.live.clock import SimulatedClock
from hearaid.metrics.scores import estoi, sdr
from hearaid.scenes.conversation import draw_conversation
from hearaid.scenes.demo import demo_voices
from hearaid.scenes.draw import draw_scene
from hearaid.settings.presets import load_settings
from tests.livedsp.rig import LAYOUT, chain, crowd, db, from_side, gain_db, play, render, rms, spec, tone

START = 2 * RATE


def beeps(seconds, period):
    return np.arange(seconds * RATE) % (period * RATE) < period * RATE / 2


WARNINGS = {
    "smoke alarm": lambda s: tone(3100, s) * beeps(s, 1),
    "low alarm": lambda s: sum(tone(520 * partial, s) / partial for partial in (1, 3, 5)) * beeps(s, 1),
    "quick beeps": lambda s: tone(2000, s) * beeps(s, 0.25),
    "horn": lambda s: sum(tone(pitch * partial, s) / partial**0.5 for pitch in (410, 500) for partial in range(1, 8)),
    "siren": lambda s: np.sin(2 * np.pi * np.cumsum(1000 + 400 * tone(1.5, s)) / RATE),
}


def shout(seconds):
    return lfilter(*butter(1, 500, "high", fs=RATE), demo_voices()[-1][3 * RATE : (3 + seconds) * RATE])


def listen(scene, **settings):
    """Through the real chain and learner, on the ears' microphones.

    Return the enhanced sound before the guard and after it, and the output, all in step with the mixture.
    """
    clock = SimulatedClock(RATE, LAYOUT.keep(range(6)), load_settings(**settings), scene.calibration[:, :6])
    guard, blocks = clock.chain._mixer.guard, []
    process = guard.process

    def watched(enhanced, *rest):
        blocks.append(np.hstack([enhanced, guarded := process(enhanced, *rest)]))
        return guarded

    guard.process = watched
    output = clock.process(scene.mixture[:, :6])[clock.delay :]
    return *np.hsplit(np.concatenate(blocks)[CORE_DELAY:], 2), output


def warning_gain_db(scene, room, dry, angle, above_db=0, already=False):
    """Over 2 s, of a sound so far above the mixture. It begins at START, or `already` before the calibration."""
    lead = len(scene.calibration) if already else 0
    sound = from_side(dry(2 + lead // RATE), angle, room)
    sound *= rms(scene.mixture[:, LAYOUT.ears]) * 10 ** (above_db / 20) / rms(sound[:, LAYOUT.ears])
    added = sound[lead:] if already else np.pad(sound, ((START, 0), (0, 0)))
    calibration = scene.calibration + (sound[:lead] if already else 0)
    heard = listen(replace(scene, calibration=calibration, mixture=scene.mixture[: len(added)] + added))[2]
    return gain_db(added[: len(heard), LAYOUT.ears], heard)


def guard_cost(scene):
    """In SDR and in ESTOI, from START on."""
    before, after, _ = (sound[START:] for sound in listen(scene))
    target = scene.target[START:-CORE_DELAY]
    return [score(target, before) - score(target, after) for score in (sdr, estoi)]


@pytest.mark.parametrize(("angle", "already"), [(-120, False), (180, True)])
@pytest.mark.parametrize("name", WARNINGS)
def test_a_warning_at_the_rooms_own_level_loses_at_most_10_db(name, angle, already):
    assert warning_gain_db(crowd(), spec(), WARNINGS[name], angle, already=already) > -10


@pytest.mark.parametrize(("angle", "above_db"), [(180, 3), (-90, 3), (180, 20)])
def test_a_call_loses_at_most_10_db(angle, above_db):
    assert warning_gain_db(crowd(), spec(), shout, angle, above_db) > -10


def test_a_stranger_who_talks_on_behind_the_wearer_is_noise_within_two_seconds():
    stranger = from_side(demo_voices()[-1][3 * RATE : 8 * RATE], 180)
    stranger *= rms(crowd().target) / rms(stranger[:, LAYOUT.ears])
    added = np.pad(stranger, ((3 * RATE // 2, 0), (0, 0)))[: len(crowd().mixture)]
    before, after, _ = (sound[7 * RATE // 2 :] for sound in listen(replace(crowd(), mixture=crowd().mixture + added)))
    assert np.array_equal(before, after)
    assert gain_db(added[7 * RATE // 2 : -CORE_DELAY, LAYOUT.ears], after) < -10


@pytest.mark.parametrize(
    "described",
    [
        spec(),
        draw_scene(5, "kitchen", angle=0, rt60=0.25, seconds=6),
        draw_conversation(1, partners=2, wearer_talks=True, neighbours=0, people=8, rt60=0.25, seconds=8),
    ],
    ids=["crowd", "kitchen", "conversation"],
)
def test_the_guard_costs_next_to_nothing_where_there_is_no_warning(described):
    decibels, intelligibility = guard_cost(render(described))
    assert decibels < 0.1
    assert intelligibility < 0.003


def test_favouring_a_loud_voice_does_not_make_it_louder_than_the_microphones_hear_it():
    loud = from_side(shout(3), 120)
    mixture = crowd().mixture[: 3 * RATE] + loud * (3 * rms(crowd().mixture) / rms(loud))
    heard = listen(replace(crowd(), mixture=mixture), direction=120)[2]
    assert -8 < db(rms(heard) / rms(mixture[:, LAYOUT.ears])) < 1


def test_the_hold_on_the_level_leaves_a_syllable_its_make_up_gain():
    microphones = np.random.default_rng(0).normal(0, 0.01, (RATE + 2400, 2)).astype(np.float32)
    enhanced = microphones * np.where(np.arange(len(microphones)) < RATE, 1, MOST_GAIN).astype(np.float32)[:, None]
    mixer = Mixer(0.0)
    for at in range(0, len(enhanced), 200):
        last = mixer.process(enhanced[at : at + 200], microphones[at : at + 200], 0.0)[0]
    assert db(rms(last) / rms(enhanced[-200:])) > -0.1


def test_the_guard_opens_without_a_click_whatever_the_blocks():
    microphones = 0.01 * np.tile(tone(510, 1)[:, None], 2)

    def guarded(size):
        guard, blocks = WarningGuard(), np.split(microphones, RATE // size)
        return np.concatenate([guard.process(0 * block, block, 0.0).copy() for block in blocks])

    heard = guarded(250)
    assert not heard[: RATE // 4].any()
    assert -4 < gain_db(microphones[-RATE // 4 :], heard[-RATE // 4 :]) < 0
    assert db(abs(lfilter(*butter(8, 2500, "high", fs=RATE), heard, axis=0)).max() / rms(microphones)) < -45
    np.testing.assert_allclose(guarded(5), heard, atol=1e-7)


def test_an_alarm_that_the_filter_cancels_stays_audible_while_it_lasts():
    taps = Snapshot.transparent(LAYOUT).taps
    taps[:, 7] = -taps.sum(axis=1)
    noise = np.tile(crowd().calibration, (16, 1))
    alarm = 4 * rms(noise) * tone(3100, 30)[:, None]
    noise[2 * RATE :] += alarm
    live = chain(snapshot=Snapshot(taps))
    heard = play(live, noise)[-RATE:]
    assert live.warning
    assert gain_db(alarm[-RATE - live.delay : -live.delay], heard) > -10


def test_a_room_that_grows_louder_is_soon_usual():
    noise = np.tile(crowd().mixture - crowd().speech, (2, 1))
    noise[START:] *= 2
    before, after, _ = listen(replace(crowd(), mixture=noise))
    assert np.array_equal(before[-4 * RATE :], after[-4 * RATE :])


def test_a_filter_with_far_too_much_gain_is_held_to_the_level_of_the_microphones():
    taps = 25 * Snapshot.transparent(LAYOUT).taps
    quiet = 0.1 * crowd().mixture[: 2 * RATE]
    heard = play(chain(snapshot=Snapshot(taps)), quiet)
    assert db(rms(heard) / rms(quiet[:, LAYOUT.ears])) < 4
