"""From the sound heard so far to the chain's next filter."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from hearaid.array.layout import Layout
from hearaid.arrays import RATE, Audio
from hearaid.live.chain.beamformer import PERIOD, Beamformer
from hearaid.live.chain.snapshot import Passage, Snapshot
from hearaid.live.learner.array_check import PHONE_PRESENT, ArrayCheck
from hearaid.live.learner.block_online import SHORTEST, BlockOnline, Publisher, Wiring
from hearaid.methods.adapters import resolved
from hearaid.methods.registry import BUILT_IN, declared, method_for
from hearaid.settings.schema import Settings

Reader = Callable[[int, int], Audio]
"""The sound at 16 kHz from one sample to another, with NaN where a late phone's is missing."""

_CHECK_EVERY, _CHECKED = RATE, 2 * RATE
_LONGEST_BACKLOG = RATE // 2
"""Older sound is skipped by a learner that has fallen behind, and a phone that is later is not waited for."""
_LONGEST_CALIBRATION = 10 * RATE
_LEAST_TALK = 0.2
"""The share of the time that someone must hold the floor to count as talking."""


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
        self._checked = self._ran = 0
        self._heard: list[int | None] = [None, None]
        self.beamformers: list[Beamformer] = []
        """For the wired microphones, and then for those with a remote phone."""
        self._online: BlockOnline | None = None
        self.report: dict[str, Any] = {"left_out": []}
        self._wiring: Wiring | None = None
        self.tracked = False
        self._talk = np.zeros(3)
        """Since the block-online method last ran: the frames, those of a partner, and those of the wearer."""
        self.calibrate(noise)
        self._choose()

    def configure(self, settings: Settings) -> None:
        """Strength and the fitting are the chain's, so changing them resets nothing."""
        before, self._settings = self._settings, settings
        if (settings.direction, settings.talkers) != (before.direction, before.talkers):
            for beamformer in self.beamformers:
                beamformer.tracker.configure(settings)
        if before.model_copy(update={"strength": settings.strength, "fitting": settings.fitting}) != settings:
            self._choose()

    def _choose(self) -> None:
        """Find how the method plays: by the tracker's beamformer, block-online, or by itself in the chain."""
        settings, tracked = self._settings, self.tracked
        declaration = declared(settings.method)
        self._causal = declaration.block is not None
        self.tracked = resolved(declaration.live) is Beamformer and not settings.live.as_published
        self._talker_found = False
        self._online, self._stale = None, tracked or settings.method != self.report.get("method")
        waits = settings.live.as_published and not self._causal
        self._taken = len(self._layout if waits else self._played)
        """How many of the layout's channels the method may have."""
        self.report |= {"method": str(settings.method), "phone_wanted": self._taken > self._wired}

    def calibrate(self, noise: Audio | None) -> None:
        self._noise = None if noise is None else noise[-_LONGEST_CALIBRATION:]
        self._online = None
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
            self.beamformers, self._online = [], None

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
        self._stale = False
        if self.tracked:
            return self._snapshot()
        wired = [channel for channel in self._array.usable if channel < self._wired]
        left, right = (wired[ear] for ear in self._layout.keep(wired).ears)
        return replace(
            Snapshot.transparent(self._played, [left, right]), ears=(left, right), reversed=self._array.reversed
        )

    def _snapshot(self) -> Snapshot:
        wired, whole = self.beamformers[0], self.beamformers[-1]
        snapshot = replace(wired.snapshot(), reversed=self._array.reversed)
        if whole is wired or not whole.tracker.noise.frames:
            return snapshot
        return replace(whole.snapshot(), reversed=self._array.reversed, without_phone=snapshot)

    def update(self, read: Reader, end: int, since: int = 0) -> Snapshot | Passage | None:
        """Learn from the sound between the samples `since` and `end`. None means that the last filter plays on."""
        if end - max(self._checked, since) >= _CHECK_EVERY:
            self._checked = end
            self._check(read(max(end - _CHECKED, since), end))
            self._rebuild()
        if self._stale and not self.tracked:
            return self.first()
        if self.tracked:
            return self._snapshot() if self._track(read, end, since) else None
        if self._causal:
            self.report["phone_used"] = len(self._played) > self._wired
            return None
        if self._online is None or self._online.needs_talker:
            self._track(read, end, since)
        return self._run_online(read, end, since)

    def _track(self, read: Reader, end: int, since: int) -> bool:
        learned = False
        for index, beamformer in enumerate(self.beamformers[: None if self.tracked else 1]):
            start = max(self._heard[index] or 0, end - _LONGEST_BACKLOG, since)
            sound = (read(start, end) * self._array.signs)[:, : len(self._played)]
            # What a late phone has not delivered yet is left for the next update.
            arrived = np.flatnonzero(np.isfinite(sound[:, beamformer.channels]).all(axis=1))
            if len(arrived):
                self._heard[index] = start + int(arrived[-1]) + 1
                learned |= beamformer.hear(sound[: arrived[-1] + 1])
        if track := self.beamformers[0].track:
            state = "own voice" if track.wearer[-1] > 0.5 else "talker" if track.talking[-1] > 0.5 else "pause"
            self.report["state"] = state
            self._talk += len(track.talking), track.talking.sum(), track.wearer.sum()
        if self.tracked:
            self.report["phone_used"] = len(self.beamformers) > 1
        return learned

    def _run_online(self, read: Reader, end: int, since: int) -> Snapshot | Passage | None:
        if end - max(self._ran, since) < (self._online.period if self._online else SHORTEST):
            return None
        self._ran, (frames, partner, wearer), self._talk = end, self._talk, np.zeros(3)
        online = self._online_for(read(max(end - _CHECKED, since), end))
        # The tracker needs two microphones that keep their phase to know anything.
        known = online.needs_talker and len(self.beamformers[0].channels) > 1 and self._array.rigid
        if known and (partner < _LEAST_TALK * frames or wearer > _LEAST_TALK * frames):
            # A method from outside may need no talker, and its faults must show, so it does not wait for the first.
            if self._talker_found or self._settings.method in BUILT_IN:
                return None
            known = False
        self._talker_found |= known
        recent = read(max(end - online.window, since), end) * self._array.signs
        made = online.update(recent, end, self.beamformers[0].tracker.aim.degrees if known else None)
        if not isinstance(made, Snapshot):
            return made
        turned = self._array.reversed
        return replace(
            made, reversed=turned, without_phone=made.without_phone and replace(made.without_phone, reversed=turned)
        )

    def _online_for(self, recent: Audio) -> BlockOnline:
        """The present one, unless the microphones that it should have are no longer the same."""
        settings, declaration = self._settings, declared(self._settings.method)
        noise = self._calibration(list(range(len(self._layout))))
        count = self._taken
        sounds = [recent] if noise is None else [recent, noise]
        if any(np.isfinite(sound).all(axis=1).mean() < PHONE_PRESENT for sound in sounds):
            count = self._wired
        given = [channel for channel in range(count) if declaration.fixed_channels or channel in self._array.usable]
        wiring = Wiring(given, self._array.fixed, self._wired, len(self._played))
        if self._online is None or wiring != self._wiring:
            if noise is not None:
                noise = noise[np.isfinite(noise[:, given]).all(axis=1)][:, given]
                noise = noise if len(noise) >= SHORTEST else None
            name = method_for(settings.method, len(given), noise is not None)
            kind = Publisher if settings.live.as_published else resolved(declared(name).live) or BlockOnline
            self._online = kind(settings.model_copy(update={"method": name}), self._layout, wiring, noise)
            self._wiring = wiring
            self.report["method"] = str(name)
        self.report["phone_used"] = given[-1] >= self._wired
        return self._online
