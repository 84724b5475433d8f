"""How late one device is against another that hears the same room, and how fast that changes.

Both record at 16 kHz by their own clocks. A lag is in samples, and is positive when a sound comes later in the
phone's recording than in the ears'. It includes the sound's travel time, which cannot be told from a delay.
"""

from dataclasses import dataclass

import numpy as np
import scipy.fft
import soxr

from hearaid.array.frames import FRAME, frame_spectra, reciprocal
from hearaid.arrays import RATE, Array, Audio, Spectra, adjoint
from hearaid.dsp.covariance import cross_covariance, diagonally_loaded
from hearaid.dsp.whitening import whitener

MAX_DRIFT = 250e-6

_DECIMATION = 4
_SEGMENT = 10000
"""2.5 s after decimation: the longest stretch whose drift does not blur its own correlation."""
_BLOCK = 4096
"""Samples that share one phase correction in the search for the drift."""
_RADIANS = (2 * np.pi * np.arange(FRAME // 2 + 1) / FRAME).astype(np.float32)


def find_lag(ears: Audio, phone: Audio) -> int | None:
    """Where in the longer `phone` the sound of `ears` begins, to about a millisecond, or None if it is not there.

    Diffuse noise is coherent over half a metre only below some 400 Hz, and a talker higher up, so the phase
    transform is tilted towards the low end. The segments add in power, which a drift cannot cancel.
    """
    near, far = _low_mix(ears), _low_mix(phone)
    lags, count = len(far) - len(near) + 1, max(1, round(len(near) / _SEGMENT))
    length = len(near) // count
    size = 2 * scipy.fft.next_fast_len((length + lags) // 2 + 1, real=True)
    taper = np.minimum(1, np.minimum(np.arange(length), np.arange(length)[::-1]) / 50).astype(np.float32)
    cross = np.stack([scipy.fft.rfft(far[part * length :][: length + lags], size) for part in range(count)])
    cross *= scipy.fft.rfft(near[: count * length].reshape(count, length) * taper, size).conj()
    hertz = np.arange(cross.shape[1], dtype=np.float32) * (RATE / _DECIMATION / size)
    cross *= reciprocal(np.abs(cross)) * ((hertz > 60) / (1 + (hertz / 800) ** 2))
    # The inverse of the positive frequencies alone gives the correlation's envelope, at half the rate.
    power = np.square(np.abs(scipy.fft.ifft(cross[:, :-1])[:, : lags // 2 + 1])).sum(axis=0)
    smooth = np.convolve(power, np.hanning(9), "same")
    peak = int(smooth.argmax())
    background = np.median(smooth[max(0, peak - 500) : peak + 500])
    return 2 * _DECIMATION * peak if smooth[peak] > (1 + 14 / np.sqrt(count)) * background else None


def _low_mix(audio: Audio) -> Array:
    mix = audio @ reciprocal(np.sqrt(np.einsum("nm,nm->m", audio[::7], audio[::7])))
    return soxr.resample(mix, _DECIMATION, 1, "LQ")


@dataclass(frozen=True)
class Drift:
    rate: float
    """The lag's growth in samples a sample."""
    benefit: float
    """The share of the devices' coherence that is lost if the drift is left."""


def find_drift(ears: Audio, phone: Audio, quick: bool = False) -> Drift:
    """The drift between two stretches of one length whose lag is under a few milliseconds.

    It is the one whose removal makes the devices most coherent over the whole stretch. That is the likeliest
    drift if the room's sound has a fixed covariance, whatever mix of directions it holds. `quick` looks at half of
    the time and half of the band, which is enough to tell whether there is a drift.
    """
    hop, bins = (2 * FRAME, FRAME // 4) if quick else (FRAME // 2, FRAME // 2)
    near, far = (_whitened(frame_spectra(audio, hop, bins))[0] for audio in (ears, phone))
    frames = _BLOCK // hop
    blocks = near.shape[2] // frames
    if blocks < 4:
        return Drift(0.0, 0.0)
    near, far = (
        part[:, :, : blocks * frames].reshape(*part.shape[:2], blocks, frames).transpose(0, 2, 1, 3)
        for part in (near, far)
    )
    cross = (far @ adjoint(near)).reshape(len(near), blocks, -1)
    # A drift turns the cross-spectra of two blocks against each other in proportion to the time between them.
    products = cross @ adjoint(cross)
    by_distance = np.stack([products.trace(-distance, 1, 2) for distance in range(1, blocks)], axis=1)
    turns = _RADIANS[:bins, None] * (np.arange(1, blocks, dtype=np.float32) * _BLOCK)
    real, imaginary, turns = by_distance.real.ravel(), by_distance.imag.ravel(), turns.ravel()

    def coherence(rates: Array) -> Array:
        angles = rates.astype(np.float32)[:, None] * turns
        return np.cos(angles) @ real - np.sin(angles) @ imaginary

    step = 1 / (blocks * _BLOCK)
    rates = step * np.arange(-np.ceil(MAX_DRIFT / step), np.ceil(MAX_DRIFT / step) + 1)
    values = coherence(rates)
    undrifted = values[len(values) // 2]
    for _ in range(4):
        step /= 3
        rates = rates[values.argmax()] + step * np.arange(-2, 3)
        values = coherence(rates)
    best = values.max()
    return Drift(float(rates[values.argmax()]), float(1 - undrifted / best) if best > 0 else 0.0)


def _whitened(spectra: Spectra, whitening: Array | None = None) -> tuple[Spectra, Array]:
    """Uncorrelated channels, each frame of about unit length, so that every direction and moment has its say."""
    if whitening is None:
        whitening = whitener(diagonally_loaded(cross_covariance(spectra, spectra), 1e-3))
    white = whitening @ spectra
    powers = np.square(np.abs(white)).mean(axis=1, keepdims=True)
    white *= 1 / np.sqrt(powers + np.float32(0.1))
    return white, whitening


@dataclass(frozen=True)
class Match:
    lag: float
    error: float
    """The lag's standard error, in samples."""


class Signature:
    """How the phone's sound relates to the ears' while the two are in step.

    Matching another stretch against it gives the lag that restores the same phases, to a small part of a sample.
    """

    def __init__(self, ears: Audio, phone: Audio) -> None:
        near, self._ears = _whitened(frame_spectra(ears, FRAME // 2))
        far, self._phone = _whitened(frame_spectra(phone, FRAME // 2))
        self._cross = cross_covariance(far, near)

    def match(self, ears: Audio, phone: Audio) -> Match | None:
        """The lag left between two stretches of one length, up to 8 ms, or None if they do not relate as these did."""
        near, _ = _whitened(frame_spectra(ears, FRAME // 2), self._ears)
        far, _ = _whitened(frame_spectra(phone, FRAME // 2), self._phone)
        cross = cross_covariance(far, near)
        # With each bin at unit size a few tones cannot outvote the rest.
        agreement = np.einsum("ipe,ipe->i", cross, self._cross.conj())
        agreement *= reciprocal(np.linalg.norm(cross, axis=(1, 2)))
        oversampling = 32
        correlation = scipy.fft.irfft(agreement, FRAME * oversampling) * (FRAME * oversampling / 2)
        reach = FRAME // 4 * oversampling
        lag = (np.roll(correlation, reach)[: 2 * reach].argmax() - reach) / oversampling
        turned = agreement * np.exp(1j * _RADIANS * lag)
        curvature = _RADIANS**2 @ turned.real
        if not (turned.real.sum() > 12 * np.linalg.norm(turned.imag) and curvature > 0):
            return None
        return Match(float(lag), float(np.linalg.norm(_RADIANS * turned.imag) / curvature))
