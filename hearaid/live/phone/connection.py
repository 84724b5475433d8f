"""The server's process, as the program sees it."""

import multiprocessing
import queue
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from ipaddress import IPv4Address
from typing import Any

from hearaid.arrays import Audio
from hearaid.children import spawn
from hearaid.live.phone.messages import FAREWELL_SECONDS, Desk, Ending, Failed, Message, Packet
from hearaid.live.runtime.shared import Slot


class Connection:
    """Nothing here waits, except `join`. A thread of its own hands the sound to `deliver`."""

    def __init__(
        self, ip: IPv4Address, port: int | None, code_seconds: float, deliver: Callable[[Audio, int], None]
    ) -> None:
        self.heard_at = -float("inf")
        """When sound last came, by `time.monotonic`."""
        self.desk: Slot[Desk] = Slot(1024)
        self._deliver = deliver
        self._messages: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self._closed_at: float | None = None
        self._thread = threading.Thread(target=self._run, args=(ip, port, code_seconds), name="hearaid phone")
        self._thread.daemon = True
        self._thread.start()

    def messages(self) -> list[Message]:
        return [self._messages.get() for _ in range(self._messages.qsize())]

    def close(self, ending: Ending) -> None:
        self._closed_at = time.monotonic()
        self.desk.put(Desk(ending))

    def join(self) -> None:
        self._thread.join()

    def _run(self, *arguments: Any) -> None:
        ours, theirs = multiprocessing.Pipe(duplex=False)
        process = None
        with ours, suppress(EOFError, OSError):
            with theirs:
                process = spawn("hearaid.live.phone.server_process:run", *arguments, self.desk, theirs)
            while self._closed_at is None:
                if ours.poll(0.1):
                    self._take(ours.recv())
            while time.monotonic() - self._closed_at < FAREWELL_SECONDS:
                if ours.poll(0.1):
                    ours.recv_bytes()
        if process:
            process.kill()
            process.join()
        self._messages.put(Failed("The phone's server ended unexpectedly."))

    def _take(self, message: Message) -> None:
        if isinstance(message, Packet):
            self.heard_at = time.monotonic()
            self._deliver(*message)
        else:
            self._messages.put(message)
