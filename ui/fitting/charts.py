"""The audiogram chart and the gain plots, on one frequency axis."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainterPath

from hearaid.arrays import Array
from hearaid.fitting.audiogram import EARS, Audiogram
from hearaid_ui.common.plots import Plot
from hearaid_ui.common.state import AppState
from hearaid_ui.common.theme import scaled

STEP_DB = 5
SPEECH_LEVELS = (50, 65, 80)
_OCTAVES = (125, 250, 500, 1000, 2000, 4000, 8000, 16000)


def hertz_text(frequency: float) -> str:
    return f"{frequency / 1000:g}k" if frequency >= 1000 else f"{frequency:g}"


def _cross() -> QPainterPath:
    path = QPainterPath()
    for side in (-0.5, 0.5):
        path.moveTo(side, -0.5)
        path.lineTo(-side, 0.5)
    return path


class _FrequencyPlot(Plot):
    def __init__(self, state: AppState, name: str, left: str) -> None:
        super().__init__(state, name, left, "Frequency (Hz)")
        self.plotItem.layout.setContentsMargins(1, 4, 10, 6)
        self.getAxis("bottom").setTicks([[(np.log2(octave), hertz_text(octave)) for octave in _OCTAVES]])
        self.showGrid(x=True, y=True, alpha=0.45)
        self.disableAutoRange()


class AudiogramChart(_FrequencyPlot):
    """The clinical chart: loss downwards, the right ear in red circles and the left in blue crosses."""

    chosen = Signal(int, int)
    """An ear and the index of a frequency."""
    moved = Signal(int, int, float)
    """The same, and the new threshold."""

    def __init__(self, state: AppState) -> None:
        super().__init__(state, "Audiogram chart", "Hearing level (dB HL)")
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.invertY(True)
        self.getAxis("left").setTicks([[(level, str(level)) for level in range(-10, 131, 10)]])
        self.ear, self.column = 1, 0
        self._frequencies, self._levels = np.ones(1), np.zeros((2, 1))
        self._dragging = False
        self.lines = [
            self.curve("left", "Left", 1.5, dash=1, symbol=_cross(), symbolSize=scaled(10)),
            self.curve("right", "Right", 1.5, symbol="o", symbolSize=scaled(13)),
        ]
        self.plotItem.legend.setOffset((4, -4))
        self._marker = pg.ScatterPlotItem(symbol="s", size=scaled(23), brush=None)
        self.addItem(self._marker)
        self.restyle()

    def restyle(self) -> None:
        super().restyle()
        for ear, line in zip(EARS, self.lines, strict=True):
            line.setSymbolPen(pg.mkPen(self.colour(ear), width=2))
            line.setSymbolBrush(pg.mkBrush(None))
        self._marker.setPen(pg.mkPen(self.colour("muted")))

    def show_only(self) -> None:
        """For a result that cannot be edited here."""
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._marker.hide()
        self.getAxis("left").setTicks([[(level, str(level)) for level in range(0, 121, 20)]])

    def show_audiogram(self, audiogram: Audiogram, frequencies: Array) -> None:
        """`frequencies` are those that can be edited. Only the audiogram's own get a symbol."""
        self._frequencies, self._levels = frequencies, audiogram.at(frequencies)
        for ear, line in zip(EARS, self.lines, strict=True):
            levels = np.array(() if ear == audiogram.no_response else getattr(audiogram, ear))
            line.setData(np.log2(audiogram.frequencies[: len(levels)]), levels)
        self.setXRange(np.log2(min(frequencies[0], 125)) - 0.2, np.log2(frequencies[-1]) + 0.3, padding=0)
        self.setYRange(min(self._levels.min(), -10) - 4, max(self._levels.max(), 120) + 4, padding=0)
        self.choose(self.ear, self.column)

    def choose(self, ear: int, column: int) -> None:
        self.ear, self.column = ear, min(max(column, 0), len(self._frequencies) - 1)
        frequency, level = self._frequencies[self.column], self._levels[ear, self.column]
        self._marker.setData([np.log2(frequency)], [level])
        self.setAccessibleDescription(f"{EARS[ear].capitalize()} ear, {frequency:g} Hz, {level:g} dB HL.")
        self.chosen.emit(ear, self.column)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, pressed = Qt.Key, event.key()
        if pressed in (key.Key_Left, key.Key_Right):
            self.choose(self.ear, self.column + (1 if pressed == key.Key_Right else -1))
        elif pressed in (key.Key_Up, key.Key_Down):
            step = STEP_DB if pressed == key.Key_Down else -STEP_DB
            self.moved.emit(self.ear, self.column, self._levels[self.ear, self.column] + step)
        elif pressed in (key.Key_L, key.Key_R):
            self.choose(int(pressed == key.Key_R), self.column)
        else:
            event.ignore()

    def _place(self, event: QMouseEvent) -> Any:
        return self.plotItem.vb.mapSceneToView(self.mapToScene(event.position().toPoint()))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        """Takes hold of a symbol. A click beside them changes nothing, since the fitting may be playing."""
        place = self._place(event)
        column = int(np.abs(np.log2(self._frequencies) - place.x()).argmin())
        distances = np.abs(self._levels[:, column] - place.y())
        self._dragging = distances.min() <= STEP_DB and event.button() == Qt.MouseButton.LeftButton
        nearer = self._dragging and distances[1 - self.ear] < distances[self.ear]
        self.choose(1 - self.ear if nearer else self.ear, column)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        level = STEP_DB * round(self._place(event).y() / STEP_DB)
        # A question that opens during a drag takes the button's release.
        self._dragging &= bool(event.buttons() & Qt.MouseButton.LeftButton)
        if self._dragging and level != self._levels[self.ear, self.column]:
            self.moved.emit(self.ear, self.column, level)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._dragging = False


class GainPlot(_FrequencyPlot):
    """One ear's gain for soft, normal and loud speech."""

    def __init__(self, state: AppState, ear: str) -> None:
        super().__init__(state, f"{ear.capitalize()} ear: gain for speech", "Gain (dB)")
        self.lines = [
            self.curve(ear, f"{level} dB", 2.5 if level == 65 else 1.5, dash)
            for level, dash in zip(SPEECH_LEVELS, (1, 0, 2), strict=True)
        ]
        self.target = self.curve("muted", "NAL-RP", 1, dash=3)

    def show_gains(self, frequencies: Array, gains: Array, target: Array, span: tuple[float, float]) -> None:
        for line, gain in zip([*self.lines, self.target], [*gains, target], strict=True):
            line.setData(np.log2(frequencies), gain)
        self.setXRange(np.log2(frequencies[0]) - 0.2, np.log2(frequencies[-1]) + 0.2, padding=0)
        self.setYRange(*span, padding=0)
        middle = np.abs(frequencies - 2000).argmin()
        words = (f"{gain[middle]:.0f} dB at {level} dB SPL" for gain, level in zip(gains, SPEECH_LEVELS, strict=True))
        self.setAccessibleDescription(f"At 2 kHz: {', '.join(words)}.")
