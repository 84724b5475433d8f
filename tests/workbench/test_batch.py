import shutil
import threading

import numpy as np
import pytest
import soundfile

import hearaid
from hearaid.errors import Cancelled, InputError
from hearaid.workbench import batch
from hearaid.workbench.batch import run_batch
from hearaid.workbench.jobs import plan_batch

QUICK = {"method": "ilrma", "ilrma": {"iterations": 3}}


@pytest.fixture
def recordings(scene, tmp_path):
    folder = tmp_path / "takes"
    folder.mkdir()
    mixture, rate = soundfile.read(scene.mixture, frames=12000)
    for number, name in enumerate("abc"):
        soundfile.write(folder / f"{name}.flac", mixture / (number + 1), rate)
    return folder


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def planned(paths, folder, **more):
    jobs = plan_batch(paths, folder, **more)
    return {job.output.relative_to(folder).as_posix(): [path.name for path in job.inputs] for job in jobs}


def states(outcomes):
    return [outcome.state for outcome in outcomes]


def test_the_plan_groups_clarity_files_and_never_gives_one_name_twice(tmp_path):
    names = ["S1_CH2.wav", "S1_CH1.wav", "S1_ch3.WAV", "S2_CH1.wav", "a.FLAC", "A.wav", "day 2/a.wav", "v1.2.ogg"]
    touch(tmp_path / "in", *names, "notes.txt", "._a.wav", "noise.wav")
    touch(tmp_path / "out", "v1.2.wav")
    given = [tmp_path / "in", tmp_path / "in" / "A.wav"]
    assert planned(given, tmp_path / "out", skip=[tmp_path / "in" / "noise.wav"]) == {
        "A.wav": ["A.wav"],
        "S1.wav": ["S1_CH1.wav", "S1_CH2.wav", "S1_ch3.WAV"],
        "S2_CH1.wav": ["S2_CH1.wav"],
        "a-2.wav": ["a.FLAC"],
        "v1.2-2.wav": ["v1.2.ogg"],
        "day 2/a.wav": ["a.wav"],
    }


def test_a_scene_is_one_job_with_its_calibration(scene, tmp_path):
    (job,) = plan_batch([scene.mixture.parent], tmp_path)
    assert states(run_batch([job], method="bs-ilrma", ilrma={"iterations": 2})) == ["done"]


def test_a_folder_without_audio_is_refused(tmp_path):
    with pytest.raises(InputError, match="no audio files"):
        plan_batch([tmp_path], tmp_path / "out")


def test_a_bad_file_does_not_stop_the_others(recordings, tmp_path):
    touch(recordings, "b2.wav")
    fractions = []
    outcomes = run_batch(plan_batch([recordings], tmp_path / "out"), progress=fractions.append, workers=2, **QUICK)
    assert states(outcomes) == ["done", "done", "failed", "done"]
    assert "b2.wav" in outcomes[2].error
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)
    alone = hearaid.enhance(recordings / "b.flac", **QUICK).audio
    np.testing.assert_allclose(soundfile.read(tmp_path / "out" / "b.wav")[0], alone, atol=1e-6)


def test_jobs_run_side_by_side(recordings, tmp_path, monkeypatch):
    meeting = threading.Barrier(3, timeout=60)

    def enhance_together(*args, **keywords):
        meeting.wait()
        return hearaid.enhance(*args, **keywords)

    monkeypatch.setattr(batch, "enhance", enhance_together)
    assert states(run_batch(plan_batch([recordings], tmp_path / "out"), workers=3, **QUICK)) == ["done"] * 3


