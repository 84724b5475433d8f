"""A study's time on one core and on two, and its memory: `python -m benchmarks.study_speed`. Not on macOS."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

import psutil

from benchmarks.costs import Cost, command_cost
from hearaid.cli.main import main as hearaid


def cost(scenes: Path, methods: list[str], cores: list[int]) -> Cost:
    psutil.Process().cpu_affinity(cores)
    with tempfile.TemporaryDirectory() as home:  # So that no row is there already.
        words = ["-m", "hearaid", "compare", str(scenes), "--methods", *methods]
        found = command_cost(words, Path.cwd(), os.environ | {"HEARAID_HOME": home})
    print(
        f"{scenes.name} scenes, {len(cores)} of the cores: {found.seconds:.1f} s, {found.megabytes:.0f} MB", flush=True
    )
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=200)
    parser.add_argument("--seconds", default="2", help="of each scene")
    parser.add_argument("--methods", nargs="+", default=["auto", "mvdr", "adm"])
    args = parser.parse_args()
    cores = psutil.Process().cpu_affinity()[:2]
    if len(cores) < 2:
        parser.error("this needs two cores")
    with tempfile.TemporaryDirectory() as name:
        folder, tenth = Path(name), max(4, args.scenes // 10)
        hearaid(["simulate", "-o", str(folder / "made"), "--seconds", args.seconds, "--seeds", "4"])
        for count in {tenth, args.scenes}:
            for number in range(count):
                shutil.copytree(folder / "made" / f"seed={number % 4}", folder / str(count) / str(number))
        few = cost(folder / str(tenth), args.methods, cores)
        two, one = (cost(folder / str(args.scenes), args.methods, cores[:count]) for count in (2, 1))
    print(f"Two cores are {one.seconds / two.seconds:.2f} times as fast as one.")
    print(f"{args.scenes} scenes take {two.megabytes / few.megabytes:.2f} times the memory of {tenth}.")


if __name__ == "__main__":
    main()
