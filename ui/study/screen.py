"""Choose scenes, methods and scores, run them, and export what was found."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QWidget

from hearaid.study.statistics import Summary
from hearaid.workbench.table import Row
from hearaid_ui.common import dialogs
from hearaid_ui.common.jobs import Runner
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import Banner, Card, ProgressRow, button, column, label, row, scrolling
from hearaid_ui.study.choices import Methods, Scores
from hearaid_ui.study.findings import Findings

_REQUEST = "hearaid.study.request"
_EMPTY = "Add a folder of scenes, or make a set."


class StudyScreen(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self._scenes = state, list[Path]()
        self._listeners: Path | None = None
        self._folder: Path | None = None
        self.runner, self.banner = Runner(self, process=True), Banner()
        self.progress = ProgressRow(self.runner)
        self.count = label(_EMPTY, "muted", wrap=True)
        self.add_folder = button("Add folder…", self._add_folder, tip="hearaid's or Clarity's scenes, at any depth.")
        self.make_set = button("Make a set…", self._make_set, tip="Simulate a scene for each mix of some conditions.")
        self.listeners = button("Listeners…", self._choose_listeners, tip="Clarity's metadata folder.")
        self.clear = button("Clear", lambda: self._found([], None, 0))
        scenes = Card("Scenes", self.count, row(self.add_folder, self.make_set), row(self.listeners, self.clear))
        self.methods, self.scores, self.findings = Methods(state), Scores(state), Findings(state)
        self.start = button("Run", self._start, "primary", "Rows that are up to date are not made again.")
        self.keep = button("Keep sounds in…", self._choose_folder, tip="Otherwise only the scores are kept.")
        self.exports = {
            "csv": button("Export rows…", self._export_rows, tip="A CSV row for each scene and method."),
            "table": button("Export table…", self._export_table, tip="The means, as Markdown or LaTeX."),
            "figure": button("Export figure…", self._export_figure, tip="The plot, as PDF, SVG or PNG."),
        }
        choices = column(scenes, self.methods, self.scores)
        choices.setStretch(1, 1)
        self._choices = scrolling(choices, 350)
        tools = row(self.start, self.keep, None, *self.exports.values())
        self.setLayout(row(self._choices, right := column(self.banner, tools, self.progress, self.findings), margin=10))
        right.setStretch(3, 1)
        self.runner.failed.connect(self.banner.error)
        self.runner.busy_changed.connect(self._enable)
        self.methods.changed.connect(self._enable)
        self.methods.refused.connect(self.banner.error)
        self._enable()

    def add(self, paths: Sequence[Path]) -> None:
        self._find([*self._scenes, *paths], self._listeners)

    def shutdown(self) -> None:
        self.runner.shutdown()

    def _work(self, name: str, job: str, *arguments: Any, **keywords: Any) -> None:
        self.banner.clear()
        self.progress.name = name
        self.runner.start(job, *arguments, **keywords)

    def _add_folder(self) -> None:
        if folder := dialogs.open_folder(self, self._state, "Add a scene, or every scene in a folder"):
            self.add([folder])

    def _choose_listeners(self) -> None:
        if folder := dialogs.open_folder(self, self._state, "Choose Clarity's metadata folder"):
            self._find(self._scenes, folder)

    def _find(self, scenes: list[Path], listeners: Path | None) -> None:
        job = f"{_REQUEST}:count_scenes"
        self._work("Reading", job, scenes, listeners, then=lambda count: self._found(scenes, listeners, count))

    def _found(self, scenes: list[Path], listeners: Path | None, count: int) -> None:
        self._scenes, self._listeners = scenes, listeners
        text = f"{count} scene{'s' * (count != 1)} in {', '.join(path.name for path in scenes)}"
        self.count.setText(f"{text}{', each for its listeners' * bool(listeners)}." if scenes else _EMPTY)
        self._enable()

    def _make_set(self) -> None:
        from hearaid_ui.study.sweep import SweepDialog

        dialog = SweepDialog(self)
        if dialog.exec() and (folder := dialogs.open_folder(self, self._state, "Choose a folder for the scenes")):
            asked = folder, dialog.shared(), dialog.values, round(dialog.seeds.value())
            self._work("Simulating", "hearaid.scenes.sweep:write_sweep", *asked, then=lambda made: self.add([made]))
        dialog.deleteLater()

    def _choose_folder(self) -> None:
        self._folder = None if self._folder else dialogs.open_folder(self, self._state, "Keep the sounds in")
        name = self._folder and self._folder.name[:24].replace("&", "&&")
        self.keep.setText(f"Stop keeping sounds in {name}" if self._folder else "Keep sounds in…")

    def _start(self) -> None:
        state = self._state
        fitted = self.scores.fitted.isChecked() and state.audiogram and not self._listeners
        self._work(
            "Comparing",
            f"{_REQUEST}:study",
            self._scenes,
            *self.methods.chosen(),
            channels=self.methods.chosen_channels(),
            metrics=self.scores.chosen(),
            skip=self.scores.skip.value(),
            listeners=self._listeners,
            folder=self._folder,
            options={"preset": state.settings} | ({"audiogram": state.audiogram} if fitted else {}),
            then=lambda found: self._show(*found),
            last=True,  # So that a module that is edited before the next run is imported anew.
        )

    def _show(self, rows: list[Row], summary: Summary) -> None:
        self.findings.show_study(rows, summary)
        if failed := [each for each in rows if each.error]:
            first = f"{failed[0].scene}, {failed[0].name}: {failed[0].error}"
            self.banner.say(f"{len(failed)} of {len(rows)} rows failed. {first}", "warning")
        elif warned := [each for each in rows if each.warnings]:
            first = f"{warned[0].scene}, {warned[0].name}: {warned[0].warnings[0]}"
            self.banner.say(f"{first} The exported rows hold every warning.", "warning")
        self._enable()

    def _export_rows(self) -> None:
        self._export("rows.csv", "CSV (*.csv)", "hearaid.workbench.table:write_csv", self.findings.rows)

    def _export_table(self) -> None:
        kinds = "Markdown (*.md);;LaTeX (*.tex)"
        self._export("means.md", kinds, "hearaid.study.tables:write_tables", self.findings.exported_tables())

    def _export_figure(self) -> None:
        kinds, (groups, condition, key) = "PDF (*.pdf);;SVG (*.svg);;PNG (*.png)", self.findings.plotted()
        self._export("means.pdf", kinds, "hearaid.study.figures:write_figure", groups, condition, [key])

    def _export(self, name: str, kinds: str, job: str, *content: Any) -> None:
        if path := dialogs.save_file(self, self._state, "Export", name, kinds):
            # The dialog has asked before replacing a file.
            self._work("Saving", job, *content, path, True, then=lambda _: self.banner.say(f"Saved {path}.", "good"))

    def _enable(self) -> None:
        idle, ran = not self.runner.busy, any(each.figures for each in self.findings.rows)
        for control in (self._choices, self.keep):
            control.setEnabled(idle)
        for control in (self.listeners, self.clear):
            control.setEnabled(bool(self._scenes))
        self.start.setEnabled(idle and bool(self._scenes) and any(self.methods.chosen()))
        for control in self.exports.values():
            control.setEnabled(idle and ran)
