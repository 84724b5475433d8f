"""A table of plain text that stays quick with many rows."""

from collections.abc import Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtWidgets import QAbstractItemView, QTableView

from hearaid_ui.common.theme import scaled
from hearaid_ui.common.widgets import named, tooltip

Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()


class _Cells(QAbstractTableModel):
    def __init__(self, table: "Table") -> None:
        super().__init__(table)
        self._table = table

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self._table.cells)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return len(self._table.titles)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.DisplayRole:
            return self._table.cells[index.row()][index.column()]
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(self._table.cells[index.row()][index.column()])
        return self._alignment(index.column()) if role == Qt.ItemDataRole.TextAlignmentRole else None

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal:
            return None
        if role == Qt.ItemDataRole.DisplayRole:
            return self._table.titles[section]
        if role == Qt.ItemDataRole.ToolTipRole:
            return tooltip(self._table.tips.get(section, ""))
        return self._alignment(section) if role == Qt.ItemDataRole.TextAlignmentRole else None

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        side = Qt.AlignmentFlag.AlignRight if self._table.numbers and column else Qt.AlignmentFlag.AlignLeft
        return side | Qt.AlignmentFlag.AlignVCenter


class Table(QTableView):
    """With `numbers`, all columns but the first are set to the right."""

    def __init__(self, name: str, numbers: bool = False) -> None:
        super().__init__()
        named(self, name)
        self.numbers = numbers
        self.titles: Sequence[str] = ()
        self.cells: list[list[str]] = []
        self.tips: dict[int, str] = {}
        self._cells = _Cells(self)
        self.setModel(self._cells)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setTabKeyNavigation(False)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().setHighlightSections(False)

    def fit_columns(self) -> None:
        """To their contents, with a gap that keeps neighbouring figures apart."""
        self.horizontalHeader().setResizeContentsPrecision(50)
        self.resizeColumnsToContents()
        for index in range(len(self.titles)):
            self.setColumnWidth(index, self.columnWidth(index) + scaled(16))

    def fill(self, titles: Sequence[str], cells: list[list[str]]) -> None:
        self._cells.beginResetModel()
        self.titles, self.cells = titles, cells
        self._cells.endResetModel()

    def set_row(self, row: int, cells: list[str]) -> None:
        self.cells[row] = cells
        self._cells.dataChanged.emit(self._cells.index(row, 0), self._cells.index(row, len(cells) - 1))
