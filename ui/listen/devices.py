"""Choosing the input, the output and the layout."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout

from hearaid.array.layout import Layout
from hearaid.array.layouts import list_layouts, save_layout
from hearaid.audio.choice import PLAY_A_FILE, SIMULATED_ROOM, Choice, load_choice
from hearaid.audio.devices import Device, Kind
from hearaid.audio.pairing import automatic_output
from hearaid.live.runtime.plan import Plan
from hearaid.settings.live import LiveSettings
from hearaid.workbench.listening import Hardware, layouts_for
from hearaid_ui.common import dialogs
from hearaid_ui.common.layout_editor import LayoutEditor
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import Card, button, combo, label, named, row

_RATES = (8000, 16000, 22050, 32000, 44100, 48000, 88200, 96000, 192000)
_BLOCKS = (32, 64, 128, 256, 512, 1024)


def _fill(box: QComboBox, entries: Iterable[tuple[str, Any]], chosen: Any, missing: str = "{}") -> None:
    """A choice that is no longer on offer stays in view, so that no other takes its place unasked."""
    entries = list(entries)
    if chosen not in [value for _, value in entries]:
        entries.append((missing.format(chosen), chosen))
    box.clear()
    for text, value in entries:
        box.addItem(text, value)
    box.setCurrentIndex([value for _, value in entries].index(chosen))
    box.view().setMinimumWidth(min(box.view().sizeHintForColumn(0) + 24, 640))


class DevicesCard(Card):
    chosen = Signal()
    """The user has changed `choice` or `files`."""
    shown = Signal()

    def __init__(self, state: AppState) -> None:
        super().__init__("1  Devices")
        self._state = state
        self._layout: Layout | None = None
        self.choice = load_choice()
        self.hardware: Hardware | None = None
        self.files = [Path(name) for name in str(state.remembered.value("listen/files", "")).splitlines()]
        self.input = combo("Input", "The microphones. A simulated room or a file needs no hardware.")
        self.file = button("Choose a file…", self._choose_file, tip="A recording that begins with the noise alone.")
        self.output = combo("Output", "The earphones. Sound never moves to another output by itself.")
        self.layout_name = combo("Layout", "Which microphone is on which channel.")
        self.edit = button("Edit…", self._edit_layout, tip="Assign the channels to microphones.")
        self.phone_input = combo("Phone input", "A second device that supplies the phone's microphones.")
        self.rate = combo("Sample rate")
        self.block = combo(
            "Block",
            "A smaller block gives less delay, and more dropouts. Automatic finds the smallest that holds. "
            "JACK and ASIO set their own.",
        )
        remote_help = LiveSettings.model_fields["remote_microphone"].description or ""
        self.remote = named(QCheckBox("Hear the phone too (adds delay)"), "Hear the phone too", remote_help)
        self.refresh = button("Refresh", tip="Look for devices again.")
        self.buttons = row(self.refresh, None)

        self._layout_row, self._timing_row = row(self.layout_name, self.edit), row(self.rate, self.block)
        self._layout_row.setStretch(0, 1)
        for box in (self.layout_name, self.rate, self.block):
            box.setMinimumContentsLength(4)
        self._form = QFormLayout()
        self._form.setVerticalSpacing(5)
        for title, field in (
            ("Input", self.input),
            ("File", self.file),
            ("Output", self.output),
            ("Layout", self._layout_row),
            ("Phone", self.phone_input),
            ("Timing", self._timing_row),
        ):
            self._form.addRow(label(title), field)
        self._form.addRow(self.remote)
        self.body.addLayout(self._form)
        self.body.addLayout(self.buttons)
        boxes = {"input": self.input, "output": self.output, "layout": self.layout_name}
        for key, box in (boxes | {"phone_input": self.phone_input, "rate": self.rate, "block": self.block}).items():
            box.activated.connect(partial(self._activate, key, box))
        self.remote.clicked.connect(lambda heard: state.change(live={"remote_microphone": heard}))
        state.settings_changed.connect(self._show_remote)
        self.show_plan(None)

    def set_hardware(self, hardware: Hardware) -> None:
        self.hardware = hardware
        self._show()

    def set_choice(self, choice: Choice, remember: bool = True) -> None:
        self.choice = choice
        if remember:
            self._state.set_devices(choice)
        self._show()

    def change(self, remember: bool = True, **changes: Any) -> None:
        choice = self.choice.with_input(changes.get("input", self.choice.input))
        if choice.input != self.choice.input and (stored := load_choice()).input == choice.input:
            choice = stored
        self.set_choice(choice.model_copy(update=changes), remember)

    def show_plan(self, plan: Plan | None) -> None:
        self._layout = plan.layout if plan else None
        self._form.setRowVisible(self.remote, bool(plan and plan.late))
        self._show_remote()
        self._show()

    def _show_remote(self) -> None:
        self.remote.setChecked(self._state.settings.live.remote_microphone)

    def _devices(self, kind: Kind) -> list[Device]:
        return [device for device in (self.hardware.devices if self.hardware else ()) if device.channels(kind)]

    def _show(self) -> None:
        choice, inputs, outputs = self.choice, self._devices("input"), self._devices("output")
        missing = "{} (not connected)" if self.hardware else "{}"
        played = choice.input in (SIMULATED_ROOM, PLAY_A_FILE)
        device = next((each for each in inputs if each.key == choice.input), None)
        microphones = [(each.key, each.key) for each in inputs]
        _fill(self.input, [(name, name) for name in (SIMULATED_ROOM, PLAY_A_FILE)] + microphones, choice.input, missing)
        system = next((each for each in outputs if each.default_output), None)
        usual = automatic_output(outputs, device) if device else system
        unchosen = f"Automatic: {usual.name}" if usual else "None found" if self.hardware else "Looking…"
        _fill(self.output, [(unchosen, None), *((each.key, each.key) for each in outputs)], choice.output, missing)
        names = layouts_for(device) if device else list_layouts() if choice.input == PLAY_A_FILE else []
        default = self._layout.name if self._layout and choice.layout is None else "Automatic"
        layouts = [(default, None), *((name, name) for name in names)]
        own = "custom" if choice.layout and Path(choice.layout).is_absolute() else "{}"
        _fill(self.layout_name, layouts, choice.layout, own)
        others = [entry for entry in microphones if entry[1] != choice.input]
        _fill(self.phone_input, [("No second device", None), *others], choice.phone_input, missing)
        rates = [(f"{rate / 1000:g} kHz", rate) for rate in _RATES]
        _fill(self.rate, [("Own rate", None), *rates], choice.rate, "{} Hz")
        _fill(self.block, [("Automatic", None), *((f"{size} frames", size) for size in _BLOCKS)], choice.block)
        if self.files:
            name = self.files[0].name + f" +{len(self.files) - 1}" * (len(self.files) > 1)
            self.file.setText((name if len(name) < 25 else f"{name[:11]}…{name[-12:]}").replace("&", "&&"))
        self.layout_name.setEnabled(choice.input != SIMULATED_ROOM)
        self.edit.setEnabled(choice.input != SIMULATED_ROOM and self._layout is not None)
        self._form.setRowVisible(self.file, choice.input == PLAY_A_FILE)
        self._form.setRowVisible(self.phone_input, not played)
        self._form.setRowVisible(self._timing_row, not played)
        self.shown.emit()

    def _activate(self, key: str, box: QComboBox, index: int) -> None:
        if (value := box.itemData(index)) != getattr(self.choice, key):
            self.change(**{key: value})
            self.chosen.emit()

    def _choose_file(self) -> None:
        if files := dialogs.open_files(self, self._state, "A recording to play, or its channels in order"):
            self.files = files
            self._state.remembered.setValue("listen/files", "\n".join(map(str, files)))
            self.change(layout=None)
            self.chosen.emit()

    def _edit_layout(self) -> None:
        assert self._layout
        editor = LayoutEditor(self, self._layout)
        if editor.exec():
            layout = editor.edited
            # One with no name of its own is kept too, since the choice is remembered.
            named_by_user = layout.name in list_layouts()
            self.change(
                layout=layout.name
                if named_by_user
                else str(save_layout(layout, self._state.profile_file("layout.toml")))
            )
            self.chosen.emit()
        editor.deleteLater()
