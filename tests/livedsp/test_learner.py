"""The learner's own logic. An ideal method stands in for the real ones, which test_clock.py runs."""

from functools import cache

import numpy as np
import pytest
from scipy.linalg import toeplitz

from hearaid.arrays import RATE
from hearaid.live import teacher
from hearaid.live.clock import SimulatedClock
from hearaid.live.fir import least_squares, responses
from hearaid.live.learner import Learner
from hearaid.live.moments import STFT
from hearaid.live.snapshot import FILTER_DELAY, TAPS
from hearaid.methods.base import Estimate
from hearaid.metrics.scores import sdr
from hearaid.scenes.spec import Talker
from hearaid.settings.presets import load_settings
from tests.livedsp.rig import LAYOUT, crowd, db, gain_db, render, rms, spec


@pytest.fixture
def listen(monkeypatch):
    """Listen with a method that returns `wanted`, the target by default, and a little of the microphones."""

    def run(scene, mixture=None, wanted=None, calibration=None, phone_delay_ms=None, **live):
        mixture, wanted = (scene.mixture if mixture is None else mixture), (scene.target if wanted is None else wanted)
        keys = mixture[:, 3] + 1j * mixture[:, 4]
        order = np.argsort(keys)

        class Ideal:
            def __init__(self, setup):
                run.setups.append(setup)
                self.right = setup.layout.channels("right")

            def process(self, window, monitor, overlap):
                assert np.isfinite(window).all()
                front, middle = window[:, self.right[0]], window[:, self.right[1]]
                rows = order[np.searchsorted(keys[order], front + 1j * middle)]
                return Estimate(wanted[rows] + 0.03 * mixture[rows, 3:4])

        run.setups = []
        monkeypatch.setattr(teacher, "make_method", Ideal)
        noise = scene.calibration if calibration is None else calibration
        run.clock = SimulatedClock(RATE, LAYOUT, load_settings(live=live), noise, phone_delay_ms=phone_delay_ms)
        return run.clock.process(mixture)[run.clock.delay :]

    return run


def during(start, stop):
    return slice(round(start * RATE), round(stop * RATE))


def improvement(scene, output, start=3):
    span = slice(start * RATE, len(output))
    return sdr(scene.target[span], output[span]) - sdr(scene.target[span], scene.mixture[span, LAYOUT.ears])


@cache
def conversation():
    """A partner for 4 s, the wearer for 2 s, a pause of 3 s, and then the partner again."""
    room = spec(seconds=10)
    partner = room.talkers[0].model_copy(update={"spans": ((0, 4), (9, 10))})
    wearer = room.wearer.model_copy(update={"speaks": ((4, 6),)})
    return render(room.model_copy(update={"wearer": wearer, "talkers": (partner,)}))


def test_the_fit_solves_the_normal_equations():
    rng = np.random.default_rng(0)
    colour = np.fft.rfft(rng.normal(size=(2, 4, 5)), STFT.size).transpose(2, 0, 1)
    covariance = colour @ colour.conj().mT
    covariance /= np.einsum("fmm->f", covariance).real[:, None, None]
    wanted = np.fft.rfft(np.roll(np.pad(rng.normal(size=(80, 2, 2)), ((0, 944), (0, 0), (0, 0))), -40, 0), axis=0)
    lags = np.fft.irfft(covariance.conj(), axis=0)
    matrix = np.block([[toeplitz(lags[:TAPS, a, b], lags[-np.arange(TAPS), a, b]) for b in range(2)] for a in range(2)])
    goal = np.roll(np.fft.irfft((covariance @ wanted).conj(), axis=0), FILTER_DELAY, 0)[:TAPS]
    exact = np.linalg.solve(matrix, goal.transpose(1, 0, 2).reshape(-1, 2)).T.reshape(2, 2, TAPS)
    np.testing.assert_allclose(least_squares(covariance, wanted), exact, atol=0.01)
    np.testing.assert_allclose(least_squares(covariance, responses(exact)), exact, atol=0.01)


def test_the_talker_gains_and_the_estimate_says_about_how_much(listen):
    gained = improvement(crowd(), listen(crowd()))
    assert gained > 8
    assert listen.clock.report["estimated_snr_gain_db"] == pytest.approx(gained, abs=3.5)


