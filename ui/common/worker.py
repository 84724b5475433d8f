"""A process that runs jobs, so that imports and compilation never hold the window's interpreter. No Qt here."""

import inspect
import multiprocessing
import pkgutil
import time
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from hearaid.children import follow_parent, spawn
from hearaid.errors import Cancelled, InputError

Send = Callable[[str, Any], None]
_PROGRESS_SECONDS = 0.03
_GRACE_SECONDS = 2.0


@dataclass
class Task:
    function: Callable[..., Any] | str
    args: tuple[Any, ...] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    last: bool = False
    """Whether the process is retired after it."""
    letters: deque[Any] = field(default_factory=deque)
    """What the window has told the running job, and it has not read yet."""


def perform(task: Task, send: Send, stopped: Callable[[], bool]) -> tuple[str, Any]:
    """Run a task here, and return ("finished", result), ("failed", message) or ("cancelled", None)."""
    last = 0.0

    def check() -> None:
        if stopped():
            raise Cancelled

    def progress(fraction: float) -> None:
        nonlocal last
        check()
        if time.monotonic() - last > _PROGRESS_SECONDS:
            last = time.monotonic()
            send("progressed", float(fraction))

    def report(value: Any) -> None:
        check()
        send("reported", value)

    def inbox() -> list[Any]:
        check()
        return [task.letters.popleft() for _ in range(len(task.letters))]

    try:
        function = pkgutil.resolve_name(task.function) if isinstance(task.function, str) else task.function
        wanted = inspect.signature(function).parameters
        hooks = {hook.__name__: hook for hook in (progress, report, inbox) if hook.__name__ in wanted}
        return "finished", function(*task.args, **task.kwargs, **hooks)
    except Cancelled:
        return "cancelled", None
    except (InputError, OSError) as error:
        return "failed", str(error)
    except Exception as error:
        traceback.print_exc()
        return "failed", f"This is a fault in hearaid, not in your input: {type(error).__name__}: {error}"


def _serve(pipe: Any) -> None:
    follow_parent()
    stop = False

    def stopped() -> bool:
        nonlocal stop
        while pipe.poll():
            kind, value = pipe.recv()
            if kind == "letter":
                task.letters.append(value)
            else:
                stop = True
        return stop

    with suppress(EOFError, OSError):
        while True:
            kind, task = pipe.recv()
            if kind == "task":
                stop = False
                pipe.send(perform(task, lambda kind, value: pipe.send((kind, value)), stopped))


class Worker:
    """Started at the first task and kept warm. One thread at a time may call `perform`."""

    def __init__(self) -> None:
        self._process: Any = None
        self._pipe: Any = None

    def perform(self, task: Task, send: Send, stopped: Callable[[], bool]) -> tuple[str, Any]:
        try:
            if not ((process := self._process) and process.is_alive()):
                self._start()
            self._pipe.send(("task", replace(task, letters=deque())))
            deadline = None
            while deadline is None or time.monotonic() < deadline:
                if deadline is None and stopped():
                    self._pipe.send(("stop", None))
                    deadline = time.monotonic() + _GRACE_SECONDS
                while task.letters:
                    self._pipe.send(("letter", task.letters.popleft()))
                if self._pipe.poll(0.02):
                    kind, value = self._pipe.recv()
                    if kind not in ("progressed", "reported"):
                        return kind, value
                    send(kind, value)
            outcome: tuple[str, Any] = "cancelled", None
        except (EOFError, OSError):
            outcome = "failed", "The background process ended early, perhaps for lack of memory. Try again."
        self.kill()
        return outcome

    def _start(self) -> None:
        self._pipe, theirs = multiprocessing.Pipe()
        with theirs:
            self._process = spawn(f"{__name__}:_serve", theirs)

    def retire(self) -> None:
        """Let the process end by itself if it can: a JACK client that is killed holds up the server for seconds."""
        if process := self._process:
            self._pipe.close()
            process.join(_GRACE_SECONDS)
        self.kill()

    def kill(self) -> None:
        process, self._process = self._process, None
        if process:
            process.kill()
            process.join(1)
