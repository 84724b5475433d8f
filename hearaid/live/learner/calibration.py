"""Whether a recording of the room's noise is fit to calibrate with."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hearaid.array.layout import Layout
from hearaid.arrays import RATE, Audio

_SILENT = 10 ** (-90 / 20)
_FULL_SCALE = 0.98
_CLIPPED_SHARE = 0.001
_FRAME, _HOP = 640, 160
_PITCH_LAGS = slice(RATE // 400, RATE // 70)
_VOICED = 0.5
_PROMINENT_DB = 5.0
_VOICE_SECONDS = 0.22
_DARK = 6.0


@dataclass(frozen=True)
class Problem:
    kind: Literal["silent", "clipped", "voice"]
    message: str


def check_calibration(noise: Audio, layout: Layout) -> list[Problem]:
    """What is wrong with `noise`, at 16 kHz. A phone's missing samples are NaN, and are not held against it."""
    present = np.isfinite(noise)
    noise = np.where(present, noise, 0).astype(np.float64)
    silent = (noise.std(axis=0) < _SILENT) if len(noise) else np.ones(len(layout), bool)
    if silent.all():
        return [Problem("silent", "The calibration is silent. Check that the microphones are connected and not muted.")]

    def names(chosen: np.ndarray) -> str:
        return ", ".join(layout.microphones[channel].name for channel in np.flatnonzero(chosen))

    problems = []
    if (dead := silent & present.any(axis=0)).any():
        problems.append(Problem("silent", f"The calibration is silent on {names(dead)}. Check the connections."))
    if (clipped := (abs(noise) >= _FULL_SCALE).mean(axis=0) > _CLIPPED_SHARE).any():
        problems.append(Problem("clipped", f"The calibration is clipped on {names(clipped)}. Lower the input gain."))
    if _holds_voice(noise[:, layout.ears]):
        message = "The calibration seems to hold a nearby voice. Record it again while no one near you talks."
        problems.append(Problem("voice", message))
    return problems


def _holds_voice(ears: Audio) -> bool:
    """Whether something with a pitch stands out of the rest for long enough. A steady hum never stands out."""
    if len(ears) < 2 * _FRAME:
        return False
    window = np.hanning(_FRAME)
    frames = sliding_window_view(ears, _FRAME, axis=0)[::_HOP] * window
    hertz = np.fft.rfftfreq(2 * _FRAME, 1 / RATE)
    whole = (abs(np.fft.rfft(frames, 2 * _FRAME)) ** 2).sum(axis=1)
    power = whole * ((hertz > 120) & (hertz < 1100))
    levels = 10 * np.log10(power.sum(axis=1) + 1e-30)
    # With the mean spectrum taken out, one strong resonance does not pass for a pitch.
    correlation = np.fft.irfft(power / np.sqrt(power.mean(axis=0) + 1e-30))[:, : _PITCH_LAGS.stop]
    correlation /= np.correlate(window, window, "full")[_FRAME - 1 :][: _PITCH_LAGS.stop]
    voiced = correlation[:, _PITCH_LAGS].max(axis=1) > _VOICED * correlation[:, 0]
    voiced &= levels > np.quantile(levels, 0.25) + _PROMINENT_DB
    # A dish rings with a pitch too, but far more brightly than a vowel.
    voiced &= power.sum(axis=1) > _DARK * whole[:, hertz > 1500].sum(axis=1)
    return bool(voiced.sum() * _HOP / RATE > _VOICE_SECONDS)
