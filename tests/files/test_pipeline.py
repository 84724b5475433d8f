import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
import scipy.signal
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

import hearaid
from hearaid import Cancelled, InputError
from hearaid.audio.writing import write_audio
from hearaid.methods.registry import METHODS
from hearaid.metrics.scores import sdr
from hearaid.offline.pieces import cut, joined_reports
from tests.files.sounds import QUICK, RATE, error_db, hiss, scene, shared_hiss
from tests.fitting.spectra import third_octave_gains


@given(st.floats(0.001, 4000), st.floats(2, 30))
def test_pieces_cover_the_recording_and_none_is_a_stub(seconds, piece_seconds):
    spans = cut(seconds, piece_seconds)
    assert (spans[0][0], spans[-1][1]) == (0, seconds)
    assert all(end == start + 1 for (_, end), (start, _) in pairwise(spans))
    assert all(min(seconds, 2) <= end - start <= 1.5 * piece_seconds + 2 for start, end in spans)


@pytest.mark.parametrize(("rate", "channels"), [(8000, 1), (11025, 16), (RATE, 3), (44100, 2), (192000, 2)])
def test_pieces_join_without_a_seam_at_the_recordings_rate_and_timing(spy, rate, channels):
    spy.piece_seconds = 3
    mixture = soxr.resample(soxr.resample(shared_hiss(50_001, channels), 7000, 8000), 8000, rate)
    result = hearaid.enhance(mixture, rate, method="rnmf")
    assert spy.overlaps == [0, RATE, RATE]
    assert (result.rate, result.audio.dtype) == (rate, np.float32)
    assert error_db(result.audio, mixture[:, result.ears]) < -50


def test_pieces_that_disagree_are_faded_into_each_other(spy):
    spy.change = lambda ears: ears * (len(spy.overlaps) % 2)
    mixture = shared_hiss(20 * RATE, 2) + 0.6
    gain = hearaid.enhance(mixture, RATE).audio[:, 0] / mixture[:, 0]
    assert np.ptp(gain) == pytest.approx(1)
    assert np.abs(np.diff(gain)).max() < 2 / RATE


def test_band_above_8_khz_follows_the_top_octave_for_auto_alone(spy):
    spy.change = lambda ears: ears * np.where(np.arange(len(ears)) < RATE, 0.5, 0.05)[:, None]
    mixture = shared_hiss(2 * 48000, 2)
    high = scipy.signal.butter(12, 11000, "high", fs=48000, output="sos")

    def levels(audio):
        return scipy.signal.sosfilt(high, audio[:, 0]).reshape(2, -1)[:, 2000:-2000].std(axis=1)

    assert levels(hearaid.enhance(mixture, 48000).audio) / levels(mixture) == pytest.approx([0.5, 0.05], rel=0.02)
    assert max(levels(hearaid.enhance(mixture, 48000, method="ilrma").audio) / levels(mixture)) < 0.01


def test_reports_and_views_of_pieces_are_joined(spy):
    result = hearaid.enhance(shared_hiss(22 * RATE, 2), RATE, views=True)
    assert result.report["noise_spans"] == [[0.5, 1.5], [7.5, 8.5], [14.5, 15.5]]
    assert result.views["number"][0, [0, 1000, -1]].tolist() == [1, 2, 3]
    pieces = [
        {"path": path, "why": why, "gain": {"left": gain}}
        for path, why, gain in zip("abb", "xyy", (1.0, 2.0, 6.0), strict=True)
    ]
    joined = joined_reports(list(enumerate(pieces)))
    assert joined == {"path": "b", "why": "y", "gain": {"left": 3.0}, "pieces_by_path": {"b": 2, "a": 1}}


def test_memory_does_not_grow_with_the_length_of_a_file(spy, tmp_path):
    spy.keeps, peaks = False, []
    for seconds in (22, 22, 148):
        write_audio(tmp_path / "in.wav", shared_hiss(seconds * RATE, 2), RATE)
        tracemalloc.start()
        hearaid.enhance(tmp_path / "in.wav", output=tmp_path / "out.wav", views=True)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert soundfile.info(tmp_path / "out.wav").frames == 148 * RATE
    assert peaks[2] < 1.2 * peaks[1]


