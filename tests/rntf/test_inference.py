import numpy as np
import pytest
from scipy.ndimage import uniform_filter
from scipy.special import digamma

from hearaid.methods.rntf.batch import Batch, Prior
from hearaid.methods.rntf.gamma import Gamma, fill_geometric
from hearaid.methods.rntf.spectrogram import smoothed
from hearaid.methods.rntf.stream import fit, predicted, speech_and_noise
from tests.rntf import equations
from tests.rntf.rig import drawn, section

GAINS = ["time", "frequency", "time-frequency", "expected-value", "markov-chain"]
VARIANTS = [("rnmf", {}), ("rntf", {}), *(("srntf", {"gains": gains}) for gains in GAINS)]


def started(name, changes, bins, frames):
    """A batch with an uneven prior, as it has in the middle of a stream."""
    settings, channels = section(name, **changes), 1 if name == "rnmf" else 3
    y = drawn(0, bins, channels, frames)[0]
    y /= y.mean()
    rng = np.random.default_rng(1)
    bases = Gamma(*rng.uniform(0.5, 3, (2, channels, settings.bases, bins)).astype(np.float32))
    counts, last = np.full(channels, settings.bases), rng.uniform(0.5, 1.5, channels)
    return Batch(y, 1.0, Prior(bases, True, counts, last), settings, 0), (y, bases, last, settings)


def error(estimate, truth):
    return np.linalg.norm(estimate - truth) / np.linalg.norm(truth)


def test_the_geometric_expectation_is_accurate_and_never_denormal():
    shape = np.geomspace(0.01, 1e9, 5000, dtype=np.float32)
    found = np.empty_like(shape)
    fill_geometric(shape, np.ones_like(shape), found)
    np.testing.assert_allclose(found, np.exp(digamma(shape.astype(float))), rtol=5e-5, atol=1e-11)
    assert found.min() > 1e-12


@pytest.mark.parametrize(("bins", "frames"), [(37, 21), (32, 8), (1, 1), (257, 203)])
@pytest.mark.parametrize(("name", "changes"), VARIANTS)
def test_the_kernels_follow_the_equations(name, changes, bins, frames):
    batch, (y, *model) = started(name, changes, bins, frames)
    batch.step()
    expected = equations.read(batch, model[-1])
    for _ in range(2):
        batch.step()
        expected = equations.step(y, expected, *model)
    for letter, pair in vars(equations.read(batch, model[-1])).items():
        for found, wanted in zip(pair or (), getattr(expected, letter) or (), strict=True):
            np.testing.assert_allclose(found, np.broadcast_to(wanted, found.shape), rtol=5e-4, err_msg=letter)


@pytest.mark.parametrize(("name", "changes"), VARIANTS)
def test_the_bound_rises_at_each_iteration(name, changes):
    batch, (y, *model) = started(name, changes, 37, 30)
    bounds = []
    for _ in range(model[-1].iterations):
        batch.step()
        bounds.append(equations.bound(y, equations.read(batch, model[-1]), *model))
    assert np.diff(bounds).min() > 0


def test_data_drawn_from_the_model_is_recovered():
    y, speech, noise, gains = drawn(2, bins=300)
    batch, _ = fit(y, None, section("rntf", bases=3, prune=False), 0)
    found_speech, found_noise = batch.parts([0, 1, 2, 3])
    assert error(found_speech, speech) < 0.15
    assert error(found_noise, noise) < 0.15
    found_gains = batch.gains.mean(batch.bins)[0]
    assert np.corrcoef((found_gains / found_gains.mean(0)).ravel(), (gains / gains.mean(0)).ravel())[0, 1] > 0.95


@pytest.mark.parametrize("rank", [1, 3])
def test_spare_bases_switch_themselves_off(rank):
    y, _, noise, _ = drawn(3, bins=300, frames=400, rank=rank)
    batch, _ = fit(y, None, section("rntf", bases=16), 0)
    assert batch.used.tolist() == [rank] * 4
    assert error(batch.parts([0, 1, 2, 3])[1], noise) < 0.15


def test_the_prediction_keeps_each_mean_and_widens_each_variance():
    settings = section("srntf", bases=3, prune=False, iterations=10)
    y = drawn(4)[0]
    _, state = fit(y, None, settings, 0)
    prior = predicted(state, 1.5 * state.scale, settings.memory, y.shape, settings).bases
    known = state.bases.shape > 2
    np.testing.assert_allclose(1.5 * prior.mean[known], state.bases.mean[known], rtol=1e-5)
    np.testing.assert_allclose(prior.shape[known], settings.memory * state.bases.shape[known], rtol=1e-5)


@pytest.mark.parametrize("level", [1e-6, 1e6])
def test_speech_and_noise_come_back_in_the_scale_given(level):
    y, speech, noise, _ = drawn(5)
    parts = speech_and_noise(y * level, section("rntf"), noise.astype(np.float32) * level, [2])
    assert error(parts[0] / level, speech[:, [2]]) < 0.2
    assert error(parts[1] / level, noise[:, [2]]) < 0.2


def test_smoothing_is_the_mean_over_three_bins_and_frames():
    y = drawn(6, 9, 2, 7)[0]
    np.testing.assert_allclose(smoothed(y), uniform_filter(y, (3, 1, 3), mode="nearest"), rtol=1e-5)
