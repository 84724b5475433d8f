"""A head that turns, partners who take turns, and strangers, from a file and live."""

from functools import cache

import numpy as np
import pytest

import hearaid
from benchmarks.conversations import heard
from hearaid.array.layouts import array_layout
from hearaid.arrays import RATE
from hearaid.metrics.scores import estoi, sdr
from hearaid.scenes.conversation import draw_conversation
from hearaid.scenes.demo import demo_voices
from hearaid.scenes.draw import draw_scene
from hearaid.scenes.simulate import simulate
from hearaid.scenes.speech import crowd_voices
from tests.auto.rig import level_db, run, scene

WAYS = pytest.mark.parametrize("way", ["file", "live"])


@cache
def table(**cast):
    spec = draw_conversation(5, wearer_talks=False, seconds=8, people=12, rt60=0.3, phone_microphones=0, **cast)
    return spec, simulate(spec, demo_voices(), crowd_voices())


@WAYS
def test_three_partners_are_followed_and_no_turn_is_lost(way):
    spec, talk = table(partners=3, neighbours=0)
    output, front = heard(way, talk.mixture, talk.calibration, talk.layout), talk.mixture[:, talk.layout.ears]
    assert sdr(talk.target, output) > sdr(talk.target, front) + 5
    assert estoi(talk.target, output) > estoi(talk.target, front) + 0.15
    turns = [slice(round(begin * RATE), round(end * RATE)) for each in spec.talkers for begin, end in each.spans]
    assert min(level_db(output[turn], talk.target[turn]) for turn in turns) > -7


@WAYS
def test_a_stranger_behind_the_wearer_becomes_noise(way):
    alone, both = (table(partners=1, neighbours=count)[1] for count in (0, 1))
    late = slice(5 * RATE, None)
    stranger = (both.mixture - alone.mixture * both.target.std() / alone.target.std())[late][:, both.layout.ears]
    output = heard(way, both.mixture, both.calibration, both.layout)[late]
    assert abs((output * stranger).sum()) < 0.2 * (stranger**2).sum()
    assert level_db(output, both.target[late]) > -4


@WAYS
@pytest.mark.parametrize("snr_db", [0, 15, 60])
def test_one_microphone_is_not_harmed(way, snr_db):
    voice, noise = demo_voices()[0][: 4 * RATE, None], scene().mixture[: 4 * RATE, :1] - scene().speech[: 4 * RATE, :1]
    mixture = voice + noise * np.float32(voice.std() / noise.std() * 10 ** (-snr_db / 20))
    output = heard(way, mixture, None, array_layout(1))[:, :1]
    assert estoi(voice, output) > estoi(voice, mixture) - 0.01


def test_a_direction_with_no_voice_is_said_to_have_none():
    warnings = run(scene(), direction=-60).report["warnings"]
    assert "-60°" in warnings[0]
    assert not run(scene(), direction=10).report.get("warnings")


def test_the_rate_of_a_recording_does_not_move_its_score():
    from hearaid.dsp.resampling import resample

    still = scene(snr_db=-9)
    plain = hearaid.enhance(still.mixture, RATE, still.calibration).audio
    fine = hearaid.enhance(resample(still.mixture, RATE, 48000), 48000, resample(still.calibration, RATE, 48000)).audio
    assert sdr(still.target, resample(fine, 48000, RATE)) == pytest.approx(sdr(still.target, plain), abs=0.4)


def test_a_phone_beside_the_talker_helps_two_ear_microphones():
    spec = draw_scene(4, angle=0, distance=1.5, rt60=0.3, people=12, seconds=6, snr_db=-5)
    spec = spec.model_copy(update={"phone": spec.wearer.ahead(1.3, 0, -0.22)})
    near, late = simulate(spec, demo_voices(), crowd_voices()), slice(3 * RATE, None)
    alone, both = (
        heard("live", near.mixture[:, each], near.calibration[:, each], near.layout.keep(each))[late]
        for each in ([0, 3], [0, 3, 6, 7])
    )
    assert estoi(near.target[late], both) > estoi(near.target[late], alone) + 0.08
