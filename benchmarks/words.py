"""The share of the partners' words that a recogniser gets in ../shared/scenes/table: `python -m benchmarks.words`.

It is a model's judgement, not a listener's. The right words are those that Whisper hears in the clean target, and the
recogniser is given the mean of the two ears, from 3 s on and without the wearer's turns.
"""

import argparse
import json
import re
from difflib import SequenceMatcher
from typing import Any

import numpy as np
import soundfile
from transformers import pipeline

from benchmarks.conversations import ARRAYS, SKIP, heard
from hearaid.array.layout import head_layout
from hearaid.arrays import RATE, Audio
from training.corpus import SOURCES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("conditions", nargs="*", default=["live-6", "file-6"], help="live or file, then 2, 6 or 8")
    parser.add_argument("--model", default="openai/whisper-small")
    args = parser.parse_args()
    recogniser: Any = pipeline("automatic-speech-recognition", args.model)
    options = {"language": "en", "task": "transcribe", "max_new_tokens": 110, "num_beams": 1}

    def words(sound: Audio) -> list[str]:
        mono = sound.mean(1)
        text = recogniser(0.05 * mono / mono.std(), generate_kwargs=options)["text"]
        return re.findall(r"[a-z']+", text.lower())

    spoken, right = 0, dict.fromkeys(["unprocessed", *args.conditions], 0)
    for folder in sorted((SOURCES.parent / "scenes" / "table").iterdir()):
        mixture, noise, target = (
            soundfile.read(folder / f"{name}.flac", dtype="float32")[0] for name in ("mixture", "calibration", "target")
        )
        seconds = np.arange(len(target)) / RATE
        kept = seconds >= SKIP
        for begin, end in json.loads((folder / "scene.json").read_text("utf-8"))["wearer_spans"]:
            kept &= (seconds < begin) | (seconds > end)
        sounds, said = {"unprocessed": mixture[:, ARRAYS[2]]}, words(target[kept])
        for condition in args.conditions:
            way, _, count = condition.partition("-")
            channels = ARRAYS[int(count)]
            sounds[condition] = heard(way, mixture[:, channels], noise[:, channels], head_layout().keep(channels))
        spoken += len(said)
        for name, sound in sounds.items():
            matches = SequenceMatcher(None, said, words(sound[kept]), autojunk=False).get_matching_blocks()
            right[name] += sum(match.size for match in matches)
    for name, count in right.items():
        print(f"{name:<12} {count / spoken:.0%} of {spoken} words, as judged by {args.model}")


if __name__ == "__main__":
    main()
