"""What `compare` and `score` share: choosing scenes and metrics, printing, and exporting."""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hearaid.cli import options
from hearaid.errors import InputError
from hearaid.folders import make_folder
from hearaid.metrics.names import FROM_CLARITY, METRICS, chosen_metrics
from hearaid.offline.summary import sentences
from hearaid.outputs import check_replaceable
from hearaid.workbench.table import CONDITIONS, UNPROCESSED, Row, aligned_text, as_text, cells, write_csv

if TYPE_CHECKING:
    from hearaid.study.statistics import Means
    from hearaid.study.tables import Table
    from hearaid.workbench.recordings import Recording
    from hearaid.workbench.variants import Variant

_EXPORTS = {"csv": (".csv", ".txt"), "table": (".md", ".tex"), "figure": (".png", ".pdf", ".svg")}
_MOST_LINES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("scores").add_argument
    add("--metrics", nargs="+", action="extend", metavar="NAME", help=f"`all`, or some of {', '.join(METRICS)}")
    add("--skip", type=float, default=0.0, metavar="SECONDS", help="leave the start out of the scores")
    add("--reference", type=Path, metavar="FILE", help="the clean talker, which the scores need")
    add = parser.add_argument_group("many scenes").add_argument
    add("--against", metavar="NAME", help="the method that paired differences are from (default: the first)")
    add("--by", type=str.lower, choices=CONDITIONS, help="also give the means at each value of this condition")
    add("--listeners", type=Path, metavar="FOLDER", help="Clarity's metadata: each scene for each of its listeners")
    add("--jobs", type=int, metavar="N", help="how many scenes at a time (default: one on each core)")
    add = parser.add_argument_group("exports").add_argument
    add("--csv", type=Path, metavar="FILE", help="a row for each scene and method, for a spreadsheet")
    add("--table", type=Path, metavar="FILE", help="the means, as Markdown (.md) or LaTeX (.tex)")
    add("--figure", type=Path, metavar="FILE", help="the means by condition, as .png, .pdf or .svg")
    options.add_force(parser)


def run(args: argparse.Namespace, paths: list[Path], choose: Callable[["Recording"], list["Variant"]]) -> int:
    """`choose` gives the variants, from the first recording."""
    from hearaid.settings.presets import settings_for
    from hearaid.study.running import run_study
    from hearaid.workbench.bench import Scoring
    from hearaid.workbench.compare import compare
    from hearaid.workbench.recordings import find_recordings, one_recording

    scoring, one = Scoring(chosen_metrics(args.metrics or ()), args.skip), not args.listeners and one_recording(paths)
    _check(args, bool(one))
    given = options.keywords_from(args) | options.noise_from(args)
    given |= {"reference": args.reference} if args.reference else {}
    settings_for(**{key: given[key] for key in ("preset", "strength", "direction", "seed") if key in given})
    recordings = [each.given(given) for each in ([one] if one else find_recordings(paths, args.listeners))]
    variants = choose(next((each for each in recordings if not each.error), recordings[0]))
    against = _against(args.against, [variant.name for variant in variants])
    if args.by and not any(args.by in each.conditions for each in recordings):
        raise InputError(f"The scenes do not say what their {args.by} is.")
    if not one and (lone := next((each.made for each in variants if each.made and each.made.is_file()), None)):
        raise InputError(f"{lone} is one file; for several scenes give a folder with a result for each.")
    folder = args.output and make_folder(args.output)
    with options.progress_bar("Comparing") as progress:
        if one:
            rows, report = compare(
                recordings[0], variants, folder, scoring=scoring, progress=progress, force=args.force
            )
        else:
            rows = run_study(
                recordings, variants, scoring, folder, progress=progress, workers=args.jobs, force=args.force
            )
    if args.csv:
        write_csv(rows, args.csv, args.force)
    if one:
        _show_one(args, rows, report)
        tables = [(f"Scores on {one.name}", cells([row for row in rows if not row.error]))]
    else:
        tables = _show_many(args, rows, against)
    _export(args, rows, tables)
    return 2 if not one and any(row.error for row in rows) else 0


