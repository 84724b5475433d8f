"""Plots that follow the theme and the keyboard."""

import html
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QFrame, QWidget

from hearaid.arrays import Array
from hearaid_ui.common.state import AppState
from hearaid_ui.common.theme import scaled
from hearaid_ui.common.widgets import label, row

AXIS_WIDTH = 48
COLOUR_MAP = "magma"
_DASHES = (Qt.PenStyle.SolidLine, Qt.PenStyle.DashLine, Qt.PenStyle.DotLine, Qt.PenStyle.DashDotLine)


class Plot(pg.PlotWidget):
    """With `zoom`, the wheel, a drag and the keys + - ← → Home move along the x axis."""

    def __init__(
        self, state: AppState, name: str, left: str = "", bottom: str = "", *, zoom: bool = False, title: bool = False
    ) -> None:
        super().__init__(enableMenu=False)
        self.state = state
        self._zoom = zoom
        self._labels = {"left": left, "bottom": bottom}
        self._title = (name if title else "", "")
        self._curves: dict[Any, tuple[int | str, float, int]] = {}
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus if zoom else Qt.FocusPolicy.NoFocus)
        if zoom:
            self.setAccessibleDescription("Plus and minus zoom, the arrow keys scroll, and Home shows everything.")
        self.setMouseEnabled(x=zoom, y=False)
        self.hideButtons()
        self.plotItem.layout.setContentsMargins(1, 4, scaled(10), 1)
        self.getAxis("left").setWidth(scaled(AXIS_WIDTH))
        self.getAxis("bottom").setHeight(scaled(20) + scaled(17) * bool(bottom))
        for side in self._labels:
            self.getAxis(side).enableAutoSIPrefix(False)
            self.getAxis(side).setStyle(maxTickLevel=1, tickLength=3)
        self._stale = False
        state.theme_changed.connect(self._follow_theme)
        Plot.restyle(self)

    def colour(self, which: int | str) -> str:
        """The theme's series colour with this number, or its colour with this name."""
        theme = self.state.theme
        return theme.series[which % len(theme.series)] if isinstance(which, int) else getattr(theme, which)

    def curve(self, colour: int | str = 0, name: str = "", width: float = 2, dash: int = 0, **options: Any) -> Any:
        """A curve to call `setData` on. A name puts it in the legend. `dash`, 0 to 3, sets it apart without colour."""
        if name and self.plotItem.legend is None:
            legend = self.addLegend(
                offset=(-4, 1), colCount=4, verSpacing=-6, labelTextSize=f"{self.font().pointSizeF():g}pt"
            )
            if self._title[0]:
                # Beside the title it hides none of the curves.
                legend.setParentItem(self.plotItem)
                legend.anchor((1, 0), (1, 0), (-6, -3))
            Plot.restyle(self)
        item = self.plot(name=html.escape(name) or None, connect="finite", antialias=width > 1, **options)
        self._curves[item] = (colour, width, dash)
        self._paint(item)
        return item

    def clear_curves(self) -> None:
        for item in self._curves:
            self.removeItem(item)
        self._curves.clear()

    def set_title(self, title: str, remark: str = "") -> None:
        self._title, theme = (title, remark), self.state.theme
        text = f'<b>{html.escape(title)}</b> &nbsp; <span style="color: {theme.muted}">{html.escape(remark)}</span>'
        self.setTitle(text, color=theme.text, justify="left", size=f"{self.font().pointSizeF():g}pt")
        self.plotItem.layout.setRowFixedHeight(0, self.fontMetrics().height() + 8)
        # A long title would otherwise widen the plot past its widget.
        self.plotItem.titleLabel.setMinimumWidth(1)

    def restyle(self) -> None:
        """Subclasses extend this to colour their own items, and call it at the end of `__init__`."""
        theme = self.state.theme
        self.setBackground(theme.panel)
        for side, text in self._labels.items():
            axis = self.getAxis(side)
            axis.setPen(theme.border)
            axis.setTextPen(theme.muted)
            if text:
                axis.setLabel(html.escape(text), color=theme.muted)
        if self._title[0]:
            self.set_title(*self._title)
        if (legend := self.plotItem.legend) is not None:
            legend.setLabelTextColor(theme.text)
            legend.setBrush(pg.mkBrush(theme.panel + ("00" if self._title[0] else "cc")))
            for _, text in legend.items:
                text.setText(text.text, color=theme.text)
        for item in self._curves:
            self._paint(item)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        if self._stale:
            self._follow_theme()

    def _follow_theme(self) -> None:
        """Most plots are on screens out of sight. They wait until they are shown."""
        self._stale = not self.isVisible()
        if not self._stale:
            self.restyle()

    def _paint(self, item: Any) -> None:
        colour, width, dash = self._curves[item]
        # Widths are in the screen's own pixels. One pixel stays one, since wider pens paint far more slowly.
        width *= self.devicePixelRatio() if width > 1 else 1
        item.setPen(pg.mkPen(self.colour(colour), width=width, style=_DASHES[dash % len(_DASHES)]))
        if item.opts["symbol"]:
            item.setSymbolPen(self.colour(colour))
            item.setSymbolBrush(self.colour(colour))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, (low, high) = Qt.Key, self.viewRange()[0]
        moves: dict[int, tuple[float, float]] = {
            key.Key_Plus: (0.25, -0.25),
            key.Key_Equal: (0.25, -0.25),
            key.Key_Minus: (-0.5, 0.5),
            key.Key_Left: (-0.2, -0.2),
            key.Key_Right: (0.2, 0.2),
            key.Key_Home: (-1e6, 1e6),
        }
        if self._zoom and (move := moves.get(event.key())):
            self.setXRange(low + move[0] * (high - low), high + move[1] * (high - low), padding=0)
        else:
            event.ignore()


