"""The two stages, taken in turn: beams from the talker's presence, and the talker's presence from the beams."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import numpy as np
from scipy.ndimage import maximum_filter1d

from hearaid.array.layout import Layout
from hearaid.array.rigidity import phase_holds
from hearaid.array.steering import MOUTH, placed, sphere_steering
from hearaid.arrays import RATE, Array, Audio, Spectra, power
from hearaid.methods.auto.beamformer import Head, Split, Weights, split
from hearaid.methods.auto.course import Course
from hearaid.methods.auto.features import BAND_OF_BIN, features
from hearaid.methods.auto.field import STFT, TINY, Field, loudness
from hearaid.methods.auto.unphased import rntf_evidence
from hearaid.methods.base import Setup
from hearaid.talkers.survey import Survey, Surveyor, audible, quiet_frames
from hearaid.threads import by_bins

SpeechModel = Callable[[Array], Array]
"""From features to (4, bands, frames): a gain for each of `Split.parts`, then the talker's share of the first beam."""

FEWEST_FRAMES = 30
_LONGEST_CALIBRATION = 4 * RATE
_LEVEL_SLACK = 0.8
"""3.5 dB as a natural logarithm: a crowd's level wanders by this much."""
_SYLLABLES, _LOUD = 31, 2.5
"""Frames over which a turn's level is held, and the ratio to the softer turns' from which it counts for less."""
_CLEAR = 6.0
"""An SNR beyond which a point says no more of the steering vector, since echoes then set the limit."""
_FIRST_NOISE = 0.5
"""In the first pass, a point without the talker counts this much against one of the calibration."""
_BLIND = 0.15
"""In the first pass, a point counts this much towards the talker even if the tracker's own beam finds nothing there."""


@dataclass(frozen=True)
class Fit:
    split: Split
    features: Array
    answer: Array
    """The speech model's."""

    @cached_property
    def presence(self) -> Array:
        """(bins, frames), from 0 to 1."""
        return self.answer[3, BAND_OF_BIN]

    @cached_property
    def talker(self) -> Spectra:
        """The estimate at both ears."""
        return _mixed(BAND_OF_BIN, *self.split.parts, gains=self.answer[:3])


@by_bins
def _mixed(bands: Array, *parts: Spectra, gains: Array) -> Spectra:
    first, second, others = (part * gain[bands, None] for part, gain in zip(parts, gains, strict=True))
    return first + second + others


@dataclass(frozen=True)
class Piece:
    """A stretch of the recording, ready to be fitted. Its field is the calibration and then its `audible` frames."""

    field: Field
    course: Course
    survey: Survey
    audible: Array
    heard: Spectra
    """The ears, in all frames."""
    scale: float
    """By which the sound was divided."""
    channels: list[int]
    head: Head
    quiet: Array
    """The field's frames that count as noise alone in the first pass."""

    def fits(self, model: SpeechModel) -> Iterator[Fit]:
        """After each pass, without end."""
        course, field = self.course, self.field
        found = np.pad(self.survey.presence[:, self.audible], ((0, 0), (course.lead, 0))).repeat(2, 0)[1:]
        # A loud turn, such as one of the wearer's that was not known for theirs, must not outvote the softer ones.
        level = maximum_filter1d(field.heard[8:128, field.ears].sum((0, 1)), _SYLLABLES)[course.lead :]
        evenness = np.pad(np.minimum(1, _LOUD * np.quantile(level, 0.3) / (level + TINY)) ** 2, (course.lead, 0))
        talking = (course.talking + course.wearer) * ~self.quiet * evenness
        variance = loudness(field.white) + 0.05
        weights = Weights(
            talking * (_BLIND + found), self.quiet + _FIRST_NOISE * (1 - found) ** 2 * ~self.quiet, variance
        )
        for stage in count():
            parts = split(field, course, self.head, weights, stage)
            seen = features(field, parts, course)
            yield (fit := Fit(parts, seen, model(seen)))
            weights = Weights(
                *_next_weights(
                    *parts.powers,
                    fit.presence,
                    field.white.shape[1],
                    evenness=evenness,
                    recorded=course.recorded,
                    wearer=course.wearer,
                )
            )


