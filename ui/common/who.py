"""Who is heard: the head from above, the choice in words, and the buttons that widen, narrow and lock it."""

from PySide6.QtWidgets import QWidget

from hearaid.settings.schema import Settings
from hearaid.talkers import choice
from hearaid_ui.common.head_view import HeadView, direction_text
from hearaid_ui.common.state import AppState
from hearaid_ui.common.theme import scaled
from hearaid_ui.common.widgets import button, column, label, row


def choice_text(settings: Settings) -> str:
    direction, talkers = settings.direction, settings.talkers
    if direction is not None:
        words = f"Only the voice {direction_text(direction)}."
    elif talkers.width_degrees == choice.WIDTHS[-1]:
        words = "Voices from every side."
    else:
        words = f"Voices to about {talkers.width_degrees:.0f}° each side."
    if talkers.shut_out_degrees is not None:
        words += f" Shut out: {direction_text(talkers.shut_out_degrees)}."
    return words


class WhoIsHeard(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self.head, self.words = state, HeadView(state), label(role="muted", wrap=True)
        self.narrower = button("Narrower", lambda: self._widen(False), tip="Hear voices less far to each side.")
        self.wider = button("Wider", lambda: self._widen(True), tip="Hear voices further to each side.")
        self.lock = button("Lock", self._lock, tip="Stay on the direction that is followed now.")
        self.lock.setCheckable(True)
        self.body = column(self.head, self.words, row(self.narrower, self.wider, self.lock, spacing=4), spacing=4)
        self.body.setStretch(0, 1)
        self.setLayout(self.body)
        self.setFixedWidth(scaled(230))
        state.settings_changed.connect(self._show)
        self._show()

    def _widen(self, wider: bool) -> None:
        self._state.set_settings(choice.widened(self._state.settings, wider))

    def _lock(self) -> None:
        followed = self.head.picture.degrees if self.head.picture else 0.0
        self._state.set_settings(choice.locked(self._state.settings, followed if self.lock.isChecked() else None))

    def _show(self) -> None:
        direction, talkers = self._state.settings.direction, self._state.settings.talkers
        self.words.setText(choice_text(self._state.settings))
        self.lock.setChecked(direction is not None)
        self.narrower.setEnabled(talkers.width_degrees > choice.WIDTHS[0])
        self.wider.setEnabled(talkers.width_degrees < choice.WIDTHS[-1])
