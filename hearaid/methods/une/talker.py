"""Chooses the talker among the voices of each piece, and keeps to them from one piece to the next."""

from dataclasses import replace
from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter1d

from hearaid.array.head import ear_delay
from hearaid.array.layout import Layout
from hearaid.arrays import Array, Spectra, adjoint, power
from hearaid.methods.covariance import covariance, transform
from hearaid.methods.une.position import agreement, is_own_voice, speech_weights
from hearaid.methods.une.separation import TINY, Separation
from hearaid.methods.une.voices import Voice, find_voices, quietest

_CLEAR = 0.3
"""The evidence of a voice that is plainly there."""
_KEPT = 0.7
"""The share of the memory that outlasts a piece."""
_FEWEST_FRAMES = 12


def _pauses(envelope: Array) -> Array:
    """Whether each frame is well clear of a loud voice's syllables and their reverberation."""
    low, high = np.quantile(envelope, [0.1, 0.95])
    return np.convolve(envelope > low + 0.45 * (high - low), np.ones(15))[5 : 5 + len(envelope)] == 0


def _shares(separation: Separation, covariance: Array) -> Array:
    """(bins, sources): how a source with that covariance would divide among the outputs, were they of one power."""
    demixing = separation.demixing.astype(np.complex128)
    through = np.maximum(((demixing @ covariance) * demixing.conj()).real.sum(axis=2), 0)
    through /= power(separation.outputs).mean(axis=2) + TINY
    return (through / (through.sum(axis=1, keepdims=True) + 1e-30)).astype(np.float32)


def _new_shares(separation: Separation, noise: Spectra) -> Array:
    """The shares of the direction in which the mixture most exceeds the calibration."""
    both = transform(separation.mixing, separation.outputs), noise
    heard, room = (covariance(each.astype(np.complex128)) for each in both)
    level = np.trace(heard, axis1=1, axis2=2).real[:, None, None] + TINY
    heard, room = (gaussian_filter1d(each / level, 14, axis=0) for each in (heard, room))
    root = np.linalg.cholesky(room + 1e-7 * (1 + np.abs(room).max()) * np.eye(room.shape[1]))
    unroot = np.linalg.inv(root)
    image = root @ np.linalg.eigh(unroot @ heard @ adjoint(unroot))[1][..., -1:]
    return _shares(separation, image @ adjoint(image))


class TalkerFinder:
    """Favours the talker of the last pieces, and the one who is ahead or in `direction`."""

    def __init__(self, layout: Layout, direction: float | None = None) -> None:
        self._layout = layout
        self._delay = float(ear_delay(direction or 0))
        self._tolerance, self._insistence = (7e-4, 1) if direction is None else (2e-4, 2)
        self._memory: Array | None = None
        """(bins, channels, channels): the sum of a aᴴ over the talker's steering vectors, by evidence and age."""
        self._strength = 0.0
        self.following = False
        """Once set, the remembered source is kept to, whatever else is heard."""

    def find(self, separation: Separation, noise: Spectra | None) -> tuple[Voice, bool]:
        """The talker, and whether it is the wearer, as it is only if no one else is heard or remembered."""
        layout, bins = self._layout, len(separation.outputs)
        every, weights = np.arange(bins), speech_weights(bins)
        shares = self._remembered_shares(separation)
        trust = min(1.0, self._strength**0.5 / _CLEAR)
        hints = [3 * shares] if trust else []

        def familiarity(voice: Voice) -> float:
            return float(weights @ shares[every, voice.outputs])

        def merit(voice: Voice) -> float:
            # Through a pause the remembered place wins on its own, and a plain new voice outweighs it.
            value = (voice.evidence + 0.1 * trust) * (1 - 0.9 * trust + trust * familiarity(voice))
            return value / (1 + ((voice.delay - self._delay) / self._tolerance) ** 2)

        @cache
        def room() -> Array:
            return power(quietest(separation, layout) if noise is None else noise).mean(axis=2)

        def own(voice: Voice) -> bool:
            return is_own_voice(separation.steering(voice.outputs), room, layout)

        if self.following:
            return max(find_voices(separation, None, layout, hints), key=familiarity), False
        if layout.binaural:
            hints.append(self._insistence * agreement(separation.mixing, layout, self._delay))
        voices = find_voices(separation, noise, layout, hints)
        best = max(voices, key=merit)
        if noise is not None and best.evidence < _CLEAR and trust <= 0.5:
            # A faint voice's rhythm is lost in the crowd's. Its place, which the calibration lacks, is a surer guide.
            hint = 3 * _new_shares(separation, noise) + 0.7 * sum(hints)
            return find_voices(separation, noise, layout, [hint])[-1], False
        wearer = next(filter(own, [max(voices, key=lambda voice: voice.evidence), best]), None)
        if wearer is None or wearer.envelope is None:
            return best, False

        pauses = _pauses(wearer.envelope)
        if pauses.sum() >= _FEWEST_FRAMES:
            unspoken = replace(separation, outputs=separation.outputs.compress(pauses, axis=2))
            voices = find_voices(unspoken, noise, layout, hints)
        partner = max((voice for voice in voices if not own(voice)), key=merit, default=None)
        if partner is not None and (partner.evidence > _CLEAR / 3 or trust > 0.5):
            return partner, False
        if trust > 0.5:
            return Voice(shares.argmax(axis=1), int((weights @ shares).argmax())), False
        return wearer, True

    def remember(self, steering: Array, evidence: float) -> None:
        steering = steering / np.sqrt(power(steering).sum(axis=1, keepdims=True) + TINY)
        weight = min(evidence, 1.0) ** 2
        latest = weight * steering[:, :, None] * steering[:, None].conj()
        self._memory = latest if self._memory is None else _KEPT * self._memory + latest
        self._strength = _KEPT * self._strength + weight

    def _remembered_shares(self, separation: Separation) -> Array:
        if self._memory is None:
            return np.zeros(separation.outputs.shape[:2], np.float32)
        return _shares(separation, self._memory)
