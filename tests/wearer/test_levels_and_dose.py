"""What reaches the ears: the prescription, its tuning, the ceiling and the dose."""

import math
import time
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearaid.array.layouts import load_layout
from hearaid.audio.devices import Device
from hearaid.fitting.audiogram import STANDARD_AUDIOGRAMS, Audiogram
from hearaid.fitting.dose import Dose
from hearaid.fitting.hearing_check import HearingCheck
from hearaid.fitting.levels import Gear, Levels
from hearaid.fitting.prescription import fitting_delay, nal_rp, speech_gain
from hearaid.fitting.rise import output_levels
from hearaid.fitting.tones import Tone
from hearaid.fitting.tuning import Comparison, as_prescribed, tuned
from hearaid.live.chain.output import Output
from hearaid.live.chain.tone_player import TonePlayer
from hearaid.live.runtime.exposure import RESTING_DB, Exposure
from hearaid.live.runtime.plan import Plan
from hearaid.live.runtime.shared import Ring
from hearaid.settings.fitting import TUNING_DB
from hearaid.settings.presets import load_settings
from hearaid.workbench.profiles import Profile
from tests.wearer.listeners import attentive, take

RATE, SETTINGS, N3 = 16000, load_settings(), STANDARD_AUDIOGRAMS["N3"]
HZ = np.array([250, 1000, 4000])


def test_nal_rp_adds_bass_and_takes_treble_from_95_db_at_2_khz():
    # N7: X = 9 + 0.116 (305 − 180) = 23.5, and the row for 105 dB HL is +8, 0 and −5.
    worked = [23.5 + 0.31 * 90 - 17 + 8, 23.5 + 0.31 * 105 + 1, 23.5 + 0.31 * 105 - 2 - 5]
    assert nal_rp(STANDARD_AUDIOGRAMS["N7"], HZ)[0] == pytest.approx(worked)
    under, at = nal_rp(Audiogram(frequencies=(2000,), left=(94.99,), right=(95,)), HZ)
    assert at - under == pytest.approx([4, 0, -2], abs=0.02)


def test_an_estimate_gives_a_moderate_loss_its_prescription_with_a_margin():
    levels = Gear(output="mine", output_db=115).applied(Levels(), None, "mine")
    for speech_db in (50, 65, 80):
        free, capped = (speech_gain(N3, SETTINGS.fitting, speech_db, HZ, cap) for cap in (math.inf, levels.gain_cap_db))
        assert capped == pytest.approx(free, abs=0.1)
    assert 20 * math.log10(levels.ceiling) + 115 == pytest.approx(94) and "estimate" in levels.notice


@pytest.mark.parametrize("stored", [Levels(), Levels(100, 125), Levels(115, 90)])
def test_other_earphones_bring_the_cautious_limits_back_and_never_more_sound(stored):
    gear, fitting = Gear(output="mine", output_db=115), (STANDARD_AUDIOGRAMS["N5"], SETTINGS.fitting)
    doubted = gear.model_copy(update={"doubted": True}).applied(stored, None, "mine")
    for other, known in ((gear.applied(stored, None, "other"), stored), (doubted, gear.applied(stored, None, "mine"))):
        assert other.gain_cap_db == 20 and other.ceiling <= Levels().ceiling and other.trim_db <= 0
        # The cap acts in seven bands, so between their centres a capped gain is only within a dB or so.
        assert (output_levels(fitting, other) - output_levels(fitting, known)).max() < 1.5


@pytest.mark.parametrize(
    ("changes", "left", "right"),
    [
        ({"loudness_db": -4}, [-4, -4, -4], [-4, -4, -4]),
        ({"bass_db": 6, "treble_db": -99}, [6, 0, -8], [6, 0, -8]),
        ({"balance_db": 6}, [-3, -3, -3], [3, 3, 3]),
        (dict.fromkeys(TUNING_DB, 99), [12, 4, 12], [12, 12, 12]),
    ],
)
def test_tuning_is_bounded_and_has_one_way_back(changes, left, right):
    settings = tuned(SETTINGS.fitting, **changes)
    added = speech_gain(N3, settings, 65, HZ) - speech_gain(N3, SETTINGS.fitting, 65, HZ)
    assert added == pytest.approx(np.array([left, right]), abs=0.2)
    assert speech_gain(N3, settings, 40, HZ, 20).max() <= 20.01
    assert as_prescribed(settings) == SETTINGS.fitting
    assert fitting_delay(N3, settings) == (0.0016 if left != right else 0)


@given(st.floats(-8, 8), st.floats(-8, 8), st.integers())
def test_six_choices_come_within_1_db_of_any_taste(bass, treble, seed):
    comparison = Comparison(SETTINGS.fitting, seed)
    for _ in range(6):
        comparison.prefer(int(np.argmin([math.hypot(x.bass_db - bass, x.treble_db - treble) for x in comparison.pair])))
    assert comparison.done
    assert (comparison.best.bass_db, comparison.best.treble_db) == pytest.approx((bass, treble), abs=1.001)


