from dataclasses import replace

import numpy as np
import pytest

from hearaid.arrays import RATE
from hearaid.methods.base import Monitor
from tests.ilrma.rig import WEARER, gain, kept_db, method, run, scene, talker

EARS = [0, 3]


def pieces(heard, seconds, **changes):
    ilrma = method(heard.layout, heard.calibration, **changes)
    for start in range(0, len(heard.mixture), seconds * RATE):
        span = slice(start, start + seconds * RATE)
        yield span, ilrma.process(heard.mixture[span], Monitor()).audio


def two_talkers(seconds):
    """A scene, and each talker's part in it. The one on the left comes first, and is the same alone."""
    heard = scene(talker(-40), talker(40), seconds=seconds, snr_db=5)
    left = scene(talker(-40), seconds=seconds, snr_db=5).target
    return heard, left, heard.target - left


def test_a_weak_talker_is_found_where_the_unshared_output_misses():
    heard = scene(snr_db=-12)
    found, unshared = (gain(heard, run(heard, talker=how).audio) for how in ("bins", "unshared"))
    assert found > max(4, unshared + 2)


@pytest.mark.parametrize("calibrated", [True, False])
@pytest.mark.parametrize("direction", [-40, 40])
def test_the_direction_picks_one_of_two_talkers(direction, calibrated):
    heard, left, right = two_talkers(4)
    audio = run(heard, "ilrma", calibrated, direction=direction).audio
    assert np.sign(direction) * (kept_db(audio, right) - kept_db(audio, left)) > 6


def test_the_same_talker_stays_when_the_other_grows_louder():
    heard, left, right = two_talkers(12)
    right_everywhere = heard.speech - scene(talker(-40), seconds=12, snr_db=5).speech
    swell = np.repeat(np.float32([0.3, 1.5, 1.5]), 4 * RATE)[:, None]
    mixture = heard.mixture + (swell - 1) * right_everywhere
    ilrma = method(heard.layout, heard.calibration)
    for span in (slice(start * RATE, (start + 4) * RATE) for start in (0, 4, 8)):
        audio = ilrma.process(mixture[span], Monitor()).audio
        assert kept_db(audio, left[span]) > kept_db(audio, (swell * right)[span]) + 6


def test_a_picked_output_is_followed():
    heard, left, right = two_talkers(12)
    first = slice(4 * RATE)
    ilrma = method(heard.layout, heard.calibration, direction=-40)
    outputs = ilrma.process(heard.mixture[first], Monitor(views=True)).outputs
    other = 1 + int(np.argmax([kept_db(output, right[first]) for output in outputs]))
    assert other > 1
    for span, audio in pieces(heard, 4, direction=-40, output=other):
        assert kept_db(audio, right[span]) > kept_db(audio, left[span]) + 6


def test_a_new_talker_is_taken_up_after_a_pause():
    heard = scene(talker(-30, (0, 3)), talker(50, (6, 9)), seconds=9, snr_db=0)
    first, pause, second = pieces(heard, 3)
    assert min(gain(heard, audio, span) for span, audio in (first, second)) > 4
    assert pause[1].std() < 0.3 * heard.mixture[pause[0], EARS].std()


@pytest.mark.parametrize("calibrated", [True, False])
@pytest.mark.parametrize("phone", [0, 2])
def test_the_wearer_is_not_taken_for_the_talker(phone, calibrated):
    heard = scene(talker(25, (0, 3)), seconds=6, snr_db=3, speaks=((3, 6),), phone_microphones=phone)
    estimate = run(heard, "ilrma+rcscme", calibrated)
    assert kept_db(estimate.audio, heard.target) > max(-9, kept_db(estimate.audio, heard.own_voice[:, EARS]) + 6)
    assert "warnings" not in estimate.report


@pytest.mark.parametrize("phone", [0, 2])
def test_a_talker_straight_ahead_is_not_taken_for_the_wearer(phone):
    heard = scene(talker(0), snr_db=10, phone_microphones=phone)
    estimate = run(heard)
    assert kept_db(estimate.audio, heard.target) > -3
    assert "warnings" not in estimate.report


def test_the_partner_is_kept_to_while_only_the_wearer_talks():
    heard = scene(talker(25, (0, 3), (6, 9)), seconds=9, snr_db=0, speaks=((3, 6),))
    _, (during, own), (after, partner) = pieces(heard, 3)
    assert kept_db(own, heard.own_voice[during][:, EARS]) < -6
    assert gain(heard, partner, after) > 4


def test_a_wearer_who_talks_alone_is_heard():
    heard = scene(talker(0, (90, 91)), snr_db=0, speaks=((0, 4),))
    assert kept_db(run(heard).audio, heard.own_voice[:, EARS]) > -3


@pytest.mark.parametrize("calibrated", [True, False])
@pytest.mark.parametrize(("direction", "warned"), [(15, False), (-60, True), (70, True), (180, True)])
def test_a_direction_with_no_voice_is_warned_of(direction, warned, calibrated):
    report = run(scene(), "ilrma", calibrated, direction=direction, iterations=1).report
    assert [f"at {direction}°" in warning for warning in report.get("warnings", [])] == [True] * warned


def test_a_pause_in_the_direction_is_not_warned_of():
    heard = scene(talker(-30, (0, 3)), talker(50, (6, 9)), seconds=9, snr_db=0)
    ilrma = method(heard.layout, heard.calibration, direction=-30, iterations=1)
    assert not any("warnings" in ilrma.process(piece, Monitor()).report for piece in np.split(heard.mixture, 3))


def now_and_then(rng, samples):
    return np.repeat(rng.random(samples // 2000) < 0.3, 2000)


SPOILT = {
    "louder": lambda rng, x: 10 * x,
    "rubbed": lambda rng, x: x + 20 * x.std() * rng.normal(size=len(x)) * now_and_then(rng, len(x)),
    "crackling": lambda rng, x: x + 40 * x.std() * (rng.random(len(x)) < 0.01) * now_and_then(rng, len(x)),
}


@pytest.mark.parametrize("calibrated", [True, False])
@pytest.mark.parametrize(("fault", "channel"), [("louder", 3), ("rubbed", 0), ("rubbed", 3), ("crackling", 2)])
def test_what_one_microphone_alone_hears_is_not_taken_for_the_talker(fault, channel, calibrated):
    heard = scene(array=tuple(WEARER.ahead(0.1, 72 * index) for index in range(5)), snr_db=3)
    mixture, calibration = heard.mixture.copy(), heard.calibration.copy()
    mixture[:, channel] = SPOILT[fault](np.random.default_rng(0), mixture[:, channel])
    calibration[:, channel] *= 10 if fault == "louder" else 1
    audio = run(replace(heard, mixture=mixture, calibration=calibration), "ilrma+rcscme", calibrated).audio
    assert kept_db(audio, heard.target) > -5
    assert gain(heard, audio) > 2
