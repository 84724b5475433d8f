"""How the wearer's head turns during a conversation."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from hearaid.arrays import Array
from hearaid.scenes.spec import SceneSpec

YAW_RATE = 60
"""Angles a second, in a recording of a head's yaw."""
_SWAY_SECONDS = 0.3
"""With this much smoothing, the change over half a second is 0.75 of the sway, as in recorded conversations."""
_REACTION, _TURN_SECONDS = 0.45, 0.13


def head_yaw(spec: SceneSpec, clock: Array, recorded: Array | None = None) -> Array:
    """Degrees from the resting pose at the times `clock`: a sway, and a turn towards each partner who begins to talk.

    The sway is a stretch of `recorded` if that is given, scaled to the spec's RMS.
    """
    rng, wearer = np.random.default_rng([spec.seed, 1]), spec.wearer
    times = np.arange(clock[0], clock[-1] + 1 / YAW_RATE, 1 / YAW_RATE)
    if recorded is None:
        sway = gaussian_filter1d(rng.standard_normal(len(times)), _SWAY_SECONDS * YAW_RATE)
    else:
        there_and_back = np.concatenate([recorded, recorded[::-1]])
        sway = np.take(there_and_back, rng.integers(len(there_and_back)) + np.arange(len(times)), mode="wrap")
    sway = (sway - sway.mean()) * wearer.sway_degrees / (sway.std() + 1e-9)
    aim = np.zeros(len(times))
    for begin, position in sorted((begin, each.position) for each in spec.talkers for begin, _ in each.spans):
        aim[times > begin + _REACTION] = wearer.follows * wearer.bearing(position)[1]
    if wearer.turn:
        aim[times > wearer.turn[0]] += wearer.turn[1]
    return np.interp(clock, times, sway + gaussian_filter1d(aim, _TURN_SECONDS * YAW_RATE))
