"""The ways of macOS and Windows, with stand-ins for PortAudio."""

import io
import json
import os
import subprocess
from dataclasses import asdict
from types import SimpleNamespace

import numpy as np
import pytest

from hearaid.audio import devices, playback, presence
from hearaid.audio.choice import Choice, load_choice, save_choice
from hearaid.audio.devices import Device, NoSound
from hearaid.cli.main import main
from hearaid.live.runtime import duplex, rig
from hearaid.settings.presets import load_settings
from hearaid.workbench import listening
from hearaid.workbench.listening import Hardware, cautions, make_plan, output_question
from hearaid_ui.common import dialogs
from hearaid_ui.common.state import AppState
from hearaid_ui.listen.screen import ListenScreen
from tests.live.jack_rig import wait_until

MAC, WASAPI = "Core Audio", "Windows WASAPI"
LISTED = (
    Device("MacBook Microphone", MAC, 1, 0, 48000, default_input=True),
    Device("MacBook Speakers", MAC, 0, 2, 48000, host_default_output=True),
    Device("Jabra", MAC, 2, 0, 48000),
    Device("Jabra", MAC, 0, 2, 48000),
    Device("Speakers (Realtek(R) Audio)", "MME", 0, 2, 48000, default_output=True),
    Device("Headset Microphone (Jabra Evolv", "MME", 2, 0, 48000),
    Device("Headset Earphone (Jabra Evolve ", "MME", 0, 2, 48000),
    Device("Speakers (Realtek(R) Audio)", WASAPI, 0, 2, 48000, host_default_output=True),
    Device("Microphone Array (Realtek(R) Audio)", WASAPI, 2, 0, 48000),
    Device("Headset Microphone (Jabra Evolve 40)", WASAPI, 2, 0, 48000),
    Device("Headset Earphone (Jabra Evolve 40)", WASAPI, 0, 2, 48000),
    Device("Microphone (Yeti)", WASAPI, 2, 0, 48000),
    Device("Interface", "ASIO", 8, 2, 48000),
    Device("default", "ALSA", 32, 32, 48000),
)


def planned(index):
    choice = Choice(input=LISTED[index].key)
    return choice, make_plan(choice, Hardware(LISTED), load_settings())


@pytest.mark.parametrize(
    ("source", "output", "asks"),
    [
        (0, 1, True),
        (2, 3, False),
        (5, 6, False),
        (8, 7, True),
        (9, 10, False),
        (11, 7, True),
        (12, 12, False),
        (13, 13, True),
    ],
)
def test_automatic_is_the_same_device_and_asks_before_any_other(source, output, asks):
    choice, plan = planned(source)
    assert (plan.output, bool(output_question(choice, plan))) == (LISTED[output], asks)
    assert not output_question(choice.model_copy(update={"output": plan.output.key}), plan)


def test_mme_gets_a_warning():
    assert "MME delays" in cautions(planned(5)[1])[0] and not cautions(planned(9)[1])


@pytest.mark.parametrize(("terminal", "typed"), [(False, "yes\n"), (True, "\n")])
def test_the_command_plays_on_no_other_device_without_a_yes(monkeypatch, capsys, terminal, typed):
    monkeypatch.setattr(listening, "list_devices", lambda: LISTED)
    monkeypatch.setattr("sys.stdin", SimpleNamespace(isatty=lambda: terminal, readline=io.StringIO(typed).readline))
    assert main(["listen", "--input", "MacBook Microphone"]) == 2
    assert "through MacBook Speakers" in capsys.readouterr().err and load_choice().output is None


@pytest.mark.parametrize("agreed", [False, True])
def test_the_window_plays_on_no_other_device_without_a_yes(qtbot, monkeypatch, agreed):
    monkeypatch.setattr(listening, "list_devices", lambda: LISTED)
    asked, heard = [], []
    monkeypatch.setattr(dialogs, "confirm", lambda *args: asked.append(args[2]) or agreed)
    save_choice(Choice(input=LISTED[0].key))
    qtbot.addWidget(screen := ListenScreen(AppState()))
    opened = []
    screen.listener.open, screen.listener.listen = opened.append, lambda: heard.append(True)
    screen.microphones.check.click()
    qtbot.waitUntil(lambda: bool(opened))
    assert not asked and load_choice().output is None
    screen.sound.listen.click()
    qtbot.waitUntil(lambda: bool(asked))
    screen.shutdown()
    assert (bool(heard), load_choice().output) == (agreed, LISTED[1].key if agreed else None)


