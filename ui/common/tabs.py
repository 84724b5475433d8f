"""Tabs whose pages are made when they are first needed."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QTabWidget, QWidget

from hearaid_ui.common.widgets import column, named


class LazyTabs(QTabWidget):
    requested = Signal()
    """A page is about to be shown by name."""

    def __init__(self, name: str, makers: Mapping[str, Callable[[], QWidget]], first: str | None = None) -> None:
        super().__init__()
        named(self, name)
        named(self.tabBar(), name)
        self.built: dict[str, Any] = {}
        self._makers, self._names = makers, list(makers)
        self._holders = {title: column() for title in makers}
        for title, layout in self._holders.items():
            holder = QWidget()
            holder.setLayout(layout)
            self.addTab(holder, title)
        self.show_page(first or self._names[0])
        self.currentChanged.connect(lambda: self.page(self.current))

    @property
    def current(self) -> str:
        return self._names[self.currentIndex()]

    def page(self, title: str) -> Any:
        if title not in self.built:
            self.built[title] = self._makers[title]()
            self._holders[title].addWidget(self.built[title])
        return self.built[title]

    def show_page(self, title: str) -> Any:
        self.requested.emit()
        self.setCurrentIndex(self._names.index(title))
        return self.page(title)
