"""What ran and why, what was left out, and the scores, in words."""

from contextlib import suppress

from PySide6.QtCore import Qt

from hearaid.offline.summary import level_lines, sentences
from hearaid_ui.common.widgets import Card, label
from hearaid_ui.recordings.project import Project


class Report(Card):
    def __init__(self, project: Project) -> None:
        self.scores = label(role="heading", wrap=True)
        self.warnings, self.lines = label(role="caution", wrap=True), label(role="muted", wrap=True)
        super().__init__("", self.scores, self.warnings, self.lines)
        self._project = project
        for text in (self.scores, self.warnings, self.lines):
            text.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            text.setMinimumWidth(1)
        project.results_changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        result = self._project.result
        self.setVisible(result is not None)
        if result is None:
            return
        report, scores = result.saved.report, result.saved.scores
        lines, warnings = [], []
        # A result that was recorded live has no report of this form.
        with suppress(KeyError, TypeError, ValueError):
            warnings = [f"Warning: {line}" for line in report["warnings"]]
            made_elsewhere = "source" in report
            lines = (
                [f"Its delay, {report['delay_ms']:.1f} ms, was taken out."] if made_elsewhere else sentences(report)[1:]
            )
        headline = result.saved.name
        if scores:
            headline += f"\nGain: SDR {scores['gain']['sdr']:+.1f} dB, ESTOI {scores['gain']['estoi']:+.2f}"
            lines = level_lines(scores) + lines
        self.scores.setText(headline)
        for text, content in ((self.warnings, warnings), (self.lines, lines)):
            text.setText("\n".join(content))
            text.setVisible(bool(content))
