import numpy as np
import pytest

from hearaid.dsp.fft import LARGEST, signals, spectra


@pytest.mark.parametrize("size", [16, 256, 512, LARGEST])
def test_both_ways_agree_with_numpy_to_single_precision(size):
    frames, window = np.random.default_rng(0).standard_normal((2, size), np.float32), np.hanning(size).astype("f")
    out, work = np.zeros((2, 2, size // 2 + 1), np.float32), np.zeros((4, size), np.float32)
    spectra(*frames, window, work, *out)
    exact = np.fft.rfft(frames.astype(float) * window)
    np.testing.assert_allclose(out[:, 0] + 1j * out[:, 1], exact, atol=4e-7 * abs(exact).max())
    signals(*out, work)
    np.testing.assert_allclose(work[2:], frames * window, atol=2e-6)