def test_a_device_that_is_unplugged_under_a_running_stream_ends_it(monkeypatch):
    listed = list(LISTED)
    monkeypatch.setattr(presence, "_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(presence, "list_devices", lambda asio: list(listed))
    monkeypatch.setattr(
        rig, "_Child", lambda *_: SimpleNamespace(alive=True, pid=0, cpu_seconds=0, end=lambda *_: None)
    )
    running = rig.Rig(planned(2)[1])
    assert running.watch()[0] == ""
    del listed[3]
    wait_until(lambda: running.watch()[0])
    assert running.watch()[0] == "The output device Jabra, Core Audio was lost."
    running.close()


def test_playback_ends_when_its_device_is_unplugged(monkeypatch):
    stream, fill, silence = SimpleNamespace(start=lambda: None), [], np.zeros((16, 2))
    monkeypatch.setattr(presence, "_PAUSE_SECONDS", 0.01)
    monkeypatch.setattr(presence, "list_devices", lambda asio: LISTED[:3])
    monkeypatch.setattr(
        playback,
        "portaudio",
        lambda: SimpleNamespace(OutputStream=lambda *_, callback, **__: fill.append(callback) or stream),
    )
    monkeypatch.setattr(playback, "device_index", lambda *_: 0)
    (speaker := playback.Speaker(LISTED[3])).start()
    with pytest.raises(NoSound, match="Jabra, Core Audio was lost"):
        wait_until(lambda: speaker.write(silence) or fill[0](silence))


@pytest.mark.parametrize(
    ("source", "refused", "tried", "frames"),
    [
        (12, 0, [None], 64),
        (2, 0, [None], 128),
        (9, 0, [{"exclusive": True}], 128),
        (9, 1, [{"exclusive": True}, {"auto_convert": True}], 128),
    ],
)
def test_each_host_api_is_opened_for_its_least_delay(monkeypatch, source, refused, tried, frames):
    asked, plan = [], planned(source)[1]

    def stream(**options):
        asked.append(options)
        if len(asked) <= refused:
            raise LookupError
        return SimpleNamespace(latency=(0.001, 0.001))

    monkeypatch.setattr(os, "environ", {})
    for module in (devices, duplex):
        monkeypatch.setattr(
            module, "portaudio", lambda: SimpleNamespace(Stream=stream, WasapiSettings=dict, PortAudioError=LookupError)
        )
    monkeypatch.setattr(duplex, "device_index", lambda *_: 0)
    duplex.Stream(plan.input, 2, plan.output, 48000, 64)
    assert [options["extra_settings"] for options in asked] == [(each, each) for each in tried]
    assert asked[-1]["latency"] * 48000 == pytest.approx(frames)
    assert ("SD_ENABLE_ASIO" in os.environ) == (plan.input.host_api == "ASIO")


def test_asio_drivers_are_loaded_only_to_look_for_devices_while_nothing_runs(monkeypatch):
    loaded = []

    def run(*_, env, **__):
        loaded.append("SD_ENABLE_ASIO" in env)
        listed = [asdict(device) for device in LISTED if device.host_api != "ASIO" or loaded[-1]]
        return SimpleNamespace(returncode=0, stdout=json.dumps(listed).encode())

    plan = planned(9)[1]
    monkeypatch.setattr(devices, "_asio_devices", None)
    monkeypatch.setattr(subprocess, "run", run)
    lists = [Hardware.find().devices, Hardware.find(plan).devices, devices.list_devices(), Hardware.find().devices]
    assert loaded == [True, False, False, True] and all(set(each) == set(LISTED) for each in lists)
