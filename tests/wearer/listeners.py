"""Simulated people who take the hearing check, on a simulated clock."""

import math
import random

from hearaid.fitting.hearing_check import PACE, HearingCheck

REACTION_SECONDS = 0.7


def attentive(audiogram, seed, slips=0.05, spread_db=1.5):
    """Presses at `slips` of the silences and of the tones too soft to hear, and misses as many of the loud ones."""
    draw = random.Random(seed).random

    def presses(tone):
        over = tone.level - audiogram.at([tone.hertz])[tone.ear, 0] if tone else -200
        return draw() < slips + (1 - 2 * slips) / (1 + math.exp(-over / spread_db))

    return presses


def take(check: HearingCheck, presses):
    """Returns the seconds that it took, and every tone."""
    now, tones = 0.0, []
    while not check.done:
        check.step(now)
        if check.awaiting:
            tones += filter(None, [check.tone])
            if presses(check.tone):
                check.press(now := now + REACTION_SECONDS)
            else:
                check.step(now := now + PACE.answer + 1e-6)
        now += 0.05
    return now, tones