@pytest.mark.parametrize("fault", [np.nan, np.inf, 1e30, 50.0])
def test_no_fault_of_a_method_gives_a_loud_or_non_finite_sample(spy, fault):
    spy.change = lambda ears: np.where(np.arange(len(ears))[:, None] // 700 == 9, np.float32(fault), ears)
    mixture = shared_hiss(2 * RATE, 2)
    audio = hearaid.enhance(mixture, RATE).audio
    assert np.abs(audio).max() <= 4.01 * np.abs(mixture).max()
    np.testing.assert_array_equal(audio[RATE:], mixture[RATE:])


@pytest.mark.parametrize("method", METHODS)
def test_every_method_gives_finite_sound_around_silence_and_faults(method):
    mixture, noise = scene().mixture[: RATE * 3 // 2].copy(), scene().calibration[:RATE]
    mixture[4000:9000], mixture[:, 4], mixture[:, 7] = 0, 0, mixture[:, 6]
    few = {"iterations": 5}
    audio = hearaid.enhance(mixture, RATE, noise, method, rntf=few, srntf=few, **QUICK).audio
    assert audio.shape == (len(mixture), 2)
    assert 0 < np.abs(audio).max() < 4 * np.abs(mixture).max()


@pytest.mark.parametrize("samples", [1, 17, 600, 11025, 20000])
@pytest.mark.parametrize("level", [0, 1])
def test_very_short_or_silent_recording_keeps_its_length(samples, level):
    audio = hearaid.enhance(shared_hiss(samples, 8) * level, 44100, **QUICK).audio
    assert audio.shape == (samples, 2)
    assert np.abs(audio).max() <= level


@pytest.mark.parametrize(
    ("kind", "scale", "middle"), [(np.int16, 2**15, 0), (np.int32, 2**31, 0), (np.uint8, 128, 128)]
)
def test_integers_are_pcm(spy, kind, scale, middle):
    mixture = shared_hiss(RATE, 2)
    audio = hearaid.enhance((mixture * scale + middle).astype(kind), RATE).audio
    np.testing.assert_allclose(audio, mixture, atol=0.008)


def test_calibration_may_be_a_span_or_have_its_own_rate(spy):
    mixture = scene().mixture
    hearaid.enhance(mixture, RATE, noise_span=(1, 2.5))
    np.testing.assert_array_equal(spy.setups[0].noise, mixture[RATE:40000])
    hearaid.enhance(mixture, RATE, soxr.resample(scene().calibration, RATE, 44100), noise_rate=44100)
    assert error_db(spy.setups[1].noise, scene().calibration) < -30


def test_a_silent_recording_is_pointed_out(spy):
    assert hearaid.enhance(np.zeros((RATE, 8)), RATE).report["warnings"] == ["The recording is silent."]


def test_silent_calibration_is_set_aside(spy):
    report = hearaid.enhance(scene().mixture, RATE, np.zeros((RATE, 8))).report
    assert spy.setups[0].noise is None
    assert report["warnings"] == ["The calibration is silent, so it was not used."]


def test_reference_scores_the_result_and_does_not_change_it():
    made = scene()
    scored = hearaid.enhance(made.mixture, RATE, made.calibration, "bs-ilrma+rcscme", reference=made.target)
    assert scored.scores["gain"]["sdr"] > 3
    plain = hearaid.enhance(made.mixture, RATE, made.calibration, "bs-ilrma+rcscme")
    np.testing.assert_array_equal(scored.audio, plain.audio)


def test_audiogram_amplifies_only_the_ear_with_a_loss(spy, tmp_path):
    (tmp_path / "loss.csv").write_text("frequency,left,right\n250,50,0\n1000,50,0\n4000,50,0\n")
    mixture = shared_hiss(20 * RATE, 2) * 0.3
    result = hearaid.enhance(mixture, RATE, audiogram=tmp_path / "loss.csv")
    audio = result.audio * 10 ** ((result.report["output_full_scale_db"] - 100) / 20)
    assert audio[:, 0].std() > 3 * mixture[:, 0].std()
    # Both ears get one phase, which keeps the ITD. So it is the right ear's spectrum that stays, not its waveform.
    assert np.abs(third_octave_gains(mixture, audio)[1]).max() < 1


def test_progress_rises_to_one_and_can_cancel(spy, tmp_path):
    mixture, fractions = shared_hiss(22 * RATE, 2), []
    hearaid.enhance(mixture, RATE, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1

    def cancel(fraction):
        if fraction > 0.6:
            raise Cancelled

    with pytest.raises(Cancelled):
        hearaid.enhance(mixture, RATE, progress=cancel, output=tmp_path / "out.wav")
    assert list(tmp_path.iterdir()) == []


def holding(value):
    audio = hiss(20 * RATE, 2).astype(np.float64)
    audio[19 * RATE, 1] = value
    return audio


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"mixture": np.zeros((0, 2))}, "empty"),
        ({"mixture": holding(np.nan)}, r"NaN.*channel 2 at 19\.000 s"),
        ({"mixture": holding(1e300)}, "infinite or absurdly large"),
        ({"mixture": hiss(RATE, 8).T}, "transposed"),
        ({"mixture": hiss(RATE, 17)}, "17 channels; at most 16"),
        ({"mixture": hiss(RATE, 4)}, "Four channels.*openmha"),
        ({"mixture": hiss(RATE, 2).astype(complex)}, "real numbers"),
        ({"mixture": hiss(RATE, 2).astype(np.int64)}, "int64"),
        ({"mixture": hiss(RATE)[:, 0], "method": "ilrma"}, "several microphones.*mono"),
        ({"rate": None}, "sample rate must be given"),
        ({"rate": 4000}, "sample rate 4000"),
        ({"rate": float("nan")}, "sample rate nan"),
        ({"rate": hiss(RATE, 8)}, "sample rate must be a number, not ndarray"),
        ({"full_scale_db": "loud"}, "full_scale_db must be a number"),
        ({"audiogram": {"left": [20, 30]}}, "audiogram must be a name or a file's path, not dict"),
        ({"method": "magic"}, "no method 'magic'; choose from auto"),
        ({"strength": 2}, "strength should be less than or equal to 1"),
        ({"strenght": 1}, "did you mean strength"),
        ({"layout": "ears"}, "6 microphones, but there are 8 channels"),
        ({"method": "bs-ilrma"}, "needs a calibration"),
        ({"method": "bs-ilrma", "noise": np.zeros((RATE, 8))}, "calibration is silent"),
        ({"noise": hiss(RATE, 6)}, "calibration has 6 channels but the recording has 8"),
        ({"noise": hiss(2000, 8)}, "calibration is too short"),
        ({"noise": hiss(RATE, 8) * np.nan}, "calibration has samples that are NaN"),
        ({"noise_span": (0.5, 9)}, "span 0.5:9 must run forwards within 0:1.00"),
        ({"noise_span": (0, 0.1)}, "calibration is too short"),
        ({"noise_span": (0, 1), "noise": hiss(RATE, 8)}, "not both"),
        ({"reference": hiss(3 * RATE, 2)}, "reference lasts 3.00 s"),
        ({"output": "no such folder/out.wav"}, "Cannot write.*No such file"),
        ({"output": "out.mp4"}, "must end in .wav"),
        ({"audiogram": "no such file.csv"}, "no such file.csv"),
    ],
)
def test_bad_input_gets_one_line_before_the_work_starts(spy, changes, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        hearaid.enhance(**{"mixture": shared_hiss(RATE, 8), "rate": RATE} | changes)
    assert "\n" not in str(refusal.value)
    assert spy.setups == []


@pytest.mark.parametrize(("rate", "cause"), [(48000, "16000, not 48000"), ("noise.wav", "must be a number")])
def test_a_wrong_rate_beside_a_file_is_not_passed_over(tmp_path, rate, cause):
    soundfile.write(tmp_path / "a.wav", hiss(RATE, 2), RATE)
    with pytest.raises(InputError, match=cause):
        hearaid.enhance(tmp_path / "a.wav", rate)


def test_same_sound_in_each_lossless_form_scores_the_same(tmp_path):
    made, scores = scene(), []
    for name, subtype in [("a.wav", "PCM_16"), ("b.wav", "FLOAT"), ("c.flac", "PCM_24")]:
        soundfile.write(tmp_path / name, made.mixture[: 3 * RATE], RATE, subtype)
        scores.append(sdr(made.target, hearaid.enhance(tmp_path / name, noise=made.calibration).audio))
    assert np.ptp(scores) < 0.2
