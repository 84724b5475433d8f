import os
import sys
import tempfile

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from hearaid import InputError
from hearaid.audio.files import open_audio
from hearaid.audio.full_scale import write_result
from hearaid.audio.overview import overview
from hearaid.audio.resampled import at_rate
from hearaid.audio.source import ArraySource, Source
from hearaid.audio.writing import write_audio
from tests.files.sounds import RATE, error_db, hiss, room_for, scene, write_m4a

LOSSLESS = [
    ("a.wav", "WAV", "PCM_16"),
    ("a b.WAV", "WAV", "PCM_24"),
    ("録音.wav", "WAV", "PCM_32"),
    ("a.wav", "WAV", "FLOAT"),
    ("a.wav", "WAVEX", "PCM_24"),
    ("a.wav", "RF64", "FLOAT"),
    ("запись.Flac", "FLAC", "PCM_24"),
    ("a.aiff", "AIFF", "PCM_16"),
]


@pytest.mark.parametrize(("name", "kind", "subtype"), LOSSLESS)
def test_lossless_forms_read_alike_and_as_far_as_they_go(tmp_path, name, kind, subtype):
    audio, path = hiss(2 * RATE, 8), tmp_path / name
    soundfile.write(path, audio, RATE, subtype, format=kind)
    source = open_audio(path)
    assert (source.rate, source.notes) == (RATE, ())
    np.testing.assert_allclose(source.read(), audio, atol=1e-4)

    os.truncate(path, path.stat().st_size * 6 // 10)
    source = open_audio(path)
    assert 1.0 < source.seconds < 1.25
    assert f"ends early; {source.seconds:.2f} s" in source.notes[0]
    np.testing.assert_allclose(source.read(), audio[: source.samples], atol=1e-4)


@pytest.mark.parametrize(("channels", "subtype"), [(1, "PCM_16"), (8, "PCM_24"), (13, "FLOAT")])
def test_a_killed_recorders_file_is_read_though_its_header_says_it_is_empty(tmp_path, channels, subtype):
    audio, path = hiss(RATE, channels), tmp_path / "killed.wav"
    soundfile.write(path, audio, RATE, subtype)
    whole = path.read_bytes()
    length = whole.index(b"data") + 4
    path.write_bytes(whole[:4] + bytes(4) + whole[8:length] + bytes(4) + whole[length + 4 : -1])
    source = open_audio(path)
    assert source.samples == RATE - 1 and "ends early; 1.00 s" in source.notes[0]
    np.testing.assert_allclose(source.read(), audio[:-1], atol=1e-4)


@pytest.mark.parametrize("name", ["a.ogg", "a.MP3", "New Recording.M4A"])
def test_lossy_forms_keep_their_timing_in_any_span(tmp_path, name):
    audio, path = scene().mixture[: 2 * RATE, [0, 3]], tmp_path / name
    (write_m4a if name.endswith("M4A") else soundfile.write)(path, audio, RATE)
    source = open_audio(path)
    assert error_db(source.read(0, len(audio)), audio) < -6
    np.testing.assert_allclose(source.read(12345, 20000), source.read()[12345:20000], atol=1e-6)


@pytest.mark.parametrize(
    ("container", "codec"),
    [("mov", "aac"), ("3gp", "aac"), ("webm", "libopus"), ("matroska", "flac"), ("caf", "alac"), ("mp3", "mp3")],
)
@pytest.mark.parametrize("name", ["take", "take.wav", "take.raw", "take.mp3"])
def test_what_can_be_decoded_is_read_whatever_its_ending(tmp_path, container, codec, name):
    audio = np.sin(np.arange(RATE)[:, None] * [0.1, 0.2]).astype(np.float32) / 4
    if container == "mp3":
        soundfile.write(tmp_path / name, audio, RATE, format="MP3")
    else:
        write_m4a(tmp_path / name, audio, RATE, container, codec)
    source = at_rate(open_audio(tmp_path / name), RATE)
    assert source.notes == ()
    assert error_db(source.read(5000, 9000), audio[5000:9000]) < -15


def test_flac_of_12_bits_is_read(shared):
    source = open_audio(shared / "cases" / "12bit.flac")
    assert source.notes == () and source.seconds > 1 and 0.1 < np.abs(source.read()).max() <= 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.wav", "ffconcat version 1.0\nfile a.mp3\n"),
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\na.mp3\n#EXT-X-ENDLIST\n"),
    ],
)
def test_a_playlist_is_not_followed(tmp_path, name, text):
    soundfile.write(tmp_path / "a.mp3", hiss(RATE), RATE)
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="not an audio file"):
        open_audio(tmp_path / name)


def test_mp3_with_a_latin_1_tag_reads_like_one_without(tmp_path):
    soundfile.write(plain := tmp_path / "plain.mp3", hiss(RATE), RATE)
    (tmp_path / "tagged.mp3").write_bytes(plain.read_bytes() + "TAGCafé".encode("latin-1").ljust(128, b"\0"))
    tagged = open_audio(tmp_path / "tagged.mp3")
    assert tagged.notes == ()
    np.testing.assert_array_equal(tagged.read(), open_audio(plain).read())


