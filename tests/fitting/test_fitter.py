import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import csd, resample_poly

from hearaid.audio.limiter import Limiter
from hearaid.fitting.audiogram import NO_LOSS, STANDARD_AUDIOGRAMS, Audiogram
from hearaid.fitting.bands import CENTRES, bands_at
from hearaid.fitting.fitter import Fitter
from hearaid.fitting.levels import Levels, at_level, file_levels
from hearaid.fitting.loss import HearingLoss
from hearaid.fitting.prescription import nal_rp, speech_gain
from hearaid.scenes.demo import demo_voices
from hearaid.settings.fitting import FittingSettings
from hearaid.settings.presets import load_settings
from tests.fitting.spectra import FREQUENCIES, third_octave_gains

N3 = STANDARD_AUDIOGRAMS["N3"]


def settings(**changes):
    return load_settings(fitting=changes).fitting


def fit(sound, rate=16000, audiogram=N3, levels=None, **changes):
    return Fitter(rate, audiogram, settings(**changes), levels or file_levels()).process(sound)


def stereo(wave):
    return np.stack([wave, wave], 1).astype(np.float32)


def speech(level, voice=0, rate=16000):
    return stereo(at_level(resample_poly(demo_voices()[voice][:160000], rate, 16000), level))


def tone(frequency, level, seconds=1.5, rate=16000):
    """`level` is in dB SPL, for all samples or for each."""
    wave = 2**0.5 * np.sin(2 * np.pi * frequency * np.arange(round(seconds * rate)) / rate)
    return stereo(wave * 10 ** ((np.asarray(level) - 100) / 20))


