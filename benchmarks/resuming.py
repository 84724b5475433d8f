"""Long runs that keep each result as it comes, so that they can be stopped, taken up again or made larger."""

import argparse
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

Job = tuple[Any, ...]


def options(description: str | None, trials: int, about_trials: str, page: Path) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--trials", type=int, default=trials, help=f"{about_trials} (default {trials})")
    parser.add_argument("--page", type=Path, default=page, help="where to write")
    parser.add_argument("--resume", type=Path, help="a file that keeps each result, so that a stopped run can go on")
    args = parser.parse_args()
    if args.trials < 2:
        parser.error("a spread needs at least 2 trials")
    return args


def results(work: Callable[..., Any], jobs: Sequence[Job], kept: Path | None) -> list[Any]:
    """`work(*job)` for each job, but for those whose result the file `kept` has."""
    lines = kept.read_text("utf-8").splitlines() if kept and kept.exists() else []
    done = {tuple(job): result for job, result in map(json.loads, lines)}
    for job in tqdm([job for job in jobs if job not in done], disable=None):
        done[job] = work(*job)
        if kept:
            with kept.open("a", encoding="utf-8") as file:
                print(json.dumps([job, done[job]]), file=file)
    return [done[job] for job in jobs]
