"""Tasks on all the cores, in processes: scoring, and most methods of users, hold the interpreter's lock."""

import multiprocessing
import pickle
from collections import deque
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any

from hearaid.children import cores, follow_parent, spawn, workers_that_fit
from hearaid.errors import Cancelled
from hearaid.threads import limit_threads, use_one_thread

Progress = Callable[[float], None]
Work = Callable[[Any, Progress], Any]
_POLL_SECONDS, _GRACE_SECONDS = 0.1, 1.0
_DIED = "Its process ended early: a method crashed, or memory ran out."


def in_parallel(
    work: Work, tasks: Sequence[Any], progress: Progress, workers: int | None = None
) -> Generator[tuple[int, Any], None, None]:
    """Yield each task's index with `work(task, progress)`, or with a message if that killed its process."""
    workers = min(workers or workers_that_fit(), len(tasks))
    if workers > 1 and _can_travel(tasks[0]):
        yield from _spread(work, tasks, progress, workers)
        return
    for index, task in enumerate(tasks):

        def advance(fraction: float, index: int = index) -> None:
            progress((index + fraction) / len(tasks))

        yield index, work(task, advance)


def _can_travel(task: Any) -> bool:
    """A function that was typed into a notebook cannot."""
    with suppress(pickle.PicklingError, AttributeError, TypeError):
        return b"__main__" not in pickle.dumps(task)
    return False


def _spread(
    work: Work, tasks: Sequence[Any], progress: Progress, workers: int
) -> Generator[tuple[int, Any], None, None]:
    # A daemon, such as the window's worker, may have no children lest it orphan them. Ours follow their parent.
    multiprocessing.current_process().daemon = False
    waiting, done = deque(range(len(tasks))), 0
    processes: dict[Any, Any] = {}
    busy: dict[Any, tuple[int, float]] = {}

    def hand_out(pipe: Any) -> None:
        busy[pipe] = waiting.popleft(), 0.0
        with suppress(OSError):  # Reading will show that it is gone.
            pipe.send(tasks[busy[pipe][0]])

    try:
        while waiting or busy:
            while waiting and len(busy) < workers:
                pipe, theirs = multiprocessing.Pipe()
                with theirs:
                    processes[pipe] = spawn(f"{__name__}:_serve", theirs, work, cores() // workers)
                hand_out(pipe)
            ready: list[Any] = wait(list(busy), _POLL_SECONDS)
            for pipe in ready:
                try:
                    kind, value = pipe.recv()
                except (EOFError, OSError):
                    kind, value = "died", _DIED
                if kind == "progress":
                    busy[pipe] = busy[pipe][0], value
                    continue
                index, done = busy.pop(pipe)[0], done + 1
                if waiting and kind == "done":
                    hand_out(pipe)
                else:
                    pipe.close()
                yield index, value
            progress((done + sum(fraction for _, fraction in busy.values())) / len(tasks))
    finally:
        for pipe in processes:
            pipe.close()
        for process in processes.values():
            process.join(_GRACE_SECONDS)
            process.kill()


def _serve(pipe: Any, work: Work, threads: int) -> None:
    follow_parent()
    use_one_thread()
    limit_threads(threads)
    last = 0.0

    def progress(fraction: float) -> None:
        nonlocal last
        if abs(fraction - last) > 0.02:
            last = fraction
            try:
                pipe.send(("progress", fraction))
            except OSError:
                raise Cancelled from None

    with suppress(EOFError, OSError, Cancelled):
        while True:
            pipe.send(("done", work(pipe.recv(), progress)))
