"""A study's tables and its plot by condition."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QComboBox, QTabWidget, QWidget

from hearaid.study import tables
from hearaid.study.figures import chief_figures, curves_of
from hearaid.study.statistics import Means, Summary
from hearaid.workbench.table import COLUMNS, CONDITIONS, UNPROCESSED, Row, cells
from hearaid_ui.common.plots import Plot
from hearaid_ui.common.state import AppState
from hearaid_ui.common.tables import Table
from hearaid_ui.common.theme import scaled
from hearaid_ui.common.widgets import column, combo, label, named, row

_SYMBOLS = "ostd+x"
_EMPTY = "Add scenes, tick methods and press Run.\nThe means, the paired differences and a plot appear here."


class MeansPlot(Plot):
    def __init__(self, state: AppState) -> None:
        super().__init__(state, "Means", bottom=" ", title=True)
        self.bars: list[Any] = []
        self._shown: tuple[dict[Any, Means], str, str] | None = None

    def show_means(self, groups: dict[Any, Means], condition: str, figure: str) -> None:
        self._shown = groups, condition, figure
        self.clear_curves()
        for bar in self.bars:
            self.removeItem(bar)
        curves, ticks = curves_of(groups, figure)
        self.bars = [
            pg.ErrorBarItem(x=each.x, y=each.y, height=2 * each.half, pen=self.colour(each.place)) for each in curves
        ]
        for each, bar in zip(curves, self.bars, strict=True):
            self.addItem(bar)
            symbol = _SYMBOLS[each.place % len(_SYMBOLS)]
            self.curve(each.place, each.name, symbol=symbol, symbolSize=scaled(7)).setData(each.x, each.y)
        self.getAxis("bottom").setTicks([ticks])
        for side, text in (("left", COLUMNS[figure][0]), ("bottom", CONDITIONS.get(condition, ""))):
            self._labels[side] = text or " "
        Plot.restyle(self)
        self.autoRange(padding=0.12)

    def restyle(self) -> None:
        super().restyle()
        if self._shown:
            self.show_means(*self._shown)


class Findings(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self._summary = Summary({}, {}, {})
        self.means, self.differences = Table("Means", numbers=True), Table("Paired differences", numbers=True)
        self.each = Table("Each scene and method")
        self.tabs = named(QTabWidget(), "Tables")
        named(self.tabs.tabBar(), "Tables")
        for table in (self.means, self.differences, self.each):
            self.tabs.addTab(table, table.accessibleName())
        self.against = combo("Differences from", "The method that the paired differences are from.")
        self.figure, self.condition = combo("Plotted figure"), combo("Plotted condition")
        self.plot = MeansPlot(state)
        above = row(
            label("Each cell is a mean ± half its 95% interval.", "muted"), None, label("Against"), self.against
        )
        below = row(label("Plot"), self.figure, label("by"), self.condition, None)
        self._found, self._empty = QWidget(), label(_EMPTY, "muted", wrap=True)
        self._empty.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._found.setLayout(layout := column(above, self.tabs, below, self.plot))
        self.setLayout(column(self._empty, self._found))
        self._found.hide()
        layout.setStretch(1, 2)
        layout.setStretch(3, 3)
        self.against.setMinimumContentsLength(20)
        self.against.currentIndexChanged.connect(self._show_differences)
        self.against.activated.connect(lambda: self.tabs.setCurrentWidget(self.differences))
        for box in (self.figure, self.condition):
            box.setMinimumContentsLength(14)
            box.currentIndexChanged.connect(self._show_plot)

    def show_study(self, rows: list[Row], summary: Summary) -> None:
        self.rows, self._summary = rows, summary
        self._empty.hide()
        self._found.show()
        scenes = ["Scene", *(" ".join([each.scene, each.conditions.get("listener", "")]).strip() for each in rows)]
        _fill(self.each, [[scene, *line] for scene, line in zip(scenes, cells(rows), strict=True)])
        _fill(self.means, tables.mean_cells(summary.means))
        _offer(self.against, {name: name for name in sorted(summary.means, key=lambda name: name == UNPROCESSED)})
        _offer(self.figure, {key: COLUMNS[key][0] for key in chief_figures(summary.means, every=True)})
        _offer(self.condition, {key: CONDITIONS[key] for key in summary.by_condition} | {"": "Method alone"})
        self._show_differences()
        self._show_plot()

    def exported_tables(self) -> list[tables.Table]:
        against = self.against.currentData()
        parts = (
            (tables.MEANS, self._summary.means),
            (tables.against_caption(against), self._summary.differences[against]),
        )
        return [(caption, tables.mean_cells(means)) for caption, means in parts if means]

    def plotted(self) -> tuple[dict[Any, Means], str, str]:
        condition = self.condition.currentData()
        return (
            self._summary.by_condition.get(condition, {"": self._summary.means}),
            condition,
            self.figure.currentData(),
        )

    def _show_differences(self) -> None:
        _fill(self.differences, tables.mean_cells(self._summary.differences.get(self.against.currentData(), {})))

    def _show_plot(self) -> None:
        self.plot.setVisible(bool(self.figure.count()))
        if self.figure.count():
            self.plot.show_means(*self.plotted())


def _fill(table: Table, lines: list[list[str]]) -> None:
    meanings = {title: meaning for title, _, meaning in COLUMNS.values()}
    table.tips = {index: meanings.get(title, "") for index, title in enumerate(lines[0])}
    table.fill(lines[0], lines[1:])
    table.fit_columns()


def _offer(box: QComboBox, titles: dict[str, str]) -> None:
    """The choice stays if it is still offered."""
    with QSignalBlocker(box):
        chosen = box.currentData()
        box.clear()
        for key, title in titles.items():
            box.addItem(title, key)
        box.setCurrentIndex(max(box.findData(chosen), 0) if chosen else 0)
