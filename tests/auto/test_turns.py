import numpy as np
import pytest

from hearaid.methods.base import Monitor
from tests.auto.rig import gain, level_db, method, run, scene


@pytest.mark.parametrize("change", [{"talkers": ((-35, 0, 3), (35, 3, 99))}, {"turn": (3, 40)}], ids=["talker", "head"])
def test_a_change_in_the_middle_of_a_piece_is_followed(change):
    heard = scene(seconds=6, snr_db=0, **change)
    estimate = run(heard)
    assert min(gain(heard, estimate.audio, span) for span in [(0, 2.8), (3.3, 6)]) > 6
    degrees = method(heard).process(heard.mixture, Monitor(views=True)).views["Direction"][0]
    assert abs(np.median(degrees[:170]) - np.median(degrees[210:])) > 30
    assert abs(np.abs(degrees[12:] - degrees[:-12]).argmax() + 6 - 3 * 62.5) < 0.6 * 62.5


@pytest.mark.parametrize("channels", [slice(None), slice(6)], ids=["phone", "ears"])
def test_the_wearer_is_not_taken_for_the_partner(channels):
    alone, both = (scene(talkers=((0, 0, 3.5),), seconds=6, speaks=speaks) for speaks in ((), ((3.7, 6),)))
    estimate = run(both, channels=channels)
    assert gain(both, estimate.audio, (0, 3.4)) > gain(alone, run(alone, channels=channels).audio, (0, 3.4)) - 2
    assert level_db(estimate.audio, both.own_voice[:, [0, 3]]) < -3
    assert 3.3 < estimate.report["own_voice_spans"][0][0] < 4.2


def test_a_near_partner_in_a_dry_room_is_not_taken_for_the_wearer():
    heard = scene(talkers=((0, 0, 99),), rt60=0.1, snr_db=10, phone_microphones=0)
    estimate = run(heard)
    assert not estimate.report["own_voice_spans"]
    assert abs(level_db(estimate.audio, heard.target)) < 1


@pytest.mark.parametrize("direction", [-40, 40])
def test_direction_picks_one_of_two_who_talk_at_once(direction):
    both = scene(talkers=((-40, 0, 99), (40, 0, 99)), snr_db=5)
    left = scene(talkers=((-40, 0, 99),), snr_db=5).target
    wanted = left if direction < 0 else both.target - left
    assert gain(both, run(both, direction=direction).audio, target=wanted) > 6


def test_the_crowd_stays_down_while_the_partner_pauses():
    heard = scene(talkers=((10, 0, 3),), seconds=7, snr_db=3)
    auto = method(heard)
    auto.process(heard.mixture[:56000], Monitor())
    pause = auto.process(heard.mixture[56000:], Monitor())
    assert np.mean(pause.audio**2) < 0.05 * np.mean(heard.mixture[56000:, [0, 3]] ** 2)
    assert abs(pause.report["talker_degrees"] - 10) < 15
