"""No output passes full scale, and none replaces a file of the user's."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile

import hearaid
from hearaid.audio.full_scale import write_result
from hearaid.cli.main import main
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.fitter import Fitter
from hearaid.fitting.levels import file_levels
from hearaid.outputs import atomic_output, is_own
from hearaid.settings.presets import load_settings
from hearaid.workbench.compare import compare
from tests.files.sounds import RATE, hiss, room_for, shared_hiss

SEVERE = Audiogram(name="severe", frequencies=(250, 4000), left=(65, 80), right=(65, 80))
SIMULATE = "simulate -o scene --seconds 1 --per-ear 1 --phone 0 --rt60 0.15 --situation steady"


@pytest.fixture(autouse=True)
def recording(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    audio = shared_hiss(RATE, 2)
    soundfile.write("in.wav", audio, RATE, "FLOAT")
    return audio


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize("output", [None, "out.wav", "out.flac", "out.aiff"])
def test_a_loud_fitting_is_turned_down_by_one_gain_that_is_reported(spy, recording, output):
    wanted = Fitter(RATE, SEVERE, load_settings().fitting, file_levels(90)).process(recording)
    assert np.abs(wanted).max() > 2
    result = hearaid.enhance("in.wav", audiogram=SEVERE, full_scale_db=90, output=output)
    down = result.report["output_full_scale_db"] - 90
    assert 0.9 < np.abs(result.audio).max() <= 1
    np.testing.assert_allclose(result.audio, wanted * 10 ** (-down / 20), atol=1e-5)
    assert f"turned down by {down:.1f} dB" in result.report["warnings"][-1]


def test_a_result_within_full_scale_keeps_its_level(spy, recording):
    result = hearaid.enhance("in.wav", output="out.wav")
    assert (result.report["output_full_scale_db"], result.report["warnings"]) == (100, [])
    np.testing.assert_array_equal(result.audio, recording)


@pytest.mark.parametrize("peak", [0.99, 13])
def test_ogg_stays_within_full_scale_once_decoded(peak):
    square = np.sign(hiss(RATE, 2)) * np.float32(peak)
    assert write_result("out.ogg", [square], RATE, RATE) < 0.95 / peak
    assert 0.5 < np.abs(soundfile.read("out.ogg")[0]).max() <= 1


@pytest.mark.parametrize("scored", [True, False])
def test_a_fitting_does_not_change_how_a_method_compares(spy, recording, scored):
    soundfile.write("clean.wav", hiss(RATE), RATE)
    options = {"reference": Path("clean.wav")} if scored else {}
    plain, fitted = (
        compare([Path("in.wav")], ["auto"], Path(), audiogram=audiogram, **options)[0][-1].figures | {"seconds": 0}
        for audiogram in (None, SEVERE)
    )
    assert fitted == pytest.approx(plain, abs=0.01)


def test_a_comparison_says_which_sound_was_turned_down(spy, capsys, recording):
    soundfile.write("in.wav", 0.9 * recording / np.abs(recording).max(), RATE)
    spy.change = lambda ears: ears * (2 if spy.setups[-1].settings.method == "rntf" else 1)
    assert main(["compare", "in.wav", "--methods", "auto", "rntf", "-o", "kept", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [row["output_full_scale_db"] for row in found["rows"]] == pytest.approx([100, 105.2], abs=0.05)
    assert [line.split(":")[0] for line in found["warnings"]] == ["rntf"]
    assert np.abs(soundfile.read("kept/rntf.wav")[0]).max() <= 1


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("enhance -o take1.wav in.wav", "take1.wav"),
        ("compare in.wav --methods auto -o kept", "kept/auto.wav"),
        ("compare in.wav --methods auto --csv table.csv", "table.csv"),
        ("listen --from-file in.wav --noise-span 0:0.5 -o heard.flac", "heard.flac"),
        (SIMULATE, "scene/target.flac"),
        (SIMULATE, "scene/layout.toml"),
    ],
)
def test_only_an_unchanged_output_is_replaced_without_force(spy, capsys, command, name):
    def refused():
        before = contents()
        assert main(command.split()) == 2
        assert contents() == before
        return Path(name).name in (line := capsys.readouterr().err.splitlines()[-1]) and "--force" in line

    (path := Path(name)).parent.mkdir(exist_ok=True)
    path.write_text("mine")
    assert refused()
    assert main([*command.split(), "--force"]) == 0
    assert main(command.split()) == 0
    facts = path.stat()
    path.write_bytes(path.read_bytes()[:-1] + bytes([path.read_bytes()[-1] ^ 1]))
    os.utime(path, ns=(facts.st_atime_ns, facts.st_mtime_ns))
    assert refused()


def test_a_file_that_appears_during_the_work_is_kept(spy):
    def appear(fraction):
        if fraction:
            Path("out.wav").write_text("mine")

    with pytest.raises(hearaid.InputError, match="force=True"):
        hearaid.enhance("in.wav", output="out.wav", progress=appear)
    assert Path("out.wav").read_text() == "mine"


def test_force_never_replaces_an_input(spy):
    with pytest.raises(hearaid.InputError, match="one of the inputs"):
        hearaid.enhance("in.wav", output="in.wav", force=True)


def test_an_empty_file_is_no_loss(spy):
    Path("out.wav").touch()
    assert hearaid.enhance("in.wav", output="out.wav").audio.any()


def test_old_notes_go_with_their_files(user_folder, monkeypatch):
    monkeypatch.setattr("hearaid.outputs._note_of", lambda path: user_folder / f"{path.name}.json")
    for name in ("gone", "kept", "new"):
        Path("gone").unlink(missing_ok=True)
        with atomic_output(Path(name)) as scratch:
            scratch.write_text(name)
        os.utime(user_folder / f"{name}.json", (0, 0))
    assert sorted(path.stem for path in user_folder.iterdir()) == ["kept", "new"]
    assert is_own(Path("kept"))


def test_a_full_disk_keeps_the_old_scene():
    assert main(SIMULATE.split()) == 0
    before = contents()
    with room_for(20_000):
        assert main([*SIMULATE.split(), "--seed", "5"]) == 2
    assert contents() == before


def test_a_scene_is_simulated_again_from_its_edited_text():
    assert main(SIMULATE.split()) == 0
    scene = json.loads((text := Path("scene/scene.json")).read_text("utf-8"))
    scene["recipe"]["spec"]["snr_db"] = 7
    text.write_text(json.dumps(scene))
    assert main(SIMULATE.split()) == 2
    assert main(["simulate", "--from", "scene", "-o", "scene"]) == 0
    assert json.loads(text.read_text("utf-8"))["snr_db"] == 7
