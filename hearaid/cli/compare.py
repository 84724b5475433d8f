"""`hearaid compare`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from hearaid.cli import options, scoring

if TYPE_CHECKING:
    from hearaid.workbench.recordings import Recording
    from hearaid.workbench.variants import Variant


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", action=options.Files, help="scenes, folders of them, a session's folder, or one recording's files")
    add(
        "--methods",
        "--method",
        nargs="+",
        action="extend",
        metavar="NAME",
        help=f"`all`, or some of {options.METHOD_HELP}. Each may have [KEY=VALUE,...] and then @live"
        " (default: auto and the best of each paper)",
    )
    add("--channels", nargs="+", metavar="CHOICE", help="run on these alone: ears, front, all, or as in 1+4 or 1-6")
    add("--add", action=options.Files, help="also score these results from elsewhere, as `hearaid score` does")
    add("-o", "--output", type=Path, metavar="FOLDER", help="keep the sounds, as METHOD.wav or METHOD/SCENE.wav")
    options.add_noise_options(parser)
    scoring.add_arguments(parser)
    options.add_options(parser, method=False)


def run(args: argparse.Namespace) -> int:
    from hearaid.workbench.compare import usual_methods
    from hearaid.workbench.variants import made_elsewhere, variants_of

    def choose(first: "Recording") -> list["Variant"]:
        methods = [*(args.methods or usual_methods(first)), *made_elsewhere(args.add or ())]
        return variants_of(methods, args.channels or ())

    return scoring.run(args, args.files, choose)
