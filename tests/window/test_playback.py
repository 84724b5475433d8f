"""Playback from the real window, on a real PortAudio stream."""

import multiprocessing
import signal

import numpy as np
import pytest
from scipy.signal import correlate

from hearaid.audio.choice import Choice, save_choice
from hearaid.audio.resampled import at_rate
from tests.live import jack_rig


@pytest.fixture
def server(monkeypatch):
    if reason := jack_rig.missing():
        pytest.skip(reason)
    server = jack_rig.Server(block=1024)
    for name, value in server.environment.items():
        monkeypatch.setenv(name, value)
    server.start()
    server.speaker = server.device("speaker", 0)
    save_choice(Choice(output=server.speaker.key))
    yield server
    server.process.send_signal(signal.SIGCONT)
    server.stop()


def holds(sound, track):
    """Whether some 10 ms of `sound` are a stretch of the track. A loaded machine leaves gaps, so not all need be."""
    whole, size = at_rate(track.sound.open(), 48000).read()[:, 0].astype(float), 480
    norms = np.sqrt(np.convolve(whole**2, np.ones(size), "valid") + 1e-12)
    pieces = [piece for piece in sound[: len(sound) // size * size, 0].reshape(-1, size) if piece.all()]
    return any(
        np.max(correlate(whole, piece, "valid", "fft") / norms) > 0.9999 * np.linalg.norm(piece)
        for piece in pieces[:: len(pieces) // 10 + 1]
    )


def test_without_portaudio_playing_names_the_package(user, scene, tmp_path, monkeypatch):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.syspath_prepend(tmp_path)
    user.open_scene(scene)
    user.click(user.transport.play)
    user.wait(user.banner.isVisible)
    assert "libportaudio2" in user.banner.text()
    assert user.transport.play.text() == "Play"


def test_one_click_on_the_first_screen_plays_the_crowd_and_then_the_talker(user, server):
    player, ring = user.screen.player, server.speaker.heard
    user.window.show_screen("Listen")
    user.click(user.window.demo)
    marks = []
    for place in (0.5, 1.5, 3.4, 3.9):
        user.wait(lambda place=place: player.place > place or user.banner.text())
        assert not user.banner.text()
        marks.append(ring.count)
    user.press("Space")
    assert not player.playing
    first, second = (ring.read(*span) for span in (marks[:2], marks[2:]))
    before, after = user.project.before, user.project.result.sound
    assert [holds(sound, track) for sound in (first, second) for track in (before, after)] == [True, False, False, True]
    assert max(np.abs(first).max(), np.abs(second).max()) <= 10 ** (-12 / 20)
    assert user.transport.after.isChecked()
    player.release()


def test_a_hung_audio_server_is_reported_and_the_window_still_closes(user, scene, server):
    player = user.screen.player
    user.open_scene(scene)
    user.click(user.transport.loop)
    user.click(user.transport.play)
    user.wait(lambda: player.place > 0.1)
    server.process.send_signal(signal.SIGSTOP)
    user.wait(user.banner.isVisible)
    assert user.banner.text().startswith("No sound")
    assert not player.playing

    user.click(user.transport.play)
    user.wait(lambda: len(_workers()) == 3)
    assert user.window.close()
    user.wait(lambda: not _workers())


def _workers():
    return [child for child in multiprocessing.active_children() if child.name.startswith("hearaid_ui.common.worker")]
