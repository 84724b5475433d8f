import numpy as np
import pytest

import hearaid
from hearaid.array.health import find_faults
from hearaid.array.layout import head_layout
from hearaid.array.polarity import find_reversed
from hearaid.audio.writing import write_audio
from hearaid.scenes.arrange import plain_room, revised
from hearaid.scenes.demo import demo_voices
from hearaid.scenes.simulate import simulate
from hearaid.workbench.loading import open_recording
from tests.files.sounds import QUICK, RATE, hiss, scene


def faults(audio, layout=None):
    return {fault.name: fault.kind for fault in find_faults(audio, RATE, layout or head_layout())}


def with_channel(channel, signal):
    audio = scene().mixture.copy()
    audio[:, channel] = signal(audio) if callable(signal) else signal
    return audio


def clip(signal, share):
    limit = np.quantile(np.abs(signal), 1 - share)
    return signal.clip(-limit, limit)


def loose_input(audio):
    return hiss(len(audio))[:, 0] * 0.1 + 0.05 * np.sin(2 * np.pi * 50 / RATE * np.arange(len(audio)))


@pytest.mark.parametrize(
    ("channel", "signal", "found"),
    [
        (4, 0.0, {"right middle": "dead"}),
        (0, 0.3, {"left front": "dead"}),
        (7, lambda audio: audio[:, 6], {"phone 2": "repeated"}),
        (1, lambda audio: -0.5 * audio[:, 0], {"left middle": "repeated"}),
        (0, lambda audio: audio[:, 3], {"left front": "repeated"}),
        (2, lambda audio: clip(audio[:, 2], 0.05), {"left rear": "clipped"}),
        (6, lambda audio: clip(audio[:, 6], 0.05), {"phone 1": "clipped"}),
        (3, loose_input, {"right front": "disconnected"}),
        (7, loose_input, {"phone 2": "disconnected"}),
        (5, lambda audio: audio[:, 5] * 0.01, {}),
    ],
)
@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_fault_is_named_at_any_level(channel, signal, found, scale):
    assert faults(with_channel(channel, signal) * np.float32(scale)) == found


def test_nothing_is_left_out_when_all_clip_a_little():
    assert faults(clip(scene().mixture, 0.02)) == {}


def test_ears_that_clip_are_not_given_up_for_a_phone_that_does_not():
    audio = scene().mixture
    assert faults(np.hstack([clip(audio[:, :6], 0.3), audio[:, 6:]])) == {}


def test_of_two_channels_the_steady_one_is_the_loose_one():
    stereo = np.stack([scene().target[:, 0], loose_input(scene().target)], axis=1).astype(np.float32)
    assert faults(stereo, head_layout(1, 0)) == {"right front": "disconnected"}


def test_neighbour_serves_an_ear_whose_front_microphone_is_lost(spy):
    mixture = with_channel(0, 0.0)
    result = hearaid.enhance(mixture, RATE)
    assert result.report["ears"] == ["left middle", "right front"]
    assert "left front" in result.report["warnings"][0]
    np.testing.assert_array_equal(result.audio, mixture[:, [1, 3]])


def test_microphone_that_is_dead_in_the_calibration_alone_is_left_out(spy):
    noise = scene().calibration * (np.arange(8) != 2)
    assert hearaid.enhance(scene().mixture, RATE, noise).report["left_out"][0]["name"] == "left rear"


def test_microphone_that_dies_half_way_is_replaced_from_there(spy):
    mixture = np.tile(scene().mixture[:, :6], (4, 1))
    mixture[12 * RATE :, 0] = 0
    result = hearaid.enhance(mixture, RATE)
    np.testing.assert_array_equal(result.audio[: 6 * RATE, 0], mixture[: 6 * RATE, 0])
    np.testing.assert_array_equal(result.audio[-4 * RATE :, 0], mixture[-4 * RATE :, 1])
    assert "left front" in result.report["warnings"][0]


