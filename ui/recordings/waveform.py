"""The waveform, on which a drag marks the noise-only span."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from hearaid.workbench.results import View
from hearaid_ui.common.plots import Plot
from hearaid_ui.common.theme import scaled
from hearaid_ui.recordings.timeline import Timeline

_TOP = 1.05
_UNDERLINE = (-1.35, -1.12)


class Waveform(Plot):
    def __init__(self, timeline: Timeline) -> None:
        super().__init__(timeline.project.state, "Waveform", zoom=True)
        self._project = timeline.project
        self.setFixedHeight(scaled(96))
        self.getAxis("left").setTicks([[]])
        self.setYRange(_UNDERLINE[0], _TOP, padding=0)
        self.outline = self.curve("muted", width=1)
        self.used = pg.BarGraphItem(x0=[], x1=[], y0=_UNDERLINE[0], y1=_UNDERLINE[1])
        self.region = pg.LinearRegionItem()
        self.addItem(self.used, ignoreBounds=True)
        self.addItem(self.region, ignoreBounds=True)
        self.region.sigRegionChangeFinished.connect(self._span_moved)
        self.getViewBox().mouseDragEvent = self._drag
        timeline.add(self)
        timeline.viewed.connect(self._draw)
        self._project.replaced.connect(self.outline.clear)
        self._project.inputs_changed.connect(self._show_spans)
        self._project.results_changed.connect(self._show_spans)
        self._show_spans()
        self.restyle()

    def restyle(self) -> None:
        super().restyle()
        accent, found = self.colour("accent"), self.colour(1)
        self.region.setBrush(accent + "40")
        self.region.setHoverBrush(accent + "60")
        for line in self.region.lines:
            line.setPen(accent, width=2)
            line.setHoverPen(self.colour("text"), width=2)
        self.used.setOpts(brush=pg.mkBrush(found), pen=pg.mkPen(None))

    def _draw(self, view: View) -> None:
        # One upright stroke for each column is far cheaper to paint than a filled outline.
        times = np.repeat(np.linspace(*view.span, 2 * len(view.low) + 1)[1::2], 2)
        ends = np.column_stack([view.low, view.high]).ravel().astype(float)
        self.outline.setData(times, ends / (np.abs(ends).max() or 1))

    def _drag(self, event: Any, axis: int | None = None) -> None:
        box = self.getViewBox()
        if event.button() != Qt.MouseButton.LeftButton or axis is not None or not self._project.opened.before:
            pg.ViewBox.mouseDragEvent(box, event, axis)
            return
        event.accept()
        self._place([box.mapSceneToView(point).x() for point in (event.buttonDownScenePos(), event.scenePos())])
        if event.isFinish():
            self._span_moved()

    def _place(self, span: Any) -> None:
        self.region.blockSignals(True)
        self.region.setBounds((0, self._project.opened.seconds))
        self.region.setRegion(sorted(span))
        self.region.blockSignals(False)
        self.region.show()

    def _span_moved(self) -> None:
        start, end = (round(float(edge), 2) for edge in self.region.getRegion())
        self._project.set_span((start, end) if start < end else None)

    def _show_spans(self) -> None:
        span, result = self._project.opened.session.noise_span, self._project.result
        if span:
            self._place(span)
        else:
            self.region.hide()
        used = [each for each in (result.saved.report.get("noise_spans", ()) if result else ()) if tuple(each) != span]
        self.used.setOpts(x0=[each[0] for each in used], x1=[each[1] for each in used])
        self.used.setVisible(bool(used))
        marks = ["shaded: your noise span"] * bool(span) + ["underlined: the stretches taken as noise"] * bool(used)
        self.set_title("Waveform", ", ".join(marks) or "drag across noise alone to calibrate from it")
