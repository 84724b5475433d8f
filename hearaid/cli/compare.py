"""`hearaid compare`."""

import argparse
import tempfile
from pathlib import Path

from hearaid.cli import options
from hearaid.errors import InputError
from hearaid.folders import make_folder
from hearaid.methods.registry import method_names
from hearaid.offline.summary import sentences
from hearaid.outputs import check_replaceable
from hearaid.workbench.table import as_text, write_csv


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", action=options.Files, help="the recording's files, or a session's or a scene's folder")
    parser.add_argument(
        "--methods",
        "--method",
        type=_methods,
        nargs="+",
        action="extend",
        metavar="NAME",
        help=f"`all`, or some of {options.METHOD_HELP} (default: auto and the best of each paper)",
    )
    options.add_noise_options(parser)
    parser.add_argument("--reference", type=Path, metavar="FILE", help="the clean talker, which the scores need")
    parser.add_argument("--csv", type=Path, metavar="FILE", help="write the table for a spreadsheet")
    parser.add_argument("-o", "--output", type=Path, metavar="FOLDER", help="keep each method's sound, as METHOD.wav")
    options.add_force(parser)
    options.add_options(parser, method=False)


def _methods(text: str) -> list[str]:
    names = [text] if ".py:" in text else text.replace(",", " ").split() or [""]
    return [each for name in names for each in (method_names() if name.lower() == "all" else [name])]


def run(args: argparse.Namespace) -> int:
    from hearaid.workbench.compare import compare, usual_methods

    files, keywords = options.recording_from(args)
    if args.csv and (args.csv.suffix.lower() not in (".csv", ".txt") or not args.csv.absolute().parent.is_dir()):
        raise InputError(f"Cannot write {args.csv}: it must end in .csv and lie in a folder that exists.")
    if args.csv and args.audiogram and args.csv.resolve() == args.audiogram.resolve():
        raise InputError(f"Cannot write {args.csv}: it is one of the inputs.")
    if args.csv:
        check_replaceable(args.csv, args.force)

    with tempfile.TemporaryDirectory() as scratch, options.progress_bar("Comparing") as progress:
        folder = make_folder(args.output or Path(scratch))
        methods = [name for names in args.methods or () for name in names] or usual_methods(files, keywords)
        rows, report = compare(files, methods, folder, progress=progress, force=args.force, **keywords)
    if args.json:
        listed = [
            {"method": row.name, **row.figures, "file": args.output and row.file, "error": row.error or None}
            | {"output_full_scale_db": report["output_full_scale_db"].get(row.name)}
            for row in rows
        ]
        options.print_json({"layout": report["layout"], "warnings": report["warnings"], "rows": listed})
    else:
        print(*sentences(report)[:2], "", as_text(rows), sep="\n")
        if not keywords.get("reference"):
            print("\nWithout --reference, the clean talker, no score of quality can be known.")
        elif report["fitted"]:
            print("\nThe scores are of the sound before the fitting.")
        options.print_warnings(report)
    if args.csv:
        write_csv(rows, args.csv, args.force)
    return 0
