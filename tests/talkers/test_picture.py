import argparse

import numpy as np
import pytest

from hearaid.array.steering import DEGREES
from hearaid.arrays import RATE
from hearaid.cli import listen, options
from hearaid.live.chain.beamformer import Beamformer
from hearaid.offline.pieces import JoinedViews
from hearaid.settings.presets import load_settings
from hearaid.talkers.picture import Picture, picture
from tests.livedsp.rig import LAYOUT, crowd


def heard_by(channels):
    beamformer = Beamformer(LAYOUT, load_settings(), channels, crowd().calibration[:, channels])
    beamformer.hear(crowd().mixture[: 3 * RATE])
    return picture(beamformer.tracker, beamformer.track)


def test_the_picture_has_the_talker_ahead_and_the_beam_on_them():
    seen = heard_by(list(range(6)))
    voice = seen.voices()[0]
    assert voice.passed
    assert max(abs(voice.degrees), abs(seen.degrees)) < 10
    assert abs(seen.beam_db[DEGREES == 0]) < 2
    assert seen.beam_db[abs(DEGREES) > 120].max() < -5


def test_one_microphone_gives_no_picture():
    assert heard_by([0]) is None


def test_a_voice_behind_is_one_voice_across_180_degrees():
    activity = 0.2 * np.isin(DEGREES, (-175, -180, 175))
    [voice] = Picture(activity, abs(DEGREES) < 75, 0 * DEGREES, 0, 0).voices()
    assert (abs(voice.degrees), voice.activity, voice.passed) == pytest.approx((180, 0.6, False))


def test_joined_views_make_up_no_angle():
    joined, direction = JoinedViews(600), np.array([[175.0, -175.0] * 10_000, [1.0, 0.0] * 10_000])
    for start in (0, 300):
        joined.add({"Direction": direction}, start, start + 300)
    assert set(abs(joined.views["Direction"][0])) == {175}
    assert set(joined.views["Direction"][1]) == {0.5}


def test_the_command_line_chooses_who_is_heard():
    listen.add_arguments(parser := argparse.ArgumentParser())
    args = parser.parse_args(["--width", "30", "--shut-out", "-20"])
    wanted = {"width_degrees": 30, "shut_out_degrees": -20}
    assert options.settings_from(args) == load_settings(talkers=wanted)
    assert options.keywords_from(args) == {"talkers": wanted}
