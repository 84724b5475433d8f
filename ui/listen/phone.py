"""The Add phone button, and the phone behind it."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QSlider, QWidget

from hearaid.live.phone.addresses import Address
from hearaid.live.phone.advice import advice
from hearaid.live.phone.phone import Phone
from hearaid.live.runtime.controller import Listener
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import button, label

if TYPE_CHECKING:
    from hearaid_ui.listen.phone_dialog import PhoneDialog

_POLL_MS = 50


class PhoneControl:
    """The owner places `button` and `note`. `volume` is the limit that the phone can only turn down from."""

    def __init__(
        self,
        parent: QWidget,
        state: AppState,
        listener: Listener,
        volume: QSlider,
        set_format: Callable[[tuple[int, int] | None], None],
    ) -> None:
        self._parent, self._state, self._listener, self._volume = parent, state, listener, volume
        self.phone = Phone(listener, set_format, lambda strength: state.change(strength=strength), state.set_muted)
        self.button = button("Add phone…", self.show_dialog, tip="Use a phone's microphones too, with no app.")
        self.note = label(role="info", wrap=True)
        self.note.hide()
        self.dialog: PhoneDialog | None = None
        self._timer = QTimer(parent, interval=_POLL_MS)
        self._timer.timeout.connect(self._poll)
        volume.valueChanged.connect(self.phone.set_limit)
        self.phone.set_limit(volume.value())

    def show_dialog(self) -> None:
        if self.dialog is None:
            from hearaid_ui.listen.phone_dialog import PhoneDialog

            self.dialog = PhoneDialog(self._parent, self._state)
            self.dialog.invite.connect(self._invite)
            self.dialog.remove.connect(self._remove)
            self.dialog.finished.connect(self._leave)
        if self.phone.state.stage == "closed":
            self.dialog.find_addresses()
        self.dialog.show()
        self.dialog.activateWindow()

    def shutdown(self) -> None:
        self._timer.stop()
        self.phone.shutdown()

    def _invite(self, address: Address) -> None:
        self.phone.open(address)
        self._timer.start()
        self._poll()

    def _remove(self) -> None:
        self.phone.close()
        self._poll()

    def _leave(self) -> None:
        """No code stays valid out of sight."""
        if self.phone.poll().stage != "paired":
            self._remove()

    def _poll(self) -> None:
        assert self.dialog
        phone = self.phone.poll()
        lines = advice(phone, self._listener.status)
        self.dialog.show_state(phone, lines)
        if phone.stage == "closed":
            self._timer.stop()
            self._volume.setValue(math.floor(self.phone.limit_db))
        if phone.error:
            self.dialog.banner.error(phone.error)
        turned = [f"The phone has turned the volume down to {self.phone.volume_db:.0f} dB.".replace("-", "−")]
        notes = [phone.error] if phone.error else lines[:1] + turned * bool(self.phone.turned_down_db)
        self.note.setText(" ".join(notes))
        self.note.setVisible(bool(notes))
        self.button.setText("Phone…" if phone.stage == "paired" else "Add phone…")
