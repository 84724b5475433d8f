"""`hearaid enhance`."""

import argparse
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import hearaid
from hearaid.cli import options
from hearaid.errors import InputError
from hearaid.offline.summary import layout_line, score_lines, sentences

if TYPE_CHECKING:
    from hearaid.workbench.jobs import BatchOutcome


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", action=options.Files, help="the recording, its channels in order, or a session's folder"
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT", help="the stereo file to write")
    parser.add_argument("--each", action="store_true", help="enhance each file or folder apart, into the folder OUT")
    options.add_force(parser)
    options.add_noise_options(parser)
    parser.add_argument("--reference", type=Path, metavar="FILE", help="the clean talker, to score the result")
    options.add_options(parser)


def run(args: argparse.Namespace) -> int:
    return _each(args) if args.each else _one(args)


def _one(args: argparse.Namespace) -> int:
    files, keywords = options.recording_from(args)
    with options.progress_bar("Enhancing") as progress:
        result = hearaid.enhance(files, output=args.output, force=args.force, progress=progress, **keywords)
    if args.json:
        options.print_json({"output_file": args.output, **result.report, "scores": result.scores})
        return 0
    print(*sentences(result.report), *(score_lines(result.scores) if result.scores else ()), sep="\n", flush=True)
    options.print_warnings(result.report)
    print(f"Wrote {args.output}.")
    return 0


def _each(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from hearaid.workbench.batch import run_batch
    from hearaid.workbench.jobs import plan_batch

    if args.reference:
        raise InputError("--reference scores one recording, so it cannot go with --each.")

    def report(outcome: "BatchOutcome") -> None:
        if outcome.state == "failed":
            tqdm.write(f"hearaid: {outcome.job.inputs[0].name} failed: {outcome.error}", file=sys.stderr)
        elif outcome.state == "done" and not args.json:
            tqdm.write(f"Wrote {outcome.job.output} ({outcome.report['seconds']:.2f} s). {layout_line(outcome.report)}")
            for warning in outcome.report["warnings"]:
                tqdm.write(f"Warning: {outcome.job.inputs[0].name}: {warning}", file=sys.stderr)

    keywords = options.keywords_from(args) | options.noise_from(args)
    jobs = plan_batch(args.files, args.output, skip=args.noise or ())
    with options.progress_bar(f"Enhancing {len(jobs)}") as progress:
        outcomes = run_batch(jobs, progress=progress, report=report, **keywords)
    counts = Counter(outcome.state for outcome in outcomes)
    if args.json:
        recordings = [
            {
                "inputs": each.job.inputs,
                "output_file": each.job.output,
                "state": each.state,
                "error": each.error or None,
            }
            | each.report
            for each in outcomes
        ]
        options.print_json({state: counts[state] for state in ("done", "skipped", "failed")} | {"files": recordings})
    else:
        print(f"{counts['done']} done, {counts['skipped']} up to date, {counts['failed']} failed.")
    return 2 if counts["failed"] else 0
