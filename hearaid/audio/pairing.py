"""Which output goes with a set of microphones when the user has chosen none."""

import re
from collections.abc import Sequence

from hearaid.audio.devices import Device

_WORN = re.compile(r"head(set|phone)|ear(phone|bud)", re.IGNORECASE)


def automatic_output(devices: Sequence[Device], source: Device) -> Device | None:
    """The same device's output, earphones first, or else the default of the same host API."""
    if source.outputs:
        return source
    outputs = [device for device in devices if device.outputs and device.host_api == source.host_api]
    own = [device for device in outputs if _same_hardware(source, device)]
    if own:
        return max(own, key=lambda device: (belongs_to(source, device), device.host_default_output))
    return next((device for device in outputs if device.host_default_output or device.default_output), None)


def belongs_to(source: Device, output: Device) -> bool:
    """Whether the microphones may play through `output` unasked.

    On Windows a laptop's loudspeakers share an adapter with its microphones, so the name must also say earphones.
    """
    if source.follows_system:
        return False
    return source.key == output.key or (_same_hardware(source, output) and bool(_WORN.search(output.name)))


def _same_hardware(source: Device, output: Device) -> bool:
    """macOS gives both sides one name. Windows writes "Endpoint (Adapter)", which MME cuts off at 31 characters."""
    shorter, longer = sorted((device.name.partition(" (")[2] for device in (source, output)), key=len)
    on_windows = source.host_api == "MME" or source.host_api.startswith("Windows")
    return source.name == output.name or (on_windows and bool(shorter) and longer.startswith(shorter))
