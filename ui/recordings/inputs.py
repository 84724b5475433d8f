"""The recording with its layout, calibration and reference."""

from collections.abc import Callable

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QComboBox, QDoubleSpinBox, QGridLayout, QMenu, QWidget

from hearaid.array.layouts import array_layout, describe_layout, resolve_layout
from hearaid.errors import InputError
from hearaid.workbench.results import in_order
from hearaid_ui.common import dialogs
from hearaid_ui.common.layout_editor import LayoutEditor
from hearaid_ui.common.theme import scaled
from hearaid_ui.common.widgets import Card, button, clock, combo, label, named, row, tooltip
from hearaid_ui.recordings.project import Project

_USUAL_SPAN_SECONDS = 2.0
_NONE, _SPAN = 0, 1


class Inputs(Card):
    def __init__(self, project: Project, open_files: Callable[[], None], demos: QMenu) -> None:
        super().__init__()
        self._project = project
        self.title, self.facts = label(role="heading", wrap=True), label(role="muted", wrap=True)
        self.title.setMinimumWidth(1)
        self.open = button("Open…", open_files, tip="A recording, or one file for each microphone. Or drop it here.")
        self.demos = button("Demos")
        self.demos.setMenu(demos)

        self.layouts = combo("Layout")
        self.layouts.setPlaceholderText("Choose…")
        self.layouts.activated.connect(self._layout_chosen)
        self.assign = button("Edit…", self._edit_layout, tip="Assign the channels to microphones.")
        self.calibration = combo("Noise calibration", "A sample of the noise alone, from the same microphones.")
        self.calibration.activated.connect(self._calibration_chosen)
        self.calibration_file = button("File…", self._choose_calibration)
        self.reference = combo("Reference", "The talker alone. It is used only to score the results.")
        self.reference.activated.connect(self._reference_chosen)
        self.reference_file = button("File…", self._choose_reference)
        self.assign.setAccessibleName("Assign channels to microphones")
        self.calibration_file.setAccessibleName("Choose a calibration file")
        self.reference_file.setAccessibleName("Choose a reference file")
        self.span = [named(QDoubleSpinBox(suffix=" s"), f"Noise span {edge}") for edge in ("start", "end")]
        for edge in self.span:
            edge.setKeyboardTracking(False)
            edge.setSingleStep(0.1)
            edge.setMinimumWidth(scaled(60))
            edge.valueChanged.connect(self._span_typed)
        self._span_row = QWidget()
        ends = row(self.span[0], label("to"), self.span[1])
        ends.setStretch(0, 1)
        ends.setStretch(2, 1)
        self._span_row.setLayout(ends)

        grid = QGridLayout()
        grid.setColumnStretch(1, 1)
        for line, text, choice, more in (
            (0, "Layout", self.layouts, self.assign),
            (1, "Noise", self.calibration, self.calibration_file),
            (3, "Reference", self.reference, self.reference_file),
        ):
            choice.setMinimumContentsLength(6)
            grid.addWidget(label(text), line, 0)
            grid.addWidget(choice, line, 1)
            grid.addWidget(more, line, 2)
        grid.addWidget(self._span_row, 2, 1, 1, 2)
        for item in (self.title, self.facts):
            self.body.addWidget(item)
        self.body.addLayout(row(self.open, self.demos))
        self.body.addLayout(grid)

        project.inputs_changed.connect(self._show)
        project.reader.busy_changed.connect(self._enable)
        project.worker.busy_changed.connect(self._enable)
        self._show()

    def _enable(self) -> None:
        project, opened = self._project, self._project.opened
        channels = len(opened.origins)
        facts = f"{channels} channel{'s' * (channels != 1)}, {opened.rate / 1000:g} kHz, "
        facts += f"{opened.seconds:.2f} s" if opened.seconds < 60 else clock(opened.seconds)
        self.facts.setText("Reading…" if project.opening else facts if channels else "Open one, or drop it here.")
        for control in (self.layouts, self.assign, self.calibration, self.calibration_file):
            control.setEnabled(bool(channels) and not project.opening)
        for control in (self.reference, self.reference_file):
            control.setEnabled(opened.session.layout is not None and bool(channels) and not project.worker.busy)

    def _show(self) -> None:
        opened, session = self._project.opened, self._project.opened.session
        self.title.setText(opened.title)
        self.title.setToolTip(tooltip("\n".join(map(str, session.recording))))
        layout = session.layout
        names = list(dict.fromkeys([*opened.layouts, *([layout.name] if layout else [])]))
        _fill(self.layouts, names, names.index(layout.name) if layout else -1)
        self.layouts.setToolTip(tooltip(describe_layout(layout) if layout else "Which microphone is on which channel."))
        files = [", ".join(path.name for path in session.calibration)] * bool(session.calibration)
        _fill(self.calibration, ["None", "A span", *files], 2 if files else _SPAN if session.noise_span else _NONE)
        files = [session.reference.name] if session.reference else []
        _fill(self.reference, ["None", *files], len(files))
        self._span_row.setVisible(session.noise_span is not None)
        for edge, seconds in zip(self.span, session.noise_span or (0, 0), strict=True):
            with QSignalBlocker(edge):
                edge.setMaximum(opened.seconds)
                edge.setValue(seconds)
        self._enable()

    def _layout_chosen(self) -> None:
        opened, name = self._project.opened, self.layouts.currentText()
        if opened.session.layout and name == opened.session.layout.name:
            return
        try:
            self._project.change(layout=resolve_layout(name, len(opened.origins)))
        except InputError as error:
            self._project.said.emit(str(error), "error")
            self._show()

    def _edit_layout(self) -> None:
        opened = self._project.opened
        editor = LayoutEditor(self, opened.session.layout or array_layout(len(opened.origins)), opened.origins)
        if editor.exec():
            self._project.change(layout=editor.edited)
        editor.deleteLater()

    def _calibration_chosen(self, index: int) -> None:
        opened = self._project.opened
        if index == _NONE:
            self._project.set_span(None)
        elif index == _SPAN and not opened.session.noise_span:
            self._project.set_span((0.0, round(min(_USUAL_SPAN_SECONDS, opened.seconds / 2), 2)))

    def _span_typed(self) -> None:
        start, end = sorted(edge.value() for edge in self.span)
        self._project.set_span((start, end))

    def _choose_calibration(self) -> None:
        if paths := dialogs.open_files(self, self._project.state, "Choose a recording of the noise alone"):
            self._project.change(calibration=in_order(paths), noise_span=None)

    def _reference_chosen(self, index: int) -> None:
        if index == _NONE and self._project.opened.session.reference:
            self._project.set_reference(None)

    def _choose_reference(self) -> None:
        if path := dialogs.open_file(self, self._project.state, "Choose a recording of the talker alone"):
            self._project.set_reference(path)


def _fill(box: QComboBox, items: list[str], current: int) -> None:
    box.clear()
    box.addItems(items)
    box.setCurrentIndex(current)
