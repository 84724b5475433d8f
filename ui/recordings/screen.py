"""The Recordings screen."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QShortcut
from PySide6.QtWidgets import QMenu, QWidget

from hearaid.methods.registry import BUILT_IN, method_title
from hearaid.scenes.contents import scene_files
from hearaid.scenes.demo import DEMOS, FIRST_DEMO
from hearaid.workbench.session import is_session
from hearaid_ui.common import dialogs
from hearaid_ui.common.controls import MethodControls
from hearaid_ui.common.player import Player
from hearaid_ui.common.plots import ColourBar
from hearaid_ui.common.presets import PresetChooser
from hearaid_ui.common.state import AppState
from hearaid_ui.common.tabs import LazyTabs
from hearaid_ui.common.widgets import Banner, Card, ProgressRow, button, column, label, row, scrolling
from hearaid_ui.recordings.batch import BatchPage
from hearaid_ui.recordings.before_after import BeforeAfter
from hearaid_ui.recordings.compare import Compare
from hearaid_ui.recordings.demo import Demos
from hearaid_ui.recordings.files import Files
from hearaid_ui.recordings.inputs import Inputs
from hearaid_ui.recordings.inside import Inside
from hearaid_ui.recordings.project import Project
from hearaid_ui.recordings.report import Report
from hearaid_ui.recordings.timeline import Timeline
from hearaid_ui.recordings.transport import Transport
from hearaid_ui.recordings.waveform import Waveform

BEFORE_AFTER, INSIDE, COMPARE, BATCH = "Before and after", "Inside the method", "Compare", "Batch"


class RecordingsScreen(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self.project, self.player = Project(state, self), Player(state, self)
        self.timeline, self.files = Timeline(self.project, self.player), Files(self.project, self)
        self.transport = Transport(self.project, self.player)
        self.demos = Demos(self.project, self.player, self.transport)
        self.banner = Banner()
        self.setLayout(row(self._left(), self._right(), margin=10, spacing=10))
        self._bind_keys()

        project = self.project
        project.said.connect(self.banner.say)
        project.working.connect(self._name_work)
        for changed in (project.inputs_changed, project.results_changed, project.worker.busy_changed):
            changed.connect(self._enable)
        project.reader.busy_changed.connect(self._enable)
        self.files.opening.connect(self.demos.forget)
        self.files.opening.connect(self.banner.clear)
        self.player.failed.connect(self.banner.error)
        state.settings_changed.connect(self._enable)
        self._enable()

    def _left(self) -> QWidget:
        menu = QMenu(self)
        for name, demo in DEMOS.items():
            menu.addAction(demo.title, partial(self.play_demo, name))
        self.inputs = Inputs(self.project, self.files.choose_recording, menu)
        self.presets, self.controls = PresetChooser(self._state), MethodControls(self._state)
        self.controls.form.insertRow(0, label("Preset"), self.presets)
        self.process = button("Process", self._process, "primary", "Run the method on the recording (Ctrl+R).")
        self.save = button("Save…", self.files.save_sound, tip="Save the result as an audio file (Ctrl+S).")
        self.progress = ProgressRow(self.project.worker)
        self.report = Report(self.project)
        method = Card("", self.controls, row(self.process, self.save), self.progress)
        return scrolling(column(self.inputs, method, self.report, None), width=310)

    def _right(self) -> QWidget:
        self.waveform, self.colours = Waveform(self.timeline), ColourBar()
        self.colours.setContentsMargins(0, 0, 10, 6)
        pages: dict[str, Callable[[], QWidget]] = {
            BEFORE_AFTER: partial(BeforeAfter, self.timeline),
            INSIDE: partial(Inside, self.timeline, self.transport),
            COMPARE: partial(Compare, self.timeline, self.transport),
            BATCH: partial(BatchPage, self._state),
        }
        self.views = LazyTabs("Views", pages)
        self.views.setCornerWidget(self.colours)
        self.views.currentChanged.connect(self._enable)
        plots = Card("", self.views)
        plots.body.setContentsMargins(2, 0, 2, 3)
        top = Card("", self.transport, self.waveform)
        top.body.setContentsMargins(2, 8, 2, 2)
        top.body.setSpacing(0)
        self.transport.setContentsMargins(8, 0, 8, 0)
        right = QWidget()
        right.setLayout(column(self.banner, top, plots))
        right.layout().setStretchFactor(plots, 1)  # type: ignore[union-attr]
        return right

    def _bind_keys(self) -> None:
        keys: dict[str, Callable[[], object]] = {
            "Space": self.transport.toggle,
            "B": self.transport.before.click,
            "A": self.transport.after.click,
            **{str(index + 1): partial(self.transport.hear_result, index) for index in range(9)},
        }
        for key, action in keys.items():
            QShortcut(key, self, action, context=Qt.ShortcutContext.WindowShortcut).setAutoRepeat(False)

    def start(self) -> None:
        """Begin the background work that makes the demo ready."""
        if not (self.project.opened.before or self.project.opening or self.demos.coming):
            self.demos.prepare()
        self.player.prepare()

    def play_demo(self, name: str = FIRST_DEMO) -> None:
        if self.files.may_close():
            self.banner.clear()
            self.views.show_page(INSIDE if DEMOS[name].method == "rntf" else BEFORE_AFTER)
            self.demos.play(name)

    def open(self, source: Path | Sequence[Path]) -> None:
        if self.views.current == BATCH:
            self.views.show_page(BEFORE_AFTER)
        self.files.open([source] if isinstance(source, Path) else source)

    def drop(self, paths: Sequence[Path]) -> None:
        many = any(path.is_dir() and not (is_session(path) or scene_files(path)) for path in paths)
        if len(paths) > 1 and not many and self.views.current != BATCH:
            question = f"Are these {len(paths)} files the microphones of one recording, or separate recordings?"
            answer = dialogs.choose(self, "Several files", question, ("One recording", "A batch"))
            if answer is None:
                return
            many = answer == "A batch"
        if many or self.views.current == BATCH:
            self.views.show_page(BATCH).add(paths)
        else:
            self.open(paths)

    def export_plots(self) -> None:
        page = self.views.page(self.views.current)
        self.files.save_picture(page.plots if isinstance(page, Compare) else page)

    def may_close(self) -> bool:
        return self.files.may_close()

    def shutdown(self) -> None:
        self.timeline.shutdown()
        self.player.shutdown()
        if batch := self.views.built.get(BATCH):
            batch.shutdown()
        self.project.shutdown()

    def _process(self) -> None:
        session, method = self.project.opened.session, self._state.settings.method
        self.banner.clear()
        if method in BUILT_IN and BUILT_IN[method].calibration and not (session.calibration or session.noise_span):
            self.banner.error(
                f"{method_title(method)} needs a calibration: choose a noise file, or drag a span on the waveform."
            )
        else:
            self.project.process([self._state.settings])

    def _name_work(self, name: str) -> None:
        self.progress.name = name

    def _enable(self) -> None:
        project, idle = self.project, not self.project.worker.busy
        self.process.setEnabled(project.ready and idle)
        self.save.setEnabled(project.result is not None and idle)
        self.colours.show_scale(project.opened.scale)
        self.colours.setVisible(self.views.current in (BEFORE_AFTER, COMPARE) and bool(project.opened.before))
        self.controls.grey_out_for_files()
