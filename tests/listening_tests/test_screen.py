"""The Tests screen through its widgets. Jobs run in threads, so that the stand-in for the sound device is seen."""

import numpy as np
import pytest
import soundfile
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog, QWidget

from hearaid_ui.common import jobs
from hearaid_ui.common.state import AppState
from hearaid_ui.window import MainWindow
from tests.listening_tests.rig import METHOD, RATINGS, TELLING, behind, rows_of


@pytest.fixture
def screen(qtbot, monkeypatch, played):
    monkeypatch.setattr(jobs, "Worker", lambda: None)
    window = MainWindow(AppState(), "Tests")
    window.show()
    yield window.screen_named("Tests")
    window.close()
    window.deleteLater()


@pytest.fixture
def click(screen, qtbot, monkeypatch):
    def click(widget, choosing=None):
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(choosing))
        monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(choosing), ""))
        qtbot.waitUntil(lambda: widget.isVisible() and widget.isEnabled(), timeout=120_000)
        QTest.mouseClick(widget, Qt.MouseButton.LeftButton)
        qtbot.waitUntil(lambda: not (screen.runner.busy or screen.saver.busy), timeout=120_000)

    return click


def on_show(screen):
    """All that can be seen or read out, but for the trial's number."""
    shown = [each for each in screen.findChildren(QWidget) if each.isVisible() and each is not screen.title]
    names = ("text", "toolTip", "accessibleName", "accessibleDescription")
    return str([[each.property(name) for name in names] for each in shown]).lower()


def choose_method(screen):
    methods = screen.making.methods
    for index in range(methods.list.count()):
        methods.list.item(index).setCheckState(Qt.CheckState.Unchecked)
    QTest.keyClicks(methods.typed, METHOD)
    QTest.keyClick(methods.typed, Qt.Key.Key_Return)


def test_a_mushra_is_made_taken_and_exported(screen, click, scenes, played, qtbot, tmp_path):
    choose_method(screen)
    click(screen.making.scenes, scenes)
    click(screen.making.make, tmp_path / "test")
    # However loud a file is, the limiter comes last.
    for file in (tmp_path / "test" / "sounds").iterdir():
        soundfile.write(file, 50 * soundfile.read(file)[0], 16000, "FLOAT")
    QTest.keyClicks(screen.code, "p7")
    click(screen.begin)
    page, seen = screen.rating, set()
    for trial in range(3):
        seen.add(on_show(screen))
        for place, track in enumerate(screen.player.tracks[1:]):
            assert not page.next.isEnabled()
            click(page.plays[place + 1])
            with qtbot.waitSignal(screen.player.moved, timeout=120_000):
                pass
            assert [each for each in page.sliders if each.isEnabled()] == [page.sliders[place]]
            for _ in range(RATINGS[behind(track).condition] - (trial == 0)):
                QTest.keyClick(page.sliders[place], Qt.Key.Key_Up)
        click(page.next)
        if trial == 0:
            assert "at least one 100" in screen.banner.text()
            QTest.keyClick(page.sliders[3], Qt.Key.Key_End)
            click(page.next)
    (shown,) = seen
    assert "rating of a" in shown and [word for word in TELLING if word in shown] == []
    assert 0.2 < abs(np.concatenate(played)).max() <= 10 ** (-12 / 20) + 1e-6
    assert "last trial" in screen.banner.text() and not screen.table.cells
    click(screen.reveal)
    assert {line[0]: float(line[2]) for line in screen.table.cells} == RATINGS
    click(screen.export, tmp_path / "answers.csv")
    assert [row["Participant"] for row in rows_of(tmp_path / "answers.csv")] == 12 * ["P7"]


def test_a_speech_test_is_made_interrupted_and_finished(screen, click, scenes, qtbot, tmp_path):
    making, page, seen = screen.making, screen.repeating, set()
    making.kind.setCurrentText("Speech in noise")
    choose_method(screen)
    for number, value in ((making.trials, 5), (making.lowest, -2), (making.highest, 0)):
        number.setValue(value)
    click(making.scenes, min(scenes.glob("snr*")))
    click(making.make, tmp_path / "test")
    for trial in range(10):
        if trial in (0, 3):
            QTest.keyClicks(screen.code, "P1")
            click(screen.begin)
            click(page.play)
            screen.window().state.set_muted(True)
            assert not (page.next.isEnabled() or screen.player.playing)
            screen.window().state.set_muted(False)
            click(page.play)
        qtbot.waitUntil(page.next.isEnabled, timeout=120_000)
        assert screen.title.text() == f"Trial {trial + 1} of 10" and not page.play.isEnabled()
        assert screen.window().focusWidget() is page.typed
        seen.add(on_show(screen))
        heard = behind(screen.player.tracks[0])
        QTest.keyClicks(page.typed, heard.item if heard.condition == METHOD else "000")
        click(page.next)
        if trial == 2:
            click(screen.leave)
    (shown,) = seen
    assert "three digits" in shown and [word for word in TELLING if word in shown] == []
    click(screen.open, tmp_path / "test")
    click(screen.export, tmp_path / "answers.csv")
    rows = rows_of(tmp_path / "answers.csv")
    assert [(row["SNR (dB)"], row["Right"]) for row in rows if row["Condition"] == METHOD] == [
        (snr, "1") for snr in ("0", "-2", "-2", "-2", "-2")
    ]
    assert {(row["SNR (dB)"], row["Right"]) for row in rows if row["Condition"] != METHOD} == {("0", "0")}