FULL_SCALE = st.none() | st.floats(60, 150)
GEARS = st.builds(
    Gear,
    output=st.sampled_from([None, "mine", "other"]),
    output_db=FULL_SCALE,
    doubted=st.booleans(),
    input_db=FULL_SCALE,
)
STORED = st.builds(Levels, st.floats(60, 150), FULL_SCALE, st.floats(70, 110))
TUNINGS = st.fixed_dictionaries({key: st.floats(-most, most) for key, most in TUNING_DB.items()})


@given(st.sampled_from(list(STANDARD_AUDIOGRAMS.values())), TUNINGS, GEARS, STORED, st.floats(-80, 20))
def test_no_check_tuning_or_profile_passes_the_ceiling(audiogram, tuning, gear, stored, input_dbfs):
    levels = gear.applied(stored, None, "mine")
    assert 20 * math.log10(levels.ceiling) + levels.played_db <= max(stored.ceiling_db, 88) + 1e-6
    check = HearingCheck(levels, RATE, seed=0)
    _, tones = take(check, attentive(audiogram, 0))
    loudest = {tone.hertz: tone for tone in sorted(tones, key=lambda tone: tone.level)}
    player, out = TonePlayer(RATE), np.zeros((1600, 2), np.float32)
    for tone in (*loudest.values(), Tone(0, 1000, 200)):
        player.play(tone, levels)
        player.process(out)
        assert 0 < np.abs(out).max() <= levels.ceiling

    found = check.audiometry.result.audiogram("") or audiogram
    made = Profile(audiogram=found, in_use=True, gear=gear, settings=load_settings(fitting=tuning))
    profile = Profile.model_validate_json(made.model_dump_json())
    assert profile == made
    output = Output(RATE, load_layout("stereo"), 2048, 0, fade_in=False)
    output.refit(profile.settings, profile.fitted, levels)
    sound = np.random.default_rng(0).normal(0, 10 ** (input_dbfs / 20), (3, 1600, 2)).astype(np.float32)
    for block in sound:
        output.begin(block)
        output.finish(block, block, 12, False, out)
        assert np.abs(out).max() <= levels.ceiling


@pytest.mark.parametrize(
    ("listening", "percent"),
    [([(80, 40)], 100), ([(89, 5)], 100), ([(98, 0.625)], 100), ([(74, 16)], 10), ([(83, 5), (92, 1), (77, 8)], 75)],
)
def test_the_dose_of_hand_worked_weeks(listening, percent):
    dose = Dose()
    for level_db, hours in listening:
        dose.add(level_db, 3600 * hours)
    assert dose.percent == pytest.approx(percent, rel=0.02)


def test_the_dose_outlives_restarts_adds_up_across_programs_and_lapses_after_a_week(tmp_path, monkeypatch):
    path, now = tmp_path / "dose.json", time.time()
    one, other = Dose(path), Dose(path)
    for dose, days in ((one, 0), (other, 3), (one, 3)):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        dose.add(80, 4 * 3600)
        dose.sync()
    for days, percent in ((6.9, 30), (7.1, 20), (10.1, 0)):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * 86400)
        (later := Dose(path)).sync()
        assert later.percent == pytest.approx(percent)


def test_a_dose_that_cannot_be_read_is_reported_once_and_left(tmp_path):
    (path := tmp_path / "dose.json").write_text("{")
    exposure = Exposure(Dose(path))
    exposure.dose.add(80, 3600)
    assert "dose.json" in exposure.save(now=True) and not exposure.save(now=True)
    assert path.read_text() == "{" and exposure.loudness.dose_percent == pytest.approx(2.5)


def play(exposure, hertz, level_db, seconds, levels=Levels(100, 110, 110)):  # noqa: B008
    """A sine, 10 dB softer at the left, which obeys the cut."""
    device = Device("aid", "ALSA", 2, 2, RATE)
    plan, ring = Plan(device, load_layout("stereo"), RATE, device), Ring(4 * RATE, 2)
    sine = 2**0.5 * np.sin(2 * np.pi * hertz * np.arange(RATE // 4) / RATE)[:, None] * [10**-0.5, 1]
    for _ in range(4 * seconds):
        cut_db = exposure.loudness.cut_db
        ring.write(sine * 10 ** ((level_db - cut_db - levels.played_db) / 20))
        exposure.follow(plan, SimpleNamespace(output=ring, microphones=ring), levels, cut_db)
    return exposure.loudness


@pytest.mark.parametrize(("hertz", "weight_db"), [(1000, 0), (252, -8.6), (4000, 1.0)])
def test_sound_is_a_weighted_and_the_louder_ear_makes_the_dose(hertz, weight_db):
    loudness = play(Exposure(Dose()), hertz, 95 - weight_db, 9)
    assert loudness.ears == pytest.approx((85, 95), abs=0.1) and not loudness.limiting
    # 95 dB(A) is allowed for 75 minutes.
    assert loudness.dose_percent == pytest.approx(100 * 9 / 4500, rel=0.02)


@pytest.mark.parametrize(("level_db", "then_db"), [(100, RESTING_DB), (60, 57)])
def test_a_full_dose_turns_the_sound_down(level_db, then_db):
    (dose := Dose()).add(80, 40 * 3600 - 0.01)
    assert play(Exposure(dose), 1000, level_db, 20).ears[1] == pytest.approx(then_db, abs=0.5)


def test_sound_at_the_ceiling_shows_as_limited():
    assert play(Exposure(Dose()), 1000, 107, 1).limiting
