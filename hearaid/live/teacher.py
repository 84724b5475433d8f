"""One of the papers' methods, run on the last seconds, and the causal filter that comes closest to it."""

from typing import Any

import numpy as np

from hearaid.array.layout import Layout
from hearaid.arrays import RATE, Audio
from hearaid.live.fir import design
from hearaid.live.moments import FRAME_RATE, STFT, Moments, mismatched
from hearaid.live.snapshot import TAPS, Snapshot
from hearaid.methods.base import Method, Monitor, Setup
from hearaid.methods.registry import make_method, method_for
from hearaid.settings.presets import changed
from hearaid.settings.schema import Settings

_SHORTEST = RATE // 2


class Teacher:
    def __init__(self, settings: Settings, layout: Layout, played: int) -> None:
        """The chain hears the layout's first `played` channels."""
        # The chain applies Strength, so that it acts at once.
        self._settings, self._layout, self._played = changed(settings, strength=1.0), layout, played
        self.window = round(settings.live.window_seconds * RATE)
        self.period = round(settings.live.period_seconds * RATE)
        self._method: Method | None = None
        self._channels: list[int] = []
        self._moments: Moments | None = None
        self._learned = 0
        self.report: dict[str, Any] = {}

    def update(
        self, recent: Audio, end: int, channels: list[int], fixed: list[int], wired: int, noise: Audio | None
    ) -> Snapshot | None:
        """The method gets `channels`, and the filter those of them that are `fixed`."""
        whole = np.isfinite(recent[:, channels]).all(axis=1) & recent[:, :wired].any(axis=1)
        times, window = np.arange(end - len(recent), end)[whole], recent[whole]
        fresh = int(np.count_nonzero(times >= self._learned))
        if len(window) < _SHORTEST or fresh < 4 * STFT.hop:
            return None
        if noise is not None:
            noise = noise[np.isfinite(noise[:, channels]).all(axis=1)]
            noise = noise if len(noise) >= _SHORTEST else None
        self._learned, overlap = int(times[-1]), len(window) - fresh
        if self._method is None or channels != self._channels:
            name = method_for(self._settings.method, len(channels), noise is not None)
            sample = None if noise is None else noise[:, channels]
            self._method = make_method(Setup(changed(self._settings, method=name), self._layout.keep(channels), sample))
            self._channels, self._moments, overlap, self.report = channels, None, 0, {"method": name}
        estimate = self._method.process(np.ascontiguousarray(window[:, channels]), Monitor(), overlap).audio
        if not np.isfinite(estimate).all() or not estimate.any():
            return None
        newest = slice(-(fresh // STFT.hop) - 1, -1)
        latest = Moments.of(STFT.forward(window[:, channels])[..., newest], STFT.forward(estimate)[..., newest])
        kept = np.exp(-latest.frames / FRAME_RATE / self._settings.live.memory_seconds)
        self._moments = moments = latest if self._moments is None else self._moments * kept + latest
        room = 0.5 * moments.covariance if noise is None else Moments.of(STFT.forward(noise[:, channels])).covariance

        def filter_on(count: int, fallback: Snapshot | None) -> Snapshot:
            used = [channel for channel in channels if channel in fixed and channel < count]
            places, ears = [channels.index(channel) for channel in used], self._layout.keep(used).ears
            taps = np.zeros((2, self._played, TAPS), np.float32)
            taps[:, used] = design(moments.keep(places), mismatched(room[:, places][:, :, places]), ears)
            return Snapshot(taps, None, (used[ears[0]], used[ears[1]]), RATE // 10, fallback)

        ears_alone = filter_on(wired, None)
        return filter_on(self._played, ears_alone) if self._played > wired and channels[-1] >= wired else ears_alone
