"""A phone's sound on its way to the ears' clock, with a simulated network and simulated time."""

import numpy as np
import soxr

from hearaid.arrays import RATE
from hearaid.live.phone.late_follower import Follower
from hearaid.live.phone.late_inlet import Inlet
from hearaid.live.runtime.link import LateLink
from hearaid.live.runtime.shared import Ring


def carried(
    ears,
    phone,
    rate=48000,
    drift=0.0,
    lateness=(0.05, 0.05),
    lost=0.0,
    absent=(0, 0),
    restart=False,
    seed=0,
    deadline=None,
    calibration=None,
):
    """Send `phone` in packets of 20 ms, each late by a time within `lateness`, and return it aligned, and the follower.

    Nothing is sent in the span `absent`. With `restart`, the phone then counts its frames from 0 again. With a
    `deadline` in seconds, a sample is as it stood that long after it was made. The slice `calibration` is waited
    for, as a live calibration is.
    """
    random, now = np.random.default_rng(seed), 0.0
    own, size = soxr.resample(phone, RATE, rate * (1 + drift)), rate // 50
    packets = []
    for first in range(0, len(own) - size, size):
        made = (first + size) / rate / (1 + drift)
        if random.random() >= lost and not absent[0] <= made < absent[1]:
            number = first - int(absent[1] * rate) if restart and made >= absent[1] else first + 123456
            packets.append((made + random.uniform(*lateness), number, own[first : first + size]))
    packets.sort(key=lambda packet: -packet[0])

    heard, link = Ring(20 * RATE, ears.shape[1]), LateLink(phone.shape[1], rate)
    inlet = Inlet(link.arrived, rate, lambda: now)
    follower = Follower(heard, [0, ears.shape[1] // 2], link.arrived, rate, link.aligned)
    timely, noise = np.full(phone.shape, np.nan, np.float32), None
    step = RATE // 250 if deadline else RATE // 50
    for start in range(0, len(ears), step):
        heard.write(ears[start : start + step])
        now = heard.count / RATE
        while packets and packets[-1][0] <= now:
            _, number, block = packets.pop()
            inlet.deliver(block, number)
        follower.render()
        follower.track()
        if noise is None and calibration and link.aligned.count >= calibration.stop:
            noise = link.aligned.read(calibration.start, calibration.stop, np.nan)
            follower.anchor(ears[calibration], noise)
        if deadline and (due := heard.count - round(deadline * RATE)) >= 0:
            timely[due : due + step] = link.aligned.read(due, due + step, np.nan)
    if noise is not None:
        timely[calibration] = noise
    return timely if deadline else link.aligned.read(0, len(ears), np.nan), follower
