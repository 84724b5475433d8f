"""Whatever a browser sends becomes its useful channels."""

import numpy as np
import pytest

from hearaid.live.phone.messages import Format
from hearaid.live.phone.stream import Offer, Stream


def taken(sound, rate, number=1):
    stream, size = Stream(number, Offer(rate=rate, channels=sound.shape[1])), rate // 50
    packets = ((sound[first : first + size].astype("<f4").tobytes(), first) for first in range(0, len(sound), size))
    return [message for body, first in packets for message in stream.take(stream.decode(body), first)]


@pytest.mark.parametrize("rate", [8000, 44100, 96000])
@pytest.mark.parametrize(
    ("mix", "useful"),
    [
        ([[1, 0], [0, 1]], [0, 1]),
        ([[1, 0.9], [0, 0.1]], [0, 1]),
        ([[1], [0]], [0]),
        ([[1, 1], [0, 0]], [0]),
        ([[1, 0], [0, 0]], [0]),
        ([[0, 0], [0, 1]], [1]),
    ],
)
def test_a_silent_or_repeated_channel_is_dropped_and_no_sound_is_lost(hiss, rate, mix, useful):
    sound = hiss @ np.array(mix, np.float32)
    first, *packets = taken(sound, rate)
    assert first == Format(len(useful), rate)
    np.testing.assert_array_equal(np.concatenate([packet.block for packet in packets]), sound[:, useful])


def test_digital_silence_is_a_gap_and_decides_nothing(hiss):
    hiss[:19200] = hiss[38400:39360] = 0
    first, *packets = taken(hiss, 48000)
    assert first.channels == 2
    assert len(packets) == 29
    assert sorted(set(np.diff([packet.first for packet in packets]))) == [960, 1920]


def test_a_new_stream_never_continues_the_count_of_the_last(hiss):
    assert taken(hiss, 48000, 2)[1].first - taken(hiss, 48000, 1)[-1].first > 3600 * 48000
