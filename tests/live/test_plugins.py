"""Methods from outside, and the examples, on a real JACK stream."""

import subprocess
import sys
from pathlib import Path

import numpy as np

from hearaid.methods import registry
from tests.live.hearing import sdr_gain
from tests.live.jack_rig import wait_until
from tests.live.test_listen_screen import open_window  # noqa: F401

CODE = """
import hearaid

class Left:
    delay = 160

    def __init__(self, setup):
        self.noise = setup.noise

    def process(self, block):
        if abs(block).max() > 0.5:
            raise ValueError("too much")
        return block[:, [0, 0]] * [1, 0]

METHOD = hearaid.Declaration(block=Left, calibration=True)
"""


def install(folder):
    """A package as an installer leaves it."""
    (folder / "leftward").mkdir()
    (folder / "leftward" / "__init__.py").write_text(CODE)
    (info := folder / "leftward-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: leftward\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[hearaid.methods]\nleftward = leftward:METHOD\n")


def test_an_installed_method_shows_in_the_window_runs_live_and_is_named_when_it_fails(
    request,
    start_jack,
    open_window,  # noqa: F811
    cafe,
    tmp_path,
    monkeypatch,
):
    install(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    registry.installed.cache_clear()
    request.addfinalizer(registry.installed.cache_clear)
    aid = start_jack(rate=16000, block=256).device("aid", 8, sound=cafe.calibration)
    window = open_window()
    card = window.screen.sound
    window.state.change(strength=1.0)
    window.pick(window.screen.devices.input, aid.key)
    window.wait(lambda: window.status.phase == "open")
    window.click(card.listen)
    window.wait(lambda: window.status.phase == "listening")

    def right_over_left():
        left, right = aid.next_heard(0.3, window.wait)[1].std(axis=0)
        return right / (left + 1e-9)

    assert card.methods.method.findText("leftward") >= 0
    card.methods.method.setCurrentText("leftward")
    window.wait(lambda: window.status.audio.chain_delay > 0.01)
    window.wait(lambda: 0 <= right_over_left() < 0.1 and aid.next_heard(0.1, window.wait)[1].any())

    aid.play(cafe.calibration + np.float32(0.9) * (np.arange(len(cafe.calibration)) == 100)[:, None])
    window.wait(lambda: "leftward failed: ValueError: too much" in window.screen.banner.text())
    window.wait(lambda: right_over_left() > 0.5)

    card.methods.method.setCurrentText("RNMF")
    card.published.click()
    window.wait(lambda: window.status.delay_ms > 4000)
    card.published.click()
    window.wait(lambda: window.status.delay_ms < 100)


def test_the_example_of_a_callback_cleans_the_talker(start_jack, cafe):
    aid = start_jack(rate=16000, block=256).device("aid", 8, sound=cafe.calibration)
    script = Path(__file__).parents[2] / "examples" / "stream_callback.py"
    with subprocess.Popen([sys.executable, script, "aid", "ears+phone", "5"], stdout=subprocess.PIPE, text=True) as run:
        assert "Calibrating" in run.stdout.readline()
        assert "Listening" in run.stdout.readline()
        began = aid.play(cafe.mixture)
        wait_until(lambda: aid.heard.count > began + 24000)
        assert sdr_gain(aid, cafe, began, 2) > 3
        assert int(run.stdout.readline().split()[0]) > 20
    assert run.returncode == 0
