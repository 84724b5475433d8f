"""The one large button of the hearing check."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QProgressBar, QWidget

from hearaid.fitting.audiogram import EARS
from hearaid.fitting.hearing_check import HearingCheck
from hearaid.live.runtime.controller import Listener
from hearaid.live.runtime.status import Status
from hearaid_ui.common.widgets import button, column, named, row
from hearaid_ui.wearer.parts import big_button, paragraph, say


class CheckPanel(QWidget):
    """Shown only while a check runs. Nothing on it moves with the tones, which would give them away."""

    ended = Signal(object)
    """The `HearingCheck` if it was completed, or None."""

    def __init__(self, listener: Listener) -> None:
        super().__init__()
        self._listener = listener
        self.check: HearingCheck | None = None
        self.heard, self.pause = big_button("I hear the beeps"), button("Pause")
        self.stop = button("Stop the check", self.cancel)
        self.pause.setCheckable(True)
        self.line, self.progress = paragraph(), named(QProgressBar(), "Progress")
        self.heard.pressed.connect(self.press)
        self.setLayout(column(self.line, self.heard, row(self.progress, self.pause, self.stop), spacing=12))
        self.hide()

    def start(self, reference: bool = False) -> None:
        status = self._listener.status
        assert status.plan
        self.check = HearingCheck(status.levels, status.plan.rate, reference)
        self.pause.setChecked(False)
        self.show()
        self.heard.setFocus()

    def press(self) -> None:
        if self.check:
            self.check.press(self._listener.status.seconds)

    def cancel(self) -> None:
        if self.check:
            self._end(None)

    def show_status(self, status: Status) -> None:
        if not (check := self.check):
            return
        if status.phase != "open" or status.levels != check.levels:
            self._end(None)
            return
        check.step(status.seconds, status.loudness.room, self.pause.isChecked() or status.wishes.mute)
        if check.tone != status.wishes.tone:
            self._listener.adjust(tone=check.tone)
        if (trial := check.audiometry.trial) is None:
            self._end(check)
        elif status.wishes.mute or self.pause.isChecked():
            say(self.line, "Paused, since the sound is muted." if status.wishes.mute else "Paused.", "warning")
        elif check.noisy:
            say(self.line, "Paused: the room is too loud. The check goes on when it is quiet.", "warning")
        else:
            ear = EARS[trial.ear].capitalize()
            say(self.line, f"{ear} ear. Press the button or the space bar whenever you hear beeps, however faint.")
        self.progress.setValue(round(100 * check.audiometry.progress))

    def _end(self, completed: HearingCheck | None) -> None:
        self.check = None
        self._listener.adjust(tone=None)
        # One more press of the space bar must not land on whichever button comes next.
        if parent := self.parentWidget():
            parent.setFocus()
        self.hide()
        self.ended.emit(completed)
