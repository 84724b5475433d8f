"""No accident raises the level, and the sound can always be seen and stopped."""

from functools import partial

import pytest
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QComboBox, QDialog, QInputDialog, QSlider

from hearaid.array.layout import head_layout
from hearaid_ui.common import dialogs
from hearaid_ui.common.layout_editor import LayoutEditor
from hearaid_ui.common.presets import PresetEditor
from hearaid_ui.common.sound_bar import SoundBar
from hearaid_ui.common.state import LIVE
from hearaid_ui.fitting.calibration import CalibrationDialog
from hearaid_ui.window import SCREENS
from tests.fitting.test_screen import DEVICE
from tests.window.user import LEFT

PLAIN = Qt.KeyboardModifier.NoModifier


def value(control):
    return control.currentIndex() if isinstance(control, QComboBox) else control.value()


def press(control, key, text="", held=False):
    QApplication.sendEvent(control, QKeyEvent(QEvent.Type.KeyPress, key, PLAIN, text, held))


def test_no_wheel_or_stray_key_changes_any_control(user):
    window = user.window
    for name in SCREENS:
        window.screen_named(name)
    presets, levels = PresetEditor(window, user.state), CalibrationDialog(user.state, [DEVICE], window)
    for row in range(presets.sections.count()):
        presets.sections.setCurrentRow(row)
    controls = [each for kind in (QSlider, QAbstractSpinBox, QComboBox) for each in window.findChildren(kind)]
    assert len(controls) > 50
    change_no_level = [user.transport.place, *window.screen_named("Tests").rating.sliders]
    for control in controls:
        before, middle = value(control), QPointF(control.rect().center())
        for notches in (4, -4):
            rest = Qt.MouseButton.NoButton, PLAIN, Qt.ScrollPhase.NoScrollPhase, False
            QApplication.sendEvent(control, QWheelEvent(middle, middle, QPoint(), QPoint(0, 120 * notches), *rest))
            assert value(control) == before, control.accessibleName()
        strays = [(key,) for key in (Qt.Key_PageUp, Qt.Key_PageDown, Qt.Key_Home, Qt.Key_End)] + [(Qt.Key_Up, "", True)]
        strays += [(Qt.Key_Down,), (Qt.Key_N, "n")] * isinstance(control, QComboBox)
        for stray in strays * (control not in change_no_level):
            press(control, *stray)
            assert value(control) == before, (control.accessibleName(), stray)
    levels.reject()


def test_a_swipe_leaves_the_volume_but_the_mouse_and_the_arrows_move_it(user):
    volume = user.window.show_screen("Listen").sound.volume
    QApplication.processEvents()
    finger = QTest.createTouchDevice()
    for device, moves in (((finger,), False), ((), True)):
        volume.setValue(volume.minimum())
        for kind, x in ((QEvent.MouseButtonPress, 6), (QEvent.MouseMove, 60), (QEvent.MouseButtonRelease, 60)):
            at = QPointF(x, volume.height() / 2)
            held = Qt.NoButton if kind == QEvent.MouseButtonRelease else LEFT
            QApplication.sendEvent(volume, QMouseEvent(kind, at, at, LEFT, held, PLAIN, *device))
        assert (volume.value() > volume.minimum()) == moves
    volume.setValue(-10)
    press(volume, Qt.Key_Right)
    assert volume.value() == -9 and not volume.focusPolicy() & Qt.FocusPolicy.ClickFocus


@pytest.mark.parametrize("name", SCREENS)
def test_on_arriving_at_any_screen_m_mutes_and_mute_is_in_view(user, name):
    user.focus(user.transport.loop)
    user.press(f"Ctrl+{list(SCREENS).index(name) + 1}")
    user.press("M")
    assert user.state.muted and user.window.sound.sign.text() == "Muted"
    user.click(user.window.sound.mute)
    assert not user.state.muted


def test_ctrl_m_mutes_in_a_text_field_and_an_open_menu_and_never_unmutes(user):
    name = user.window.show_screen("Fitting").source.name
    user.focus(name)
    for _ in range(2):
        user.press("Ctrl+M")
        assert user.state.muted and not name.text()
    user.state.set_muted(False)
    menu = user.window.menuBar().actions()[0].menu()
    menu.popup(QPoint())
    QTest.keyClick(QApplication.focusWindow(), Qt.Key_M, Qt.KeyboardModifier.ControlModifier)
    menu.close()
    assert user.state.muted


@pytest.mark.parametrize(
    "show",
    [
        lambda user: dialogs.tell(user.screen, "Title", "Text"),
        lambda user: dialogs.open_file(user.screen, user.state, "Title"),
        lambda user: QInputDialog.getItem(user.screen, "Title", "Text", ["one"]),
        lambda user: LayoutEditor(user.screen, head_layout()).exec(),
        lambda user: PresetEditor(user.screen, user.state).exec(),
    ],
)
def test_every_dialog_shows_that_sound_is_live_and_can_mute_it(user, show):
    seen = []

    def use(dialog: QDialog):
        try:
            user.wait(lambda: QApplication.activeWindow() is dialog)
            QApplication.processEvents()
            bar = dialog.findChild(SoundBar)
            seen.append((bar.sign.text(), bar.isVisible() and bar.width() >= bar.sizeHint().width()))
            user.press("Ctrl+M")
            seen.append(bar.sign.text())
            bar.mute.click()
            seen.append((user.state.muted, dialog.isVisible()))
        finally:
            dialog.reject()

    user.state.set_sounding(seen.append, LIVE)
    user.will_answer(use)
    show(user)
    user.state.set_sounding(seen.append, "")
    assert seen == [("● Live sound", True), "Muted", (False, True)]
    assert user.window.sound.sign.text() == "No sound"


def test_quitting_or_opening_another_recording_asks_about_unsaved_results_but_not_about_a_demos(user, scene):
    user.open_scene(scene)
    user.project.process([user.state.settings], demo=True)
    user.settle()
    assert user.project.results and user.screen.may_close()
    user.process()
    asked = user.will_answer("Cancel")
    assert not user.window.close()
    assert asked == ["Unsaved results"] and user.window.isVisible()
    asked = user.will_answer("Cancel")
    user.open(scene.calibration)
    assert asked == ["Unsaved results"] and user.project.results


def test_space_plays_only_on_recordings_and_shows_that_it_does(user, scene):
    user.open_scene(scene)
    player = user.screen.player
    for show in (user.window.show_simple, *(partial(user.window.show_screen, name) for name in SCREENS)):
        shown = show()
        user.focus(shown if shown is user.window.simple else user.window.tabs.tabBar())
        user.press("Space")
        assert player.playing == (shown is user.screen)
        assert user.window.sound.sign.text() == ("● Playing" if player.playing else "No sound")
        player.release()
