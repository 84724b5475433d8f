"""Sound at a head that keeps turning.

The direct sound and the first reflections follow the head, through a filter that changes every 16 ms. The later ones
come from all sides, so they are rendered once, for the resting pose.
"""

from collections.abc import Callable, Sequence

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

HOP, SIZE = 256, 1024
"""The samples between changes of the filter, and the length of its transform."""
WINDOW = np.hanning(2 * HOP + 1)[:-1].astype(np.float32)
_EARLY = 12
_STEP = 2.0
"""Degrees between the poses for which the early sound is worked out."""
_STRETCH = 2048 * HOP
"""Samples that are rendered at once."""


def turnable(spec: SceneSpec, acoustics: Acoustics) -> MeasuredHead:
    """The head of `acoustics`, with a response for every direction."""
    if type(acoustics) is Acoustics and not (spec.array or spec.sway):
        return behind_the_ear(spec.wearer)
    if not isinstance(acoustics, MeasuredHead) or spec.sway:
        raise InputError(
            "A head that moves, or a target of direct sound, needs a head in a simulated room: not bare or loose"
            " microphones, or responses that hold their own room."
        )
    return acoustics


def nearest_poses(yaw: Array) -> Array:
    return np.rint(yaw / _STEP) * _STEP


class EarlySound:
    """The first `count` arrivals from a place, less any that come too late for the filter."""

    def __init__(self, spec: SceneSpec, head: MeasuredHead, place: Point, count: int = _EARLY) -> None:
        images, gains = image_sources(spec.room, place)
        directions, distances = seen(spec.wearer, images)
        first = np.argsort(distances, kind="stable")[:count]
        delays = (distances[first] * (RATE / SPEED_OF_SOUND)).astype(int)
        fits = delays - delays[0] + head.taps <= SIZE - 2 * HOP
        self.images = first[fits]
        """Their indices among the room's image sources."""
        self.delay = int(delays[0])
        """Of the direct sound, in samples. `spectra` leaves it out."""
        self._head, self._lags = head, delays[fits] - delays[0]
        self._directions, self._gains = directions[self.images], gains[self.images] / distances[self.images]

    def spectra(self, yaws: Array) -> Array:
        """(yaws, microphones, bins) with the head turned by so many degrees from its resting pose."""
        ahead, left, up = self._directions.T
        level = (ahead + 1j * left) * np.exp(1j * np.radians(yaws))[:, None]
        pulses = self._head.pulses(np.stack(np.broadcast_arrays(level.real, level.imag, up), -1))
        responses = np.zeros((len(yaws), pulses.shape[2], SIZE), np.float32)
        for lag, gain, pulse in zip(self._lags, self._gains, pulses.swapaxes(0, 1), strict=True):
            responses[..., lag : lag + pulse.shape[-1]] += gain * pulse
        return scipy.fft.rfft(responses)


class TurningHead:
    def __init__(self, spec: SceneSpec, acoustics: Acoustics, yaw: Array) -> None:
        """`yaw` is in degrees from the resting pose, at each sample."""
        self._spec, self._head = spec, turnable(spec, acoustics)
        self._pose = Pose(spec.wearer, microphones(spec, spec.wearer))
        centres = np.minimum(np.arange(len(yaw) // HOP + 2) * HOP, len(yaw) - 1)
        self._yaws, self._poses = np.unique(nearest_poses(yaw[centres]), return_inverse=True)

    def add(
        self,
        sound: Audio,
        dry: Array,
        places: Sequence[Point | None],
        progress: Callable[[float], None] = lambda fraction: None,
    ) -> None:
        """Add each row of `dry` from its place. The wearer's mouth, which turns with the head, is [None]."""
        spec, head = self._spec, self._head
        early = {place: EarlySound(spec, head, place) for place in places if place}
        late = [
            head.without(spec, self._pose, place, early[place].images)
            if place
            else head.responses(spec, self._pose, spec.wearer.mouth)
            for place in places
        ]
        self._render(sound, dry, [early[place] for place in places if place], np.array(late), progress)

    def direct(self, dry: Array, place: Point) -> Audio:
        """The direct sound alone, at the two ears."""
        ears = self._head.layout(self._spec).ears
        sound = np.zeros((len(dry), 2), np.float32)
        self._render(sound, dry[None], [EarlySound(self._spec, self._head, place, 1)], channels=ears)
        return sound

    def _render(
        self,
        sound: Audio,
        dry: Array,
        early: Sequence[EarlySound],
        late: Array | None = None,
        progress: Callable[[float], None] = lambda fraction: None,
        channels: list[int] | slice = slice(None),
    ) -> None:
        spectra = [np.ascontiguousarray(each.spectra(self._yaws)[:, channels]) for each in early]
        for start in range(0, len(sound), _STRETCH):
            progress(start / len(sound))
            if not dry[:, start : start + _STRETCH].any():
                continue
            rest = sound[start:]
            stretch = low_cut(dry[:, start : start + _STRETCH], self._spec.low_cut_hz)[:, : len(rest)]
            if late is not None:
                _add(rest, convolve(stretch, late))
            if early:
                _add(rest, _moving(stretch, [each.delay for each in early], spectra, self._poses[start // HOP :]))


def _add(sound: Audio, part: Audio) -> None:
    sound[: len(part), : part.shape[1]] += part[: len(sound)]


def _moving(dry: Array, delays: Sequence[int], spectra: Sequence[Array], poses: Array) -> Audio:
    """Each row of `dry` after its delay, through its spectra (poses, channels, bins). `poses` has one for each hop."""
    poses = poses[: (dry.shape[1] + max(delays)) // HOP + 2]
    frames, channels = len(poses), spectra[0].shape[1]
    total = np.zeros((frames, channels, SIZE // 2 + 1), np.complex64)
    for signal, delay, responses in zip(dry, delays, spectra, strict=True):
        padded = np.zeros((frames + 1) * HOP, np.float32)
        delayed = padded[HOP + delay :][: len(signal)]
        delayed[:] = signal[: len(delayed)]
        _accumulate(total, scipy.fft.rfft(sliding_window_view(padded, 2 * HOP)[::HOP] * WINDOW, SIZE), responses, poses)
    pieces = scipy.fft.irfft(total).reshape(frames, channels, -1, HOP)
    out = np.zeros((channels, frames + SIZE // HOP, HOP), np.float32)
    for step in range(SIZE // HOP):
        out[:, step : step + frames] += pieces[:, :, step].swapaxes(0, 1)
    return out.reshape(channels, -1)[:, HOP:].T


@njit(cache=True, nogil=True, fastmath=True)
def _accumulate(total: Array, spectra: Array, responses: Array, poses: Array) -> None:
    for frame in range(len(total)):
        for channel in range(total.shape[1]):
            sums, sound, response = total[frame, channel], spectra[frame], responses[poses[frame], channel]
            for index in range(len(sums)):
                sums[index] += sound[index] * response[index]
