"""Choosing, editing and keeping presets. A preset never changes the fitting, which belongs to a person."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidget, QStackedWidget, QWidget

from hearaid.errors import InputError
from hearaid.methods.registry import BUILT_IN
from hearaid.settings import presets
from hearaid.settings.schema import Settings
from hearaid.settings.section import Section
from hearaid_ui.common import dialogs
from hearaid_ui.common.controls import MethodControls, offered_methods
from hearaid_ui.common.form import SettingsForm
from hearaid_ui.common.own_settings import OwnSettings
from hearaid_ui.common.state import AppState
from hearaid_ui.common.theme import scaled
from hearaid_ui.common.widgets import Banner, button, column, combo, label, named, open_at, row, scrolling, tooltip

_DEFAULTS = "Defaults"
_KINDS = "Presets (*.toml)"
_TITLES = {"array": "Array checks", "talkers": "Who is heard", "auto": "Auto", "live": "Live listening"}
_SECTIONS = {
    key: field.annotation
    for key, field in Settings.model_fields.items()
    if isinstance(field.annotation, type) and issubclass(field.annotation, Section) and key != "fitting"
}


def with_fitting(settings: Settings, of: Settings) -> Settings:
    return settings.model_copy(update={"fitting": of.fitting})


class PresetChooser(QWidget):
    """Shows the preset that the settings equal, or "Edited"."""

    def __init__(self, state: AppState, editable: bool = True) -> None:
        super().__init__()
        self._state = state
        self._known: list[Settings | str] = []
        self.box = combo("Preset")
        self.box.setMinimumContentsLength(6)
        self.box.setPlaceholderText("Edited")
        self.box.activated.connect(self._apply)
        self.edit = button("Edit…", lambda: edit_presets(self, state), tip="Edit every method's settings.")
        self.edit.setAccessibleName("Edit settings and presets")
        layout = row(self.box, self.edit)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        self.edit.setVisible(editable)
        state.presets_changed.connect(self._list)
        state.settings_changed.connect(self._show)
        self._list()

    def _list(self) -> None:
        self.box.clear()
        self._known.clear()
        for name, description in ({None: "The settings that hearaid starts with."} | presets.list_presets()).items():
            try:
                self._known.append(presets.load_settings(name))
            except InputError as error:
                self._known.append(description := str(error))
            self.box.addItem(name or _DEFAULTS, name)
            self.box.setItemData(self.box.count() - 1, tooltip(description), Qt.ItemDataRole.ToolTipRole)
        self.box.setCurrentIndex(-1)
        self._show()

    def _show(self) -> None:
        now = self._state.settings
        equal = [
            index
            for index, known in enumerate(self._known)
            if isinstance(known, Settings) and with_fitting(known, now) == now
        ]
        if self.box.currentIndex() not in equal:
            self.box.setCurrentIndex(equal[0] if equal else -1)

    def _apply(self, index: int) -> None:
        known = self._known[index]
        if isinstance(known, Settings):
            self._state.set_settings(with_fitting(known, self._state.settings))
        else:
            self._show()
            dialogs.tell(self, "The preset has a mistake", known)


class PresetEditor(QDialog):
    """Each change is in force at once."""

    def __init__(self, parent: QWidget, state: AppState) -> None:
        super().__init__(parent)
        self._state = state
        self.setWindowTitle("Settings and presets")
        open_at(self, 900, 580)
        self.banner, self.chooser = Banner(), PresetChooser(state, editable=False)
        self.chooser.setFixedWidth(scaled(180))
        self.name = named(QLineEdit(placeholderText="Name for these settings"), "Preset name")
        self.name.setMinimumWidth(scaled(190))
        self.save, self.delete = self._button("Save", self._save), self._button("Delete", self._delete)
        self.load, self.export = self._button("Import…", self._import), self._button("Export…", self._export)
        self.forms: dict[str, SettingsForm] = {}
        self.sections = named(QListWidget(), "Groups of settings")
        self.sections.setFixedWidth(scaled(150))
        self.sections.setTextElideMode(Qt.TextElideMode.ElideLeft)
        self.sections.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.sections.addItems(["General", *(_TITLES.get(key, key.upper()) for key in _SECTIONS)])
        self._pages, self._page_of = QStackedWidget(), dict[str, QWidget]()
        self.own: dict[str, OwnSettings] = {}
        self._outside: list[str] = []
        """The methods from outside, which follow the sections in the list."""
        self.sections.currentRowChanged.connect(self._show_row)
        top = row(label("Preset"), self.chooser, self.delete, None, self.name, self.save, self.load, self.export)
        ending = row(label("Changes apply at once.", "muted"), None, self._button("Close", self.accept))
        self.setLayout(column(top, self.banner, row(self.sections, self._pages), ending, margin=12, spacing=10))
        state.settings_changed.connect(self._show)
        self.chooser.box.currentIndexChanged.connect(self._show)
        self.sections.setCurrentRow(0)

    def done(self, result: int) -> None:
        for page in self.own.values():
            page.reader.abort()
        super().done(result)

    def _show_row(self, index: int) -> None:
        if index <= len(_SECTIONS):
            self.show_section(["", *_SECTIONS][index])
            return
        method = self._outside[index - len(_SECTIONS) - 1]
        if (key := f"plugins.{method}") not in self._page_of:
            self.own[str(method)] = page = OwnSettings(self._state, method)
            self._page_of[key] = scrolling(column(page, None, margin=8))
            self._pages.addWidget(self._page_of[key])
        self._pages.setCurrentWidget(self._page_of[key])

    def show_section(self, key: str) -> None:
        """Pages are made when first shown. The key "" stands for the settings outside any table."""
        if key not in self.forms:
            form = SettingsForm(_SECTIONS.get(key, Settings), None if key else ["seed"], explain=True)
            form.edited.connect(partial(self._edit, key))
            general = [] if key else [MethodControls(self._state)]
            self.forms[key], self._page_of[key] = form, scrolling(column(*general, form, None, margin=8, spacing=14))
            self._pages.addWidget(self._page_of[key])
        self._pages.setCurrentWidget(self._page_of[key])
        self._show()

    def _button(self, text: str, action: Callable[[], object]) -> QWidget:
        def guarded() -> None:
            self.banner.clear()
            try:
                action()
            except (InputError, OSError) as error:
                self.banner.error(str(error))

        widget = button(text, guarded)
        widget.setAutoDefault(False)
        return widget

    def _show(self) -> None:
        for method in offered_methods(self._state):
            if method not in (*BUILT_IN, *self._outside):
                self._outside.append(method)
                self.sections.addItem(str(method))
        values = self._state.settings.model_dump()
        for key, form in self.forms.items():
            form.show_values(values.get(key, values))
        self.delete.setEnabled(self.chooser.box.currentData() in presets.own_presets())

    def _edit(self, section: str, key: str, value: object) -> None:
        self.banner.clear()
        try:
            self._state.change(**({section: {key: value}} if section else {key: value}))
        except InputError as error:
            self.banner.error(str(error))
            self._show()

    def _portable(self) -> Settings:
        return with_fitting(self._state.settings, presets.load_settings())

    def _choose(self, name: str) -> None:
        self._state.presets_changed.emit()
        self.chooser.box.setCurrentText(name)

    def _save(self) -> None:
        name = self.name.text().strip()
        if dialogs.may_replace(self, "Save the preset", "preset", name):
            self._choose(presets.save_preset(self._portable(), name).stem)
            self.banner.say(f"Saved the preset {name}.", "good")

    def _delete(self) -> None:
        name = self.chooser.box.currentText()
        if dialogs.confirm(self, "Delete the preset", f"Delete the preset {name}?", "Delete"):
            presets.delete_preset(name)
            self._state.presets_changed.emit()

    def _import(self) -> None:
        if path := dialogs.open_file(self, self._state, "Import a preset", _KINDS):
            name = presets.import_preset(path)
            self._state.set_settings(with_fitting(presets.load_settings(name), self._state.settings))
            self._choose(name)
            self.banner.say(f"Imported the preset {name}.", "good")

    def _export(self) -> None:
        if path := dialogs.save_file(self, self._state, "Export the settings", "preset.toml", _KINDS):
            presets.export_preset(self._portable(), path)
            self.banner.say(f"Saved {path}.", "good")


def edit_presets(parent: QWidget, state: AppState) -> None:
    editor = PresetEditor(parent, state)
    editor.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    editor.open()
