"""Scoring what a JACK device was played."""

import numpy as np

from hearaid.arrays import RATE
from hearaid.dsp.resampling import resample
from hearaid.metrics.scores import sdr
from tests.live.jack_rig import wait_until


def at_rate_of(device, sound):
    return resample(sound, RATE, device.rate)


def sdr_gain(device, scene, began, seconds, wait=wait_until):
    """Over the next `seconds`, while the device loops the scene's mixture from the frame `began`."""
    start, heard = device.next_heard(seconds, wait)
    frames = np.arange(len(heard)) + start - began
    target, front = (
        at_rate_of(device, sound).take(frames, axis=0, mode="wrap")
        for sound in (scene.target, scene.mixture[:, scene.layout.ears])
    )
    target, front, heard = (resample(sound, device.rate, RATE) for sound in (target, front, heard))
    # The score allows for a delay of up to 32 ms.
    return sdr(target, heard) - sdr(target, front)


def round_trip(device, wait=wait_until):
    """The frames from an impulse at the microphones to its peak at the left ear."""
    period = device.rate // 4
    clicks = np.random.default_rng(0).normal(0, 1e-4, (period, device.sent.data.shape[1]))
    clicks[0] += 0.05
    began = device.play(clicks)
    first, heard = device.next_heard(0.5, wait)
    return int(first + period + abs(heard[period:, 0]).argmax() - began) % period
