"""What the wearer needs at dinner: Listen, the volume, Mute, the situation, who is heard, and how loud it is."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QSlider, QWidget

from hearaid.audio.choice import PLAY_A_FILE, SIMULATED_ROOM
from hearaid.live.runtime.status import Status
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import Card, button, column, label, named, row
from hearaid_ui.fitting.confirm import change_fitting
from hearaid_ui.listen.loudness import LoudnessMeter, show_fitting
from hearaid_ui.listen.screen import ListenScreen
from hearaid_ui.wearer.parts import Reflow, big_button, paragraph, say, signed_db
from hearaid_ui.wearer.situation import SituationCard, WhoCard

_STEP_DB = 2
_PLAYED = {SIMULATED_ROOM: "a simulated room", PLAY_A_FILE: "a file"}


def _stacked(*cards: QWidget) -> QWidget:
    widget = QWidget()
    layout = column(*cards, spacing=12)
    layout.setStretch(len(cards) - 1, 1)
    widget.setLayout(layout)
    return widget


class Home(QWidget):
    def __init__(self, state: AppState, listen: ListenScreen) -> None:
        super().__init__()
        self._state, self._listen = state, listen
        self.listen, self.mute = big_button("Listen", listen.toggle), big_button("Mute", role="danger")
        self.mute.setCheckable(True)
        self.headline, self.fitting, self.limits = paragraph(), paragraph(), paragraph()
        self.use_fitting = button("Turn my fitting on", self._use_fitting)
        self.tune, self.set_up = button("Tune the sound…"), button("Set up…", tip="Devices, levels and hearing.")
        self.volume, self._decibels = named(QSlider(Qt.Orientation.Horizontal), "Volume"), label(role="muted")
        self.softer = button("Softer", lambda: self.volume.setValue(self.volume.value() - _STEP_DB))
        self.louder = button("Louder", lambda: self.volume.setValue(self.volume.value() + _STEP_DB))
        self.meter = LoudnessMeter(QBoxLayout.Direction.TopToBottom)
        self.situation, self.who = SituationCard(state), WhoCard(state)

        switches = row(self.listen, self.mute, spacing=12)
        switches.setStretch(0, 3)
        switches.setStretch(1, 2)
        volume = row(label("Volume", "heading"), None, self._decibels), row(self.softer, self.volume, self.louder)
        sound = Card("", switches, self.headline, self.fitting, self.use_fitting, *volume)
        loud = Card("How loud", self.meter, self.limits, None)
        self.buttons = QWidget()
        self.buttons.setLayout(row(self.set_up, None, self.tune))
        self.setLayout(column(Reflow(_stacked(sound, loud), _stacked(self.situation, self.who))))

        theirs = listen.sound.volume
        self.volume.setRange(theirs.minimum(), theirs.maximum())
        self.volume.setValue(theirs.value())
        self.volume.setPageStep(_STEP_DB)
        theirs.rangeChanged.connect(self.volume.setRange)
        theirs.valueChanged.connect(self.volume.setValue)
        self.volume.valueChanged.connect(theirs.setValue)
        self.mute.clicked.connect(state.set_muted)
        state.muted_changed.connect(self.mute.setChecked)

    def show_status(self, status: Status) -> None:
        state, listen, sound = self._state, self._listen, self._listen.sound
        self.listen.setText(sound.listen.text())
        played = _PLAYED.get(listen.devices.choice.input or "")
        if status.phase == "calibrating":
            text = "Learning the room's noise" + ("…" if played else ": let no one near you talk…")
        else:
            text = sound.headline.text() + f" ({played}, not your microphones)" * bool(played)
        faults = " ".join(status.verdict or ()) if status.phase == "listening" else ""
        say(self.headline, f"{text} {faults}".strip(), "caution" if faults else sound.headline.property("role"))
        show_fitting(self.fitting, state)
        self.use_fitting.setVisible(state.audiogram is None and state.profile.audiogram is not None)
        self.tune.setEnabled(state.audiogram is not None)
        levels = status.levels
        running = status.plan and status.plan.output and status.phase not in ("closed", "lost")
        if not running or (levels.calibrated and not levels.notice):
            say(self.limits, "")
        elif levels.calibrated:
            say(self.limits, "Levels are estimates, so a safety margin is kept.", "muted")
        else:
            cause = (
                "These are not your usual earphones"
                if levels.basis == "foreign"
                else "Your earphones' level is not known"
            )
            say(self.limits, f"{cause}, so the sound is held low. Set up can find their level.", "caution")
        self._decibels.setText(signed_db(self.volume.value()))
        self.softer.setEnabled(self.volume.value() > self.volume.minimum())
        self.louder.setEnabled(self.volume.value() < self.volume.maximum())
        self.meter.show_status(status)
        self.who.head.show_picture(status.learner.picture)

    def _use_fitting(self) -> None:
        change_fitting(self, self._state, self._state.profile.audiogram, self._state.settings.fitting)
