"""One recording, ready to be run through any variant and scored. Every table's rows are made here."""

import hashlib
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from hearaid.api import reference_for
from hearaid.audio.files import open_audio
from hearaid.audio.full_scale import output_level, safe_gain, write_result
from hearaid.audio.source import Channels, Excerpt, Scaled, Source
from hearaid.audio.spool import Spool
from hearaid.errors import InputError
from hearaid.fitting.audiogram import NO_LOSS
from hearaid.fitting.levels import FULL_SCALE_DB, file_levels
from hearaid.fitting.reader import given_audiogram
from hearaid.methods.base import Monitor
from hearaid.methods.registry import method_version
from hearaid.metrics.names import FROM_CLARITY, USUAL
from hearaid.offline.amplifying import amplified
from hearaid.offline.job import Job, as_source, check_samples, make_job
from hearaid.offline.pipeline import Pipeline
from hearaid.offline.preparation import prepare
from hearaid.scenes.contents import turn_taking_beside
from hearaid.settings.presets import load_settings, settings_for
from hearaid.settings.schema import Settings
from hearaid.threads import without_blas_threads
from hearaid.versions import code_version
from hearaid.workbench.elsewhere import aligned
from hearaid.workbench.figures import level_changes
from hearaid.workbench.recordings import Recording
from hearaid.workbench.simulated import listened
from hearaid.workbench.table import UNPROCESSED, Row
from hearaid.workbench.variants import Variant, channels_of, settings_read

Progress = Callable[[float], None]
_SHORTEST_SCORED = 0.25
_warm: set[tuple[str, bool]] = set()


@dataclass(frozen=True)
class Scoring:
    metrics: tuple[str, ...] = ()
    """By default the usual ones, and a conversation's levels."""
    skip: float = 0.0
    """The seconds at the start that are not scored."""

    def __post_init__(self) -> None:
        if not 0 <= self.skip < 1e9:
            raise InputError(f"The seconds to skip must be 0 or more, not {self.skip:g}.")


@dataclass
class Processed:
    """Stereo sound in step with the recording. It may end earlier."""

    sound: Source
    seconds: float | None = None
    warnings: list[str] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)


