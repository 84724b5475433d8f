"""Notices a loud new sound, such as an alarm, a horn or a shout, and finds how far to open up for it.

A crowd is full of loud moments, so "new" means beyond the room's own peaks. There are three kinds of level. The present
one catches a bang or a shout at once. The sustained one catches a steady sound that is no louder than those peaks. The
lasting one, which no syllable is long enough to raise, is held against the room's mean.
"""

import numpy as np
from numba import njit

from hearaid.arrays import RATE, Array
from hearaid.live.bands import BANDS, EDGES, HOP

_HOPS = RATE // HOP
_NEW = (4.0, 1.5, 1.5)
"""For each kind of level: a band's power is new by as much as it passes this multiple of its usual peaks."""
_LOUD = (2.0, 0.3, 0.1)
"""For each kind of level: new power is loud from this multiple of the room's whole mean power."""
_CLIMB = (1.0, 0.22 * _HOPS, 0.7 * _HOPS)
"""For each kind of level: the hops that it takes to rise. All fall at once."""
_PASSED = 0.52
"""The gain that a warning is given. The rest of the 10 dB allowed covers its first milliseconds and weak partials."""
_HOLD = _HOPS // 10
# How fast the usual peaks move, from decibels a second. Under a warning they only creep, so that a room
# that has grown louder becomes usual in the end. Under a pure tone they stand still.
_RISE = (10 ** (100 / 10 / _HOPS), 10 ** (17 / 10 / _HOPS))
_CREEP, _FALL = 10 ** (0.3 / 10 / _HOPS), 10 ** (-0.3 / 10 / _HOPS)
_LEARNED_ONSET = (_HOPS // 20, 1)
"""The start of each loud sound still counts, so that the clatter of a kitchen becomes usual."""
# Rumble would hide an alarm that is plain to hear.
_WEIGHTS = np.minimum(1, (EDGES[1:] / 8) ** 2)

WATCH = np.dtype(
    [(name, np.int64) for name in ("hops", "hold", "run")]
    + [("share", np.float64), ("usual", np.float64, BANDS), ("peaks", np.float64, (3, BANDS))]
    + [("levels", np.float64, (3, 2, BANDS))],
    align=True,
)


@njit(cache=True, nogil=True, fastmath=True)
def watch(heard: Array, shared: Array, gain: float, tonal: bool, state: np.record) -> float:
    """The share of the microphones to mix in for the next hop.

    `heard` (ears, BANDS) is their power, and `shared` times `gain` their product with the enhanced sound. The partner's
    own loud words are new too, but the filter passes them already, so they open nothing.
    """
    mean, levels = state.usual, state.levels
    state.hops += 1
    whole = 0.0
    for band in range(BANDS):
        whole += mean[band] * _WEIGHTS[band]
    share, loud, eased = 0.0, False, 0.5 if state.hold > 0 else 1.0
    for ear in range(2):
        raised = passed = 0.0
        for band in range(BANDS):
            power = levels[0, ear, band] = heard[ear, band]
            for kind in range(1, 3):
                level = levels[kind, ear, band]
                level += (min(power, 30 * mean[band] + 3 * level) + 1e-30 - level) / _CLIMB[kind]
                levels[kind, ear, band] = min(power, level)
            if power > 2 * mean[band]:
                raised += power
                passed += gain * shared[ear, band]
        for kind in range(3):
            new = 0.0
            for band in range(BANDS):
                new += max(levels[kind, ear, band] - eased * _NEW[kind] * state.peaks[kind, band], 0)
            if state.hops > _HOPS and new > _LOUD[kind] * whole:
                loud = True
                if passed < _PASSED * raised:
                    share = max(share, (_PASSED * raised - passed) / (raised - passed))
    state.run = min(state.run + 1, _HOPS // 5) if loud else max(state.run - 1, 0)
    state.hold = _HOLD if share > max(0.5 * state.share, 0.05) else state.hold - 1
    state.share = max(share, state.share * (1 if state.hold > 0 and not loud else 0.95), 1e-12)
    _learn(loud, 1.0 if tonal else _CREEP, state)
    return state.share


@njit(cache=True, nogil=True, fastmath=True)
def _learn(loud: bool, creep: float, state: np.record) -> None:
    mean, peaks, levels = state.usual, state.peaks, state.levels
    for band in range(BANDS):
        power = 0.5 * (levels[0, 0, band] + levels[0, 1, band])
        if loud and power > 2 * mean[band]:
            mean[band] *= creep
        else:
            mean[band] += (power - mean[band]) / min(state.hops, 2 * _HOPS)
        peaks[2, band] = mean[band]
        for kind in range(2):
            level = max(levels[kind, 0, band], levels[kind, 1, band])
            if state.hops <= _HOPS:
                peaks[kind, band] = max(peaks[kind, band], level)
            elif level > peaks[kind, band]:
                peaks[kind, band] *= _RISE[kind] if state.run < _LEARNED_ONSET[kind] else creep
            else:
                # When the room grows quiet, its peaks are forgotten as fast as its mean falls.
                peaks[kind, band] = min(peaks[kind, band] * _FALL, 100 * mean[band])
