import errno
import json
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hearaid.array.layout import head_layout
from hearaid.audio.choice import Choice
from hearaid.errors import Cancelled, InputError
from hearaid.fitting.audiogram import Audiogram
from hearaid.settings.presets import load_settings
from hearaid.workbench.session import SavedResult, Session, open_session, save_session


@pytest.fixture
def session(scene):
    settings = load_settings(method="rntf", strength=0.3, direction=-20)
    report = {"warnings": [], "gain": np.float32(0.5), "spans": np.array([[0, 1.5]]), "lost": float("nan")}
    return Session(
        settings=settings,
        layout=head_layout(3, 0),
        devices=Choice(input="Kopfhörer, ALSA", rate=48000),
        audiogram=Audiogram(name="Zoë", frequencies=(500, 2000), left=(20, 40), right=(25, 60)),
        recording=(scene.mixture,),
        calibration=(scene.calibration,),
        reference=scene.target,
        results=(SavedResult(name="../rntf: 1", file=scene.target, settings=settings, report=report, seconds=1.5),),
    )


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rewrite(folder, **changes):
    text = folder / "session.json"
    text.write_text(json.dumps(json.loads(text.read_text("utf-8")) | changes))


def test_a_moved_session_opens_with_all_that_was_saved(session, tmp_path):
    save_session(tmp_path / "first", session)
    moved = (tmp_path / "first").rename(tmp_path / "セッション 2")
    opened = open_session(moved)
    assert all(path.is_relative_to(moved) for path in opened.files())
    assert [path.read_bytes() for path in opened.files()] == [path.read_bytes() for path in session.files()]
    for key in ("settings", "layout", "devices", "audiogram"):
        assert getattr(opened, key) == getattr(session, key)
    assert opened.results[0].report == {"warnings": [], "gain": 0.5, "spans": [[0, 1.5]], "lost": None}
    assert open_session(moved / "session.json") == opened


def test_saving_again_copies_nothing_twice_and_drops_only_old_results(session, scene, tmp_path):
    saved = save_session(tmp_path, session)
    before = contents(tmp_path)
    assert save_session(tmp_path, session) == save_session(tmp_path, saved) == saved
    assert contents(tmp_path) == before

    newer = session.results[0].model_copy(update={"file": scene.calibration})
    again = save_session(tmp_path, Session(settings=session.settings, results=(newer,)))
    assert list((tmp_path / "results").iterdir()) == [again.results[0].file]
    assert again.results[0].file.read_bytes() == scene.calibration.read_bytes()
    assert saved.recording[0].exists()


def test_files_of_one_name_stay_apart(session, scene, tmp_path):
    files = [tmp_path / side / "mic.flac" for side in ("left", "right")]
    for file, original in zip(files, (scene.target, scene.calibration), strict=True):
        file.parent.mkdir()
        shutil.copy(original, file)
    saved = save_session(tmp_path / "session", session.model_copy(update={"recording": tuple(files)}))
    assert [path.read_bytes() for path in saved.recording] == [path.read_bytes() for path in files]


_DYING_SAVE = """
import os, pathlib, sys
from hearaid.workbench.session import open_session, save_session

source, folder, steps = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), int(sys.argv[3])
session = open_session(source)

def die_in_time(event, details):
    global steps
    if event in ("os.rename", "os.remove") and os.path.exists(details[0]):
        steps -= 1
        if steps < 0:
            os._exit(9)

sys.addaudithook(die_in_time)
save_session(folder, session)
"""


def test_a_kill_at_any_step_of_a_save_leaves_the_old_or_the_new_session(session, scene, tmp_path):
    result = session.results[0].model_copy(update={"file": scene.mixture})
    newer = session.model_copy(update={"results": (result,), "noise_span": (0, 1)})
    save_session(tmp_path / "newer", newer)
    survivors = []
    for steps in range(10):
        folder = tmp_path / str(steps)
        save_session(folder, session)
        status = subprocess.call([sys.executable, "-c", _DYING_SAVE, tmp_path / "newer", folder, str(steps)])
        opened = open_session(folder)
        expected = newer if opened.noise_span else session
        assert [path.read_bytes() for path in opened.files()] == [path.read_bytes() for path in expected.files()]
        if status == 0:
            break
        assert status == 9
        survivors.append(expected is newer)
        save_session(folder, newer)
        assert not list(folder.rglob("*.part*"))
    assert set(survivors) == {False, True}


