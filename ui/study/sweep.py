"""Asking for a set of simulated scenes."""

import math
import re
from typing import get_args

from PySide6.QtWidgets import QDialog, QFormLayout, QLineEdit, QWidget

from hearaid.scenes.choices import Choices
from hearaid.scenes.draw import Situation
from hearaid_ui.common.form import Number
from hearaid_ui.common.widgets import Banner, button, column, combo, label, named, row

_AXES = {
    "snr": ("SNR (dB)", "-5 0 5"),
    "rt60": ("RT60 (s)", "0.3"),
    "angle": ("Angle (°)", ""),
    "partners": ("Partners", ""),
}
_SITUATIONS = [each for each in get_args(Situation) if each != "recorded"]
_HOW = "Give values with spaces between them. There is a scene for each mix, and partners make it a conversation."


class SweepDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Make a set of scenes")
        self.values: dict[str, list[float]] = {}
        self.fields = {key: named(QLineEdit(text), title, _HOW) for key, (title, text) in _AXES.items()}
        self.seeds = named(Number(1, 1000, whole=True), "Seeds", "How many scenes of each mix.")
        self.seconds = named(Number(0.5, 600, whole=False), "Length (s)")
        self.seeds.setValue(3)
        self.seconds.setValue(8)
        self.situation = combo("Noise")
        self.situation.addItems(_SITUATIONS)
        self.situation.setCurrentText("crowd")
        form, self.banner = QFormLayout(), Banner()
        for field in (*self.fields.values(), self.seeds, self.seconds, self.situation):
            form.addRow(label(field.accessibleName()), field)
        self.make = button("Choose a folder…", self._check, "primary")
        ending = row(None, button("Cancel", self.reject), self.make)
        self.make.setDefault(True)
        self.setLayout(column(label(_HOW, "muted", wrap=True), self.banner, form, ending, margin=12))

    def shared(self) -> Choices:
        return Choices(seconds=self.seconds.value(), situation=_SITUATIONS[self.situation.currentIndex()])

    def _check(self) -> None:
        for key, field in self.fields.items():
            words = re.sub(r"[,;](\s|$)|;", " ", field.text().replace("−", "-")).split()
            try:
                self.values[key] = [int(word) if key == "partners" else float(word) for word in words]
                if not all(map(math.isfinite, self.values[key])):
                    raise ValueError
            except ValueError:
                self.banner.error(f"{_AXES[key][0]}: give numbers, with a decimal point and spaces between them.")
                return
        self.accept()
