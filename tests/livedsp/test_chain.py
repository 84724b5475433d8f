from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, lfilter, resample_poly, sosfilt

from hearaid import InputError
from hearaid.array.layouts import array_layout
from hearaid.arrays import RATE
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.bands import UNLIKE_EARS_SECONDS
from hearaid.fitting.levels import Levels, file_levels
from hearaid.live.chain.chain import Controls
from hearaid.live.chain.snapshot import CORE_DELAY, TAPS, Snapshot
from hearaid.live.chain.spatial import SpatialFilter
from hearaid.live.runtime.shared import Slot
from hearaid.metrics.scores import sdr
from hearaid.settings.presets import load_settings
from tests.livedsp.rig import LAYOUT, chain, crowd, db, ideal, play, random_snapshot, rms, tone

RATES = [8000, 11025, 16000, 22050, 44100, 48000, 96000, 192000]
LOSS = Audiogram(frequencies=(250, 6000), left=(30, 70), right=(20, 50))
ALIKE = Audiogram(frequencies=(250, 6000), left=(30, 70), right=(30, 70))


def noise(frames, channels=8, seed=0):
    return np.random.default_rng(seed).normal(0, 0.01, (frames, channels)).astype(np.float32)


@pytest.mark.parametrize("audiogram", [None, ALIKE, LOSS], ids=["plain", "fitted", "unlike ears"])
@pytest.mark.parametrize("rate", RATES)
def test_an_impulse_comes_out_within_5_ms(rate, audiogram):
    live = chain(rate, audiogram=audiogram)
    click = np.zeros((rate // 20, 8), np.float32)
    click[100] = 0.01
    response = abs(live.process(click)[:, 0])
    # The fitting's minimum-phase filters start at once, but may peak a few samples later.
    late = np.argmax(response > (0.2 if audiogram else 0.9) * response.max()) - 100
    assert live.delay <= 0.005 * rate
    # Keeping the ITD between unlike ears takes time, which the user is shown.
    assert late <= (0.005 + UNLIKE_EARS_SECONDS * (audiogram is LOSS)) * rate if audiogram else late == live.delay


@pytest.mark.parametrize("rate", [16000, 44100, 48000])
def test_later_input_cannot_change_earlier_output(rate):
    first = noise(rate // 2)
    second, cut = first.copy(), rate // 3 + 1
    second[cut:] = 50 * noise(len(first) - cut, seed=1)
    one, other = (play(chain(rate, snapshot=ideal(), audiogram=LOSS), each) for each in (first, second))
    assert np.array_equal(one[:cut], other[:cut])
    assert not np.array_equal(one[cut : cut + rate // 200], other[cut : cut + rate // 200])


@pytest.mark.parametrize("rate", [8000, 44100, 48000])
def test_block_sizes_make_no_difference(rate):
    sound, live = noise(rate // 2), chain(rate, snapshot=ideal())
    cuts = np.sort(np.random.default_rng(0).integers(len(sound), size=200))
    ragged = np.concatenate([live.process(block).copy() for block in np.split(sound, cuts)])
    assert np.array_equal(ragged, chain(rate, snapshot=ideal()).process(sound))


def test_the_spatial_filter_is_a_convolution():
    taps, sound = random_snapshot(3).taps, noise(1500, 3)
    expected = [sum(lfilter(ear[channel], 1, sound[:, channel]) for channel in range(3)) for ear in taps]
    np.testing.assert_allclose(SpatialFilter(taps).process(sound).T, expected, atol=1e-6)


@pytest.mark.parametrize("rate", [22050, 44100, 48000])
def test_other_rates_enhance_as_16_khz_does(rate):
    scene, kept = crowd(), slice(RATE, 3 * RATE)

    def enhanced(at):
        live = chain(at, snapshot=ideal())
        out = play(live, resample_poly(scene.mixture[: 4 * RATE], at, RATE))[live.delay :]
        return sdr(scene.target[kept], resample_poly(out, RATE, at)[kept])

    assert enhanced(rate) == pytest.approx(enhanced(RATE), abs=0.3)
    assert enhanced(rate) > sdr(scene.target[kept], scene.mixture[kept, LAYOUT.ears]) + 5


def test_what_the_learner_is_given_lines_up_with_the_enhanced_sound():
    live = chain(44100)
    live.process(noise(44100 // 4))
    assert len(live.heard) == RATE // 4
    np.testing.assert_allclose(live.enhanced[CORE_DELAY:], live.heard[:-CORE_DELAY, LAYOUT.ears], atol=1e-6)


@pytest.mark.parametrize("controls", [Controls(bypass=True), Controls(strength=0)])
def test_bypass_plays_the_whole_band_unchanged(controls):
    live, sound = chain(48000, snapshot=ideal()), noise(12000)
    live.controls = controls
    np.testing.assert_allclose(live.process(sound)[6000:], sound[6000 - live.delay : -live.delay, [0, 3]], atol=1e-6)


def test_more_strength_leaves_less_noise():
    def left(strength):
        live = chain(snapshot=ideal())
        live.controls = Controls(strength=strength)
        return rms(play(live, crowd().calibration))

    assert left(0) > left(0.3) > left(0.75) > left(1)


def _set(**changes):
    return lambda live: setattr(live, "controls", replace(live.controls, **changes))


@pytest.mark.parametrize(
    "change",
    [
        _set(mute=True),
        _set(bypass=True),
        _set(volume_db=12),
        _set(strength=0.2),
        lambda live: live.offer(random_snapshot(8, seed=1)),
        lambda live: live.offer(Snapshot.transparent(LAYOUT)),
        lambda live: live.refit(load_settings(fitting={"cancel_feedback": False}), LOSS, None),
    ],
    ids=["mute", "bypass", "volume", "strength", "filter", "transparent", "fitting"],
)
def test_changes_make_no_click(change):
    # A higher tone would be a warning, which is heard alike through any filter.
    sound = 0.002 * np.tile((tone(170, 2) + tone(270, 2))[:, None], 8)
    live, cut = chain(snapshot=random_snapshot(8)), RATE + 25
    before = live.process(sound[:cut]).copy()
    change(live)
    after = live.process(sound[cut:])
    splatter = sosfilt(butter(8, 2500, "high", fs=RATE, output="sos"), np.concatenate([before, after]), axis=0)
    assert abs(db(rms(after[-4000:]) / rms(before[-4000:]))) > 0.5
    assert db(abs(splatter[RATE:]).max() / max(rms(before), rms(after))) < -45


def test_sound_starts_quietly_and_mute_is_silence():
    live, sound = chain(fade_in=True), noise(2 * RATE)
    for _ in range(2):
        out = live.process(sound).copy()
        assert db(rms(out[: RATE // 10]) / 0.01) < -30
        assert db(rms(out[-RATE // 4 :]) / 0.01) == pytest.approx(0, abs=0.3)
        live.controls = Controls(mute=True)
        assert not live.process(sound)[RATE // 10 :].any()
        live.fade_in()
        live.controls = Controls()


@pytest.mark.parametrize(
    "spoil",
    [
        lambda good: replace(good, taps=good.taps * np.nan),
        lambda good: replace(good, without_phone=replace(good, taps=good.taps + np.inf)),
        lambda good: replace(good, taps=good.taps * 1e4),
        lambda good: replace(good, taps=good.taps * 0),
        lambda good: replace(good, taps=good.taps[:, :, : TAPS // 2]),
        lambda good: replace(good, analysis=replace(good.analysis, filters=good.analysis.filters * np.nan)),
        lambda good: replace(good, analysis=replace(good.analysis, filters=good.analysis.filters[:4])),
        lambda good: replace(good, analysis=replace(good.analysis, noise=good.analysis.noise * 0)),
        lambda good: replace(good, ears=(0, 8)),
        lambda good: replace(good, reversed=(9,)),
        lambda good: replace(good, fade=0),
        lambda good: random_snapshot(6),
        lambda good: None,
    ],
)
def test_nonsense_leaves_the_last_good_filter_playing(spoil):
    live = chain(snapshot=ideal())
    assert not live.offer(spoil(ideal()))
    assert np.array_equal(live.process(noise(4000)), chain(snapshot=ideal()).process(noise(4000)))


def test_a_snapshot_survives_shared_memory():
    slot = Slot(Snapshot.size(8))
    slot.put(replace(ideal(), without_phone=deepcopy(ideal()), reversed=(2,)))
    taken = slot.take()
    assert taken.valid(8)
    assert np.array_equal(taken.without_phone.analysis.filters, ideal().analysis.filters)


@given(
    channels=st.integers(1, 16),
    rate=st.sampled_from([8000, 16000, 44100]),
    fault=st.floats(width=32),
    level=st.sampled_from([0, 1e-30, 1, 1e4, 1e30]),
    volume_db=st.floats(),
    strength=st.floats(),
    audiogram=st.sampled_from([None, LOSS]),
)
def test_nothing_passes_the_ceiling_and_the_chain_recovers(
    channels, rate, fault, level, volume_db, strength, audiogram
):
    live = chain(rate, array_layout(channels), random_snapshot(channels), audiogram=audiogram)
    live.controls = Controls(volume_db, strength)
    sound = noise(rate // 8, channels) * np.float32(level)
    sound[::37] = fault
    assert abs(live.process(sound)).max() <= Levels().ceiling
    assert np.isfinite(live.heard).all()
    live.controls = Controls()
    assert 0 < abs(live.process(noise(rate // 4, channels))[-100:]).max() <= Levels().ceiling


def test_volume_cannot_add_to_a_fitting():
    outputs = []
    for volume_db in (0, 12):
        live = chain(audiogram=LOSS, levels=file_levels())
        live.controls = Controls(volume_db=volume_db)
        outputs.append(live.process(noise(2000)))
    assert np.array_equal(*outputs)


def test_an_impossible_stream_is_named():
    with pytest.raises(InputError, match="4000 Hz"):
        chain(4000)
    with pytest.raises(InputError, match="8 microphones"):
        chain().process(noise(64, 6))
