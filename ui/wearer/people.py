"""The button that chooses, adds, renames and deletes profiles."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QInputDialog, QMenu, QPushButton

from hearaid.errors import InputError
from hearaid.workbench import profiles
from hearaid_ui.common import dialogs
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import named
from hearaid_ui.fitting.confirm import change_gear

_LONGEST_SHOWN = 16


class ProfileButton(QPushButton):
    def __init__(self, state: AppState, forget: QPushButton) -> None:
        """`forget` is the Listen screen's button for the learned head."""
        super().__init__()
        self._forget = forget
        named(self, "", "Whose fitting, devices and settings are in use.")
        self._state, self.choices = state, QMenu(self)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setMenu(self.choices)
        self.choices.aboutToShow.connect(self.list_choices)
        state.profile_edited.connect(self._show)
        self._show()

    def list_choices(self) -> None:
        state, menu = self._state, self.choices
        state.save_profile()
        menu.clear()
        for folder, name in profiles.list_profiles().items():
            self._add(name, partial(state.open_profile, folder), folder == state.profile_folder)
        menu.addSeparator()
        self._add("Add a person…", self._add_person)
        self._add("Rename…", self._rename)
        self._add("Delete…", self._delete)
        menu.addSeparator()
        if self._forget.isEnabled():
            self._add(self._forget.text(), self._forget.click)
        if state.profile.gear.output:
            self._add("Other earphones are plugged in", self._doubt, state.profile.gear.doubted)

    def _add(self, text: str, do: Callable[[], object], checked: bool | None = None) -> None:
        def guarded() -> None:
            try:
                do()
            except InputError as error:
                dialogs.tell(self, "Profiles", str(error))

        action = self.choices.addAction(text.replace("&", "&&"), guarded)
        action.setCheckable(checked is not None)
        action.setChecked(bool(checked))

    def _show(self) -> None:
        name = self._state.profile.name
        short = name if len(name) <= _LONGEST_SHOWN else f"{name[: _LONGEST_SHOWN - 1]}…"
        self.setText(f"Profile: {short.replace('&', '&&')}  ")

    def _ask(self, title: str, name: str) -> str | None:
        name, agreed = QInputDialog.getText(self, title, "Name", text=name)
        return name if agreed else None

    def _add_person(self) -> None:
        if (name := self._ask("Add a person", "")) is not None:
            self._state.open_profile(profiles.add_profile(name))

    def _rename(self) -> None:
        if (name := self._ask("Rename", self._state.profile.name)) is not None:
            self._state.rename(name)

    def _delete(self) -> None:
        text = f"The audiogram, tuning, learned head and sound dose of {self._state.profile.name} will be lost."
        if dialogs.confirm(self, "Delete the profile", text, "Delete"):
            self._state.delete_profile()

    def _doubt(self) -> None:
        gear = self._state.profile.gear
        change_gear(self, self._state, gear.model_copy(update={"doubted": not gear.doubted}))
