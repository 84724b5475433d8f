"""The queue of recordings to process with the current settings."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QHeaderView, QWidget

from hearaid.array.layouts import list_layouts
from hearaid.workbench.jobs import BatchJob, BatchOutcome
from hearaid.workbench.results import in_order
from hearaid_ui.common import dialogs
from hearaid_ui.common.jobs import Runner
from hearaid_ui.common.state import AppState
from hearaid_ui.common.tables import Table
from hearaid_ui.common.widgets import Banner, ProgressRow, button, column, combo, label, named, row, tooltip

_TITLES = ("Recording", "Result", "State")
_STATES = {"waiting": "Waiting", "done": "Done", "skipped": "Done earlier"}
_EMPTY = "Drop recordings or a folder here. Each is processed with the method and settings on the left."


class BatchPage(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self._paths: list[Path] = []
        self._noise: tuple[Path, ...] = ()
        self._folder: Path | None = None
        self._jobs: list[BatchJob] = []
        self._states: dict[int, str] = {}
        self._planner, self.runner = Runner(self, process=True), Runner(self, process=True)
        self.banner, self.summary = Banner(), label(role="muted")
        self.summary.setMinimumWidth(1)
        self.add_files = button("Add files…", lambda: self.add(dialogs.open_files(self, state, "Add recordings")))
        self.add_folder = button("Add folder…", self._add_folder)
        self.clear = button("Clear", self._clear)
        self.start = button("Start", self._start, "primary", "Results that are up to date are not made again.")
        self.folder = button("Save to…", self._choose_folder, tip="The folder for the results.")
        self._folder_name = label(role="muted")
        self._folder_name.setMinimumWidth(1)
        self.noise = button("Noise file…", self._choose_noise, tip="One calibration for all the recordings.")
        self.layouts = combo("Layout of the batch's recordings")
        self.layouts.setMinimumContentsLength(14)
        self.layouts.addItem("Usual layout", None)
        self.fitted = named(QCheckBox("Fitted"), "Apply the fitting", "Amplify the results for the audiogram in force.")
        self.table = Table("Queue")
        self.progress = ProgressRow(self.runner, "Processing")
        top = row(self.start, self.add_files, self.add_folder, self.clear, self.summary)
        options = row(self.layouts, self.noise, self.fitted, self.folder, self._folder_name)
        top.setStretch(4, 1)
        options.setStretch(4, 1)
        self.setLayout(column(self.banner, top, options, self.table, self.progress, margin=8, spacing=6))

        for runner in (self._planner, self.runner):
            runner.failed.connect(self.banner.error)
            runner.busy_changed.connect(self._enable)
        self.runner.reported.connect(self._show_outcome)
        self.runner.busy_changed.connect(self._halted)
        state.fitting_changed.connect(self._enable)
        self._planned([], None, (), [])

    def add(self, paths: Sequence[Path]) -> None:
        if self.runner.busy:
            self.banner.say("Cancel the batch to add to it. Resuming will not repeat what is done.")
        elif paths:
            first = paths[0]
            beside = (first if first.is_dir() else first.parent) / "enhanced"
            self._plan([*self._paths, *paths], self._folder or beside, self._noise)

    def showEvent(self, event: QShowEvent) -> None:
        """The user may have saved a layout since."""
        for name in list_layouts():
            if self.layouts.findData(name) < 0:
                self.layouts.addItem(name, name)

    def shutdown(self) -> None:
        self._planner.shutdown()
        self.runner.shutdown()

    def _add_folder(self) -> None:
        if folder := dialogs.open_folder(self, self._state, "Add every recording in a folder"):
            self.add([folder])

    def _choose_folder(self) -> None:
        if folder := dialogs.open_folder(self, self._state, "Save the results in"):
            self._plan(self._paths, folder, self._noise)

    def _choose_noise(self) -> None:
        if self._noise:
            self._plan(self._paths, self._folder, ())
        elif paths := dialogs.open_files(self, self._state, "Choose a recording of the noise alone"):
            self._plan(self._paths, self._folder, in_order(paths))

    def _clear(self) -> None:
        self._planned([], None, self._noise, [])

    def _plan(self, paths: list[Path], folder: Path | None, noise: tuple[Path, ...]) -> None:
        self.banner.clear()
        if paths:
            job = "hearaid.workbench.jobs:plan_batch"
            self._planner.start(job, paths, folder, noise, then=lambda jobs: self._planned(paths, folder, noise, jobs))
        else:
            self._planned(paths, folder, noise, [])

    def _planned(self, paths: list[Path], folder: Path | None, noise: tuple[Path, ...], jobs: list[BatchJob]) -> None:
        self._paths, self._folder, self._noise, self._jobs, self._states = paths, folder, noise, jobs, {}
        self.table.fill(_TITLES, [_cells(job, "Waiting") for job in jobs])
        header = self.table.horizontalHeader()
        header.setDefaultSectionSize(220)
        header.setSectionResizeMode(2, QHeaderView.ResizeMode.Stretch)
        self._folder_name.setText(str(folder or ""))
        self._folder_name.setToolTip(tooltip(str(folder or "")))
        self.noise.setText(f"Remove {noise[0].name[:24]}".replace("&", "&&") if noise else "Noise file…")
        self.start.setText("Start")
        self._enable()

    def _start(self) -> None:
        state = self._state
        self.banner.clear()
        self._states.clear()
        self.runner.start(
            "hearaid.workbench.batch:run_batch",
            self._jobs,
            preset=state.settings,
            noise=list(self._noise) or None,
            layout=self.layouts.currentData(),
            audiogram=state.audiogram if self.fitted.isChecked() else None,
            last=True,
        )

    def _show_outcome(self, outcome: BatchOutcome) -> None:
        words = _STATES | {"running": f"Running, {outcome.fraction:.0%}", "failed": f"Failed: {outcome.error}"}
        text = ". ".join([words[outcome.state], *outcome.report.get("warnings", ())])
        self._states[outcome.index] = outcome.state
        self.table.set_row(outcome.index, _cells(outcome.job, text))
        if outcome.state != "running":
            self._enable()

    def _halted(self, busy: bool) -> None:
        for index in [index for index, state in self._states.items() if state == "running" and not busy]:
            del self._states[index]
            self.table.set_row(index, _cells(self._jobs[index], "Stopped"))
        if not busy:
            ended = len(self._states) == len(self._jobs)
            self.start.setText("Start" if ended else "Resume")

    def _enable(self) -> None:
        idle = not (self.runner.busy or self._planner.busy)
        for control in (self.add_files, self.add_folder, self.folder, self.noise, self.layouts):
            control.setEnabled(idle)
        for control in (self.start, self.clear):
            control.setEnabled(idle and bool(self._jobs))
        self.fitted.setEnabled(idle and self._state.audiogram is not None)
        counts = Counter(self._states.values())
        text = f"{counts['done'] + counts['skipped']} of {len(self._jobs)} done"
        self.summary.setText(text + f", {counts['failed']} failed" * bool(counts["failed"]) if self._jobs else _EMPTY)


def _cells(job: BatchJob, state: str) -> list[str]:
    more = f" and {len(job.inputs) - 1} more" * (len(job.inputs) > 1)
    return [f"{job.inputs[0].parent.name}/{job.inputs[0].name}{more}", job.output.name, state]
