"""`auto` on the simulated clock. test_papers.py has the papers' methods."""

from functools import cache

import numpy as np
import pytest

from hearaid.array.health import fault
from hearaid.arrays import RATE
from hearaid.live.clock import SimulatedClock
from hearaid.live.learner import array_check
from hearaid.live.learner.learner import Learner
from hearaid.scenes.spec import Talker
from hearaid.settings.presets import load_settings
from tests.livedsp.rig import LAYOUT, crowd, db, during, gain_db, improvement, render, rms, spec


def listen(scene, mixture=None, calibration=None, phone_delay_ms=None, **live):
    """The output, in step with the input, and the clock."""
    noise = scene.calibration if calibration is None else calibration
    clock = SimulatedClock(RATE, LAYOUT, load_settings(live=live), noise, phone_delay_ms=phone_delay_ms)
    return clock.process(scene.mixture if mixture is None else mixture)[clock.delay :], clock


@cache
def plain():
    return listen(crowd())


def usual(start=3):
    return improvement(crowd(), plain()[0], start)


def test_the_talker_gains_and_the_report_says_how_far_the_room_is_down():
    assert usual() > 6
    assert 6 < plain()[1].report["attenuation_db"] < 27
    assert plain()[1].report["filters"] > 25 * 6


def test_the_level_of_the_input_only_scales_the_output():
    soft, _ = listen(crowd(), crowd().mixture[: 2 * RATE] / 64, crowd().calibration / 64)
    assert db(rms(64 * soft - plain()[0][: len(soft)]) / rms(64 * soft)) < -30


def test_a_new_talker_is_never_silenced_and_is_at_full_level_within_1_s():
    room = spec(seconds=8)
    talkers = [Talker(position=room.wearer.ahead(1, -50), spans=((0, 3),))]
    talkers += [Talker(position=room.wearer.ahead(1, 50), spans=((4, 8),))]
    scene = render(room.model_copy(update={"talkers": tuple(talkers)}))
    output, _ = listen(scene)
    first, soon, full = (gain_db(scene.target[s], output[s]) for s in (during(4, 5), during(5, 6), during(6, 7.9)))
    assert first > full - 15
    assert soon > full - 3
    assert full > -5


def test_the_partner_is_kept_through_the_wearers_speech_and_a_pause():
    room = spec(seconds=10)
    partner = room.talkers[0].model_copy(update={"spans": ((0, 4), (9, 10))})
    wearer = room.wearer.model_copy(update={"speaks": ((4, 6),)})
    scene = render(room.model_copy(update={"wearer": wearer, "talkers": (partner,)}))
    output, _ = listen(scene)
    full, word = (gain_db(scene.target[span], output[span]) for span in (during(2, 4), during(9, 9.5)))
    assert word > full - 3
    assert db(rms(output[during(4, 6)]) / rms(scene.own_voice[during(4, 6), LAYOUT.ears])) < 0.5


def test_a_noise_that_starts_after_the_calibration_is_learned():
    hum = 0.01 * np.sin(2 * np.pi * 1500 / RATE * np.arange(6 * RATE), dtype=np.float32)
    _, clock = listen(crowd(), crowd().mixture + hum[:, None] * np.float32([1, 0, -1, 1, 0, -1, 1, -1]))
    after, without = (each.learner.beamformers[0].tracker.noise.powers[48, 0] for each in (clock, plain()[1]))
    assert after > 3 * without


@pytest.mark.parametrize("change_db", [20, -20])
def test_a_room_that_is_louder_or_quieter_than_its_calibration_is_still_cleaned(change_db):
    output, _ = listen(crowd(), calibration=crowd().calibration * np.float32(10 ** (-change_db / 20)))
    assert improvement(crowd(), output, 4) > usual(4) - 2