def _check(args: argparse.Namespace, one: bool) -> None:
    for option, endings in _EXPORTS.items():
        if path := getattr(args, option):
            if path.suffix.lower() not in endings or not path.absolute().parent.is_dir():
                kinds = " or ".join(endings)
                raise InputError(f"Cannot write {path}: it must end in {kinds} and lie in a folder that exists.")
            if args.audiogram and path.resolve() == args.audiogram.resolve():
                raise InputError(f"Cannot write {path}: it is one of the inputs.")
            check_replaceable(path, args.force)
    if args.reference and not one:
        raise InputError("--reference is of one recording, so it cannot go with several scenes.")
    if args.listeners and args.audiogram:
        raise InputError("Give --listeners or --audiogram, not both.")
    if args.jobs is not None and args.jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {args.jobs}.")


def _against(wanted: str | None, names: list[str]) -> str:
    if wanted is None:
        return names[0]
    if found := next((name for name in (wanted, wanted.lower()) if name in (UNPROCESSED, *names)), None):
        return found
    raise InputError(f"--against {wanted} is none of {', '.join([UNPROCESSED, *names])}.")


def _listed(rows: Sequence[Row]) -> list[dict[str, Any]]:
    return [
        {"scene": row.scene, "method": row.name, **row.figures, "file": row.file, "error": row.error or None}
        | {"output_full_scale_db": None, **row.facts, "conditions": row.conditions, "warnings": row.warnings}
        for row in rows
    ]


def _show_one(args: argparse.Namespace, rows: list[Row], report: dict[str, Any]) -> None:
    if args.json:
        options.print_json({"layout": report["layout"], "warnings": report["warnings"], "rows": _listed(rows)})
        return
    print(*sentences(report | {"method": ""})[:2], "", as_text(rows), sep="\n")
    notes = [
        f"{row.name} lags by {delay} samples ({1000 * delay / report['rate']:.1f} ms), which were taken out."
        for row in rows
        if (delay := row.facts.get("delay_samples"))
    ]
    if rows[0].name != UNPROCESSED:
        notes.append("Without --reference, the clean talker, no score of quality can be known.")
    elif report["fitted"] and any("settings" in row.facts for row in rows):
        impaired = any(key in rows[0].figures for key in FROM_CLARITY if key != "mbstoi")
        notes.append(f"The scores are of the sound before the fitting{', but for those with the loss' * impaired}.")
    if notes:
        print("", *notes, sep="\n")
    options.print_warnings(report)


def _show_many(args: argparse.Namespace, rows: list[Row], against: str) -> list["Table"]:
    from hearaid.study import statistics
    from hearaid.study.tables import MEANS, against_caption, mean_cells

    means, paired = statistics.means(rows), statistics.differences(rows, against)
    groups = statistics.by_condition(rows, args.by) if args.by and means else {}
    parts = [(MEANS, means), (against_caption(against), paired)]
    parts += [(f"{MEANS}, at {CONDITIONS[args.by]} {value}", each) for value, each in groups.items()]
    tables = [(caption, mean_cells(each)) for caption, each in parts if each]
    if args.json:
        found = {"means": _plain(means), "against": against, "differences": _plain(paired)}
        options.print_json({"rows": _listed(rows), **found, "by": {key: _plain(each) for key, each in groups.items()}})
    else:
        print(*(f"{caption}:\n{aligned_text(lines)}" for caption, lines in tables), sep="\n\n", flush=True)
    problems = [f"hearaid: {row.scene}, {row.name} failed: {row.error}" for row in rows if row.error]
    said = list(dict.fromkeys(f"Warning: {row.scene}: {line}" for row in rows for line in row.warnings))
    for lines in (problems, [] if args.json else said):
        more = [f"And {len(lines) - _MOST_LINES} more, which --csv lists."] * (len(lines) > _MOST_LINES)
        for line in (*lines[:_MOST_LINES], *more):
            print(line, file=sys.stderr)
    return tables


def _plain(means: "Means") -> dict[str, Any]:
    return {name: {key: asdict(mean) for key, mean in figures.items()} for name, figures in means.items()}


def _export(args: argparse.Namespace, rows: list[Row], tables: list["Table"]) -> None:
    from hearaid.study import statistics
    from hearaid.study.figures import chief_figures, write_figure
    from hearaid.study.tables import write_tables

    if args.table and tables:
        write_tables(tables, args.table, args.force)
    if args.figure and (means := statistics.means(rows)):
        condition = args.by or next(iter(statistics.varied(rows)), "")
        groups = statistics.by_condition(rows, condition) if condition else {"": means}
        write_figure(groups, condition, chief_figures(means, bool(args.metrics)), args.figure, args.force)
