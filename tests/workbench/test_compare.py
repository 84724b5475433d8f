import csv
import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

from hearaid.audio.source import ArraySource
from hearaid.cli.main import main
from hearaid.metrics.scores import sdr
from hearaid.workbench import compare as workbench
from hearaid.workbench.figures import figures
from hearaid.workbench.table import Row, write_csv


def compare(*arguments):
    return main(["compare", *map(str, arguments)])


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_scene_gets_every_score_and_they_belong_to_the_sounds_written(scene, tmp_path, capsys):
    table = tmp_path / "table.csv"
    assert compare(scene.mixture.parent, "--methods", "bs-ilrma,RNMF", "-o", tmp_path, "--csv", table, "--json") == 0
    unprocessed, *rows = json.loads(capsys.readouterr().out)["rows"]
    assert [row["method"] for row in rows] == ["bs-ilrma", "rnmf"]
    for row, line in zip(rows, read_csv(table)[1:], strict=True):
        assert row["sdr"] == pytest.approx(sdr(soundfile.read(scene.target)[0], soundfile.read(row["file"])[0]))
        assert row["sdr_gain"] == pytest.approx(row["sdr"] - unprocessed["sdr"])
        titles = {
            "sir": "SIR (dB)",
            "sar": "SAR (dB)",
            "si_sdr": "SI-SDR (dB)",
            "estoi": "ESTOI",
            "seconds": "Time (s)",
        }
        assert [float(line[title]) for title in titles.values()] == pytest.approx(
            [row[key] for key in titles], abs=1e-3
        )


def test_without_a_reference_there_are_no_scores_and_an_unfit_method_says_why(scene, capsys):
    assert compare(scene.mixture, "--methods", "bs-ilrma", "rnmf") == 0
    lines = capsys.readouterr().out.splitlines()
    assert "Level change" in next(line for line in lines if line.startswith("Method"))
    assert not any("SDR" in line or "ESTOI" in line for line in lines)
    assert "calibration" in next(line for line in lines if line.startswith("bs-ilrma:"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--methods", "magic"], "magic"), (["--methods", "bs-ilrma"], "calibration"), (["--csv", "a.flac"], ".csv")],
)
def test_bad_input_gets_one_line(scene, capsys, arguments, cause):
    assert compare(scene.mixture, *arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_the_level_in_pauses_is_told_from_the_whole():
    heard = np.random.default_rng(0).standard_normal((32000, 2)) * np.repeat([1, 0.01], 16000)[:, None]
    output = heard * np.repeat([0.5, 0.1], 16000)[:, None]
    found = figures(ArraySource(heard, 16000), ArraySource(output, 16000), None, None)
    assert found == pytest.approx({"level": -6.02, "quiet_level": -20}, abs=0.01)


def test_a_spreadsheet_gets_numbers_as_numbers_and_text_as_text(tmp_path):
    rows = [Row("=1+1", {"sdr": -3.25}), Row("Zoë, 2", error=" @x;=y\n-z")]
    write_csv(rows, tmp_path / "table.csv")
    assert read_csv(tmp_path / "table.csv") == [
        {"Method": "'=1+1", "SDR (dB)": "-3.250", "Problem": ""},
        {"Method": "Zoë, 2", "SDR (dB)": "", "Problem": "'@x,=y -z"},
    ]


@pytest.mark.parametrize("kind", [Path, str, lambda path: [path]])
def test_the_calibration_and_reference_may_be_paths(scene, kind):
    files = {"noise": kind(scene.calibration), "reference": kind(scene.target)}
    (_, row), _ = workbench.compare([scene.mixture], ["bs-ilrma"], ilrma={"iterations": 5}, **files)
    assert not row.error and row.figures["sdr_gain"] > 0
