"""The choices for a new listening test."""

from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QWidget

from hearaid.errors import InputError
from hearaid.workbench.listening_tests.stored import SNR_RANGE, TRIALS, TRIALS_RANGE
from hearaid_ui.common import dialogs
from hearaid_ui.common.form import Number
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import Card, button, column, combo, label, named, row
from hearaid_ui.study.choices import Methods

_ENGINE = "hearaid.workbench.listening_tests"


class Making(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._scenes: Path | None = None
        self._material: Path | None = None
        self.kind = combo("Kind of test")
        self.kind.addItems(["Quality (MUSHRA)", "Speech in noise"])
        self.scenes = button("Scenes…", self._choose_scenes, tip="A scene or, for MUSHRA, a folder of them.")
        self.material = button("Material…", self._choose_material, tip="Sound files named after what they say.")
        self._scenes_name, self._material_name = label(role="muted", wrap=True), label(role="muted", wrap=True)
        self.trials = named(Number(*TRIALS_RANGE, whole=True), "Trials for each condition")
        self.lowest, self.highest = (named(Number(-40, 40, True), f"{end} SNR (dB)") for end in ("Lowest", "Highest"))
        for number, value in zip((self.trials, self.lowest, self.highest), (TRIALS, *SNR_RANGE), strict=True):
            number.setValue(value)
        self._speech = QWidget()
        self._speech.setLayout(
            column(
                row(self.material, self._material_name, None),
                row(label("Trials for each condition"), None, self.trials),
                row(label("SNR (dB)"), None, self.lowest, label("to"), self.highest),
            )
        )
        self.methods = Methods(state)
        self.make = button("Make the test in…", tip="Every sound is made now, so that nobody waits in a trial.")
        card = Card("New listening test", self.kind, row(self.scenes, self._scenes_name, None), self._speech)
        self.setLayout(layout := column(card, self.methods, self.make))
        layout.setStretch(1, 1)
        self.kind.currentIndexChanged.connect(self._show)
        self.methods.changed.connect(self._show)
        self._show()

    def job(self) -> tuple[str, dict[str, Any]]:
        """The function that makes the test, and all its keywords but the folder."""
        methods, results = self.methods.chosen()
        asked = {"methods": methods, "channels": self.methods.chosen_channels(), "preset": self._state.settings}
        if not self.kind.currentIndex():
            return f"{_ENGINE}.mushra:make_mushra", asked | {"scenes": [self._scenes], "results": results}
        if results:
            raise InputError(f"A speech test runs each method on its own sounds, so untick {results[0]}.")
        trials, *snrs = (round(each.value()) for each in (self.trials, self.lowest, self.highest))
        asked |= {"scene": self._scenes, "material": self._material, "trials": trials, "snrs": snrs}
        return f"{_ENGINE}.speech:make_speech_test", asked

    def _choose_scenes(self) -> None:
        if self._scenes:
            self._scenes = None
        else:
            self._scenes = dialogs.open_folder(self, self._state, "Choose a scene, or a folder of scenes")
        self._show()

    def _choose_material(self) -> None:
        self._material = None if self._material else dialogs.open_folder(self, self._state, "Choose the material")
        self._show()

    def _show(self) -> None:
        speech = bool(self.kind.currentIndex())
        self._speech.setVisible(speech)
        self.scenes.setText("Clear scenes" if self._scenes else "Scene…" if speech else "Scenes…")
        self.material.setText("Clear material" if self._material else "Material…")
        self._scenes_name.setText(self._scenes.name if self._scenes else "A crowd" if speech else "None yet")
        self._material_name.setText(self._material.name if self._material else "Digit triplets")
        self.make.setEnabled(any(self.methods.chosen()) and bool(speech or self._scenes))
