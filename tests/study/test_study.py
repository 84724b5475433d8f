import csv
import shutil
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
import scipy.stats
import soundfile

from hearaid.cli.main import main
from hearaid.study import statistics
from hearaid.study.tables import as_latex, as_markdown
from hearaid.workbench.table import Row
from tests.live.jack_rig import ended, wait_until

MEAN, COUNTED, CRASHING = (f"tests.study.methods:{name}" for name in ("mean", "counted", "crashing"))
QUICK = ("--metrics", "si-sdr", "--jobs", "1")


def test_a_set_names_what_differs_holds_the_scenes_that_simulate_gives_alone_and_resumes(scenes, scene, tmp_path, run):
    assert sorted(path.name for path in scenes.iterdir())[:2] == ["snr=-5_seed=0", "snr=-5_seed=1"]
    shared = ["--seconds", "1.5", "--situation", "steady", "--phone", "0", "--rt60", "0.15"]
    run("simulate", "-o", tmp_path, "--snr", 5, "--seed", 0, *shared)
    assert (tmp_path / "mixture.flac").read_bytes() == (scene / "mixture.flac").read_bytes()
    small = ["simulate", "-o", tmp_path / "set", *shared, "--seconds", 0.5, "--per-ear", 1, "--angle", -30, 30]
    assert [run(*small)["made"], run(*small, 60)["made"]] == [2, 1]


def test_means_differences_and_exports_agree_with_scipy_and_the_rows(scenes, tmp_path, run):
    files = {"csv": tmp_path / "rows.csv", "table": tmp_path / "means.tex", "figure": tmp_path / "means.svg"}
    exports = [word for option, path in files.items() for word in (f"--{option}", path)]
    methods = ("--methods", f"mvdr,{MEAN}[share=0.2]", "--against", "MVDR", "--seed", 7, "--by", "snr")
    found = run("compare", scenes, *methods, *exports, "-o", tmp_path / "out", *QUICK)
    ours, theirs = ([row["si_sdr"] for row in found["rows"][at::3]] for at in (2, 1))
    name = f"{MEAN}[share=0.2]"
    for mean, expected in (
        (found["means"][name], scipy.stats.ttest_1samp(ours, 0)),
        (found["differences"][name], scipy.stats.ttest_rel(ours, theirs)),
        (found["by"]["-5.0"][name], scipy.stats.ttest_1samp(ours[:2], 0)),
    ):
        assert [mean["si_sdr"]["low"], mean["si_sdr"]["high"]] == pytest.approx(expected.confidence_interval(0.95))
    with files["csv"].open(encoding="utf-8-sig", newline="") as file:
        lines = list(csv.DictReader(file))
    assert len({(line["Scene"], line["Method"]) for line in lines}) == len(lines) == 12
    assert (lines[2]["Scene"], lines[2]["SNR (dB)"], lines[2]["Seed"]) == ("snr=-5_seed=0", "-5.0", "7")
    assert '"share": 0.2' in lines[2]["Settings"] and '"mvdr.loading_db"' in lines[1]["Settings"]
    assert lines[2]["Version"] and lines[2]["Method's version"]
    assert f"mvdr & 4 & {np.mean(theirs):.1f} $\\pm$" in files["table"].read_text().replace("$-$", "-")
    assert "SNR (dB)" in files["figure"].read_text()
    again = run("score", scenes, tmp_path / "out" / "mvdr", *QUICK)
    assert [row["si_sdr"] for row in again["rows"][1::2]] == pytest.approx(theirs, abs=1e-4)


def test_a_scenes_listeners_count_as_one_scene_and_pairs_need_both_rows():
    def row(name, scene, listener, value):
        return Row(name, {"haspi": value}, scene=scene, conditions={"listener": listener})

    rows = [row("a", "1", "x", 1), row("a", "1", "y", 3), row("a", "2", "x", 6), row("b", "1", "y", 4)]
    assert (statistics.means(rows)["a"]["haspi"].mean, statistics.means(rows)["a"]["haspi"].scenes) == (4, 2)
    assert statistics.differences(rows, "a") == {"b": {"haspi": statistics.Mean(1, None, None, 1)}}


def test_names_stay_text_in_tables():
    table = "Caption", [["Method"], [r"a_b|\c%[1]"]]
    assert r"a\_b$|$\textbackslash{}c\%{[}1{]} \\" in as_latex(table)
    assert r"| a\_b\|\\c%\[1\] |" in as_markdown(table)


def test_only_what_has_changed_is_made_again(scenes, tmp_path, monkeypatch, run):
    monkeypatch.setenv("CALLS", str(calls := tmp_path / "calls"))
    folder = shutil.copytree(scenes, tmp_path / "set")

    def made(*more):
        calls.write_text("")
        run("compare", folder, "--methods", COUNTED, "-o", tmp_path / "out", *QUICK, *more)
        return len(calls.read_text())

    assert made() >= 4
    assert made() == 0
    (folder / "snr=5_seed=0" / "mixture.flac").touch()
    next((tmp_path / "out").glob("*/snr=-5_seed=1.wav")).unlink()
    assert [made(), made("--skip", 0.5)] == [2, 4]


def test_processes_go_on_past_bad_scenes_and_a_crash(scenes, tmp_path, run):
    folder = shutil.copytree(scenes, tmp_path / "set")
    first, second, third, good = sorted(folder.iterdir())
    for name in ("mixture.flac", "target.flac"):
        soundfile.write(first / name, soundfile.read(first / name)[0][:12345], 16000)
    (second / "mixture.flac").write_text("no sound")
    (third / "target.flac").unlink()
    rows = run("compare", folder, "--methods", CRASHING, *QUICK, "--jobs", 2, status=2)["rows"]
    for row, said in zip(rows, ["ended early", "not an audio file", "lacks"], strict=False):
        assert said in row["error"]
    assert [(row["scene"], row["error"]) for row in rows[3:]] == [(good.name, None)] * 2


def test_a_killed_study_leaves_no_process_and_goes_on(scene, tmp_path, monkeypatch, user_folder, run):
    monkeypatch.setenv("CALLS", str(calls := tmp_path / "calls"))
    for number in range(20):
        shutil.copytree(scene, tmp_path / "set" / str(number))
    words = ["compare", str(tmp_path / "set"), "--methods", COUNTED, "--metrics", "si_sdr"]
    with subprocess.Popen([sys.executable, "-m", "hearaid", *words, "--jobs", "2"]) as process:
        while len(list(user_folder.glob("rows/[!.]*.json"))) < 6 and process.poll() is None:
            time.sleep(0.005)
        children = psutil.Process(process.pid).children()
        process.kill()
    assert len(children) >= 2
    wait_until(lambda: all(map(ended, children)), 60)
    calls.write_text("")
    assert len(run(*words, "--jobs", 1)["rows"]) == 40
    assert 0 < len(calls.read_text()) < 20


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--metrics loudness", "no metric 'loudness'"),
        ("--methods auto[strenght=1]", "did you mean strength"),
        ("--methods auto[strength]", "KEY=VALUE"),
        ("--methods mvdr --against auto", "none of unprocessed, mvdr"),
        ("--skip -1", "0 or more"),
        ("--table means.doc", ".md or .tex"),
        ("--by listener", "do not say"),
    ],
)
def test_a_mistake_gets_one_line_before_any_work(scenes, capsys, options, cause):
    assert main(["compare", str(scenes), *options.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
