"""A spectrogram that scrolls. Only its new columns are coloured."""

from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage, QPainter

from hearaid.arrays import RATE, Array
from hearaid.live.runtime.views import SPECTROGRAM_SECONDS
from hearaid_ui.common.plots import COLOUR_MAP, Plot
from hearaid_ui.common.state import AppState

_AREA = QRectF(-SPECTROGRAM_SECONDS, 0, SPECTROGRAM_SECONDS, RATE / 2000)


class _Image(pg.GraphicsObject):
    def __init__(self) -> None:
        super().__init__()
        colours = pg.colormap.get(COLOUR_MAP).getLookupTable(nPts=256, mode="qcolor")
        self._colours = np.array([colour.rgb() for colour in colours], np.uint32)
        self.image: Array = np.zeros((0, 0))
        """The levels that are shown."""

    def show_levels(self, levels: Array, count: int, scale: tuple[float, float]) -> None:
        if levels is not self.image:
            self.image, self._pixels = levels, np.zeros(levels.shape, np.uint32)
            self._picture = QImage(self._pixels.data, levels.shape[1], len(levels), QImage.Format.Format_RGB32)
            self._count, self._scale = count, (0.0, 0.0)
        new = min(count - self._count, levels.shape[1]) if scale == self._scale else levels.shape[1]
        self._count, self._scale = count, scale
        if new:
            shades = (levels[:, -new:] - scale[0]) * (255 / (scale[1] - scale[0]))
            self._pixels[:, :-new] = self._pixels[:, new:]
            self._pixels[:, -new:] = self._colours[np.fmin(np.fmax(shades, 0), 255).astype(np.uint8)]
            self.update()

    def boundingRect(self) -> QRectF:
        return _AREA

    def paint(self, painter: QPainter, *_: Any) -> None:
        painter.drawImage(_AREA, self._picture)


class ScrollingSpectrogram(Plot):
    def __init__(self, state: AppState, name: str, bottom: str = "") -> None:
        super().__init__(state, name, "kHz", bottom, title=True)
        self.image = _Image()
        self.blank()
        self.addItem(self.image)
        self.setRange(_AREA, padding=0)

    def blank(self) -> None:
        self.show_levels(np.zeros((1, 1), np.float32), 0, (0, 1))

    def show_levels(self, levels: Array, count: int, scale: tuple[float, float]) -> None:
        """`levels` is (bins, frames), the last of `count` frames so far. `scale` is the dB at the colours' two ends."""
        self.image.show_levels(levels, count, scale)
