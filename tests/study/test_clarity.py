"""Clarity's folders, and its metrics against pyclarity's own."""

import hashlib
import json

import numpy as np
import pytest
import soundfile
import soxr
from scipy.io import wavfile

from hearaid.cli.main import main

RATE = 44100
HERTZ = [250, 500, 1000, 2000, 3000, 4000, 6000, 8000]
LEFT, RIGHT = [20, 25, 30, 40, 45, 50, 55, 60], [30, 30, 35, 50, 55, 60, 70, 70]


@pytest.fixture
def data(scene, tmp_path):
    """One scene and two listeners, laid out as in the second enhancement challenge."""
    (scenes := tmp_path / "dev" / "scenes").mkdir(parents=True)
    (metadata := tmp_path / "metadata").mkdir()
    mixture, target = (
        soxr.resample(soundfile.read(scene / f"{name}.flac")[0][4000:20000], 16000, RATE)
        for name in ("mixture", "target")
    )
    sounds = {f"mix_CH{pair + 1}": mixture[:, [pair, pair + 3]] for pair in range(3)}
    for name, sound in (sounds | {"mix_CH0": target, "target_CH1": target, "target_anechoic_CH1": target / 2}).items():
        soundfile.write(scenes / f"S06001_{name}.wav", sound, RATE, "PCM_16")
    ears = {"audiogram_cfs": HERTZ, "audiogram_levels_l": LEFT, "audiogram_levels_r": RIGHT}
    for name, values in {
        "listeners": {name: {"name": name, **ears} for name in ("L0001", "L0002", "L0003")},
        "scenes_listeners.dev": {"S06001": ["L0001", "L0003"], "S06002": ["L0002"]},
        "scenes.dev": [{"scene": "S06001", "SNR": 5.0}],
    }.items():
        (metadata / f"{name}.json").write_text(json.dumps(values))
    return tmp_path


def test_results_are_written_and_read_under_claritys_names(data, run):
    common = ("--listeners", data / "metadata", "--metrics", "sdr", "--jobs", 1)
    rows = run("compare", data / "dev", "--methods", "mvdr", "-o", data / "out", *common)["rows"]
    assert rows[1]["conditions"] == {"snr": 5.0, "listener": "L0001"} and rows[1]["sdr_gain"] > 0
    files = sorted((data / "out" / "mvdr").iterdir())
    assert [file.name for file in files] == ["S06001_L0001_HA-output.wav", "S06001_L0003_HA-output.wav"]
    rate, sound = wavfile.read(files[0])
    assert (rate, sound.dtype, sound.shape) == (RATE, np.int16, (RATE, 2))
    assert [row["source"] for row in run("score", data / "dev", files[0].parent, *common)["rows"][1::2]] == [
        *map(str, files)
    ]


def test_the_metrics_equal_pyclaritys(data, run):
    pytest.importorskip("clarity", reason="needs the extra `clarity`")
    from clarity.evaluator.haspi import haspi_v2_be
    from clarity.evaluator.hasqi import hasqi_v2_better_ear
    from clarity.evaluator.mbstoi import mbstoi
    from clarity.utils.audiogram import Listener

    scene = data / "dev" / "scenes" / "S06001"
    mixture, target, anechoic = (
        wavfile.read(f"{scene}_{name}_CH1.wav")[1] / 32768 for name in ("mix", "target", "target_anechoic")
    )
    soundfile.write(data / "mine.wav", mine := mixture + target, RATE, "FLOAT")
    loss = ("--audiogram", data / "metadata" / "listeners.json", "--listener", "L0001")
    row = run("score", scene, data / "mine.wav", *loss, "--metrics", "haspi,hasqi,mbstoi,mbstoi_loss")["rows"][1]
    listener = Listener.load_listener_dict(data / "metadata" / "listeners.json")["L0001"]
    ears = *(anechoic * np.linalg.norm(target, axis=0) / np.linalg.norm(anechoic, axis=0)).T, *mine.T, RATE
    expected = {"mbstoi": mbstoi(*ears)}
    for name, metric in (("haspi", haspi_v2_be), ("hasqi", hasqi_v2_better_ear)):
        np.random.seed(int(hashlib.md5(b"S06001").hexdigest(), 16) % 10**8)
        expected[name] = metric(*ears, listener)
    assert all(0.02 < value < 0.99 for value in expected.values())
    assert {name: row[name] for name in expected} == pytest.approx(expected, abs=1e-3)
    assert 0.02 < row["mbstoi_loss"] < row["mbstoi"]


def test_without_pyclarity_the_way_to_get_it_is_told(scene, monkeypatch, capsys):
    monkeypatch.setattr("hearaid.metrics.names.find_spec", lambda name: None)
    assert main(["compare", str(scene), "--metrics", "haspi"]) == 2
    assert "pip install --no-deps pyclarity" in capsys.readouterr().err
