"""The Add phone dialog: what to expect, then the code, then the paired phone."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QDialog, QLabel, QLayout, QStackedWidget, QWidget

from hearaid.live.phone.addresses import Address, own_addresses
from hearaid.live.phone.advice import CERTIFICATE_WARNING, WAY_PAST_WARNING
from hearaid.live.phone.phone import PhoneState
from hearaid.settings.live import LiveSettings
from hearaid_ui.common.form import SettingsForm
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import Banner, button, clock, column, combo, label, row, set_role
from hearaid_ui.listen.qr import QrCode

_PAGES = {"closed": 0, "opening": 1, "inviting": 1, "expired": 1, "paired": 2}


def _selectable(widget: QLabel) -> QLabel:
    widget.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    return widget


class PhoneDialog(QDialog):
    invite = Signal(object)
    """The user wants a code at this `Address`."""
    remove = Signal()

    def __init__(self, parent: QWidget, state: AppState) -> None:
        super().__init__(parent)
        self.setWindowTitle("Add phone")
        self._state = state
        self._addresses: list[Address] = []
        self.banner, self.pages = Banner(), QStackedWidget()
        for layout in (self._before(), self._code(), self._paired()):
            page = QWidget()
            page.setLayout(layout)
            self.pages.addWidget(page)
        self.setLayout(column(self.banner, self.pages, margin=16, spacing=10))
        self.setMinimumWidth(680)
        state.settings_changed.connect(self._show_settings)
        self._show_settings()

    def _before(self) -> QLayout:
        self.address = combo("Address", "The only address on which this computer will listen.")
        self.address.currentIndexChanged.connect(self._show_address)
        self.caution, self._way_past = label(role="warning", wrap=True), label(wrap=True)
        self.show_code = button("Show the code", self._invite, "primary")
        choice = row(label("This computer's address"), self.address, button("Refresh", self.find_addresses))
        choice.setStretch(1, 1)
        return column(
            label("1  Put the phone on this computer's network", "heading"),
            label("Use the same Wi-Fi, or the phone's own hotspot. There is no app to install.", wrap=True),
            choice,
            self.caution,
            label("2  Expect a warning", "heading"),
            label(CERTIFICATE_WARNING, wrap=True),
            self._way_past,
            None,
            row(
                label("Nothing listens on the network until you ask for the code.", "muted"),
                None,
                button("Cancel", self.reject),
                self.show_code,
            ),
        )

    def _code(self) -> QLayout:
        self.qr, self.expiry = QrCode(), label(wrap=True)
        self.link, self._fingerprint = _selectable(label()), _selectable(label(role="muted", wrap=True))
        self._reminder = label(wrap=True)
        self.new_code = button("New code", self._invite)
        steps = column(
            label("3  Scan this with the phone's camera", "heading"),
            self._reminder,
            label("Then allow the microphone.", wrap=True),
            self.expiry,
            None,
            self._fingerprint,
        )
        ending = row(button("Back", self.remove.emit), None, self.new_code, button("Cancel", self.reject))
        return column(row(self.qr, steps, spacing=16), self.link, None, ending)

    def _paired(self) -> QLayout:
        self.summary, self.advice = label(wrap=True), label(role="info", wrap=True)
        self.remote = SettingsForm(LiveSettings, ["remote_microphone", "remote_delay_ms"], explain=True)
        self.remote.edited.connect(lambda key, value: self._state.change(live={key: value}))
        self.remove_button = button("Remove phone", self.remove.emit, tip="Forget the phone and close the port.")
        self.done_button = button("Done", self.accept, "primary")
        return column(
            label("The phone is paired", "heading"),
            self.summary,
            self.advice,
            label("Calibrate with the phone where it will stay, and keep its page open.", "muted", wrap=True),
            self.remote,
            None,
            row(self.remove_button, None, self.done_button),
        )

    def find_addresses(self) -> None:
        chosen = self.address.currentText()
        self._addresses = own_addresses()
        self.address.clear()
        self.address.addItems([str(address) for address in self._addresses])
        self.address.setCurrentText(chosen)
        self._show_address()

    def show_state(self, phone: PhoneState, advice: list[str]) -> None:
        if self.pages.currentIndex() != (page := _PAGES[phone.stage]):
            self.pages.setCurrentIndex(page)
            (self.show_code, self.new_code, self.done_button)[page].setFocus()
        self.setWindowTitle("Phone" if phone.stage == "paired" else "Add phone")
        inviting = phone.stage == "inviting"
        self.qr.show_text(phone.url if inviting else "")
        self.link.setText(phone.url if inviting else "")
        self._fingerprint.setText(f"The certificate's SHA-256 fingerprint: {phone.fingerprint}" if inviting else "")
        left = f"The code works once, and expires in {clock(phone.seconds_left)}."
        self.expiry.setText({"opening": "Making the code…", "expired": "The code has expired."}.get(phone.stage, left))
        set_role(self.expiry, "warning" if phone.stage == "expired" else "muted")
        sent, summary = phone.format, f"Listening for it on {phone.address}."
        if sent:
            summary += (
                f" It has {('one microphone', 'two microphones')[sent.channels - 1]}, at {sent.rate / 1000:g} kHz."
            )
        self.summary.setText(summary)
        self.advice.setText("\n".join(advice) or "The phone is listening.")

    def _invite(self) -> None:
        self.banner.clear()
        self.invite.emit(self._addresses[self.address.currentIndex()])

    def _show_address(self) -> None:
        index = self.address.currentIndex()
        address = self._addresses[index] if index >= 0 else None
        self.show_code.setEnabled(address is not None)
        self.caution.setText(address.caution if address else "This computer is on no network.")
        for reminder in (self._way_past, self._reminder):
            reminder.setText(WAY_PAST_WARNING.format(ip=address.ip if address else "this computer"))

    def _show_settings(self) -> None:
        self.remote.show_values(self._state.settings.live.model_dump())
