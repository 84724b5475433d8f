"""The array steps before every method: health, polarity, the phone's alignment and the check of the layout."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from hearaid.array.alignment import SHORTEST, Alignment, align, align_calibration
from hearaid.array.gaps import without_gaps
from hearaid.array.geometry import LayoutMismatch, layout_mismatch
from hearaid.array.health import Coherence, Fault, fault, find_broken, find_disconnected, sound_channels
from hearaid.array.layouts import array_layout
from hearaid.array.polarity import find_reversed, reversal_line, reversed_channels
from hearaid.arrays import RATE, Audio
from hearaid.audio.resampled import at_rate
from hearaid.audio.source import Channels, Excerpt, Scaled, Source, Stacked
from hearaid.errors import InputError
from hearaid.methods.registry import declared
from hearaid.offline.job import Job, ears_length, shortest_calibration

_MAX_LAG = round(2.25 * RATE)
_MAX_LAG_OF_A_FILE = 30 * RATE
"""A phone that makes its own file is started by hand."""
_LONGEST_CALIBRATION_SECONDS = 20
"""Of a longer one the end is kept, which is nearest in time to what follows."""
_SURVEY_SECONDS = 12
_CALIBRATION_COVER = 0.3
"""With less of the calibration left than this, the ears' whole calibration is worth more than the phone."""


class _Aligned(Source):
    """A recording at 16 kHz whose phone channels are read on the ears' clock."""

    def __init__(self, mixture: Source, phone: Source, channels: list[int], alignment: Alignment) -> None:
        self._rest = [channel for channel in range(mixture.channels) if channel not in channels]
        self._ears, self._phone = _part(mixture, self._rest), phone
        self._channels, self._alignment = channels, alignment
        self.rate, self.channels, self.samples = RATE, mixture.channels, self._ears.samples

    def _read(self, start: int, stop: int) -> Audio:
        audio = np.empty((stop - start, self.channels), np.float32)
        audio[:, self._rest] = self._ears.read(start, stop)
        audio[:, self._channels] = self._alignment.read(self._phone.read, start, stop)
        return audio


