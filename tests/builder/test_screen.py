import json

import numpy as np
import pytest
import soundfile
from PySide6.QtCore import QPoint, Qt

from hearaid.scenes.contents import scene_files
from hearaid.scenes.recipe import load_recipe
from hearaid_ui.builder.screen import BuilderScreen
from hearaid_ui.common import dialogs
from hearaid_ui.common.state import AppState
from tests.scenes.cues import lead_us

LEFT_BUTTON = Qt.MouseButton.LeftButton
PATIENCE_MS = 120_000


@pytest.fixture
def state(qapp):
    return AppState()


@pytest.fixture
def screen(qtbot, state):
    screen = BuilderScreen(state)
    qtbot.addWidget(screen)
    screen.resize(1280, 655)
    screen.show()
    qtbot.waitExposed(screen)
    yield screen
    screen.shutdown()


def drag(qtbot, plan, start, end):
    qtbot.mousePress(plan, LEFT_BUTTON, pos=plan.spot(start).toPoint())
    for share in (0.5, 1):
        place = [a + share * (b - a) for a, b in zip(start, end, strict=True)]
        qtbot.mouseMove(plan, plan.spot(place).toPoint())
    qtbot.mouseRelease(plan, LEFT_BUTTON, pos=QPoint(1, 1))


def enter(qtbot, form, key, text):
    form.editors[key].selectAll()
    qtbot.keyClicks(form.editors[key], text)
    qtbot.keyClick(form.editors[key], Qt.Key.Key_Return)


def pick(button, title):
    button.menu().aboutToShow.emit()
    next(action for action in button.menu().actions() if action.text() == title).trigger()


def test_talker_phone_and_noise_can_be_dragged_and_each_drag_undone(qtbot, screen):
    start = screen.draft.spec
    drag(qtbot, screen.plan, start.talkers[0].position, (3.6, 2.7, 0))
    drag(qtbot, screen.plan, start.phone, (3.2, 2.2, 0))
    drag(qtbot, screen.plan, start.noises[9].position, (5.4, 3.0, 0))
    spec = screen.draft.spec
    assert spec.talkers[0].position == pytest.approx((3.6, 2.7, 1.6), abs=0.03)
    assert spec.phone == pytest.approx((3.2, 2.2, start.phone[2]), abs=0.03)
    assert spec.noises[9].position[:2] == pytest.approx((5.1, 3.0), abs=0.03)
    assert screen.piece.choice.currentText() == "Noise 10: voice"
    for _ in range(3):
        qtbot.mouseClick(screen.undo, LEFT_BUTTON)
    assert screen.draft.spec == start
    assert not screen.undo.isEnabled()


def test_the_keys_choose_move_and_remove(qtbot, screen):
    plan, start = screen.plan, screen.draft.spec
    qtbot.keyClick(plan, Qt.Key.Key_Left)
    qtbot.keyClick(plan, Qt.Key.Key_Up, Qt.KeyboardModifier.ShiftModifier)
    assert screen.draft.spec.talkers[0].position == (2.5, 3.71, 1.6)
    assert "6° to the left" in plan.accessibleDescription()
    for _ in range(12):
        qtbot.keyClick(plan, Qt.Key.Key_Down)
    assert start.wearer.bearing(screen.draft.spec.talkers[0].position)[0] == pytest.approx(0.3, abs=0.01)
    qtbot.keyClick(plan, Qt.Key.Key_PageUp)
    for _ in start.noises:
        qtbot.keyClick(plan, Qt.Key.Key_Delete)
    assert screen.draft.spec.noises == start.noises[:1]


def test_a_smaller_room_keeps_everything_inside(qtbot, screen):
    enter(qtbot, screen.room.dimensions, "width", "2.5")
    spec = screen.draft.spec
    assert spec.room.size == (2.5, 6.5, 2.6)
    assert max(noise.position[0] for noise in spec.noises) <= 2.3
    assert spec.wearer.bearing(spec.talkers[0].position) == pytest.approx((1, 0))