def level_of(sound):
    return 100 + 20 * np.log10(sound[-len(sound) // 4 :].std(0))


def test_nal_r_gives_the_worked_example_and_the_steeper_rule_for_severe_losses():
    hertz, levels = (250, 500, 1000, 2000, 4000, 6000), (45, 45, 35, 45, 65, 70)
    left, right = nal_rp(Audiogram(frequencies=hertz, left=levels, right=(80,) * 6), hertz)
    assert left == pytest.approx([3.2, 12.2, 18.1, 19.2, 24.4, 25.95])
    assert right[2] == pytest.approx(9 + 0.116 * 60 + 0.31 * 80 + 1)
    assert not nal_rp(NO_LOSS, hertz).any()


@pytest.mark.parametrize(
    ("code", "voice", "rate"),
    [(code, number % 3, 16000) for number, code in enumerate(("N1", "N2", "N3", "N4", "N5", "N6", "S1", "S2", "S3"))]
    + [("N3", 1, 48000), ("S3", 2, 44100)],
)
def test_speech_at_65_db_gets_the_nal_r_gain(code, voice, rate):
    audiogram, sound = STANDARD_AUDIOGRAMS[code], speech(65, voice, rate)
    gains = third_octave_gains(sound, fit(sound, rate, audiogram), rate)
    assert np.abs(gains - nal_rp(audiogram, FREQUENCIES)).max() < 2


@pytest.mark.parametrize("level", [50, 80])
@pytest.mark.parametrize("levels", [file_levels(), Levels()])
def test_the_plotted_gain_is_the_measured_gain(level, levels):
    gains = third_octave_gains(speech(level), fit(speech(level), levels=levels))
    assert np.abs(gains - speech_gain(N3, settings(), level, FREQUENCIES, levels.gain_cap_db)).max() < 2


@pytest.mark.parametrize("ratio", [1.5, 2, 4])
@pytest.mark.parametrize("frequency", CENTRES)
def test_compression_ratio(frequency, ratio):
    soft, loud = (level_of(fit(tone(frequency, level), ratio=ratio))[0] for level in (60, 85))
    assert 25 / (loud - soft) == pytest.approx(ratio, rel=0.1)


@pytest.mark.parametrize(
    ("frequency", "attack", "release"),
    [(centre, *times) for centre in CENTRES for times in ((5, 50), (10, 400))] + [(1000, 200, 2000), (250, 50, 100)],
)
def test_attack_and_release(frequency, attack, release):
    hold = 16 * max(1000, 5 * release)
    # A sine and a cosine together give the envelope at each sample.
    wave = 10 ** (np.repeat([-37, -12, -37], hold) / 20) * np.exp(2j * np.pi * frequency * np.arange(3 * hold) / 16000)

    def envelope(**changes):
        parts = (fit(stereo(part), **changes)[:, 0] for part in (wave.real, wave.imag))
        return 20 * np.log10(np.hypot(*parts) + 1e-12)

    gain = envelope(ratio=2, attack_ms=attack, release_ms=release) - envelope(ratio=1)
    for start, expected in ((hold, attack), (2 * hold, release)):
        before, after = gain[start - 800 : start].mean(), gain[start + hold - 800 : start + hold].mean()
        unfinished = (gain[start : start + hold] - before) / (after - before) < 1 - np.exp(-1)
        assert unfinished.sum() / 16 == pytest.approx(expected, rel=0.2)


def test_very_soft_sound_is_expanded():
    softer, soft = (level_of(fit(tone(1000, level), voice_range_db=0))[0] for level in (25, 35))
    assert soft - softer == pytest.approx(20, rel=0.1)


def test_a_loud_rumble_leaves_the_high_bands_their_gain():
    def gains(rumble):
        out = fit(tone(250, rumble, 3) + tone(4000, 55, 3), ratio=3)
        return 20 * np.log10(np.abs(np.fft.rfft(out[-16000:, 0]))[[250, 4000]]) - [rumble, 55]

    low, high = gains(95) - gains(70)
    assert low < -15 and abs(high) < 1
    assert bands_at(8000) >= 6


def test_linked_ears_keep_their_level_difference():
    sound = speech(75) * np.float32([1, 10 ** (-12 / 20)])
    assert -np.diff(level_of(fit(sound))) == pytest.approx(12, abs=0.01)
    assert -np.diff(level_of(fit(sound, link_ears=False))) == pytest.approx(8, abs=0.5)


def two_ears(left, right):
    """Of standard audiograms. "N0" is no loss."""
    ears = (STANDARD_AUDIOGRAMS[code].left if code != "N0" else (0,) * 10 for code in (left, right))
    return N3.model_copy(update=dict(zip(("left", "right"), ears, strict=True)))


UNLIKE = [("N2", "N4"), ("N5", "N0"), ("N1", "S3"), ("S2", "N3"), ("N0", "S2")]


@pytest.mark.parametrize(("ears", "rate"), list(zip(UNLIKE, (16000, 48000, 44100, 16000, 16000), strict=True)))
@pytest.mark.parametrize(
    ("level", "levels", "linked"), [(50, Levels(), True), (65, file_levels(), True), (80, file_levels(), False)]
)
def test_ears_with_different_losses_keep_the_itd(ears, rate, level, levels, linked):
    # Noise that swells like syllables, since a phase can be read only where there is sound.
    swell = 1.2 + np.sin(2 * np.pi * 4 * np.arange(3 * rate) / rate)
    noise = at_level(swell * np.random.default_rng(0).standard_normal(3 * rate), level)
    out = fit(stereo(noise), rate, two_ears(*ears), levels, link_ears=linked)
    hertz, cross = csd(*out.T, rate, nperseg=rate // 25)
    low = (hertz >= 100) & (hertz <= 1500)
    assert np.abs(np.angle(cross[low]) / (2 * np.pi * hertz[low])).max() < 30e-6


@pytest.mark.parametrize("ears", UNLIKE)
def test_ears_with_different_losses_each_get_their_own_gain(ears):
    audiogram, sound = two_ears(*ears), speech(65)
    gains = third_octave_gains(sound, fit(sound, audiogram=audiogram))
    assert np.abs(gains - nal_rp(audiogram, FREQUENCIES)).max() < 2


def test_an_ear_with_no_loss_keeps_its_level():
    sound = speech(90)
    left, right = third_octave_gains(sound, fit(sound, audiogram=two_ears("N7", "N0")))
    assert np.abs(right).max() < 1 and left.min() > 6
    assert np.array_equal(fit(sound, audiogram=NO_LOSS), sound)


@pytest.mark.parametrize("rate", [8000, 48000, 192000])
def test_there_is_no_delay_and_the_block_size_makes_no_difference(rate):
    sound = np.random.default_rng(0).standard_normal((rate // 4, 2), np.float32) / 50
    whole, fitter = fit(sound, rate), Fitter(rate, N3, settings(), file_levels())
    assert np.abs(np.fft.irfft(np.fft.rfft(whole[:, 0]) * np.fft.rfft(sound[:, 0]).conj())).argmax() <= rate / 20000
    for block in np.split(sound, [1, 3, 64, 700, 700, 1501]):
        fitter.process(block, block)
    assert np.array_equal(sound, whole)


@pytest.mark.parametrize("ears", [(code, code) for code in ("N2", "N3", "N7", "S2")] + UNLIKE)
def test_an_uncalibrated_output_gets_at_most_20_db(ears):
    noise = np.random.default_rng(0).standard_normal(48000)
    sounds = [stereo(at_level(noise, level)) for level in (35, 45, 60)]
    audiogram = two_ears(*ears)
    most = max(third_octave_gains(x, fit(x, 16000, audiogram, Levels(), ratio=4)).max() for x in sounds)
    assert 19 < most <= 20.1


def test_the_gain_is_acoustic_whatever_the_devices_scales():
    sound = speech(65)
    out = fit(sound / 10, levels=Levels(120, 110))
    assert level_of(out) + 10 == pytest.approx(level_of(fit(sound)), abs=0.01)
    assert np.allclose(fit(sound, audiogram=None, levels=Levels(100, 120)), sound / 10)


thresholds = st.lists(st.floats(-20, 130), min_size=4, max_size=4)
any_settings = st.builds(
    FittingSettings,
    **{
        key: st.booleans() if field.annotation is bool else st.floats(field.metadata[0].ge, field.metadata[1].le)
        for key, field in FittingSettings.model_fields.items()
    },
)
any_levels = st.builds(Levels, st.floats(60, 150), st.none() | st.floats(60, 150), st.floats(70, 110))


@given(
    st.sampled_from([8000, 22050, 48000]),
    thresholds,
    thresholds,
    any_settings,
    any_levels,
    st.lists(st.floats(width=32) | st.floats(-2, 2), min_size=1, max_size=6),
)
def test_no_sample_passes_the_ceiling_or_the_maximum_output(rate, left, right, chosen, levels, scales):
    audiogram = Audiogram(frequencies=(250, 1000, 1100, 6000), left=left, right=right)
    fitter, limiter = Fitter(rate, audiogram, chosen, levels), Limiter(rate, levels.ceiling)
    loss = HearingLoss(rate, audiogram, 100)
    maximum = 10 ** ((chosen.maximum_db_spl - (levels.output_db or levels.input_db)) / 20)
    for scale in scales:
        out = fitter.process(np.float32(scale) * np.random.default_rng(0).uniform(-1, 1, (900, 2)).astype(np.float32))
        assert (np.abs(out[:, audiogram.impaired]) <= maximum * (1 + 1e-6)).all()
        assert np.isfinite(loss.process(out)).all()
        assert (np.abs(limiter.process(out).astype(float)) <= levels.ceiling).all()


def test_it_recovers_from_a_fault():
    sound = np.tile(speech(65), (3, 1))
    spoilt = sound.copy()
    spoilt[100:104, 0] = np.nan, np.inf, 1e8, -3e38
    assert level_of(fit(spoilt)) == pytest.approx(level_of(fit(sound)), abs=0.5)


def test_a_simulated_loss_raises_the_threshold_and_recruits():
    flat = Audiogram(frequencies=(1000,), left=(50,), right=(0,))
    heard = np.array([level_of(HearingLoss(16000, flat, 100).process(tone(1000, x))) for x in (50, 75, 105)])
    assert heard[:, 1] == pytest.approx([50, 75, 105], abs=0.01)
    assert heard[:, 0] == pytest.approx([0, 50, 105], abs=5)


def test_the_fitting_gives_back_part_of_what_the_simulated_loss_takes():
    sound = speech(65)
    bare, aided = (third_octave_gains(sound, HearingLoss(16000, N3, 100).process(x))[0] for x in (sound, fit(sound)))
    assert bare.max() < -15 and bare[-1] < bare[0] - 20
    assert (aided[2:] > bare[2:] + 20).all()
