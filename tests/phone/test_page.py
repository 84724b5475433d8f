"""The real page in Chromium. Its clock slips on a busy machine, so see also benchmarks/phone_browser.py."""

from importlib.resources import files

import numpy as np
import soxr

from hearaid.array.layout import head_layout
from hearaid.arrays import RATE
from hearaid.live.learner.learner import Learner
from tests.live.late_rig import carried
from tests.phone.rig import Client, is_open, lag_of


def is_from(block, wav):
    """Whether both channels are a stretch of the file, unprocessed and in their order."""
    start = -lag_of(wav[:, 0], np.pad(block[:, 0], (0, len(wav) - len(block))))[0]
    return np.allclose(block, wav.take(np.arange(start, start + len(block)), axis=0, mode="wrap"), atol=2e-4)


def test_a_browser_pairs_is_aligned_steers_drops_out_returns_and_is_removed(desktop, open_browser, monkeypatch):
    random, wait, phone, packets = np.random.default_rng(0), desktop.wait, desktop.phone, []
    wav = soxr.resample(random.normal(0, 0.03, (3 * RATE, 1)) + random.normal(0, 0.01, (3 * RATE, 2)), RATE, 44100)
    monkeypatch.setattr(phone, "_deliver", lambda block, first: packets.append((first, block)))
    url = desktop.invite()
    browser = open_browser(url, wav, 44100)

    assert wait(lambda: phone.state.format) == (2, 44100, ())
    wait(lambda: browser.text("state") == "Ready")
    assert browser.run("document.documentElement.scrollWidth <= innerWidth && innerWidth == 375")
    wait(lambda: browser.run("document.getElementById('level').value") > -40)
    assert Client(url).request("pair", "{}")[0] == 403
    wait(lambda: packets and is_from(packets[-1][1][:441], wav))
    wait(lambda: sum(len(block) for _, block in packets) > 7 * 44100)
    ordered = sorted(packets, key=lambda packet: packet[0])
    assert np.diff([first for first, _ in ordered]).min() == 882

    phone.set_limit(-6)
    strength = round(desktop.status.wishes.strength - 0.1, 2)
    wait(lambda: browser.press("quieter") and desktop.status.wishes.volume_db < -6)
    wait(lambda: browser.press("weaker"))
    wait(lambda: desktop.status.wishes.strength == strength)
    wait(lambda: browser.press("mute"))
    wait(lambda: desktop.status.wishes.mute)

    browser.set_network(offline=True)
    wait(lambda: browser.text("state") == "Looking for the computer…" and not phone.state.sending)
    browser.set_network()
    wait(lambda: phone.state.sending)
    assert browser.press("toggle")
    wait(lambda: browser.text("state") == "Microphone off" and not phone.state.sending)
    browser.visit(url)
    wait(lambda: phone.state.sending)

    phone.close()
    wait(lambda: not is_open(Client(url).port) and "was removed" in browser.text("state"))
    assert not browser.errors

    # The ears hear the room that the browser's microphone heard, and the phone's sound comes late and drifting.
    sent = soxr.resample(np.concatenate([block for _, block in ordered]), 44100, RATE)[: 7 * RATE]
    ears = (sent.mean(axis=1, keepdims=True) + random.normal(0, 0.01, sent.shape)).astype(np.float32)
    aligned, _ = carried(ears, sent, 44100, drift=1e-4, lateness=(0.05, 0.15))
    lag, similarity = lag_of(ears[4 * RATE : 6 * RATE, 0], aligned[4 * RATE : 6 * RATE, 0])
    assert abs(lag) <= 4
    assert similarity > 0.5
    heard = np.hstack([ears, aligned])
    learner = Learner(desktop.settings, head_layout(1, 2), heard[RATE : 3 * RATE], late=2, remote=True)
    learner.update(lambda start, stop: heard[start:stop], 6 * RATE, since=3 * RATE)
    assert learner.report["phone_used"]


def test_the_page_allows_for_safari_and_firefox(desktop, open_browser, hiss):
    """Chromium stands in for them: it is made to do what they are known to do differently."""
    wait, browser = desktop.wait, open_browser("about:blank", hiss, 48000)
    safari = """
        addEventListener("touchend", () => (window.touched = true), true);
        const lock = { released: false, release() {} };
        navigator.wakeLock.request = async () => (window.touched ? lock : Promise.reject());
    """
    browser.call("Page.enable")
    browser.call("Page.addScriptToEvaluateOnNewDocument", source=safari)
    browser.call("Page.navigate", url=desktop.invite())
    wait(lambda: "Touch the screen to keep it on" in browser.text("facts"))
    browser.run("document.body.dispatchEvent(new Event('touchend', { bubbles: true }))")
    wait(lambda: "The screen stays on" in browser.text("facts"))

    # A packet here is one block of four frames, and the second block is silent in Firefox's way.
    packets = browser.run(f"""{{
        const sampleRate = 200, packets = [];
        const postMessage = ({{ first, samples }}) => packets.push([first, ...samples]);
        const AudioWorkletProcessor = class {{ port = {{ postMessage }} }};
        const registerProcessor = (name, Packer) => {{
            const packer = new Packer({{ processorOptions: {{ channels: 1 }} }});
            for (const input of [[[1, 2, 3, 4]], [], [[5, 6, 7, 8]]]) packer.process([input], [[[0, 0, 0, 0]]]);
        }};
        {files("hearaid.live.phone").joinpath("page", "worklet.js").read_text("utf-8")}
        packets;
    }}""")
    assert packets == [[0, 1, 2, 3, 4], [4, 0, 0, 0, 0], [8, 5, 6, 7, 8]]
