"""Which output of a separation holds the tracked talker, in each bin.

A separation often leaves a weak talker in different outputs in different bins. So in each bin every output gets log
odds of being the talker's, as a sum of four terms. The weights were tuned on simulated scenes.
"""

from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import softmax

from hearaid.array.layout import Layout
from hearaid.array.steering import DEGREES, HERTZ, STFT, placed
from hearaid.arrays import RATE, Array, Spectra, power
from hearaid.dsp.stft import Stft
from hearaid.settings.schema import Settings
from hearaid.talkers.absence import SHORTEST_TALK
from hearaid.talkers.lean import LeanTracker
from hearaid.talkers.markov import FRAME_RATE
from hearaid.talkers.sector import NEAR, apart
from hearaid.talkers.survey import Turns, quiet_frames
from hearaid.threads import by_bins

_NOVELTY, _DIRECTION, _PRESENCE, _ALONE = 1.2, 4.0, 1.7, 2.5
_PLAINLY_NEW = 0.2
"""The log of a rise over the calibration, beyond which more tells little: any source that came later has it."""
_FAINTEST = 0.2
"""A talker's share of the second microphone that hears them best is at least this much of their share of the first."""
_STAYING = 0.25
"""The last piece's partner is kept while they talk this much of the time that the most talkative does."""
_SHARPNESS = 3.0
_WITHOUT_PARTNER = 0.2
"""What a frame counts for in which the tracker hears no partner."""
_TINY = np.float32(1e-12)


class Separated(Protocol):
    @property
    def outputs(self) -> Spectra:
        """(bins, sources, frames)."""

    @property
    def demixing(self) -> Array:
        """(bins, sources, channels)."""

    @property
    def mixing(self) -> Array:
        """(bins, channels, sources)."""


class Outputs(NamedTuple):
    outputs: Array
    """(bins,): which output holds the source."""
    main: int
    """The output that holds most of it."""

    @classmethod
    def of(cls, chances: Array) -> "Outputs":
        """From each output's chance in each bin, (bins, sources)."""
        return cls(chances.argmax(1), int((_speech_weights(len(chances)) @ chances).argmax()))


class OutputChooser:
    """Made once for a recording, whose pieces are then tracked in order. Their spectra come from `stft`."""

    def __init__(self, layout: Layout, settings: Settings, stft: Stft) -> None:
        self._layout, self._settings, self._placed, self._stft = layout, settings, placed(layout), stft
        self._partner: float | None = None

    @cached_property
    def _tracker(self) -> LeanTracker | None:
        return LeanTracker(self._layout.keep(self._placed), self._settings) if self._placed else None

    def track(self, spectra: Spectra, noise: Spectra | None, level: float) -> Turns | None:
        """Take in the next piece. Microphones whose places are unknown give no turns.

        `spectra` have a mean power near 1, `noise` is on the same scale, and both were divided by `level`.
        """
        frames = spectra.shape[2]
        if noise is None:
            even = spectra[::4] / np.sqrt(power(spectra[::4]).mean((0, 2), keepdims=True) + _TINY)
            noise = spectra.compress(quiet_frames(even, np.ones(frames, bool)), 2)
        self._noise, self._talking = noise, np.ones(frames, np.float32)
        if self._tracker is None:
            return None
        nearest = np.minimum(np.rint(HERTZ * self._stft.size / RATE).astype(int), len(spectra) - 1)
        points, step = np.ix_(nearest, self._placed), self._stft.hop / STFT.hop
        self._tracker.calibrate(noise[points])
        turns = self._tracker.turns(spectra[points], step, 20 * np.log10(level))
        voices = turns.voices[:, (np.arange(frames) * step).astype(int)]
        self._partner = _partner(voices.sum(1) * step / FRAME_RATE, self._partner)
        self._talking = voices[apart(DEGREES, self._partner) < NEAR].sum(0)
        return turns

    def talker(self, separated: Separated) -> Outputs:
        """Among the outputs of a separation of the piece that was last tracked."""
        magnitudes, means, rise = _levels(separated.outputs, separated.demixing, self._noise)
        odds = _NOVELTY * np.arcsinh(rise / _PLAINLY_NEW) - _ALONE * _aloneness(separated.mixing, means)
        if self._tracker is not None and self._partner is not None:
            nearest = np.rint(np.arange(len(odds)) * STFT.size / self._stft.size).astype(int)
            steering = separated.mixing[:, self._placed]
            odds += _DIRECTION * self._tracker.cosine_similarity(steering, nearest, self._partner)
        # The tracker gives the turns, and the likeliest outputs give the syllables within them.
        weights = _speech_weights(len(odds))[:, None] * softmax(_SHARPNESS * odds, 1) / means
        presence = weights.astype(np.float32).ravel() @ magnitudes.reshape(-1, magnitudes.shape[2])
        odds += _PRESENCE * _contrast(magnitudes, presence * (self._talking + _WITHOUT_PARTNER))
        return Outputs.of(softmax(odds, 1))


def source_at(steering: Array, separated: Separated) -> Outputs:
    """The outputs through which a source with these steering vectors (bins, channels) would stand out most."""
    through = power(separated.demixing @ steering[..., None])[..., 0] / (power(separated.outputs).mean(2) + _TINY)
    return Outputs.of(through / (through.sum(1, keepdims=True) + _TINY))


@by_bins
def _levels(outputs: Spectra, demixing: Array, noise: Spectra) -> tuple[Array, Array, Array]:
    """The outputs' magnitudes, their means over time, and the log of those over the means in the noise."""
    magnitudes = np.abs(outputs)
    means = magnitudes.mean(2) + _TINY
    return magnitudes, means, np.log(means / (np.abs(demixing @ noise).mean(2) + _TINY))


def _speech_weights(bins: int) -> Array:
    """How much each bin says about a voice: alike up to 500 Hz, then alike for each octave."""
    hertz = np.linspace(0, RATE / 2, bins, endpoint=False)
    return ((hertz > 110) & (hertz < 5000)) / np.maximum(hertz, 500)


def _partner(seconds: Array, last: float | None) -> float:
    """One separated output holds one place. This finds it from how long a partner talks at each of DEGREES."""
    talk = (apart(DEGREES[:, None], DEGREES) < NEAR) @ seconds
    if last is not None and talk.max() < SHORTEST_TALK:
        return last
    stays = last is not None and np.interp(last, DEGREES, talk) >= _STAYING * talk.max()
    around = last if last is not None and stays else DEGREES[talk.argmax()]
    return float(DEGREES[np.argmax(seconds * (apart(DEGREES, around) < NEAR))])


def _aloneness(mixing: Array, means: Array) -> Array:
    """(bins, sources): above 0 for a source that only one microphone hears. The microphones' gains drop out."""
    heard = power(mixing) * means[:, None] ** 2
    shares = np.sort(heard / (heard.sum(2, keepdims=True) + 1e-30), 1) + _TINY
    return np.maximum(np.log(_FAINTEST * shares[:, -1] / shares[:, -2]), 0)


def _contrast(magnitudes: Array, presence: Array) -> Array:
    """(bins, sources): the log of each output's level where `presence` is high, over that where it is low.

    Unlike powers, magnitudes are not ruled by a few clattering frames.
    """
    presence = uniform_filter1d(presence, 3, mode="nearest")
    low, middle = np.quantile(presence, [0.3, 0.5])
    weights = np.stack([np.maximum(presence - middle, _TINY), presence <= low], 1).astype(np.float32)
    on, off = np.moveaxis(magnitudes @ (weights / weights.sum(0)) + _TINY, 2, 0)
    return np.log(on / off)
