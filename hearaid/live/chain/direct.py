"""Sound that takes the filters' place in the chain: a block processor's, or a method's own output as published."""

import queue
import threading
import time
from contextlib import suppress
from typing import Protocol

import numpy as np

from hearaid.array.layout import Layout
from hearaid.arrays import RATE, Audio
from hearaid.dsp.streaming import LONGEST_BLOCK
from hearaid.errors import InputError, MethodError
from hearaid.live.chain.snapshot import Passage
from hearaid.live.chain.splice import spliced
from hearaid.methods.base import Setup
from hearaid.methods.registry import declared, make_block_processor
from hearaid.settings.schema import Settings

EDGE = 1024
"""The last samples of a window are left to the next, since a method's last frames lack half their sound."""
OVERLAP = 512
"""Over so many samples, one passage fades into the next."""
_LOUDEST = 10.0
"""Against the microphones' recent peak. A plain sum of eight of them stays below it."""
_PEAK_SECONDS = 2.0
_STALL_SECONDS, _SIMULATED_STALL_SECONDS = 1.0, 60.0


class Direct(Protocol):
    delay: int
    problem: str
    """Why it is no longer heard, if it is not."""

    def process(self, microphones: Audio, front: Audio) -> Audio:
        """`front` is the ears' microphones, `delay` late. They play wherever nothing better has come."""
        ...


def check_level(sound: Audio, peak: float, name: str) -> None:
    if not abs(sound).max(initial=0) <= _LOUDEST * peak + 1e-4:
        raise MethodError(f"The method {name} returned sound over 20 dB louder than the microphones.")


def published_period(settings: Settings) -> int:
    """Half the delay is for gathering the sound, and half for working on it."""
    return (round(settings.live.published_delay_seconds * RATE) - EDGE - OVERLAP) // 2


def direct_for(settings: Settings, layout: Layout, noise: Audio | None, realtime: bool) -> Direct | None:
    """None if the method plays through the filters."""
    declaration = declared(settings.method)
    if not declaration.block:
        return Published(settings) if settings.live.as_published else None
    if needed := declaration.unmet(layout):
        raise InputError(f"{settings.method} needs {needed}, which the layout {layout.name} lacks.")
    if noise is None and declaration.calibration:
        raise InputError(f"{settings.method} needs a calibration: a recording of the noise alone.")
    noise = None if noise is None else np.nan_to_num(noise[:, : len(layout)])
    return Guarded(Setup(settings, layout, noise), realtime)


class Published:
    """Any thread may `offer`, since it writes only ahead of what is playing."""

    problem = ""

    def __init__(self, settings: Settings) -> None:
        self.delay = round(settings.live.published_delay_seconds * RATE)
        self.sample = 0
        """The number of the next sample that the microphones will give."""
        self.missed = 0
        """How many passages came too late to be played whole."""
        # The sound at both ears, and its share in the output.
        self._ring = np.zeros((2 * self.delay + 2 * LONGEST_BLOCK, 3), np.float32)

    def offer(self, passage: Passage) -> None:
        """Each fades in and out, over the next one or over the microphones."""
        first = max(passage.start, self.sample - self.delay + EDGE // 4, 0)
        self.missed += first > max(passage.start, 0) + OVERLAP
        sound = passage.sound[first - passage.start :][: max(self.sample - first, 0)]
        steps, rows = np.arange(len(sound)) + 0.5, np.arange(first, first + len(sound)) % len(self._ring)
        rising, falling = (np.minimum(each / OVERLAP, 1)[:, None] for each in (steps, steps[::-1]))
        share = np.minimum(np.minimum(rising, falling), 1 - self._ring[rows, 2:] + 1e-6)
        self._ring[rows] += share * np.column_stack([sound, np.ones(len(sound))])

    def process(self, microphones: Audio, front: Audio) -> Audio:
        rows = np.arange(self.sample - self.delay, self.sample - self.delay + len(front)) % len(self._ring)
        due, self._ring[rows] = self._ring[rows], 0
        self.sample += len(front)
        return due[:, :2] + (1 - due[:, 2:]) * front


class Guarded:
    """Runs a block processor in a thread of its own, so that one that hangs cannot hold up the sound.

    In real time a block is waited for no longer than it lasts, and a processor that goes wrong is dropped. On the
    simulated clock that is an error instead.
    """

    def __init__(self, setup: Setup, realtime: bool) -> None:
        self._name, self._realtime = setup.settings.method, realtime
        processor = make_block_processor(setup)
        # It may compile on its first call.
        make_block_processor(setup).process(np.zeros((64, len(setup.layout)), np.float32))
        self.delay, self.problem = processor.delay, ""
        self._last, self._missing = np.zeros((0, 2), np.float32), False
        blocks: queue.SimpleQueue[Audio | None] = queue.SimpleQueue()
        results: queue.SimpleQueue[Audio | MethodError] = queue.SimpleQueue()
        self._blocks, self._results, self._owed, self._behind_since = blocks, results, 0, 0.0

        def work(name: str) -> None:
            peak = 0.0
            try:
                while (block := blocks.get()) is not None:
                    peak = max(peak * np.exp(-len(block) / RATE / _PEAK_SECONDS), float(abs(block).max()))
                    check_level(sound := processor.process(block), peak, name)
                    results.put(sound)
            except MethodError as error:
                results.put(error)

        threading.Thread(target=work, args=[self._name], name="block processor", daemon=True).start()

    def __del__(self) -> None:
        with suppress(AttributeError):
            self._blocks.put(None)

    def process(self, microphones: Audio, front: Audio) -> Audio:
        if not len(microphones):
            return front
        sound = self._in_time(microphones, front)
        missed, self._missing = self._missing, sound is front
        if missed != self._missing:
            sound = spliced(self._last, sound)
        self._last = sound.copy()
        return sound

    def _in_time(self, microphones: Audio, front: Audio) -> Audio:
        if self.problem:
            return front
        try:
            return self._next(microphones)
        except queue.Empty:
            if self._realtime and time.monotonic() - self._behind_since < _STALL_SECONDS:
                return front
            self.problem = f"The method {self._name} stalled, or is too slow to keep up with the sound."
        except MethodError as error:
            self.problem = str(error)
        if not self._realtime:
            raise MethodError(self.problem)
        return front

    def _next(self, microphones: Audio) -> Audio:
        if not self._owed:
            self._behind_since = time.monotonic()
        self._blocks.put(microphones.copy())
        self._owed += 1
        deadline = time.monotonic() + (len(microphones) / RATE if self._realtime else _SIMULATED_STALL_SECONDS)
        while True:
            result = self._results.get(timeout=max(deadline - time.monotonic(), 0))
            if isinstance(result, MethodError):
                raise result
            self._owed -= 1
            if not self._owed:
                return result
