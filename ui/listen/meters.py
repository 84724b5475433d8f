"""A level meter for each microphone."""

import time
from collections.abc import Sequence

from PySide6.QtCore import QRect, QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QWidget

from hearaid.array.layout import Layout, Microphone
from hearaid.live.runtime.views import QUIETEST_DB, Meters
from hearaid_ui.common.state import AppState

_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_TEXT_SECONDS = 0.18


class MeterBank(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self.microphones: Sequence[Microphone] = ()
        self.meters: Meters | None = None
        self._bars, self._written_at = QRect(), 0.0
        self.setAccessibleName("Microphone levels")
        state.theme_changed.connect(self.update)

    def show_layout(self, layout: Layout | None) -> None:
        self.microphones, self.meters = layout.microphones if layout else (), None
        self.setFixedHeight(len(self.microphones) * (self.fontMetrics().height() + 2))
        self.update()

    def show_levels(self, meters: Meters | None) -> None:
        """The bars move at once. The figures, which are slower to draw and to read, follow a few times a second."""
        self.meters = meters if meters and len(meters.levels) == len(self.microphones) else None
        if self.meters and time.monotonic() - self._written_at < _TEXT_SECONDS:
            self.update(self._bars)
        else:
            self._written_at = time.monotonic()
            self.update()

    def reading(self, channel: int) -> str:
        meters = self.meters
        if meters is None:
            return ""
        if meters.tapped == channel:
            return "tapped"
        if meters.clipping[channel]:
            return "CLIPS"
        level = meters.levels[channel]
        return "silent" if level <= QUIETEST_DB else f"{round(level)} dB".replace("-", "−")

    def describe(self) -> None:
        """For screen readers, which need not hear of every frame."""
        readings = (f"{each.name} {self.reading(channel)}" for channel, each in enumerate(self.microphones))
        self.setAccessibleDescription(", ".join(readings))

    def paintEvent(self, event: QPaintEvent) -> None:
        theme, metrics, painter = self._state.theme, self.fontMetrics(), QPainter(self)
        height, number = metrics.height() + 2, metrics.horizontalAdvance("16")
        name, value = metrics.horizontalAdvance("microphone 1") + 8, metrics.horizontalAdvance("−80 dB") + 10
        length = self.width() - number - name - value - 8
        self._bars = QRect(number + 8 + name, 0, length, self.height())
        bars_only = self._bars.contains(event.rect())
        levels = self.meters.levels.tolist() if self.meters else []
        tapped = self.meters.tapped if self.meters else None
        clipping = self.meters.clipping.tolist() if self.meters else []
        border, good, error = map(QColor, (theme.border, theme.good, theme.error))
        for channel, microphone in enumerate(self.microphones):
            top = channel * height
            if channel == tapped:
                tint = QColor(theme.accent)
                tint.setAlpha(60)
                painter.fillRect(QRectF(0, top, self.width(), height), tint)
            track = QRectF(number + 8 + name, top + 0.3 * height, length, 0.4 * height)
            painter.fillRect(track, border)
            if levels:
                track.setWidth(length * min(1 - levels[channel] / QUIETEST_DB, 1))
                painter.fillRect(track, error if clipping[channel] and channel != tapped else good)
            if bars_only:
                continue
            reading = self.reading(channel)
            painter.setPen(QColor(theme.muted))
            painter.drawText(QRectF(0, top, number, height), _RIGHT, str(channel + 1))
            painter.setPen(QColor({"tapped": theme.text, "CLIPS": theme.error}.get(reading, theme.muted)))
            painter.drawText(QRectF(0, top, self.width() - 2, height), _RIGHT, reading)
            painter.setPen(QColor(theme.text))
            text = metrics.elidedText(microphone.name, Qt.TextElideMode.ElideMiddle, name - 4)
            painter.drawText(QRectF(number + 8, top, name, height), _LEFT, text)
