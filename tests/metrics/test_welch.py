import numpy as np
from scipy.signal import csd

from hearaid.dsp.welch import cross_spectra


def test_cross_spectra_equal_scipys():
    first, second = 1 + np.random.default_rng(0).normal(size=(2, 2, 3000))
    expected = [csd(first, other, nperseg=512)[1] for other in (second, first)]
    np.testing.assert_allclose(cross_spectra(first, [second, first], 512), expected, atol=1e-12)
