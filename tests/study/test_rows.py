"""Live rows, chosen channels, and sound from elsewhere."""

import importlib.util

import numpy as np
import pytest
import soundfile
import soxr

from hearaid.arrays import RATE
from hearaid.audio.source import ArraySource
from hearaid.cli.main import main
from hearaid.metrics.cues import cue_errors
from hearaid.metrics.delay import find_delay

MEAN = "tests.study.methods:mean"


def cleaner(scene):
    target, mixture = (soundfile.read(scene / f"{name}.flac")[0] for name in ("target", "mixture"))
    return 0.7 * target + 0.3 * mixture[:, [0, 3]]


def test_a_live_row_is_aligned_and_scores_as_listening_to_the_scene_does(scene, tmp_path, run):
    row = run("compare", scene, "--methods", "auto@live", "-o", tmp_path)["rows"][1]
    heard = run("listen", "--from-file", scene, "-o", tmp_path / "heard.wav")
    assert (row["method"], row["delay_samples"]) == ("auto@live", heard["delay_samples"])
    assert heard["scores"]["sdr_gain"] == pytest.approx(row["sdr_gain"], abs=1e-3)
    found = run("score", scene, row["file"], tmp_path / "heard.wav")["rows"][1:]
    assert [each["delay_samples"] for each in found] == [0, heard["delay_samples"]]


def test_channels_multiply_the_methods_and_show_in_their_names(scene, run):
    rows = run("compare", scene, "--methods", "mvdr", "adm", "--channels", "ears", "1+4", "--metrics", "sdr")["rows"]
    assert [row["method"] for row in rows[1:3]] == ["mvdr[channels=ears]", "mvdr[channels=1+4]"]
    assert [row["settings"]["channels"] for row in rows[1:3]] == [[1, 2, 3, 4, 5, 6], [1, 4]]
    assert rows[1]["sdr"] > rows[2]["sdr"]
    assert "2 or more microphones on each ear" in rows[4]["error"]


@pytest.mark.parametrize(("delay", "rate", "gain"), [(0, RATE, 1), (700, RATE, -0.01), (-90, RATE, 1), (320, 48000, 1)])
def test_the_delay_of_sound_from_elsewhere_is_found(scene, tmp_path, run, delay, rate, gain):
    late = np.pad(cleaner(scene), ((max(delay, 0), 0), (0, 0)))[max(-delay, 0) :]
    soundfile.write(tmp_path / "mine.wav", gain * soxr.resample(late, RATE, rate), rate, "FLOAT")
    row = run("score", scene, tmp_path / "mine.wav", "--metrics", "sdr", "--skip", 0.1)["rows"][1]
    assert (row["method"], row["delay_samples"]) == ("mine.wav", delay)
    assert row["sdr_gain"] == pytest.approx(10.4, abs=0.4)


def test_unrelated_sound_has_no_delay_and_one_too_short_is_refused(scene, tmp_path, capsys):
    noise = np.random.default_rng(0).standard_normal((24000, 2))
    assert find_delay(ArraySource(cleaner(scene), RATE), ArraySource(noise, RATE)) is None
    soundfile.write(tmp_path / "short.wav", cleaner(scene)[:8000], RATE)
    assert main(["score", str(scene), str(tmp_path / "short.wav")]) == 2
    assert "lasts 0.50 s but the recording 1.50 s" in capsys.readouterr().err


def test_a_late_conversation_is_scored_as_by_the_yardstick(shared, tmp_path, run):
    spec = importlib.util.spec_from_file_location("score", shared / "score.py")
    spec.loader.exec_module(yardstick := importlib.util.module_from_spec(spec))
    scene = shared / "scenes" / "table" / "three_talk"
    late = np.pad(cleaner(scene), ((40, 0), (0, 0)))[:-40]
    soundfile.write(tmp_path / "late.wav", late, RATE, "FLOAT")
    row = run("score", scene, tmp_path / "late.wav", "--skip", 3, "--metrics", "sdr", "estoi", "levels")["rows"][1]
    expected = yardstick.score(scene, late, 3, 40)
    assert {key: (row | {"sdr_gain_db": row["sdr_gain"]})[key] for key in expected} == pytest.approx(expected, abs=2e-3)


def test_a_known_change_of_the_cues_is_measured_through_noise():
    random = np.random.default_rng(0)
    source = random.standard_normal(2 * RATE)
    target = np.column_stack([source, np.roll(source, 3)])
    output = np.column_stack([2 * source, np.roll(source, 7)]) + 0.3 * random.standard_normal(target.shape)
    level, time = cue_errors(target, output)
    assert (level, abs(time)) == (pytest.approx(6.02, abs=0.1), pytest.approx(250, abs=5))