def test_a_built_scene_reaches_recordings_and_a_bad_file_is_named(qtbot, screen, state, tmp_path, monkeypatch):
    voice = tmp_path / "<b>voice.wav"
    voice.write_text("not audio")
    monkeypatch.setattr(dialogs, "open_file", lambda *_: voice)
    with qtbot.waitSignal(screen.runner.failed, timeout=PATIENCE_MS):
        pick(screen.sounds.voice, "From a file…")
    assert voice.name in screen.banner.text()
    soundfile.write(voice, np.random.default_rng(0).uniform(-0.5, 0.5, 8000), 16000)

    enter(qtbot, screen.room.echo, "rt60", "0,15")
    enter(qtbot, screen.sounds.levels, "snr_db", "7")
    enter(qtbot, screen.sounds.levels, "seconds", "1")
    enter(qtbot, screen.microphones.phone, "phone_microphones", "1")
    enter(qtbot, screen.piece.place, "x", "0.6")
    pick(screen.sounds.noises, "Ventilation")
    pick(screen.sounds.add, "Dishes")
    pick(screen.microphones.covered, "phone 1")
    with qtbot.waitSignal(state.open_requested, timeout=PATIENCE_MS) as sent:
        qtbot.mouseClick(screen.send, LEFT_BUTTON)
    recipe, files = load_recipe(sent.args[0]), scene_files(sent.args[0])
    assert recipe == screen.draft.recipe
    assert (recipe.speech, recipe.spec.room.rt60, recipe.spec.snr_db, recipe.spec.shaded) == ((voice,), 0.15, 7, (6,))
    assert {noise.kind for noise in recipe.spec.noises} == {"steady", "clatter"}
    assert soundfile.read(files.mixture)[0].shape == (16000, 7)
    assert lead_us(*soundfile.read(files.target)[0].T) > 400

    monkeypatch.setattr(dialogs, "open_folder", lambda *_: tmp_path)
    with qtbot.waitSignal(screen.runner.finished, timeout=PATIENCE_MS):
        qtbot.mouseClick(screen.save, LEFT_BUTTON)
        monkeypatch.setattr(dialogs, "confirm", lambda *_: False)
        assert not screen.may_close()
    assert screen.may_close()
    pick(screen.sounds.noises, "Machines")
    monkeypatch.setattr(dialogs, "open_file", lambda *_: tmp_path / "scene" / "scene.json")
    qtbot.mouseClick(screen.open, LEFT_BUTTON)
    assert screen.draft.recipe == recipe


def test_moves_reach_the_live_room_only_while_it_plays(qtbot, screen, state):
    started, edits = [], []
    state.listen_requested.connect(started.append)
    state.scene_edited.connect(edits.append)
    qtbot.mouseClick(screen.listen, LEFT_BUTTON)
    state.listening_changed.emit(True, "Listening")
    assert (screen.listen.text(), screen.listening.text()) == ("Stop listening", "Listening")
    qtbot.keyClick(screen.plan, Qt.Key.Key_Right)
    assert edits == [screen.draft.spec]
    enter(qtbot, screen.microphones.ears, "per_ear", "1")
    assert [len(recipe.spec.layout) for recipe in started] == [8, 4]
    with qtbot.waitSignal(state.sound_claimed):
        qtbot.mouseClick(screen.listen, LEFT_BUTTON)
    qtbot.keyClick(screen.plan, Qt.Key.Key_Right)
    assert len(edits) == 1


def test_the_scene_is_remembered_but_a_newer_one_is_left_alone(qtbot, screen, state, user_folder):
    qtbot.keyClick(screen.plan, Qt.Key.Key_Right)
    screen.shutdown()
    second = BuilderScreen(state)
    second.shutdown()
    assert second.draft.recipe == screen.draft.recipe

    newer = json.dumps({"format": "hearaid scene", "version": 2})
    (user_folder / "builder.json").write_text(newer)
    BuilderScreen(state).shutdown()
    assert (user_folder / "builder.json").read_text() == newer


def test_a_conversation_is_seated_and_changed(qtbot, screen, tmp_path, monkeypatch):
    panel = screen.conversation
    qtbot.mouseClick(panel.seat, LEFT_BUTTON)
    assert (panel.people.editors["partners"].value(), screen.draft.spec.head_moves) == (3, True)
    seats = [each.position for each in screen.draft.spec.talkers]
    enter(qtbot, panel.people, "partners", "4")
    enter(qtbot, panel.people, "neighbours", "1")
    panel.people.editors["wearer_talks"].click()
    enter(qtbot, screen.sounds.levels, "seconds", "60")
    drag(qtbot, screen.plan, screen.draft.spec.neighbours[0].position, (1.5, 2.0, 0))
    spec = screen.draft.spec
    assert [each.position for each in spec.talkers[:3]] == seats
    assert min(spans[-1][1] for spans in (spec.wearer.speaks, *(each.spans for each in spec.talkers))) > 10
    assert spec.neighbours[0].position[:2] == pytest.approx((1.5, 2.0), abs=0.03)
    assert screen.piece.choice.currentText() == "Neighbour"

    (file := tmp_path / "yaw.csv").write_text("yaw\n")
    monkeypatch.setattr(dialogs, "open_file", lambda *_: file)
    with qtbot.waitSignal(screen.runner.failed, timeout=PATIENCE_MS):
        pick(panel.recorded, "Recorded, from a CSV file…")
    assert "no rows of angles" in screen.banner.text()
