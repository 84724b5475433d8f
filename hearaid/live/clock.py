"""Live listening on a simulated clock: the same chain and learner in one thread, so that a run repeats exactly."""

from collections import deque
from typing import Any

import numpy as np

from hearaid.array.layout import Layout
from hearaid.arrays import RATE, Audio
from hearaid.dsp.streaming import Resampler
from hearaid.errors import InputError
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.levels import Levels, file_levels
from hearaid.live.chain.attenuation import SPAN, attenuation_db
from hearaid.live.chain.chain import RESAMPLING, Chain
from hearaid.live.chain.direct import direct_for
from hearaid.live.chain.remote import NOTICE, PhoneFeed
from hearaid.live.chain.snapshot import CORE_DELAY, Passage, Snapshot
from hearaid.live.learner.block_online import PUBLISHED_WINDOW
from hearaid.live.learner.calibration import check_calibration
from hearaid.live.learner.learner import Learner
from hearaid.settings.schema import Settings

LONGEST_PHONE_DELAY_MS = 2000
_BLOCK = 256
"""The frames between two looks at the clock."""
_TRACKER_DELAY = 256
"""The samples that `auto`'s learner is taken to need."""


class SimulatedClock:
    def __init__(
        self,
        rate: int,
        layout: Layout,
        settings: Settings,
        noise: Audio | None,
        audiogram: Audiogram | None = None,
        levels: Levels | None = None,
        phone_delay_ms: float | None = None,
    ) -> None:
        """With `phone_delay_ms` the phone's channels arrive that late, and NaN in them stands for lost packets."""
        phones = layout.channels("phone") if phone_delay_ms is not None else []
        if phone_delay_ms is not None and not 0 <= phone_delay_ms <= LONGEST_PHONE_DELAY_MS:
            raise InputError(
                f"The phone's delay must be from 0 to {LONGEST_PHONE_DELAY_MS} ms, not {phone_delay_ms:g}."
            )
        if phone_delay_ms is not None and len(phones) in (0, len(layout)):
            raise InputError(
                f"A phone delay needs both phone and other channels, which the layout {layout.name} lacks."
            )
        self._wired = [channel for channel in range(len(layout)) if channel not in phones]
        self._phones, self._rate = phones, rate
        layout = layout.keep(self._wired + phones)
        self._lateness = round((phone_delay_ms or 0) * RATE / 1000)
        self._feed = None
        if phones and settings.live.remote_microphone:
            wait = max(settings.live.remote_delay_ms * RATE // 1000, self._lateness + NOTICE)
            self._feed = PhoneFeed(np.full((4 * wait + RATE, len(phones)), np.nan, np.float32), wait)
        heard = layout if self._feed else layout.keep(range(len(self._wired)))
        self._phone_resampler = Resampler(rate, RATE, len(phones), RESAMPLING) if phones and rate != RATE else None
        if noise is not None:
            noise = as_heard(noise[:, self._wired + phones], rate)
        direct = direct_for(settings, heard, noise, realtime=False)
        self.chain = Chain(
            rate,
            heard,
            settings,
            audiogram,
            levels or file_levels(),
            latency=_BLOCK,
            fade_in=False,
            phone=self._feed,
            direct=direct,
        )
        self.chain.start_at(0)
        self.delay = self.chain.delay
        self._problems = [] if noise is None else check_calibration(noise, layout)
        self.learner = Learner(settings, layout, noise, late=len(phones), remote=self._feed is not None)
        self.chain.offer(self.learner.first())
        self._charge = _TRACKER_DELAY if self.learner.tracked else round(settings.live.learner_delay_seconds * RATE)
        self._ring = np.zeros((PUBLISHED_WINDOW + 2 * RATE, len(layout)), np.float32)
        self._enhanced, self._ears = np.zeros((SPAN, 2), np.float32), layout.ears
        self._frames = self._samples = self._updates = 0
        self._due = self.learner.period
        self._coming: deque[tuple[int, Snapshot | Passage]] = deque()

    @property
    def report(self) -> dict[str, Any]:
        last = np.arange(max(self._samples - SPAN, 0), self._samples)
        return self.learner.report | {
            "delay_samples": self.delay,
            "delay_ms": 1000 * self.delay / self._rate,
            "filters": self._updates,
            "attenuation_db": attenuation_db(
                self._ring[(last + CORE_DELAY - self.chain.lag) % len(self._ring)][:, self._ears],
                self._enhanced[last % SPAN],
            ),
            "warnings": [problem.message for problem in self._problems],
        }

    def process(self, block: Audio) -> Audio:
        """The next stretch of output. How the input is cut into blocks makes no difference."""
        out = np.empty((len(block), 2), np.float32)
        start = 0
        while start < len(block):
            stop = min(len(block), start + _BLOCK - self._frames % _BLOCK)
            out[start:stop] = self._play(block[start:stop])
            self._frames += stop - start
            if self._frames % _BLOCK == 0:
                self._tick()
            start = stop
        return out

    def _play(self, block: Audio) -> Audio:
        if self._phones:
            phone = np.ascontiguousarray(block[:, self._phones], np.float32)
            phone = self._phone_resampler.process(phone) if self._phone_resampler else phone
            samples = self._samples + np.arange(len(phone))
            self._ring[samples % len(self._ring), len(self._wired) :] = phone
            if self._feed:
                self._feed.ring[samples % len(self._feed.ring)] = phone
            block = block[:, self._wired]
        out = self.chain.process(block)
        rows = self._samples + np.arange(len(self.chain.heard))
        self._enhanced[rows % SPAN] = self.chain.enhanced
        self._ring[rows % len(self._ring), : len(self._wired)] = self.chain.heard
        self._samples += len(rows)
        return out

    def _read(self, start: int, stop: int) -> Audio:
        sound = self._ring[np.arange(start, stop) % len(self._ring)]
        sound[max(0, self._samples - self._lateness - start) :, len(self._wired) :] = np.nan
        return sound

    def _tick(self) -> None:
        now = self._samples
        if now >= self._due:
            self._due += self.learner.period
            if snapshot := self.learner.update(self._read, now):
                self._coming.append((now + self._charge, snapshot))
        while self._coming and self._coming[0][0] <= now:
            self._updates += self.chain.offer(self._coming.popleft()[1])


def as_heard(audio: Audio, rate: int) -> Audio:
    """At 16 kHz through the chain's own short filter, as a live calibration is."""
    audio = np.ascontiguousarray(audio, np.float32)
    if rate == RATE:
        return audio
    resampler = Resampler(rate, RATE, audio.shape[1], RESAMPLING)
    return np.concatenate([resampler.process(audio[at : at + _BLOCK]).copy() for at in range(0, len(audio), _BLOCK)])
