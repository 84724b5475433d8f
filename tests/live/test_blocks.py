"""Dropouts and the size of the block, with a stand-in for the sound card."""

import threading
import time
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from hearaid.array.layouts import load_layout
from hearaid.audio.devices import ASIO, JACK, Device, NoSound
from hearaid.fitting.levels import Levels
from hearaid.live.chain.snapshot import Snapshot
from hearaid.live.chain.tone_player import TonePlayer
from hearaid.live.runtime import audio_process, block_size
from hearaid.live.runtime.block_size import Dropouts, block_news, blocks_to_try, remember_block
from hearaid.live.runtime.callback import Callback
from hearaid.live.runtime.link import AudioReport, Link, Wishes
from hearaid.live.runtime.plan import Plan, Played
from hearaid.live.runtime.realtime import RealTime
from hearaid.settings.presets import load_settings
from tests.live.jack_rig import wait_until

CARD, STEREO = Device("Card", "ALSA", 2, 2, 48000), load_layout("stereo")
PLAN = Plan(CARD, STEREO, 48000, CARD)
UNDERFLOW = SimpleNamespace(output_underflow=True)


def tone(start, frames):
    """At the left microphone."""
    return np.outer(0.02 * np.sin(2 * np.pi * 200 / 48000 * np.arange(start, start + frames)), [1, 0]).astype("f")


class Card:
    """It drops out with any block under `holds`."""

    reports_at_once = True

    def __init__(self, block, holds):
        self.block, self.delay, self.heard = block, 2 * block / 48000, []
        self._late, self._closed = block < holds, threading.Event()

    def start(self, callback):
        def run():
            while not self._closed.wait(self.block / 48000):
                out = np.empty((self.block, 2), np.float32)
                callback(tone(len(self.heard) * self.block, self.block), out, self.block, self._late and UNDERFLOW)
                self.heard.append(out)

        self._thread = threading.Thread(target=run, daemon=True)
        self._thread.start()
        return False

    def trouble(self):
        return ""

    def close(self):
        self._closed.set()
        self._thread.join()


@pytest.fixture
def play(monkeypatch):
    monkeypatch.setattr(block_size, "_BURST_SECONDS", 0.02)
    # These would change the whole test run.
    monkeypatch.setattr(audio_process, "go_ahead", lambda: None)
    monkeypatch.setattr(audio_process, "gc", SimpleNamespace(collect=lambda: None, freeze=lambda: None))
    monkeypatch.setattr(audio_process, "sys", SimpleNamespace(setswitchinterval=lambda _: None))

    def play(plan, holds, until, refused=(), **wishes):
        cards, link, ended = [], Link(plan), threading.Event()

        def open_stream(plan, block):
            if block in refused:
                raise NoSound("Not with that block.")
            cards.append(Card(block or 64, holds))
            return cards[-1]

        monkeypatch.setattr(audio_process, "open_stream", open_stream)
        link.fitting.put((load_settings(), None, Levels()))
        link.wishes.put(Wishes(sounding=True, strength=1, **wishes))
        link.filter.put(Snapshot.transparent(STEREO, [1, 0]))
        thread = threading.Thread(target=audio_process.Player(plan, link, None, ended).play, daemon=True)
        thread.start()
        reports = [AudioReport()]
        wait_until(lambda: reports.append(link.audio.take() or reports[-1]) or until(reports[-1], cards), 200)
        ended.set()
        thread.join()
        return reports[-1], cards

    return play


def settled_at(block):
    return lambda report, cards: report.block == block and len(cards[-1].heard) * block > 30000


