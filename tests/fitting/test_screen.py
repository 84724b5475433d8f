import json
from types import SimpleNamespace

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtWidgets import QInputDialog

from hearaid.audio.devices import Device
from hearaid.fitting.audiogram import STANDARD_AUDIOGRAMS
from hearaid.fitting.levels import UNCALIBRATED_NOTICE, device_levels, input_level, save_input_level, save_output_level
from hearaid.fitting.reader import read_audiogram
from hearaid_ui.common import dialogs
from hearaid_ui.common.state import AppState
from hearaid_ui.fitting import screen as module
from hearaid_ui.fitting.calibration import CalibrationDialog

DEVICE = Device("Interface", "ALSA", 8, 2, 48000, True, True)


@pytest.fixture
def state(qapp):
    return AppState()


@pytest.fixture
def questions(monkeypatch):
    questions = SimpleNamespace(asked=[], answer=True)
    monkeypatch.setattr(dialogs, "confirm", lambda *args: questions.asked.append(args[2]) or questions.answer)
    return questions


@pytest.fixture
def screen(qtbot, state, questions, monkeypatch):
    monkeypatch.setattr(module, "list_devices", lambda: [DEVICE])
    screen = module.FittingScreen(state)
    qtbot.addWidget(screen)
    screen.resize(1280, 655)
    screen.show()
    yield screen
    screen.shutdown()


def pick(screen, code):
    screen.source.standard.activated.emit(screen.source.standard.findText(STANDARD_AUDIOGRAMS[code].name))


def gain_at_4_khz(screen, ear):
    return [np.interp(np.log2(4000), *line.getData()) for line in screen.plots[ear].lines]


def test_the_chart_and_the_table_are_edited_by_keyboard(qtbot, screen, state):
    screen.in_use.click()
    for key in (Qt.Key_L, Qt.Key_Right, Qt.Key_Down, Qt.Key_Down, Qt.Key_Down, Qt.Key_Up):
        qtbot.keyClick(screen.editor.chart, key)
    table = screen.editor.table
    assert table.currentItem().text() == "10"
    for key in (Qt.Key_Up, Qt.Key_F2):
        qtbot.keyClick(table, key)
    qtbot.keyClicks(table.focusWidget(), "42,5\r")
    qtbot.waitUntil(lambda: state.audiogram.at([500]).ravel().tolist() == [10, 42.5])


@pytest.mark.parametrize("agreed", [False, True])
def test_a_typed_audiogram_is_replaced_only_after_a_question(qtbot, screen, monkeypatch, agreed):
    asked = []
    monkeypatch.setattr(dialogs, "confirm", lambda *args: asked.append(args[1]) or agreed)
    pick(screen, "N2")
    qtbot.keyClick(screen.editor.chart, Qt.Key_Down)
    typed = screen.editor.audiogram
    pick(screen, "N3")
    assert asked == ["Replace the audiogram"]
    assert screen.editor.audiogram == (STANDARD_AUDIOGRAMS["N3"] if agreed else typed)


def test_a_symbol_is_dragged_and_a_stray_click_changes_nothing(qtbot, screen):
    pick(screen, "N3")
    chart = screen.editor.chart

    def at(level):
        return chart.mapFromScene(chart.plotItem.vb.mapViewToScene(QPointF(np.log2(1000), level)))

    qtbot.wait(20)
    assert at(40).y() < at(70).y()
    qtbot.mouseClick(chart.viewport(), Qt.LeftButton, pos=at(110))
    assert screen.editor.audiogram == STANDARD_AUDIOGRAMS["N3"]
    qtbot.mousePress(chart.viewport(), Qt.LeftButton, pos=at(40))
    qtbot.mouseMove(chart.viewport(), at(69))
    qtbot.mouseRelease(chart.viewport(), Qt.LeftButton, pos=at(69))
    assert screen.editor.audiogram.at([1000]).ravel().tolist() == [40, 70]
    assert screen.source.name.text() == "N3, edited"


@pytest.mark.parametrize("agreed", [False, True])
def test_a_file_asks_whose_audiogram_and_plays_only_when_confirmed(qtbot, screen, state, tmp_path, monkeypatch, agreed):
    listener = {"audiogram_cfs": [1000], "audiogram_levels_l": [60], "audiogram_levels_r": [0]}
    (tmp_path / "two.json").write_text(json.dumps({"one": listener, "two": listener}))
    asked = []
    monkeypatch.setattr(dialogs, "open_file", lambda *_: tmp_path / "two.json")
    monkeypatch.setattr(QInputDialog, "getItem", lambda *args, **_: (args[3][1], True))
    monkeypatch.setattr(dialogs, "confirm", lambda *args: asked.append((args[2], state.audiogram)) or agreed)
    screen.in_use.click()
    screen.source.open_button.click()
    qtbot.waitUntil(lambda: bool(asked))
    assert "37 dB at the left ear and 0 dB at the right" in asked[0][0] and asked[0][1] is None
    screen.shutdown()
    assert state.audiogram == (read_audiogram(tmp_path / "two.json", "two") if agreed else None)


def test_a_bad_file_is_reported_and_nothing_is_lost(qtbot, screen, tmp_path):
    pick(screen, "N2")
    (tmp_path / "bad.csv").write_text("frequency,left,right\n250,400,0")
    screen.source.open(tmp_path / "bad.csv")
    qtbot.waitUntil(lambda: "row 2" in screen.banner.text())
    assert screen.editor.audiogram == STANDARD_AUDIOGRAMS["N2"]


