import json
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hearaid
from hearaid import threads
from hearaid.arrays import RATE
from hearaid.errors import Cancelled
from hearaid.methods.base import Monitor
from hearaid.methods.rntf.schedule import schedule
from hearaid.methods.rntf.spectrogram import STFT
from hearaid.methods.rntf.stream import primed
from hearaid.metrics.scores import sdr
from hearaid.settings.presets import load_settings
from tests.rntf.rig import METHODS, SHADED, method, scene, sdr_gain


def quick(name, mixture, noise=None, **changes):
    return method(name, noise, iterations=10, **changes).process(mixture, Monitor(views=True))


@pytest.mark.parametrize("primed", [False, True])
@pytest.mark.parametrize("name", METHODS)
def test_machine_noise_is_turned_down(name, primed):
    estimate = method(name, scene().calibration if primed else None).process(scene().mixture, Monitor())
    assert sdr_gain(estimate.audio) > 4


@pytest.mark.parametrize(
    "changes",
    [{"gains": gains} for gains in ("frequency", "time-frequency", "expected-value", "markov-chain")]
    + [{"memory": 0}, {"memory": 1}, {"smoothing": False}, {"batch_frames": 50}],
    ids=str,
)
def test_each_variant_differs_and_works(changes):
    plain, varied = (
        method("srntf", iterations=30, **each).process(scene().mixture, Monitor()) for each in ({}, changes)
    )
    assert not np.allclose(varied.audio, plain.audio, atol=1e-5)
    assert sdr_gain(varied.audio) > 3


@pytest.mark.parametrize("name", ["rntf", "srntf"])
def test_shaded_microphones_get_the_lowest_gains(name):
    estimate = method(name).process(scene().mixture, Monitor(views=True))
    gains = json.loads(json.dumps(estimate.report))["speech_gains"]
    assert list(gains) == [microphone.name for microphone in scene().layout.microphones]
    values = np.array(list(gains.values()))
    assert values[list(SHADED)].max() < 0.6 * np.delete(values, SHADED).min()
    frames = STFT.frames(len(scene().mixture))
    assert estimate.views["gains"].shape == (8, frames)
    heard = np.abs(STFT.forward(scene().mixture[:, scene().layout.ears])).mean(1)
    assert (estimate.views["sparse"] + estimate.views["low_rank"]).mean() == pytest.approx(heard.mean(), rel=0.05)


def test_a_generous_number_of_bases_costs_little():
    gains = [sdr_gain(method("srntf", bases=k).process(scene().mixture, Monitor()).audio) for k in (1, 3, 20)]
    assert gains[-1] > max(gains) - 0.5


def test_with_no_calibration_srntf_keeps_up_with_rntf():
    whole, streamed = (method(name).process(scene().mixture, Monitor()).audio for name in ("rntf", "srntf"))
    assert sdr_gain(streamed) > sdr_gain(whole) - 1


def test_pruning_does_not_make_srntf_learn_a_loud_talker_who_comes_late():
    speech, noise = scene().speech, np.tile(scene().calibration, (8, 1))
    talker = np.pad(4 * speech, ((4 * RATE, 0), (0, 0)))
    mixture, target = talker + noise[: len(talker)], talker[:, scene().layout.ears]
    pruned, plain = (sdr(target, method("srntf", prune=on).process(mixture, Monitor()).audio) for on in (True, False))
    assert pruned > plain - 0.5


@pytest.mark.parametrize("level", [1e-30, 1e-4, 1e4, 1e30])
@pytest.mark.parametrize("name", METHODS)
def test_the_level_only_scales_the_result(name, level):
    mixture, noise = scene().mixture[:RATE], scene().calibration[:RATE]
    plain, scaled = (quick(name, mixture * gain, noise * gain).audio for gain in (1, level))
    np.testing.assert_allclose(scaled / level, plain, atol=1e-3 * np.abs(plain).max())


def test_the_number_of_threads_does_not_change_the_result(monkeypatch):
    results = []
    for count in (1, 3):
        monkeypatch.setattr(threads, "_threads", count)
        results.append(quick("rntf", scene().mixture).audio)
    np.testing.assert_array_equal(*results)


