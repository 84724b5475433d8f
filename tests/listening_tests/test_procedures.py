"""The sounds, the order of play, the threshold, and what is kept."""

import json
import threading
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from hearaid.audio.loudness import loudness
from hearaid.cli.main import main
from hearaid.errors import InputError
from hearaid.study.listening_tests import export_answers, outcome_of
from hearaid.workbench import detached_player
from hearaid.workbench.listening_tests import sitting as sittings
from hearaid.workbench.listening_tests import speech as speech_tests
from hearaid.workbench.listening_tests.mushra import anchor, make_mushra
from hearaid.workbench.listening_tests.sitting import Sitting
from hearaid.workbench.listening_tests.staircase import next_snr, threshold
from hearaid.workbench.listening_tests.stored import SNR_RANGE, TRIALS, ListeningTest, Stimulus, load_test, save_test
from tests.listening_tests.rig import CONTROLS, METHOD, RATINGS, TELLING, behind, hears, rows_of


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    seeds = iter(range(999))
    monkeypatch.setattr(sittings, "secrets", SimpleNamespace(randbits=lambda _: next(seeds)))


def track(true, rng):
    run = []
    for _ in range(TRIALS):
        run.append((snr := next_snr(run, *SNR_RANGE), hears(snr, true, rng)))
    return threshold(run, *SNR_RANGE)


@pytest.mark.parametrize("true", [-19.3, -9, -0.5])
def test_a_simulated_listener_gets_its_threshold_back(true):
    rng = np.random.default_rng(0)
    errors = np.array([track(true, rng) - true for _ in range(60)])
    assert abs(errors.mean()) < 0.3
    assert np.sqrt(np.mean(errors**2)) < 1


def test_no_threshold_is_made_up_beyond_the_range():
    assert [track(true, np.random.default_rng(0)) for true in (-35, 15)] == [None, None]


def test_interleaved_tracks_give_each_conditions_threshold(tmp_path):
    true, rng = {"unprocessed": -8, "mine": -15}, np.random.default_rng(1)
    listed = [Stimulus(condition=name, item="1 2 3", snr_db=snr) for name in true for snr in range(-26, 7, 2)]
    stimuli = {f"{index}.wav": each for index, each in enumerate(listed)}
    save_test(tmp_path, ListeningTest(kind="speech", stimuli=stimuli, trials=TRIALS, digits=True))
    (tmp_path / "sounds").mkdir()
    for name in stimuli:
        (tmp_path / "sounds" / name).touch()
    orders = []
    for code in ("P1", "P2"):
        sitting, order = Sitting(tmp_path, code), []
        while sitting.trial:
            heard = stimuli[sitting.trial.tracks[0].sound.paths[0].name]
            order.append(heard.condition)
            sitting.respond("123" if hears(heard.snr_db, true[heard.condition], rng) else "456", CONTROLS)
        orders.append(order)
        assert Counter(order) == dict.fromkeys(true, TRIALS)
        assert 20 < np.sum(np.array(order[1:]) != order[:-1]) < 40, "neither in blocks nor in turns"
    assert orders[0] != orders[1]
    outcome = outcome_of(tmp_path)
    assert {name: mean.mean for name, mean in outcome.means.items()} == pytest.approx(true, abs=1)
    assert outcome.benefits["mine"].mean == pytest.approx(7, abs=1.5)


def test_sounds_differ_in_neither_loudness_length_nor_size(mushra, speech):
    for folder in (mushra, speech):
        files = sorted((folder / "sounds").iterdir())
        sounds = [sittings.Clip((file,)).open() for file in files]
        assert np.ptp(list(map(loudness, sounds))) < 0.1
        assert len({file.stat().st_size for file in files}) == 1


def test_the_anchor_meets_the_standard():
    click = np.zeros((16000, 2))
    click[8000] = 1
    filtered = anchor(click, 16000, 3500)[:, 0]
    gain = 20 * np.log10(abs(np.fft.rfft(filtered)) + 1e-12)
    assert (abs(gain[:3501]).max() < 0.1, gain[4000:].max() < -50, filtered.argmax()) == (True, True, 8000)


def test_every_condition_comes_at_every_place(mushra):
    trials = [Sitting(mushra, f"P{number}").trial for number in range(30)]
    assert {behind(trial.tracks[0]).condition for trial in trials} == {"hidden reference"}
    for place in range(1, 5):
        assert {behind(trial.tracks[place]).condition for trial in trials} == set(RATINGS)


