"""The short causal filter that comes closest to a method's estimate, by least squares."""

import numpy as np
import scipy.fft
from scipy.ndimage import gaussian_filter1d
from scipy.sparse.linalg import LinearOperator, cg

from hearaid.arrays import RATE, Array
from hearaid.live.chain.snapshot import FILTER_DELAY, TAPS
from hearaid.live.learner.moments import FRAME_RATE, STFT, Moments, diagonally_loaded, quadratic

_HERTZ = np.arange(STFT.bins) * RATE / STFT.size
_ADVANCE = np.exp(2j * np.pi * _HERTZ * FILTER_DELAY / RATE)[:, None, None]
_ITERATIONS = 25
_LEAST_GAIN, _LEAST_OWN = 0.2, 0.02
_TRUST = 0.8
"""How far the method's own gain for a bin counts against the Wiener gain from the noise sample."""
_LEAST_OCTAVE = 0.7
"""No octave above _RUMBLE hertz is turned down further than this, against the talker's whole level."""
_RUMBLE = 140
_NOISE_FRAMES = FRAME_RATE
_QUIET_DB = (7.0, 17.0)
"""From the first SNR to the second, the microphones themselves take over from the filter."""


def responses(taps: Array) -> Array:
    """(bins, channels, 2): the vectors w for which the ears hear wᴴ x, without the filter's delay."""
    return (scipy.fft.rfft(taps.astype(np.float64), STFT.size).T * _ADVANCE).conj()


def least_squares(covariance: Array, wanted: Array) -> Array:
    """The taps (2, channels, TAPS) whose output is nearest to that of the vectors `wanted` (bins, channels, 2).

    The normal equations are block Toeplitz. Conjugate gradients solve them with FFTs, and the inverse in each bin
    preconditions them.
    """
    shape = (2, covariance.shape[1], TAPS)
    # Half whitening: in plain least squares the weak high frequencies would hardly count.
    covariance = (covariance / np.sqrt(np.einsum("fmm->f", covariance).real)[:, None, None]).conj()
    covariance /= abs(covariance).max()

    def taps_of(spectra: Array) -> Array:
        return scipy.fft.irfft(spectra.T)[..., :TAPS].ravel()

    def operator(matrices: Array) -> LinearOperator:
        def times(taps: Array) -> Array:
            return taps_of(matrices @ scipy.fft.rfft(taps.reshape(shape), STFT.size).T)

        return LinearOperator((np.prod(shape),) * 2, times, dtype=np.float64)

    goal = (wanted * _ADVANCE).conj()
    normal, right, start = operator(covariance), taps_of(covariance @ goal), taps_of(goal)
    # Cutting the wanted filter short is exact when it is nearly transparent, but may be worse than no start at all.
    start *= start @ (normal @ start) < 2 * start @ right
    taps, _ = cg(normal, right, start, rtol=1e-4, maxiter=_ITERATIONS, M=operator(np.linalg.inv(covariance)))
    return taps.reshape(shape).astype(np.float32)


def _smooth(values: Array, width: float = 2) -> Array:
    return gaussian_filter1d(values, width, axis=0, mode="nearest")


def _by_octave(values: Array) -> Array:
    """The sum over the octave around each bin."""
    sums, bins = np.concatenate([[0], np.cumsum(values)]), np.arange(len(values))
    return sums[np.minimum(np.ceil(bins * 2**0.5).astype(int) + 1, len(values))] - sums[(bins / 2**0.5).astype(int)]


def _tone(made: Array, noise: Array, own: Array) -> tuple[Array, Array]:
    """A gain for each bin that keeps the talker's level and takes only so much from any octave; and their spectrum.

    `made` and `noise` are powers at the filter's output, which give a Wiener gain. `own` is the method's mean gain.
    """
    wiener = np.clip(1 - _smooth(noise) / _smooth(made), _LEAST_GAIN, 1)
    gain = wiener ** (1 - _TRUST) * np.clip(own, _LEAST_OWN, 1) ** _TRUST
    talker = np.sqrt(gain * wiener) * made
    gain /= (gain * talker).sum() / talker.sum()
    octaves = _by_octave(gain * talker) / _by_octave(talker)
    return gain * np.where(_HERTZ > _RUMBLE, np.maximum(_LEAST_OCTAVE / octaves, 1), 1), talker


def snr_db(talk: Moments, noise: Array, ears: list[int]) -> float:
    """At the ears' own microphones."""
    ratio = talk.covariance[:, ears, ears].real.sum() / (noise[:, ears, ears].real.sum() + 1e-40)
    return float(10 * np.log10(max(ratio - 1, 1e-3)))


def _aimed(talk: Moments, noise: Array, ears: list[int]) -> tuple[Array, Array, Array]:
    """For one talker: the wanted vectors, the covariance under which they are best, and the talker's spectrum."""
    mixture = diagonally_loaded(talk.covariance)
    # While little has been heard of the talker, the noise model steadies the filter.
    both = mixture + noise * (_NOISE_FRAMES / talk.frames)
    vectors = np.linalg.solve(both, talk.cross / talk.frames)
    # Methods differ in the level that they give the talker. Projection back to the microphones restores it.
    made = quadratic(vectors, mixture).sum(1) + 1e-40
    scale = (vectors.conj() * mixture[:, :, ears]).sum((1, 2)).real / made
    vectors *= scale[:, None, None]
    tone, talker = _tone(made * scale**2 + 1e-40, quadratic(vectors, noise).sum(1), 1 / np.maximum(scale, 1e-9))
    vectors *= tone[:, None, None]
    # In quiet there is little to gain, and the filter would drop the talker's reverberation.
    natural = np.interp(snr_db(talk, noise, ears), _QUIET_DB, (0, 1))
    return _with_microphones(vectors, ears, natural), both, talker


def _with_microphones(vectors: Array, ears: list[int], share: float) -> Array:
    vectors = vectors * (1 - share)
    vectors[:, ears, [0, 1]] += share
    return vectors


def design(talk: Moments, noise: Array, ears: list[int]) -> Array:
    """The taps that keep the talker at their own level. `noise` is the covariance of the noise alone."""
    vectors, covariance, _ = _aimed(talk, noise, ears)
    return least_squares(covariance, vectors)
