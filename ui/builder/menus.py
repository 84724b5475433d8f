"""Buttons that open a menu, and name the file that was chosen in it."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtWidgets import QMenu, QPushButton

from hearaid_ui.common.widgets import button

Entries = list[tuple[str, Callable[[], object]]]


def menu_button(text: str, tip: str, entries: Entries) -> QPushButton:
    widget = button(text, tip=tip)
    widget.setMenu(filled(QMenu(widget), entries))
    return widget


def filled(menu: QMenu, entries: Entries) -> QMenu:
    for title, action in entries:
        menu.addAction(title.replace("&", "&&")).triggered.connect(lambda _, action=action: action())
    return menu


def short_name(files: Sequence[Path | None], otherwise: str) -> str:
    """That of the first file."""
    name = next((file.name for file in files if file), otherwise)
    return (name if len(name) <= 18 else f"{name[:9]}…{name[-8:]}").replace("&", "&&")
