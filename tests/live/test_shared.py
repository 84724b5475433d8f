import copy

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hearaid.live.runtime.shared import Ring, Slot


@given(st.lists(st.integers(0, 50), max_size=12), st.integers(-60, 400), st.integers(0, 120))
def test_a_ring_gives_what_it_still_holds_and_marks_the_rest(lengths, start, length):
    ring, whole = Ring(50, 2), np.arange(2.0 * sum(lengths), dtype=np.float32).reshape(-1, 2)
    for block in np.split(whole, np.cumsum(lengths)):
        ring.write(block)
    held = range(max(len(whole) - 50, 0), len(whole))
    expected = [whole[frame] if frame in held else [-1, -1] for frame in range(start, start + length)]
    assert np.array_equal(ring.read(start, start + length, -1), np.reshape(expected, (-1, 2)))


def test_frames_that_were_skipped_are_not_taken_from_the_last_lap():
    ring = Ring(10, 1)
    ring.write(np.ones((10, 1), np.float32))
    ring.skip_to(14)
    assert np.array_equal(ring.read(8, 14)[:, 0], [1, 1, *[np.nan] * 4], equal_nan=True)


def test_each_reader_takes_the_newest_value_once():
    slot = Slot()
    other = copy.copy(slot)
    assert slot.take() is None
    slot.put("old")
    slot.put("new")
    assert [slot.take(), slot.take(), other.take()] == ["new", None, "new"]


def test_a_value_whose_writer_died_half_way_is_never_taken():
    slot = Slot()
    slot.put(np.zeros(100))
    slot._bytes[400:408] = b"halfdone"
    assert slot.take() is None
    slot.put("whole")
    assert slot.take() == "whole"
