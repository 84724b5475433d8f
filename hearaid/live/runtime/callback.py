"""What happens for each block of a live stream."""

import threading
import time
from contextlib import suppress
from typing import Any

import numpy as np

from hearaid.arrays import Audio
from hearaid.live.chain.splice import rising, spliced
from hearaid.live.chain.tone_player import TonePlayer
from hearaid.live.runtime.link import Link
from hearaid.live.runtime.realtime import RealTime


class Callback:
    """A gap does not end in a click: the microphones are spliced across it, and the ears fade in after silence."""

    def __init__(self, engine: RealTime, tones: TonePlayer, link: Link, tick: int, reports_at_once: bool) -> None:
        """`wait` returns every `tick` frames. `reports_at_once` is as in `duplex.Stream`."""
        self._engine, self._tones, self._link, self._tick = engine, tones, link, tick
        self._reports_at_once = reports_at_once
        self._timing = np.zeros((1, 2), np.float32)
        self._turn, self._until_turn = threading.Lock(), 0
        self._starved = False
        self.frames = self.dropouts = 0
        self.error = ""

    def wait(self, seconds: float) -> None:
        """Until a block has just ended. The caller then has the interpreter while the callback needs it least."""
        self._turn.acquire(timeout=seconds)

    def __call__(self, microphones: Audio | None, out: Audio | None, frames: int, flags: Any) -> None:
        began, link = time.perf_counter(), self._link
        late = bool(flags)
        broken = late and self._reports_at_once
        try:
            if microphones is None:
                # A feed that is late leaves a hole and is not waited for, so it stays in step with its reference.
                start = link.microphones.count
                starved = link.feed.count < start + frames
                microphones = link.feed.read(start, start + frames) * (not starved)
                late, broken, self._starved = late or starved, starved != self._starved, starved
            if broken:
                start = link.microphones.count
                ears = self._engine.process(spliced(link.microphones.read(start - frames, start), microphones))
            else:
                ears = self._engine.process(microphones)
            self._tones.process(ears)
            if late and self._reports_at_once and getattr(flags, "output_underflow", False):
                ears *= rising(frames)
            if out is not None:
                out[:] = ears if out.shape[1] == 2 else ears.mean(axis=1, keepdims=True)
            link.microphones.write(microphones)
            link.output.write(ears)
        except Exception as error:
            # It would otherwise end the stream unseen, and leave what was in the buffer to be played.
            if out is not None:
                out[:] = 0
            self.error = f"The sound stopped on a fault in hearaid: {type(error).__name__}: {error}"
        self.frames, self.dropouts = frames, self.dropouts + late
        self._timing[0, 0], self._timing[0, 1] = time.perf_counter() - began, frames
        link.timings.write(self._timing)
        self._until_turn -= frames
        if self._until_turn <= 0:
            self._until_turn = self._tick
            with suppress(RuntimeError):
                self._turn.release()
