"""What playback makes of sounds, with no device."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hearaid.audio.clips import Clip
from hearaid.audio.loudness import loudness
from hearaid.audio.source import ArraySource
from hearaid.audio.spectrogram import spectrogram
from hearaid.audio.writing import write_audio
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.levels import Levels
from hearaid.settings.presets import load_settings
from hearaid.workbench.audition import Audition
from hearaid.workbench.playlist import PlayerControls, Track

RATE, BLOCK = 48000, 1024
LOSS = Audiogram(frequencies=(250, 4000), left=(60, 80), right=(60, 80))
PLAYING = PlayerControls(load_settings().fitting, playing=True)


def tone(hz, amplitude, seconds=3, rate=RATE):
    return np.repeat(amplitude * np.cos(2 * np.pi * hz * np.arange(seconds * rate) / rate)[:, None], 2, axis=1)


def track(audio, rate=RATE):
    source = ArraySource(audio, rate)
    return Track(source, loudness(source))


def playing(*tracks, levels=Levels, channels=2, **controls):
    audition = Audition(RATE, channels, levels, replace(PLAYING, **controls))
    audition.take(tracks)
    return audition


def after(audition, blocks=10, **changes):
    audition.take(replace(audition.controls, **changes))
    return np.vstack([audition.read(BLOCK) for _ in range(blocks)])


def level(audio):
    return 10 * np.log10(np.mean(np.square(audio[3 * BLOCK :], dtype=float)) + 1e-30)


@pytest.mark.parametrize("rate", [8000, 44100, 192000])
def test_loudness_meets_the_standards_reference_tone(rate):
    assert loudness(ArraySource(tone(997, 1, rate=rate)[:, 0], rate)) == pytest.approx(-3.01, abs=0.05)


def test_loudness_ignores_pauses_and_discounts_rumble():
    sound = tone(997, 1e-4, 10)
    assert track(np.vstack([sound, 0 * sound])).loudness == pytest.approx(-80, abs=0.3)
    assert track(tone(30, 1)).loudness < -7


@pytest.mark.parametrize("levels", [Levels, lambda: Levels(output_db=100)])
def test_sounds_of_any_level_and_rate_are_equally_loud(levels):
    noise = np.random.default_rng(0).normal(0, 0.03, (3 * 16000, 2))
    audition = playing(track(noise, 16000), track(tone(300, 0.01)), track(tone(300, 0)), levels=levels)
    first, second = (track(after(audition, 40, track=index)[2 * BLOCK :]).loudness for index in (0, 1))
    assert first == pytest.approx(second, abs=0.5)
    assert first > -45


def test_switching_keeps_the_place():
    noise = np.random.default_rng(0).normal(0, 0.01, (RATE, 2))
    steady, switched = (playing(track(noise), track(-noise)) for _ in range(2))
    for audition in (steady, switched):
        after(audition)
    np.testing.assert_allclose(after(switched, track=1)[2 * BLOCK :], -after(steady)[2 * BLOCK :], atol=1e-7)
    place = switched.status().place
    assert not after(switched, playing=False)[2 * BLOCK :].any()
    assert switched.status().place == place


def test_no_change_clicks():
    audition = playing(track(tone(200, 0.02, 1)), track(tone(200, -0.2, 1)))
    changes = [{}, {"track": 1}, {"cue": (1, 0.0013)}, {"playing": False}, {"playing": True}, {"muted": True}]
    changes += [{"muted": False}, {"volume_db": -20}, {"audiogram": LOSS}, {"audiogram": None}, {"volume_db": 0}]
    changes += [{"loop": True, "cue": (2, 0.95)}, {"loop": False, "cue": (3, 0.95)}]
    sound = np.vstack([np.zeros((1, 2)), *(after(audition, 5, **change) for change in changes)])
    assert np.abs(np.diff(sound, axis=0)).max() < 1.5 * np.abs(sound).max() * 2 * np.pi * 200 / RATE
    assert audition.status().ended


def test_the_fitting_raises_within_its_cap_and_the_simulated_loss_lowers():
    audition = playing(Track(ArraySource(tone(2000, 0.003), RATE)))
    plain, fitted = level(after(audition)), level(after(audition, audiogram=LOSS))
    assert 15 < fitted - plain < 20.5
    assert level(after(audition, simulate_loss=LOSS)) < fitted - 10
    assert level(after(audition, audiogram=None)) < plain - 10


@given(st.floats(-6, 30), st.floats(-200, 50), st.floats(-60, 60), st.booleans(), st.sampled_from([1, 2]))
def test_nothing_passes_the_ceiling(exponent, claimed, volume_db, fitted, channels):
    audio = np.random.default_rng(0).normal(0, 10**exponent, (8000, 2))
    audio[100:110], audio[2000] = np.nan, np.inf
    sound = Track(ArraySource(audio, 16000), claimed)
    played = after(playing(sound, channels=channels, volume_db=volume_db, audiogram=LOSS if fitted else None))
    assert played.shape[1] == channels
    assert np.abs(played).max() <= 10 ** (-12 / 20)


def test_a_live_results_delay_is_taken_off(tmp_path):
    audio = np.zeros((1000, 1), np.float32)
    audio[580] = 1
    write_audio(tmp_path / "live.wav", audio, 16000)
    assert Clip((tmp_path / "live.wav",), delay=0.005).open().read().argmax(axis=0).tolist() == [500, 500]


@pytest.mark.parametrize(("rate", "seconds"), [(8000, 1), (44100, 1), (16000, 60)])
def test_a_spectrogram_puts_a_tone_at_its_time_frequency_and_level(rate, seconds):
    audio = tone(1000, 0.1, seconds, rate)
    audio[: len(audio) // 2] = 0
    levels = spectrogram(ArraySource(audio, rate), 0, seconds, 100)
    assert levels[:, :47].max() < -150
    assert set(levels[:, 53:97].argmax(axis=0)) == {32}
    assert levels[32, 53:97] == pytest.approx(-20, abs=0.2)