def test_a_new_talker_is_never_silenced_and_is_at_full_level_within_2_s(listen):
    room = spec(seconds=11)
    talkers = [Talker(position=room.wearer.ahead(1, -50), spans=((0, 3.5),))]
    talkers += [Talker(position=room.wearer.ahead(1, 50), spans=((6, 11),))]
    scene = render(room.model_copy(update={"talkers": tuple(talkers)}))
    output = listen(scene)
    first, soon, full = (gain_db(scene.target[s], output[s]) for s in (during(6, 7), during(8, 9), during(9, 10.9)))
    assert first > full - 15
    assert soon > full - 3
    assert full > -5


def test_the_partner_is_kept_through_the_wearers_speech_and_a_pause(listen):
    scene = conversation()
    own_voice = scene.own_voice[:, LAYOUT.ears]
    output = listen(scene, wanted=scene.target + own_voice)
    full, word = (gain_db(scene.target[span], output[span]) for span in (during(2, 4), during(9, 9.5)))
    assert word > full - 3
    assert db(rms(output[during(4, 6)]) / rms(own_voice[during(4, 6)])) < 0.5


def test_a_noise_that_starts_in_a_pause_is_learned(listen):
    scene = conversation()
    hum = 0.01 * np.sin(2 * np.pi * 1500 / RATE * np.arange(len(scene.mixture)), dtype=np.float32)
    hum[: 4 * RATE] = 0
    listen(scene, scene.mixture - scene.own_voice + hum[:, None])
    first, last = (abs(STFT.forward(setup.noise)[96, 0]).mean() for setup in (listen.setups[0], listen.setups[-1]))
    assert last > 3 * first


def test_a_room_that_grew_louder_since_the_calibration_is_still_cleaned(listen):
    assert improvement(crowd(), listen(crowd(), calibration=crowd().calibration / 10), start=4) > 5


def test_a_quiet_room_is_not_harmed_by_a_method_that_distorts(listen):
    scene = render(spec(snr_db=25, seconds=5))
    assert improvement(scene, listen(scene, wanted=np.roll(scene.speech[:, [6, 7]], 200, 0))) > -0.5


def test_a_dead_front_microphone_is_left_out_and_its_neighbour_serves(listen):
    mixture, calibration = crowd().mixture.copy(), crowd().calibration.copy()
    mixture[:, 0] = calibration[:, 0] = 0
    output = listen(crowd(), mixture, calibration=calibration)
    assert "left front" in listen.clock.report["left_out"][0]
    assert gain_db(crowd().target[during(3, 5.9)], output[during(3, 5.9)]) > -6


def test_a_late_phone_with_gaps_teaches_but_is_not_heard(listen):
    mixture = crowd().mixture.copy()
    mixture[np.arange(len(mixture)) % 9000 < 320, 6:] = np.nan
    output = listen(crowd(), mixture, phone_delay_ms=300)
    assert listen.clock.delay <= 0.005 * RATE
    assert len(listen.setups[-1].layout) == 8
    mixture[:, 6:] = np.nan
    assert improvement(crowd(), output) > improvement(crowd(), listen(crowd(), mixture, phone_delay_ms=300)) - 0.5
    assert len(listen.setups[-1].layout) == 6


def test_a_remote_phone_is_heard_as_a_wired_one_and_may_drop_out(listen):
    wired = improvement(crowd(), listen(crowd()))
    remote = listen(crowd(), phone_delay_ms=60, remote_microphone=True, remote_delay_ms=100)
    assert 0.1 < listen.clock.delay / RATE <= 0.105
    assert improvement(crowd(), remote) > wired - 0.7
    mixture = crowd().mixture.copy()
    mixture[during(3.5, 5), 6:] = np.nan
    assert improvement(crowd(), listen(crowd(), mixture, phone_delay_ms=60, remote_microphone=True)) > wired - 3


def test_silence_and_a_method_that_fails_leave_the_filter_alone(listen):
    learner = Learner(load_settings(), LAYOUT, crowd().calibration)
    assert learner.update(np.zeros((3 * RATE, 8), np.float32), 3 * RATE) is None
    output = listen(crowd(), crowd().mixture[: 3 * RATE], wanted=crowd().target * np.nan)
    assert listen.clock.report["filters"] == 0
    assert db(rms(output) / rms(crowd().mixture[:, LAYOUT.ears])) > -8
