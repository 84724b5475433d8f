import dataclasses
import runpy
import tracemalloc

import numpy as np
import pytest
import scipy.signal
import soundfile
import soxr

from hearaid.metrics import scores
from hearaid.scenes.demo import demo_voices

RATE = 16000


@pytest.fixture(scope="module")
def talker():
    return np.stack([voice[: 3 * RATE] for voice in demo_voices()[:2]], axis=1)


def noise_below(signal, decibels, seed=0):
    return np.random.default_rng(seed).standard_normal(signal.shape) * signal.std(axis=0) * 10 ** (-decibels / 20)


def test_sdr_and_estoi_agree_with_the_yardstick(shared):
    folder = shared / "scenes" / "hard" / "kitchen"
    target = soundfile.read(folder / "target.flac")[0]
    front = soundfile.read(folder / "mixture.flac")[0][:, [0, 3]]
    output = scipy.signal.lfilter([1, 0.4], [1], 0.7 * target + 0.3 * front, axis=0)
    expected = runpy.run_path(str(shared / "score.py"))["score"](folder, output)
    assert scores.sdr(target, output) - scores.sdr(target, front) == pytest.approx(expected["sdr_gain_db"], abs=0.01)
    assert scores.estoi(target, output) - scores.estoi(target, front) == pytest.approx(expected["estoi_gain"], abs=1e-4)


def test_left_over_noise_lowers_sir_and_artefacts_lower_sar(talker):
    noise = noise_below(talker, 0)
    found = scores.score(talker, talker + 0.1 * noise + noise_below(talker, 10, seed=1), talker + noise)
    assert found.sir == pytest.approx(20, abs=0.7)
    assert found.sar == pytest.approx(10, abs=0.3)
    assert found.sdr == pytest.approx(-10 * np.log10(0.11), abs=0.2)


def test_only_sdr_forgives_a_filter(talker):
    delayed = np.roll(talker, 20, axis=0) + noise_below(talker, 20)
    assert scores.sdr(talker, delayed) == pytest.approx(20, abs=1)
    assert scores.si_sdr(talker, delayed) < 0


def test_level_and_rate_do_not_matter(talker):
    output = talker + noise_below(talker, 5)
    plain = dataclasses.astuple(scores.score(talker, output))
    assert dataclasses.astuple(scores.score(talker * 1e-9, output * 1e6)) == pytest.approx(plain, abs=1e-3)
    faster = [soxr.resample(np.float32(signal), RATE, 44100) for signal in (talker, output)]
    assert scores.sdr(*faster, rate=44100) == pytest.approx(plain[0], abs=0.4)


# A ResourceWarning comes whenever the collector finds what an earlier test left.
@pytest.mark.filterwarnings("error", "ignore::ResourceWarning")
@pytest.mark.parametrize("samples", [0, 10, RATE])
@pytest.mark.parametrize("gains", [(0, 0), (1, 0), (0, 1), (1, 1)])
def test_silence_copies_and_scraps_get_finite_scores(talker, samples, gains):
    reference, estimate = (gain * talker[:samples, 0] for gain in gains)
    assert np.isfinite(dataclasses.astuple(scores.score(reference, estimate, reference))).all()
    assert np.isfinite(scores.sdr_over_time(reference, estimate)).all()


def test_a_long_signal_is_scored_in_little_memory():
    reference = np.random.default_rng(0).standard_normal(RATE * 600, np.float32)
    estimate = reference + np.float32(noise_below(reference, 6, seed=1))
    tracemalloc.start()
    found = scores.sdr(reference, estimate)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == pytest.approx(6, abs=0.1)
    assert peak < 100e6


def test_sdr_over_time_follows_a_change_and_skips_silence(talker):
    reference = np.concatenate([talker, 0 * talker, talker])
    noise = np.concatenate([noise_below(talker, 0), noise_below(talker, 0), noise_below(talker, 20)])
    times, values = scores.sdr_over_time(reference, reference + noise, hop=0.5)
    assert not ((times > 3.6) & (times < 5.4)).any()
    assert values[times > 6.4] - values[times < 2.6] == pytest.approx(20, abs=1)
