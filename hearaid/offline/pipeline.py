"""A whole recording through its method, a piece at a time, in constant memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hearaid.array.gaps import filled, find_gaps
from hearaid.arrays import RATE, Audio
from hearaid.audio.source import select
from hearaid.methods.base import Estimate, Method, Monitor, Setup
from hearaid.methods.registry import declared, make_method, method_for
from hearaid.offline.finishing import at_length, guarded, with_high_band
from hearaid.offline.job import Job
from hearaid.offline.pieces import OVERLAP, JoinedViews, cross_faded, cut, joined_reports
from hearaid.offline.preparation import prepare

_SHORTEST_SECONDS = 0.25
_LONGEST_GAP = 0.4
"""A channel that misses more of a piece than this is left out of it."""


class Pipeline:
    """Making it runs the array steps. Exhaust `blocks`; then the report, views and outputs are complete."""

    def __init__(self, job: Job, monitor: Monitor) -> None:
        self._monitor = monitor
        self._prepared = prepare(job, lambda: monitor.progress(0.0))
        self.job = self._prepared.job
        """With the layout and the polarity that the sound showed."""
        self._warnings = self._prepared.warnings
        self._reports: list[tuple[int, dict[str, Any]]] = []
        self._absences: dict[int, list[float]] = {}
        self._channels = self._prepared.channels
        self._declaration = declared(job.settings.method)
        if self._declaration.fixed_channels and len(self._channels) < len(job.layout):
            self._warnings.append(f"{job.settings.method} takes no layout, so it was still given every channel.")
        self._method = self._make_method()
        self._continues = False
        self.ears = self._ears()
        """The recording's channels that serve the left and right ear."""
        self.views = JoinedViews(job.seconds)
        self.outputs: list[Audio] = []
        """The separated sources of the first piece, at 16 kHz."""

    def blocks(self) -> Iterator[Audio]:
        """The talker in stereo at the recording's rate. The monitor's `iteration` sees the first piece only."""
        return cross_faded(self._pieces(), self.job.mixture.rate)

    def report(self) -> dict[str, Any]:
        job, names = self.job, [microphone.name for microphone in self.job.layout.microphones]
        facts = {
            "method": str(job.settings.method),
            "rate": job.mixture.rate,
            "channels": job.mixture.channels,
            "seconds": job.seconds,
            "layout": job.layout.name,
            "microphones": names,
            "used": [names[channel] for channel in self._prepared.channels],
            "ears": [names[channel] for channel in self.ears],
            "calibration": self._prepared.noise is not None,
            "pieces": len(self._reports),
            **self._prepared.report(),
        }
        if job.noise_span:
            facts["noise_spans"] = [list(job.noise_span)]
        notes = job.mixture.notes + (() if job.noise is None else job.noise.notes)
        absences = [
            f"Left out {names[channel]} (channel {channel + 1}) where it is silent, from {start:.0f} to {end:.0f} s."
            for channel, (start, end) in self._absences.items()
        ]
        said = [warning for _, report in self._reports for warning in report.get("warnings", ())]
        facts["warnings"] = list(dict.fromkeys([*notes, *self._warnings, *absences, *said]))
        return facts | {key: value for key, value in joined_reports(self._reports).items() if key not in facts}

    def _ears(self) -> list[int]:
        return [self._channels[ear] for ear in self.job.layout.keep(self._channels).ears]

    def _given(self) -> list[int]:
        """The channels that the method gets."""
        return list(range(len(self.job.layout))) if self._declaration.fixed_channels else self._channels

    def _make_method(self) -> Method:
        noise = None if self._prepared.noise is None else select(self._prepared.noise, self._given())
        return make_method(Setup(self.job.settings, self.job.layout.keep(self._given()), noise))

    def _pieces(self) -> Iterator[Audio]:
        job, monitor = self.job, self._monitor
        spans = cut(job.seconds, self._method.piece_seconds)
        for index, (start, end) in enumerate(spans):

            def progress(fraction: float, index: int = index) -> None:
                monitor.progress((index + fraction) / len(spans))

            progress(0)
            mixture = self._prepared.mixture[start * RATE : None if end == job.seconds else int(end) * RATE]
            if job.settings.array.check_health:
                mixture = self._around_gaps(mixture, start, end)
            estimate = self._estimate(mixture, Monitor(progress, None if index else monitor.iteration, monitor.views))
            self._reports.append((start, estimate.report))
            self.views.add(estimate.views, start, end)
            heard = select(mixture, self._ears())
            if not index:
                self.outputs = [self._safe(output, heard) for output in estimate.outputs]
            yield self._finished(self._safe(estimate.audio, heard), start, end)

    def _around_gaps(self, mixture: Audio, start: float, end: float) -> Audio:
        """Leave out the channels that miss much of this piece, and fill the gaps of the rest."""
        fit, gaps = self._prepared.channels, find_gaps(mixture)
        present = [channel for channel in fit if gaps[:, channel].sum() <= _LONGEST_GAP * len(gaps)] or fit
        for channel in sorted({*fit} - {*present}):
            self._absences.setdefault(channel, [start, end])[1] = end
        if present != self._channels:
            self._channels, self._continues = present, False
            self._method = self._make_method()
        if gaps[:, present].any():
            mixture = mixture.copy()
            mixture[:, present] = filled(mixture[:, present], gaps[:, present])
        return mixture

    def _estimate(self, mixture: Audio, monitor: Monitor) -> Estimate:
        used = select(mixture, self._given())
        if len(used) < _SHORTEST_SECONDS * RATE:
            self._warnings.append(f"Under {_SHORTEST_SECONDS} s is too short to learn from; the sound is unchanged.")
        elif used.max() > used.min():
            overlap, self._continues = self._continues * OVERLAP * RATE, True
            estimate, asked = self._method.process(used, monitor, overlap), self.job.settings.method
            if (ran := method_for(asked, len(self._channels))) != asked:
                estimate.report |= {"path": ran, "why": "There is only one usable microphone."}
            return estimate
        elif len(mixture) == self._prepared.mixture.samples:
            self._warnings.append("The recording is silent.")
        self._continues = False
        return Estimate(select(mixture, self._ears()))

    def _safe(self, audio: Audio, heard: Audio) -> Audio:
        if np.isfinite(audio).all():
            return guarded(audio, heard)
        self._warnings.append("The method failed on part of the recording, which was left as the ears heard it.")
        return heard

    def _finished(self, audio: Audio, start: int, end: float) -> Audio:
        source = self.job.mixture
        first, last = start * source.rate, round(end * source.rate)
        if source.rate > RATE and self._declaration.high_band:
            return with_high_band(audio, select(source.read(first, last), self._ears()), source.rate)
        return at_length(audio, source.rate, last - first)
