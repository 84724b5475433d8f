"""`hearaid demo`."""

import argparse
from pathlib import Path

import hearaid
from hearaid.cli import options
from hearaid.folders import make_folder, new_folder
from hearaid.offline.summary import score_lines, sentences


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "scene",
        nargs="?",
        type=str.lower,
        choices=("conversation", "machine", "crowd"),
        default="conversation",
        help="a conversation with a moving head (the default), moving and covered microphones in machine noise,"
        " or one talker in a crowd",
    )
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FOLDER", help="where to write the sounds (default: a new folder here)"
    )
    options.add_options(parser)


def run(args: argparse.Namespace) -> int:
    from hearaid.audio.files import open_audio
    from hearaid.audio.full_scale import copy_result
    from hearaid.audio.source import Channels
    from hearaid.scenes.demo import DEMOS
    from hearaid.scenes.folder import write_scene

    demo = DEMOS[args.scene]
    options.settings_from(args)  # A wrong setting is refused before anything is written.
    keywords = options.keywords_from(args)
    if not args.preset:
        keywords.setdefault("method", demo.method)
    folder = _empty_folder(args.output)
    before, after = folder / "before.wav", folder / "after.wav"
    with options.progress_bar(demo.title) as progress:
        scene = write_scene(folder, demo.recipe, lambda fraction: progress(0.2 * fraction))
        keywords.setdefault("layout", scene.layout)
        result = hearaid.enhance(
            scene.mixture,
            noise=scene.calibration,
            reference=scene.target,
            output=after,
            progress=lambda fraction: progress(0.2 + 0.8 * fraction),
            **keywords,
        )
    copy_result(before, Channels(open_audio(scene.mixture), result.ears))
    if args.json:
        options.print_json(
            {"demo": args.scene, "before": before, "after": after, **result.report, "scores": result.scores}
        )
        return 0
    assert result.scores
    print(f"{demo.title}, simulated.", *sentences(result.report), *score_lines(result.scores), sep="\n")
    options.print_warnings(result.report)
    print(f"Listen with headphones to {before}, then to {after}.")
    return 0


def _empty_folder(wanted: Path | None) -> Path:
    if wanted and not any(make_folder(wanted).iterdir()):
        return wanted
    return new_folder(wanted or Path(), "hearaid-demo")
