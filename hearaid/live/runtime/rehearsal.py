"""Running the live code once on made-up sound, so that nothing is imported or compiled when it is needed."""

from typing import TYPE_CHECKING

import numpy as np

from hearaid.array.layout import Layout
from hearaid.arrays import RATE
from hearaid.fitting.audiogram import Audiogram
from hearaid.methods.registry import BUILT_IN
from hearaid.settings.presets import changed
from hearaid.settings.schema import Settings

if TYPE_CHECKING:
    from hearaid.live.chain.remote import PhoneFeed


def rehearse_chain(rate: int, layout: Layout, settings: Settings, phone: "PhoneFeed | None" = None) -> None:
    """With a fitting, since one may be chosen while the sound plays."""
    from hearaid.live.chain.chain import Chain

    loss = Audiogram(frequencies=(1000,), left=(40,), right=(40,))
    Chain(rate, layout, changed(settings, fitting={"cancel_feedback": True}), loss, phone=phone)


def rehearse_learner(layout: Layout, settings: Settings) -> None:
    from hearaid.live.learner.learner import Learner

    random = np.random.default_rng(0)
    noise, recent = random.normal(0, 0.01, (2, RATE, len(layout))).astype(np.float32)
    recent[RATE // 2 :] += random.normal(0, 0.03, (RATE // 2, 1)) * random.uniform(0.5, 1.5, len(layout))
    # A method from outside is never given made-up sound.
    learner = Learner(settings if settings.method in BUILT_IN else changed(settings, method="auto"), layout, noise)
    learner.first()
    learner.update(lambda start, stop: recent[start:stop], RATE)
    learner.update(lambda start, stop: np.tile(recent, (2, 1))[start:stop], 2 * RATE)
