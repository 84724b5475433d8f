"""The page as a wearer meets it: with a finger, on a bad network, and at each ending."""

import os
import re
import signal
import subprocess
import sys

import pytest

from hearaid.arrays import RATE
from tests.live.jack_rig import wait_until
from tests.phone.rig import Client

WATCH_MICROPHONES = """
    const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
    window.tracks = [];
    navigator.mediaDevices.getUserMedia = async (wishes) => {
        const stream = await open(wishes);
        tracks.push(...stream.getTracks());
        return stream;
    };
"""


def microphone_open(browser):
    return browser.run("tracks.some((track) => track.readyState == 'live')")


def is_readable(browser):
    """Large type that fits the screen, on the page's own colours."""
    return browser.run("""{
        const hint = document.getElementById('hint'), box = hint.getBoundingClientRect();
        parseFloat(getComputedStyle(hint).fontSize) * visualViewport.scale >= 20 && box.height > 0
            && box.right <= innerWidth && box.bottom <= innerHeight
    }""")


@pytest.fixture
def visit(open_browser, hiss):
    def visit(url):
        browser = open_browser("about:blank", hiss, 48000)
        browser.call("Page.enable")
        browser.call("Page.addScriptToEvaluateOnNewDocument", source=WATCH_MICROPHONES)
        browser.call("Page.navigate", url=url)
        return browser

    return visit


def test_only_a_tap_raises_the_volume_and_only_confirmed_states_show(desktop, visit, hiss):
    desktop.listen(hiss[:RATE])
    url, wait = desktop.invite(), desktop.wait
    browser, other = visit(url), Client(url)
    wait(lambda: browser.text("state") == "This phone cannot help now" and browser.text("sound") == "Sound is on")
    browser.run("for (let presses = 0; presses < 10; presses++) quieter.click()")
    wait(lambda: browser.text("volume-text") == "10 steps quieter")
    for size in ((375, 420), (667, 280)):
        browser.turn(*size)
        for name in ("louder", "volume-text"):
            for move in ((0, -60), (0, 60), (80, -10)):
                browser.run("scrollTo(0, 0)")
                browser.touch(name, *move)
                assert browser.text("volume-text") == "10 steps quieter"
    assert desktop.status.wishes.volume_db == -30
    browser.turn(667, 340)
    wait(lambda: browser.run("scrollY") == 0)
    browser.touch("louder")
    wait(lambda: browser.text("volume-text") == "9 steps quieter")

    browser.run("""window.said = [];
        new MutationObserver(() => said.push(sound.textContent)).observe(sound, { childList: true })""")
    browser.set_network(latency_ms=1000)
    browser.run("for (const button of [louder, louder, louder, louder, mute]) button.click()")
    wait(lambda: browser.text("sound") == "Muted")
    assert (desktop.status.wishes.mute, desktop.status.wishes.volume_db) == (True, -24)
    assert browser.run("said") == ["Muting…", "Muted"]
    browser.set_network()
    wait(lambda: browser.press("mute"))
    wait(lambda: browser.text("sound") == "Sound is on")

    browser.set_network(offline=True)
    browser.press("mute")
    wait(lambda: browser.text("sound").startswith("Not muted yet"))
    assert "Muted" not in browser.run("said")[2:]
    assert not desktop.status.wishes.mute
    browser.run("{ const now = performance.now.bind(performance); performance.now = () => now() + 15000 }")
    wait(lambda: browser.text("state") == "No connection" and not microphone_open(browser))
    browser.turn(375, 620)
    browser.set_network()
    wait(lambda: browser.text("sound") == "Muted" and microphone_open(browser))
    assert desktop.status.wishes.mute

    browser.call("Network.clearBrowserCookies")
    wait(lambda: browser.text("state") == "This code has been used" and not microphone_open(browser))
    assert is_readable(browser)
    browser.visit(f"https://127.0.0.1:{other.port}/wrong/")
    wait(lambda: browser.text("state") == "This code is not the one that the computer shows")
    assert is_readable(browser)
    assert "add the phone" in browser.text("hint")
    assert not browser.errors


def test_closing_the_terminal_closes_the_phones_microphone(no_jack, visit, tmp_path):
    command = "-m hearaid listen --input simulated --phone --phone-address 127.0.0.1 --phone-port 0"
    with (
        (log := tmp_path / "log").open("wb") as errors,
        subprocess.Popen([sys.executable, *command.split()], stderr=errors, start_new_session=True) as process,
    ):
        try:
            browser = visit(wait_until(lambda: re.search(r"(https://\S+)\n", log.read_text(errors="ignore")))[1])
            wait_until(lambda: microphone_open(browser) and browser.text("facts"))
        finally:
            os.killpg(process.pid, signal.SIGHUP)
        wait_until(lambda: browser.text("state") == "hearaid was closed on the computer")
    assert not microphone_open(browser)
    assert is_readable(browser)
    assert "open hearaid again" in browser.text("hint")
