"""The stretch of time that all plots show, the playhead on them, and the fetching of what they draw."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QObject, Qt, QTimer, Signal

from hearaid.workbench.playlist import Track
from hearaid.workbench.results import View
from hearaid_ui.common.player import Player
from hearaid_ui.common.plots import Plot, Spectrogram
from hearaid_ui.common.theme import scaled
from hearaid_ui.common.widgets import clock
from hearaid_ui.recordings.project import OPENING, Project

_SETTLE_MS = 80
_SHORTEST_SECONDS = 0.1
_COLUMNS = 900
_MOST_COLUMNS = 1800
_TICK_PIXELS = 70
_STEPS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800)


def _time_steps(start: float, end: float, pixels: float) -> list[tuple[float, float]]:
    least = (end - start) * scaled(_TICK_PIXELS) / max(pixels, 1)
    return [(next((step for step in _STEPS if step >= least), 3600 * (least // 3600 + 1)), 0)]


def _times(seconds: list[float], scale: float, step: float) -> list[str]:
    if max(seconds, default=0) < 60:
        return [f"{round(time, 3):g} s" for time in seconds]
    return [clock(round(time, 2) // 1) + f"{round(time, 2) % 1:.2f}"[1:] * (step < 1) for time in seconds]


class Timeline(QObject):
    viewed = Signal(object)

    def __init__(self, project: Project, player: Player) -> None:
        super().__init__(project)
        self.project, self.player = project, player
        self.span = (0.0, 1.0)
        self._playheads: dict[Plot, Any] = {}
        self._syncing = False
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settle.timeout.connect(self._fetch)
        project.replaced.connect(self._reset)
        project.inputs_changed.connect(self.refresh)
        project.state.theme_changed.connect(self._restyle)
        player.moved.connect(self._move_playheads)

    def add(self, plot: Plot) -> None:
        line = self._playheads[plot] = pg.InfiniteLine(self.player.place)
        line.setZValue(20)
        plot.addItem(line, ignoreBounds=True)
        plot.getAxis("bottom").tickStrings = _times
        plot.getAxis("bottom").tickSpacing = _time_steps
        self._limit(plot)
        plot.sigXRangeChanged.connect(lambda _, span: self.show_span(*span))
        plot.scene().sigMouseClicked.connect(lambda event: self._clicked(plot, event))
        self._restyle()

    def show_span(self, start: float, end: float) -> None:
        if self._syncing or (start, end) == self.span:
            return
        self.span, self._syncing = (start, end), True
        for plot in self._playheads:
            plot.setXRange(start, end, padding=0)
        self._syncing = False
        self.refresh()

    def refresh(self) -> None:
        self._settle.start()

    def shutdown(self) -> None:
        self._settle.stop()
        self._settle.blockSignals(True)

    def _limit(self, plot: Plot) -> None:
        seconds, self._syncing = self.project.opened.seconds or 1.0, True
        plot.setLimits(xMin=0, xMax=seconds, minXRange=min(_SHORTEST_SECONDS, seconds))
        plot.setXRange(*self.span, padding=0)
        self._syncing = False

    def _reset(self) -> None:
        self.span = (0.0, self.project.opened.seconds or 1.0)
        for plot in self._playheads:
            self._limit(plot)
        self.refresh()

    def _fetch(self) -> None:
        before = self.project.before
        if before is None or self.project.opening:
            return
        shown = [plot for plot in self._playheads if isinstance(plot, TrackSpectrogram) and plot.isVisible()]
        clips = list(dict.fromkeys(plot.track.sound for plot in shown if plot.track))
        pixels = max((round(plot.width() * plot.devicePixelRatio()) for plot in shown), default=_COLUMNS)
        columns = min(max(pixels, _COLUMNS), _MOST_COLUMNS)
        self.project.reader.start(f"{OPENING}:look", before.sound, clips, self.span, columns, then=self.viewed.emit)

    def _clicked(self, plot: Plot, event: Any) -> None:
        box = plot.getViewBox()
        if event.button() == Qt.MouseButton.LeftButton and box.sceneBoundingRect().contains(event.scenePos()):
            self.player.seek(min(max(box.mapSceneToView(event.scenePos()).x(), 0.0), self.project.opened.seconds))

    def _move_playheads(self, seconds: float) -> None:
        for line in self._playheads.values():
            line.setValue(seconds)
        start, end = self.span
        # The view turns its page as the playhead leaves it, unless the user has scrolled elsewhere.
        if self.player.playing and end < seconds < end + 0.2:
            width = end - start
            start = min(end, self.project.opened.seconds - width)
            self.show_span(start, start + width)

    def _restyle(self) -> None:
        for plot, line in self._playheads.items():
            line.setPen(pg.mkPen("#ffffff" if isinstance(plot, Spectrogram) else plot.colour("text"), width=1))


class TrackSpectrogram(Spectrogram):
    """The spectrogram of one sound, on the recording's colour scale, redrawn in detail after each zoom."""

    def __init__(self, timeline: Timeline, name: str) -> None:
        super().__init__(timeline.project.state, name, zoom=True)
        self._timeline = timeline
        self.track: Track | None = None
        timeline.add(self)
        timeline.viewed.connect(self._draw)

    def show_track(self, track: Track | None, title: str, remark: str = "") -> None:
        self.set_title(title, remark)
        self.setAccessibleName(f"Spectrogram: {title} {remark}".strip())
        if track != self.track:
            self.track = track
            self.image.clear()
            self._timeline.refresh()

    def showEvent(self, event: Any) -> None:
        super().showEvent(event)
        self._timeline.refresh()

    def _draw(self, view: View) -> None:
        if self.track and self.track.sound in view.levels:
            self.show_levels(view.levels[self.track.sound], view.span, self._timeline.project.opened.scale)
