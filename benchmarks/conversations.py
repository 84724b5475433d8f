"""`auto` on fresh conversations, with held-out talkers, noises and heads: `python -m benchmarks.conversations`."""

import argparse
from pathlib import Path

import numpy as np

import hearaid
from benchmarks.resuming import results
from hearaid.api import scores_of
from hearaid.array.layout import Layout
from hearaid.arrays import RATE, Audio
from hearaid.audio.source import ArraySource
from hearaid.metrics.turn_taking import TurnTaking
from hearaid.scenes.conversation import draw_conversation
from hearaid.scenes.draw import Situation
from training.corpus import load_corpus

SKIP = 3
SITUATIONS: list[Situation] = ["crowd", "crowd", "crowd", "crowd", "recorded", "kitchen"]
ARRAYS = {2: [0, 3], 6: list(range(6)), 8: list(range(8))}
COLUMNS = ("SDR gain", "ESTOI gain", "level", "onset", "worst turn", "wearer")


def heard(way: str, mixture: Audio, noise: Audio, layout: Layout | str) -> Audio:
    """What `auto` makes of it `live` or from a `file`, in step with the mixture."""
    if way == "file":
        return hearaid.enhance(mixture, RATE, noise, layout=layout).audio
    stream = hearaid.Stream(RATE, layout, noise, realtime=False)
    return stream.process(np.pad(mixture, ((0, stream.delay), (0, 0))))[stream.delay :]


def trial(seed: int, seconds: float, *conditions: str) -> list[list[float]]:
    """COLUMNS for each of `conditions`, such as live-6."""
    spec = draw_conversation(seed, SITUATIONS[seed % len(SITUATIONS)], seconds=seconds)
    scene, kept = load_corpus(held_out=True).render(spec, measured="head"), slice(SKIP * RATE, None)
    turns = [(who, begin - SKIP, end - SKIP) for who, each in enumerate(spec.talkers) for begin, end in each.spans]
    spans = [(begin - SKIP, end - SKIP) for begin, end in spec.wearer.speaks]
    talk = TurnTaking(turns=tuple(turns), wearer_spans=tuple(spans))
    front, own, rows = scene.mixture[:, scene.layout.ears], scene.own_voice[:, scene.layout.ears], []
    for way, _, count in (each.partition("-") for each in conditions):
        channels = ARRAYS[int(count)]
        output = heard(way, scene.mixture[:, channels], scene.calibration[:, channels], scene.layout.keep(channels))
        clean, before, after = (ArraySource(each[kept], RATE) for each in (scene.target, front, output))
        found = scores_of(clean, before, after, talk)
        levels = [found["after"].get(key) for key in ("level_db", "onset_db", "worst_turn_db")]
        wearer = 20 * np.log10(abs((own * output).sum()) / (own * own).sum()) if own.any() else None
        figures = found["gain"]["sdr"], found["gain"]["estoi"], *levels, wearer
        rows.append([np.nan if each is None else float(each) for each in figures])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conditions", nargs="*", default=["live-6", "file-6"], help="live or file, then 2, 6 or 8")
    parser.add_argument("--scenes", type=int, default=60)
    parser.add_argument("--seconds", type=float, default=16)
    parser.add_argument("--first-seed", type=int, default=70000)
    parser.add_argument("--resume", type=Path, help="a file that keeps each result, so that a stopped run can go on")
    args = parser.parse_args()
    jobs = [(args.first_seed + number, args.seconds, *args.conditions) for number in range(args.scenes)]
    for condition, rows in zip(args.conditions, np.swapaxes(results(trial, jobs, args.resume), 0, 1), strict=True):
        worse = np.count_nonzero((rows[:, :2] < 0).any(1))
        print(f"{condition}: {worse} of {len(rows)} got worse")
        for name, values in zip(COLUMNS, rows.T, strict=True):
            spread = np.nanpercentile(values, [0, 10, 100]).round(3)
            print(f"  {name:<11} mean {np.nanmean(values):+7.3f}   least, tenth and most {spread}")


if __name__ == "__main__":
    main()
