"""Notices that a device in use was unplugged, where the system may carry its stream on through another."""

import threading
from collections.abc import Mapping
from contextlib import suppress

from hearaid.audio.devices import Device, Kind, NoSound, list_devices

_PAUSE_SECONDS = 1.0
_LISTED_WHILE_IN_USE = ("Core Audio", "Windows WASAPI", "Windows DirectSound", "MME")
"""ALSA, ASIO and WDM-KS hide or refuse a device that is in use, but their streams end with it. A stream on JACK
watches its own ports."""


class Presence:
    """Looks for the devices in a fresh list, over and over, on a thread of its own."""

    def __init__(self, devices: Mapping[Kind, object]) -> None:
        self.lost = ""
        """A message, once one of them has gone."""
        self._watched = {
            kind: device
            for kind, device in devices.items()
            if isinstance(device, Device) and device.host_api in _LISTED_WHILE_IN_USE
        }
        self._closed = threading.Event()
        if self._watched:
            threading.Thread(target=self._watch, name="hearaid devices", daemon=True).start()

    def close(self) -> None:
        self._closed.set()

    def _watch(self) -> None:
        while not (self.lost or self._closed.wait(_PAUSE_SECONDS)):
            # A list that cannot be had says nothing about the device.
            with suppress(NoSound):
                listed = list_devices(asio=False)
                for kind, device in self._watched.items():
                    if not any(map(device.same_as, listed)):
                        self.lost = f"The {kind} device {device.key} was lost."
