"""Fill Numba's cache, so that the tests' workers do not all compile the same kernels at once."""

import numpy as np

import hearaid
from hearaid.array.layout import head_layout
from hearaid.arrays import RATE
from hearaid.live.runtime.rehearsal import rehearse_chain, rehearse_learner
from hearaid.settings.presets import load_settings

if __name__ == "__main__":
    layout = head_layout(phone=0)
    mixture, noise = np.random.default_rng(0).normal(0, 0.01, (2, RATE, len(layout)))
    for method in ("auto", "bs-ilrma+rcscme", "srntf"):
        settings = load_settings(method=method)
        rehearse_chain(48000, layout, settings)
        rehearse_learner(layout, settings)
        hearaid.enhance(mixture + mixture[:, :1], RATE, noise, method)
