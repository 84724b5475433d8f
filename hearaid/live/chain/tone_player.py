"""Plays the hearing check's tones in place of the chain's sound, through a limiter of their own."""

import numpy as np

from hearaid.arrays import Audio
from hearaid.audio.limiter import Limiter
from hearaid.fitting.levels import Levels
from hearaid.fitting.tones import Tone

_RELEASE_SECONDS = 0.025


class TonePlayer:
    """`play` is for the slow loop, and `process` for the audio thread."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._release = np.hanning(2 * round(_RELEASE_SECONDS * rate))[round(_RELEASE_SECONDS * rate) :, None]
        self._wanted = self._playing = self._left = np.zeros((0, 2), np.float32)

    def play(self, tone: Tone | None, levels: Levels) -> None:
        """None stops the tone that is playing."""
        if tone:
            self._wanted = Limiter(self._rate, levels.ceiling, look_ahead=0).process(tone.sound(self._rate, levels))
        elif len(self._wanted):
            self._wanted = self._wanted[:0]

    def process(self, ears: Audio) -> None:
        """Overwrite `ears` while there is a tone. One that is cut short fades out, since a click would be a cue."""
        if (wanted := self._wanted) is not self._playing:
            tail = self._left[: len(self._release)]
            self._playing, self._left = wanted, np.vstack([tail * self._release[: len(tail)], wanted], dtype=np.float32)
        block, self._left = self._left[: len(ears)], self._left[len(ears) :]
        ears[: len(block)] = block
