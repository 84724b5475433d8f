"""Mute and the sign that there is sound, on every screen and in every dialog."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QApplication, QDialog, QGridLayout, QWidget

from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import button, label, row, set_role


class SoundBar(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state = state
        self.sign = label()
        self.mute = button("Mute", role="danger", tip="Silence at once. Ctrl+M works everywhere.")
        self.mute.setCheckable(True)
        self.mute.setAutoDefault(False)
        self.mute.clicked.connect(state.set_muted)
        self.setLayout(row(None, self.sign, self.mute))
        state.muted_changed.connect(self._show)
        state.sounding_changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        muted, sounding = self._state.muted, self._state.sounding
        self.mute.setChecked(muted)
        self.sign.setText("Muted" if muted else f"● {sounding}" if sounding else "No sound")
        set_role(self.sign, "error" if muted else "good" if sounding else "muted")


class DialogBars(QObject):
    """Puts a bar at the top of each dialog of `window`, Qt's own too, since a dialog blocks the window's."""

    def __init__(self, state: AppState, window: QWidget) -> None:
        super().__init__(window)
        self._state = state
        app = QApplication.instance()
        assert isinstance(app, QApplication)
        app.focusChanged.connect(self._furnish)
        state.sounding_changed.connect(self._choose_dialogs)

    def _choose_dialogs(self) -> None:
        """The system's own dialogs take neither a bar nor our keys."""
        QApplication.setAttribute(Qt.ApplicationAttribute.AA_DontUseNativeDialogs, bool(self._state.sounding))

    def _furnish(self, _: QWidget | None, focus: QWidget | None) -> None:
        dialog = focus.window() if focus else None
        if not isinstance(dialog, QDialog) or dialog not in self.parent().findChildren(QDialog):  # type: ignore[union-attr]
            return
        if (layout := dialog.layout()) and not layout.menuBar():
            bar = SoundBar(self._state)
            bar.setContentsMargins(10, 8, 10, 0)
            layout.setMenuBar(bar)
            bar.show()
            if isinstance(layout, QGridLayout):
                # A message box is only as wide as its grid, which does not count the bar.
                layout.setColumnMinimumWidth(layout.columnCount() - 1, bar.sizeHint().width())
