"""`hearaid.Stream`, and methods from outside in it."""

import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import hearaid
from hearaid import Declaration, InputError, MethodError, Stream
from hearaid.arrays import RATE
from hearaid.live.chain import direct
from tests.live.jack_rig import wait_until
from tests.livedsp.rig import LAYOUT, crowd, db, improvement, play, rms

EXAMPLE = f"{Path(__file__).parents[2] / 'examples' / 'delay_and_sum.py'}:METHOD"
HISS = np.random.default_rng(0).normal(0, 0.003, (2 * RATE, 8)).astype(np.float32)


def block_method(process, delay=0):
    class Mine:
        def __init__(self, setup):
            self.delay, self.samples = delay, 0

        def process(self, block):
            self.samples += len(block)
            return process(block) if self.samples > RATE // 4 else 0.5 * block[:, [0, 3]]

    return Declaration(block=Mine)


@pytest.fixture
def faults():
    released = threading.Event()
    yield {
        "ZeroDivisionError": lambda block: 1 / 0,
        "not finite": lambda block: block[:, :2] * np.nan,
        "shape": lambda block: block,
        "louder": lambda block: block[:, :2] * 1e4,
        "stalled": lambda block: released.wait(),
    }
    released.set()


def test_blocks_of_any_length_give_new_arrays_of_the_same_sound():
    one, other = (Stream(RATE, "ears+phone", crowd().calibration, realtime=False) for _ in range(2))
    sound = crowd().mixture[: RATE + 100]
    pieces = [one.process(block) for block in np.split(sound, [0, 1, 70, 70, 5000])]
    assert np.array_equal(np.vstack(pieces), other.process(sound))
    assert one.delay <= 0.005 * RATE


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Stream(100, 8), "sample rate"),
        (lambda: Stream(RATE, None), "needs a layout"),
        (lambda: Stream(RATE, 6, HISS), "8 channels"),
        (lambda: Stream(RATE, 8, method="rntff"), "did you mean"),
        (lambda: Stream(RATE, 8, phone_delay_ms=5), "realtime=False"),
        (lambda: Stream(RATE, 8, realtime=False).process(HISS.T), r"\(frames, 8\)"),
    ],
)
def test_a_mistake_is_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_in_real_time_a_script_without_a_main_guard_gets_filters_from_another_process(tmp_path):
    scene = crowd()
    np.savez(tmp_path / "in.npz", mixture=scene.mixture[: 4 * RATE], noise=scene.calibration)
    (tmp_path / "script.py").write_text("""
import time, numpy as np, hearaid
print("once")
sound, out = np.load("in.npz"), []
stream = hearaid.Stream(16000, "ears+phone", sound["noise"])
for block in np.split(sound["mixture"], 125):
    out.append(stream.process(block))
    time.sleep(0.03)
np.save("out.npy", np.vstack(out)[stream.delay:])
assert stream.report["filters"] > 20 and not stream.report["warnings"], stream.report
""")
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stdout, done.stderr) == (0, "once\n", "")
    assert improvement(scene, np.load(tmp_path / "out.npy"), 2) > 4


def test_a_function_is_followed_by_a_causal_filter():
    def other_ear(mixture, noise):
        return mixture[:, [3, 0]]

    before = set(psutil.Process().children())
    stream = Stream(RATE, LAYOUT, None, other_ear, False, strength=1)
    output = stream.process(crowd().mixture[: 4 * RATE])[stream.delay :][3 * RATE :]
    left, right = crowd().mixture[3 * RATE :][: len(output), [0, 3]].T
    assert np.corrcoef(output[:, 0], right)[0, 1] > np.corrcoef(output[:, 0], left)[0, 1]
    assert set(psutil.Process().children()) == before


def test_a_function_that_fails_is_named():
    def broken(mixture, noise):
        return mixture[:, :2] * np.nan

    with pytest.raises(MethodError, match="broken returned samples that are not finite"):
        Stream(RATE, LAYOUT, None, broken, False).process(HISS)
    with Stream(RATE, LAYOUT, None, broken) as stream:
        wait_until(lambda: np.isfinite(stream.process(HISS[:1024])).all() and stream.report["warnings"])
        assert "broken returned" in stream.report["warnings"][0]


@pytest.mark.parametrize("rate", [RATE, 44100])
def test_the_example_plays_at_its_own_delay_and_halves_uncorrelated_noise(rate):
    stream = Stream(rate, "ears", method=EXAMPLE, realtime=False, strength=1)
    sound = np.zeros((rate // 4, 6), np.float32)
    sound[500, [0, 3]] = 0.01
    assert abs(stream.process(sound)[:, 0]).argmax() == 500 + stream.delay < 500 + 0.0021 * rate
    if rate == RATE:
        whole = hearaid.enhance(HISS[:, :6], RATE, method=EXAMPLE, layout="ears").audio
        live = stream.process(HISS[:, :6])[stream.delay :]
        assert db(rms(whole) / rms(HISS)) < -4
        assert db(rms(live[RATE:]) / rms(whole)) == pytest.approx(0, abs=0.5)


@pytest.mark.parametrize("cause", ["ZeroDivisionError", "not finite", "shape", "louder", "stalled"])
def test_a_block_processor_that_goes_wrong_is_named_and_never_heard(monkeypatch, faults, cause):
    monkeypatch.setattr(direct, "_SIMULATED_STALL_SECONDS", 1)
    monkeypatch.setattr(direct, "_STALL_SECONDS", 0.3)
    with pytest.raises(MethodError, match=f"Mine.*{cause}"):
        Stream(RATE, LAYOUT, None, block_method(faults[cause]), False).process(HISS)
    with Stream(RATE, LAYOUT, None, block_method(faults[cause])) as stream:
        first = play(stream, HISS, 128)
        time.sleep(0.3)
        last = play(stream, HISS, 128)
        assert abs(first).max() <= abs(HISS).max()
        assert db(rms((last[stream.delay :] - HISS[: -stream.delay, [0, 3]])[RATE:]) / rms(HISS)) < -40
        (warning,) = stream.report["warnings"]
        assert "Mine" in warning
        assert cause in warning


@pytest.mark.parametrize("span", [False, True])
def test_of_a_long_calibration_the_end_is_kept(span):
    sound, given = np.tile(HISS[:, :1], (15, 1)), []
    sound[: 10 * RATE] *= 10

    def mine(mixture, noise):
        given.append(noise)
        return mixture[:, [0, 0]]

    options = {"noise_span": (0, 30)} if span else {"noise": sound}
    hearaid.enhance(np.vstack([sound, HISS[:, :1]]) if span else HISS[:, :1], RATE, method=mine, **options)
    assert np.array_equal(given[0], sound[-20 * RATE :])
