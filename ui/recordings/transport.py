"""Play, the place, the volume, and the switch between sounds."""

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QButtonGroup, QCheckBox, QSlider, QWidget

from hearaid.fitting.levels import UNCALIBRATED_NOTICE
from hearaid.workbench.playlist import Track
from hearaid_ui.common.accidents import HARMLESS
from hearaid_ui.common.player import Player
from hearaid_ui.common.widgets import button, clock, column, combo, label, named, row, tooltip
from hearaid_ui.recordings.project import Project

_TICKS_A_SECOND = 10
_QUIETEST_DB = -40


class Transport(QWidget):
    heard_changed = Signal()

    def __init__(self, project: Project, player: Player) -> None:
        super().__init__()
        self._project, self._player = project, player
        self.aside: Track | None = None
        """A separated output, heard in place of the result."""
        self.play = button("Play", self.toggle, "primary", "Play or pause (Space).")
        self.play.setFixedWidth(self.fontMetrics().horizontalAdvance("Pause") + 44)
        self.before = button("Before", tip="Hear the microphones (B). Both sounds are equally loud.")
        self.after = button("After", tip="Hear the result (A). Both sounds are equally loud.")
        self._sides = QButtonGroup(self)
        for side in (self.before, self.after):
            side.setCheckable(True)
            side.clicked.connect(lambda: self.audition(None))
            self._sides.addButton(side)
        self.before.setChecked(True)
        self.results = combo("Result", "The result that After stands for (keys 1 to 9).")
        self.results.setPlaceholderText("No result yet")
        self.results.setMinimumContentsLength(16)
        self.results.activated.connect(self.hear_result)
        self.place = named(QSlider(Qt.Orientation.Horizontal), "Place in the recording")
        self.place.setProperty(HARMLESS, True)
        self.place.setSingleStep(_TICKS_A_SECOND)
        self.place.valueChanged.connect(lambda ticks: player.seek(ticks / _TICKS_A_SECOND))
        self._time = label(role="muted")
        self.loop = named(QCheckBox("Loop"), "Loop")
        self.loop.toggled.connect(lambda on: player.set(loop=on))
        self.volume = named(QSlider(Qt.Orientation.Horizontal), "Playback volume")
        self.volume.setRange(_QUIETEST_DB, 0)
        self.volume.setFixedWidth(80)
        self.volume.valueChanged.connect(lambda db: player.set(volume_db=float(db)))
        self.route = label(role="muted", wrap=True)
        sides = row(self.before, self.after, spacing=2)
        controls = row(self.play, sides, self.results, self.place, self._time, self.loop, label("Volume"), self.volume)
        controls.setStretch(3, 1)
        self.setLayout(column(controls, self.route, spacing=2))

        project.replaced.connect(self._rewind)
        project.inputs_changed.connect(self._send)
        project.results_changed.connect(self._list_results)
        project.made.connect(self.after.click)
        project.state.fitting_changed.connect(self._describe)
        player.moved.connect(self._show_place)
        player.playing_changed.connect(self._show_playing)
        self._rewind()
        self._list_results()

    def toggle(self) -> None:
        if self._player.playing:
            self._player.stop()
        else:
            self._player.play()

    def hear_result(self, index: int) -> None:
        if 0 <= index < len(self._project.results):
            self._project.choose(self._project.results[index])
            self.after.click()

    def audition(self, track: Track | None) -> None:
        self.aside = track
        if track:
            self.after.setChecked(True)
            result = self._project.result
            if result and result.saved.report["pieces"] > 1:
                # Only the first piece's outputs are kept.
                self._player.seek(0.0)
        self._send()

    def _rewind(self) -> None:
        self._player.stop()
        with QSignalBlocker(self.place):
            self.place.setMaximum(round(self._project.opened.seconds * _TICKS_A_SECOND))
        self.place.setPageStep(max(_TICKS_A_SECOND, self.place.maximum() // 10))
        self._player.seek(0.0)

    def _list_results(self) -> None:
        project, self.aside = self._project, None
        self.results.clear()
        for index, result in enumerate(project.results):
            self.results.addItem(result.saved.name)
            if result is project.result:
                self.results.setCurrentIndex(index)
        self.results.setEnabled(bool(project.results))
        self.after.setEnabled(bool(project.results))
        if not project.results:
            self.before.setChecked(True)
        self._send()

    def _send(self) -> None:
        project = self._project
        tracks = list(filter(None, (project.before, *(result.sound for result in project.results), self.aside)))
        heard = self.aside or (project.result.sound if project.result and self.after.isChecked() else None)
        self._player.set_tracks(tracks, tracks.index(heard) if heard else 0)
        for control in (self.play, self.before, self.place):
            control.setEnabled(bool(tracks))
        self._describe()
        self.heard_changed.emit()

    def _describe(self) -> None:
        state, facts = self._project.state, []
        if self.aside:
            facts.append("You are hearing a separated output, not the result.")
        if state.audiogram:
            facts.append(f"Playing through the fitting for {state.audiogram.name or 'the audiogram'}.")
            facts += [UNCALIBRATED_NOTICE] * (self._player.calibrated is False)
        if state.simulate_loss:
            facts.append("A hearing loss is being simulated.")
        self.route.setText(" ".join(facts))
        self.route.setVisible(bool(facts))
        self.volume.setToolTip(tooltip(UNCALIBRATED_NOTICE * (not self._player.calibrated)))

    def _show_playing(self, playing: bool) -> None:
        self.play.setText("Pause" if playing else "Play")

    def _show_place(self, seconds: float) -> None:
        if not self.place.isSliderDown():
            with QSignalBlocker(self.place):
                self.place.setValue(round(seconds * _TICKS_A_SECOND))
        text = f"{clock(seconds)} / {clock(self._project.opened.seconds)}"
        if text != self._time.text():
            self._time.setText(text)
            self._describe()
