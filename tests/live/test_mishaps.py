"""Devices, folders and systems that are not as one would wish."""

import errno
import multiprocessing
import os
from types import SimpleNamespace

import numpy as np
import pytest

from hearaid.array.layouts import load_layout
from hearaid.arrays import RATE
from hearaid.audio import devices, playback
from hearaid.audio.choice import Choice
from hearaid.audio.devices import Device, NoSound, device_index, devices_here
from hearaid.audio.files import open_audio
from hearaid.children import spawn
from hearaid.live.runtime import duplex, rig
from hearaid.live.runtime.link import AudioReport, Link
from hearaid.live.runtime.plan import Plan
from hearaid.live.runtime.recorder import Recorder
from hearaid.settings.presets import load_settings
from hearaid.workbench import listening
from hearaid.workbench.listening import Hardware, make_plan
from hearaid_ui.common.state import AppState
from hearaid_ui.listen.steps import SoundCard
from tests.live.jack_rig import wait_until


@pytest.fixture
def connect(monkeypatch):
    def connect(*listed):
        keys = ("name", "max_input_channels", "max_output_channels")
        infos = [dict(zip(keys, each, strict=True), hostapi=0, default_samplerate=48000) for each in listed]
        sounddevice = SimpleNamespace(
            query_hostapis=lambda: [{"name": "Core Audio"}],
            query_devices=lambda: infos,
            default=SimpleNamespace(device=(-1, -1)),
        )
        monkeypatch.setattr(devices, "portaudio", lambda: sounddevice)
        monkeypatch.setattr(listening, "list_devices", devices_here)

    return connect


def test_a_headset_that_is_listed_as_an_input_and_an_output_serves_as_both(connect):
    connect(("Headset", 2, 0), ("Headset", 0, 2))
    choice = Choice(input="Headset, Core Audio", output="Headset, Core Audio")
    plan = make_plan(choice, Hardware.find(), load_settings())
    assert (plan.input.inputs, plan.output.outputs) == (2, 2)
    assert make_plan(choice, Hardware.find(plan), load_settings()) == plan


def test_two_devices_of_one_make_can_each_be_chosen(connect):
    connect(("Card", 2, 2), ("Card", 2, 2), ("Card", 2, 2))
    keys = [device.key for device in Hardware.find().devices]
    assert [device_index(key, "output") for key in keys] == [0, 1, 2]


@pytest.mark.parametrize(
    ("details", "cause"),
    [
        (("Error opening Stream: Invalid sample rate", -9997), "Invalid sample rate"),
        (("Error opening Stream: Unanticipated host error", -9999, (2, 5, "Access is denied.")), "Access is denied"),
        (("Error opening Stream: Unanticipated host error", -9999, (2, 5, "")), "Unanticipated host error"),
    ],
)
def test_wasapi_is_asked_to_convert_and_its_refusal_is_passed_on(monkeypatch, details, cause):
    surround, asked = Device("Surround", "Windows WASAPI", 0, 8, 48000), []

    def refuse(*_, extra_settings=None, **__):
        asked.append(extra_settings)
        raise LookupError(*details)

    sounddevice = SimpleNamespace(OutputStream=refuse, WasapiSettings=dict, PortAudioError=LookupError)
    monkeypatch.setenv("PIPEWIRE_PROPS", "")
    for module in (devices, playback, duplex):
        monkeypatch.setattr(module, "portaudio", lambda: sounddevice)
        monkeypatch.setattr(module, "device_index", lambda *_: 0)
    for start in (playback.Speaker(surround).start, lambda: duplex.Stream(None, 0, surround, 48000, None)):
        with pytest.raises(NoSound, match=f"Surround.*: {cause}"):
            start()
    assert asked == [{"auto_convert": True}] * 2


def test_a_device_in_use_stays_in_the_list_as_it_was(connect):
    connect(("Card", 2, 2))
    plan = make_plan(Choice(input="Card"), Hardware.find(), load_settings())
    for now in ([], [("Card", 0, 2)]):
        connect(*now)
        assert Hardware.find(plan).devices == (plan.input,)


def stereo_plan():
    return Plan(Device("aid", "test", 2, 0, RATE), load_layout("stereo"), RATE, None)


def test_a_recording_goes_into_a_folder_of_any_name_and_holds_no_infinity(tmp_path):
    plan, takes = stereo_plan(), []
    link = Link(plan)
    running = SimpleNamespace(plan=plan, link=link, late=None, audio=AudioReport())
    recorder = Recorder(tmp_path / os.fsdecode(b"caf\xe9"), running, None, takes.append)
    link.microphones.write(np.float32([[0.5, np.inf], [np.nan, -0.5]] * 500))
    link.output.write(np.zeros((1000, 2), np.float32))
    recorder.finish()
    wait_until(lambda: recorder.seconds or recorder.error)
    assert open_audio(takes[0].microphones).read().tolist() == [[0.5, 0], [0, -0.5]] * 500


def test_sound_that_a_slow_disk_missed_is_counted(tmp_path):
    plan = stereo_plan()
    link = Link(plan)

    def stall(_):
        for ring in (link.microphones, link.output):
            for _ in range(ring.frames // RATE + 2):
                ring.write(np.ones((RATE, 2), np.float32))

    recorder = Recorder(tmp_path, SimpleNamespace(plan=plan, link=link, late=None, audio=AudioReport()), None, stall)
    recorder.finish()
    wait_until(lambda: recorder.seconds or recorder.error)
    silence = np.count_nonzero(open_audio(recorder.folder / "microphones.wav").read()[:, 0] == 0)
    assert recorder.lost == silence / RATE == 2


def test_no_process_stays_when_a_later_one_cannot_start(monkeypatch):
    def all_but_audio(entry, *arguments):
        if "audio" in entry:
            raise OSError(errno.EAGAIN, "no more processes")
        return spawn(entry, *arguments)

    before = set(multiprocessing.active_children())
    monkeypatch.setattr(rig, "spawn", all_but_audio)
    with pytest.raises(OSError, match="no more"):
        rig.Rig(make_plan(Choice(), Hardware(), load_settings()))
    assert set(multiprocessing.active_children()) <= before


@pytest.mark.parametrize(("stored", "volume"), [("loud", 0), ("9", 0), ("-7", -7), ("-" + "9" * 30, -40)])
def test_the_remembered_volume_may_be_anything(qtbot, stored, volume):
    AppState().remembered.setValue("listen/volume", stored)
    qtbot.addWidget(card := SoundCard(AppState()))
    assert card.volume.value() == volume
