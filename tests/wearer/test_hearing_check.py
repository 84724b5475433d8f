import random

import numpy as np
import pytest

from hearaid.errors import InputError
from hearaid.fitting import estimates, hearing_check
from hearaid.fitting.audiogram import NO_LOSS, STANDARD_AUDIOGRAMS, Audiogram
from hearaid.fitting.audiometry import FIRST_HL, MOST_STEP_DB, UNRELIABLE
from hearaid.fitting.hearing_check import HearingCheck
from hearaid.fitting.levels import Levels
from hearaid.fitting.tones import Tone
from tests.wearer.listeners import attentive, take

ESTIMATED = Levels(100, 115, basis="estimated")


def checked(audiogram, seed=0, levels=ESTIMATED, **options):
    check = HearingCheck(levels, 48000, seed=seed, **options)
    seconds, tones = take(check, attentive(audiogram, f"{audiogram.name} {seed}"))
    return check.audiometry.result, seconds, tones


def errors(result, audiogram):
    found = [(ear, hertz, level) for ear in (0, 1) for hertz, level in result.thresholds[ear].items()]
    return {(ear, hertz): level - audiogram.at([hertz])[ear, 0] for ear, hertz, level in found}


@pytest.mark.parametrize("audiogram", STANDARD_AUDIOGRAMS.values(), ids=STANDARD_AUDIOGRAMS)
def test_with_an_audiometers_reach_every_standard_loss_is_found_in_time(audiogram, monkeypatch):
    monkeypatch.setattr(hearing_check, "loudest_hl", lambda *_: 120)
    runs = [checked(audiogram, seed) for seed in range(10)]
    off = np.abs([error for result, *_ in runs for error in errors(result, audiogram).values()])
    assert len(off) == 10 * 16 and all(result.reliable for result, *_ in runs)
    assert np.mean(off <= 5) >= 0.95
    assert max(seconds for _, seconds, _ in runs) < 360


def test_under_the_ceiling_a_threshold_is_found_or_said_to_be_out_of_reach():
    right = []
    for audiogram in STANDARD_AUDIOGRAMS.values():
        result, _, _ = checked(audiogram)
        right += [
            error < 5 if at in result.unheard else abs(error) <= 5 for at, error in errors(result, audiogram).items()
        ]
        assert any("audiologist" in line for line in result.advice()) == bool(result.unheard)
    assert len(right) == 160 and np.mean(right) >= 0.95
    assert checked(STANDARD_AUDIOGRAMS["N7"])[0].audiogram("") is None


@pytest.mark.parametrize("chance", [0.1, 0.3, 0.5, 0.8, 1])
def test_one_who_presses_at_random_gets_no_audiogram_and_is_told_why(chance):
    for seed in range(8):
        check, draw = HearingCheck(ESTIMATED, 48000, seed=seed), random.Random(-seed - 1).random
        take(check, lambda _, draw=draw: draw() < chance)
        result = check.audiometry.result
        assert result.audiogram("") is None and "reliable" in result.advice()[0]
        assert chance < 0.5 or result.advice() == [UNRELIABLE]


def test_each_ear_starts_soft_and_no_tone_leaps():
    _, _, tones = checked(STANDARD_AUDIOGRAMS["S3"])
    for ear in (0, 1):
        levels = [tone.level for tone in tones if tone.ear == ear]
        assert levels[0] <= FIRST_HL
        assert np.diff(np.maximum.accumulate(levels)).max() <= MOST_STEP_DB + 5


def test_unlike_ears_are_sent_to_an_audiologist():
    mild, moderate = STANDARD_AUDIOGRAMS["N2"], STANDARD_AUDIOGRAMS["N4"]
    assert checked(mild)[0].advice() == []
    (advice,) = checked(mild.model_copy(update={"left": moderate.left}))[0].advice()
    assert "left ear" in advice and "audiologist" in advice
    deaf = checked(Audiogram(frequencies=(1000,), left=(20,), right=(125,)))[0]
    assert deaf.audiogram("").no_response == "right" and "right ear" in deaf.advice()[0]


def test_a_loud_room_pauses_the_check_and_the_trial_is_given_again():
    check = HearingCheck(ESTIMATED, 48000)
    for now in (0, 2):
        check.step(now, 30)
    first = check.tone
    for now in range(3, 30):
        check.step(now, 60)
        check.press(now)
        assert check.noisy and check.tone is None
    check.step(32, 30)
    assert not check.noisy and check.tone.level == first.level


def test_a_tone_has_its_level_in_its_ear_and_is_pulsed():
    sound = Tone(1, 1000, 50).sound(48000, ESTIMATED)
    assert 20 * np.log10(sound[2400:7200, 1].std()) + 115 == pytest.approx(52.8, abs=0.05)
    assert not sound[:, 0].any() and not sound[9600:19200].any() and sound[19200:28800].any()


@pytest.mark.parametrize("true_db", [95, 112, 128])
def test_a_friend_with_normal_hearing_finds_the_earphones_level(true_db):
    as_assumed = tuple(estimates.NORMAL_HL + 100 - true_db for _ in NO_LOSS.left)
    friend = NO_LOSS.model_copy(update={"left": as_assumed, "right": as_assumed})
    result, seconds, _ = checked(friend, levels=Levels(), reference=True)
    assert estimates.from_normal_hearing([*result.heard(0), *result.heard(1)], 100) == pytest.approx(true_db, abs=3)
    assert seconds < 150


def test_a_data_sheet_and_a_voice_give_levels_and_nonsense_is_refused():
    # 1 V into 16 ohms is 62.5 mW, or 18 dB over 1 mW, and an RMS of 1.0 is 3 dB over the loudest sine.
    assert estimates.from_data_sheet(estimates.volt_sensitivity(100, 16), 1) == pytest.approx(121, abs=0.1)
    assert estimates.from_own_voice([20] * 10 + [58] * 30, 100) == 112
    for nonsense in (lambda: estimates.from_data_sheet(60, 1), lambda: estimates.from_own_voice([50, 52, 55], 100)):
        with pytest.raises(InputError):
            nonsense()
