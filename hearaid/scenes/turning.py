"""Sound at a head that keeps turning.

The direct sound and the first reflections follow the head, through a filter that changes every 16 ms. The later ones
come from all sides, so they are rendered once, for the resting pose.
"""

from collections.abc import Sequence

import numpy as np
import scipy.fft
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view

from hearaid.array.sphere import SPEED_OF_SOUND
from hearaid.arrays import RATE, Array, Audio
from hearaid.errors import InputError
from hearaid.scenes.acoustics import Acoustics, Pose, low_cut, microphones
from hearaid.scenes.heads import behind_the_ear
from hearaid.scenes.measured import MeasuredHead, seen
from hearaid.scenes.room import convolve, image_sources
from hearaid.scenes.spec import Point, SceneSpec

_HOP, _SIZE = 256, 1024
_WINDOW = np.hanning(2 * _HOP + 1)[:-1].astype(np.float32)
_EARLY = 12
_STEP = 2.0
"""Degrees between the poses for which the early sound is worked out."""
_FRAMES = 2048
"""Rendered at once."""


class TurningHead:
    def __init__(self, spec: SceneSpec, acoustics: Acoustics, yaw: Array) -> None:
        """`yaw` is in degrees from the resting pose, at each sample."""
        if type(acoustics) is Acoustics and not (spec.array or spec.sway):
            acoustics = behind_the_ear(spec.wearer)
        if not isinstance(acoustics, MeasuredHead) or spec.sway:
            raise InputError(
                "A head that moves, or a target of direct sound, needs a head in a simulated room: not bare or loose"
                " microphones, or responses that hold their own room."
            )
        self._spec, self._head, self._ears = spec, acoustics, acoustics.layout(spec).ears
        self._pose = Pose(spec.wearer, microphones(spec, spec.wearer))
        centres = np.minimum(np.arange(len(yaw) // _HOP + 2) * _HOP, len(yaw) - 1)
        steps, self._poses = np.unique(np.rint(yaw[centres] / _STEP), return_inverse=True)
        self._turns = np.exp(1j * np.radians(steps * _STEP))[:, None]

    def add(self, sound: Audio, dry: Array, places: Sequence[Point | None]) -> None:
        """Add each row of `dry` from its place, which is None for the wearer's mouth."""
        dry = low_cut(dry, self._spec.low_cut_hz)[:, : len(sound)]
        if None in places:
            sound += convolve(dry, self._head.responses(self._spec, self._pose, self._spec.wearer.mouth)[None])[
                : len(sound)
            ]
            return
        late, early = [], []
        for place in filter(None, places):
            images, *rest = self._early(place, _EARLY)
            late.append(self._head.without(self._spec, self._pose, place, images))
            early.append(rest)
        sound += convolve(dry, np.array(late))[: len(sound)]
        moving = self._moving(dry, early)
        sound[:, : moving.shape[1]] += moving

    def direct(self, dry: Array, place: Point) -> Audio:
        """The direct sound alone, at the two ears."""
        _, delay, spectra = self._early(place, 1)
        dry = low_cut(dry[None], self._spec.low_cut_hz)[:, : len(dry)]
        return self._moving(dry, [[delay, np.ascontiguousarray(spectra[:, self._ears])]])

    def _early(self, place: Point, count: int) -> tuple[Array, int, Array]:
        """The first images, the delay of the first of all, and their response after that (poses, microphones, bins)."""
        images, gains = image_sources(self._spec.room, place)
        directions, distances = seen(self._spec.wearer, images)
        first = np.argsort(distances, kind="stable")[:count]
        level = (directions[first, 0] + 1j * directions[first, 1]) * self._turns
        pulses = self._head.pulses(np.stack(np.broadcast_arrays(level.real, level.imag, directions[first, 2]), -1))
        delays = (distances[first] * (RATE / SPEED_OF_SOUND)).astype(int)
        taps, lags = pulses.shape[-1], delays - delays[0]
        fits = lags + taps <= _SIZE - 2 * _HOP
        responses = np.zeros((len(level), pulses.shape[2], _SIZE), np.float32)
        for index in np.flatnonzero(fits):
            gain = gains[first[index]] / distances[first[index]]
            responses[..., lags[index] : lags[index] + taps] += gain * pulses[:, index]
        return first[fits], int(delays[0]), scipy.fft.rfft(responses)

    def _moving(self, dry: Array, early: Sequence[Sequence[int | Array]]) -> Audio:
        frames, channels = len(self._poses), np.shape(early[0][1])[1]
        out = np.zeros((channels, frames + _SIZE // _HOP, _HOP), np.float32)
        padded = np.zeros((len(dry), (frames + 1) * _HOP), np.float32)
        for row, signal, (delay, _) in zip(padded, dry, early, strict=True):
            late = row[_HOP + delay :][: len(signal)]
            late[:] = signal[: len(late)]
        for start in range(0, frames, _FRAMES):
            poses = self._poses[start : start + _FRAMES]
            total = np.zeros((len(poses), channels, _SIZE // 2 + 1), np.complex64)
            for row, (_, responses) in zip(padded, early, strict=True):
                windows = sliding_window_view(row, 2 * _HOP)[::_HOP][start : start + _FRAMES]
                _accumulate(total, scipy.fft.rfft(windows * _WINDOW, _SIZE), responses, poses)
            pieces = scipy.fft.irfft(total).reshape(len(poses), channels, -1, _HOP)
            for step in range(_SIZE // _HOP):
                out[:, start + step : start + step + len(poses)] += pieces[:, :, step].swapaxes(0, 1)
        return out.reshape(channels, -1)[:, _HOP : _HOP + dry.shape[1]].T


@njit(cache=True, nogil=True, fastmath=True)
def _accumulate(total: Array, spectra: Array, responses: Array, poses: Array) -> None:
    for frame in range(len(total)):
        for channel in range(total.shape[1]):
            sums, sound, response = total[frame, channel], spectra[frame], responses[poses[frame], channel]
            for index in range(len(sums)):
                sums[index] += sound[index] * response[index]
