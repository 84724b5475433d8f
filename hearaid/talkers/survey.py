"""The tracker over a recording, where each frame's direction can also draw on the frames that follow."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, uniform_filter1d

from hearaid.array.layout import Layout
from hearaid.array.steering import DEGREES, STFT, placed
from hearaid.arrays import Array, Audio, power
from hearaid.settings.presets import changed
from hearaid.settings.schema import Settings
from hearaid.talkers.markov import FRAME_RATE, Floor
from hearaid.talkers.sector import NEAR, apart
from hearaid.talkers.tracker import Tracker

_BLOCK = 32
_FEWEST_FRAMES = 16
QUIET_SHARE = 0.35
_PARTNERS, _SPREAD_DB = 0.25, 2.0
"""A quantile of the peaks of all talk, and how far the mean of a partner's lies above it."""
_SHORTEST_TURN = 47
"""Frames. What is loud for less is a partner's stressed word, not a turn of the wearer's."""
_LATE = 2.5 * FRAME_RATE
"""A recording that begins with talk has had a second of it by then."""
_AHEAD, _ASIDE = 30, 45
"""Degrees from the nose."""
_HIDDEN = 0.02
"""For each microphone: the mean evidence by which a voice ahead outdoes the sides. A crowd reaches half of it."""


@dataclass(frozen=True)
class Turns:
    """Who talks in each frame of `steering.STFT`."""

    posteriors: Array
    """(frames, talking and pausing, the floor's places)."""
    floor: Floor

    @property
    def talking(self) -> Array:
        """The chance that a partner talks."""
        return self.posteriors[:, 0, :-1].sum(1)

    @property
    def wearer(self) -> Array:
        """The chance that the wearer talks, or has just done so."""
        return np.minimum(self.posteriors[:, :, -1].sum(1), maximum_filter1d(self.posteriors[:, 0, -1], 15))

    @property
    def degrees(self) -> Array:
        """Where the partner is, or last was."""
        return self.floor.directions(self.posteriors)[0]

    @property
    def voices(self) -> Array:
        """(DEGREES, frames): the chance that a partner talks there."""
        chances = np.zeros((len(DEGREES), len(self.posteriors)), np.float32)
        chances[np.isin(DEGREES, self.floor.degrees)] = self.posteriors[:, 0, :-1].T
        return chances


@dataclass(frozen=True)
class Survey:
    turns: Turns
    evidence: Array
    """(frames, the floor's places), from which `turns` were found."""
    presence: Array
    """(bins, frames): the chance that a partner's or the wearer's voice rules there."""
    noise: Array
    """(bins, channels): the noise's mean power."""
    strangers: Array
    """As `Track.strangers`."""


class Surveyor:
    """Made once for a recording and fed its pieces in order, so that the noise and the head carry over."""

    def __init__(self, layout: Layout, settings: Settings, noise: Audio | None) -> None:
        self._channels = placed(layout) or list(range(len(layout)))
        self._settings = settings
        self.tracker = Tracker(layout.keep(self._channels), settings)
        if noise is not None:
            spectra = STFT.forward(noise[:, self._channels])[..., 1:-2]
            spectra = spectra[..., audible(spectra)]
            if spectra.shape[2] >= _FEWEST_FRAMES:
                self.tracker.calibrate(spectra)

    def survey(self, mixture: Audio) -> Survey:
        spectra = STFT.forward(mixture[:, self._channels])
        heard = audible(spectra)
        if self.tracker.noise.frames or heard.sum() < _FEWEST_FRAMES:
            return _surveyed(self.tracker, spectra, heard)
        self.tracker.calibrate(spectra[..., quiet_frames(spectra, heard)])
        survey = _surveyed(self.tracker, spectra, heard)
        return self._hidden_partner(survey, spectra, heard) or survey

    def _hidden_partner(self, survey: Survey, spectra: Array, heard: Array) -> Survey | None:
        """No calibration has said who is noise. So a louder voice is, if it hides one that talks ahead meanwhile."""
        settings, turns, degrees = self._settings, survey.turns, survey.turns.floor.degrees
        ahead, aside = np.abs(degrees) <= _AHEAD, np.abs(degrees) >= _ASIDE
        if settings.direction is not None or not (ahead.any() and aside.any()):
            return None
        evidence = uniform_filter1d(survey.evidence[heard, :-1], 3, axis=0)
        leads = evidence[:, ahead] - evidence[:, aside].max(1, keepdims=True)
        ridge = np.minimum(leads, evidence[:, ahead]).clip(0).mean(0)
        direction = float(degrees[ahead][ridge.argmax()])
        followed = turns.talking @ (apart(turns.degrees, direction) < NEAR) > 0.1 * turns.talking.sum()
        if followed or ridge.max() < _HIDDEN * len(self._channels):
            return None
        tracker, lead = Tracker(self.tracker.layout, changed(settings, direction=direction)), leads[:, ridge.argmax()]
        tracker.calibrate(spectra[..., heard][..., lead <= np.median(lead)])
        survey = _surveyed(tracker, spectra, heard)
        tracker.configure(settings)
        self.tracker = tracker
        return survey


