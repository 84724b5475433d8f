"""The Kalman filter that learns one microphone's two feedback paths, one frequency at a time."""

import math

import numpy as np

from hearaid.arrays import Array
from hearaid.dsp.kernels import kernel

_FIRST_VARIANCE = 0.01
_DRIFT = 5e-4
"""The variance by which a path is expected to change from one frame to the next, as a share of its power."""
# Frames overlap fourfold, and each holds errors made with older taps. So each counts for less than a new measurement.
_STEP, _NEWS, _CAUTION = 0.3, 0.075, 3.0
_NOISE_MEMORY = 0.7
_PHASE_MEMORY = 0.8
_NEIGHBOURS = 12
_CHANCE = 0.35
"""Unrelated sounds seldom keep their phases this steady over all the neighbouring bins."""

# Rows of the state. All but the last are followed by the same for the right ear.
_VARIANCE, _PHASE_REAL, _PHASE_IMAG, _NOISE = 0, 2, 4, 6
SCRATCH_ROWS = 4


def new_states(shares: Array, bins: int) -> Array:
    """(microphones, rows, bins), for paths with the expected powers `shares` (microphones, receivers)."""
    states = np.zeros((len(shares), _NOISE + 1, bins))
    states[:, _VARIANCE : _VARIANCE + 2] = _FIRST_VARIANCE * shares[..., None]
    return states


@kernel(fastmath=True)
def track(
    spectra: Array, first: int, strength: float, shares: Array, state: Array, scratch: Array, steps: Array
) -> None:
    """From the spectra of the error and the two receivers to `steps`, the change of each path from the bin `first` on.

    `strength` is the power of both paths. The error variance of a path's estimate never passes 1, which bounds every
    step whatever the input. `scratch` is (SCRATCH_ROWS, the state's bins + 1).
    """
    bins, noise, sums = state.shape[1], state[_NOISE], scratch[3]
    for signal in range(3):
        real, imag, power = spectra[signal, 0, first:], spectra[signal, 1, first:], scratch[signal]
        for i in range(bins):
            power[i] = np.float64(real[i]) ** 2 + np.float64(imag[i]) ** 2 + 1e-24
    error, error_real, error_imag = scratch[0], spectra[0, 0, first:], spectra[0, 1, first:]
    for i in range(bins):
        noise[i] = max(error[i], _NOISE_MEMORY * noise[i] + (1 - _NOISE_MEMORY) * error[i])
    for ear in range(2):
        real, imag, played = spectra[1 + ear, 0, first:], spectra[1 + ear, 1, first:], scratch[1 + ear]
        variance, phase_real, phase_imag = state[_VARIANCE + ear], state[_PHASE_REAL + ear], state[_PHASE_IMAG + ear]
        share = shares[ear]
        for i in range(bins):
            scale = (1 - _PHASE_MEMORY) / math.sqrt(error[i] * played[i])
            a, b = scale * error_real[i], scale * error_imag[i]
            phase_real[i] = _PHASE_MEMORY * phase_real[i] + a * real[i] + b * imag[i] + 1e-20
            phase_imag[i] = _PHASE_MEMORY * phase_imag[i] + b * real[i] - a * imag[i] + 1e-20
        total = 0.0
        for i in range(bins):
            sums[i] = total
            total += phase_real[i] ** 2 + phase_imag[i] ** 2
        sums[bins] = total
        for i in range(bins):
            value = variance[i] + (_DRIFT * share * strength if variance[i] < strength else 0.0)
            # An error that keeps its phase to the output over a wide band is feedback: the path has changed.
            low, high = max(0, i - _NEIGHBOURS), min(bins, i + _NEIGHBOURS + 1)
            excess = sums[np.uint64(high)] - sums[np.uint64(low)] - _CHANCE * (high - low)
            if excess > 0:
                value = max(value, share * _CAUTION * excess * noise[i] / ((high - low) * played[i]))
            variance[i] = min(value, share)
    for i in range(bins):
        expected = state[_VARIANCE, i] * scratch[1, i] + state[_VARIANCE + 1, i] * scratch[2, i]
        sums[i] = 1 / (expected + _CAUTION * noise[i])
    for ear in range(2):
        real, imag, played = spectra[1 + ear, 0, first:], spectra[1 + ear, 1, first:], scratch[1 + ear]
        variance, step_real, step_imag = state[_VARIANCE + ear], steps[ear, 0, first:], steps[ear, 1, first:]
        for i in range(bins):
            gain = variance[i] * sums[i]
            a, b = _STEP * gain * error_real[i], _STEP * gain * error_imag[i]
            step_real[i], step_imag[i] = a * real[i] + b * imag[i], b * real[i] - a * imag[i]
            variance[i] *= 1 - _NEWS * gain * played[i]
