import numpy as np
import pytest

from hearaid.live.runtime.shared import Ring
from hearaid.live.runtime.views import Meters, Spectrogram


def settled_meters():
    meters = Meters(4)
    for _ in range(30):
        meters.update(np.array([0.01, 0.012, 0.009, 0.02]), 0.03)
    return meters


def test_a_tap_names_its_microphone_for_a_while_though_its_neighbours_hear_it():
    meters = settled_meters()
    meters.update(np.array([0.1, 0.6, 0.12, 0.02]), 0.03)
    assert meters.tapped == 1
    for _ in range(100):
        meters.update(np.array([0.01, 0.012, 0.009, 0.02]), 0.03)
    assert meters.tapped is None


def test_a_bang_in_the_room_is_no_tap_but_shows_where_it_clips():
    meters = settled_meters()
    meters.update(np.array([0.8, 1.0, 0.7, 0.9]), 0.03)
    assert meters.tapped is None
    assert meters.clipping.tolist() == [False, True, False, False]


def test_a_spectrogram_shows_a_tone_at_its_level_however_often_it_is_updated():
    tone = 0.1 * np.sin(2 * np.pi * 2000 / 16000 * np.arange(16000, dtype=np.float32))[:, None]
    ring = Ring(16000, 1)
    often, once = Spectrogram(ring, [0]), Spectrogram(ring, [0])
    for block in np.array_split(tone, 77):
        ring.write(block)
        often.update(ring.count)
    once.update(ring.count)
    assert np.allclose(often.levels, once.levels, atol=0.01)
    newest = once.levels[:, -1]
    assert newest.argmax() / (len(newest) - 1) * 8000 == 2000
    assert newest.max() == pytest.approx(-20, abs=0.1)
