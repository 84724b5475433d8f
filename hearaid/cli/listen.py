"""`hearaid listen`."""

import argparse
from pathlib import Path

from hearaid.audio.choice import SIMULATED_ROOM
from hearaid.cli import options
from hearaid.errors import InputError

_LIVE_ONLY = (
    "input",
    "output_device",
    "phone_input",
    "forget_head",
    "rate",
    "block",
    "play",
    "record",
    "seconds",
    "volume",
    "profile",
)
_PHONE = ("phone", "phone_address", "phone_port")
_FILE_ONLY = ("noise", "noise_span", "out", "phone_delay")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    live = parser.add_argument_group(
        "live", "A device is given by its name, or a part of it. The choice is remembered."
    )
    inputs = live.add_mutually_exclusive_group()
    inputs.add_argument("--input", metavar="DEVICE", help=f'the microphones, or "{SIMULATED_ROOM}"')
    inputs.add_argument("--play", action=options.Files, help="play a recording in place of microphones")
    live.add_argument("--profile", metavar="NAME", help="listen with this person's fitting, devices and settings")
    live.add_argument("--output", dest="output_device", metavar="DEVICE", help="the earphones")
    live.add_argument("--phone-input", metavar="DEVICE", help='a second device for the phone\'s channels, or "none"')
    live.add_argument("--rate", type=int, metavar="HZ", help="by default the input's own")
    live.add_argument(
        "--block", type=int, metavar="FRAMES", help="smaller is quicker; by default, or with 0, the least that holds"
    )
    live.add_argument("--volume", type=float, metavar="DB", help="0 plays the talker as loud as the microphones hear")
    live.add_argument("--record", type=Path, metavar="FOLDER", help="record a session in a new folder inside this one")
    live.add_argument("--seconds", type=float, metavar="S", help="stop after listening for this long")
    live.add_argument("--forget-head", action="store_true", default=None, help="learn the wearer's head anew")
    phone = parser.add_argument_group("a phone on the network", "Its browser is the microphone; no app is needed.")
    phone.add_argument("--phone", action="store_true", default=None, help="print a code for a phone to scan")
    phone.add_argument(
        "--phone-address", metavar="ADDRESS", help="this computer's address or interface; by default a private one"
    )
    phone.add_argument("--phone-port", type=int, metavar="PORT", help="the port to listen on; 0 is any free one")
    file = parser.add_argument_group(
        "from a file", "The same code on a simulated clock, so that a run repeats exactly."
    )
    file.add_argument("--from-file", action=options.Files, help="the recording, or its channels")
    options.add_noise_options(parser)
    file.add_argument("-o", dest="out", type=Path, metavar="OUT", help="the stereo file to write")
    file.add_argument("--phone-delay", type=float, metavar="MS", help="make the phone's channels arrive this late")
    options.add_force(parser)
    options.add_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.from_file and args.output_device and not args.out:
        # `enhance` has --output for the file, so it is taken for that here too.
        args.out, args.output_device = Path(args.output_device), None
    wrong = [
        name for name in (_LIVE_ONLY + _PHONE if args.from_file else _FILE_ONLY) if getattr(args, name) is not None
    ]
    if wrong:
        option = {"out": "-o", "output_device": "--output"}.get(wrong[0], "--" + wrong[0].replace("_", "-"))
        raise InputError(f"{option} {'cannot be used with' if args.from_file else 'needs'} --from-file.")
    if args.from_file:
        from hearaid.cli.listen_file import run as listen
    else:
        from hearaid.cli.listen_live import run as listen
    return listen(args)
