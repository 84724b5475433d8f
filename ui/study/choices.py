"""Which methods a study runs, and how they are scored."""

from pathlib import Path

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLineEdit, QListWidget, QListWidgetItem

from hearaid.errors import InputError
from hearaid.methods.registry import method_names
from hearaid.metrics.names import FROM_CLARITY, METRICS, NO_CLARITY, has_clarity
from hearaid.workbench.table import COLUMNS
from hearaid.workbench.variants import variant_of
from hearaid_ui.common import dialogs
from hearaid_ui.common.form import Number
from hearaid_ui.common.state import AppState
from hearaid_ui.common.theme import scaled
from hearaid_ui.common.widgets import Card, button, combo, label, named, row

_CHANNELS = {
    "All microphones": (),
    "The ears'": ("ears",),
    "The front two": ("front",),
    "The ears', and the front two": ("ears", "front"),
}
_HOW = "A name or MODULE:FUNCTION, with any settings in brackets, as in auto[strength=0.5]@live. Enter adds it."
_LEVELS = ("Levels", 0, "The talker's level and colour and, in a conversation, that of onsets and of the worst turn.")
_PATH = Qt.ItemDataRole.UserRole


class Methods(Card):
    changed = Signal()
    refused = Signal(str)

    def __init__(self, state: AppState) -> None:
        self._state = state
        self.list = named(QListWidget(), "Methods to compare")
        self.list.setMinimumHeight(scaled(90))
        self.typed = named(QLineEdit(placeholderText="Add: auto[strength=0.5]@live"), "Another method", _HOW)
        self.results = button(
            "Add results…", self._add_results, tip="A folder of your own, with a sound for each scene."
        )
        self.channels = combo("Channels", "The microphones that the methods get.")
        self.channels.addItems(list(_CHANNELS))
        super().__init__("Methods", self.list, self.typed, row(self.channels, self.results))
        for name in ("auto", "auto@live", *method_names()[1:]):
            self._add(name, name in ("auto", "mvdr"))
        self.typed.returnPressed.connect(self._add_typed)
        self.list.itemChanged.connect(self.changed)

    def chosen(self) -> tuple[list[str], list[Path]]:
        """The methods, and the folders of results."""
        items = map(self.list.item, range(self.list.count()))
        checked = [item for item in items if item.checkState() == Qt.CheckState.Checked]
        folders = [Path(item.data(_PATH)) for item in checked if item.data(_PATH)]
        return [item.text() for item in checked if not item.data(_PATH)], folders

    def chosen_channels(self) -> tuple[str, ...]:
        return _CHANNELS[self.channels.currentText()]

    def _add(self, text: str, checked: bool = True) -> QListWidgetItem:
        item = next(iter(self.list.findItems(text, Qt.MatchFlag.MatchExactly)), None) or QListWidgetItem(
            text, self.list
        )
        item.setCheckState(Qt.CheckState.Checked if checked else Qt.CheckState.Unchecked)
        return item

    def _add_typed(self) -> None:
        try:
            self.list.scrollToItem(self._add(variant_of(self.typed.text()).name))
            self.typed.clear()
        except InputError as error:
            self.refused.emit(str(error))

    def _add_results(self) -> None:
        if folder := dialogs.open_folder(self, self._state, "Choose a folder with a result for each scene"):
            (item := self._add(str(folder))).setData(_PATH, str(folder))
            self.list.scrollToItem(item)


class Scores(Card):
    def __init__(self, state: AppState) -> None:
        self.metrics: dict[str, QCheckBox] = {}
        grid, missing = QGridLayout(), () if has_clarity() else FROM_CLARITY
        for index, key in enumerate(METRICS):
            title, _, tip = COLUMNS.get(key, _LEVELS)
            title = title.partition(" (")[0].replace("with", "+")
            self.metrics[key] = box = named(QCheckBox(title), title, NO_CLARITY if key in missing else tip)
            box.setChecked(key in ("sdr", "estoi"))
            box.setEnabled(key not in missing)
            grid.addWidget(box, *divmod(index, 3))
        self.skip = named(Number(0, 3600, whole=False), "Seconds to skip", "The start of each scene is not scored.")
        self.skip.setMaximumWidth(scaled(70))
        self.fitted = named(QCheckBox("Fitted"), "Apply the fitting", "Amplify and score for the audiogram in force.")
        advice = [label(NO_CLARITY.replace("`", ""), "muted", wrap=True)] if missing else []
        super().__init__("Scores", grid, row(label("Skip (s)"), self.skip, None, self.fitted), *advice)
        self._state = state
        state.fitting_changed.connect(self._enable)
        self._enable()

    def chosen(self) -> list[str]:
        return [key for key, box in self.metrics.items() if box.isChecked()]

    def _enable(self) -> None:
        self.fitted.setEnabled(self._state.audiogram is not None)
