"""Widgets of the simple view."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QSize, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QBoxLayout, QGridLayout, QLabel, QPushButton, QWidget

from hearaid_ui.common.widgets import button, label, row, set_role


def big_button(text: str, action: Callable[[], object] | None = None, role: str = "primary") -> QPushButton:
    widget = button(text, action, role)
    widget.setProperty("big", True)
    return widget


def say(line: QLabel, text: str, role: str = "") -> None:
    line.setText(text)
    set_role(line, role)
    line.setVisible(bool(text))


def paragraph(text: str = "", role: str = "") -> QLabel:
    return label(text, role, wrap=True)


def signed_db(decibels: float) -> str:
    return f"{decibels:+g} dB".replace("-", "−") if decibels else "0 dB"


class Choices(QWidget):
    """Buttons of which one at most is down."""

    chosen = Signal(int)

    def __init__(self, titles: Sequence[str], columns: int) -> None:
        super().__init__()
        self.buttons: list[QPushButton] = []
        self._columns, self._grid = columns, QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self.offer(titles)

    def offer(self, titles: Sequence[str]) -> None:
        for each in self.buttons:
            each.hide()
            each.deleteLater()
        self.buttons = [button(title.replace("&", "&&")) for title in titles]
        for index, each in enumerate(self.buttons):
            each.setCheckable(True)
            each.clicked.connect(lambda _, index=index: self._choose(index))
            self._grid.addWidget(each, *divmod(index, self._columns))

    def show_choice(self, chosen: int | None) -> None:
        for index, each in enumerate(self.buttons):
            each.setChecked(index == chosen)

    def _choose(self, index: int) -> None:
        self.show_choice(index)
        self.chosen.emit(index)


class Reflow(QWidget):
    """Widgets side by side, or one above the other where large text leaves no room for that."""

    def __init__(self, *widgets: QWidget, spacing: int = 12) -> None:
        super().__init__()
        self._widgets, self._box = widgets, row(*widgets, spacing=spacing)
        self._box.setSizeConstraint(QBoxLayout.SizeConstraint.SetNoConstraint)
        self.setLayout(self._box)

    def minimumSizeHint(self) -> QSize:
        return QSize(max(self._widths()), super().minimumSizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        fits = len(self._widgets) * (max(self._widths()) + self._box.spacing()) <= self.width()
        self._box.setDirection(QBoxLayout.Direction.LeftToRight if fits else QBoxLayout.Direction.TopToBottom)
        for index in range(len(self._widgets)):
            self._box.setStretch(index, int(fits))

    def _widths(self) -> list[int]:
        return [widget.minimumSizeHint().width() for widget in self._widgets if not widget.isHidden()]
