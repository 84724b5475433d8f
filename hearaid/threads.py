"""Spreads work that releases the GIL over the cores.

Numba's own `parallel=True` aborts the process when two threads enter it at once, and its idle threads spin against
those of BLAS. Futures cost too much where a whole iteration takes a third of a millisecond.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, wraps
from itertools import pairwise
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController, threadpool_limits

from hearaid.children import cores

_P = ParamSpec("_P")
_Arrays = TypeVar("_Arrays")
_First = TypeVar("_First")

_MOST = min(int(os.environ.get("NUMBA_NUM_THREADS") or cores()), 8)
_threads = _MOST
_BLOCK_BYTES, _LEAST_BYTES = 1 << 20, 1 << 16
"""A block's input fits the second-level cache. Less than the least is not worth another thread."""


class _Part:
    """A range of the work, done by whichever thread comes to it first."""

    def __init__(self, work: Callable[[int, int], object], span: tuple[int, int]) -> None:
        self._todo, self._busy = [(work, span)], threading.Lock()
        self.failure: BaseException | None = None

    def do(self) -> None:
        """On return it has been done, by this thread or another."""
        with self._busy:
            if self._todo:
                work, span = self._todo.pop()
                try:
                    work(*span)
                except BaseException as error:
                    self.failure = error


def _serve(parts: SimpleQueue[_Part]) -> None:
    while True:
        parts.get().do()


@cache
def _offers(process: int) -> SimpleQueue[_Part]:
    """The queue of that process's helping threads, which a forked child does not inherit."""
    parts: SimpleQueue[_Part] = SimpleQueue()
    for _ in range(_MOST - 1):
        threading.Thread(target=_serve, args=(parts,), name="hearaid", daemon=True).start()
    return parts


def limit_threads(count: int | None) -> None:
    """Use at most `count` threads in this process. None restores the default: NUMBA_NUM_THREADS or the cores, to 8."""
    global _threads
    _threads = _MOST if count is None else max(1, min(count, _MOST))


def use_one_thread() -> None:
    """For a process that works beside live sound: neither we nor BLAS take a second core from now on."""
    limit_threads(1)
    threadpool_limits(1)


def spread(work: Callable[[int, int], object], count: int) -> None:
    """Call `work(start, stop)` on ranges that together cover `range(count)`, one range for each thread.

    The ranges depend on the number of threads. For a sum that does not, let each index be a fixed block with its own
    partial sum. Any thread may call this, also from inside `work`: it does itself what no other has begun.
    """
    many = max(1, min(_threads, count))
    parts = [_Part(work, span) for span in pairwise(count * part // many for part in range(many + 1))]
    for part in parts[1:]:
        _offers(os.getpid()).put(part)
    for part in parts:
        part.do()
    for part in parts:
        if part.failure:
            raise part.failure


def together(first: Callable[[], _First], second: Callable[[], object]) -> _First:
    """Call `first` on this thread, and `second` meanwhile on another if one is free, or else afterwards."""
    results: list[_First] = []
    works = (lambda: results.append(first()), second)
    spread(lambda start, stop: [work() for work in works[start:stop]], len(works))
    return results[0]


def by_bins(function: Callable[_P, _Arrays]) -> Callable[_P, _Arrays]:
    """Make a function that treats each frequency bin alone run on a few bins at a time, on all the cores.

    The arrays that it is given by position, and the array or tuple of them that it returns, have the bins on their
    first axis. Channels that are treated alone may take their place. Other arguments, and keywords, reach every block
    whole.
    """

    @wraps(function)
    def spreading(*arguments: Any, **keywords: Any) -> Any:
        arrays = [each for each in arguments if isinstance(each, np.ndarray)]
        bins, size = len(arrays[0]), sum(each.nbytes for each in arrays)
        if size < _LEAST_BYTES:
            return function(*arguments, **keywords)
        step, lock = max(1, bins * _BLOCK_BYTES // size), threading.Lock()
        results: list[Any] = []

        def work(start: int, stop: int) -> None:
            for first in range(start, stop, step):
                block = slice(first, min(first + step, stop))
                given: list[Any] = [each[block] if isinstance(each, np.ndarray) else each for each in arguments]
                made: Any = function(*given, **keywords)
                parts = made if isinstance(made, tuple) else (made,)
                with lock:
                    results[:] = results or [np.empty((bins, *part.shape[1:]), part.dtype) for part in parts]
                for result, part in zip(results, parts, strict=True):
                    result[block] = part

        spread(work, bins)
        return tuple(results) if len(results) > 1 else results[0]

    return spreading


_blas, _blas_lock, _blas_users = ExitStack(), threading.Lock(), 0
_libraries = cache(ThreadpoolController)


@contextmanager
def without_blas_threads() -> Iterator[None]:
    """Keep NumPy's BLAS to its caller's thread, until the last thread that asked for this is done.

    Its own threads spin while they wait, against ours and against any other program that holds a core.
    """
    global _blas_users
    with _blas_lock:
        if not _blas_users:
            _blas.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas.close()
