"""The addresses at which a phone could reach this computer. They are read from its interfaces; nothing is sent."""

import re
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import IPv4Address

import psutil

from hearaid.errors import InputError

_WIRELESS = re.compile(r"wl|wi-?fi|en0$|ap\d", re.IGNORECASE)
_VIRTUAL = re.compile(r"docker|br-|veth|vir|vm|vbox|lx[cd]|podman|cni|u?tun|tap|wg|zt|ppp|.*(virtual|vpn)", re.I)


@dataclass(frozen=True)
class Address:
    ip: IPv4Address
    interface: str

    def __str__(self) -> str:
        return f"{self.ip} ({self.interface})"

    @property
    def virtual(self) -> bool:
        return bool(_VIRTUAL.match(self.interface))

    @property
    def caution(self) -> str:
        if self.ip.is_loopback:
            return "No phone can reach this address. Join the phone's Wi-Fi network or hotspot, or choose another."
        if not self.ip.is_private:
            return "This address may be open to the whole internet. Prefer one on a network of your own."
        return "This looks like a virtual network, which a phone is unlikely to be on." if self.virtual else ""


def own_addresses() -> list[Address]:
    up = {name for name, facts in psutil.net_if_stats().items() if facts.isup}
    return by_preference(
        [
            Address(IPv4Address(entry.address), name)
            for name, entries in psutil.net_if_addrs().items()
            for entry in entries
            if entry.family == socket.AF_INET and name in up
        ]
    )


def by_preference(addresses: Sequence[Address]) -> list[Address]:
    """The first is the default. Loopback comes before a public or virtual address, which the user must ask for."""

    def rank(address: Address) -> tuple[bool, ...]:
        ip = address.ip
        return (
            not ip.is_private,
            address.virtual,
            ip.is_loopback,
            ip.is_link_local,
            not _WIRELESS.match(address.interface),
        )

    return sorted(addresses, key=rank)


def choose_address(addresses: Sequence[Address], wanted: str | None) -> Address:
    """`wanted` is an address or an interface's name. None takes the first."""
    for address in addresses:
        if wanted is None or wanted.strip().casefold() in (str(address.ip), address.interface.casefold()):
            return address
    if not addresses:
        raise InputError("This computer is on no network, so a phone cannot reach it.")
    raise InputError(f"{wanted!r} is not an address of this computer, which has {', '.join(map(str, addresses))}.")
