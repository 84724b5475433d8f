"""The papers' methods on the simulated clock."""

from functools import cache

import numpy as np
import pytest

import hearaid
from hearaid.arrays import RATE
from hearaid.live.chain import postfilter
from hearaid.live.chain.model_gain import ModelGain
from hearaid.live.chain.models import BINS, RcscmeModel
from hearaid.live.chain.snapshot import GAIN_DELAY
from hearaid.live.clock import SimulatedClock
from hearaid.live.learner.learner import Learner
from hearaid.scenes.draw import draw_scene
from hearaid.settings.presets import changed, load_settings
from tests.livedsp.rig import LAYOUT, crowd, db, improvement, render, rms, spec

QUICK = {"ilrma": {"iterations": 20}, "rnmf": {"iterations": 30}}


def clock_for(method, phone_delay_ms=None, **live):
    settings = load_settings(method=method, live=live, **QUICK)
    return SimulatedClock(RATE, LAYOUT, settings, crowd().calibration, phone_delay_ms=phone_delay_ms)


@cache
def heard(method):
    clock = clock_for(method)
    output = clock.process(crowd().mixture[: 5 * RATE])
    assert clock.report["method"] == method
    assert clock.delay <= 0.005 * RATE
    return output[clock.delay :]


def test_rcscme_adds_its_own_gain_to_ilrmas_filter():
    linear, whole = (improvement(crowd(), heard(method)) for method in ("bs-ilrma", "bs-ilrma+rcscme"))
    assert linear > 2
    assert whole > linear + 0.7


@pytest.mark.parametrize("method", ["srntf", "rnmf"])
def test_the_noises_bases_give_a_gain_without_any_beamformer(method):
    scene = render(draw_scene(3, "steady", distance=1.0, angle=0, rt60=0.25, seconds=4, snr_db=-3))
    clock = SimulatedClock(RATE, LAYOUT, load_settings(method=method, **QUICK), scene.calibration)
    assert improvement(scene, clock.process(scene.mixture)[clock.delay :], 2) > 2


@pytest.mark.parametrize("method", ["bs-ilrma", "bs-ilrma+rcscme", "srntf"])
def test_nothing_learned_runs_under_a_papers_name(monkeypatch, method):
    usual, weights = heard(method), postfilter.trained_weights()
    monkeypatch.setattr(postfilter, "trained_weights", lambda: weights._make(each * np.nan for each in weights))
    clock = clock_for(method)
    output = clock.process(crowd().mixture[: 2 * RATE])[clock.delay :]
    assert clock.report["filters"] > 1
    assert np.array_equal(output, usual[: len(output)])


def test_a_frame_without_noise_is_only_delayed():
    sound, model = crowd().mixture[:2000, :2].copy(), RcscmeModel(np.zeros((2, 2, 2, BINS), np.float32))
    output = ModelGain(2).process(sound, sound, np.arange(2), model)
    np.testing.assert_allclose(output[GAIN_DELAY:], sound[:-GAIN_DELAY], atol=1e-6)


def test_strength_resets_nothing():
    clock = clock_for("bs-ilrma")
    before = clock.process(crowd().mixture[: 3 * RATE // 2])
    clock.learner.configure(load_settings(method="bs-ilrma", strength=0.3, **QUICK))
    output = np.vstack([before, clock.process(crowd().mixture[3 * RATE // 2 : 3 * RATE])])[clock.delay :]
    assert np.array_equal(output, heard("bs-ilrma")[: len(output)])


def test_autos_filter_goes_as_soon_as_a_papers_method_is_chosen():
    settings, sound = load_settings(), crowd().mixture
    learner = Learner(settings, LAYOUT, crowd().calibration)
    assert learner.update(lambda start, stop: sound[start:stop], 4096).analysis
    learner.configure(changed(settings, method="rntf"))
    assert learner.update(lambda start, stop: sound[start:stop], 4608).analysis is None


@pytest.mark.parametrize("method", ["bs-ilrma+rcscme", "srntf"])
def test_as_published_comes_close_to_enhance_once_it_has_settled(method):
    scene = render(spec().model_copy(update={"seconds": 12}))
    settings = load_settings(method=method, live={"as_published": True, "published_delay_seconds": 3}, **QUICK)
    clock = SimulatedClock(RATE, LAYOUT, settings, scene.calibration)
    output = clock.process(np.vstack([scene.mixture, scene.mixture[: clock.delay]]))[clock.delay :]
    whole = hearaid.enhance(scene.mixture, RATE, scene.calibration, method, **QUICK).audio
    assert 3 <= clock.delay / RATE < 3.001
    assert improvement(scene, output, start=6) > improvement(scene, whole, start=6) - 1


def test_as_published_plays_the_very_samples_and_may_use_a_late_phone():
    def phone(mixture, noise):
        return 0.5 * mixture[:, -2:]

    options = {"strength": 1, "live": {"as_published": True, "published_delay_seconds": 1.5}}
    stream = hearaid.Stream(RATE, LAYOUT, None, phone, False, phone_delay_ms=40, **options)
    sound = np.random.default_rng(0).normal(0, 0.01, (5 * RATE, 8)).astype(np.float32)
    output = stream.process(sound)[stream.delay :]
    assert stream.report["phone_used"]
    assert db(rms((output - 0.5 * sound[: len(output), 6:])[RATE:]) / 0.005) < -40


def test_a_late_phone_changes_nothing_of_a_causal_filter():
    sound = crowd().mixture[: 2 * RATE].copy()
    with_phone = (clock := clock_for("bs-ilrma", 300)).process(sound)
    assert clock.report["filters"] > 1
    assert not clock.report["phone_used"]
    sound[:, 6:] = np.nan
    assert np.array_equal(with_phone, clock_for("bs-ilrma", 300).process(sound))


def test_a_remote_phone_is_heard_and_may_drop_out():
    sound, clock = crowd().mixture[: 5 * RATE].copy(), clock_for("bs-ilrma+rcscme", 60, remote_microphone=True)
    sound[round(3.5 * RATE) : 4 * RATE, 6:] = np.nan
    output = clock.process(sound)[clock.delay :]
    assert clock.report["phone_used"]
    assert improvement(crowd(), output) > improvement(crowd(), heard("bs-ilrma+rcscme")) - 3