@pytest.mark.parametrize("name", METHODS)
def test_silence_dead_channels_and_extremes_give_finite_sound(name):
    sound = scene().mixture[: RATE // 2]
    assert not quick(name, 0 * sound, 0 * sound).audio.any()
    click = np.zeros_like(sound)
    click[4000, 1] = 3e38
    cases = [sound * np.float32([0, 1, 1, 1, 0, 0, 1, 1]), click, np.ones_like(sound), sound[:1], sound * 1e-42]
    for mixture in cases:
        for noise in (None, sound):
            audio = quick(name, mixture, noise).audio
            assert np.isfinite(audio).all()
            assert np.abs(audio).max() / 2 <= np.abs(mixture).max()


@given(shape=st.sampled_from([0.01, 10]), bases=st.sampled_from([1, 64]), memory=st.sampled_from([0, 1e-9, 1]))
def test_settings_at_their_limits_give_finite_sound(shape, bases, memory):
    shapes = dict.fromkeys(["basis_shape", "activation_shape", "speech_shape", "gain_shape"], shape)
    audio = quick("srntf", scene().mixture[:1500], bases=bases, memory=memory, batch_frames=4, **shapes).audio
    assert np.isfinite(audio).all()


def test_srntf_recovers_from_silence_a_dead_channel_and_a_jump_in_level():
    stream, mixture = method("srntf", iterations=30), scene().mixture
    for piece in (mixture * np.float32([0, 1, 1, 1, 1, 1, 1, 1]) * 1e-4, 0 * mixture):
        stream.process(piece, Monitor())
    fresh = method("srntf", iterations=30).process(mixture, Monitor())
    assert sdr_gain(stream.process(mixture, Monitor()).audio) > sdr_gain(fresh.audio) - 1.5


def test_srntf_does_not_look_past_its_batch():
    mixture = scene().mixture
    changed = np.concatenate([mixture[: 3 * RATE], 10 * mixture[:RATE]])
    first, second = (quick("srntf", each).audio[: int(1.9 * RATE)] for each in (mixture, changed))
    np.testing.assert_allclose(first, second, atol=1e-3 * np.abs(first).max())


def test_srntf_learns_each_frame_once_from_overlapping_pieces_in_constant_memory():
    options = {"iterations": 10, "batch_frames": 100, "memory": 1, "bases": 1}
    whole, pieces = method("srntf", **options), method("srntf", **options)
    whole.process(scene().mixture, Monitor())
    sizes, end = [], 0
    for stop in range(RATE // 2, 4 * RATE + 1, RATE // 2):
        start = max(0, stop - 2 * RATE)
        pieces.process(scene().mixture[start:stop], Monitor(), end - start)
        sizes.append(len(pickle.dumps(pieces)))
        end = stop
    counts = [each._groups[0].settled.bases.shape.sum() for each in (whole, pieces)]
    assert counts[1] == pytest.approx(counts[0], rel=0.03)
    assert max(sizes[4:]) < 1.01 * max(sizes[:4])


@given(frames=st.integers(1, 900), begin=st.integers(0, 1000), length=st.integers(4, 300))
def test_the_schedule_covers_each_frame_and_settles_none_twice(frames, begin, length):
    covered, settled = np.zeros(frames, bool), np.zeros(frames, int)
    for span in schedule(frames, begin, length):
        assert 0 <= span.start <= span.first_new < span.stop <= frames
        covered[span.first_new : span.stop] = True
        settled[span.start : span.stop] += span.settles
    assert covered.all()
    assert settled.max() <= 1
    assert not settled[:begin].any()
    assert (settled[begin:] == 0).sum() < length


def test_the_bases_of_a_calibration_have_its_spectrum_and_level():
    magnitudes = np.abs(STFT.forward(scene().calibration))
    state = primed(magnitudes, load_settings(srntf={"bases": 1}).srntf, 0)
    bases, spectrum = state.bases.mean[:, 0] * state.scale, magnitudes.mean(2).T
    assert np.corrcoef(bases.ravel(), spectrum.ravel())[0, 1] > 0.95
    assert 0.5 < bases.sum() / spectrum.sum() < 2


def test_strength_goes_from_the_input_to_the_most_suppression():
    mixture = scene().mixture[:RATE]
    natural, middle, most = (quick("rntf", mixture, strength=strength).audio for strength in (0, 0.5, 1))
    np.testing.assert_allclose(natural, mixture[:, scene().layout.ears], atol=1e-6)
    assert natural.std() > middle.std() > most.std()


@pytest.mark.parametrize("name", METHODS)
def test_a_monitor_follows_and_cancels(name):
    fractions, heard = [], {}
    estimate = method(name, iterations=12).process(scene().mixture, Monitor(fractions.append, heard.__setitem__))
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)
    assert list(heard) == [1, 2, 5, 10, 12]
    np.testing.assert_array_equal(heard[12], estimate.audio)
    assert sdr_gain(heard[1]) < sdr_gain(heard[12])

    def cancel(fraction):
        raise Cancelled

    with pytest.raises(Cancelled):
        method(name).process(scene().mixture[:RATE], Monitor(cancel))


@pytest.mark.parametrize("name", ["rnmf", "auto"])
def test_a_mono_recording_is_enhanced(name):
    mixture, target = scene().mixture[:, :1], scene().target[:, 0]
    audio = hearaid.enhance(mixture, RATE, method=name).audio
    assert audio.shape == (len(mixture), 2)
    assert sdr(target, audio[:, 0]) > sdr(target, mixture[:, 0]) + 3


def test_the_preset_has_table_one_and_no_safeguard():
    settings = load_settings("bando")
    table = {"rnmf": (0.71, 0.19, 0.53, 7), "rntf": (0.30, 0.35, 2.0, 6), "srntf": (0.88, 0.38, 1.6, 5)}
    for name, row in table.items():
        part = getattr(settings, name)
        assert (part.basis_shape, part.activation_shape, part.speech_shape, part.bases) == row
        assert not part.prune
        assert not part.prime
    assert settings.strength == 1
    assert not any(value is True for value in settings.array.model_dump().values())
