"""`hearaid devices` and `hearaid listen`."""

import json

import numpy as np
import pytest

from hearaid.arrays import RATE
from hearaid.audio.choice import Choice, load_choice, save_choice
from hearaid.audio.devices import Device, NoSound, find_device
from hearaid.audio.files import open_audio
from hearaid.audio.writing import write_audio
from hearaid.cli.main import main
from hearaid.dsp.resampling import resample
from hearaid.errors import InputError
from hearaid.fitting.audiogram import STANDARD_AUDIOGRAMS
from hearaid.fitting.dose import a_weighted_dbfs
from hearaid.fitting.reader import write_audiogram
from hearaid.live.runtime.controller import Listener
from hearaid.metrics.scores import sdr
from hearaid.settings.presets import load_settings
from hearaid.workbench.listening import Hardware, cautions, make_plan

DEVICES = (
    Device("USB Interface", "ALSA", 10, 2, 48000),
    Device("USB Interface 2", "ALSA", 4, 0, 44100),
    Device("default", "ALSA", 32, 32, 44100, default_input=True, default_output=True),
    Device("system", "JACK Audio Connection Kit", 2, 2, 48000),
)


@pytest.fixture
def no_portaudio(tmp_path, monkeypatch):
    """In every process started from here, sounddevice fails as it does without the library."""
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))


@pytest.fixture
def quick(tmp_path):
    (preset := tmp_path / "quick.toml").write_text("version = 1\n[live]\ncalibration_seconds = 1.0\n")
    return ["--preset", str(preset)]


def plan_for(**choice):
    return make_plan(Choice(**choice), Hardware(DEVICES), load_settings())


def test_a_device_is_found_by_name_and_a_doubtful_name_is_refused():
    assert find_device(DEVICES, " usb interface", "input") == DEVICES[0]
    assert find_device(DEVICES, "usb", "output") == DEVICES[0]
    assert find_device(DEVICES, None, "input") == DEVICES[2]
    with pytest.raises(NoSound, match="not connected"):
        find_device(DEVICES, "Interface, ALSA", "output")
    with pytest.raises(NoSound, match="several"):
        find_device(DEVICES, "usb", "input")


def test_layouts_and_outputs_follow_from_the_device():
    plan = plan_for(input="USB Interface")
    assert (len(plan.layout), plan.output, plan.rate, cautions(plan)) == (8, DEVICES[0], 48000, [])
    both = plan_for(input="USB Interface", phone_input="system")
    assert (len(both.layout), both.whole_layout.microphones) == (6, plan.layout.microphones)
    assert len(plan_for(input="default").layout) == 2
    assert "loudspeaker" in cautions(plan_for(input="default"))[0]
    for choice, cause in (
        ({"input": "USB Interface 2"}, "ambiguous"),
        ({"input": "system", "layout": "ears"}, "6 microphones"),
        ({"input": "system", "output": "USB"}, "choose both from one"),
    ):
        with pytest.raises(InputError, match=cause):
            plan_for(**choice)


def test_a_choice_from_a_newer_version_is_left_untouched(user_folder):
    (file := user_folder / "devices.json").write_text('{"version": 2, "input": "aid"}')
    assert load_choice() == Choice()
    save_choice(Choice(input="other"))
    assert json.loads(file.read_text()) == {"version": 2, "input": "aid"}


def test_without_portaudio_the_package_is_named_and_the_simulated_room_still_runs(no_portaudio, quick, capsys):
    for command in (["devices"], ["listen"]):
        assert main(command) == 2
        assert "libportaudio2" in capsys.readouterr().err
    assert main(["listen", "--input", "simulated room", "--seconds", "0.5", "--json", *quick]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["output"] is None
    assert report["seconds"] >= 0.5
    assert "libportaudio2" in report["warnings"][0]


def test_devices_are_listed_and_one_microphone_is_listened_to(start_jack, cafe, quick, capsys):
    aid = start_jack(rate=32000).device("aid", 1, 1, resample(cafe.calibration[:, :1], RATE, 32000))
    assert main(["devices", "--json"]) == 0
    listed = {device["key"]: device for device in json.loads(capsys.readouterr().out)["devices"]}
    assert (listed[aid.key]["inputs"], listed[aid.key]["rate"]) == (1, 32000)
    assert main(["listen", "--input", "AID", "--seconds", "1.5", "--json", *quick]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["output"], report["learner_restarts"]) == (aid.key, 0)
    assert aid.heard.data.any()
    played = np.trim_zeros(aid.heard.data[:, 0])[:, None]
    assert report["output_db"] == pytest.approx(a_weighted_dbfs(played, 32000)[0] + 100, abs=4)
    assert report["dose_percent"] > 0
    assert load_choice().input == aid.key


@pytest.mark.parametrize(("fitted", "volume_db"), [(False, 9), (True, 0)])
def test_with_a_fitting_the_volume_stops_at_0(no_jack, tmp_path, monkeypatch, fitted, volume_db):
    write_audiogram(tmp_path / "loss.json", STANDARD_AUDIOGRAMS["S3"])
    wished = []

    def interrupt(listener, plan):
        raise KeyboardInterrupt

    monkeypatch.setattr(Listener, "adjust", lambda listener, **wishes: wished.append(wishes))
    monkeypatch.setattr(Listener, "open", interrupt)
    fitting = ["--audiogram", str(tmp_path / "loss.json")] * fitted
    assert main(["listen", "--input", "simulated", "--volume", "9", *fitting]) == 0
    assert wished == [{"volume_db": volume_db}]


def test_from_file_writes_the_talker_as_long_as_the_input_and_late_by_the_stated_delay(cafe, tmp_path, capsys):
    mixture, noise, out = (str(tmp_path / name) for name in ("mixture.wav", "noise.wav", "out.wav"))
    write_audio(mixture, resample(cafe.mixture[: 6 * RATE], RATE, 44100), 44100)
    write_audio(noise, cafe.calibration, RATE)
    assert main(["listen", "--from-file", mixture, "--noise", noise, "-o", out, "--json"]) == 0
    delay = json.loads(capsys.readouterr().out)["delay_samples"]
    written = open_audio(out)
    heard, rate, front = written.read(), written.rate, open_audio(mixture).read()[:, 0]
    assert (heard.shape, rate) == ((6 * 44100, 2), 44100)
    assert delay <= 0.005 * rate
    assert np.correlate(heard[: 8000 + 400, 0], front[:8000]).argmax() == delay
    target, later = cafe.target[3 * RATE : 6 * RATE], resample(heard, rate, RATE)[3 * RATE :]
    assert sdr(target, later) > sdr(target, cafe.mixture[3 * RATE : 6 * RATE, [0, 3]]) + 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--from-file a.wav --noise a.wav", "-o"),
        ("--from-file a.wav -o b.wav", "--noise"),
        ("--from-file a.wav --noise a.wav -o a.wav", "one of the inputs"),
        ("--from-file a.wav --noise a.wav -o b.wav --input aid", "--input cannot"),
        ("--from-file a.wav --noise a.wav -o b.wav --phone-delay -5", "delay"),
        ("--from-file a.wav --noise a.wav -o b.wav --listener L0001", "no audiogram"),
        ("--input simulated --listener L0001", "no audiogram"),
        ("--noise a.wav", "needs --from-file"),
        ("--input simulated --volume nan", "--volume"),
        ("--input simulated --rate 5", "rate"),
    ],
)
def test_a_mistake_gets_one_line(no_jack, cafe, tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    write_audio("a.wav", cafe.calibration, RATE)
    assert main(["listen", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert not (tmp_path / "b.wav").exists()
