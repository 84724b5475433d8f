"""Where an audiogram comes from and goes to: the standard ones, files, and the last one edited."""

from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QInputDialog, QLineEdit

from hearaid.errors import InputError
from hearaid.fitting.audiogram import NO_LOSS, STANDARD_AUDIOGRAMS, Audiogram
from hearaid.fitting.points import Reading
from hearaid.fitting.reader import SeveralListeners, read_with_notes, write_audiogram
from hearaid_ui.common import dialogs
from hearaid_ui.common.jobs import Runner
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import Card, button, column, combo, label, named, row

_STANDARD = (NO_LOSS, *STANDARD_AUDIOGRAMS.values())


def _read(path: Path, listener: str | None) -> Reading | list[str]:
    try:
        return read_with_notes(path, listener)
    except SeveralListeners as several:
        return list(several.names)


class AudiogramSource(Card):
    picked = Signal(object)
    opened = Signal(object)
    renamed = Signal(object)
    said = Signal(str, str)

    def __init__(self, state: AppState) -> None:
        super().__init__("Listener")
        self._state, self._audiogram = state, NO_LOSS
        self._filed = NO_LOSS
        """The last one that was opened or saved."""
        self.runner = Runner(self)
        self.name = named(QLineEdit(maxLength=200, placeholderText="Listener's name"), "Listener's name")
        self.standard = combo("Standard audiogram", "The ten standard audiograms of Bisgaard et al. (2010).")
        self.standard.setPlaceholderText("Standard audiogram…")
        self.standard.addItems([audiogram.name or "No loss" for audiogram in _STANDARD])
        self.open_button = button(
            "Open…", self._choose, tip="A CSV table, an xlsx workbook or a Clarity listener file."
        )
        self.save_button = button("Save…", self._save)
        self.body.addLayout(column(self.name, self.standard, row(self.open_button, self.save_button), spacing=6))
        self.notes = label(role="caution", wrap=True)
        self._read = Reading(NO_LOSS)
        self.body.addWidget(self.notes)
        self.standard.activated.connect(self._pick)
        self.name.textEdited.connect(lambda name: self.renamed.emit(self._audiogram.model_copy(update={"name": name})))
        self.runner.failed.connect(lambda message: self.said.emit(message, "error"))

    def show_audiogram(self, audiogram: Audiogram) -> None:
        self._audiogram = audiogram
        as_read = audiogram.model_copy(update={"name": self._read.audiogram.name}) == self._read.audiogram
        notes = self._read.notes if as_read else audiogram.cautions
        self.notes.setText("\n".join(notes))
        self.notes.setVisible(bool(notes))
        if self.name.text() != audiogram.name:
            self.name.setText(audiogram.name)
        self.standard.setCurrentIndex(_STANDARD.index(audiogram) if audiogram in _STANDARD[1:] else -1)

    def open(self, path: Path, listener: str | None = None) -> None:
        self.runner.start(_read, path, listener, then=lambda found: self._found(path, found))

    def _may_replace(self, new: Audiogram) -> bool:
        shown = self._audiogram
        if any(shown.model_copy(update={"name": one.name}) == one for one in (*_STANDARD, self._filed, new)):
            return True
        text = "The audiogram on the screen will be lost, unless you have saved it."
        return dialogs.confirm(self, "Replace the audiogram", text, "Replace")

    def _pick(self, index: int) -> None:
        if self._may_replace(_STANDARD[index]):
            self.picked.emit(_STANDARD[index])
        else:
            self.show_audiogram(self._audiogram)

    def _found(self, path: Path, found: Reading | list[str]) -> None:
        if isinstance(found, Reading):
            if self._may_replace(found.audiogram):
                self._filed, self._read = found.audiogram, found
                self.opened.emit(found.audiogram)
            return
        question = f"The file has {len(found)} listeners or dates. Which audiogram?"
        name, accepted = QInputDialog.getItem(self, "Choose a listener", question, found, editable=False)
        if accepted:
            self.open(path, name)

    def _choose(self) -> None:
        kinds = "Audiograms (*.csv *.xlsx *.json *.tsv *.txt);;All files (*)"
        if path := dialogs.open_file(self, self._state, "Open an audiogram", kinds):
            self.open(path)

    def _save(self) -> None:
        if path := dialogs.save_file(self, self._state, "Save the audiogram", "audiogram.json", "Listener (*.json)"):
            try:
                write_audiogram(path, self._audiogram)
            except InputError as error:
                self.said.emit(str(error), "error")
            else:
                self._filed = self._audiogram
                self.said.emit(f"Saved {path.name}.", "good")