@by_bins
def _next_weights(
    first: Array,
    second: Array,
    others: Array,
    presence: Array,
    channels: int,
    *,
    evenness: Array,
    recorded: Array,
    wearer: Array,
) -> tuple[Array, Array, Array]:
    # RCSCME's r_u: the noise's variance at each point, seen in the beams that block the talker.
    blocked = second * min(channels - 1, 1) + others * max(channels - 2, 0)
    variance = (blocked + (1 - presence) * first + 1) / (channels + 1)
    # The calibration anchors the noise: it counts double, and counts even where it sounds like the talker.
    absence = (1 - presence) ** 5 * (1 - wearer)
    # No point counts for more than one at a moderate SNR.
    return (
        evenness * presence**2 / (1 + first / (_CLEAR * variance)),
        np.where(recorded, absence, 0.6 + 1.4 * absence),
        variance,
    )


class Cutter:
    """Makes each `Piece` of one recording, in order."""

    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._noise = None if setup.noise is None else setup.noise[-_LONGEST_CALIBRATION:]
        self._surveyors: dict[tuple[int, ...], Surveyor] = {}

    def piece(self, mixture: Audio) -> Piece | None:
        """None if there is too little sound."""
        layout, settings = self._setup.layout, self._setup.settings
        scale = float(np.sqrt(np.mean(np.square(mixture, dtype=np.float64)) * STFT.size)) or 1.0
        whole = STFT.forward(mixture / np.float32(scale))
        frames = audible(whole)
        if frames.sum() < FEWEST_FRAMES:
            return None
        channels = list(range(len(layout)))
        if not (phased := phase_holds(mixture, layout)):
            # The two ears may still be fixed to each other. Where the layout has one reference, any second serves.
            left, right = layout.ears
            channels = [left, right if right != left else (left - 1) % len(layout)]
        used = layout.keep(channels)
        if tuple(channels) not in self._surveyors:
            noise = None if self._noise is None else self._noise[:, channels]
            self._surveyors[tuple(channels)] = Surveyor(used, settings, noise)
        surveyor = self._surveyors[tuple(channels)]
        survey = surveyor.survey(mixture[:, channels])

        spectra = whole if frames.all() else whole[..., frames]
        calibration = self._calibration(survey, used, channels, scale)
        spectra, lead = np.concatenate([calibration, spectra], 2), calibration.shape[2]
        ears = layout.ears if phased else [0, int(layout.ears[0] != layout.ears[1])]
        field = Field.of(spectra if phased else spectra[:, channels], ears)
        if not phased:
            field = replace(field, unphased=rntf_evidence(spectra, lead, layout.ears, settings))
        course = Course.of(survey.turns, frames, lead)
        quiet = ~course.recorded if lead else quiet_frames(spectra, course.recorded)
        sphere, known = sphere_steering(used, STFT.size), np.array(placed(used) or ears[:1])
        steering = sphere.copy()
        if placed(used):
            steering[..., known] *= surveyor.tracker.head.corrections(np.arange(MOUTH + 1), np.arange(STFT.bins) // 2)
        head = Head(sphere, steering, known)
        return Piece(field, course, survey, frames, whole[:, layout.ears], scale, channels, head, quiet)

    def _calibration(self, survey: Survey, used: Layout, channels: list[int], scale: float) -> Spectra:
        """Its frames, at about the level that the tracker found the room to have now."""
        none = np.zeros((STFT.bins, len(self._setup.layout), 0), np.complex64)
        if self._noise is None:
            return none
        spectra = STFT.forward(np.clip(self._noise / scale, -1e3, 1e3).astype(np.float32))
        spectra = spectra[..., audible(spectra)]
        if spectra.shape[2] < FEWEST_FRAMES:
            return none
        then = power(spectra[8:256:2, np.take(channels, placed(used) or range(len(used)))]).mean((1, 2))
        change = float(np.median(np.log(2 * survey.noise[4:128].mean(1) / scale**2 / (then + TINY) + TINY)))
        return spectra * np.float32(np.exp((change - np.clip(change, -_LEVEL_SLACK, _LEVEL_SLACK)) / 2))
