"""Starting processes, none of which outlives the program, and sharing the cores among them."""

import multiprocessing
import os
import pkgutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from typing import Any

_CORES = os.sched_getaffinity(0) if sys.platform == "linux" else set()
_BYTES_PER_WORKER = 700_000_000


def spawn(entry: str, *arguments: Any) -> BaseProcess:
    """Run "module:function" in a new process, which alone imports it. The function calls `follow_parent` first."""
    # Spawn is all that Windows has, and a forked copy of Qt or PortAudio is not safe anywhere.
    context = multiprocessing.get_context("spawn")
    process = context.Process(target=_enter, args=(entry, _CORES, *arguments), name=entry, daemon=True)
    process.start()
    return process


def _enter(entry: str, allowed: set[int], *arguments: Any) -> None:
    # Ctrl+C reaches the whole process group, also during the slow imports, and is left to the parent.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The thread that started this process may have been keeping off a core.
    _CORES.update(allowed)
    leave_a_core(False)
    pkgutil.resolve_name(entry)(*arguments)


def on_termination(handler: Callable[..., object]) -> Callable[[], object]:
    """Handle SIGTERM and, unless `nohup` has turned it off, the closing of the terminal. Returns what undoes that."""
    numbers = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    previous = {each: signal.signal(each, handler) for each in numbers if signal.getsignal(each) != signal.SIG_IGN}
    return lambda: [signal.signal(*each) for each in previous.items()]


def cores() -> int:
    """How many cores this program may use."""
    return len(_CORES) or os.cpu_count() or 1


def workers_that_fit() -> int:
    """How many recordings to work on at a time: one on each core, or fewer if memory is short."""
    import psutil

    return max(1, min(cores(), psutil.virtual_memory().available // _BYTES_PER_WORKER))


def leave_a_core(leave: bool = True) -> None:
    """Keep this thread off one core, or stop doing so.

    On Linux, an audio server without real-time rights waits whole blocks for a core while all of them are busy.
    """
    if sys.platform == "linux" and len(_CORES) > 1:
        os.sched_setaffinity(0, sorted(_CORES)[leave:])


def follow_parent(grace: float = 0) -> threading.Event:
    """End this process `grace` seconds after its parent has ended, however that happened.

    The event is set when the parent ends.
    """
    parent = multiprocessing.parent_process()
    assert parent
    orphaned = threading.Event()

    def wait() -> None:
        parent.join()
        orphaned.set()
        time.sleep(grace)
        os._exit(0)

    threading.Thread(target=wait, daemon=True).start()
    return orphaned
