"""Playback for a program with no window, in a process that can be ended if the audio server hangs."""

import multiprocessing
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hearaid.children import follow_parent, spawn
from hearaid.errors import Cancelled, InputError
from hearaid.workbench.playlist import PlayerControls, PlayerStatus, Track

_PATIENCE_SECONDS = 60
"""The first start compiles the limiter and the fitting."""


class DetachedPlayer:
    def __init__(self, controls: PlayerControls) -> None:
        self.controls = controls
        self._pipe, theirs = multiprocessing.Pipe()
        self._process = spawn(f"{__name__}:serve", theirs)

    def play_through(self, track: Track) -> None:
        """Returns when it has ended."""
        self._ask([track], track=0, playing=True, loop=False, cue=(self.controls.cue[0] + 1, 0.0))

    def loop(self, tracks: Sequence[Track], heard: int) -> None:
        """If one of them is playing already, the place is kept."""
        cue = self.controls.cue if self.controls.playing else (self.controls.cue[0] + 1, 0.0)
        self._ask(tracks, track=heard, playing=True, loop=True, cue=cue)

    def stop(self) -> None:
        if self.controls.playing:
            self._ask((), playing=False)

    def close(self) -> None:
        with suppress(OSError):
            self._pipe.send(None)
        self._process.join(1.0)
        self._process.kill()

    def _ask(self, tracks: Sequence[Track], **changes: Any) -> None:
        self.controls = replace(self.controls, **changes)
        try:
            self._pipe.send((tuple(tracks), self.controls))
            trouble = self._pipe.recv() if self._pipe.poll(_PATIENCE_SECONDS) else "the audio server does not answer"
        except (EOFError, OSError):
            trouble = "playback has ended"
        if trouble:
            raise InputError(f"No sound: {trouble.rstrip('.')}.")


def serve(pipe: Any) -> None:
    """Each request gets one reply: what went wrong, or nothing once it is carried out."""
    from hearaid.workbench.audition import play

    follow_parent()
    waiting: PlayerControls | None = None
    closed = False

    def receive() -> Any:
        nonlocal waiting, closed
        if closed := (request := pipe.recv()) is None:
            raise Cancelled
        waiting = request[1]
        return request

    def report(status: PlayerStatus | None) -> None:
        nonlocal waiting
        if status and waiting and (status.ended or waiting.loop or not waiting.playing):
            waiting = None
            pipe.send("")

    try:
        while not closed:
            tracks, controls = receive()
            play(tracks, controls, report, lambda: list(receive()) if pipe.poll() else [])
    except InputError as error:
        pipe.send(str(error))
    except (Cancelled, EOFError):
        pass
