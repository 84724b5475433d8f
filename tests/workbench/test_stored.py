"""Files as version 1 of each format was really saved. Every release must read them whole, so they are never edited."""

import json
import shutil
import tomllib
from pathlib import Path

import hearaid
from hearaid.audio.files import open_audio
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.levels import Levels, device_levels
from hearaid.fitting.reader import read_audiogram
from hearaid.settings.presets import import_preset, list_presets, load_settings
from hearaid.workbench.jobs import plan_batch
from hearaid.workbench.replay import recording_in
from hearaid.workbench.session import open_session

SESSION, FILES = (Path(__file__).resolve().parent / f"{kind}-version-1" for kind in ("session", "files"))


def values(tree, *place):
    """Each value by its place, so that a later release may add keys."""
    if not isinstance(tree, dict | list):
        return {(place, tree)}
    items = tree.items() if isinstance(tree, dict) else enumerate(tree)
    return {value for key, branch in items for value in values(branch, *place, key)}


def test_a_session_opens_and_replays():
    session, stored = open_session(SESSION), json.loads((SESSION / "session.json").read_text("utf-8"))
    opened = session.relocated(lambda path, *_: path.relative_to(SESSION)).model_dump(mode="json")
    assert values(stored) - values(opened) == values({"format": "hearaid session", "version": 1})
    assert open_audio(session.results[0].file).read().shape == (8000, 2)
    files, keywords = recording_in(SESSION)
    replayed = hearaid.enhance(files, method="rnmf", **keywords)
    assert replayed.layout == session.layout
    assert replayed.audio.shape == (8000, 2)
    assert replayed.audio.any()


def test_a_preset_that_changes_every_setting():
    name, stored = import_preset(FILES / "preset.toml"), tomllib.loads((FILES / "preset.toml").read_text("utf-8"))
    rest = {"version": 1, "description": list_presets()[name]}
    assert values(stored) - values(load_settings(name).model_dump()) == values(rest)


def test_an_audiogram():
    saved = Audiogram(name="Exämple", frequencies=(500, 1500, 4000), left=(20, 32.5, 50), right=(-5, 35, 60))
    assert read_audiogram(FILES / "audiogram.json") == saved


def test_device_levels(user_folder):
    shutil.copy(FILES / "levels.json", user_folder)
    assert device_levels("Microphones, ALSA", "Earphones, ALSA") == Levels(114, 120.5, 95)


def test_a_batch_knows_its_earlier_result(tmp_path):
    recording, results = tmp_path.resolve() / "talk.flac", tmp_path / "results"
    (stamp,) = shutil.copytree(FILES / ".hearaid-batch", results / ".hearaid-batch").iterdir()
    # A stamp names its recording by its whole path.
    stamp.write_text(stamp.read_text().replace("file:///tmp/recordings/talk.flac", recording.as_uri()))
    for file in (recording, results / "talk-2.wav"):
        file.touch()
    (job,) = plan_batch([recording], results)
    assert job.output.name == "talk-2.wav"
    assert job.stamp() | {"format": "hearaid batch stamp", "version": 1} == json.loads(stamp.read_text())