def test_answers_are_kept_at_once_resumed_and_screened(mushra):
    def rate(sitting, ratings):
        sitting.rate([ratings[behind(each).condition] for each in sitting.trial.tracks[1:]], CONTROLS)

    first, twin = Sitting(mushra, "p1 "), Sitting(mushra, "P1")
    rate(first, dict.fromkeys(RATINGS, 100))
    with pytest.raises(InputError, match="somewhere else"):
        rate(twin, RATINGS)
    assert Sitting(mushra, "P1").trial == first.trial
    for _ in range(2):
        rate(Sitting(mushra, "P1"), RATINGS)
    for _ in range(3):
        rate(Sitting(mushra, "P2"), RATINGS | {"hidden reference": 60, METHOD: 100})
    outcome = outcome_of(mushra)
    assert outcome.scores == {"P1": RATINGS}
    assert "P2 is left out" in outcome.notes[0]
    for code, message in (("P1", "has finished"), ("../P3", "participant code"), ("", "participant code")):
        with pytest.raises(InputError, match=message):
            Sitting(mushra, code)
    sheet = mushra / "answers" / "P1.json"
    sheet.write_text(newer := sheet.read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(InputError, match="newer hearaid"):
        Sitting(mushra, "P1")
    assert sheet.read_text() == newer


def test_own_material_is_mixed_at_its_snr_and_text_stays_text(scenes, tmp_path):
    (material := tmp_path / "words").mkdir()
    for index, name in enumerate("abcdefghij"):
        burst = np.random.default_rng(index).uniform(-0.5, 0.5, 22050)
        soundfile.write(material / f"=Él_dit {name}.WAV", np.pad(burst, 4000), 22050)
    scene = min(scenes.glob("snr*"))
    folder = speech_tests.make_speech_test(tmp_path, scene, [METHOD], material=material, trials=5, snrs=(0, 2))
    for name, stimulus in load_test(folder).stimuli.items():
        if stimulus.condition == "unprocessed":
            sound = soundfile.read(folder / "sounds" / name)[0]
            both, noise = np.mean(sound[9000:24000] ** 2), np.mean(sound[1000:7500] ** 2)
            assert 10 * np.log10(both / noise - 1) == pytest.approx(stimulus.snr_db, abs=1)
    sitting = Sitting(folder, "P1")
    sitting.respond(f"e\u0301l  DIT {behind(sitting.trial.tracks[0]).item[-1]}!", CONTROLS)
    sitting.respond('=1+1,"x"', CONTROLS)
    export_answers(folder, tmp_path / "answers.csv")
    right, wrong = rows_of(tmp_path / "answers.csv")
    assert (right["Right"], wrong["Right"], wrong["Response"], wrong["Said"][:2]) == ("1", "0", '\'=1+1,"x"', "'=")


def test_a_test_is_never_replaced_and_a_failed_one_leaves_nothing(mushra, scenes, tmp_path):
    with pytest.raises(InputError, match="already"):
        make_mushra(mushra, [scenes], [METHOD])
    with pytest.raises(InputError, match="adm needs"):
        make_mushra(tmp_path / "new", [scenes], ["adm"])
    assert not any((tmp_path / "new").iterdir())


def test_both_tests_are_taken_in_a_terminal(mushra, speech, played, monkeypatch, capsys, tmp_path):
    def in_a_thread(entry, pipe):
        thread = threading.Thread(target=detached_player.serve, args=(pipe,), daemon=True)
        thread.start()
        return SimpleNamespace(join=thread.join, kill=lambda: None)

    def typing(prompt):
        print(prompt)
        return next(keys)

    monkeypatch.setattr(detached_player, "spawn", in_a_thread)
    monkeypatch.setattr(detached_player, "follow_parent", lambda: None)
    monkeypatch.setattr("builtins.input", typing)
    rating = ["r", "a", "100", "n", "b", "20", "c", "101", "30", "d", "40", "s", "n"]
    keys = iter(["", *3 * rating, "", "12", *10 * ["0 1 2"]])
    for folder in (mushra, speech):
        assert main(["test", "take", str(folder), "--participant", "P1"]) == 0
    shown = capsys.readouterr().out.lower()
    assert "listen to every sound" in shown and "type three digits" in shown
    assert [word for word in TELLING if word in shown] == []
    assert 0.02 < abs(np.concatenate(played)).max() <= 10 ** (-12 / 20)
    assert main(["test", "results", str(mushra), "--csv", str(tmp_path / "m.csv")]) == 0
    assert [(row["Button"], row["Rating"]) for row in rows_of(tmp_path / "m.csv")] == 3 * [
        *zip("ABCD", ("100", "20", "30", "40"), strict=True)
    ]
    capsys.readouterr()
    assert main(["test", "results", str(speech), "--json"]) == 0
    assert "outside the test's SNRs" in json.loads(capsys.readouterr().out)["notes"][0]
