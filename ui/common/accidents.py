"""Keeps a wheel, a swipe or a stray key from changing a control, since so many of them change what is heard."""

from functools import cache

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QInputDevice, QKeyEvent, QMouseEvent
from PySide6.QtWidgets import QAbstractSpinBox, QComboBox, QSlider, QWidget

HARMLESS = "harmless"
"""A property for a control that changes no level, and so keeps all its keys and can be dragged by a finger."""
_Key = Qt.Key
_ARROWS = (_Key.Key_Up, _Key.Key_Down, _Key.Key_Left, _Key.Key_Right)
_LEAPS = (_Key.Key_PageUp, _Key.Key_PageDown, _Key.Key_Home, _Key.Key_End)


def guard(widget: QWidget) -> None:
    if isinstance(widget, QSlider | QAbstractSpinBox | QComboBox):
        # The wheel gives none of them the focus, and a slider takes the keys only after Tab.
        widget.setFocusPolicy(Qt.FocusPolicy.TabFocus if isinstance(widget, QSlider) else Qt.FocusPolicy.StrongFocus)
        widget.installEventFilter(_filter())


class _Filter(QObject):
    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Wheel or (_stray(watched, event) and not watched.property(HARMLESS)):
            # It goes on to the parent, so that a page still scrolls.
            event.ignore()
            return True
        return False


@cache
def _filter() -> _Filter:
    return _Filter()


def _stray(control: QObject, event: QEvent) -> bool:
    if isinstance(event, QMouseEvent):
        finger = event.deviceType() == QInputDevice.DeviceType.TouchScreen
        return isinstance(control, QSlider) and finger and event.type() == QEvent.Type.MouseMove
    if not isinstance(event, QKeyEvent) or event.type() != QEvent.Type.KeyPress:
        return False
    key, held = event.key(), event.isAutoRepeat()
    if isinstance(control, QComboBox):
        # A choice is made in the open list, which Space, F4 and Alt+Down drop.
        opens = key == _Key.Key_Space or (event.modifiers() & Qt.KeyboardModifier.AltModifier and key in _ARROWS)
        return not opens and (key in (*_ARROWS, *_LEAPS) or bool(event.text().strip()))
    if isinstance(control, QSlider):
        return key in _LEAPS or (held and key in _ARROWS)
    return key in _LEAPS[:2] or (held and key in _ARROWS[:2])