def _surveyed(tracker: Tracker, spectra: Array, heard: Array) -> Survey:
    evidence = np.zeros((len(heard), len(tracker.floor.degrees) + 1), np.float32)
    evidence[~heard] = -np.inf
    peaks, voiced = np.zeros((2, len(heard)))
    presence, noise = np.zeros(spectra.shape[::2], np.float32), [tracker.noise.powers]
    strangers = np.zeros((len(DEGREES), len(heard)), bool)

    def follow(frames: Array) -> None:
        track = tracker.update(spectra.take(frames, 2))
        evidence[frames], presence[:, frames], peaks[frames] = track.evidence, track.presence, track.peaks
        voiced[frames], strangers[:, frames] = track.talking + track.wearer, track.strangers
        noise.append(tracker.noise.powers.copy())

    blocks = np.array_split(np.flatnonzero(heard), -(-heard.sum() // _BLOCK)) if heard.any() else []
    unlearned = tracker.head.uncertainty.min() == 1
    for frames in blocks:
        follow(frames)
    # Until the head had been learned, turns may have been missed. If the first talk came late, look again.
    first = int(np.argmax(np.cumsum(voiced) > FRAME_RATE))
    for frames in blocks if unlearned and first > _LATE else ():
        if frames[0] < first:
            follow(frames)
    # The partners are the softer part of the talk, even where the wearer does most of it.
    partner_db = np.quantile(peaks, _PARTNERS, weights=voiced + 1e-9, method="inverted_cdf")
    evidence = tracker.with_levels(evidence, median_filter(peaks, _SHORTEST_TURN * 2 + 1), partner_db + _SPREAD_DB)
    turns = Turns(tracker.floor.smooth(evidence), tracker.floor)
    return Survey(turns, evidence, presence, np.mean(noise, 0), strangers)


def audible(spectra: Array) -> Array:
    """The frames that are not digital silence, which would pass for very quiet noise."""
    level = power(spectra[::4]).sum((0, 1), dtype=float)
    return level > 1e-9 * level.mean()


def quiet_frames(spectra: Array, among: Array) -> Array:
    """Those of the marked frames that best stand in for a calibration."""
    level = uniform_filter1d(np.log(power(spectra[: len(spectra) // 2]).sum(1) + 1e-30).mean(0), 3)
    return among & (level <= np.quantile(level[among], QUIET_SHARE))


def spans(marked: Array, shortest: float = 0.0) -> list[list[float]]:
    """The runs of marked frames in seconds, where gaps and runs under `shortest` seconds do not count."""
    steady = uniform_filter1d(marked * 1.0, 2 * round(shortest * FRAME_RATE) + 1) > 0.5
    runs = np.flatnonzero(np.diff(steady, prepend=False, append=False)).reshape(-1, 2)
    runs = runs[runs[:, 1] - runs[:, 0] > shortest * FRAME_RATE]
    return np.round(np.minimum(runs, len(marked) - 1) / FRAME_RATE, 2).tolist()
