import numpy as np
import scipy.linalg

from hearaid.methods.auto import speech_model
from hearaid.methods.auto.features import FEATURES
from hearaid.methods.auto.field import Beams, Field
from hearaid.methods.auto.stretches import at_least, bridged, runs
from hearaid.methods.covariance import covariance, folded_products, unfolded


def _field():
    rng = np.random.default_rng(0)
    sources, mixing = (rng.standard_normal((*shape, 2)).view(complex)[..., 0] for shape in [(6, 4, 300), (6, 4, 4)])
    sources[:, 0, 150:] *= 5
    spectra = (mixing @ sources).astype(np.complex64)
    return spectra, Field.of(spectra, [0, 2])


def test_the_first_beam_is_the_leading_generalised_eigenvector_and_the_parts_add_up():
    spectra, field = _field()
    late = np.arange(300) >= 150
    beams = Beams.between(field, covariance(field.white, late[None] * 1.0), covariance(field.white, ~late[None] * 1.0))
    outputs = beams.demix @ field.white
    for x, output in zip(spectra.astype(complex), outputs, strict=True):
        talker, noise = (x[:, part] @ x[:, part].conj().T / 150 for part in (late, ~late))
        np.testing.assert_allclose(
            abs(output[0]), abs(scipy.linalg.eigh(talker, noise)[1][:, -1].conj() @ x), atol=5e-3
        )
    np.testing.assert_allclose(sum(beams.parts(field, outputs)), spectra[:, [0, 2]], atol=1e-3)


def test_folded_covariances_equal_the_plain_ones():
    spectra, weights = _field()[0], np.random.default_rng(1).random((6, 300))
    products = np.einsum("ipj,iqj->ijpq", spectra, spectra.conj())
    np.testing.assert_allclose(unfolded(np.moveaxis(folded_products(spectra), 3, 1)), products, atol=0.01)
    plain = np.einsum("ijpq,ij->ipq", products, weights / weights.sum(1, keepdims=True))
    np.testing.assert_allclose(covariance(spectra, weights), plain, atol=1e-3)
    np.testing.assert_allclose(covariance(spectra), products.mean(1), atol=1e-3)


def test_cutting_long_input_hardly_changes_the_speech_models_answer(monkeypatch):
    features = np.random.default_rng(0).normal(0, 0.5, (FEATURES, 256, 500)).astype(np.float32)
    cut = speech_model.speech_model(features)
    monkeypatch.setattr(speech_model, "_LONGEST", 500)
    assert np.abs(cut - speech_model.speech_model(features)).max() < 0.05


def test_the_weights_are_under_two_megabytes():
    assert speech_model.WEIGHTS.stat().st_size < 2e6


def test_runs_are_dropped_and_bridged_by_their_length():
    marked = np.repeat([False, True, False, True, False, True, False], [5, 3, 10, 70, 80, 20, 5])
    assert runs(at_least(marked, 0.2)).tolist() == [[18, 88], [168, 188]]
    assert runs(bridged(marked, 0.5)).tolist() == [[5, 88], [168, 188]]
