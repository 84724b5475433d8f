"""`hearaid simulate`."""

import argparse
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hearaid.cli import options
from hearaid.errors import InputError

if TYPE_CHECKING:
    from hearaid.scenes.recipe import Recipe
    from hearaid.scenes.spec import SceneSpec

_SITUATIONS = ("crowd", "competing", "kitchen", "machine", "steady")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="where to write the scene")
    options.add_force(parser)
    add("--from", dest="start", type=Path, metavar="SCENE", help="start from this scene's folder or scene.json")
    add("--seconds", type=float, help="the length of the mixture (default 8)")
    add("--seed", type=int, metavar="N", help="starts the random numbers")
    add("--json", action="store_true", help="print one JSON object on standard output")

    add = parser.add_argument_group("the room").add_argument
    add("--room", type=_size, metavar="WxDxH", help="width, depth and height in metres (default 5.3x6.5x2.6)")
    add("--rt60", type=float, metavar="SECONDS", help="the reverberation time (default 0.3)")
    add("--responses", action=options.Files, help="a SOFA file, or WAV files for talker, then noises")
    add("--layout", metavar="NAME|FILE", help="which microphone is on which channel of the responses")

    group = parser.add_argument_group("the talker and the noise")
    add = group.add_argument
    add("--speech", action=options.Files, help="dry voices: the partners', wearer's, neighbours' (default: synthetic)")
    add("--distance", type=float, metavar="METRES", help="from the wearer to the talker (default 1)")
    add("--angle", type=float, metavar="DEGREES", help="of the talker; negative is left (default 0)")
    add("--snr", type=float, metavar="DB", help="the talker against the noise, at the ears (default -5)")
    add = group.add_mutually_exclusive_group().add_argument
    add("--situation", type=str.lower, choices=_SITUATIONS, help="the kind of noise (default crowd)")
    add("--noise", action=options.Files, help="your own noises, played from six or more places")

    add = parser.add_argument_group("a conversation").add_argument
    add("--partners", type=int, metavar="1..4", help="make it a conversation at a table, with a moving head")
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
    from hearaid.scenes.folder import write_scene

    recipe = _recipe(args)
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


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _recipe(args: argparse.Namespace) -> "Recipe":
    from hearaid.scenes import arrange, seating
    from hearaid.scenes.recipe import Recipe, load_recipe

    recipe = load_recipe(args.start) if args.start else Recipe(spec=arrange.plain_room())
    plain = _given(seconds=args.seconds, seed=args.seed, snr_db=args.snr, sway=args.sway, phone_microphones=args.phone)
    spec = seating.retimed(
        recipe.spec,
        room=arrange.revised(recipe.spec.room, **_given(rt60=args.rt60)),
        wearer=arrange.revised(recipe.spec.wearer, **_given(per_ear=args.per_ear)),
        **plain,
    )
    if args.shaded:
        if not all(1 <= channel <= len(spec.layout) for channel in args.shaded):
            raise InputError(f"--shaded takes channels from 1 to {len(spec.layout)}.")
        spec = arrange.revised(spec, shaded=[channel - 1 for channel in args.shaded])
    if args.room:
        spec = arrange.with_room_size(spec, args.room)
    if args.noise:
        spec = arrange.with_recordings(spec, len(args.noise))
    elif args.situation or not args.start:
        spec = arrange.with_situation(spec, args.situation or "crowd")
    if args.distance is not None or args.angle is not None:
        spec = _with_talker(spec, args.distance, args.angle)
    spec = _with_conversation(spec, args)

    files = _given(speech=args.speech, recordings=args.noise, responses=args.responses)
    files = {key: [path.absolute() for path in paths] for key, paths in files.items()}
    files |= {key: path.absolute() for key, path in _given(head=args.head, head_yaw=args.head_yaw).items()}
    recipe = recipe.changed(spec=spec, **files, **_given(layout=args.layout))
    if recipe.layout and not recipe.responses:
        raise InputError("--layout names the channels of --responses; otherwise use --per-ear and --phone.")
    return recipe


def _with_conversation(spec: "SceneSpec", args: argparse.Namespace) -> "SceneSpec":
    from hearaid.scenes import seating
    from hearaid.scenes.arrange import revised

    if args.partners is not None:
        if not 1 <= args.partners <= seating.MOST_PARTNERS:
            raise InputError(f"--partners takes a count from 1 to {seating.MOST_PARTNERS}.")
        spec = (seating.with_partners if spec.turning else seating.as_conversation)(spec, args.partners)
    if args.wearer_talks is not None:
        spec = seating.with_turns(spec, args.wearer_talks)
    if args.neighbours is not None:
        if not 0 <= args.neighbours <= seating.MOST_NEIGHBOURS:
            raise InputError(f"--neighbours takes a count from 0 to {seating.MOST_NEIGHBOURS}.")
        spec = seating.with_neighbours(spec, args.neighbours)
    if args.phone_on_table:
        spec = seating.with_phone_on_table(spec)
    if args.head_yaw:
        spec = seating.with_swaying_head(spec)
    wearer = revised(spec.wearer, **_given(sway_degrees=args.head_sway, follows=args.follows))
    errors = _given(mismatch_db=args.gain_mismatch, mismatch_degrees=args.phase_mismatch)
    return revised(spec, wearer=wearer, **errors, **_given(target=args.target, sway=args.sway))


def _with_talker(spec: "SceneSpec", distance: float | None, angle: float | None) -> "SceneSpec":
    from hearaid.scenes.arrange import NEAREST, with_talker_at

    now = spec.wearer.bearing(spec.talkers[0].position)
    distance, angle = now[0] if distance is None else distance, now[1] if angle is None else angle
    if not (NEAREST <= distance <= 60 and abs(angle) <= 360):
        raise InputError(f"The talker's distance is from {NEAREST} to 60 m, and the angle from -360 to 360 degrees.")
    moved = with_talker_at(spec, spec.wearer.ahead(distance, angle))
    if abs(moved.wearer.bearing(moved.talkers[0].position)[0] - distance) > 0.01:
        raise InputError(
            f"A talker {distance:g} m away at {angle:g}° does not fit in the room; enlarge it with --room."
        )
    return moved
