import numpy as np
from scipy.linalg import toeplitz

from hearaid.live.chain.snapshot import FILTER_DELAY, TAPS
from hearaid.live.learner.fir import least_squares, responses
from hearaid.live.learner.moments import STFT


def test_the_fit_solves_the_normal_equations():
    rng = np.random.default_rng(0)
    colour = np.fft.rfft(rng.normal(size=(2, 4, 5)), STFT.size).transpose(2, 0, 1)
    covariance = colour @ colour.conj().mT
    covariance /= np.einsum("fmm->f", covariance).real[:, None, None]
    wanted = np.fft.rfft(np.roll(np.pad(rng.normal(size=(80, 2, 2)), ((0, 944), (0, 0), (0, 0))), -40, 0), axis=0)
    lags = np.fft.irfft(covariance.conj(), axis=0)
    matrix = np.block([[toeplitz(lags[:TAPS, a, b], lags[-np.arange(TAPS), a, b]) for b in range(2)] for a in range(2)])
    goal = np.roll(np.fft.irfft((covariance @ wanted).conj(), axis=0), FILTER_DELAY, 0)[:TAPS]
    exact = np.linalg.solve(matrix, goal.transpose(1, 0, 2).reshape(-1, 2)).T.reshape(2, 2, TAPS)
    np.testing.assert_allclose(least_squares(covariance, wanted), exact, atol=0.01)
    np.testing.assert_allclose(least_squares(covariance, responses(exact)), exact, atol=0.01)
