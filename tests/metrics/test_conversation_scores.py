import json
import runpy
import shutil

import numpy as np
import pytest
import scipy.signal
import soundfile

from hearaid.api import scores_of
from hearaid.audio.source import ArraySource
from hearaid.errors import InputError
from hearaid.metrics.conversation import Spliced
from hearaid.metrics.turn_taking import TurnTaking
from hearaid.scenes.contents import turn_taking_beside

RATE = 16000
TALK = TurnTaking(turns=[(0, 0, 1), (1, 1, 2)], wearer_spans=[(2, 3)])


def scored(talk, *sounds):
    return scores_of(*(ArraySource(sound, RATE) for sound in sounds), talk)


def test_a_measured_conversation_scores_as_by_the_yardstick(shared, tmp_path):
    whole, folder = shared / "scenes" / "table" / "three_talk", tmp_path
    shutil.copy(whole / "scene.json", folder)
    for name in ("target.flac", "mixture.flac"):
        soundfile.write(folder / name, soundfile.read(whole / name, 8 * RATE)[0], RATE)
    assert turn_taking_beside(folder / "target.flac").wearer_spans[0][0] < 7
    target, front = soundfile.read(folder / "target.flac")[0], soundfile.read(folder / "mixture.flac")[0][:, [0, 3]]
    wavering = 1 + 0.8 * np.sin(np.arange(len(target)) / RATE)[:, None]
    output = scipy.signal.lfilter([1, 0.6], [1], wavering * target + 0.2 * front, axis=0)
    expected = runpy.run_path(str(shared / "score.py"))["score"](folder, output)
    found = scored(turn_taking_beside(folder / "target.flac"), target, front, output)
    found = found["after"] | {"sdr_gain_db": found["gain"]["sdr"], "estoi_gain": found["gain"]["estoi"]}
    assert len(expected) == 6
    assert {key: found[key] for key in expected} == pytest.approx(expected, abs=0.005)


def test_a_lost_turn_shows_and_the_wearer_s_does_not():
    target, noise = np.random.default_rng(0).standard_normal((2, 3 * RATE, 2))
    output = target * np.repeat([1, 0.1, 1], RATE)[:, None]
    output[2 * RATE :] = 100 * noise[2 * RATE :]
    after = scored(TALK, target, target + noise, output)["after"]
    assert after["sdr"] > 1
    assert after["level_db"] == pytest.approx(20 * np.log10(0.55), abs=0.3)
    assert after["worst_turn_db"] == pytest.approx(20 * np.log10(0.1 / 0.55), abs=0.2)
    assert after["onset_db"] == pytest.approx(-10 - 20 * np.log10(0.55), abs=0.2)


@pytest.mark.parametrize("spans", [[], [(0, 9)]])
def test_silence_and_a_wearer_who_never_stops_give_finite_scores(spans):
    target = np.random.default_rng(0).standard_normal((RATE, 2))
    found = scored(TurnTaking(turns=TALK.turns, wearer_spans=spans), target, 2 * target, 0 * target)
    assert np.isfinite(list(found["after"].values())).all()


def test_spans_may_overlap_and_pass_the_ends():
    spliced = Spliced(ArraySource(np.arange(5.0 * RATE), RATE), [(2.5, 4), (-1, 1), (2, 3), (4.5, 4.2), (7, 8)])
    np.testing.assert_array_equal(spliced.read()[:, 0], np.r_[RATE + 1 : 2 * RATE, 4 * RATE + 1 : 5 * RATE])
    np.testing.assert_array_equal(spliced.read(RATE - 2, RATE)[:, 0], [2 * RATE - 1, 4 * RATE + 1])
    assert [spliced.position(time) for time in (0, 3, 4.5)] == [0, RATE - 1, 1.5 * RATE - 2]
    assert spliced.clock(np.array([0.5, 1.5])) == pytest.approx([1.5, 4.5], abs=1e-3)


def test_turns_that_are_not_times_are_named(tmp_path):
    (tmp_path / "scene.json").write_text(json.dumps({"turns": [[0, "soon", 2]]}))
    assert turn_taking_beside(tmp_path / "other.flac") is None
    with pytest.raises(InputError, match=r"scene\.json: turns\.1"):
        turn_taking_beside(tmp_path / "target.flac")
