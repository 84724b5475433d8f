"""The audiogram as a chart and as a table of numbers, kept in step."""

from typing import Any

import numpy as np
from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtWidgets import QHeaderView, QStyledItemDelegate, QTableWidget, QTableWidgetItem, QWidget

from hearaid.fitting.audiogram import EARS, MOST_FREQUENCIES, NO_LOSS, THRESHOLD_RANGE, USUAL_HZ, Audiogram
from hearaid_ui.common.form import Number
from hearaid_ui.common.state import AppState
from hearaid_ui.common.theme import scaled
from hearaid_ui.common.widgets import column, label, named
from hearaid_ui.fitting.charts import STEP_DB, AudiogramChart, hertz_text

_HELP = "Drag a symbol or type a number. On the chart, ← → choose a frequency, L and R an ear, and ↑ ↓ move it."
_NO_RESPONSE = Qt.ItemDataRole.UserRole


class _Threshold(QStyledItemDelegate):
    def initStyleOption(self, option: Any, index: Any) -> None:
        super().initStyleOption(option, index)
        if index.data(_NO_RESPONSE):
            option.text = "NR"

    def createEditor(self, parent: QWidget, *_: Any) -> QWidget:
        editor = named(Number(*THRESHOLD_RANGE, whole=False), "Threshold in dB HL")
        editor.setParent(parent)
        editor.setButtonSymbols(Number.ButtonSymbols.NoButtons)
        editor.setStepType(Number.StepType.DefaultStepType)
        editor.setSingleStep(STEP_DB)
        return editor


class AudiogramEditor(QWidget):
    edited = Signal(object)

    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.chart = AudiogramChart(state)
        self.table = table = named(QTableWidget(2, 0), "Thresholds in dB HL", "Numbers in italics are interpolated.")
        # Clinical forms put the right ear first.
        table.setVerticalHeaderLabels(["Right", "Left"])
        table.setItemDelegate(_Threshold(table))
        table.setTabKeyNavigation(False)
        table.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        table.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        table.horizontalHeader().setMinimumSectionSize(scaled(34))
        table.horizontalHeader().setStyleSheet("QHeaderView::section { padding: 4px 0; }")
        table.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        table.setFixedHeight(6 * self.fontMetrics().height())
        self.setLayout(column(self.chart, table, label(_HELP, "muted", wrap=True), spacing=6))
        table.itemChanged.connect(lambda item: self._move(1 - item.row(), item.column(), float(item.data(0))))
        table.currentCellChanged.connect(lambda row, index, *_: None if row < 0 else self.chart.choose(1 - row, index))
        self.chart.chosen.connect(lambda ear, index: table.setCurrentCell(1 - ear, index))
        self.chart.moved.connect(self._move)
        self.show_audiogram(NO_LOSS)

    def show_audiogram(self, audiogram: Audiogram) -> None:
        self.audiogram, table = audiogram, self.table
        frequencies = np.union1d(audiogram.frequencies, USUAL_HZ)
        self._frequencies = frequencies if len(frequencies) <= MOST_FREQUENCIES else np.array(audiogram.frequencies)
        with QSignalBlocker(table):
            table.setColumnCount(len(self._frequencies))
            table.setHorizontalHeaderLabels([hertz_text(frequency) for frequency in self._frequencies])
            for (ear, index), level in np.ndenumerate(audiogram.at(self._frequencies)):
                if (item := table.item(1 - ear, index)) is None:
                    table.setItem(1 - ear, index, item := QTableWidgetItem())
                item.setData(Qt.ItemDataRole.EditRole, round(float(level), 1))
                item.setData(_NO_RESPONSE, EARS[ear] == audiogram.no_response)
                item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
                font = item.font()
                font.setItalic(self._frequencies[index] not in audiogram.frequencies)
                item.setFont(font)
        self.chart.show_audiogram(audiogram, self._frequencies)

    def _move(self, ear: int, index: int, level: float) -> None:
        self.show_audiogram(self.audiogram.with_threshold(ear, float(self._frequencies[index]), level))
        self.edited.emit(self.audiogram)