@pytest.mark.parametrize(("method", "channels", "path"), [("ilrma", [0, 0], "rnmf"), ("auto", [0], "speech model")])
def test_one_microphone_goes_to_a_single_channel_method(method, channels, path):
    result = hearaid.enhance(scene().mixture[:RATE, channels], RATE, method=method, **QUICK)
    assert result.audio.any()
    assert result.report["path"] == path
    assert ("bases_used" in result.report) == (path == "rnmf")


def test_delays_that_contradict_the_layout_are_reported_with_one_that_fits(spy):
    interleaved = scene().mixture[:, [0, 3, 1, 4, 2, 5]]
    (warning,) = hearaid.enhance(interleaved, RATE).report["warnings"]
    assert "contradict the layout ears" in warning
    assert "clarity would fit" in warning
    assert spy.setups[-1].layout.name == "array" and "array was used instead" in warning
    assert hearaid.enhance(interleaved, RATE, layout="ears").layout.name == "ears"
    assert hearaid.enhance(interleaved, RATE, layout="clarity").report["warnings"] == []


def test_a_table_array_is_not_taken_for_ears(spy, tmp_path):
    x, y, _ = plain_room().wearer.position
    circle = [(x + 0.1 * np.cos(turn), y + 0.1 * np.sin(turn), 0.8) for turn in np.arange(8) * np.pi / 4]
    spec = revised(plain_room("competing"), seconds=3, calibration_seconds=0.5, array=circle)
    write_audio(path := tmp_path / "table.wav", simulate(spec, demo_voices()[:1], demo_voices()[1:]).mixture, RATE)
    opened = open_recording([path])
    assert opened.session.layout.name == "array" and "used instead" in opened.notes[0]
    report = hearaid.enhance(path).report
    assert (report["layout"], report["reversed"], report["left_out"]) == ("array", [], [])


def test_one_noisy_microphone_does_not_cost_the_layout(spy):
    mixture = with_channel(1, lambda audio: audio[:, 1] + 200 * audio[:, 1].std() * hiss(len(audio))[:, 0])
    assert hearaid.enhance(mixture, RATE).layout.name == "ears+phone"


@pytest.mark.parametrize("sample", [np.nan, np.inf, 1e30])
def test_a_recording_with_a_bad_sample_opens_to_be_looked_at(tmp_path, sample):
    mixture = scene().mixture.copy()
    mixture[5000:5010, 2] = sample
    write_audio(tmp_path / "bad.wav", mixture, RATE)
    assert open_recording([tmp_path / "bad.wav"]).session.layout.name == "ears+phone"


def test_microphones_that_move_keep_their_two_ears(spy, shared):
    result = hearaid.enhance(shared / "scenes/moving/open/mixture.flac")
    assert (result.layout.name, result.ears) == ("ears+phone", [0, 3])


@pytest.mark.parametrize("channels", [[1], [0], [7], [1, 5], [3, 4, 5]])
@pytest.mark.parametrize("in_calibration", [True, False])
def test_reversed_polarity_is_undone_and_named(spy, channels, in_calibration):
    mixture, noise = scene().mixture, scene().calibration
    signs = np.where(np.isin(range(8), channels), -1, 1).astype(np.float32)
    result = hearaid.enhance(mixture * signs, RATE, noise * signs if in_calibration else noise)
    assert [each["channel"] - 1 for each in result.report["reversed"]] == channels
    for channel, warning in zip(channels, result.report["warnings"], strict=True):
        assert f"polarity of {head_layout().microphones[channel].name} " in warning
    np.testing.assert_array_equal(spy.pieces[0], mixture)
    np.testing.assert_array_equal(spy.setups[0].noise, noise)


def test_no_delay_passes_for_a_reversal():
    sound = hiss(2 * RATE)[:, 0]
    for delay in range(0, 200, 3):
        assert find_reversed(np.stack([sound, np.roll(sound, delay)], axis=1), RATE) == []
    assert find_reversed(np.stack([sound, -sound], axis=1), RATE) == [1]
