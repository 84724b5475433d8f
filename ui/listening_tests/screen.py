"""Make or open a listening test, hand it to a participant, and read the results."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtGui import QHideEvent
from PySide6.QtWidgets import QLineEdit, QWidget

from hearaid.errors import InputError
from hearaid.workbench.listening_tests.sitting import Sitting
from hearaid_ui.common import dialogs
from hearaid_ui.common.jobs import Runner
from hearaid_ui.common.player import Player
from hearaid_ui.common.state import AppState
from hearaid_ui.common.tables import Table
from hearaid_ui.common.widgets import Banner, Card, ProgressRow, button, column, label, named, row, scrolling
from hearaid_ui.listening_tests.making import Making
from hearaid_ui.listening_tests.trials import RatingPage, RepeatingPage

if TYPE_CHECKING:
    from hearaid.study.listening_tests import Outcome

_RESULTS = "hearaid.study.listening_tests"
_MOST_NOTES = 5


class ListeningTestsScreen(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._folder: Path | None = None
        self._sitting: Sitting | None = None
        self.runner, self.saver = Runner(self, process=True), Runner(self)
        self.player, self.banner = Player(state, self), Banner()
        self._desk, self._booth = self._make_desk(), self._make_booth()
        self.setLayout(column(self.banner, self._desk, self._booth, margin=10))
        for source in (self.runner.failed, self.saver.failed, self.player.failed, self.making.methods.refused):
            source.connect(self.banner.error)
        for runner in (self.runner, self.saver):
            runner.busy_changed.connect(self._enable)
        self.saver.failed.connect(self._refocus)
        self._enable()

    def shutdown(self) -> None:
        for each in (self.player, self.saver, self.runner):
            each.shutdown()

    def hideEvent(self, event: QHideEvent) -> None:
        self.player.stop()

    def _make_desk(self) -> QWidget:
        """The experimenter's side."""
        self.making, self.progress = Making(self._state), ProgressRow(self.runner)
        self.making.make.clicked.connect(self._make)
        self.about = label("Make a listening test, or open one.", "muted", wrap=True)
        self.open = button("Open a test…", self._open)
        self.code = named(QLineEdit(placeholderText="Participant code, as in P01"), "Participant code")
        self.begin = button("Start", self._begin, "primary", "A code that has begun goes on where it stopped.")
        self.code.returnPressed.connect(self.begin.click)
        self.reveal = button("Show results", self._reveal, tip="Means over the participants, with 95% intervals.")
        self.export = button("Export answers…", self._export, tip="Every answer, as CSV.")
        self.table, self.notes = Table("Results", numbers=True), label(role="muted", wrap=True)
        test = Card("Take a test", self.about, row(self.open, self.code, self.begin))
        results = Card("Results", row(self.reveal, self.export, None), self.table, self.notes)
        desk = QWidget()
        desk.setLayout(row(scrolling(column(self.making), 350), right := column(self.progress, test, results)))
        right.setStretch(2, 1)
        return desk

    def _make_booth(self) -> QWidget:
        """The participant's side."""
        self.title, self.question = label(role="title"), label(wrap=True)
        self.leave = button("Stop for now", self._leave, tip="The answers so far are saved.")
        self.rating, self.repeating = RatingPage(self.player), RepeatingPage(self.player, self._state)
        self.rating.answered.connect(self._answer)
        self.repeating.answered.connect(self._answer)
        booth = QWidget()
        pages = column(row(self.title, None, self.leave), self.question, self.rating, self.repeating, margin=10)
        for place in (2, 3):
            pages.setStretch(place, 1)
        booth.setLayout(pages)
        booth.hide()
        return booth

    def _work(self, name: str, job: str, *arguments: Any, **keywords: Any) -> None:
        self.banner.clear()
        self.progress.name = name
        self.runner.start(job, *arguments, **keywords)

    def _make(self) -> None:
        try:
            job, asked = self.making.job()
        except InputError as error:
            self.banner.error(str(error))
            return
        if folder := dialogs.open_folder(self, self._state, "Choose a folder for the test"):
            self._work("Making the sounds", job, folder, then=self._read, **asked)

    def _open(self) -> None:
        if folder := dialogs.open_folder(self, self._state, "Choose a listening test's folder"):
            self._read(folder)

    def _read(self, folder: Path) -> None:
        self._work("Reading", f"{_RESULTS}:outcome_of", folder, then=lambda outcome: self._opened(folder, outcome))

    def _opened(self, folder: Path, outcome: "Outcome") -> None:
        self._folder = folder
        self.about.setText(f"{folder.name}. {outcome.about}")
        self._conceal()
        self._enable()

    def _reveal(self) -> None:
        self._work("Reading", f"{_RESULTS}:outcome_of", self._folder, then=self._show_results)

    def _show_results(self, outcome: "Outcome") -> None:
        titles, *cells = outcome.cells()
        self.table.fill(titles, cells)
        self.table.fit_columns()
        notes = ["Nobody's answers count yet."] * (not cells) + outcome.notes
        more = [f"`hearaid test results` lists {len(notes) - _MOST_NOTES} more."] * (len(notes) > _MOST_NOTES)
        self.notes.setText("\n".join(notes[:_MOST_NOTES] + more).replace("`", ""))

    def _conceal(self) -> None:
        self.table.fill([], [])
        self.notes.clear()

    def _export(self) -> None:
        if path := dialogs.save_file(self, self._state, "Export the answers", "answers.csv", "CSV (*.csv)"):
            # The dialog has asked before replacing a file.
            job, saved = f"{_RESULTS}:export_answers", f"Saved {path}."
            self._work("Saving", job, self._folder, path, True, then=lambda _: self.banner.say(saved, "good"))

    def _begin(self) -> None:
        self.banner.clear()
        self.saver.start(Sitting, self._folder, self.code.text(), then=self._seat)

    def _seat(self, sitting: Sitting) -> None:
        self._sitting = sitting
        self._conceal()
        self.code.clear()
        self.player.prepare()
        self.question.setText(sitting.question)
        self.rating.setVisible(sitting.test.kind == "mushra")
        self.repeating.setVisible(sitting.test.kind == "speech")
        self._desk.hide()
        self._booth.show()
        self._present(at_once=False)

    def _present(self, at_once: bool = True) -> None:
        assert self._sitting
        if (trial := self._sitting.trial) is None:
            self._leave()
            self.banner.say("That was the last trial. Thank you.", "good")
            return
        self.title.setText(trial.title)
        if self._sitting.test.kind == "mushra":
            self.rating.present(trial)
        else:
            self.repeating.present(trial, at_once and self.isVisible())

    def _answer(self, answer: Any) -> None:
        assert self._sitting
        self.banner.clear()
        save = self._sitting.rate if self._sitting.test.kind == "mushra" else self._sitting.respond
        self.saver.start(save, answer, self.player.controls, then=lambda _: self._present())

    def _refocus(self) -> None:
        if self.repeating.isVisible():
            self.repeating.typed.setFocus()

    def _leave(self) -> None:
        self._sitting = None
        self.player.release()
        self._booth.hide()
        self._desk.show()

    def _enable(self) -> None:
        idle = not (self.runner.busy or self.saver.busy)
        for control in (self.making, self.open, self._booth):
            control.setEnabled(idle)
        for part in (self.code, self.begin, self.reveal, self.export):
            part.setEnabled(idle and self._folder is not None)
