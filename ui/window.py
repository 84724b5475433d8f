"""The main window: the screens as tabs, and what reaches all of them."""

import pkgutil
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QByteArray, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QLineEdit, QMainWindow, QWidget

from hearaid_ui.common.jobs import Runner
from hearaid_ui.common.sound_bar import DialogBars, SoundBar
from hearaid_ui.common.state import AppState
from hearaid_ui.common.tabs import LazyTabs
from hearaid_ui.common.theme import style_sheet
from hearaid_ui.common.widgets import button, row
from hearaid_ui.keys import KeyRules, move_focus
from hearaid_ui.menus import Menus

SCREENS = {
    "Listen": "hearaid_ui.listen.screen:ListenScreen",
    "Recordings": "hearaid_ui.recordings.screen:RecordingsScreen",
    "Scene builder": "hearaid_ui.builder.screen:BuilderScreen",
    "Fitting": "hearaid_ui.fitting.screen:FittingScreen",
}
_FIRST_PAINT_MS = 300


class MainWindow(QMainWindow):
    def __init__(self, state: AppState, first: str | None = None) -> None:
        """It opens on `first`, or else where it was closed."""
        super().__init__()
        self.state = state
        self.setWindowTitle("hearaid")
        self._restyle()
        state.theme_changed.connect(self._restyle)
        self.setAcceptDrops(True)
        self.resize(1280, 720)
        if isinstance(geometry := state.remembered.value("window/geometry"), QByteArray):
            self.restoreGeometry(geometry)
        last = str(state.remembered.value("window/screen"))
        makers = {name: partial(self._make, maker) for name, maker in SCREENS.items()}
        self.tabs = LazyTabs("Screens", makers, first or (last if last in SCREENS else None))
        self.demo = button("Play the demo", self.play_demo, tip="Hear a crowd, then the same with hearaid (Ctrl+D).")
        self.demo.setProperty("role", "invitation")
        self.sound = SoundBar(state)
        corner = QWidget()
        corner.setLayout(row(self.sound, self.demo))
        corner.setContentsMargins(0, 0, 10, 4)
        self.tabs.setCornerWidget(corner)
        self.setCentralWidget(self.tabs)
        self.menus = Menus(self, state, self.tabs, list(SCREENS))
        self._keys = KeyRules(state, self)
        self.compiler = Runner(self, process=True)
        self._dialog_bars = DialogBars(state, self)
        self.tabs.currentChanged.connect(self._leave_text_field)
        state.screen_requested.connect(self.show_screen)
        state.open_requested.connect(lambda source: self.show_screen("Recordings").open(source))
        state.listen_requested.connect(lambda room: self.show_screen("Listen").listen_to(room))

    def start(self) -> None:
        """Call before showing. It makes the demo ready, and then compiles whatever that did not need."""
        # Once the window is up, building a screen would be felt as a stall.
        for name in SCREENS:
            self.screen_named(name)
        # The worker processes would otherwise compete with the first painting.
        QTimer.singleShot(_FIRST_PAINT_MS, self, self._begin)

    def screen_named(self, name: str) -> Any:
        return self.tabs.page(name)

    def show_screen(self, name: str) -> Any:
        return self.tabs.show_page(name)

    def play_demo(self) -> None:
        self.show_screen("Recordings").play_demo()

    def focusNextPrevChild(self, forwards: bool) -> bool:
        return move_focus(self.tabs, forwards)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _files(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        event.acceptProposedAction()
        self.show_screen("Recordings").drop(_files(event))

    def closeEvent(self, event: QCloseEvent) -> None:
        if not all(screen.may_close() for screen in self.tabs.built.values() if hasattr(screen, "may_close")):
            event.ignore()
            return
        self.state.remembered.setValue("window/geometry", self.saveGeometry())
        self.state.remembered.setValue("window/screen", self.tabs.current)
        self.state.remembered.sync()
        self.hide()
        self.compiler.abort()
        for screen in self.tabs.built.values():
            screen.shutdown()
        self.tabs.built.clear()
        super().closeEvent(event)

    def _leave_text_field(self) -> None:
        """Qt gives the focus to a screen's first control. In a text field, M would type and not mute."""
        if isinstance(self.focusWidget(), QLineEdit):
            self.tabs.tabBar().setFocus()

    def _restyle(self) -> None:
        self.setStyleSheet(style_sheet(self.state.theme))

    def _make(self, maker: str) -> QWidget:
        return pkgutil.resolve_name(maker)(self.state)

    def _begin(self) -> None:
        if self.isVisible():
            recordings = self.screen_named("Recordings")
            recordings.start()
            recordings.project.made.connect(self._compile)

    def _compile(self) -> None:
        self.screen_named("Recordings").project.made.disconnect(self._compile)
        self.compiler.start("hearaid.workbench.warming:compile_methods", last=True)


def _files(event: QDropEvent) -> list[Path]:
    return [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
