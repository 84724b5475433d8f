"""The simple view: the guided start, listening and tuning, in large type. It works the Listen screen's stream."""

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QHideEvent, QKeyEvent, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from hearaid_ui.common.sound_bar import SoundBar
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import Banner, Kind, button, column, row, scrolling
from hearaid_ui.listen.screen import ListenScreen
from hearaid_ui.wearer.guide import Guide
from hearaid_ui.wearer.home import Home
from hearaid_ui.wearer.parts import paragraph
from hearaid_ui.wearer.people import ProfileButton
from hearaid_ui.wearer.tuning import Tuning

_TICK_MS = 25
_WIDEST_LETTERS = 160
"""Of the system's text. Wider lines would be hard to read."""


class SimpleView(QWidget):
    def __init__(self, state: AppState, listen: ListenScreen) -> None:
        super().__init__()
        self._state, self._listen = state, listen
        self.people, self.sound, self.banner = ProfileButton(state, listen.plots.forget), SoundBar(state), Banner()
        self.demo = button("Play the demo", role="invitation", tip="Hear a crowd, then the same with hearaid (Ctrl+D).")
        self.researcher = button("Researcher's view", tip="Every setting, plots, recordings and audiograms (Ctrl+1).")
        self.home, self.guide, self.tuning = Home(state, listen), Guide(state, listen), Tuning(state, listen)
        self._pages = self.home, self.guide, self.tuning
        self.page: Home | Guide | Tuning = self.home
        self._scroll = scrolling(column(*self._pages))
        self._large = QWidget()
        self._large.setProperty("large", True)
        self._large.setLayout(column(self.banner, self._scroll, self.home.buttons, self.guide.buttons))
        notice = paragraph("A research prototype, not a medical device. It gives no diagnosis.", "muted")
        top = row(self.people, None, self.sound, self.demo, self.researcher)
        self.setLayout(column(top, self._large, notice, margin=12))
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._tick)
        self.home.set_up.clicked.connect(lambda: self.show_page(self.guide))
        self.home.tune.clicked.connect(lambda: self.show_page(self.tuning))
        for back in (self.guide.finished, self.tuning.done.clicked):
            back.connect(lambda: self.show_page(self.home))
        listen.said.connect(self._say)
        state.profile_not_kept.connect(self.banner.error)
        state.profile_opened.connect(self._greet)
        self._greet()

    def show_page(self, page: Home | Guide | Tuning) -> None:
        self.page = page
        self.setFocus()
        for each in self._pages:
            each.setVisible(each is page)
        for owner in (self.home, self.guide):
            owner.buttons.setVisible(page is owner)
        self._scroll.verticalScrollBar().setValue(0)
        if page is self.guide:
            self.guide.begin()
        self._tick()

    def showEvent(self, event: QShowEvent) -> None:
        self.setFocus()
        self._listen.find_devices()
        self._timer.start()
        self._tick()

    def hideEvent(self, event: QHideEvent) -> None:
        self._timer.stop()

    def resizeEvent(self, event: QResizeEvent) -> None:
        side = max(self.width() - _WIDEST_LETTERS * self.fontMetrics().averageCharWidth(), 0) // 2
        self._large.setContentsMargins(side, 0, side, 0)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Space and self.page is not self.guide:
            self._listen.stop()
        elif event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
            self.guide.step.press()
        else:
            super().keyPressEvent(event)

    def _greet(self) -> None:
        state = self._state
        self._say(state.profile_trouble, "error")
        new = not (state.profile.guided or state.profile.audiogram or state.profile_trouble)
        self.show_page(self.guide if new else self.home)

    def _say(self, text: str, kind: Kind) -> None:
        if text:
            self.banner.say(text, kind)
        elif not self._state.profile_trouble:
            self.banner.clear()

    def _tick(self) -> None:
        self.page.show_status(self._listen.listener.status)
