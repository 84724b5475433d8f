"""A form made from the definitions of settings: their types, ranges and help."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo
from PySide6.QtCore import QLocale, QSignalBlocker, Signal
from PySide6.QtGui import QValidator
from PySide6.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QGridLayout, QLineEdit, QWidget

from hearaid_ui.common.theme import scaled
from hearaid_ui.common.widgets import combo, label, named

_UNITS = {"db": "dB", "hz": "Hz", "ms": "ms", "s": "s", "seconds": "s", "ppm": "ppm", "spl": "SPL", "degrees": "°"}


class Number(QDoubleSpinBox):
    """A spin box that shows 1e-16 as readily as 50, and holds either exactly."""

    def __init__(self, low: float, high: float, whole: bool) -> None:
        super().__init__()
        self.whole = whole
        self.setLocale(QLocale.c())
        self.setDecimals(0 if whole else 323)
        self.setRange(low, high)
        self.setKeyboardTracking(False)
        self.setCorrectionMode(QDoubleSpinBox.CorrectionMode.CorrectToPreviousValue)
        if not whole:
            self.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)

    def textFromValue(self, value: float) -> str:
        return f"{value:.12g}"

    def valueFromText(self, text: str) -> float:
        if self.specialValueText() and text.strip().casefold() in ("", self.specialValueText().casefold()):
            return self.minimum()
        try:
            return float(text.replace(",", "."))
        except ValueError:
            return math.nan

    def validate(self, text: str, position: int) -> tuple[QValidator.State, str, int]:
        value = self.valueFromText(text)
        good = self.minimum() <= value <= self.maximum() and (value.is_integer() or not self.whole)
        return (QValidator.State.Acceptable if good else QValidator.State.Intermediate), text, position

    def fixup(self, text: str) -> str:
        return text


Editor = QCheckBox | QComboBox | QLineEdit | Number


def field_title(key: str) -> str:
    """`attack_ms` becomes "Attack (ms)"."""
    words, units = key.split("_"), list[str]()
    while len(words) > 1 and words[-1] in _UNITS:
        units.insert(0, _UNITS[words.pop()])
    return " ".join(words).capitalize() + (f" ({' '.join(units)})" if units else "")


def _number(field: FieldInfo) -> tuple[Number, str]:
    """The editor and its range in words."""
    bounds = {
        name: getattr(rule, name) for rule in field.metadata for name in ("ge", "gt", "le", "lt") if hasattr(rule, name)
    }
    whole = field.annotation in (int, int | None)
    low, high = bounds.get("ge", bounds.get("gt", -1e12)), bounds.get("le", bounds.get("lt", 1e12))
    words = f"{'over ' * ('gt' in bounds)}{low:.12g} to {'under ' * ('lt' in bounds)}{high:.12g}"
    if "gt" in bounds:
        low = low + 1 if whole else low + max(1e-9 * abs(low), 1e-30)
    if "lt" in bounds:
        high = high - 1 if whole else high - max(1e-9 * abs(high), 1e-30)
    return Number(low, high, whole), words if bounds else ""


class SettingsForm(QWidget):
    """One row for each field of `model`, or for those in `keys`. With `explain`, the help stands beside each."""

    edited = Signal(str, object)

    def __init__(self, model: type[BaseModel], keys: Sequence[str] | None = None, explain: bool = False) -> None:
        super().__init__()
        self.editors: dict[str, Editor] = {}
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setHorizontalSpacing(14)
        grid.setVerticalSpacing(10 if explain else 6)
        grid.setColumnStretch(2 if explain else 1, 1)
        for line, key in enumerate(keys or model.model_fields):
            field = model.model_fields[key]
            title = field.title or field_title(key)
            editor, limits = self._editor(key, field)
            text = " ".join(filter(None, (field.description, limits and f"Range: {limits}.")))
            self.editors[key] = named(editor, title, text)
            grid.addWidget(label(title), line, 0)
            grid.addWidget(editor, line, 1)
            if explain:
                editor.setFixedWidth(scaled(150))
                grid.addWidget(label(text, "muted", wrap=True), line, 2)

    def _editor(self, key: str, field: FieldInfo) -> tuple[Editor, str]:
        if field.annotation is bool:
            box = QCheckBox()
            box.toggled.connect(lambda on: self.edited.emit(key, on))
            return box, ""
        if get_origin(field.annotation) is Literal:
            choice, values = combo(key), get_args(field.annotation)
            choice.addItems([str(value) for value in values])
            choice.currentIndexChanged.connect(lambda index: self.edited.emit(key, values[index]))
            return choice, ""
        if field.annotation is str:
            line = QLineEdit()
            line.editingFinished.connect(lambda: self.edited.emit(key, line.text()))
            return line, ""
        number, limits = _number(field)
        number.setMinimumWidth(scaled(80))
        low = number.minimum()
        if type(None) in get_args(field.annotation):
            # One step under the range stands for no value.
            number.setMinimum(low - 1)
            number.setSpecialValueText("None")
        number.valueChanged.connect(
            lambda value: self.edited.emit(key, None if value < low else round(value) if number.whole else value)
        )
        return number, limits

    def show_values(self, values: Mapping[str, Any]) -> None:
        """A preset's values for a method from outside are unchecked, so they may be of any type."""
        for key, editor in self.editors.items():
            value = values[key]
            with QSignalBlocker(editor):
                if isinstance(editor, QCheckBox):
                    editor.setChecked(bool(value))
                elif isinstance(editor, QComboBox):
                    editor.setCurrentText(str(value))
                elif isinstance(editor, QLineEdit):
                    editor.setText("" if value is None else str(value))
                else:
                    editor.setValue(value if isinstance(value, int | float) else editor.minimum())
