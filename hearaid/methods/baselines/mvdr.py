"""`mvdr`: the fixed binaural MVDR beamformer (Doclo, Gannot, Moonen and Spriet 2010).

It passes one direction undistorted to each ear's front microphone, and minimises noise that comes equally from all
round. Both are taken from a rigid sphere, so it learns nothing from the sound. Axes are (bins, directions, channels).
"""

import numpy as np

from hearaid.array.steering import DEGREES, placed, sphere_steering
from hearaid.methods.base import Setup
from hearaid.methods.baselines.fir import DELAY, TAPS, Filters


class FixedMvdr(Filters):
    delay = DELAY

    def __init__(self, setup: Setup) -> None:
        layout, settings = setup.layout, setup.settings
        steering = sphere_steering(layout, TAPS)[:, : len(DEGREES)].astype(complex)
        used = placed(layout) or layout.ears[:1]
        look = steering[:, np.abs((DEGREES - (settings.direction or 0) + 180) % 360 - 180).argmin()]
        around, h = steering[..., used], look[:, used]
        noise = around.mT @ around.conj() / len(DEGREES)
        loading = 10 ** (settings.mvdr.loading_db / 10) * np.mean(np.abs(around) ** 2, axis=(1, 2))
        weights = np.linalg.solve(noise + loading[:, None, None] * np.eye(len(used)), h[..., None])[..., 0]
        weights /= np.sum(h.conj() * weights, 1, keepdims=True)
        responses = np.zeros((len(steering), len(layout), 2), complex)
        responses[:, used] = weights.conj()[..., None] * look[:, None, layout.ears]
        super().__init__(responses)