class Spectrogram(Plot):
    """An image of levels in dB, with frequency in kHz upwards."""

    def __init__(
        self, state: AppState, name: str, bottom: str = "", *, zoom: bool = False, title: bool = True, left: str = "kHz"
    ) -> None:
        super().__init__(state, name, left, bottom, zoom=zoom, title=title)
        self.image = pg.ImageItem(axisOrder="row-major")
        self.image.setColorMap(pg.colormap.get(COLOUR_MAP))
        self.addItem(self.image)
        self.disableAutoRange()
        self.setYRange(0, 8, padding=0)

    def show_levels(
        self, levels: Array, span: tuple[float, float], scale: tuple[float, float], top_hz: float = 8000
    ) -> None:
        """`levels` is (bins, frames) and covers `span` seconds. `scale` is the dB at the two ends of the colours."""
        self.image.setImage(levels, levels=scale, autoLevels=False)
        self.image.setRect(QRectF(span[0], 0, span[1] - span[0], top_hz / 1000))
        self.setYRange(0, top_hz / 1000, padding=0)
        if not self._zoom:
            self.setXRange(*span, padding=0)


class ColourBar(QWidget):
    """The key to a spectrogram's colours."""

    def __init__(self) -> None:
        super().__init__()
        self.ends = label(role="muted"), label(role="muted")
        stops = zip(
            np.linspace(0, 1, 9), pg.colormap.get(COLOUR_MAP).getLookupTable(nPts=9, mode="qcolor"), strict=True
        )
        gradient = ", ".join(f"stop:{place} {colour.name()}" for place, colour in stops)
        strip = QFrame()
        strip.setFixedSize(110, 9)
        strip.setStyleSheet(f"background: qlineargradient(x1:0, x2:1, {gradient}); border-radius: 2px")
        self.setLayout(row(self.ends[0], strip, self.ends[1], spacing=6))

    def show_scale(self, scale: tuple[float, float]) -> None:
        self.ends[0].setText(f"{scale[0]:.0f}".replace("-", "−"))
        self.ends[1].setText(f"{scale[1]:.0f} dB".replace("-", "−"))
