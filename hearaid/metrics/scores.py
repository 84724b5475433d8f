"""How close an output is to the clean target.

SDR, SIR and SAR are those of BSS Eval (Vincent et al. 2006), SI-SDR is that of Le Roux et al. (2019) and ESTOI that of
Jensen and Taal (2016). Audio is (samples, channels) or (samples,), and every figure is the mean over the channels.
Signals of different lengths are scored over the part that they share.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import soxr
from fast_bss_eval.numpy import metrics as bss_eval
from pystoi import stoi

from hearaid.arrays import RATE, Array
from hearaid.audio.source import Source
from hearaid.threads import by_bins

LIMIT_DB = 80.0
"""Ratios are held within plus and minus this, so that silence and a perfect copy both get a finite score."""

TAPS = 512
"""The length at 16 kHz of the fixed filter that BSS Eval forgives."""

PIECE_SECONDS = 30.0
"""Longer signals are scored in pieces of at most this length, whose energies are pooled, to bound the memory."""

_LOAD = 1e-12
_NO_SPEECH = 1e-5  # What pystoi returns for less than 384 ms of speech.


@dataclass(frozen=True)
class Scores:
    """Ratios are in dB. SIR and SAR need the noise, so they are None without the unprocessed sound."""

    sdr: float
    sir: float | None
    sar: float | None
    si_sdr: float
    estoi: float


def score(reference: Array, estimate: Array, unprocessed: Array | None = None, rate: int = RATE) -> Scores:
    """Every score of `estimate`. `unprocessed` is what the reference's microphones heard, talker and noise together."""
    whole, sir, sar = (
        (sdr(reference, estimate, rate), None, None)
        if unprocessed is None
        else _all_ratios(reference, estimate, unprocessed, rate)
    )
    return Scores(whole, sir, sar, si_sdr(reference, estimate, rate), estoi(reference, estimate, rate))


def sdr(reference: Array, estimate: Array, rate: int = RATE, taps: int = TAPS) -> float:
    """The source-to-distortion ratio in dB."""
    total, explained = np.zeros(1), np.zeros(1)
    for clean, output in pieces(rate, reference, estimate):
        energy = np.sum(output**2, axis=1)
        total, explained = total + energy, explained + energy * _explained_share(clean, output, taps)
    return _mean_db(explained, total - explained)


def si_sdr(reference: Array, estimate: Array, rate: int = RATE) -> float:
    """The scale-invariant SDR in dB, which forgives a gain but no filter."""
    return sdr(reference, estimate, rate, taps=1)


def estoi(reference: Array, estimate: Array, rate: int = RATE) -> float:
    """Extended short-time objective intelligibility, from about 0 to 1. It is 0 if the talker says next to nothing."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        found = [value for piece in pieces(rate, reference, estimate) for value in _intelligibility(*piece)]
    return float(np.mean([value for value in found if value != _NO_SPEECH] or [0.0]))


def sdr_over_time(
    reference: Array, estimate: Array, rate: int = RATE, window: float = 1.0, hop: float = 0.25, points: int = 400
) -> tuple[Array, Array]:
    """The centres in seconds of windows of `window` seconds, and the SDR in each.

    A long signal gets `points` windows, further apart than `hop`. Those in which the talker is silent are left out.
    """
    length = min(len(reference), len(estimate))
    size = min(round(window * rate), length)
    starts = range(0, length - size + 1, max(round(hop * rate), -(-length // points), 1))
    levels = np.array([np.linalg.norm(reference[start : start + size].astype(np.float64)) for start in starts])
    spoken = [start for start, level in zip(starts, levels, strict=True) if level > 0.01 * levels.max()]
    values = [sdr(reference[start : start + size], estimate[start : start + size], rate) for start in spoken]
    return (np.array(spoken) + size / 2) / rate, np.array(values)


def _all_ratios(reference: Array, estimate: Array, unprocessed: Array, rate: int) -> tuple[float, float, float]:
    """SDR, SIR and SAR."""
    sums = np.zeros((3, 1))
    for clean, output, heard in pieces(rate, reference, estimate, unprocessed):
        sums = sums + np.sum(output**2, axis=1) * [*_shares(clean, output, heard), np.ones(len(output))]
    talker, both, total = sums
    return _mean_db(talker, total - talker), _mean_db(talker, both - talker), _mean_db(both, total - both)


@by_bins
def _shares(clean: Array, output: Array, heard: Array) -> tuple[Array, Array]:
    """The share of each channel's energy that the talker explains, and that talker and noise do together."""
    sources = _unit(np.stack([clean, heard - clean], axis=1))
    talker, both = bss_eval.square_cosine_metrics(sources, _unit(output)[:, None], TAPS, load_diag=_LOAD)
    return talker[:, 0, 0], both[:, 0, 0]


@by_bins
def _intelligibility(clean: Array, output: Array) -> Array:
    def one(x: Array, y: Array) -> float:
        if not x.any() or len(x) <= 0.4 * RATE:
            return _NO_SPEECH
        return stoi(_unit(x), _unit(y), RATE, extended=True) if y.any() else 0.0

    return np.array(list(map(one, clean, output)))


@by_bins
def _explained_share(clean: Array, output: Array, taps: int) -> Array:
    """The share of each channel's energy that a filtered copy of the clean signal explains."""
    # Pairs of one source each: the library's other form fails with NumPy 2.
    output, clean = _unit(output)[:, None], _unit(clean)[:, None]
    loss = bss_eval.pairwise_sdr_loss(output, clean, taps, clamp_db=LIMIT_DB + 10, load_diag=_LOAD)
    return 1 / (1 + 10 ** (loss[:, 0, 0] / 10))


def pieces(rate: int, *signals: Array | Source) -> Iterator[list[Array]]:
    """The same stretch of each signal, as (channels, samples) in double precision at 16 kHz."""
    length = min(map(len, signals))
    edges = np.linspace(0, length, -(-length // round(PIECE_SECONDS * rate)) + 1).astype(int)
    for start, stop in pairwise(edges):
        parts = [np.asarray(signal[start:stop], np.float64).reshape(stop - start, -1) for signal in signals]
        parts = [part if rate == RATE else soxr.resample(part, rate, RATE) for part in parts]
        parts = [np.pad(part, ((0, max(TAPS - len(part), 0)), (0, 0))) for part in parts]
        yield [part.T for part in np.broadcast_arrays(*parts)]


def _unit(signals: Array) -> Array:
    # The libraries guard their divisions with absolute floors, which would make a score depend on the level.
    return signals / (np.linalg.norm(signals, axis=-1, keepdims=True) + 1e-300)


def _mean_db(wanted: Array, unwanted: Array) -> float:
    floor = 10 ** (-LIMIT_DB / 10)
    ratio = np.maximum(wanted, 0) / np.maximum(unwanted, floor * np.abs(wanted) + 1e-300)
    return float(np.mean(10 * np.log10(np.maximum(ratio, floor))))
