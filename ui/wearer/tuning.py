"""Tuning by ear, while listening."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QGridLayout, QWidget

from hearaid.fitting.tuning import Comparison, as_prescribed, tuned
from hearaid.live.runtime.status import Status
from hearaid.settings.fitting import TUNING_DB, FittingSettings
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import Card, button, column, label, named, row
from hearaid_ui.fitting.confirm import agree_up_to, change_fitting
from hearaid_ui.listen.screen import ListenScreen
from hearaid_ui.wearer.parts import Choices, Reflow, paragraph, say, signed_db

_CONTROLS = {
    "loudness_db": ("Loudness", "Softer", "Louder"),
    "bass_db": ("Bass", "Less", "More"),
    "treble_db": ("Treble", "Less", "More"),
    "balance_db": ("Balance", "Left", "Right"),
}
_STEP_DB = 2
_INVITATION = "Not sure? While someone talks, choose the better of two sounds six times. That sets bass and treble."


class Tuning(QWidget):
    def __init__(self, state: AppState, listen: ListenScreen) -> None:
        super().__init__()
        self._state, self._listen = state, listen
        self._comparison: Comparison | None = None
        self._before = state.settings.fitting
        self.steps, self._values, grid = {}, {}, QGridLayout()
        for line, (key, (title, *words)) in enumerate(_CONTROLS.items()):
            down, up = self.steps[key] = [
                named(button(word, partial(self._step, key, sign)), f"{title}: {word.lower()}")
                for word, sign in zip(words, (-1, 1), strict=True)
            ]
            value = self._values[key] = label()
            value.setAlignment(Qt.AlignmentFlag.AlignCenter)
            for place, widget in enumerate((label(title), down, value, up)):
                grid.addWidget(widget, line, place)
                grid.setColumnStretch(place, 1)
        self.reset = button("Back to the prescription", lambda: self._use(as_prescribed(state.settings.fitting)))
        self._by_hand = Card("Adjust", grid, None, self.reset)

        self.question, self.sounds = paragraph(_INVITATION), Choices(["Hear A", "Hear B"], 2)
        self.compare, self.same = button("Start", self._start_or_cancel), button("They sound alike", self._prefer)
        self.better = [button(f"{name} is better", partial(self._prefer, index)) for index, name in enumerate("AB")]
        self._answers = QWidget()
        self._answers.setLayout(column(self.sounds, row(*self.better), self.same))
        self.sounds.chosen.connect(self._hear)
        pairs = Card("A or B", self.question, self._answers, None, self.compare)
        self.listen, self.done = button("Listen", listen.toggle), button("Done", role="primary")
        self.hint = paragraph()
        heading = row(label("Tune the sound", "title"), None, self.listen, self.done)
        self.setLayout(column(heading, self.hint, Reflow(self._by_hand, pairs), None, spacing=12))
        state.profile_opening.connect(self._cancel)

    def hideEvent(self, event: QHideEvent) -> None:
        self._cancel()

    def show_status(self, status: Status) -> None:
        fitting, comparing = self._state.settings.fitting, self._comparison is not None
        self.listen.setText(self._listen.sound.listen.text())
        if status.phase != "listening" or status.wishes.mute:
            say(self.hint, f"{self._listen.sound.headline.text()}: you hear changes only while listening.", "caution")
        elif status.loudness.limiting:
            say(self.hint, "The sound is at its limit, so more will not make it louder.", "caution")
        else:
            say(self.hint, "Changes are heard at once, and kept in your profile.", "muted")
        for key, (down, up) in self.steps.items():
            value = getattr(fitting, key)
            self._values[key].setText(signed_db(value))
            down.setEnabled(value > -TUNING_DB[key])
            up.setEnabled(value < TUNING_DB[key])
        self.reset.setEnabled(fitting != as_prescribed(fitting))
        # Its figures would give A and B away.
        self._by_hand.setVisible(not comparing)
        self._answers.setVisible(comparing)
        self.compare.setText("Cancel" if comparing else "Start")

    def _use(self, fitting: FittingSettings) -> None:
        change_fitting(self, self._state, self._state.audiogram, fitting)

    def _step(self, key: str, sign: int) -> None:
        fitting = self._state.settings.fitting
        self._use(tuned(fitting, **{key: getattr(fitting, key) + sign * _STEP_DB}))

    def _start_or_cancel(self) -> None:
        if self._comparison:
            self._cancel()
            return
        self._before = self._state.settings.fitting
        if agree_up_to(self, self._state, (comparison := Comparison(self._before)).loudest):
            self._comparison = comparison
            self._next()

    def _next(self) -> None:
        comparison = self._comparison
        assert comparison
        self.question.setText(f"Choice {comparison.round + 1} of {comparison.rounds}. Hear both. Which is clearer?")
        self._hear(0)
        for answer in (*self.better, self.same):
            answer.setEnabled(False)

    def _hear(self, index: int) -> None:
        assert self._comparison
        self.sounds.show_choice(index)
        self._use(self._comparison.pair[index])
        for answer in (*self.better, self.same) * index:
            answer.setEnabled(True)

    def _prefer(self, index: int | None = None) -> None:
        if comparison := self._comparison:
            comparison.prefer(index)
            if comparison.done:
                self._end(comparison.best, "Done: bass and treble are now as you chose.")
            else:
                self._next()

    def _cancel(self) -> None:
        if self._comparison:
            self._end(self._before, _INVITATION)

    def _end(self, fitting: FittingSettings, text: str) -> None:
        self._comparison = None
        self._use(fitting)
        self._state.agreed_fittings = []
        self.question.setText(text)
