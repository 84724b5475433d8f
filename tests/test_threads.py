import threading

import numpy as np
import pytest

from hearaid import threads
from hearaid.threads import by_bins, limit_threads, spread, together, without_blas_threads


@pytest.mark.parametrize("count", [0, 1, 2, 33])
def test_every_index_is_worked_once_even_when_nested(count):
    seen = []

    def rows(start, stop):
        for row in range(start, stop):
            spread(lambda first, last, row=row: seen.extend((row, column) for column in range(first, last)), 3)

    spread(rows, count)
    assert sorted(seen) == [(row, column) for row in range(count) for column in range(3)]


@pytest.mark.parametrize("failing", [0, 7])
def test_a_failure_reaches_the_caller(failing):
    def work(start, stop):
        if start <= failing < stop:
            raise KeyError(failing)

    with pytest.raises(KeyError):
        spread(work, 8)


def test_one_thread_is_the_callers():
    calls = []
    limit_threads(1)
    try:
        spread(lambda *span: calls.append((span, threading.current_thread())), 8)
    finally:
        limit_threads(None)
    assert calls == [((0, 8), threading.current_thread())]


@pytest.mark.parametrize("frames", [3, 40_000])
def test_work_by_bins_equals_the_work_on_the_whole(frames):
    def work(values, weights, factor, *, row):
        return values * weights[:, None] * factor, values @ row

    rng = np.random.default_rng(0)
    values, weights, row = (rng.integers(9, size=size) for size in ((37, frames), 37, frames))
    for ours, plain in zip(by_bins(work)(values, weights, 2, row=row), work(values, weights, 2, row=row), strict=True):
        np.testing.assert_array_equal(ours, plain)
    np.testing.assert_array_equal(by_bins(np.negative)(values), -values)


def test_blas_gets_its_threads_back_when_the_last_user_is_done():
    numpys = threads._libraries().select(user_api="blas")
    first, second = without_blas_threads(), without_blas_threads()

    def counts():
        return {library["num_threads"] for library in numpys.info()}

    with numpys.limit(limits=2):
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert counts() == {1}
        second.__exit__(None, None, None)
        assert counts() == {2}


def test_together_does_both_and_the_first_on_the_callers_thread():
    done = []
    assert together(threading.current_thread, lambda: done.append(True)) is threading.current_thread()
    assert done == [True]
