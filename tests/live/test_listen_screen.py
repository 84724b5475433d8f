"""The Listen screen of the real window."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from PySide6.QtCore import Qt

from hearaid.arrays import RATE
from hearaid.audio.choice import PLAY_A_FILE, SIMULATED_ROOM, Choice, load_choice, save_choice
from hearaid.audio.files import open_audio
from hearaid.audio.writing import write_audio
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.levels import Levels, save_output_level
from hearaid.scenes.arrange import plain_room, revised, with_talker_at
from hearaid.scenes.recipe import Recipe
from hearaid.workbench.session import open_session
from hearaid_ui.common import dialogs
from hearaid_ui.common.state import AppState
from hearaid_ui.window import MainWindow
from tests.files.sounds import room_for
from tests.live.hearing import at_rate_of, sdr_gain
from tests.live.jack_rig import descendants, ended, wait_until


class User:
    def __init__(self, qtbot):
        self.qtbot, self.state = qtbot, AppState()
        self.state.change(live={"calibration_seconds": 1})
        self.window = MainWindow(self.state, "Listen")
        self.window.show()
        self.window.activateWindow()
        self.screen = self.window.screen_named("Listen")
        self.wait(lambda: self.screen.devices.hardware and not self.screen.planner.busy)

    @property
    def status(self):
        return self.screen.listener.status

    def wait(self, condition):
        def step():
            assert self.status.phase != "lost", self.screen.banner.text()
            self.qtbot.wait(10)

        return wait_until(condition, step=step)

    def let_pass(self, seconds):
        end = self.status.seconds + seconds
        self.wait(lambda: self.status.seconds >= end)

    def click(self, button):
        self.wait(button.isEnabled)
        self.qtbot.mouseClick(button, Qt.MouseButton.LeftButton)

    def pick(self, box, value):
        assert box.findData(value) >= 0, f"{value} is not on offer"
        box.setCurrentIndex(box.findData(value))
        box.activated.emit(box.currentIndex())


@pytest.fixture
def open_window(qtbot):
    users = []
    yield lambda: users.append(User(qtbot)) or users[-1]
    for user in users:
        user.window.close()
        user.window.deleteLater()


def level_db(sound):
    return 10 * np.log10(np.mean(sound**2) + 1e-20)


def test_choose_tap_calibrate_and_listen_on_a_real_stream(start_jack, open_window, cafe):
    server = start_jack(rate=48000, block=256)
    noise = at_rate_of(server, cafe.calibration)
    aid = server.device("aid", 8)
    user = open_window()
    screen = user.screen
    user.pick(screen.devices.input, aid.key)
    user.wait(lambda: user.status.phase == "open")
    assert (load_choice().input, load_choice().output) == (aid.key, aid.key)

    user.click(screen.calibration.start)
    user.wait(screen.calibration.countdown.isVisible)
    user.wait(lambda: "silent" in screen.calibration.verdict.text())

    tapped = noise[:48000].copy()
    tapped[24000:24200, 4] += 0.9 * np.hanning(200)
    aid.play(tapped / 3)
    user.wait(lambda: screen.microphones.hint.text() == "You tapped channel 5: right middle.")
    aid.play(noise)
    user.click(screen.calibration.start)
    user.wait(lambda: "good" in screen.calibration.verdict.text())
    assert not aid.heard.data.any()

    began = aid.play(at_rate_of(server, cafe.mixture))
    user.click(screen.sound.listen)
    user.wait(lambda: aid.heard.data.any())
    aid.next_heard(2, user.wait)
    played = np.trim_zeros(aid.heard.read(aid.heard.count - 30 * 48000, aid.heard.count)[:, 0], "f")
    assert level_db(played[:4800]) < level_db(played[72000:]) - 20
    user.wait(lambda: user.status.learner.filters >= 5)
    assert sdr_gain(aid, cafe, began, 4, user.wait) > 4
    assert abs(aid.heard.data).max() <= Levels().ceiling
    assert screen.plots.score.accessibleName() == "Room turned down between words"
    assert screen.plots.gain.text().startswith("Room turned down")
    assert screen.plots.heard.image.image[:, -60:].mean() > screen.plots.enhanced.image.image[:, -60:].mean() + 2

    user.qtbot.keyClick(screen.sound.volume, Qt.Key.Key_B)
    assert not screen.sound.bypass.isChecked()
    user.qtbot.keySequence(screen.sound.volume, "Ctrl+Shift+B")
    user.wait(lambda: user.status.wishes.bypass)
    user.let_pass(0.5)
    assert abs(sdr_gain(aid, cafe, began, 2, user.wait)) < 1.5

    # A fitting and a ceiling from another screen take hold while the sound plays, and so does the mute key.
    user.state.set_audiogram(Audiogram(frequencies=(1000,), left=(70,), right=(70,)))
    save_output_level(aid.key, 110, 70)
    user.state.levels_changed.emit()
    user.wait(lambda: 0.005 < abs(aid.next_heard(0.5, user.wait)[1]).max() <= 0.01)
    user.window.show_screen("Fitting")
    user.qtbot.keyClick(user.window, Qt.Key.Key_M)
    user.wait(lambda: not aid.next_heard(0.2, user.wait)[1].any())
    assert screen.sound.headline.text() == "Muted"

    processes = [psutil.Process(pid) for pid in user.status.processes.values()]
    user.window.close()
    assert all(map(ended, processes))


def test_one_click_plays_the_simulated_room_and_the_builder_can_take_it_over(start_jack, open_window):
    server = start_jack(rate=44100, block=512)
    earphones = server.device("earphones", 0)
    save_choice(Choice(output=earphones.key))
    user = open_window()
    screen, news = user.screen, []
    user.click(screen.sound.listen)
    user.wait(lambda: user.status.learner.filters >= 3)
    assert level_db(earphones.next_heard(1, user.wait)[1]) > -55
    user.wait(lambda: [score for score in screen.listener.views.scores if score[2] > score[1] + 3])
    assert screen.plots.gain.text().startswith("SDR gain")

    user.click(screen.calibration.start)
    user.wait(lambda: user.status.countdown is not None)
    assert user.status.phase == "listening"
    assert earphones.next_heard(0.3, user.wait)[1].any()

    spec = revised(plain_room("steady"), snr_db=25, phone_microphones=0)
    user.state.listening_changed.connect(lambda *told: news.append(told))
    user.state.listen_requested.emit(Recipe(spec=with_talker_at(spec, spec.wearer.ahead(0.5, -90))))
    user.wait(lambda: len(user.status.plan.layout) == 6 and user.status.phase == "listening")

    def leans(side):
        left, right = map(level_db, earphones.next_heard(0.5, user.wait)[1].T)
        return side * (right - left) > 2

    user.click(screen.sound.bypass)
    user.wait(lambda: leans(-1))
    user.state.scene_edited.emit(with_talker_at(spec, spec.wearer.ahead(0.5, 90)))
    user.wait(lambda: leans(1))
    assert news[-1] == (True, "Bypassed")
    user.state.sound_claimed.emit(object())
    user.wait(lambda: user.status.phase == "closed" and news[-1][0] is False)


def test_a_file_runs_with_no_output_and_a_full_disk_stops_only_the_recording(
    no_jack, open_window, cafe, tmp_path, monkeypatch
):
    write_audio(file := tmp_path / "<b>café.wav", np.vstack([cafe.calibration, cafe.mixture])[:, [0, 3]], RATE)
    save_choice(Choice(output="earphones, ALSA"))
    monkeypatch.setattr(dialogs, "open_files", lambda *_: [file])
    monkeypatch.setattr(dialogs, "open_folder", lambda *_: tmp_path)
    user = open_window()
    screen = user.screen
    assert screen.devices.output.currentText() == "earphones, ALSA (not connected)"
    user.pick(screen.devices.input, PLAY_A_FILE)
    user.wait(lambda: "Choose a file" in screen.banner.text())
    user.click(screen.devices.file)
    user.click(screen.sound.listen)
    user.wait(lambda: screen.sound.headline.text() == "Running, with no sound")
    assert screen.banner.text().startswith("There is no sound, since")
    assert [microphone.side for microphone in screen.microphones.bank.microphones] == ["left", "right"]
    assert not list(tmp_path.glob("listening*"))

    user.click(screen.sound.record)
    user.wait(lambda: user.status.recorded_seconds > 0.5 and "Rec 0:0" in screen.sound.record.text())
    assert user.window.windowTitle().startswith("● Recording")
    folder = user.status.recording
    with room_for((folder / "microphones.wav").stat().st_size + 50_001):
        user.wait(lambda: "disk full" in screen.banner.text())
    user.let_pass(0.5)
    assert (user.status.phase, user.status.recording, user.window.windowTitle()) == ("listening", None, "hearaid")
    assert len(open_audio(open_session(folder).recording).read()) > RATE / 2

    # The stream that is still closing must not paint over the next input's empty plots.
    user.pick(screen.devices.input, SIMULATED_ROOM)
    user.wait(lambda: screen.plan and user.status.phase == "closed")
    assert not screen.plots.heard.image.image.any()


def test_killing_the_window_leaves_nothing_running_and_a_session_that_replays(start_jack, open_window, cafe, tmp_path):
    import jack

    import hearaid
    from hearaid.workbench.replay import recording_in

    aid = start_jack(rate=16000, block=256).device("aid", 8, sound=cafe.calibration)
    save_choice(Choice(input=aid.key))
    script = Path(__file__).with_name("doomed_window.py")
    with subprocess.Popen([sys.executable, "-P", script, tmp_path], stdout=subprocess.PIPE, text=True) as window:
        try:
            window.stdout.readline()
            aid.play(cafe.mixture)
            heard = next(seconds for seconds in map(float, window.stdout) if seconds > 3)
            children = descendants(window.pid)
            memory = {area.path for child in children for area in child.memory_maps() if "/dev/shm/pym" in area.path}
        finally:
            window.kill()
    assert len(children) >= 2
    wait_until(lambda: all(map(ended, children)), 30)
    assert memory
    assert not any(map(os.path.exists, memory))
    client = jack.Client("witness", no_start_server=True)
    wait_until(lambda: not client.get_all_connections("aid:microphone_0"), 30)
    client.close()

    (folder,) = tmp_path.glob("listening-*")
    session = open_session(folder)
    microphones, output = open_audio(session.recording).read(), open_audio(session.results[0].file).read()
    assert min(len(microphones), len(output)) / RATE > heard - 1
    assert np.isin(microphones[:, 0], np.r_[cafe.calibration, cafe.mixture][:, 0]).all()
    files, options = recording_in(folder)
    replayed = hearaid.enhance(files, method="ilrma", ilrma={"iterations": 2}, **options)
    assert replayed.audio.shape == (len(microphones), 2)

    user = open_window()
    assert user.screen.calibration.start.text() == "Calibrate"
    user.state.session_opened.emit(session)
    user.wait(lambda: user.screen.calibration.start.text() == "Recalibrate")