@pytest.mark.parametrize("fault", [Cancelled(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_save_that_stops_leaves_the_folder_as_it_was(session, tmp_path, fault):
    save_session(tmp_path, Session(settings=session.settings))
    before = contents(tmp_path)

    def progress(fraction):
        if fraction > 0.9:
            raise fault

    with pytest.raises(Cancelled) if isinstance(fault, Cancelled) else pytest.raises(InputError, match="No space"):
        save_session(tmp_path, session, progress)
    assert contents(tmp_path) == before


def test_a_newer_session_is_neither_opened_nor_saved_over(session, tmp_path):
    save_session(tmp_path, session)
    rewrite(tmp_path, version=2, novelty=True)
    before = contents(tmp_path)
    for action in (lambda: open_session(tmp_path), lambda: save_session(tmp_path, session)):
        with pytest.raises(InputError, match="newer hearaid"):
            action()
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["../outside.flac", "{outside}", "link.flac", "C:/outside.flac", "a\0b"])
def test_a_path_cannot_leave_the_folder(session, scene, tmp_path, name):
    outside, folder = shutil.copy(scene.target, tmp_path / "outside.flac"), tmp_path / "session"
    save_session(folder, session)
    if name == "link.flac":
        if sys.platform == "win32":
            pytest.skip("Windows lets only administrators make links")
        (folder / name).symlink_to(outside)
    rewrite(folder, recording=[name.format(outside=outside)])
    with pytest.raises(InputError, match="not inside the session's folder"):
        open_session(folder)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"settings": {"strength": 3}}, "settings.strength"),
        ({"recording": ["gone.wav"]}, "gone.wav"),
        ({"format": "other"}, "not a session"),
        ({"version": "1"}, "whole number"),
    ],
)
def test_a_damaged_session_is_refused_by_its_cause(session, tmp_path, changes, cause):
    save_session(tmp_path, session)
    rewrite(tmp_path, **changes)
    with pytest.raises(InputError, match=cause):
        open_session(tmp_path)


@pytest.mark.parametrize("text", ["", "{", "[" * 100_000])
def test_text_that_is_not_json_is_refused(tmp_path, text):
    (tmp_path / "session.json").write_text(text)
    with pytest.raises(InputError, match="not valid JSON"):
        open_session(tmp_path)


def test_settings_that_are_left_out_take_their_defaults(session, tmp_path):
    save_session(tmp_path, session)
    rewrite(tmp_path, settings={"strength": 0.5, "ilrma": {"iterations": 7}})
    assert open_session(tmp_path).settings == load_settings(strength=0.5, ilrma={"iterations": 7})


def with_result(session, name, file, kept=True):
    result = SavedResult(name=name, file=file, settings=session.settings)
    return session.model_copy(update={"results": (*session.results * kept, result)})


def results_in(folder):
    return {result.name: result.file.read_bytes() for result in open_session(folder).results}


def test_two_windows_that_save_at_once_keep_each_others_results(session, scene, tmp_path):
    save_session(tmp_path, session)
    files = {"first": scene.mixture, "second": scene.calibration}
    windows = [with_result(open_session(tmp_path), name, file) for name, file in files.items()]
    wanted = results_in(tmp_path) | {name: file.read_bytes() for name, file in files.items()}
    for _ in range(2):
        with ThreadPoolExecutor(2) as pool:
            windows = list(pool.map(lambda each: save_session(tmp_path, each, lambda _: time.sleep(0.02)), windows))
        assert results_in(tmp_path) == wanted


def test_a_window_neither_trips_over_nor_removes_what_another_has_replaced(session, scene, tmp_path):
    first = save_session(tmp_path, with_result(session, "auto", scene.target, kept=False))
    second = open_session(tmp_path)
    first = save_session(tmp_path, first.model_copy(update={"results": ()}))
    save_session(tmp_path, with_result(first, "auto", scene.mixture))
    for kept in (True, False):
        second = save_session(tmp_path, with_result(second, "rntf", scene.calibration, kept))
        assert results_in(tmp_path) == {"auto": scene.mixture.read_bytes(), "rntf": scene.calibration.read_bytes()}
