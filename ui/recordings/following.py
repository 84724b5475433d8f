"""Whom `auto` followed: the head from above at the playhead, the direction over time, and the talker's share."""

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QShowEvent
from PySide6.QtWidgets import QWidget

from hearaid.array.steering import DEGREES, STEP
from hearaid.workbench.results import Insight
from hearaid_ui.common.plots import Plot, Spectrogram
from hearaid_ui.common.who import WhoIsHeard
from hearaid_ui.common.widgets import column, label, row
from hearaid_ui.recordings.timeline import Timeline

_TICKS = [(-180, "Back"), (-90, "Left"), (0, "Ahead"), (90, "Right"), (180, "Back")]
_KEY = "Filled voices are heard, and hollow ones turned down. Click one to favour it, or right-click to shut it out."
_LEAP = 25
"""Degrees from one frame to the next. It is another talker, so no line joins the two."""


class DirectionPlot(Plot):
    def __init__(self, timeline: Timeline) -> None:
        super().__init__(timeline.project.state, "Direction over time", zoom=True)
        self.set_title("Direction", "the line is the partner; shading is every voice found")
        self.voices = pg.ImageItem(axisOrder="row-major")
        self.addItem(self.voices)
        self.followed = self.curve("accent")
        self.getAxis("left").setTicks([_TICKS])
        self.disableAutoRange()
        self.setYRange(-180, 180, padding=0.06)
        timeline.add(self)
        self.restyle()

    def restyle(self) -> None:
        super().restyle()
        ink = QColor(self.colour("muted"))
        self.voices.setLookupTable(np.array([(ink.red(), ink.green(), ink.blue(), 3 * i) for i in range(64)], np.uint8))


class Following(QWidget):
    def __init__(self, timeline: Timeline) -> None:
        super().__init__()
        self._project, self._player, state = timeline.project, timeline.player, timeline.project.state
        self._insight = Insight()
        self.who, self.direction = WhoIsHeard(state), DirectionPlot(timeline)
        self.stale = label("Press Process to hear this choice.", "caution", wrap=True)
        self.who.body.insertWidget(2, self.stale)
        self.who.body.insertWidget(0, label("Who is heard", "heading"))
        self.who.body.insertWidget(1, label(_KEY, "muted", wrap=True))
        self.share = Spectrogram(state, "The talker's share", zoom=True, left="")
        self.share.set_title("The talker's share", "bright is kept, and dark is turned down")
        self.share.getAxis("left").setTicks([[(0.1, "Low"), (0.9, "High")]])
        timeline.add(self.share)
        self.unplaced = label("With a microphone at each ear, the voices' directions are shown too.", "muted")
        self.unplaced.setContentsMargins(12, 2, 0, 2)
        plots = column(self.direction, self.share, self.unplaced, spacing=0)
        plots.setStretch(0, 1)
        plots.setStretch(1, 1)
        self.setLayout(row(column(self.who, margin=8), plots, spacing=0))
        self._player.moved.connect(self._move)
        state.settings_changed.connect(self._compare)

    def show_insight(self, insight: Insight) -> None:
        self._insight = insight
        if insight.share is not None:
            self.share.show_levels(insight.share, (0, self._project.opened.seconds), (0, 1), 1000)
        self.who.setVisible(insight.history is not None)
        self.direction.setVisible(insight.history is not None)
        self.unplaced.setVisible(insight.history is None)
        if (history := insight.history) is None:
            return
        degrees, talking = history.direction
        shown = (talking > 0.5) & (np.abs(np.diff(degrees, prepend=degrees[0])) < _LEAP)
        times = (np.arange(len(degrees)) + 0.5) * history.seconds / len(degrees)
        self.direction.followed.setData(times, np.where(shown, degrees, np.nan))
        self.direction.voices.setImage(history.activity, levels=(0, 0.5), autoLevels=False)
        self.direction.voices.setRect(QRectF(0, DEGREES[0] - STEP / 2, history.seconds, 360))
        self._move()
        self._compare()

    def showEvent(self, event: QShowEvent) -> None:
        self._move()

    def _move(self) -> None:
        if (history := self._insight.history) and self.isVisible():
            self.who.head.show_picture(history.at(self._player.place))

    def _compare(self) -> None:
        now = self._project.state.settings
        used = result.saved.settings if (result := self._project.result) else now
        self.stale.setVisible((used.direction, used.talkers) != (now.direction, now.talkers))
