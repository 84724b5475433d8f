import numpy as np
import pytest
from scipy import signal

from hearaid.array.layout import head_layout
from hearaid.fitting.feedback import FeedbackCanceller
from hearaid.fitting.multiband import band_pass
from hearaid.fitting.shift import CROSSOVER_POLES, FrequencyShift
from tests.fitting.loop import leak, run_loop, sound

EARS = head_layout(1, 0)


def test_the_bare_loop_howls_just_above_its_limit():
    wave, paths = sound("speech", 16000, 3), [leak(16000, EARS, 10)]
    assert run_loop(16000, EARS, wave, -4, paths, cancel=False).excess_db(1.5) < 3
    assert run_loop(16000, EARS, wave, 2, paths, cancel=False).excess_db(1.5) > 10


@pytest.mark.parametrize("kind", ["speech", "music"])
def test_12_db_more_is_stable_before_and_after_a_sudden_change(kind):
    run = run_loop(16000, EARS, sound(kind, 16000, 6), 12, [leak(16000, EARS, 10), leak(16000, EARS, 11)], block=32)
    assert run.excess_db(1, 3) < 3 and run.excess_db(3, 3.25) > 3 and run.excess_db(3.75) < 3


@pytest.mark.parametrize(("rate", "round_trip"), [(16000, 0.008), (16000, 0.02), (48000, 0.05), (16000, 0.1)])
def test_10_db_more_is_stable_at_any_round_trip_that_is_reported(rate, round_trip):
    run = run_loop(rate, EARS, sound("speech", rate, 5), 10, [leak(rate, EARS, 10)], round_trip=round_trip)
    assert run.excess_db(1) < 3


def test_eight_microphones_at_48_khz():
    layout = head_layout()
    assert run_loop(48000, layout, sound("speech", 48000, 3), 12, [leak(48000, layout, 12)]).excess_db(1) < 3


@pytest.mark.parametrize("kind", ["music", 440, 850, 1000, 3100])
@pytest.mark.parametrize("leaking", [0, 1])
def test_music_and_tones_are_not_cancelled(kind, leaking):
    run = run_loop(16000, EARS, sound(kind, 16000, 5), 10, [leaking * leak(16000, EARS, 10)], block=32)
    assert abs(run.kept_db(3)) < 1 and run.excess_db(2) < 3


@pytest.mark.parametrize("rate", [8000, 44100, 192000])
def test_only_the_upper_band_is_shifted(rate):
    wave = sum(np.sin(2 * np.pi * hertz * np.arange(rate) / rate) for hertz in (400, 2000))
    out = FrequencyShift(rate).process(np.stack([wave, -wave], 1).astype(np.float32))
    spectrum = np.abs(np.fft.rfft(out[:, 0])) * 2 / rate
    assert spectrum[[400, 410, 1990, 2000, 2010]] == pytest.approx([1, 0, 0, 0, 1], abs=0.07)
    assert np.allclose(out[:, 0], -out[:, 1], atol=1e-6)


def test_the_filters_that_are_written_out_are_scipys():
    poles = signal.ellipap(5, -10 * np.log10(1 - 1e-4), 40)[1]
    assert np.allclose(np.sort(poles[poles.imag > -1e-9]) / abs(poles).mean(), CROSSOVER_POLES)
    for low, high, design in ((80, 354, (2, (80, 354), "bandpass")), (5000, 10000, (4, 5000, "highpass"))):
        ours, theirs = np.insert(band_pass(low, high, 16000), 3, 1, 1), signal.butter(*design, fs=16000, output="sos")
        assert np.allclose(signal.sosfreqz(ours)[1], signal.sosfreqz(theirs)[1])


def feed(microphones, ears, block):
    canceller, out = FeedbackCanceller(16000, head_layout(3, 1), 64), []
    for at in range(0, len(ears), block):
        out.append(canceller.cancel(microphones[at : at + block]))
        canceller.played(ears[at : at + block])
    return np.concatenate(out), canceller.taps


def test_it_finds_the_path_whatever_the_block_size():
    ears = np.random.default_rng(0).standard_normal((16000, 2), np.float32)
    microphones = np.repeat(np.roll(ears[:, :1], 64 + 20, 0) / 10, 7, 1)
    out, taps = feed(microphones, ears, 64)
    assert np.array_equal(out, feed(microphones, ears, 37)[0])
    assert (np.abs(taps[:, 0, ::-1]).argmax(1) == 20).all()


def test_faulty_samples_leave_it_finite():
    signals = np.random.default_rng(0).choice([0, np.nan, np.inf, 9e8, -1e38, 1e-19, 1], (8000, 9)).astype(np.float32)
    assert all(np.isfinite(part).all() for part in feed(signals[:, :7].copy(), signals[:, 7:].copy(), 64))
