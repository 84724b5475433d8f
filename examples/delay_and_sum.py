"""A delay-and-sum beamformer as a causal method, for layouts with several microphones on each ear.

hearaid listen --method examples/delay_and_sum.py:METHOD
"""

import numpy as np

import hearaid

RATE, SPEED_OF_SOUND, SPACING = 16000, 343.0, 0.009
"""In hertz, in metres a second, and the metres between an ear's microphones from front to back."""


class DelayAndSum:
    """Each ear gets the mean of its own microphones, lined up for sound from straight ahead."""

    delay = 8

    def __init__(self, setup):
        times = np.arange(2 * self.delay + 1) - self.delay
        self.taps = np.zeros((len(times), len(setup.layout), 2))
        for ear, side in enumerate(("left", "right")):
            channels = setup.layout.channels(side)
            for place, channel in enumerate(channels):
                late = place * SPACING / SPEED_OF_SOUND * RATE
                self.taps[:, channel, ear] = np.sinc(times + late) * np.hanning(len(times)) / len(channels)
        self.past = np.zeros((len(times) - 1, len(setup.layout)))

    def process(self, block):
        sound = np.concatenate([self.past, block])
        self.past = sound[len(block) :]
        return sum(sound[len(self.past) - lag :][: len(block)] @ taps for lag, taps in enumerate(self.taps))


METHOD = hearaid.Declaration(block=DelayAndSum, title="Delay and sum", per_ear=2)
