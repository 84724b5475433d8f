"""Adding a phone, as the window and the command line see it."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

from hearaid.arrays import RATE, Audio
from hearaid.live.phone.addresses import Address
from hearaid.live.phone.connection import Connection
from hearaid.live.phone.messages import QUIETEST_DB, Desk, Ending, Failed, Format, Message, Opened, Paired, Stage, Wish
from hearaid.live.runtime.controller import Listener
from hearaid.live.runtime.status import Status

CODE_SECONDS = 300
_SILENT_SECONDS = 1.5
_MOST_RISE_DB = 3
"""For one wish, since the page may not yet know how low the volume is."""


@dataclass(frozen=True)
class PhoneState:
    stage: Literal["closed", "opening", "inviting", "expired", "paired"] = "closed"
    address: Address | None = None
    url: str = ""
    fingerprint: str = ""
    seconds_left: float = 0
    format: Format | None = None
    sending: bool = False
    error: str = ""
    """Why it closed, if the user did not ask for that."""


class Phone:
    """Call `poll` a few times a second. Only `shutdown` waits.

    The callbacks run in the caller's thread. `set_format` gets channels and rate for the listener's plan, or None.
    """

    def __init__(
        self,
        listener: Listener,
        set_format: Callable[[tuple[int, int] | None], None],
        set_strength: Callable[[float], None],
        set_mute: Callable[[bool], None],
    ) -> None:
        self.state = PhoneState()
        self._listener, self._set_format = listener, set_format
        self._set_strength, self._set_mute = set_strength, set_mute
        self._connection: Connection | None = None
        self._closing: list[Connection] = []
        self._expires = 0.0
        self.limit_db = self.turned_down_db = 0.0
        """The volume set on the computer, and how far below it the phone has gone."""
        self._own_mute: Literal["", "asked", "in force"] = ""

    @property
    def volume_db(self) -> float:
        return min(max(self.limit_db - self.turned_down_db, QUIETEST_DB), self.limit_db)

    def set_limit(self, volume_db: float) -> None:
        """The computer's volume control. With no phone it is the volume itself."""
        self.limit_db = volume_db
        self._listener.adjust(volume_db=self.volume_db)

    def open(self, address: Address, port: int | None = None) -> None:
        """Listen on this address with a new code. An earlier code and its phone are forgotten."""
        self.close()
        self.state = PhoneState("opening", address)
        self._connection = Connection(address.ip, port, CODE_SECONDS, self._deliver)

    def close(self, error: str = "", ending: Ending = "removed") -> None:
        """A volume that the phone turned down becomes the computer's, so that nothing gets louder."""
        before, self.state = self.state, PhoneState(error=error)
        self.limit_db, self.turned_down_db = self.volume_db, 0.0
        if self._connection:
            self._connection.close("failed" if error else ending)
            self._closing, self._connection = [*self._closing[-3:], self._connection], None
        if before.format:
            self._set_format(None)

    def shutdown(self) -> None:
        self.state = PhoneState()
        self.close(ending="quit")
        for connection in self._closing:
            connection.join()

    def poll(self) -> PhoneState:
        if not (connection := self._connection):
            return self.state
        for message in connection.messages():
            self._take(message)
            if connection is not self._connection:
                return self.state
        now, stage = time.monotonic(), self.state.stage
        self.state = replace(
            self.state,
            stage="expired" if stage == "inviting" and now >= self._expires else stage,
            seconds_left=max(self._expires - now, 0),
            sending=now - connection.heard_at < _SILENT_SECONDS,
        )
        connection.desk.put(self._desk(self._listener.status))
        return self.state

    def _deliver(self, block: Audio, first: int) -> None:
        # Until the plan has caught up with a new format, its sound would be read at the wrong rate.
        plan, sent = self._listener.status.plan, self.state.format
        if plan and plan.late and sent and not plan.late.device and plan.late.rate == sent.rate:
            self._listener.deliver(block, first)

    def _take(self, message: Message) -> None:
        match message:
            case Opened(url, fingerprint):
                self._expires = time.monotonic() + CODE_SECONDS
                self.state = replace(self.state, stage="inviting", url=url, fingerprint=fingerprint)
            case Paired():
                self.state = replace(self.state, stage="paired")
            case Format(channels, rate):
                before, self.state = self.state.format, replace(self.state, format=message)
                if before is None or (before.channels, before.rate) != (channels, rate):
                    self._set_format((channels, rate))
            case Failed(cause):
                self.close(cause)
            case Wish("volume_db", value):
                self.turned_down_db = max(self.limit_db - min(value, self.volume_db + _MOST_RISE_DB), 0)
                self.set_limit(self.limit_db)
            case Wish("strength", value):
                self._set_strength(value)
            case Wish("mute", value) if value and not self._listener.status.wishes.mute:
                self._own_mute = "asked"
                self._set_mute(True)
            case Wish("mute", value) if not value and self._own_mute:
                self._own_mute = ""
                self._set_mute(False)

    def _desk(self, status: Status) -> Desk:
        wishes, remote = status.wishes, status.plan and status.plan.remote
        if wishes.mute and self._own_mute:
            self._own_mute = "in force"
        elif self._own_mute == "in force":
            self._own_mute = ""
        return Desk(
            _stage(status),
            status.phase == "listening",
            self.volume_db,
            self.limit_db,
            wishes.strength,
            wishes.mute,
            mute_locked=wishes.mute and not self._own_mute,
            added_delay_ms=1000 * remote.delay / RATE if remote else 0,
        )


def _stage(status: Status) -> Stage:
    aligned = status.late.state == "aligned"
    if status.plan and not status.plan.captured and not aligned and status.phase not in ("closed", "lost"):
        return "apart"
    if status.countdown is not None:
        return "calibrating"
    return "idle" if status.phase != "listening" else "aligned" if aligned else "searching"
