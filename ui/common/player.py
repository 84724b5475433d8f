"""The window's handle on playback, which runs in a process that can be ended if the audio server hangs."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from hearaid.arrays import Audio
from hearaid.audio.source import ArraySource
from hearaid.workbench.playlist import PlayerControls, PlayerStatus, Track
from hearaid_ui.common.jobs import Runner
from hearaid_ui.common.state import PLAYING, AppState

_ENGINE = "hearaid.workbench.audition"
_START_MS = 45_000
"""The first start compiles the limiter and the fitting."""
_SILENT_MS = 8_000
"""Playback itself reports a stream that stops. This is for a process that is stuck altogether."""


class Player(QObject):
    playing_changed = Signal(bool)
    moved = Signal(float)
    ended = Signal()
    """The sound was played to its end."""
    failed = Signal(str)

    def __init__(self, state: AppState, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._state = state
        self.tracks: tuple[Track, ...] = ()
        self.controls = PlayerControls(state.settings.fitting, gear=state.profile.gear)
        self.place = 0.0
        self.calibrated: bool | None = None
        """Whether the output's level is known. None until something has played."""
        self._spare = False
        self._runner, self._streaming = Runner(self, process=True), False
        self._runner.reported.connect(self._heard)
        self._runner.failed.connect(self._fail)
        self._watchdog = QTimer(self, singleShot=True)
        self._watchdog.timeout.connect(self._hung)
        for changed in (state.settings_changed, state.fitting_changed, state.muted_changed):
            changed.connect(self._follow)
        state.levels_changed.connect(self._recalibrated)
        state.sound_claimed.connect(self._yield_to)
        self._follow()

    @property
    def playing(self) -> bool:
        return self.controls.playing

    def prepare(self) -> None:
        """From now on keep a process ready, so that sound starts at once."""
        self._spare = True
        if not self._runner.busy:
            self._runner.start(f"{_ENGINE}:warm_up", self.controls)

    def set_tracks(self, tracks: Sequence[Track], heard: int = 0) -> None:
        """Sounds that share one clock. The first is the one whose level the others are matched to."""
        if tuple(tracks) != self.tracks:
            self.tracks = tuple(tracks)
            self._runner.tell(self.tracks)
        self.set(track=heard)

    def set(self, **changes: Any) -> None:
        """Change fields of `controls`."""
        old, self.controls = self.controls, replace(self.controls, **changes)
        if self.controls != old:
            self._runner.tell(self.controls)
        if self.controls.playing != old.playing:
            self._state.set_sounding(self, PLAYING if self.playing else "")
            self.playing_changed.emit(self.playing)

    def seek(self, seconds: float) -> None:
        self.place = seconds
        self.set(cue=(self.controls.cue[0] + 1, seconds))
        self.moved.emit(seconds)

    def play(self) -> None:
        if not self.tracks or self.playing:
            return
        self._state.sound_claimed.emit(self)
        self.seek(self.place)
        self.set(playing=True)
        if not self._streaming:
            self._streaming = True
            self._watchdog.start(_START_MS)
            # PortAudio's list of devices is frozen when it starts, so no process serves twice.
            self._runner.start(f"{_ENGINE}:play", self.tracks, self.controls, then=self._rested, last=True)

    def play_array(self, audio: Audio, rate: int) -> None:
        self.set_tracks([Track(ArraySource(audio, rate))])
        self.seek(0.0)
        self.play()

    def stop(self) -> None:
        """Pause, keeping the place."""
        self.set(playing=False)

    def release(self) -> None:
        """Stop, and give the device back now."""
        self.stop()
        if self._streaming:
            self._runner.cancel()
            self._rested()

    def shutdown(self) -> None:
        self._watchdog.stop()
        self._runner.shutdown()

    def _rested(self, _: object = None) -> None:
        wanted, self._streaming = self.playing, False
        self._watchdog.stop()
        self.stop()
        if wanted:
            self.play()
        elif self._spare:
            self.prepare()

    def _heard(self, status: PlayerStatus | None) -> None:
        self._watchdog.start(_SILENT_MS)
        if status is None:
            return
        self.calibrated = status.calibrated
        if self.playing and status.cue == self.controls.cue[0]:
            self.place = status.place
            if status.ended:
                self.stop()
                self.ended.emit()
            self.moved.emit(self.place)

    def _hung(self) -> None:
        self._runner.abort()
        self._fail("the audio server does not answer")

    def _fail(self, message: str) -> None:
        if self._streaming:
            self.release()
            self.failed.emit(f"No sound: {message.rstrip('.')}.")

    def _follow(self) -> None:
        state = self._state
        if self.controls.simulate_loss not in (None, state.simulate_loss):
            # With less of a loss the sound would leap by tens of dB.
            self.release()
        self.set(
            fitting=state.settings.fitting,
            audiogram=state.audiogram,
            simulate_loss=state.simulate_loss,
            muted=state.muted,
        )

    def _recalibrated(self) -> None:
        self.set(calibrations=self.controls.calibrations + 1, gear=self._state.profile.gear)

    def _yield_to(self, claimant: object) -> None:
        if claimant is not self:
            self.release()
