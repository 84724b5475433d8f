"""What a participant sees. These pages are given sounds and a title, and never learn a condition."""

from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QGridLayout, QLineEdit, QPushButton, QSlider, QWidget

from hearaid.workbench.listening_tests.sitting import GRADES, LETTERS, Trial
from hearaid.workbench.listening_tests.stored import LONGEST_RESPONSE
from hearaid_ui.common.accidents import HARMLESS
from hearaid_ui.common.player import Player
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import button, column, label, named, row

_CENTRE = Qt.AlignmentFlag.AlignHCenter


class RatingPage(QWidget):
    """As BS.1534 asks, only the slider of the sound that was last chosen can be moved."""

    answered = Signal(object)

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player, self._count, self._heard = player, 0, set[int]()
        self.plays = [self._play_button(index, text) for index, text in enumerate(("Reference", *LETTERS))]
        self.sliders = [named(QSlider(Qt.Orientation.Vertical), f"Rating of {letter}") for letter in LETTERS]
        self._values = [label() for _ in LETTERS]
        self.pause = button("Pause", player.stop)
        self.next = button("Next", self._answer, "primary", "Listen to every sound first.")
        grid, scale = QGridLayout(), column(spacing=0)
        for grade in reversed(GRADES):
            scale.addWidget(label(grade), 1, Qt.AlignmentFlag.AlignRight)
        grid.addLayout(scale, 1, 0)
        grid.addWidget(self.plays[0], 2, 0)
        for place, (slider, value) in enumerate(zip(self.sliders, self._values, strict=True), 1):
            slider.setRange(0, 100)
            slider.setProperty(HARMLESS, True)
            slider.valueChanged.connect(lambda rating, value=value: value.setText(str(rating)))
            grid.addWidget(value, 0, place, _CENTRE)
            grid.addWidget(slider, 1, place, _CENTRE)
            grid.addWidget(self.plays[place], 2, place)
        grid.setRowStretch(1, 1)
        how = label("Press a letter to hear it and to move its slider. Hear them all before Next.", "muted")
        rows = (row(None, *items, None) for items in ((grid,), (how,), (self.pause, self.next)))
        self.setLayout(column(*rows, spacing=12))
        player.playing_changed.connect(self._show)
        player.moved.connect(self._note)

    def present(self, trial: Trial) -> None:
        self._count, self._heard = len(trial.tracks) - 1, set()
        self._player.set_tracks(trial.tracks)
        self._player.set(loop=True)
        self._player.seek(0.0)
        for place, (slider, value) in enumerate(zip(self.sliders, self._values, strict=True), 1):
            slider.setValue(0)
            value.setText("0")
            for widget in (slider, value, self.plays[place]):
                widget.setVisible(place <= self._count)
        self._show()
        self.plays[0].setFocus()

    def _play_button(self, index: int, text: str) -> QPushButton:
        play = button(text, partial(self._play, index))
        play.setCheckable(True)
        play.setMinimumWidth(5 * self.fontMetrics().height() // 2 if index else 0)
        return play

    def _play(self, index: int) -> None:
        self._player.play()
        self._player.set(track=index)
        self._show()

    def _note(self) -> None:
        """A sound counts as heard once playback reports on it."""
        controls = self._player.controls
        if controls.playing and not controls.muted and controls.track not in self._heard:
            self._heard.add(controls.track)
            self._show()

    def _show(self) -> None:
        chosen, playing = self._player.controls.track, self._player.playing
        for index, play in enumerate(self.plays):
            play.setChecked(playing and index == chosen)
        for index, slider in enumerate(self.sliders, 1):
            slider.setEnabled(index == chosen)
        self.pause.setEnabled(playing)
        self.next.setEnabled(self._heard >= set(range(1, self._count + 1)))

    def _answer(self) -> None:
        self._player.stop()
        self.answered.emit([slider.value() for slider in self.sliders[: self._count]])


class RepeatingPage(QWidget):
    """A sound is played again only if it was muted or cut short."""

    answered = Signal(object)

    def __init__(self, player: Player, state: AppState) -> None:
        super().__init__()
        self._player, self._state, self._heard = player, state, False
        self.play = button("Play", self._play)
        self.typed = named(QLineEdit(maxLength=LONGEST_RESPONSE), "What you heard")
        self.typed.setMinimumWidth(20 * self.fontMetrics().height())
        self.next = button("Next", lambda: self.answered.emit(self.typed.text()), "primary")
        self.typed.returnPressed.connect(self.next.click)
        self.setLayout(column(None, row(None, self.play, self.typed, self.next, None), None, None))
        player.ended.connect(self._ended)
        player.playing_changed.connect(self._show)
        state.muted_changed.connect(self._muted)

    def present(self, trial: Trial, at_once: bool) -> None:
        self._heard = False
        self.typed.clear()
        self._player.set_tracks(trial.tracks)
        self._player.set(loop=False)
        self._show()
        self.play.setFocus()
        if at_once:
            self.play.click()

    def _play(self) -> None:
        self.typed.setFocus()
        self._player.seek(0.0)
        self._player.play()

    def _ended(self) -> None:
        self._heard = True
        self._show()

    def _muted(self, muted: bool) -> None:
        if muted and self.isVisible():
            self._player.stop()
        self._show()

    def _show(self) -> None:
        self.play.setEnabled(not (self._heard or self._player.playing or self._state.muted))
        self.next.setEnabled(self._heard)
