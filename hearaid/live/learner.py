"""From the sound heard so far to the chain's next filter."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from hearaid.array.health import find_faults, sound_channels
from hearaid.array.layout import Layout
from hearaid.array.polarity import find_reversed, reversal_line
from hearaid.array.rigidity import phase_holds
from hearaid.arrays import RATE, Audio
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
_PHONE_PRESENT = 0.7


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
        self._usable = list(range(len(layout)))
        self._fixed = self._usable
        """The usable channels that keep their phase."""
        self._signs = np.ones(len(layout), np.float32)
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
            self._check(self._noise)
        if not self._rebuild():
            for beamformer in self.beamformers:
                beamformer.calibrate(self._calibration(sorted(beamformer.channels)))

    def _calibration(self, channels: list[int]) -> Audio | None:
        return None if self._noise is None else (self._noise * self._signs)[:, channels]

    def _check(self, sound: Audio) -> None:
        """Find which microphones are fit to use, which are reversed, and which move."""
        present = np.isfinite(sound).all(axis=1)
        count = len(self._layout) if present.mean() > _PHONE_PRESENT else self._wired
        sound = sound[present if count > self._wired else slice(None), :count]
        sound, layout = sound[sound.any(axis=1)], self._layout.keep(range(count))
        if len(sound) < RATE // 2:
            return
        checking = self._settings.array.check_health
        faults = find_faults(sound, RATE, layout) if checking else []
        usable = sound_channels(layout, faults)
        if not usable or usable[0] >= self._wired:
            return
        wired = [channel for channel in usable if channel < self._wired]
        late = [channel for channel in range(self._wired, len(self._layout)) if channel in usable or channel >= count]
        signs = self._signs
        if checking and (turned := find_reversed((sound * signs[:count])[:, wired], RATE)):
            signs[np.take(wired, turned)] *= -1
            self.beamformers = []
        rigid = phase_holds((sound * signs[:count])[:, wired], layout.keep(wired))
        ears = sorted({wired[ear] for ear in layout.keep(wired).ears})
        self._usable, self._fixed = wired + late, wired + late if rigid else ears
        self.report["left_out"] = [str(fault) for fault in faults]
        self.report["left_out"] += [reversal_line(layout, channel) for channel in np.flatnonzero(signs < 0).tolist()]

    def _rebuild(self) -> bool:
        """Make beamformers for the microphones that are now fit to use, unless the present ones are for those."""
        wired = [channel for channel in self._fixed if channel < self._wired]
        played = [channel for channel in self._fixed if channel < len(self._played)]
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
        snapshot = replace(wired.snapshot(), reversed=self._reversed)
        if whole is wired or not whole.tracker.noise.frames:
            return snapshot
        return replace(whole.snapshot(), reversed=self._reversed, without_phone=snapshot)

    @property
    def _reversed(self) -> tuple[int, ...]:
        return tuple(np.flatnonzero(self._signs < 0).tolist())

    def update(self, read: Reader, end: int, since: int = 0) -> Snapshot | None:
        """Learn from the sound between the samples `since` and `end`. None means that the last filter plays on."""
        if end - max(self._checked, since) >= _CHECK_EVERY:
            self._checked = end
            self._check(read(max(end - _CHECKED, since), end))
            self._rebuild()
        learned = False
        for index, beamformer in enumerate(self.beamformers):
            start = max(self._heard[index] or 0, end - _LONGEST_BACKLOG, since)
            sound = (read(start, end) * self._signs)[:, : len(self._played)]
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
        self._taught, recent = end, read(max(end - teacher.window, since), end) * self._signs
        present = np.isfinite(recent).all(axis=1)
        channels = [each for each in self._usable if each < self._wired or present.mean() > _PHONE_PRESENT]
        noise = self._calibration(list(range(len(self._layout))))
        snapshot = teacher.update(recent, end, channels, self._fixed, self._wired, noise)
        self.report |= teacher.report | {"phone_used": channels[-1] >= self._wired}
        return snapshot and replace(snapshot, reversed=self._reversed)
