"""Carries what is learned of the wearer's head from one beamformer to the next, and from one start to the next."""

import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hearaid.array.kept_head import HeadPlace, read_head, write_head
from hearaid.array.layout import Layout
from hearaid.array.steering import Observations, placed, unobserved
from hearaid.arrays import RATE
from hearaid.errors import InputError
from hearaid.live.chain.beamformer import Beamformer
from hearaid.storage import writing
from hearaid.versions import NewerVersion

SAVE_EVERY = 15 * RATE


class HeadKeeper:
    """It runs in the learner. A thread writes the file, so that a slow disk does not hold up the tracker."""

    def __init__(self, layout: Layout) -> None:
        self._ears = placed(layout)
        self._kept = unobserved(len(self._ears))
        self._place: HeadPlace | None = None
        self._path: Path | None = None
        self._known: list[Beamformer] = []
        self._writer: threading.Thread | None = None
        self._due: int | None = None
        self._taken = False
        """Whether the beamformers may hold something else than `_kept`."""
        self.trouble = ""

    def use(self, place: HeadPlace) -> None:
        """Drop what is known, and take up what the file holds."""
        self.wait()
        before, self._place, self._path = self._place, place, place.path if self._ears else None
        self._kept, self._known, self.trouble = unobserved(len(self._ears)), [], ""
        self._taken = before is not None
        if not self._path:
            return
        try:
            with writing(self._path):
                # A learner that is ended while it writes leaves its scratch file.
                for scratch in self._path.parent.glob(".*.part.npz"):
                    scratch.unlink(missing_ok=True)
                if before and before.resets != place.resets:
                    self._path.unlink(missing_ok=True)
            if self._path.exists():
                self._kept = read_head(self._path, len(self._ears))
        except NewerVersion as error:
            self._path, self.trouble = None, f"{error} Your head is learned anew, and not kept."
        except InputError as error:
            self.trouble = f"{error} Your head is learned anew."

    def follow(self, beamformers: Sequence[Beamformer], now: int) -> None:
        """Call it before each update, with the number of samples heard."""
        if list(beamformers) != self._known:
            self._collect()
            self._known = list(beamformers)
            if self._taken or self._kept.counts.any():
                for beamformer in beamformers:
                    self._restore(beamformer)
        self._due = self._due or now + SAVE_EVERY
        if now >= self._due and self._path and not (self._writer and self._writer.is_alive()):
            self._due = now + SAVE_EVERY
            self._collect()
            self._writer = threading.Thread(
                target=self._write, args=(self._path, Observations(*map(np.copy, self._kept)))
            )
            self._writer.start()

    def wait(self) -> None:
        if self._writer:
            self._writer.join()

    def _write(self, path: Path, observations: Observations) -> None:
        try:
            write_head(path, observations)
        except InputError as error:
            self.trouble = f"{error} What is learned of your head is not kept."

    def _pairs(self, beamformer: Beamformer) -> tuple[list[int], list[int]]:
        """Where its microphones at the ears are among its own channels, and among those that are kept."""
        own = beamformer.tracker.head.placed
        return own, [self._ears.index(beamformer.channels[index]) for index in own]

    def _collect(self) -> None:
        """A microphone that is left out keeps what it had."""
        for beamformer in self._known[:1]:
            own, kept = self._pairs(beamformer)
            learned = beamformer.tracker.head.observations
            for whole, part in zip(self._kept, np.broadcast_arrays(*learned), strict=True):
                whole[..., kept] = part[..., own]

    def _restore(self, beamformer: Beamformer) -> None:
        own, kept = self._pairs(beamformer)
        observations = unobserved(len(beamformer.channels))
        for part, whole in zip(observations, self._kept, strict=True):
            part[..., own] = whole[..., kept]
        beamformer.tracker.restore(observations)