def test_a_cancelled_batch_resumes_and_redoes_only_what_changed(recordings, tmp_path, monkeypatch):
    out = tmp_path / "out"

    def endless_after_the_first(files, progress, **keywords):
        while files[0].stem != "a":
            progress(0.5)
        return hearaid.enhance(files, progress=progress, **keywords)

    def cancel_in_the_second(outcome):
        if outcome.index == 1:
            raise Cancelled

    with monkeypatch.context() as patch, pytest.raises(Cancelled):
        patch.setattr(batch, "enhance", endless_after_the_first)
        run_batch(plan_batch([recordings], out), report=cancel_in_the_second, workers=1, **QUICK)
    assert [path.name for path in out.glob("*.wav")] == ["a.wav"]
    assert states(run_batch(plan_batch([recordings], out), **QUICK)) == ["skipped", "done", "done"]

    shutil.copy(recordings / "a.flac", recordings / "b.flac")
    (out / "c.wav").unlink()
    assert states(run_batch(plan_batch([recordings], out), **QUICK)) == ["skipped", "done", "done"]
    assert states(run_batch(plan_batch([recordings], out), seed=1, **QUICK)) == ["done"] * 3
    assert len(list(out.glob("*.wav"))) == 3


def test_a_newcomer_of_the_same_name_leaves_an_earlier_result_to_its_recording(recordings, tmp_path):
    soundfile.write(recordings / "größe 1.wav", *soundfile.read(recordings / "a.flac"))
    run_batch(plan_batch([recordings / "größe 1.wav"], tmp_path / "out"), **QUICK)
    touch(recordings, "größe 1.flac")
    plan = planned([recordings], tmp_path / "out")
    assert (plan["größe 1.wav"], plan["größe 1-2.wav"]) == (["größe 1.wav"], ["größe 1.flac"])


@pytest.mark.parametrize("subfolder", [".", "results"])
def test_results_among_the_recordings_neither_replace_nor_join_them(recordings, subfolder):
    soundfile.write(recordings / "d.wav", *soundfile.read(recordings / "a.flac"))
    original = (recordings / "d.wav").read_bytes()
    jobs = plan_batch([recordings], recordings / subfolder)
    run_batch(jobs, **QUICK)
    assert (recordings / "d.wav").read_bytes() == original
    assert plan_batch([recordings], recordings / subfolder) == jobs


@pytest.mark.parametrize("mistake", [{"strength": 2}, {"layout": "nowhere"}, {"noise": ["gone.wav"]}])
def test_a_mistake_that_all_jobs_share_is_reported_once(recordings, tmp_path, mistake):
    with pytest.raises(InputError):
        run_batch(plan_batch([recordings], tmp_path / "out"), **mistake)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("subfolder", [".", "results"])
def test_a_recording_that_took_a_results_name_is_kept(recordings, subfolder):
    (job,) = plan_batch([recordings / "a.flac"], recordings / subfolder)
    run_batch([job], **QUICK)
    soundfile.write(job.output, *soundfile.read(recordings / "b.flac"))
    recording = job.output.read_bytes()
    assert states(run_batch([job], **QUICK)) == ["failed"]
    assert planned([recordings / "a.flac"], recordings / subfolder) == {"a-2.wav": ["a.flac"]}
    assert (["a.wav"] in planned([recordings], recordings / subfolder).values()) == (subfolder == ".")
    assert job.output.read_bytes() == recording


def test_a_result_of_older_code_is_made_again(recordings, tmp_path, monkeypatch):
    jobs = plan_batch([recordings / "a.flac"], tmp_path / "out")
    run_batch(jobs, **QUICK)
    monkeypatch.setattr(batch, "code_version", lambda: "newer")
    assert [states(run_batch(jobs, **QUICK)) for _ in range(2)] == [["done"], ["skipped"]]


def test_a_result_of_the_first_release_is_made_again_under_its_name(recordings, tmp_path):
    (job,) = plan_batch([recordings / "a.flac"], tmp_path / "out")
    touch(tmp_path / "out", "a.wav")
    job.write_stamp(made_from="0" * 64)
    assert plan_batch([recordings / "a.flac"], tmp_path / "out") == [job]
    assert states(run_batch([job], **QUICK)) == ["done"]
