"""The Study screen, and results from the live engine, from files and from anyone's method."""

import csv

import numpy as np
import pytest
import soundfile
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from hearaid.settings.presets import export_preset, load_settings

MEAN = "tests.study.methods:mean"


def test_a_set_is_made_compared_and_exported(user, tmp_path):
    study = user.window.show_screen("Study")
    found = study.findings

    def fill(dialog):
        dialog.fields["snr"].setText("-5, 5")
        dialog.fields["rt60"].setText("0,15")
        dialog.make.click()
        assert "RT60" in dialog.banner.text()
        dialog.fields["rt60"].setText("0.15")
        dialog.seeds.setValue(2)
        dialog.seconds.setValue(1)
        dialog.situation.setCurrentText("steady")
        dialog.make.click()

    user.will_choose(tmp_path / "set")
    user.will_answer(fill)
    user.click(study.make_set)
    user.wait(lambda: study.start.isEnabled() or study.banner.text())
    assert study.count.text() == "4 scenes in set."
    (tmp_path / "set" / "broken").mkdir()
    (tmp_path / "set" / "broken" / "scene.json").write_text("{}")
    study.methods.list.item(0).setCheckState(Qt.CheckState.Unchecked)
    user.type(study.methods.typed, "ADM[adm.adaptation_ms=50]")
    user.focus(study.methods.typed)
    user.press("Return")
    user.click(study.start)
    user.wait(lambda: not study.runner.busy)
    assert "2 of 14 rows failed. broken" in study.banner.text()
    assert [line[:2] for line in found.means.cells] == [
        [name, "4"] for name in ("unprocessed", "mvdr", "adm[adm.adaptation_ms=50]")
    ]
    assert (found.condition.currentText(), len(found.plot.bars)) == ("SNR (dB)", 3)
    user.pick(found.against, "unprocessed")
    gain = found.means.cells[1][found.means.titles.index("SDR gain (dB)")]
    assert found.differences.isVisible() and found.differences.cells[0][2] == gain

    for kind, name in (("csv", "rows.csv"), ("table", "means.md"), ("figure", "means.pdf")):
        user.will_choose(tmp_path / name)
        user.click(study.exports[kind])
        user.wait(lambda: not study.runner.busy)
    with (tmp_path / "rows.csv").open(encoding="utf-8-sig") as file:
        assert len(list(csv.DictReader(file))) == 14
    assert gain in (tmp_path / "means.md").read_text("utf-8")
    assert (tmp_path / "means.pdf").read_bytes().startswith(b"%PDF")


def test_results_from_a_file_and_from_the_live_engine_join_the_table(user, scene, tmp_path):
    target, mixture = (soundfile.read(path)[0] for path in (scene.target, scene.mixture))
    late = np.pad(0.9 * target + 0.1 * mixture[:, [0, 3]], ((480, 0), (0, 0)))[:-480]
    soundfile.write(tmp_path / "mine.flac", late, 16000)
    user.open_scene(scene)
    compare = user.screen.views.show_page("Compare")
    user.will_choose(tmp_path / "mine.flac")
    user.click(compare.add)
    user.settle()
    assert user.project.result.saved.report["delay_ms"] == 30
    assert user.project.result.figures["sdr_gain"] == pytest.approx(20, abs=0.5)
    for method, action in compare.methods.items():
        action.setChecked(method == "auto")
    user.click(compare.live)
    user.click(compare.run)
    user.settle()
    assert [line[0] for line in compare.table.cells] == ["Before", "mine.flac", "Auto (live)"]


def test_a_function_runs_once_it_is_chosen_and_names_show_what_differs(user, scene, tmp_path):
    user.open_scene(scene)
    export_preset(load_settings(method=MEAN), tmp_path / "theirs.toml")
    user.state.set_settings(load_settings(tmp_path / "theirs.toml"))
    assert user.process() is None
    assert "choose it yourself" in user.banner.text()
    assert user.process(MEAN).saved.name == MEAN

    def give(dialog):
        dialog.findChild(QLineEdit).setText(MEAN)
        dialog.accept()

    user.state.change(method="auto", plugins={MEAN: {"share": 0.25}})
    user.will_answer(give)
    assert user.process("Your own function…").saved.name == f"{MEAN}, share 0.25"