@pytest.mark.parametrize("mute", [False, True])
def test_it_steps_up_to_the_block_that_holds_and_keeps_the_filter_and_mute(play, mute):
    report, cards = play(PLAN, 256, settled_at(256), mute=mute)
    assert [card.block for card in cards] == [64, 128, 256]
    assert (report.steps, report.strained, report.device_delay) == (2, False, 512 / 48000) and report.dropouts >= 10
    assert "256 frames and the delay 15.0 ms" in block_news(PLAN, report, 15)
    heard = abs(np.concatenate(cards[-1].heard))
    if mute:
        assert not heard.any()
    else:
        # The filter swaps the ears, and the sound fades in.
        assert heard[:2400].max() < 1e-4 and heard[-9600:, 1].max() > 100 * heard[-9600:, 0].max() + 1e-3
    assert blocks_to_try(PLAN) == [256, 512, 1024] and blocks_to_try(replace(PLAN, rate=96000))[0] == 128


@pytest.mark.parametrize(
    ("host", "block", "cure"), [("ALSA", 64, "automatic"), (JACK, None, "JACK's settings"), (ASIO, None, "panel")]
)
def test_a_block_that_was_chosen_is_kept_and_the_user_is_told(play, host, block, cure):
    plan = replace(PLAN, input=replace(CARD, host_api=host), block=block)
    report, cards = play(plan, 256, lambda report, _: report.strained)
    assert len(cards) == 1 and cure in block_news(plan, report, 7)


def test_a_block_that_the_device_refuses_is_passed_over_and_a_clean_run_earns_a_smaller_one(play, monkeypatch):
    monkeypatch.setattr(block_size, "CLEAN_SECONDS", 0.1)
    _, cards = play(PLAN, 0, settled_at(256), refused=(64, 128))
    assert [card.block for card in cards] == [256] and blocks_to_try(PLAN)[0] == 128


@pytest.mark.parametrize(("apart", "mounted"), [(0.01, False), (1, True), (10, False)])
def test_one_hitch_or_rare_ones_are_borne(apart, mounted):
    dropouts = Dropouts(0)
    for count in range(1, 20):
        dropouts.note(5 + apart * count, count)
    assert dropouts.mounted == mounted


@pytest.mark.parametrize("text", ["{", '{"version": 1, "blocks": 3}', '{"version": 2}'])
def test_a_damaged_memory_is_replaced_and_a_newer_one_left_alone(user_folder, text):
    (path := user_folder / "blocks.json").write_text(text)
    assert blocks_to_try(PLAN)[0] == 64
    remember_block(PLAN, 128)
    assert path.read_text() == text if "2" in text else blocks_to_try(PLAN)[0] == 128


def callback_for(plan):
    link = Link(plan)
    engine = RealTime(48000, STEREO, (load_settings(), None, Levels()), link, 128)
    return Callback(engine, TonePlayer(48000), link, 384, reports_at_once=True), link


def sharpness(sound):
    """The largest step between samples, against a pure tone's."""
    return abs(np.diff(sound[:, 0])).max() / (abs(sound).max() * 2 * np.pi * 200 / 48000)


@pytest.mark.parametrize(("flags", "clicks"), [(UNDERFLOW, False), (False, True)])
def test_sound_comes_back_after_a_dropout_without_a_click(flags, clicks):
    callback, _ = callback_for(PLAN)
    out, gap = np.zeros((1220, 64, 2), np.float32), 1201
    # The card loses half a period of the microphones' sound, at its peak, and plays silence.
    for number, block in enumerate(out):
        callback(tone(64 * number + 120 * (number >= gap), 64), block, 64, number == gap and flags)
    out[gap - 1] = 0
    assert (sharpness(np.concatenate(out[gap - 1 :])) > 3) == clicks and not callback.error


def test_a_played_sound_that_comes_late_fades_out_and_in():
    callback, link = callback_for(Plan(Played("tone", "", 48000, time.time), STEREO, 48000, CARD))
    out = np.zeros((1240, 64, 2), np.float32)
    for number, block in enumerate(out):
        if not 1201 <= number < 1216:
            link.feed.write(tone(link.feed.count, 64 * (number + 1) - link.feed.count))
        callback(None, block, 64, False)
    assert callback.dropouts == 15 and abs(out[1214]).max() < 1e-5 < 0.01 < abs(out[1220:]).max()
    assert sharpness(np.concatenate(out[1190:])) < 3