@pytest.mark.parametrize("value", [0, np.nan, 1e30, 0.3, 1, 3, 100])
def test_it_recovers_from_digital_silence_and_from_absurd_input(value):
    mixture = crowd().mixture.copy()
    mixture[during(0.5, 1.5)] = value * np.random.default_rng(0).choice([-1, 1], (RATE, 8))
    output, _ = listen(crowd(), mixture)
    assert abs(output).max() <= 1
    assert improvement(crowd(), output, 4) > usual(4) - 2


def test_digital_silence_leaves_the_filter_alone():
    learner = Learner(load_settings(), LAYOUT, crowd().calibration)
    assert learner.update(lambda start, stop: np.zeros((stop - start, 8), np.float32), 3 * RATE) is None


def test_a_quiet_room_is_not_harmed():
    scene = render(spec(snr_db=25, seconds=5))
    assert improvement(scene, listen(scene)[0]) > -0.5


def test_a_dead_front_microphone_is_left_out_and_its_neighbour_serves():
    alive = np.float32(np.arange(8) > 0)
    output, clock = listen(crowd(), crowd().mixture * alive, crowd().calibration * alive)
    assert "left front" in clock.report["left_out"][0]
    assert gain_db(crowd().target[during(3, 5.9)], output[during(3, 5.9)]) > -6


def test_a_reversed_microphone_is_turned_back():
    signs = np.float32([-1, 1, 1, 1, 1, 1, 1, 1])
    output, clock = listen(crowd(), crowd().mixture[: 2 * RATE] * signs, crowd().calibration * signs)
    assert "left front (channel 1) is reversed" in clock.report["left_out"][0]
    assert db(rms((output - plain()[0][: len(output)])[RATE:]) / rms(output[RATE:])) < -30


@pytest.mark.parametrize(("failing", "changes", "used"), [({3}, 0, 8), (range(0, 24, 3), 1, 7), ({2, 3}, 2, 8)])
@pytest.mark.parametrize("check", ["find_faults", "phase_holds"])
def test_checks_that_flap_do_not_keep_throwing_away_the_tracker(monkeypatch, check, failing, changes, used):
    learner = Learner(load_settings(), LAYOUT, crowd().calibration)
    trackers = {learner.beamformers[0].tracker}
    monkeypatch.setattr(array_check, "find_reversed", lambda *_: [])
    for second in range(1, 20):
        failed = {"find_faults": [], "phase_holds": True}
        if second in failing:
            failed[check] = [fault(LAYOUT, 1, "dead", "")] if check == "find_faults" else False
        for name, verdict in failed.items():
            monkeypatch.setattr(array_check, name, lambda *_, verdict=verdict: verdict)
        learner.update(lambda start, stop: crowd().mixture[: stop - start] * (stop - start >= RATE), second * RATE)
        trackers.add(learner.beamformers[0].tracker)
    assert len(trackers) == 1 + changes
    assert len(learner.beamformers[0].channels) == (2 if used < 8 and check == "phase_holds" else used)


def test_a_late_phone_is_not_used_unless_it_is_a_remote_microphone():
    mixture = crowd().mixture[: 2 * RATE].copy()
    output, clock = listen(crowd(), mixture, phone_delay_ms=300)
    mixture[:, 6:] = np.nan
    assert np.array_equal(output, listen(crowd(), mixture, phone_delay_ms=300)[0])
    assert clock.delay <= 0.005 * RATE
    assert not clock.report["phone_used"]


def test_a_remote_phone_is_heard_as_a_wired_one_and_may_drop_out():
    remote, clock = listen(crowd(), phone_delay_ms=60, remote_microphone=True, remote_delay_ms=100)
    assert 0.1 < clock.delay / RATE <= 0.105
    assert improvement(crowd(), remote) > usual() - 0.7
    mixture = crowd().mixture.copy()
    mixture[during(3.5, 5), 6:] = np.nan
    assert improvement(crowd(), listen(crowd(), mixture, phone_delay_ms=60, remote_microphone=True)[0]) > usual() - 3