def test_mp3_is_read_on_past_a_part_that_is_not_sound(tmp_path):
    soundfile.write(path := tmp_path / "joined.mp3", hiss(RATE), RATE)
    path.write_bytes(path.read_bytes() + b"ID3\3\0\0\0\0\0\x40" + bytes(64) + path.read_bytes())
    source = open_audio(path)
    (note,) = source.notes
    assert source.seconds >= 2 and "is damaged at 1.0" in note


def test_full_temporary_folder_is_named(tmp_path):
    soundfile.write(tmp_path / "a.mp3", hiss(RATE), RATE)
    with pytest.raises(InputError) as refusal, room_for(RATE):
        open_audio(tmp_path / "a.mp3")
    assert f"Cannot write {tempfile.gettempdir()}:" in str(refusal.value)


@pytest.mark.parametrize("ending", ["wav", "flac", "ogg", "aiff"])
def test_disk_that_fills_at_the_last_bytes_leaves_no_short_file(tmp_path, ending):
    audio, whole = hiss(RATE, 2), tmp_path / f"whole.{ending}"
    write_audio(whole, audio, RATE)
    with pytest.raises(InputError, match="disk full"), room_for(whole.stat().st_size - 100):
        write_audio(tmp_path / f"short.{ending}", audio, RATE)
    assert list(tmp_path.iterdir()) == [whole]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
def test_name_in_an_old_encoding(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.wav")
    write_audio(path, hiss(100), RATE)
    np.testing.assert_array_equal(open_audio(path).read(), hiss(100))


def test_several_files_are_the_channels_in_order(tmp_path):
    audio = hiss(1000, 3)
    write_audio(tmp_path / "pair.wav", audio[:, :2], RATE)
    write_audio(tmp_path / "one.wav", audio[:, 2:], RATE)
    np.testing.assert_array_equal(open_audio([tmp_path / "one.wav", tmp_path / "pair.wav"]).read(), audio[:, [2, 0, 1]])


@pytest.mark.parametrize("ending", ["wav", "flac", "mp3", "m4a", "raw"])
@pytest.mark.parametrize(("content", "cause"), [(b"", "is empty"), (b"words\n" * 500, "is not an audio file")])
def test_file_without_sound_is_refused_by_name(tmp_path, ending, content, cause):
    path = tmp_path / f"take.{ending}"
    path.write_bytes(content)
    with pytest.raises(InputError, match=f"take.{ending} {cause}"):
        open_audio(path)


@given(
    st.sampled_from([(44100, RATE), (192000, RATE), (8000, RATE), (RATE, 48000), (22051, RATE)]),
    st.floats(0.02, 0.87),
    st.integers(1, 1000),
)
def test_any_resampled_span_is_that_of_the_whole(rates, place, length):
    audio = hiss(rates[0] + 777)
    whole, start = soxr.resample(audio, *rates), round(place * rates[1])
    span = at_rate(ArraySource(audio, rates[0]), rates[1]).read(start, start + length)
    np.testing.assert_allclose(span, whole[start : start + length], atol=2e-5)


def test_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.wav"
    write_audio(path, hiss(10) * 100, RATE)

    def interrupted():
        yield hiss(99, 2)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_result(path, interrupted(), RATE, 200, force=True)
    assert list(tmp_path.iterdir()) == [path]
    np.testing.assert_array_equal(open_audio(path).read(), hiss(10) * 100)


def test_output_too_long_for_wav_is_rf64(tmp_path, monkeypatch):
    monkeypatch.setattr("hearaid.audio.writing._CHUNK_BYTES", 79)
    write_result(tmp_path / "out.wav", [hiss(10, 2)], RATE, 10)
    assert soundfile.info(tmp_path / "out.wav").format == "RF64"


def test_output_too_long_for_aiff_is_refused(tmp_path):
    with pytest.raises(InputError, match="4 GB"):
        write_result(tmp_path / "out.aiff", [], 192000, 3600 * 192000)


def test_overview_shows_each_columns_extremes():
    audio = hiss(300_000, 2)
    low, high = overview(ArraySource(audio, RATE), 50_000, 250_000, 100)
    np.testing.assert_array_equal(low, audio[50_000:250_000].reshape(100, -1, 2).min(axis=1))
    np.testing.assert_array_equal(high, audio[50_000:250_000].reshape(100, -1, 2).max(axis=1))


def test_overview_of_an_hour_reads_under_a_minute():
    class Ramp(Source):
        rate, channels, samples, taken = 48000, 1, 3600 * 48000, 0

        def _read(self, start, stop):
            self.taken += stop - start
            return np.arange(start, stop, dtype=np.float32)[:, None] / self.samples

    hour = Ramp()
    np.testing.assert_allclose(overview(hour)[0][:, 0], np.arange(1000) / 1000, atol=1e-3)
    assert hour.taken < 60 * hour.rate
