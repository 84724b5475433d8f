import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from hearaid.array.steering import DEGREES
from hearaid.settings.presets import load_settings
from hearaid.talkers.picture import Picture
from hearaid_ui.common.state import AppState
from hearaid_ui.common.who import WhoIsHeard

Key, Button = Qt.Key, Qt.MouseButton


@pytest.fixture
def state(qapp):
    return AppState()


@pytest.fixture
def who(qtbot, state):
    qtbot.addWidget(who := WhoIsHeard(state))
    who.show()
    activity = 0.4 * (DEGREES == -40) + 0.2 * (DEGREES == 150)
    who.head.show_picture(Picture(activity, abs(DEGREES) <= 75, -abs(DEGREES + 40) / 10, -38.0, 1.0))
    return who


def chosen(state):
    return state.settings.direction, state.settings.talkers.shut_out_degrees


def click(who, degrees, button=Button.LeftButton):
    QTest.mouseClick(who.head, button, pos=who.head.place(degrees).toPoint())


def test_voices_are_drawn_where_they_are_and_told_to_a_screen_reader(who, state):
    assert who.head.accessibleDescription().startswith("Voices: 40° left, heard; 150° right, turned down.")
    image = who.head.grab().toImage()
    colours = [image.pixelColor(who.head.place(degrees).toPoint()).name() for degrees in (-40, 40, 150)]
    assert [colour == state.theme.good for colour in colours] == [True, False, False]
    assert who.head.place(-40).x() < who.head.width() / 2


def test_a_click_favours_or_shuts_out_a_voice_and_changes_nothing_else(who, state):
    click(who, -33)
    click(who, 145, Button.RightButton)
    assert state.settings == load_settings(direction=-40, talkers={"shut_out_degrees": 150})
    assert who.words.text() == "Only the voice 40° left. Shut out: 150° right."
    click(who, -40, Button.RightButton)
    assert chosen(state) == (None, -40)
    click(who, -40)
    assert state.settings == load_settings()


def test_the_keys_do_what_the_mouse_does(who, state):
    for key in (Key.Key_Left, Key.Key_Left, Key.Key_Return, *[Key.Key_Right] * 6, Key.Key_Delete):
        QTest.keyClick(who.head, key)
    assert chosen(state) == (-40, 60)


def test_the_buttons_lock_widen_and_narrow(who, state):
    who.lock.click()
    assert chosen(state) == (-40, None)
    for _ in range(3):
        who.wider.click()
    assert (state.settings.talkers.width_degrees, who.lock.isChecked(), who.wider.isEnabled()) == (180, False, False)
    for _ in range(9):
        who.narrower.click()
    assert state.settings.talkers.width_degrees == 15
