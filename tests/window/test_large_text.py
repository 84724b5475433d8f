"""With text at 200%, nothing is cut off on a full-HD screen."""

import pytest
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QApplication, QPushButton, QScrollArea

from hearaid_ui.common.state import AppState
from hearaid_ui.window import SCREENS, MainWindow


@pytest.fixture(scope="module")
def large(qapp):
    usual, font = qapp.font(), QFont(qapp.font())
    font.setPointSizeF(2 * usual.pointSizeF())
    qapp.setFont(font)
    window = MainWindow(AppState())
    window.resize(1920, 1000)
    window.show()
    yield window
    window.close()
    window.deleteLater()
    qapp.setFont(usual)


@pytest.mark.parametrize("name", ["guide", "home", "tuning", *SCREENS])
def test_no_column_or_button_is_cut_off(large, name):
    if name in SCREENS:
        large.show_screen(name)
    else:
        large.show_simple().show_page(getattr(large.simple, name))
    for _ in range(3):
        QApplication.processEvents()
    assert large.size().toTuple() == (1920, 1000)
    for area in filter(QScrollArea.isVisible, large.findChildren(QScrollArea)):
        assert area.widget().width() <= area.viewport().width()
    buttons = filter(QPushButton.isVisible, large.findChildren(QPushButton))
    assert [each.text() for each in buttons if each.width() < each.sizeHint().width()] == []
