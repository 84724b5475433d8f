"""`rnmf`, `rntf` and `srntf`: Bando et al. 2018, section IV-B."""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hearaid.arrays import Array, Audio
from hearaid.dsp.strength import room_gain
from hearaid.methods.base import Estimate, Monitor, Setup
from hearaid.methods.rntf.batch import Batch
from hearaid.methods.rntf.schedule import Span, schedule
from hearaid.methods.rntf.spectrogram import STFT, analyse, wiener
from hearaid.methods.rntf.stream import State, fit, primed
from hearaid.settings.rntf import RnmfSettings, RntfSettings, SrntfSettings

_WATCHED = (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000)
"""The iterations after which a monitor hears the estimate."""


@dataclass
class _Group:
    """Channels that share one speech spectrogram: all of them, or for RNMF one ear's."""

    channels: slice
    heard: list[int]
    """Those of the group's channels that are played."""
    settled: State | None
    """After the calibration and SRNTF's whole batches."""
    latest: State | None
    """After the frames that followed those, too."""


class _Parts(NamedTuple):
    """Posterior means over one piece. Speech and noise are (bins, ears, frames), and gains (channels, frames)."""

    speech: Array
    noise: Array
    gains: Array

    def take(self, batch: Batch, group: _Group, span: Span) -> None:
        frames, skip = slice(span.first_new, span.stop), span.first_new - span.start
        for whole, part in zip((self.speech, self.noise), batch.parts(group.heard), strict=True):
            whole[:, group.channels, frames] = part[:, :, skip:]
        self.gains[group.channels, frames] = batch.gains.mean(batch.bins).mean(0)[:, skip:]


class RntfMethod:
    """Runs the method that the settings name, or RNMF if they name none of the three."""

    piece_seconds = 20.0

    def __init__(self, setup: Setup) -> None:
        named = {"rntf": setup.settings.rntf, "srntf": setup.settings.srntf}
        self._settings: RnmfSettings = named.get(setup.settings.method, setup.settings.rnmf)
        self._seed = setup.settings.seed
        self._floor = room_gain(setup.settings.strength)
        self._joint = isinstance(self._settings, RntfSettings)
        ears = sorted(set(setup.layout.ears))
        self._inputs = list(range(len(setup.layout))) if self._joint else ears
        self._names = [setup.layout.microphones[channel].name for channel in self._inputs]
        self._heard = [self._inputs.index(ear) for ear in ears]
        self._stereo = [ears.index(ear) for ear in setup.layout.ears]
        self._unsettled = 0
        """How many samples at the end of the last piece no whole batch has taken in."""

        noise = None
        if setup.noise is not None and self._settings.prime:
            noise = analyse(setup.noise, self._inputs, [], self._settings.smoothing)
        groups = [(slice(None), self._heard)] if self._joint else [(slice(ear, ear + 1), [0]) for ear in self._heard]
        self._groups = []
        for channels, heard in groups:
            state = primed(noise.magnitudes[:, channels], self._settings, self._seed, noise.unit) if noise else None
            self._groups.append(_Group(channels, heard, state, state))

    def process(self, mixture: Audio, monitor: Monitor, overlap: int = 0) -> Estimate:
        spectrogram = analyse(mixture, self._inputs, self._heard, self._settings.smoothing)
        magnitudes, spectra, unit = spectrogram
        last = self._settings.iterations
        watched = [count for count in _WATCHED if count < last and monitor.iteration]
        sizes = (spectra.shape, spectra.shape, magnitudes.shape[1:])
        parts = {count: _Parts(*(np.empty(size, np.float32) for size in sizes)) for count in (*watched, last)}
        spans = self._spans(len(mixture), overlap)
        jobs = [(group, span) for group in self._groups for span in spans]

        def watch(job: int, iteration: int, batch: Batch) -> None:
            monitor.progress((job + iteration / last) / len(jobs))
            if iteration in parts:
                parts[iteration].take(batch, *jobs[job])

        for job, (group, span) in enumerate(jobs):
            frames = magnitudes[:, group.channels, span.start : span.stop]
            group.latest = fit(frames, group.settled, self._settings, self._seed, unit, partial(watch, job))[1]
            if span.settles:
                group.settled = group.latest

        for count, (speech, noise, _) in parts.items():
            audio = wiener(spectrogram, speech, noise, len(mixture), self._floor)[:, self._stereo]
            if monitor.iteration:
                monitor.iteration(count, audio)
        return Estimate(audio, self._report(parts[last]), self._views(parts[last], unit) if monitor.views else {})

    def noise_model(self) -> tuple[RnmfSettings, float, dict[int, Array]]:
        """The settings, the magnitude that counts as 1, and each channel's latest bases, (bases, bins)."""
        states = [(self._inputs[group.channels], group.latest) for group in self._groups if group.latest]
        bases = {
            channel: state.bases.mean[place, : state.used[place]]
            for channels, state in states
            for place, channel in enumerate(channels)
        }
        return self._settings, float(np.mean([state.scale for _, state in states])), bases

    def _spans(self, samples: int, overlap: int) -> list[Span]:
        frames = STFT.frames(samples)
        if not isinstance(self._settings, SrntfSettings):
            return [Span(0, frames, 0, settles=False)]
        begin = overlap - self._unsettled
        if begin < 0:  # The unsettled samples will not all come again, so what was learnt from them has to do.
            begin = overlap
            for group in self._groups:
                group.settled = group.latest
        spans = schedule(frames, round(begin / STFT.hop), self._settings.batch_frames)
        self._unsettled = samples - max([begin] + [span.stop * STFT.hop for span in spans if span.settles])
        return spans

    def _views(self, parts: _Parts, unit: float) -> dict[str, Array]:
        views = {"low_rank": parts.noise.mean(1) * unit, "sparse": parts.speech.mean(1) * unit}
        return views | {"gains": parts.gains} if self._joint else views

    def _report(self, parts: _Parts) -> dict[str, Any]:
        counts: dict[str, int] = {}
        for group in self._groups:
            if group.latest:
                counts |= dict(zip(self._names[group.channels], group.latest.used.tolist(), strict=True))
        if not self._joint:
            return {"bases_used": counts}
        # In a pause a gain only falls back to its prior, so frames count by the power of their speech.
        means = np.average(parts.gains, 1, parts.speech.sum((0, 1), dtype=float) ** 2 + 1e-300)
        return {"bases_used": counts, "speech_gains": dict(zip(self._names, means.round(3).tolist(), strict=True))}
