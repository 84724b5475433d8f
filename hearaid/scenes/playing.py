"""Sounds that play without end in a room, block by block, by partitioned convolution."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from hearaid.arrays import Array, Audio
from hearaid.scenes.turning import HOP, SIZE, WINDOW, EarlySound

BLOCK = 1024
CENTRES = np.arange(0, BLOCK + 1, HOP)
"""The samples of a block at which the head's yaw is taken."""
_FADE = np.linspace(0, 1, BLOCK, dtype=np.float32)[:, None]
_HISTORY = 6 * BLOCK
"""Enough for a block and its early sound from across the largest room."""


class Early:
    """Early sound at a turning head. Each pose is worked out when the head first takes it."""

    def __init__(self, sound: EarlySound) -> None:
        self._sound, self._known = sound, dict[float, Array]()

    def spectra(self, yaws: list[float]) -> Array:
        if new := list({yaw % 360 for yaw in yaws} - self._known.keys()):
            self._known.update(zip(new, self._sound.spectra(np.array(new)), strict=True))
        return np.array([self._known[yaw % 360] for yaw in yaws])

    def heard(self, history: Array, yaws: list[float]) -> Array:
        """(centres, microphones, bins) for overlap-save, of the two hops about each of the newest block's centres."""
        recent = np.pad(history[: len(history) - self._sound.delay][-(BLOCK + SIZE - HOP) :], (0, HOP))
        return self.spectra(yaws) * scipy.fft.rfft(sliding_window_view(recent, SIZE)[::HOP])[:, None]


def _cross_faded(spectra: Array) -> Audio:
    """The block that `Early.heard` describes."""
    frames = scipy.fft.irfft(spectra)[..., -2 * HOP :] * WINDOW
    return (frames[:-1, :, HOP:] + frames[1:, :, :HOP]).swapaxes(1, 2).reshape(BLOCK, -1)


@dataclass(frozen=True, eq=False)
class _Path:
    spectra: Array
    """(partitions, channels, bins) of the impulse responses, without what `early` holds."""
    power: float
    """Of the source's sound at the reference microphones."""
    early: Early | None
    direct: Early | None


class Loop:
    """A dry sound that repeats, and its path to the microphones."""

    def __init__(self, sound: Array, passed: Array) -> None:
        """`passed` is the microphones' power response in the bins of two blocks."""
        self._sound, self._position, self._on = sound, 0, 0.0
        frames = np.resize(sound, (64, 2 * BLOCK)) * np.hanning(2 * BLOCK).astype(np.float32)
        power = np.mean(np.abs(scipy.fft.rfft(frames)) ** 2, axis=0)
        self._shares = passed * power / (power.sum() + 1e-30) * np.mean(sound**2)
        self.history = np.zeros(_HISTORY, np.float32)
        self._past = np.zeros((1, BLOCK + 1), np.complex64)
        self.path: _Path | None = None
        self.placed: object = None
        """What `path` was made from."""

    def place(self, responses: Array, ears: list[int], early: Early | None = None, direct: Early | None = None) -> None:
        channels, taps = responses.shape
        parts = np.pad(responses, ((0, 0), (0, -taps % BLOCK))).reshape(channels, -1, BLOCK).swapaxes(0, 1)
        spectra = np.ascontiguousarray(scipy.fft.rfft(parts, 2 * BLOCK), np.complex64)
        power = np.sum(np.abs(spectra[:, ears]) ** 2, axis=0)
        if early:
            power += np.abs(scipy.fft.rfft(scipy.fft.irfft(early.spectra([0])[0, ears]), 2 * BLOCK)) ** 2
        self.path = _Path(spectra, float(np.mean(power @ self._shares)), early, direct)
        self._past = np.pad(self._past, ((0, max(len(spectra) - len(self._past), 0)), (0, 0)))

    def advance(self, on: bool = True) -> None:
        """Play the next block. A sound fades in and out over one block, and keeps its place while it is off."""
        block = np.take(self._sound, np.arange(self._position, self._position + BLOCK), mode="wrap")
        if on or self._on:
            self._position = (self._position + BLOCK) % len(self._sound)
        gain, self._on = self._on + (on - self._on) * _FADE[:, 0], float(on)
        self.history = np.concatenate([self.history[BLOCK:], block * gain], dtype=np.float32)
        self._past = np.vstack([scipy.fft.rfft(self.history[-2 * BLOCK :]), self._past[:-1]])

    def heard(self, path: _Path) -> Array:
        return np.sum(path.spectra * self._past[: len(path.spectra), None], axis=0)


class Group:
    """Sounds that together keep one level at the reference microphones, wherever they go."""

    def __init__(self, channels: int, ears: list[int]) -> None:
        self._channels, self._ears = channels, ears
        self._last: tuple[list[tuple[Loop, _Path]], float] | None = None

    def block(self, loops: list[Loop], level: float, yaws: list[float]) -> Audio:
        """Every microphone, then the two ears again: with the direct sound alone, if the paths have that."""
        paths = [(loop, loop.path) for loop in loops if loop.path]
        gain = level / np.sqrt(sum(path.power for _, path in paths) + 1e-30)
        sound, last = self._mixed(paths, gain, yaws), self._last
        if last and last != (paths, gain):
            sound = _FADE * sound + (1 - _FADE) * self._mixed(*last, yaws)
        self._last = paths, gain
        return sound

    def _mixed(self, paths: list[tuple[Loop, _Path]], gain: float, yaws: list[float]) -> Audio:
        if not paths:
            return np.zeros((BLOCK, self._channels + 2), np.float32)
        sound = scipy.fft.irfft(sum(loop.heard(path) for loop, path in paths))[:, BLOCK:].T
        if early := [path.early.heard(loop.history, yaws) for loop, path in paths if path.early]:
            sound[:, : early[0].shape[1]] += _cross_faded(np.sum(early, axis=0))
        direct = [path.direct.heard(loop.history, yaws) for loop, path in paths if path.direct]
        target = _cross_faded(np.sum(direct, axis=0)) if direct else sound
        return np.hstack([sound, target[:, self._ears]]) * np.float32(gain)
