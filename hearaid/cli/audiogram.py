"""`hearaid audiogram`."""

import argparse
from pathlib import Path

from hearaid.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("audiogram", type=Path, metavar="FILE", help="a table, an xlsx workbook or Clarity's JSON")
    parser.add_argument("--listener", metavar="NAME", help="whose audiogram, if the file holds several")
    parser.add_argument("--json", action="store_true", help="print one JSON object on standard output")


def run(args: argparse.Namespace) -> int:
    from hearaid.fitting.reader import read_with_notes

    reading = read_with_notes(args.audiogram, args.listener)
    if args.json:
        options.print_json(reading.audiogram.model_dump() | {"notes": reading.notes})
    else:
        print(reading.text())
    return 0
