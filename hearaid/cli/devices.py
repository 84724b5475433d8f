"""List the sound devices."""

import argparse
from dataclasses import asdict

from hearaid.audio.devices import list_devices
from hearaid.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def run(args: argparse.Namespace) -> int:
    devices = list_devices()
    if args.json:
        options.print_json({"devices": [{"key": device.key} | asdict(device) for device in devices]})
        return 0
    if not devices:
        print('No sound device was found. The inputs "Simulated room" and "Play a file" need none.')
        return 0
    print("inputs  outputs    rate  device")
    for device in devices:
        defaults = [kind for kind in ("input", "output") if getattr(device, f"default_{kind}")]
        note = f"  (default {' and '.join(defaults)})" if defaults else ""
        print(f"{device.inputs:6}  {device.outputs:7}  {device.rate:6}  {device.key}{note}")
    return 0
