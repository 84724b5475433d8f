"""From the sound heard so far to the chain's next filter."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from hearaid.array.layout import Layout
from hearaid.arrays import RATE, Audio
from hearaid.live.array_check import PHONE_PRESENT, ArrayCheck
from hearaid.live.beamformer import PERIOD, Beamformer
from hearaid.live.snapshot import Snapshot
from hearaid.live.teacher import Teacher
from hearaid.settings.schema import Settings

Reader = Callable[[int, int], Audio]
"""The sound at 16 kHz from one sample to another, with NaN where a late phone's is missing."""

_CHECK_EVERY, _CHECKED = RATE, 2 * RATE
_LONGEST_BACKLOG = RATE // 2
"""Older sound is skipped by a learner that has fallen behind, and a phone that is later is not waited for."""
_LONGEST_CALIBRATION = 10 * RATE


class Learner:
    period = PERIOD
    """How many samples should pass between updates."""

    def __init__(
        self, settings: Settings, layout: Layout, noise: Audio | None, late: int = 0, remote: bool = False
    ) -> None:
        """The layout's last `late` channels are a phone's, which the chain hears only as a `remote` microphone."""
        self._layout, self._wired = layout, len(layout) - late
        self._played = layout if remote else layout.keep(range(self._wired))
        self._settings = settings
        self._array = ArrayCheck(layout, self._wired)
        self._checked = self._taught = 0
        self._heard: list[int | None] = [None, None]
        self.beamformers: list[Beamformer] = []
        """For the wired microphones, and then for those with a remote phone."""
        self._teacher: Teacher | None = None
        self.report: dict[str, Any] = {"left_out": []}
        self.calibrate(noise)
        self.configure(settings)

    def configure(self, settings: Settings) -> None:
        """Strength and the fitting are the chain's, so changing them resets nothing."""
        before, self._settings = self._settings, settings
        if (settings.direction, settings.talkers) != (before.direction, before.talkers):
            for beamformer in self.beamformers:
                beamformer.tracker.configure(settings)
        same = before.model_copy(update={"strength": settings.strength, "fitting": settings.fitting}) == settings
        if settings.method == "auto":
            self._teacher = None
        elif not (same and self._teacher):
            self._teacher = Teacher(settings, self._layout, len(self._played))
        self.report["method"] = settings.method

    def calibrate(self, noise: Audio | None) -> None:
        self._noise = None if noise is None else noise[-_LONGEST_CALIBRATION:]
        if self._noise is not None:
            self._check(self._noise, decisive=True)
        if not self._rebuild():
            for beamformer in self.beamformers:
                beamformer.calibrate(self._calibration(sorted(beamformer.channels)))

    def _calibration(self, channels: list[int]) -> Audio | None:
        return None if self._noise is None else (self._noise * self._array.signs)[:, channels]

    def _check(self, sound: Audio, decisive: bool = False) -> None:
        turned = self._array.reversed
        self._array.check(sound, self._settings.array.check_health, decisive)
        self.report["left_out"] = self._array.lines
        if turned != self._array.reversed:
            self.beamformers = []

    def _rebuild(self) -> bool:
        """Make beamformers for the microphones that are now fit to use, unless the present ones are for those."""
        wired = [channel for channel in self._array.fixed if channel < self._wired]
        played = [channel for channel in self._array.fixed if channel < len(self._played)]
        wanted = [wired] if played == wired else [wired, played]
        if wanted == [sorted(each.channels) for each in self.beamformers]:
            return False
        self.beamformers = [Beamformer(self._played, self._settings, each, self._calibration(each)) for each in wanted]
        return True

    def first(self) -> Snapshot:
        """The filter to play until the next update: for `auto`, a beam straight ahead."""
        return Snapshot.transparent(self._played) if self._teacher else self._snapshot()

    def _snapshot(self) -> Snapshot:
        wired, whole = self.beamformers[0], self.beamformers[-1]
        snapshot = replace(wired.snapshot(), reversed=self._array.reversed)
        if whole is wired or not whole.tracker.noise.frames:
            return snapshot
        return replace(whole.snapshot(), reversed=self._array.reversed, without_phone=snapshot)

    def update(self, read: Reader, end: int, since: int = 0) -> Snapshot | None:
        """Learn from the sound between the samples `since` and `end`. None means that the last filter plays on."""
        if end - max(self._checked, since) >= _CHECK_EVERY:
            self._checked = end
            self._check(read(max(end - _CHECKED, since), end))
            self._rebuild()
        learned = False
        for index, beamformer in enumerate(self.beamformers):
            start = max(self._heard[index] or 0, end - _LONGEST_BACKLOG, since)
            sound = (read(start, end) * self._array.signs)[:, : len(self._played)]
            # What a late phone has not delivered yet is left for the next update.
            arrived = np.flatnonzero(np.isfinite(sound[:, beamformer.channels]).all(axis=1))
            if len(arrived):
                self._heard[index] = start + int(arrived[-1]) + 1
                learned |= beamformer.hear(sound[: arrived[-1] + 1])
        if track := self.beamformers[0].track:
            state = "own voice" if track.wearer[-1] > 0.5 else "talker" if track.talking[-1] > 0.5 else "pause"
            self.report |= {"state": state, "phone_used": len(self.beamformers) > 1}
        if self._teacher:
            return self._teach(self._teacher, read, end, since)
        return self._snapshot() if learned else None

    def _teach(self, teacher: Teacher, read: Reader, end: int, since: int) -> Snapshot | None:
        if end - max(self._taught, since) < teacher.period or self.report.get("state") == "own voice":
            return None
        self._taught, recent = end, read(max(end - teacher.window, since), end) * self._array.signs
        present = np.isfinite(recent).all(axis=1)
        channels = [each for each in self._array.usable if each < self._wired or present.mean() > PHONE_PRESENT]
        noise = self._calibration(list(range(len(self._layout))))
        snapshot = teacher.update(recent, end, channels, self._array.fixed, self._wired, noise)
        self.report |= teacher.report | {"phone_used": channels[-1] >= self._wired}
        return snapshot and replace(snapshot, reversed=self._array.reversed)
