"""The form for the settings that a method from outside declares."""

from PySide6.QtWidgets import QWidget

from hearaid.methods.forms import Fields, model_of
from hearaid_ui.common.form import SettingsForm
from hearaid_ui.common.jobs import Runner
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import column, label, set_role


class OwnSettings(QWidget):
    """Making it imports the method, in another process."""

    def __init__(self, state: AppState, method: str) -> None:
        super().__init__()
        self._state, self._name = state, str(method)
        self.form: SettingsForm | None = None
        self.note = label(f"Reading the settings of {method}…", "muted", wrap=True)
        self._body = column(self.note)
        self.setLayout(self._body)
        self.reader = Runner(self, process=True)
        self.reader.failed.connect(self._refuse)
        self.reader.start("hearaid.methods.forms:own_fields", method, then=self._build, last=True)

    def _refuse(self, cause: str) -> None:
        self.note.setText(cause)
        set_role(self.note, "error")

    def _build(self, fields: Fields) -> None:
        self._defaults = {key: keywords["default"] for key, (_, keywords) in fields.items()}
        self.note.setText(f"{self._name} has no settings of its own.")
        self.note.setVisible(not fields)
        self.form = SettingsForm(model_of(fields), explain=True)
        self._body.addWidget(self.form)
        self.form.edited.connect(self._edit)
        self._state.settings_changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        assert self.form
        self.form.show_values(self._defaults | self._state.settings.plugins.get(self._name, {}))

    def _edit(self, key: str, value: object) -> None:
        """Only what differs from the defaults is kept, so that a result's name shows just that."""
        settings = self._state.settings
        values = settings.plugins.get(self._name, {}) | {key: value}
        own = {key: value for key, value in values.items() if value not in (None, self._defaults.get(key))}
        plugins = {name: each for name, each in (settings.plugins | {self._name: own}).items() if each}
        self._state.set_settings(settings.model_copy(update={"plugins": plugins}))
        self._show()
