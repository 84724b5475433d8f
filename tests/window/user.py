"""What a person does to the window, by mouse and keyboard. Only the system's file dialogs are stood in for."""

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QPushButton

from hearaid.settings.presets import load_settings

PATIENCE_MS = 240_000
"""The first run compiles, and the machine may be loaded."""
QUICK = {"method": "ilrma", "ilrma": {"iterations": 20}, "rntf": {"iterations": 20}}
LEFT = Qt.MouseButton.LeftButton


class User:
    def __init__(self, window, qtbot, monkeypatch):
        self.window, self.state, self._qtbot, self._monkeypatch = window, window.state, qtbot, monkeypatch
        self.screen = window.show_screen("Recordings")
        self.project, self.transport, self.banner = self.screen.project, self.screen.transport, self.screen.banner
        self.state.set_settings(load_settings(**QUICK))
        self.state.set_audiogram(None)
        self.state.set_muted(False)
        self.screen.views.show_page("Before and after")
        self.banner.clear()
        self.project.unsaved = False
        self.focus(window.tabs.tabBar())

    def wait(self, condition):
        self._qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def settle(self):
        project = self.project
        self.wait(lambda: not (project.worker.busy or project.opening))

    def focus(self, widget):
        widget.window().activateWindow()
        widget.setFocus()
        self.wait(widget.hasFocus)

    def click(self, widget):
        self.wait(widget.isVisible)
        assert widget.isEnabled()
        QTest.mouseClick(widget, LEFT, pos=QPoint(8, widget.height() // 2))

    def press(self, keys):
        QTest.keySequence(QApplication.focusWidget(), QKeySequence(keys))

    def type(self, widget, text):
        self.focus(widget)
        widget.selectAll()
        QTest.keyClicks(widget, text)
        QTest.keyClick(widget, Qt.Key.Key_Tab)

    def pick(self, box, text):
        """Choose from the list that a combo box drops down."""
        assert box.findText(text) >= 0
        box.showPopup()
        box.view().setCurrentIndex(box.model().index(box.findText(text), 0))
        QTest.keyClick(box.view(), Qt.Key.Key_Return)
        self._come_back(box)

    def _come_back(self, widget):
        """With no window manager, nothing gives the keyboard back to a window when its pop-up closes."""
        QApplication.processEvents()
        widget.window().activateWindow()
        self.wait(lambda: QApplication.activeWindow() is widget.window())

    def will_choose(self, *paths):
        names = [str(path) for path in paths]
        for dialog, answer in (
            ("getOpenFileNames", (names, "")),
            ("getOpenFileName", (names[0], "")),
            ("getSaveFileName", (names[0], "")),
            ("getExistingDirectory", names[0]),
        ):
            self._monkeypatch.setattr(QFileDialog, dialog, lambda *_, answer=answer, **__: answer)

    def will_answer(self, how):
        """In the next modal dialog, press the button with this text, or call `how` with the dialog.

        The list that is returned gets the dialog's title.
        """
        asked, timer = [], QTimer(self.window, interval=5)

        def look():
            if (dialog := QApplication.activeModalWidget()) and dialog is not before:
                timer.stop()
                asked.append(dialog.windowTitle())
                if callable(how):
                    how(dialog)
                else:
                    next(each for each in dialog.findChildren(QPushButton) if each.text() == how).click()

        before = QApplication.activeModalWidget()
        timer.timeout.connect(look)
        timer.start()
        return asked

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        rest = (Qt.DropAction.CopyAction, data, LEFT, Qt.KeyboardModifier.NoModifier)
        QApplication.sendEvent(self.window, QDragEnterEvent(QPointF(400, 300), *rest))
        QApplication.sendEvent(self.window, QDropEvent(QPointF(400, 300), *rest))

    def open(self, *paths):
        self.will_choose(*paths)
        self.click(self.screen.inputs.open)
        self.settle()

    def open_scene(self, scene):
        self.drop(scene.mixture.parent)
        self.settle()

    def process(self, method=None):
        if method:
            self.pick(self.screen.controls.method, method)
        self.click(self.screen.process)
        self.settle()
        return self.project.result

    def point(self, plot, seconds):
        box = plot.getViewBox()
        return plot.mapFromScene(box.mapViewToScene(QPointF(seconds, sum(box.viewRange()[1]) / 2)))

    def drag(self, plot, start, end):
        QTest.mousePress(plot.viewport(), LEFT, pos=self.point(plot, start))
        for seconds in ((start + end) / 2, end):
            # pyqtgraph drops moves that follow one another too quickly.
            QTest.qWait(30)
            QTest.mouseMove(plot.viewport(), self.point(plot, seconds))
        QTest.mouseRelease(plot.viewport(), LEFT, pos=self.point(plot, end))
