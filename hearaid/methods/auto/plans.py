"""Decides, for each stretch of a piece, where the first beams get their aim. Remembers the partner between pieces."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from hearaid.arrays import Array, Spectra, adjoint
from hearaid.methods.auto.direction import favoured
from hearaid.methods.auto.field import Beams, Field, loudness
from hearaid.methods.auto.refit import first_beams
from hearaid.methods.auto.search import BINS, Source
from hearaid.methods.auto.stretches import FRAME_RATE, at_least
from hearaid.methods.auto.turns import ALIKE, CREDIBLE, Conversation, Turn
from hearaid.methods.auto.unphased import rntf_evidence
from hearaid.methods.base import Setup
from hearaid.methods.covariance import covariance

_FORGETTING_DB = 0.3
"""For each second of the partner's silence, a voice this much softer may take their place."""


@dataclass(frozen=True)
class Plan:
    """How to enhance some frames."""

    frames: Array
    quiet: Array
    """The frames that count as noise alone for the first beams, beside the calibration."""
    turn: Turn | None = None
    held: Array | None = None
    """The image of a partner who is silent, at whom the beams stay aimed."""
    aim: Array | None = None
    """(bins, frames): the points that come from the favoured direction."""

    @property
    def wearer(self) -> bool:
        return self.turn is not None and self.turn.wearer

    def used(self, lead: int) -> Array:
        """Its own frames and the calibration's, less any of those in which a clear talker is already speaking."""
        calibration = np.arange(len(self.frames)) < lead
        if lead and self.turn and self.turn.merit > CREDIBLE:
            activity = uniform_filter1d(self.turn.source.activity, 5)
            spoken = calibration & maximum_filter1d(activity > np.quantile(activity[self.frames], 0.7), 13)
            if spoken.sum() < lead / 2:
                calibration &= ~spoken
        return self.frames | calibration

    def beams(self, field: Field, used: Array) -> Beams:
        """The first beams, for the field of the `used` frames."""
        talking, quiet = self.frames[used], self.quiet[used]
        if self.held is not None:
            image = field.whiten @ self.held
            return Beams.between(
                field, image @ adjoint(image), covariance(field.white, 1 / (loudness(field.white) + 0.05))
            )
        if self.aim is not None:
            return first_beams(field, talking * self.aim[:, used], np.where(talking, 1 - self.aim[:, used], 1) ** 4)
        return first_beams(field, talking & ~quiet, ~talking | quiet)


@dataclass(frozen=True)
class Partner:
    source: Source
    image: Array
    """(bins, channels, 1)."""
    power: float
    """In the recording's own scale."""


class Planner:
    """Its spectra begin with `lead` frames of calibration, and were divided by `scale`."""

    def __init__(self, setup: Setup) -> None:
        self._settings, self._layout = setup.settings, setup.layout
        self.partner: Partner | None = None

    def with_phase(self, spectra: Spectra, lead: int, scale: float) -> tuple[Field, list[Plan]]:
        known, direction = self.partner, self._settings.direction
        talk = Conversation(spectra[BINS], lead, self._layout, direction or 0, known.source if known else None)
        plans = []
        for turn in talk.turns(np.arange(spectra.shape[2]) >= lead):
            plan = Plan(turn.frames, _pauses(turn.source.activity, turn.frames) & (not turn.new), turn)
            faint = known is not None and not turn.wearer and turn.source.power * scale**2 < known.power / 4
            plans.append(
                replace(plan, held=known.image)
                if known and faint and turn.source.likeness(known.source) < ALIKE
                else plan
            )
        if direction is not None and self._layout.binaural:
            frames = np.any([plan.frames for plan in plans if not plan.wearer], axis=0)
            aim = favoured(spectra[:, self._layout.ears], frames, lead, direction)
            if aim is not None:
                plans = [Plan(frames, np.zeros_like(frames), aim=aim), *(plan for plan in plans if plan.wearer)]
        return Field.of(spectra, self._layout.ears), plans

    def without_phase(self, spectra: Spectra, lead: int) -> tuple[Field, list[Plan]]:
        evidence = rntf_evidence(spectra, lead, self._layout.ears, self._settings)
        # The two ears may still be fixed to each other. Where the layout has one reference, any second channel serves.
        left, right = self._layout.ears
        field = Field.of(spectra[:, [left, right if right != left else left - 1]], [0, int(right != left)])
        frames = np.arange(spectra.shape[2]) >= lead
        return replace(field, unphased=evidence), [Plan(frames, _pauses(np.log1p(evidence[0]).mean(0), frames))]

    def remember(self, found: list[tuple[Plan, Beams]], scale: float, seconds: float) -> None:
        """Keep the partner who spoke last, of those who were surely heard in a piece that added `seconds`."""
        if self.partner:
            self.partner = replace(self.partner, power=self.partner.power * 10 ** (-_FORGETTING_DB * seconds / 10))
        for plan, beams in sorted(found, key=lambda pair: np.flatnonzero(pair[0].frames)[-1]):
            if plan.turn and not plan.wearer and plan.held is None:
                self.partner = Partner(plan.turn.source, beams.images[..., :1], plan.turn.source.power * scale**2)


def _pauses(activity: Array, frames: Array) -> Array:
    """The stretches of `frames` in which the talker is least active."""
    smooth = uniform_filter1d(activity, 5)
    quiet = frames & (smooth < np.quantile(smooth[frames], 0.35))
    lasting = at_least(quiet, 5 / FRAME_RATE)
    return lasting if lasting.sum() > quiet.sum() / 2 else quiet