class Bench:
    """The recording's keywords are those of `hearaid.enhance`. Making it raises `InputError` for a bad recording."""

    def __init__(self, recording: Recording, scoring: Scoring, fit_unprocessed: bool = True) -> None:
        if recording.error:
            raise InputError(recording.error)
        given = {key: value for key, value in recording.keywords.items() if value is not None}
        self._recording, self._skip, self._fit_unprocessed = recording, scoring.skip, fit_unprocessed
        self._given = {key: given[key] for key in ("preset", *Settings.model_fields) if key in given}
        self._fitting = settings_for(**self._given).fitting
        self._loss = given_audiogram(given.get("audiogram"), given.get("listener"))
        self._full_scale_db = given.get("full_scale_db", FULL_SCALE_DB)
        self._levels = file_levels(self._full_scale_db)
        source = open_audio(recording.files)
        noise, talker = (
            as_source(given[key], source.rate, name) if key in given else None
            for key, name in (("noise", "The calibration"), ("reference", "The reference"))
        )
        plain = load_settings(array={"align_phone": False})
        self._job = make_job(plain, source, given.get("layout"), noise, given.get("noise_span"))
        for name, sound in {"The recording": source, "The calibration": noise, "The reference": talker}.items():
            if sound is not None:
                check_samples(sound, name)
        # Every row is held against the same microphones: the front ones, or their neighbours if those are broken.
        prepared = prepare(replace(self._job, noise=None, noise_span=None), lambda: None)
        self._checked, self.layout = prepared.job, prepared.job.layout
        ears = [prepared.channels[ear] for ear in self.layout.keep(prepared.channels).ears]
        self.heard = Excerpt(Channels(prepared.job.mixture, ears), 0, self._job.samples)
        self._clean = None if talker is None else reference_for(talker, prepared.job)
        if self._clean is None and scoring.metrics:
            raise InputError("The metrics need the clean talker: give a scene's folder, or --reference.")
        beside = talker is not None and talker.paths and turn_taking_beside(talker.paths[0])
        self._talk = given.get("turn_taking") or beside or None
        self._metrics = scoring.metrics or (*USUAL, *["levels"] * bool(self._talk))
        self._before: dict[int, dict[str, float]] = {}

    @property
    def scored(self) -> bool:
        return self._clean is not None

    @property
    def clean(self) -> Source | None:
        return self._clean

    @without_blas_threads()
    def output(self, variant: Variant, progress: Progress) -> Processed:
        """Neither fitted nor scored."""
        return self._read(variant) if variant.made else self._run(variant, variant.settings(**self._given), progress)

    def about(self) -> dict[str, Any]:
        """What was read, under the keys of `enhance`'s report."""
        source, names = self._job.mixture, [microphone.name for microphone in self.layout.microphones]
        read = {"rate": source.rate, "channels": source.channels, "seconds": self._job.seconds}
        return read | {"layout": self.layout.name, "microphones": names, "fitted": self._loss is not None}

    @without_blas_threads()
    def unprocessed(self) -> Row:
        played = self._fitted(self.heard, self._fitting) if self._fit_unprocessed else self.heard
        figures = self._baseline(self.heard.samples) | self._hearing(self.heard, played)
        return self._recording.row(UNPROCESSED, figures=figures, facts=versions())

    @without_blas_threads()
    def row(self, variant: Variant, file: Path | None, progress: Progress, force: bool = False) -> Row:
        """Run it, score it and, with `file`, keep its sound. If it cannot run, the row says why."""
        try:
            if variant.made:
                output = self._read(variant)
                played = output.sound
            else:
                settings = variant.settings(**self._given)
                output = self._run(variant, settings, progress)
                played = self._fitted(output.sound, settings.fitting)
            if file is None:
                gain = safe_gain(played.blocks())
            else:
                pcm = self._recording.listener is not None
                gain = write_result(file, played.blocks(), played.rate, played.samples, force, pcm)
            figures = self.figures(output.sound) | self._hearing(output.sound, played)
        except InputError as error:
            return self._recording.row(variant.name, error=str(error))
        level, said = output_level(gain, self._full_scale_db)
        return self._recording.row(
            variant.name,
            figures=figures | ({} if output.seconds is None else {"seconds": output.seconds}),
            file=file,
            warnings=(*output.warnings, *said, *(self._loss.cautions if self._loss else ())),
            facts=versions() | output.facts | {"output_full_scale_db": level},
        )

    def figures(self, sound: Source) -> dict[str, float]:
        """Of stereo sound that is in step with the recording, and not fitted."""
        if not self.scored:
            return level_changes(self.heard, sound)
        found, before = self._measured(sound, self.heard), self._baseline(sound.samples)
        return found | {f"{key}_gain": found[key] - before[key] for key in ("sdr", "estoi") if key in found}

    def _part(self, sound: Any, samples: int) -> Source:
        from hearaid.metrics.measures import scored_part

        # Every metric and turn reads it anew, which would decode a compressed file each time.
        decoded = Spool(sound.rate, sound.channels).extend(Excerpt(sound, 0, samples).blocks())
        part = scored_part(decoded, self._talk, self._skip)
        if (self._skip or self._talk) and part.seconds < _SHORTEST_SCORED:
            raise InputError(f"Nothing is left to score: the recording lasts {self._job.seconds:.2f} s.")
        return part

    def _measured(self, sound: Source, heard: Source | None) -> dict[str, float]:
        from hearaid.metrics.measures import measure

        clean, output = (self._part(each, sound.samples) for each in (self._clean, sound))
        noisy = None if heard is None else self._part(heard, sound.samples)
        return measure(clean, output, noisy, self._talk, self._metrics)

    def _baseline(self, samples: int) -> dict[str, float]:
        if samples not in self._before:
            self._before[samples] = self._measured(Excerpt(self.heard, 0, samples), None)
        return self._before[samples]

    def _hearing(self, plain: Source, played: Source) -> dict[str, float]:
        """A model of the impaired ear gets the fitted sound. MBSTOI alone is of a normal ear."""
        found = {}
        for metric in (each for each in self._metrics if each in FROM_CLARITY):
            from hearaid.metrics.hearing import hearing_score

            clean, sound = (
                self._part(each, plain.samples) for each in (self._ideal, plain if metric == "mbstoi" else played)
            )
            found[metric] = hearing_score(metric, clean, sound, self._loss or NO_LOSS, self._full_scale_db, self._seed)
        return found

    @property
    def _seed(self) -> int:
        """For a scene of Clarity's, the one that its evaluation takes."""
        if not (scene := self._recording.clarity):
            return 0
        return int(hashlib.md5(scene.name.encode(), usedforsecurity=False).hexdigest(), 16) % 10**8

    @cached_property
    def _ideal(self) -> Any:
        scene, clean = self._recording.clarity, self._clean
        if not (scene and scene.ideal and clean is not None):
            return clean
        ideal = reference_for(open_audio(scene.ideal), self._checked)
        if not scene.ideal_at_targets_level:
            return ideal
        wanted, found = (np.linalg.norm(each.read().astype(float), axis=0) for each in (clean, ideal))
        return Scaled(ideal, wanted / (found + 1e-30))

    def _fitted(self, sound: Source, fitting: Any) -> Source:
        return amplified(sound, self._loss, fitting, self._levels, 1.0)

    def _read(self, variant: Variant) -> Processed:
        assert variant.made
        file = self._recording.result_in(variant.made)
        sound, delay, said = aligned(file, self._checked, self._clean or self.heard, variant.delay)
        return Processed(sound, None, said, {"source": str(file), "delay_samples": delay})

    def _run(self, variant: Variant, settings: Settings, progress: Progress) -> Processed:
        whole, layout = self._job, self._job.layout
        mixture, noise, span = whole.mixture, *((whole.noise, whole.noise_span) if variant.calibrated else (None, None))
        channels = channels_of(variant.changes.get("channels", "all"), layout)
        if fewer := len(channels) < len(layout):
            mixture, noise = Channels(mixture, channels), None if noise is None else Channels(noise, channels)
        job = make_job(settings, mixture, layout.keep(channels) if fewer else layout, noise, span)
        job = replace(job, layout_assumed=whole.layout_assumed and not fewer)
        warm_up(job, variant.live)
        started = time.perf_counter()
        output = processed(job, variant.live, progress)
        output.seconds = time.perf_counter() - started
        used = {"channels": [channel + 1 for channel in channels], "calibration": noise is not None or bool(span)}
        used |= {"skip": self._skip} | settings_read(settings, variant.live)
        output.facts |= {"seed": settings.seed, "settings": used}
        if outside := method_version(settings.method):
            output.facts["method_version"] = outside
        return output


def processed(job: Job, live: bool, progress: Progress) -> Processed:
    if live:
        sound, delay, said = listened(job, progress)
        return Processed(sound, None, said, {"delay_samples": delay})
    pipeline = Pipeline(job, Monitor(progress))
    return Processed(Spool(job.mixture.rate, 2).extend(pipeline.blocks()), None, pipeline.report()["warnings"])


def warm_up(job: Job, live: bool = False) -> None:
    """Run once on the first two seconds, so that compiling and loading code do not count as the method's time."""
    if (key := (str(job.settings.method), live)) not in _warm:
        _warm.add(key)
        brief = Excerpt(job.mixture, 0, min(2 * job.mixture.rate, job.samples))
        span = (0.0, brief.seconds) if job.noise_span else None
        with suppress(InputError):
            processed(replace(job, mixture=brief, samples=brief.samples, noise_span=span), live, lambda _: None)


def versions() -> dict[str, Any]:
    return {"version": f"{version('hearaid')}+{code_version()[:8]}"}
