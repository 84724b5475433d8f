"""The chosen method, run on the microphones that are fit to use."""

from typing import Any

import numpy as np

from hearaid.array.layout import Layout
from hearaid.arrays import Audio
from hearaid.methods.base import Method, Monitor, Setup
from hearaid.methods.registry import make_method, method_for
from hearaid.settings.presets import changed
from hearaid.settings.schema import Settings


class Teacher:
    def __init__(self, settings: Settings, layout: Layout) -> None:
        # The chain applies Strength, so that it acts at once. And a pause must not come back as unprocessed noise.
        self._settings, self._layout = changed(settings, strength=1.0, auto={"cautious": False}), layout
        self._method: Method | None = None
        self._channels: list[int] = []
        self._noise: Audio | None = None
        self.report: dict[str, Any] = {}

    def estimate(self, window: Audio, fresh: int, noise: Audio | None, channels: list[int]) -> Audio:
        """The talker at both ears in `window`, whose last `fresh` samples have not been seen before.

        `noise` holds `channels` alone.
        """
        overlap = len(window) - fresh
        if self._method is None or channels != self._channels or noise is not self._noise:
            name = method_for(self._settings.method, len(channels), noise is not None)
            self._method = make_method(Setup(changed(self._settings, method=name), self._layout.keep(channels), noise))
            self._channels, self._noise, overlap = channels, noise, 0
            self.report = {"method": name}
        estimate = self._method.process(np.ascontiguousarray(window[:, channels]), Monitor(), overlap)
        self.report |= {key: estimate.report[key] for key in ("path", "why") if key in estimate.report}
        return estimate.audio
