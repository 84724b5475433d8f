"""Sound devices, known by name and host API.

PortAudio freezes its list when it starts, and an index from an older list can mean another device. So lists come from
a fresh process, and an index is looked up only in the process that opens the stream.
"""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from hearaid.errors import InputError

Kind = Literal["input", "output"]
ASIO, JACK = "ASIO", "JACK Audio Connection Kit"
_LOAD_ASIO = "SD_ENABLE_ASIO"
_LIST_SECONDS = 15
_STAND_INS = ("default", "pulse", "pipewire", "Microsoft Sound Mapper", "Primary Sound")


class NoSound(InputError):
    """This computer cannot play or record as asked. The message says why."""


@dataclass(frozen=True)
class Device:
    name: str
    host_api: str
    inputs: int
    outputs: int
    rate: int
    """The rate that the device runs at unless it is asked for another."""
    default_input: bool = False
    default_output: bool = False
    host_default_output: bool = False
    """Each host API has a default. The system's is that of one of them: on Windows, MME's."""

    @property
    def key(self) -> str:
        """What is shown and stored for this device."""
        return f"{self.name}, {self.host_api}"

    @property
    def follows_system(self) -> bool:
        """Whether this is no device, but a name for whichever one the system prefers at the moment."""
        return self.name.startswith(_STAND_INS)

    @property
    def sets_block(self) -> bool:
        """Whether its block is chosen outside hearaid: in JACK's settings, or in an ASIO driver's control panel."""
        return self.host_api in (ASIO, JACK)

    def channels(self, kind: Kind) -> int:
        return self.inputs if kind == "input" else self.outputs

    def same_as(self, other: "Device") -> bool:
        """Whether a key cannot tell the two apart. macOS lists a headset's input and output as two, under one name."""
        return self.key == other.key and bool((self.inputs and other.inputs) or (self.outputs and other.outputs))


_asio_devices: list[Device] | None = None
"""As last listed. Listing them loads every ASIO driver, which can disturb one that is playing."""


def expect(key: str | None) -> None:
    """Name the device that this process will open, before PortAudio starts. ASIO is loaded only for its own."""
    if key and key.endswith(f", {ASIO}"):
        os.environ[_LOAD_ASIO] = "1"


def portaudio() -> Any:
    """The sounddevice module. The first call in a process starts PortAudio, which can take a second."""
    try:
        import sounddevice
    except OSError as error:
        raise NoSound(
            "PortAudio is not installed: install the package libportaudio2 (Debian, Ubuntu) or portaudio (Fedora, Arch)"
        ) from error
    return sounddevice


def open_on(device: Device, make: Callable[[Any], Any], exclusive: bool = False) -> Any:
    """The stream that `make` opens, given its `extra_settings`.

    With `exclusive`, WASAPI first tries to pass by Windows' mixer, which adds 10 ms each way and its own processing.
    """
    if "WASAPI" not in device.host_api:
        return make(None)
    sounddevice = portaudio()
    if exclusive:
        with suppress(sounddevice.PortAudioError):
            return make(sounddevice.WasapiSettings(exclusive=True))
    # Shared WASAPI may otherwise refuse any rate or channels but the system's own.
    return make(sounddevice.WasapiSettings(auto_convert=True))


def refusal(error: Exception) -> str:
    """The cause in a `PortAudioError`. For an "unanticipated host error", that is the driver's own text."""
    from_driver = error.args[2][2] if len(error.args) > 2 else ""
    return (from_driver or error.args[0].rpartition(": ")[2]).strip().rstrip(".")


def devices_here() -> list[Device]:
    """The devices as this process's PortAudio knows them, in the order of its indices."""
    sounddevice = portaudio()
    apis = sounddevice.query_hostapis()
    default_input, default_output = sounddevice.default.device
    return _told_apart(
        Device(
            name=info["name"],
            host_api=apis[info["hostapi"]]["name"],
            inputs=info["max_input_channels"],
            outputs=info["max_output_channels"],
            rate=round(info["default_samplerate"]),
            default_input=index == default_input,
            default_output=index == default_output,
            host_default_output=index == apis[info["hostapi"]].get("default_output_device"),
        )
        for index, info in enumerate(sounddevice.query_devices())
    )


def _told_apart(devices: Iterable[Device]) -> list[Device]:
    """A second device of the same make gets a number, or it could not be chosen."""
    named: list[Device] = []
    for device in devices:
        name, number = device.name, 1
        while any(map(device.same_as, named)):
            number += 1
            device = replace(device, name=f"{name} ({number})")
        named.append(device)
    return named


def list_devices(asio: bool = True) -> list[Device]:
    """The devices that are connected now. It waits for another process, so keep it off the window's thread."""
    global _asio_devices
    command = [sys.executable, "-P", "-m", __name__]
    known = _asio_devices if asio else []
    environment = {name: value for name, value in os.environ.items() if name != _LOAD_ASIO}
    if known is None:
        # On Windows, many interfaces offer more than two inputs only through ASIO.
        environment[_LOAD_ASIO] = "1"
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_LIST_SECONDS, env=environment
        )
    except subprocess.TimeoutExpired:
        raise NoSound("the audio server does not answer") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise NoSound(cause or "the sound devices could not be listed")
    # Drivers print too, so the list is the last line.
    listed = [Device(**fields) for fields in json.loads(done.stdout.splitlines()[-1])]
    if known is None:
        _asio_devices = [device for device in listed if device.host_api == ASIO]
    return [*listed, *(known or ())]


def forget_asio() -> None:
    """Have the next list look for ASIO devices again. The others repeat those that were found last."""
    global _asio_devices
    _asio_devices = None


def find_device(devices: Sequence[Device], query: str | None, kind: Kind) -> Device:
    """The device that a user means by its key, its name or a part of either. None means the system's default."""
    usable = [device for device in devices if device.channels(kind)]
    if not usable:
        raise NoSound(f"no {kind} device was found")
    if query is None:
        defaults = [device for device in usable if getattr(device, f"default_{kind}")]
        if not defaults:
            raise NoSound(f"the system has no default {kind} device: choose one")
        return defaults[0]
    wanted = query.strip().casefold()
    # A whole key, as is stored, never matches a device whose name merely ends the same way.
    whole = any(wanted.endswith(f", {device.host_api}".casefold()) for device in usable)
    matches = (
        [device for device in usable if device.key.casefold() == wanted]
        or [device for device in usable if device.name.casefold() == wanted]
        or [device for device in usable if wanted in device.key.casefold() and not whole]
    )
    if not matches and whole:
        raise NoSound(f"the {kind} device {query!r} is not connected")
    if not matches:
        raise NoSound(f"no {kind} device is called {query!r}; `hearaid devices` lists them")
    if len(matches) > 1:
        raise NoSound(f"several {kind} devices match {query!r}: " + "; ".join(device.key for device in matches))
    return matches[0]


def device_index(key: str, kind: Kind) -> int:
    """PortAudio's index, in this process, of exactly the device with this key. No other device stands in for it."""
    for index, device in enumerate(devices_here()):
        if device.key == key and device.channels(kind):
            return index
    raise NoSound(f"the {kind} device {key!r} is not connected")


if __name__ == "__main__":
    try:
        print("\n" + json.dumps([asdict(device) for device in devices_here()]), flush=True)
    except NoSound as missing:
        sys.exit(str(missing))
    # Leaving without PortAudio's exit handler stalls a JACK server, but the handler hangs if the server has just gone.
    deadline = threading.Timer(3, os._exit, [0])
    deadline.daemon = True
    deadline.start()
