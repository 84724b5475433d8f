"""`auto`: track who talks from where, aim beams at them, and let the speech model clean what the beams pass."""

from itertools import islice

import numpy as np
from scipy.ndimage import uniform_filter1d

from hearaid.arrays import Audio, Spectra, power
from hearaid.dsp.strength import ONE_MICROPHONE, room_gain
from hearaid.methods.auto.cutter import Cutter, Unphased
from hearaid.methods.auto.field import STFT, TINY
from hearaid.methods.auto.level import removal_share, restoring_gains, thinned, turn_gains, within
from hearaid.methods.auto.refit import UNTRACKED, Fit, Piece
from hearaid.methods.auto.report import report, views
from hearaid.methods.auto.speech_model import speech_model
from hearaid.methods.base import Estimate, Monitor, Setup
from hearaid.talkers.absence import no_voice_warning

_FAINT_DB, _SURE_DB = (-31.0, -24.0), (-24.0, -15.0)
"""Over these spans of `_prominence_db`, an estimate goes from scraps of noise to one that is played, and then to one
whose level is restored."""
_SOFTER_DB, _FORGOTTEN_DB = (-15.0, -8.0), 2.0
"""An estimate this far below the partners' level is of the crowd. That level falls by at most so much in a piece."""
_TURN_EDGE = 25
"""Frames."""


class AutoMethod:
    piece_seconds = 20.0

    def __init__(self, setup: Setup, unphased: Unphased) -> None:
        self._setup, self._settings, self._cutter = setup, setup.settings, Cutter(setup, unphased)
        self._partner_db: float | None = None
        """The partners' level, once one has been heard. A piece without one is then a pause, and stays down."""

    def process(self, mixture: Audio, monitor: Monitor, overlap: int = 0) -> Estimate:
        piece, passes = self._cutter.piece(mixture), self._settings.auto.passes
        if piece is None:
            why = "There is too little sound to learn from, so it was left unchanged."
            return Estimate(mixture[:, self._setup.layout.ears], {"path": "unchanged", "why": why, "warnings": [why]})
        monitor.progress(0.25)
        for number, beams in enumerate(islice(piece.passes(speech_model), passes), 1):
            if number == passes or monitor.iteration:
                fit = piece.fit(beams, speech_model)
                output = np.zeros_like(piece.heard)
                output[..., piece.audible] = self._finished(piece, fit)
                audio = STFT.inverse(output, len(mixture)) * np.float32(piece.scale)
            if monitor.iteration:
                monitor.iteration(number, audio)
            monitor.progress(0.25 + 0.75 * number / passes)
        found = _prominence_db(fit) > float(np.mean(_FAINT_DB))
        facts = report(self._setup, piece, fit, found)
        if self._partner_db is None:
            kept = ", so the sound there was left as it is" if self._settings.auto.cautious else ""
            nobody = None if found else f"No talker was found in all or the first part of the recording{kept}."
            elsewhere = no_voice_warning(piece.survey.turns, self._settings.direction)
            if warnings := [each for each in (elsewhere, nobody) if each]:
                facts["warnings"] = warnings
        if found:
            remembered = -np.inf if self._partner_db is None else self._partner_db - _FORGOTTEN_DB
            self._partner_db = max(_level_db(piece, fit), remembered)
        return Estimate(audio, facts, views(self._setup, piece, fit) if monitor.views else {})

    def _finished(self, piece: Piece, fit: Fit) -> Spectra:
        """What the ears get."""
        lead, field = fit.course.lead, piece.field
        talker, heard, wearer = fit.talker[..., lead:], piece.heard[..., piece.audible], fit.course.wearer[lead:]
        partners = (wearer < 0.5) | (wearer.min() >= 0.5)
        kept, whole = (each if partners.all() else each.compress(partners, 2) for each in (talker, heard))
        noise = float(field.heard[:, field.ears, : piece.course.lead].mean()) if lead else None
        share = removal_share(kept, whole, noise)
        played, sure = (float(np.interp(_prominence_db(fit), span, (0, 1))) for span in (_FAINT_DB, _SURE_DB))
        if self._partner_db is not None:
            sure *= float(np.interp(_level_db(piece, fit) - self._partner_db, _SOFTER_DB, (0, 1)))
        talking = uniform_filter1d(fit.course.talking[lead:], _TURN_EDGE).clip(0, 1)
        turns = np.ones(len(wearer), np.float32)
        if fit.course.motion:
            turns[partners] = turn_gains(kept, whole) ** (talking[partners] * min(2 * fit.course.motion, 1))
        restored = sure * (1 - wearer) * np.minimum(2 * talking, 1)
        talker = within(talker * (restoring_gains(kept, whole) * turns) ** restored, heard)
        if self._settings.auto.cautious and self._partner_db is None:
            share *= played
        strength = self._settings.strength * (ONE_MICROPHONE if len(self._setup.layout) == 1 else 1)
        talker = thinned(talker, heard, strength)
        gain = 10 ** (self._settings.auto.own_voice_db / 20 * wearer)
        return gain * (heard + share * (1 - room_gain(strength)) * (talker - heard))


def _level_db(piece: Piece, fit: Fit) -> float:
    """The estimate's level in its best two seconds, without the wearer."""
    levels = (power(fit.talker[8:256]).sum((0, 1)) * (fit.course.wearer < 0.5))[fit.course.lead :]
    best = uniform_filter1d(levels, 125, mode="constant").max() + TINY
    return float(10 * np.log10(best) + 20 * np.log10(piece.scale))


def _prominence_db(fit: Fit) -> float:
    """The estimate's level against the microphones', in its best two seconds."""
    course, field = fit.course, fit.field
    voiced = np.maximum(course.talking + course.wearer, UNTRACKED)
    kept, heard = (
        uniform_filter1d(each[course.lead :], 125, mode="constant")
        for each in (power(fit.talker[8:256]).sum((0, 1)) * voiced, field.heard[8:256, field.ears].sum((0, 1)))
    )
    return float(10 * np.log10((kept / (heard + 1e-3 * heard.mean() + TINY)).max() + TINY))
