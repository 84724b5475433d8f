"""The process that listens on the network. Whatever is sent to it, the window and the sound are in other processes."""

import asyncio
import errno
import logging
import socket
import ssl
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from multiprocessing.connection import Connection

from aiohttp import web

from hearaid.children import follow_parent, on_termination
from hearaid.errors import InputError
from hearaid.live.phone.admission import Pairing
from hearaid.live.phone.certificate import fingerprint, identity_file, server_context
from hearaid.live.phone.messages import FAREWELL_SECONDS, Desk, Failed, Opened
from hearaid.live.phone.site import ENDINGS, Site
from hearaid.live.runtime.shared import Slot

USUAL_PORT = 47816
"""The same each time if it is free, for the sake of firewalls and of the browser's permission."""
MOST_CONNECTIONS, MOST_FROM_ONE = 64, 16
_ACCEPTS_PER_SECOND = 50
_IDLE_SECONDS = 10
"""A connection is cut this long after its opening or its last admitted request."""


def run(ip: IPv4Address, port: int | None, code_seconds: float, desk: Slot[Desk], pipe: Connection) -> None:
    # However the program ends, this process stays for a moment to tell the page, which then closes its microphone.
    ended = follow_parent(FAREWELL_SECONDS)
    on_termination(lambda *_: ended.set())
    # What strangers send must not fill the terminal.
    logging.disable()
    try:
        identity = identity_file(ip)
    except InputError as error:
        pipe.send(Failed(f"The certificate cannot be stored. {error}"))
        return
    try:
        door = _bind(ip, port)
    except OSError as error:
        pipe.send(Failed(f"Cannot listen on {ip}: {error.strerror}."))
        return
    pairing = Pairing(code_seconds)
    site = Site(pairing, pipe.send)
    pipe.send(Opened(f"https://{ip}:{door.getsockname()[1]}/{pairing.code}/", fingerprint(identity)))
    asyncio.run(_serve(door, server_context(identity), site, desk, ended))


def _bind(ip: IPv4Address, port: int | None) -> socket.socket:
    try:
        return socket.create_server((str(ip), USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno in (errno.EADDRINUSE, errno.EACCES):
            return _bind(ip, 0)
        raise


async def _serve(
    door: socket.socket, context: ssl.SSLContext, site: Site, desk: Slot[Desk], ended: threading.Event
) -> None:
    door.setblocking(False)
    porter = _Porter(site, context)
    accepting = asyncio.create_task(porter.accept(door))
    while site.desk.state not in ENDINGS:
        await asyncio.sleep(0.05)
        site.desk = Desk("quit") if ended.is_set() else desk.take() or site.desk
        porter.cut_idle()
    accepting.cancel()
    await asyncio.wait([accepting])
    door.close()
    # On a connection that it still has, the page learns to turn the microphone off.
    deadline = time.monotonic() + FAREWELL_SECONDS
    while porter.guests and not site.dismissed and time.monotonic() < deadline:
        await asyncio.sleep(0.05)
        porter.cut_idle()
    await asyncio.sleep(0.1)


@dataclass(eq=False)
class _Guest:
    peer: str
    opening: "asyncio.Task[None] | None" = None
    transport: asyncio.Transport | None = None
    handler: web.RequestHandler | None = None
    seen: float = field(default_factory=time.monotonic)

    def admit(self) -> None:
        self.seen = time.monotonic()


class _Porter:
    """aiohttp limits neither the number of connections nor how long one may say nothing."""

    def __init__(self, site: Site, context: ssl.SSLContext) -> None:
        self._site, self._context = site, context
        self.guests: set[_Guest] = set()

    async def accept(self, door: socket.socket) -> None:
        while True:
            with suppress(OSError):
                connection, (peer, _) = await asyncio.get_running_loop().sock_accept(door)
                self.cut_idle()
                if len(self.guests) >= MOST_CONNECTIONS or sum(g.peer == peer for g in self.guests) >= MOST_FROM_ONE:
                    connection.close()
                else:
                    self.guests.add(guest := _Guest(peer))
                    guest.opening = asyncio.create_task(self._open(guest, connection))
            await asyncio.sleep(1 / _ACCEPTS_PER_SECOND)

    def cut_idle(self) -> None:
        for guest in list(self.guests):
            if guest.transport and guest.handler:
                if time.monotonic() - guest.seen > _IDLE_SECONDS:
                    guest.transport.abort()
                if guest.handler.transport is None:
                    self.guests.remove(guest)

    async def _open(self, guest: _Guest, connection: socket.socket) -> None:
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            guest.transport, guest.handler = await asyncio.get_running_loop().connect_accepted_socket(
                self._protocol(guest),
                connection,
                ssl=self._context,
                ssl_handshake_timeout=_IDLE_SECONDS,
                ssl_shutdown_timeout=1,
            )
        except OSError:
            # So ends every first visit, when the browser meets the certificate.
            connection.close()
            self.guests.remove(guest)

    def _protocol(self, guest: _Guest) -> Callable[[], web.RequestHandler]:
        async def answer(request: web.BaseRequest) -> web.Response:
            return await self._site.answer(request, guest.admit)

        return web.Server(answer, access_log=None, auto_decompress=False, lingering_time=1)
