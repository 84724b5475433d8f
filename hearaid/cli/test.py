"""`hearaid test`."""

import argparse
from dataclasses import asdict
from pathlib import Path

from hearaid.cli import options
from hearaid.workbench.listening_tests.stored import SNR_RANGE, TRIALS, load_test


def add_arguments(parser: argparse.ArgumentParser) -> None:
    steps = parser.add_subparsers(title="steps", metavar="STEP", dest="step", required=True)
    mushra = steps.add_parser("mushra", help="make a test in which the methods' quality is rated")
    mushra.add_argument("scenes", action=options.Files, help="scenes, or folders of them")
    mushra.add_argument("--add", action=options.Files, help="also rate these results from elsewhere")
    speech = steps.add_parser("speech", help="make a test of the speech reception threshold in noise")
    add = speech.add_argument
    add("scene", nargs="?", type=Path, help="a simulated scene, for its room and noises (default: a crowd)")
    add("--material", type=Path, metavar="FOLDER", help="sound files named after what they say (default: digits)")
    add("--trials", type=int, default=TRIALS, metavar="N", help="for each condition (default %(default)s)")
    add("--snr", type=int, nargs=2, default=SNR_RANGE, metavar="DB", help="the lowest and highest; default %(default)s")
    add("--seed", type=int, default=0, metavar="N", help="draws the items")
    for add in (mushra.add_argument, speech.add_argument):
        add("--methods", "--method", nargs="+", action="extend", metavar="NAME", help="as in compare (default: auto)")
        add("--preset", metavar="NAME|FILE", help="the methods' settings")
        add("-o", "--output", type=Path, required=True, metavar="FOLDER", help="for the sounds and the answers")
    take = steps.add_parser("take", help="take a test in the terminal, or go on with one")
    results = steps.add_parser("results", help="show the means over the participants")
    for each in (take, results):
        each.add_argument("folder", type=Path, help="the test's folder")
    take.add_argument("--participant", required=True, metavar="CODE", help="a code such as P01, not a name")
    take.add_argument("--audiogram", type=Path, metavar="FILE", help="amplify for this hearing loss")
    take.add_argument("--listener", metavar="NAME", help="whose audiogram, if the file holds several")
    take.set_defaults(json=False)
    results.add_argument("--csv", type=Path, metavar="FILE", help="write every answer")
    results.add_argument("--json", action="store_true", help="print one JSON object on standard output")
    options.add_force(results)


def run(args: argparse.Namespace) -> int:
    if args.step == "take":
        from hearaid.cli.trials import take

        take(args.folder, args.participant, options.audiogram_from(args))
    elif args.step == "results":
        _results(args)
    else:
        _make(args)
    return 0


def _make(args: argparse.Namespace) -> None:
    from hearaid.workbench.listening_tests.mushra import make_mushra
    from hearaid.workbench.listening_tests.speech import make_speech_test

    with options.progress_bar("Making the sounds") as progress:
        if args.step == "mushra":
            methods = args.methods or ([] if args.add else ["auto"])
            folder = make_mushra(args.output, args.scenes, methods, args.add or (), (), args.preset, progress)
        else:
            asked = args.preset, args.material, args.trials, args.snr, args.seed
            folder = make_speech_test(args.output, args.scene, args.methods or ["auto"], (), *asked, progress=progress)
    options.print_warnings({"warnings": load_test(folder).warnings})
    print(f"The test is in {folder}. Take it with `hearaid test take`, or on the window's Tests screen.")


def _results(args: argparse.Namespace) -> None:
    from hearaid.study.listening_tests import export_answers, outcome_of
    from hearaid.workbench.table import aligned_text

    outcome = outcome_of(args.folder)
    if args.csv:
        export_answers(args.folder, args.csv, args.force)
    if args.json:
        values = asdict(outcome)
        for mean in (*values["means"].values(), *values["benefits"].values()):
            mean["participants"] = mean.pop("scenes")
        options.print_json(values)
    else:
        table = aligned_text(outcome.cells()) if outcome.means else "Nobody's answers count yet."
        print(outcome.about, table, *outcome.notes, sep="\n")
