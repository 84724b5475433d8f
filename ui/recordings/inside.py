"""What a method found on its way: whom it followed, separated outputs, the low-rank and sparse parts."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QListWidget, QWidget

from hearaid.arrays import Array
from hearaid.settings.presets import changed
from hearaid.workbench.results import Insight
from hearaid_ui.common.plots import Spectrogram
from hearaid_ui.common.theme import scaled
from hearaid_ui.common.widgets import button, column, label, named, row
from hearaid_ui.recordings.following import Following
from hearaid_ui.recordings.timeline import Timeline, TrackSpectrogram
from hearaid_ui.recordings.transport import Transport

_GAIN_SCALE = (0.0, 2.0)


class Outputs(QWidget):
    def __init__(self, timeline: Timeline, transport: Transport) -> None:
        super().__init__()
        self._project, self._transport = timeline.project, transport
        self.choices = named(QListWidget(), "Separated outputs")
        self.choices.setFixedWidth(scaled(220))
        self.choices.currentRowChanged.connect(self._audition)
        self.use = button("Use this output", self._use, tip="Process again, with this output as the talker.")
        self.picture = TrackSpectrogram(timeline, "Output")
        advice = label("Choose one to hear it. Of a long recording, only the start is kept.", "muted", wrap=True)
        advice.setFixedWidth(scaled(220))
        self.setLayout(
            row(column(label("Separated outputs", "heading"), advice, self.choices, self.use), self.picture, margin=8)
        )
        transport.heard_changed.connect(self._follow)

    def show_insight(self, insight: Insight) -> None:
        self._outputs, result = insight.outputs, self._project.result
        used = result.saved.report.get("output") if result else None
        with QSignalBlocker(self.choices):
            self.choices.clear()
            self.choices.addItems([f"Output {n}" + " (in use)" * (n == used) for n in range(1, len(self._outputs) + 1)])
        self.picture.show_track(self._outputs[0] if self._outputs else None, "Output 1")
        self.use.setEnabled(False)

    def _audition(self, index: int) -> None:
        self.use.setEnabled(index >= 0)
        if index >= 0:
            self.picture.show_track(self._outputs[index], f"Output {index + 1}")
            self._transport.audition(self._outputs[index])

    def _follow(self) -> None:
        if self._transport.aside is None:
            self.choices.setCurrentRow(-1)

    def _use(self) -> None:
        if result := self._project.result:
            self._project.process([changed(result.saved.settings, ilrma={"output": self.choices.currentRow() + 1})])


class Parts(QWidget):
    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        self._project, state = timeline.project, timeline.project.state
        self.parts = {name: Spectrogram(state, name, zoom=True) for name in ("low_rank", "sparse")}
        for plot, title, remark in zip(
            self.parts.values(), ("Low-rank part", "Sparse part"), ("the noise", "the talker"), strict=True
        ):
            plot.set_title(title, remark)
            plot.setAccessibleName(title)
        self.gains = Spectrogram(state, "Speech gain of each microphone", zoom=True, left="")
        self.gains.set_title(
            "Speech gain of each microphone", "a dark row is a covered microphone; the figure is its mean"
        )
        self.gains.getAxis("left").setWidth(None)
        for plot in (*self.parts.values(), self.gains):
            timeline.add(plot)
        layout = column(row(*self.parts.values(), spacing=0), self.gains, spacing=0)
        layout.setStretch(0, 1)
        layout.setStretch(1, 1)
        self.setLayout(layout)

    def show_insight(self, insight: Insight) -> None:
        span = (0.0, self._project.opened.seconds)
        for name, levels in insight.parts.items():
            self.parts[name].show_levels(levels, span, insight.parts_scale)
        self.gains.setVisible(bool(insight.gains))
        if insight.gains:
            self._show_gains(insight.gains, span)

    def _show_gains(self, gains: dict[str, Array], span: tuple[float, float]) -> None:
        result = self._project.result
        means = result.saved.report.get("speech_gains", {}) if result else {}
        texts = [f"{name[:24]}  {means[name]:.2f}" if name in means else name[:24] for name in gains]
        # A row is one unit high, so the top of the picture is 1000 "Hz" for each microphone.
        self.gains.show_levels(np.array(list(gains.values()))[::-1], span, _GAIN_SCALE, 1000 * len(gains))
        self.gains.getAxis("left").setTicks([[(index + 0.5, text) for index, text in enumerate(reversed(texts))]])
        self.gains.setAccessibleDescription("Mean gains: " + ", ".join(texts))


class Inside(QWidget):
    def __init__(self, timeline: Timeline, transport: Transport) -> None:
        super().__init__()
        self._project = timeline.project
        self.outputs, self.parts = Outputs(timeline, transport), Parts(timeline)
        self.following = Following(timeline)
        self._empty = label(role="muted", wrap=True)
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.setLayout(column(self.following, self.parts, self.outputs, self._empty, spacing=0))
        self._project.results_changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        result = self._project.result
        insight = (result and result.insight) or Insight()
        pages = (
            (self.outputs, insight.outputs),
            (self.parts, insight.parts),
            (self.following, insight.share is not None),
        )
        for part, shown in pages:
            part.show_insight(insight)
            part.setVisible(bool(shown))
        self._empty.setVisible(not any(shown for _, shown in pages))
        first = (
            "This method has no parts to show."
            if result and result.insight
            else "Press Process to look inside a method."
        )
        self._empty.setText(
            f"{first}\n\nAuto shows whom it followed, and the talker's share of the sound.\n"
            "The ILRMA methods list their separated outputs here, to hear and to pick from.\n"
            "RNMF, RNTF and SRNTF show the low-rank and the sparse part, and each microphone's speech gain."
        )
