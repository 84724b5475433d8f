import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hearaid.array.layouts import array_layout
from hearaid.methods.base import Monitor, Setup
from hearaid.methods.composed import auto
from hearaid.metrics.cues import cue_errors
from hearaid.metrics.scores import estoi
from hearaid.settings.presets import load_settings
from tests.auto.rig import gain, level_db, method, run, scene


def test_a_talker_in_a_crowd_is_clearer_and_keeps_their_level_and_place():
    heard = scene(talkers=((50, 0, 99),))
    estimate = run(heard)
    assert gain(heard, estimate.audio) > 8
    assert estoi(heard.target, estimate.audio) > estoi(heard.target, heard.mixture[:, [0, 3]]) + 0.15
    assert abs(level_db(estimate.audio, heard.target)) < 3
    level, time = cue_errors(heard.target, estimate.audio)
    assert abs(level) < 1.5 and abs(time) < 60
    assert abs(estimate.report["talker_degrees"] - 50) < 15


@pytest.mark.parametrize("channels", [[0, 3], [0, 2, 3, 5]])
def test_fewer_microphones_still_help(channels):
    assert gain(scene(), run(scene(), channels=channels).audio) > 2.5


def test_a_quiet_room_is_not_harmed():
    heard = scene(snr_db=25, rt60=0.6, seconds=3)
    assert gain(heard, run(heard).audio) > 0


def test_without_a_calibration_it_finds_the_pauses():
    heard = scene(talkers=((10, 1.5, 99),), snr_db=0)
    estimate = run(heard, noise=None)
    assert gain(heard, estimate.audio) > 6
    used = np.concatenate(
        [heard.target[round(a * 16000) : round(b * 16000)] for a, b in estimate.report["noise_spans"]]
    )
    assert len(used) > 16000
    assert np.mean(used**2) < 0.1 * np.mean(heard.target**2)


def test_a_calibration_with_the_talker_in_it_does_not_cancel_them():
    noise = scene().calibration.copy()
    noise[-8000:] += scene().speech[16000:24000]
    assert gain(scene(), run(scene(), noise).audio) > 6


def test_a_calibration_from_another_room_does_little_harm():
    heard = scene(snr_db=0)
    estimate = run(heard, scene("machine", seed=2, seconds=0.5).calibration)
    assert gain(heard, estimate.audio) > 6


def test_moving_microphones_take_the_path_without_phase():
    heard = scene("machine", sway=0.2, rt60=0.15, seconds=3)
    estimate = run(heard)
    assert estimate.report["path"].startswith("RNTF")
    assert gain(heard, estimate.audio) > 5


def test_noise_that_differs_at_every_microphone_is_not_taken_for_movement():
    heard = scene("steady", self_noise_db=0, seconds=3)
    assert run(heard).report["path"].startswith("beams")


def test_with_no_talker_to_find_the_sound_is_left_alone():
    heard = scene("steady", talkers=((0, 98, 99),), seconds=3)
    estimate = run(heard, channels=[0, 3])
    np.testing.assert_allclose(estimate.audio, heard.mixture[:, [0, 3]], atol=1e-5)
    assert estimate.report["unsure_spans"] and not estimate.report["talker_spans"]
    assert "No talker was found" in estimate.report["warnings"][0]


def test_strength_runs_from_natural_to_most_suppression():
    heard = scene(talkers=((10, 1, 99),), seconds=3)
    left_in = [np.mean(run(heard, strength=each).audio[:12000] ** 2) for each in (0, 0.4, 0.75, 1)]
    assert left_in == sorted(left_in, reverse=True)
    assert left_in[0] > 0.3 * np.mean(heard.mixture[:12000, [0, 3]] ** 2) > 30 * left_in[-1]


@pytest.mark.parametrize("factor", [1e-4, 1e4])
def test_the_input_level_only_scales_the_output(factor):
    heard = scene(seconds=2)
    scaled = method(heard, heard.calibration * factor).process(heard.mixture * factor, Monitor()).audio / factor
    plain = run(heard).audio
    assert np.linalg.norm(scaled - plain) < 0.01 * np.linalg.norm(plain)


def test_digital_silence_stays_silent_and_costs_the_rest_little():
    heard = scene()
    padded = np.concatenate([np.zeros((32000, 8), np.float32), heard.mixture])
    audio = method(heard).process(padded, Monitor()).audio
    assert not audio[:30000].any()
    assert gain(heard, audio[32000:]) > gain(heard, run(heard).audio) - 1


@settings(max_examples=12)
@given(st.integers(0, 2**16), st.sampled_from([2, 3, 16]), st.sampled_from(["noise", "tone", "click", "same", "steps"]))
def test_odd_input_gives_finite_sound_that_is_no_louder(seed, channels, kind):
    rng = np.random.default_rng(seed)
    noise = rng.standard_normal((int(rng.integers(4000, 24000)), channels))
    time = np.arange(len(noise))[:, None]
    mixture = {
        "noise": noise,
        "tone": np.sin(0.3 * time + np.arange(channels)),
        "click": noise * (time == 2000),
        "same": noise[:, :1] * np.ones(channels),
        "steps": noise * 10.0 ** -(time // 3000),
    }[kind].astype(np.float32)
    calibration = [None, mixture[::-1] * 1e5, mixture * 0, mixture][seed % 4]
    audio = auto(Setup(load_settings(), array_layout(channels), calibration)).process(mixture, Monitor()).audio
    assert np.isfinite(audio).all()
    assert np.mean(audio**2) <= 1.5 * np.mean(mixture[:, 0] ** 2)
