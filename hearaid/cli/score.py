"""`hearaid score`."""

import argparse
from pathlib import Path

from hearaid.cli import options, scoring


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scene", type=Path, metavar="SCENE", help="a scene, a folder of scenes, a session or a recording")
    add("files", action=options.Files, help="the sounds to score or, for many scenes, folders with one for each")
    add("--delay", type=int, metavar="SAMPLES", help="by how much they lag; by default this is found")
    add("--layout", metavar="NAME|FILE", help="which microphone is on which channel of the recording")
    options.add_listener_options(add)
    add("--json", action="store_true", help="print one JSON object on standard output")
    scoring.add_arguments(parser)
    parser.set_defaults(output=None, noise=None, noise_span=None)


def run(args: argparse.Namespace) -> int:
    from hearaid.workbench.variants import made_elsewhere

    return scoring.run(args, [args.scene], lambda first: made_elsewhere(args.files, args.delay))