class Preparation:
    def __init__(self, job: Job, heartbeat: Callable[[], None]) -> None:
        self.job = job
        self._faults: list[Fault] = []
        self._reversed: list[int] = []
        self.notes: list[str] = []
        self.mismatch: LayoutMismatch | None = None
        self._alignment: Alignment | None = None
        self._unmatched: list[int] = []
        recording = Excerpt(job.mixture, 0, job.samples)
        self.mixture: Source = at_rate(recording, RATE)
        """Every channel at 16 kHz, on the ears' clock."""
        self.noise = self._calibration()
        """Likewise."""
        self._check_lengths()
        if job.settings.array.check_health:
            self._check_health(recording)
        if job.settings.array.align_phone:
            self._align(recording, heartbeat)
        self._compare_channels()
        self._settle_calibration()

    @property
    def channels(self) -> list[int]:
        """Those fit to use."""
        return sound_channels(self.job.layout, self._faults)

    @property
    def warnings(self) -> list[str]:
        return [*map(str, self._faults), *self.notes]

    def report(self) -> dict[str, Any]:
        left_out = [{"channel": one.channel + 1, "name": one.name, "fault": one.kind} for one in self._faults]
        names = [microphone.name for microphone in self.job.layout.microphones]
        found = {"left_out": left_out, "reversed": [{"channel": one + 1, "name": names[one]} for one in self._reversed]}
        if self._alignment is None:
            return found | {"phone": None}
        first, last = (float(self._alignment.clock.lag(time)) for time in (0, self.mixture.samples))
        phone = {
            "wired": self._alignment.wired,
            "delay_ms": round(1000 * first / RATE, 2),
            "drift_ppm": round(1e6 * (last - first) / self.mixture.samples, 2),
            "gain_db": round(self._alignment.gain_db, 1),
        }
        return found | {"phone": phone}

    def _leave_out(self, faults: list[Fault]) -> None:
        for one in faults:
            if one.channel in self.channels and len(self.channels) > 1:
                self._faults.append(one)

    def _phone(self) -> list[int]:
        return [channel for channel in self.job.layout.channels("phone") if channel in self.channels]

    def _calibration(self) -> Audio | None:
        noise = self.job.noise
        if noise is None:
            return None
        end = round(ears_length(noise, self.job.layout) / noise.rate * RATE)
        return at_rate(noise, RATE).read(max(end - _LONGEST_CALIBRATION_SECONDS * RATE, 0), end)

    def _check_health(self, recording: Source) -> None:
        job = self.job
        self._leave_out(find_broken(_survey(recording), job.layout))
        for one in [] if job.noise is None else find_broken(_survey(job.noise), job.layout):
            # A late phone's share of the calibration may yet be found in the recording.
            if not (one.kind == "dead" and one.channel in self._phone()):
                self._leave_out([replace(one, detail=f"in the calibration {one.detail}")])

    def _check_lengths(self) -> None:
        job, first = self.job, 0
        for part in job.mixture.parts if isinstance(job.mixture, Stacked) else ():
            if part.paths and job.layout.microphones[first].side != "phone" and abs(part.seconds - job.seconds) > 0.05:
                self.notes.append(
                    f"{part.paths[0].name} lasts {part.seconds:.2f} s, not {job.seconds:.2f} s. It was taken to start"
                    " with the others, since the layout does not call it a phone."
                )
            first += part.channels

    def _align(self, recording: Source, heartbeat: Callable[[], None]) -> None:
        job, channels = self.job, self._phone()
        worn = [channel for channel in self.channels if channel not in channels]
        if not channels or not worn or self.mixture.samples < SHORTEST:
            return
        ears, phone = _part(recording, worn), _part(job.mixture, channels)
        own_file = len(job.mixture.paths) > 1
        max_lag = _MAX_LAG_OF_A_FILE if own_file else _MAX_LAG
        self._alignment = alignment = align(ears, phone, max_lag, heartbeat)
        if alignment is None:
            self._unmatched = channels
            return
        if not alignment.wired:
            self.mixture = _Aligned(recording, phone, channels, alignment)
        if job.noise is None or self.noise is None or alignment.wired:
            return
        noise_phone = _part(job.noise, channels)
        aligned = align_calibration(alignment, ears, phone, self.noise[:, worn], noise_phone, max_lag)
        self.noise = self.noise.copy()
        if aligned is not None:
            self.noise[:, channels] = aligned
        elif declared(job.settings.method).phase:
            detail = "its calibration cannot be matched to the recording"
            self._leave_out([fault(job.layout, channel, "out of step", detail) for channel in channels])
        else:
            self.noise[:, channels] *= 10 ** (-alignment.gain_db / 20)

    def _compare_channels(self) -> None:
        job, channels = self.job, self.channels
        coherence = Coherence(_survey(Channels(self.mixture, channels)))
        if self._unmatched and coherence.frames >= 30:
            phone = np.isin(channels, self._unmatched)
            if not coherence.related()[np.ix_(phone, ~phone)].any():
                detail = "its sound was not found in the ears' recording"
                self._leave_out([fault(job.layout, channel, "out of step", detail) for channel in self._unmatched])
        if job.settings.array.check_health:
            spared = [] if job.settings.array.align_phone else self._phone()
            faults = find_disconnected(coherence, job.layout, channels)
            self._leave_out([one for one in faults if one.channel not in spared])
            self._undo_reversals([channels[index] for index in reversed_channels(coherence)])
        self.mismatch = layout_mismatch(coherence, job.layout, channels, self.channels)

    def _undo_reversals(self, channels: list[int]) -> None:
        job = self.job
        signs = np.ones(len(job.layout), np.float32)
        if channels:
            signs[channels] = -1
            self.job, self.mixture = replace(job, mixture=Scaled(job.mixture, signs)), Scaled(self.mixture, signs)
            self._reversed = channels
            self.notes += [reversal_line(job.layout, channel) for channel in channels]
        if self.noise is not None:
            # The wiring may have changed since the calibration.
            self.noise = self.noise * signs
            changed = [self.channels[index] for index in find_reversed(self.noise[:, self.channels], RATE)]
            self.noise[:, changed] *= -1
            self.notes += [
                reversal_line(job.layout, one, " in the calibration") for one in changed if one not in channels
            ]

    def _settle_calibration(self) -> None:
        job = self.job
        if job.noise_span:
            start, end = job.noise_span
            start = max(start, end - _LONGEST_CALIBRATION_SECONDS)
            self.noise = self.mixture.read(round(RATE * start), round(RATE * end))
        if self.noise is None:
            return
        if not self.noise.any():
            if declared(job.settings.method).calibration:
                raise InputError(f"The calibration is silent, and {job.settings.method} needs the sound of the noise.")
            self.noise = None
            self.notes.append("The calibration is silent, so it was not used.")
        elif job.settings.array.check_health:
            self.noise = self._covered(self.noise)

    def _covered(self, noise: Audio) -> Audio:
        """The part of the calibration in which every channel in use is there."""
        least = max(_CALIBRATION_COVER * min(len(noise), 2 * RATE), RATE * shortest_calibration(len(self.channels)))
        whole = without_gaps(noise, self.channels)
        worn = [channel for channel in self.channels if channel not in self._phone()]
        if len(whole) < least and worn and len(without_gaps(noise, worn)) > len(whole):
            detail = "it missed most of the calibration"
            self._leave_out([fault(self.job.layout, channel, "out of step", detail) for channel in self._phone()])
            whole = without_gaps(noise, worn)
        return whole if len(whole) >= least else noise


def prepare(job: Job, heartbeat: Callable[[], None]) -> Preparation:
    """A layout that the sound contradicts gives way, unless the user chose it."""
    prepared = Preparation(job, heartbeat)
    if mismatch := prepared.mismatch:
        if job.layout_assumed and mismatch.certain:
            prepared = Preparation(replace(job, layout=array_layout(len(job.layout))), heartbeat)
            prepared.notes.append(f"{mismatch.line} The layout array was used instead.")
        else:
            prepared.notes.append(mismatch.line)
    return prepared


def _part(source: Source, channels: list[int]) -> Source:
    return at_rate(Channels(source, channels), RATE)


def _survey(source: Source) -> Audio:
    """All of a short recording, or seconds from all over a long one."""
    if source.seconds <= _SURVEY_SECONDS:
        return source.read()
    starts = np.linspace(0, source.samples - source.rate, _SURVEY_SECONDS).astype(int).tolist()
    return np.vstack([source.read(start, start + source.rate) for start in starts])
