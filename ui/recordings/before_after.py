"""The two spectrograms, and the SDR over time and over iterations."""

from PySide6.QtWidgets import QWidget

from hearaid_ui.common.plots import Plot
from hearaid_ui.common.widgets import column, label, row
from hearaid_ui.recordings.timeline import Timeline, TrackSpectrogram


class BeforeAfter(QWidget):
    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        self._project = project = timeline.project
        self.before, self.after = TrackSpectrogram(timeline, "Before"), TrackSpectrogram(timeline, "After")
        self.before.hideAxis("bottom")
        self.before.plotItem.layout.setContentsMargins(1, 4, 10, 8)
        self.over_time = Plot(project.state, "SDR over time", "dB", zoom=True, title=True)
        self.over_iterations = Plot(project.state, "SDR over iterations", "dB", title=True)
        self.sdr_before = self.over_time.curve("muted", "Before", dash=1)
        self.sdr_after = self.over_time.curve(0, "After")
        self.steps = self.over_iterations.curve(0, symbol="o", symbolSize=5)
        timeline.add(self.over_time)
        self.scores = QWidget()
        scores = row(self.over_time, self.over_iterations, spacing=0)
        scores.setStretch(0, 2)
        scores.setStretch(1, 1)
        self.scores.setLayout(scores)
        self._hint = label("With a reference, the SDR over time and over iterations is shown here.", "muted")
        self._hint.setContentsMargins(12, 2, 0, 2)
        layout = column(self.before, self.after, self.scores, self._hint, spacing=0)
        for index, share in enumerate((31, 34, 29)):
            layout.setStretch(index, share)
        self.setLayout(layout)
        project.results_changed.connect(self._show)
        project.inputs_changed.connect(self._show)
        project.worker.busy_changed.connect(self._show_after)
        self._show()

    def _show_after(self) -> None:
        project, result = self._project, self._project.result
        hint = "please wait…" if project.worker.busy else "press Process" if project.opened.before else ""
        self.after.show_track(result.sound if result else None, "After", result.saved.name if result else hint)

    def _show(self) -> None:
        project, result = self._project, self._project.result
        self.before.show_track(project.before, "Before", "the microphones at the ears")
        self._show_after()
        iterations = result.insight.iterations if result and result.insight else None
        for item, curve in (
            (self.sdr_before, result and result.sdr_before),
            (self.sdr_after, result and result.sdr_after),
            (self.steps, iterations),
        ):
            item.setData(*(curve or ([], [])))
        if iterations:
            step = -(-int(iterations[0].max()) // 5)
            self.over_iterations.getAxis("bottom").setTickSpacing(
                levels=[(step if step < 5 else round(step, -1) or 5, 0)]
            )
        scored = project.opened.session.reference is not None
        self.scores.setVisible(scored)
        self.over_iterations.setVisible(iterations is not None)
        self._hint.setVisible(not scored)
