"""Meters, spectrograms and scores of a running stream. Each refresh works only on what is new in the rings."""

from collections import deque

import numpy as np

from hearaid.arrays import RATE, Array, Audio
from hearaid.audio.spectrogram import decibels
from hearaid.live.runtime.link import LateLink, Link
from hearaid.live.runtime.plan import Plan
from hearaid.live.runtime.shared import Ring

SPECTROGRAM_SECONDS = 8
SCORE_SECONDS = 60
QUIETEST_DB = -80.0
_FRAME, _HOP = 384, 256
_TAPER = (np.hanning(_FRAME) / (_FRAME / 4)).astype(np.float32)
_RANGE_DB = 55
_HOLD_SECONDS = 2.0


class Meters:
    """Each microphone's peak level, whether it clips, and which one was tapped."""

    def __init__(self, channels: int) -> None:
        self.levels = np.full(channels, QUIETEST_DB)
        """In dB of full scale."""
        self._usual: Array | None = None
        self._clipping = np.zeros(channels)
        self._tap, self._tap_left = 0, 0.0

    @property
    def clipping(self) -> Array:
        return self._clipping > 0

    @property
    def tapped(self) -> int | None:
        return self._tap if self._tap_left > 0 else None

    def update(self, peaks: Array, seconds: float) -> None:
        """Take the highest amplitude of each channel in the last `seconds`."""
        levels = np.clip(decibels(np.square(peaks, dtype=float)), QUIETEST_DB, 20)
        self.levels = np.maximum(levels, self.levels - 30 * seconds)
        self._clipping = np.where(peaks >= 0.999, _HOLD_SECONDS, self._clipping - seconds)
        self._tap_left -= seconds
        self._usual = levels if self._usual is None else self._usual
        # Sound in the room lifts neighbouring microphones together. A tap lifts one far above them.
        rise = levels - self._usual
        loudest = int(rise.argmax())
        others = np.delete(np.arange(len(rise)), loudest)
        alone = np.all(rise[others] < rise[loudest] - 6) and np.all(levels[others] < levels[loudest] - 3)
        if rise[loudest] > 15 and alone:
            self._tap, self._tap_left = loudest, _HOLD_SECONDS
        self._usual = self._usual + min(seconds / 0.5, 1) * rise


class Spectrogram:
    def __init__(self, ring: Ring, channels: list[int]) -> None:
        self._ring, self._channels = ring, channels
        self.count = 0
        """How many frames there have been."""
        self.levels = np.full((_FRAME // 2 + 1, SPECTROGRAM_SECONDS * RATE // _HOP), -200, np.float32)
        """(bins, frames) in dB, the newest frame last."""

    def update(self, now: int) -> Array:
        """Scroll on, and return the new frames."""
        due = max((now - _FRAME) // _HOP + 1 - self.count, 0)
        self.count += due
        count = min(due, self.levels.shape[1])
        if not count:
            return self.levels[:, :0]
        sound = self._ring.read((self.count - count) * _HOP, (self.count - 1) * _HOP + _FRAME)[:, self._channels]
        frames = sound[_HOP * np.arange(count)[:, None] + np.arange(_FRAME)].mT
        self.levels[:, :-count] = self.levels[:, count:]
        self.levels[:, -count:] = decibels(np.abs(np.fft.rfft(frames * _TAPER)).mean(axis=1) ** 2).T
        return self.levels[:, -count:]


class Views:
    """For one thread, which calls `refresh` before it draws."""

    def __init__(self, plan: Plan, link: Link, late: LateLink | None) -> None:
        self.plan, self._link, self._late = plan, link, late
        self.meters = Meters(len(plan.whole_layout))
        self.heard, self.enhanced = Spectrogram(link.heard, plan.layout.ears), Spectrogram(link.enhanced, [0, 1])
        self.scores: deque[tuple[float, float, float]] = deque(maxlen=2 * SCORE_SECONDS)
        """The time, and the true SDR of the microphones and of the output, if the input has a reference."""
        self.seconds = 0.0
        self._top: float | None = None
        self._seen: dict[Ring, int] = {}

    @property
    def scale(self) -> tuple[float, float]:
        """The levels at the two ends of both spectrograms' colours. It follows the input, in steps of 1 dB."""
        top = round(self._top or 0) + 3
        return top - _RANGE_DB, top

    def callback_shares(self) -> Array:
        """For each callback since the last call, its time as a share of its block's."""
        seconds, frames = self._new(self._link.timings, self._link.timings.frames).T
        return seconds * self.plan.rate / frames

    def refresh(self, spectrograms: bool = True) -> None:
        """Spectrograms that were left out catch up when they are next wanted."""
        link, now = self._link, self._link.heard.count
        passed, self.seconds = now / RATE - self.seconds, now / RATE
        if passed <= 0:
            return
        rings = [link.microphones, *([self._late.arrived] if self._late else [])]
        self.meters.update(np.concatenate([self._peaks(ring) for ring in rings]), passed)
        if link.scores.count:
            self.scores.extend(map(tuple, self._new(link.scores, link.scores.frames).tolist()))
        if not spectrograms:
            return
        self.enhanced.update(now)
        if (new := self.heard.update(now)).size:
            top = max(float(new.max()), QUIETEST_DB)
            speed = 1 if self._top is None else min(passed / (0.3 if top > self._top else 8), 1)
            self._top = (self._top or 0) * (1 - speed) + top * speed

    def _new(self, ring: Ring, most: int) -> Audio:
        start, self._seen[ring] = self._seen.get(ring, 0), ring.count
        return ring.read(max(start, self._seen[ring] - most), self._seen[ring])

    def _peaks(self, ring: Ring) -> Array:
        return np.fmax.reduce(np.abs(self._new(ring, self.plan.rate).T, order="C"), axis=1, initial=0)
