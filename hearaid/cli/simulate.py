"""`hearaid simulate`."""

import argparse
import re
from dataclasses import fields
from pathlib import Path

from hearaid.cli import options

_SITUATIONS = ("crowd", "competing", "kitchen", "machine", "steady")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Several values of --snr, --rt60, --angle, --partners or --seed make a set: a scene for each mix."
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="where to write the scene")
    options.add_force(parser)
    add("--from", dest="start", type=Path, metavar="SCENE", help="start from this scene's folder or scene.json")
    add("--seconds", type=float, help="the length of the mixture (default 8)")
    add("--seed", type=int, nargs="+", metavar="N", help="starts the random numbers")
    add("--seeds", type=int, metavar="COUNT", help="make a set, with so many seeds from --seed on")
    add("--json", action="store_true", help="print one JSON object on standard output")

    add = parser.add_argument_group("the room").add_argument
    add("--room", type=_size, metavar="WxDxH", help="width, depth and height in metres (default 5.3x6.5x2.6)")
    add("--rt60", type=float, nargs="+", metavar="SECONDS", help="the reverberation time (default 0.3)")
    add("--responses", action=options.Files, help="a SOFA file, or WAV files for talker, then noises")
    add("--layout", metavar="NAME|FILE", help="which microphone is on which channel of the responses")

    group = parser.add_argument_group("the talker and the noise")
    add = group.add_argument
    add("--speech", action=options.Files, help="dry voices: the partners', wearer's, neighbours' (default: synthetic)")
    add("--distance", type=float, metavar="METRES", help="from the wearer to the talker (default 1)")
    add("--angle", type=float, nargs="+", metavar="DEGREES", help="of the talker; negative is left (default 0)")
    add("--snr", type=float, nargs="+", metavar="DB", help="the talker against the noise, at the ears (default -5)")
    add = group.add_mutually_exclusive_group().add_argument
    add("--situation", type=str.lower, choices=_SITUATIONS, help="the kind of noise (default crowd)")
    add("--noise", action=options.Files, help="your own noises, played from six or more places")

    add = parser.add_argument_group("a conversation").add_argument
    add(
        "--partners",
        "--talkers",
        type=int,
        nargs="+",
        metavar="1..4",
        help="make it a conversation at a table, with a moving head",
    )
    add("--wearer-talks", action=argparse.BooleanOptionalAction, help="whether the wearer takes turns too")
    add("--neighbours", type=int, metavar="0..3", help="strangers behind, who begin after the calibration")
    add("--head-sway", type=float, metavar="DEGREES", help="how far the head keeps turning to and fro (RMS)")
    add("--follows", type=float, metavar="0..1", help="how far the head turns to whoever speaks")
    add("--head-yaw", type=Path, metavar="CSV", help="a recording of a head's angle, in place of a random sway")
    add("--target", type=str.lower, choices=("direct", "reverberant"), help="which of the partners' sound is scored")

    add = parser.add_argument_group("the microphones").add_argument
    add("--head", type=Path, metavar="SOFA", help="a head measured at its two ears, behind which they go")
    add("--gain-mismatch", type=float, metavar="DB", help="the most by which their gains err (default 1)")
    add("--phase-mismatch", type=float, metavar="DEGREES", help="the most by which their phases err")
    add("--phone-on-table", action="store_true", help="put the phone on the table, as --partners does")
    add("--per-ear", type=int, metavar="1..3", help="how many at each ear (default 3)")
    add("--phone", type=int, metavar="0..2", help="how many on the phone (default 2)")
    add("--sway", type=float, metavar="METRES", help="how far all but the two front ones keep moving")
    add("--shaded", type=int, nargs="+", metavar="CHANNEL", help="those that hear the talker 20 dB lower, from 1")


def _size(text: str) -> tuple[float, ...]:
    try:
        width, depth, height = map(float, re.split("[xX×]", text))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not three lengths in metres, such as 5x6.5x2.6") from None
    return width, depth, height


def run(args: argparse.Namespace) -> int:
    from hearaid.array.layouts import describe_layout, load_layout
    from hearaid.scenes.arrange import describe
    from hearaid.scenes.choices import Choices
    from hearaid.scenes.folder import write_scene
    from hearaid.scenes.sweep import SWEPT, swept, write_set

    shared = Choices(**{each.name: getattr(args, each.name) for each in fields(Choices) if each.name not in SWEPT})
    recipes = swept(shared, {key: getattr(args, key) or () for key in SWEPT}, args.seeds)
    if "" not in recipes:
        with options.progress_bar(f"Simulating {len(recipes)}") as progress:
            made = write_set(args.output, recipes, progress, args.force)
        if args.json:
            options.print_json({"folder": args.output, "scenes": list(recipes), "made": made})
        else:
            print(f"{args.output} has {len(recipes)} scenes: {made} made, {len(recipes) - made} up to date.")
        return 0
    recipe = recipes[""]
    with options.progress_bar("Simulating") as progress:
        files = write_scene(args.output, recipe, progress, args.force)
    assert files.layout
    layout = load_layout(files.layout)
    if args.json:
        options.print_json(
            {"folder": args.output, **vars(files), "channels": len(layout), "about": describe(recipe.spec)}
        )
    else:
        print(describe(recipe.spec), f"Layout: {describe_layout(layout)}.", f"Wrote {args.output}.", sep="\n")
    return 0
