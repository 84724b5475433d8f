"""The method, Strength and direction, bound to the shared settings."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QCheckBox, QFormLayout, QSlider, QSpinBox, QWidget

from hearaid.methods.registry import BUILT_IN, method_names, method_title
from hearaid.settings.schema import Settings
from hearaid_ui.common.own_method import ask_for_function
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import combo, label, named, row


def offered_methods(state: AppState) -> list[str]:
    """Those that are here, and the function that the user has chosen. Listing them imports none."""
    method = state.settings.method
    return [*method_names(), *([str(method)] if getattr(method, "asked", False) else [])]


def _help(field: str) -> str:
    return Settings.model_fields[field].description or ""


class MethodControls(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self.method = combo("Method", _help("method"))
        for method in method_names():
            self.method.addItem(method_title(method), method)
        self.method.addItem("Your own function…")
        self.strength = named(QSlider(Qt.Orientation.Horizontal), "Strength", _help("strength"))
        self.strength.setRange(0, 100)
        self.strength.setSingleStep(5)
        self._percent = label(role="muted")
        self._percent.setFixedWidth(self.fontMetrics().horizontalAdvance("100 %"))
        self._percent.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.favour = named(QCheckBox("Favour"), "Favour a direction", _help("direction"))
        self.direction = named(QSpinBox(), "Direction", _help("direction"))
        self.direction.setRange(-180, 180)
        self.direction.setSingleStep(15)
        self.direction.setKeyboardTracking(False)

        self.favour.setMinimumHeight(self.direction.sizeHint().height())

        self.form = QFormLayout(self)
        self.form.setContentsMargins(0, 0, 0, 0)
        self.form.addRow(label("Method"), self.method)
        self.form.addRow(label("Strength"), row(self.strength, self._percent))
        self.form.addRow(self.favour, self.direction)

        self._show()
        state.settings_changed.connect(self._show)
        self.method.currentIndexChanged.connect(self._choose)
        self.method.activated.connect(self._activate)
        self.strength.valueChanged.connect(lambda percent: state.change(strength=percent / 100))
        self.favour.toggled.connect(self._aim)
        self.direction.valueChanged.connect(self._aim)

    def grey_out_for_files(self) -> None:
        """What the method does not read. One from outside is not imported to ask it."""
        declaration = BUILT_IN.get(self._state.settings.method)
        self.strength.setEnabled(not declaration or "strength" in declaration.settings)
        self._percent.setEnabled(self.strength.isEnabled())
        self.favour.setEnabled(not declaration or "direction" in declaration.settings)
        self.direction.setEnabled(self.favour.isEnabled() and self.favour.isChecked())

    def _choose(self) -> None:
        if method := self.method.currentData():
            self._state.change(method=method)

    def _activate(self) -> None:
        """Choosing the function that a session named, though it is shown already, is what allows it to run."""
        if self.method.currentData():
            self._choose()
            return
        self._show()
        if method := ask_for_function(self):
            self._state.change(method=method)

    def _aim(self) -> None:
        self._state.change(direction=self.direction.value() if self.favour.isChecked() else None)

    def _show(self) -> None:
        settings = self._state.settings
        with (
            QSignalBlocker(self.method),
            QSignalBlocker(self.strength),
            QSignalBlocker(self.favour),
            QSignalBlocker(self.direction),
        ):
            name = str(settings.method)
            if self.method.findData(name) < 0:
                self.method.insertItem(self.method.count() - 1, method_title(name), name)
            self.method.setCurrentIndex(self.method.findData(name))
            self.strength.setValue(round(100 * settings.strength))
            self._percent.setText(f"{self.strength.value()} %")
            self.favour.setChecked(settings.direction is not None)
            self.direction.setEnabled(settings.direction is not None)
            if settings.direction is not None:
                self.direction.setValue(round(settings.direction))
            degrees = self.direction.value()
            side = "ahead" if degrees == 0 else "behind" if abs(degrees) == 180 else "left" if degrees < 0 else "right"
            self.direction.setSuffix(f"°  ({side})")
