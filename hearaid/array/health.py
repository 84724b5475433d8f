"""Which microphones are fit to use. One that is merely quiet, covered or moving is fit."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from hearaid.array.frames import FRAME, frame_spectra, reciprocal
from hearaid.array.layout import Layout
from hearaid.arrays import RATE, Array, Audio
from hearaid.dsp.covariance import cross_covariance
from hearaid.dsp.resampling import resample

Kind = Literal["dead", "repeated", "clipped", "disconnected", "out of step"]

_DEAD_RATIO = 10 ** (-70 / 20)
_COPY_RESIDUE = 1e-4
_CLIPPED_SHARE = 0.005
_RUINED_SHARE = 0.15
_FRAMES = 120
_SAMPLES = 20000
"""So many frames and samples, spread over the sound, are enough to judge it."""


@dataclass(frozen=True)
class Fault:
    channel: int
    name: str
    kind: Kind
    detail: str

    def __str__(self) -> str:
        return f"Left out {self.name} (channel {self.channel + 1}), which is {self.kind}: {self.detail}."


def fault(layout: Layout, channel: int, kind: Kind, detail: str) -> Fault:
    return Fault(channel, layout.microphones[channel].name, kind, detail)


def find_faults(audio: Audio, rate: int, layout: Layout) -> list[Fault]:
    """Every faulty channel of a few seconds of sound whose channels are in step. At least one channel is spared."""
    faults = find_broken(audio, layout)
    channels = sound_channels(layout, faults)
    return faults + find_disconnected(Coherence(resample(audio[:, channels], rate, RATE)), layout, channels)


def sound_channels(layout: Layout, faults: list[Fault]) -> list[int]:
    return sorted(set(range(len(layout))) - {fault.channel for fault in faults})


def find_broken(audio: Audio, layout: Layout) -> list[Fault]:
    """Dead, repeated and clipped channels. Give it the samples as recorded, since resampling rounds flat tops."""
    if len(audio) < FRAME:
        return []
    stride = len(audio) // _SAMPLES | 1
    signals = np.ascontiguousarray(audio[:-1:stride].T)
    highs, lows = signals.max(axis=1), signals.min(axis=1)
    spans = highs - lows
    if not spans.any():
        return []
    # Differences ignore offsets and rumble, which the channels may share.
    steps = audio[1::stride].T - signals
    steps *= reciprocal(spans)[:, None]
    products = (steps @ steps.T).astype(np.float64)
    norms = np.sqrt(products.diagonal())
    levels = norms * spans
    dead = levels <= _DEAD_RATIO * np.quantile(levels[spans > 0], 0.5, method="lower")
    faults = [fault(layout, channel, "dead", "it is silent") for channel in np.flatnonzero(dead).tolist()]
    faults += _repeated((products * np.outer(reciprocal(norms), reciprocal(norms))) ** 2, layout, faults)
    edge = 1e-3 * spans
    shares = {
        channel: np.count_nonzero(
            (signal >= highs[channel] - edge[channel]) | (signal <= lows[channel] + edge[channel])
        )
        for channel, signal in enumerate(signals)
        if channel in sound_channels(layout, faults)
    }
    return faults + _clipped({channel: count / signals.shape[1] for channel, count in shares.items()}, layout)


def _repeated(similarity: Array, layout: Layout, faults: list[Fault]) -> list[Fault]:
    """`similarity` is the squared cosine similarity of each pair."""
    copies = similarity > 1 - _COPY_RESIDUE

    def belonging(channel: int) -> float:
        """Of two equal channels on different sides, the true one is like its neighbours."""
        side = layout.channels(layout.microphones[channel].side)
        return max((round(similarity[channel, other], 3) for other in side if not copies[channel, other]), default=0.0)

    kept: list[int] = []
    found = []
    for channel in sorted(sound_channels(layout, faults), key=belonging, reverse=True):
        original = next((other for other in kept if copies[channel, other]), None)
        if original is None:
            kept.append(channel)
        else:
            found.append(fault(layout, channel, "repeated", f"it copies {layout.microphones[original].name}"))
    return found


def _clipped(shares: dict[int, float], layout: Layout) -> list[Fault]:
    """Only a channel that clips far more than the one that would take its place."""
    worn = [channel for channel in shares if layout.microphones[channel].side != "phone"] or list(shares)
    least = min(shares[channel] for channel in worn)
    found = []
    for channel, share in shares.items():
        side = layout.microphones[channel].side
        rival = min(shares[other] for other in layout.channels(side) if other in shares)
        rival = min(rival, least) if side == "phone" else rival
        if share > min(_CLIPPED_SHARE + 4 * rival, _RUINED_SHARE + 4 * least):
            found.append(fault(layout, channel, "clipped", f"{share:.1%} of its samples are at its limit"))
    return found


class Coherence:
    """What the channels of 16 kHz sound have in common."""

    def __init__(self, audio: Audio) -> None:
        audio = np.pad(audio, ((0, FRAME - len(audio)), (0, 0))) if len(audio) < FRAME else audio
        spectra = frame_spectra(audio, max(FRAME, len(audio) // _FRAMES), 131)[3:]
        powers = np.square(np.abs(spectra))
        heard = powers.sum(axis=(0, 1)) > 1e-6
        spectra, powers = spectra.compress(heard, axis=2), powers.compress(heard, axis=2)
        self.frames = int(heard.sum())
        self.phases = spectra * reciprocal(np.sqrt(powers))
        """(bins, channels, frames), each of size 1."""
        self.coherency = cross_covariance(self.phases, self.phases)
        """(bins, channels, channels), from 94 Hz to 4 kHz."""
        self.levels = 10 * np.log10(powers.reshape(4, 32, *powers.shape[1:]).sum(axis=1) + np.float32(1e-9))
        """(bands, channels, frames)."""

    def related(self) -> Array:
        """(channels, channels): whether two share their phases in some band, or at least their rise and fall."""
        squared = np.square(np.abs(self.coherency))
        by_phase = squared.reshape(-1, 8, *squared.shape[1:]).mean(axis=1).max(axis=0) > 5 / self.frames
        swings = self.levels - self.levels.mean(axis=2, keepdims=True)
        swings *= reciprocal(np.linalg.norm(swings, axis=2, keepdims=True))
        by_level = (swings @ swings.mT).max(axis=0) > 4 / np.sqrt(self.frames)
        return (by_phase | by_level) & ~np.eye(len(by_phase), dtype=bool)


def find_disconnected(coherence: Coherence, layout: Layout, channels: list[int]) -> list[Fault]:
    """Those of `channels` that carry only hiss or hum: nothing of the sound that the others hear."""
    if coherence.frames < 30 or len(channels) < 2:
        return []
    alone = ~coherence.related().any(axis=1)
    if alone.all():
        # With no majority to go by, a loose input is the steady one beside one that rises and falls.
        swings_db = coherence.levels.std(axis=2).max(axis=0)
        alone = (swings_db < 1.5) & (swings_db.max() > 3)
    detail = "it has nothing in common with the others"
    return [fault(layout, channels[index], "disconnected", detail) for index in np.flatnonzero(alone)]