@pytest.mark.parametrize("agreed", [False, True])
def test_the_last_fitting_comes_back_whole_and_in_use_only_if_it_was(qtbot, screen, state, questions, agreed):
    pick(screen, "S2")
    questions.answer = agreed
    screen.in_use.click()
    screen.form.editors["maximum_db_spl"].setValue(85)
    state.save_profile()
    state = AppState()
    qtbot.addWidget(again := module.FittingScreen(state))
    assert again.editor.audiogram == STANDARD_AUDIOGRAMS["S2"] and bool(state.audiogram) == agreed
    assert state.settings.fitting.maximum_db_spl == again.form.editors["maximum_db_spl"].value() == 85


def test_an_edit_that_closing_cuts_short_does_not_come_back_in_use(screen, state):
    pick(screen, "N1")
    screen.in_use.click()
    pick(screen, "N7")
    screen.shutdown()
    assert (state.profile.audiogram, state.profile.fitted) == (STANDARD_AUDIOGRAMS["N7"], None)


def test_a_profile_from_a_newer_release_is_reported_and_left(qtbot, state):
    (path := state.profile_file("profile.json")).write_text(text := '{"format": "hearaid profile", "version": 2}')
    qtbot.addWidget(screen := module.FittingScreen(state := AppState()))
    screen.form.editors["ratio"].setValue(2)
    state.save_profile()
    assert "newer" in screen.banner.text() and path.read_text() == text


def test_the_loss_can_be_heard_unaided(screen, state):
    pick(screen, "N4")
    screen.simulate.click()
    assert state.audiogram is None and screen.player.controls.simulate_loss == STANDARD_AUDIOGRAMS["N4"]


def test_calibrating_lifts_the_cap_and_the_notice(qtbot, screen, monkeypatch):
    pick(screen, "N5")
    assert screen.notice.text() == UNCALIBRATED_NOTICE and max(gain_at_4_khz(screen, 0)) <= 20.01
    screen.calibrate.click()
    qtbot.waitUntil(lambda: screen.findChild(CalibrationDialog) is not None)
    output = screen.findChild(CalibrationDialog).output
    output.reading.setValue(88)
    for agreed in (False, True):
        monkeypatch.setattr(dialogs, "confirm", lambda *_, agreed=agreed: agreed)
        output.save_button.click()
        assert device_levels(None, DEVICE.key).output_db == (118 if agreed else None)
    assert "100 dB SPL" in screen.notice.text()
    screen.form.editors["ratio"].setValue(3)
    assert gain_at_4_khz(screen, 0) == pytest.approx([47, 37, 27], abs=0.3)
    output.forget_button.click()
    assert screen.notice.text() == UNCALIBRATED_NOTICE


def test_the_window_shows_what_was_read_and_an_ear_with_no_response(qtbot, screen, tmp_path, monkeypatch):
    (tmp_path / "clinic.csv").write_text("Ear,500,1000,4000\nAD,NR,NR,NR\nAS,25,35*,60\nAS BC,10,10,10")
    monkeypatch.setattr(dialogs, "confirm", lambda *_: False)
    screen.source.open(tmp_path / "clinic.csv")
    qtbot.waitUntil(lambda: screen.editor.audiogram.left == (25, 35, 60))
    notes, table = screen.source.notes, screen.editor.table
    assert "right ear gave no response" in notes.text()
    assert "Left out: bone conduction" in notes.text()
    assert [line.getData()[0] is not None for line in screen.editor.chart.lines] == [True, False]
    table.item(0, 1).setData(0, 70.0)
    assert (screen.editor.audiogram.right, notes.isHidden()) == ((70, 70, 70), True)


def test_a_louder_audiogram_asks_first_and_a_softer_one_does_not(qtbot, screen, state, questions):
    pick(screen, "N3")
    screen.in_use.click()
    questions.asked.clear()
    questions.answer = False
    for code in ("N1", "N3", "N7"):
        pick(screen, code)
        qtbot.waitUntil(lambda: state.audiogram == screen.editor.audiogram == STANDARD_AUDIOGRAMS["N1"])
    assert len(questions.asked) == 2 and all("dB louder" in text for text in questions.asked)


def test_small_steps_of_a_setting_add_up_to_a_question(screen, state, questions):
    save_output_level(DEVICE.key, 110)
    pick(screen, "N5")
    screen.in_use.click()
    questions.answer, maximum = False, screen.form.editors["maximum_db_spl"]
    for level in (85, 88, 90, 93):
        maximum.setValue(level)
    assert state.settings.fitting.maximum_db_spl == maximum.value() == 90
    assert "up to 8 dB louder" in questions.asked[-1]


@pytest.fixture
def calibration(qtbot, state, questions):
    qtbot.addWidget(dialog := CalibrationDialog(state, [DEVICE]))
    return dialog


def test_an_untouched_default_is_no_calibration(qtbot, calibration):
    calibration.output.ceiling.setValue(90)
    for side in (calibration.output, calibration.input):
        calibration.banner.clear()
        side.save_button.click()
        assert "Nothing was measured" in calibration.banner.text()
    assert not device_levels(None, DEVICE.key).calibrated and input_level(DEVICE.key) is None
    calibration.output.full_scale.selectAll()
    qtbot.keyClicks(calibration.output.full_scale, "100\t")
    calibration.output.save_button.click()
    assert device_levels(None, DEVICE.key).output_db == 100


def test_every_change_of_levels_that_raises_the_sound_asks(calibration, questions):
    save_output_level(DEVICE.key, 125)
    save_input_level(DEVICE.key, 80)
    calibration.refresh()
    before, questions.answer = device_levels(DEVICE.key, DEVICE.key), False
    calibration.input.full_scale.setValue(120)
    for action in (calibration.input.save_button, calibration.input.forget_button, calibration.output.forget_button):
        action.click()
    assert [text.split()[6] for text in questions.asked] == ["40", "20", "45"]
    assert device_levels(DEVICE.key, DEVICE.key) == before
