"""Making a MUSHRA test (ITU-R BS.1534-3): a trial for each scene, with a hidden reference and anchors."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from scipy import signal

from hearaid.arrays import Audio
from hearaid.errors import InputError
from hearaid.workbench.bench import Bench, Progress, Scoring
from hearaid.workbench.listening_tests.sitting import LETTERS
from hearaid.workbench.listening_tests.stimuli import new_test, share
from hearaid.workbench.listening_tests.stored import REFERENCE, Stimulus
from hearaid.workbench.recordings import find_recordings
from hearaid.workbench.table import UNPROCESSED
from hearaid.workbench.variants import made_elsewhere, variants_of

LONGEST_SECONDS = 12
MOST_SCENES = 100
_ANCHORS = {"anchor 3.5 kHz": 3500, "anchor 7 kHz": 7000}
_MOST_METHODS = len(LETTERS) - len(_ANCHORS) - 2


def make_mushra(
    folder: Path,
    scenes: Sequence[Path],
    methods: Sequence[Any],
    results: Sequence[Path] = (),
    channels: Sequence[str] = (),
    preset: Any = None,
    progress: Progress = lambda fraction: None,
) -> Path:
    """`results` were made elsewhere. Returns the test's folder."""
    recordings, variants = find_recordings(scenes), variants_of([*methods, *made_elsewhere(results)], channels)
    if not 1 <= len(variants) <= _MOST_METHODS:
        raise InputError(f"A MUSHRA trial holds 1 to {_MOST_METHODS} methods, not {len(variants)}.")
    if len(recordings) > MOST_SCENES:
        raise InputError(f"A MUSHRA test holds at most {MOST_SCENES} scenes, not {len(recordings)}.")
    if taken := {REFERENCE, UNPROCESSED, *_ANCHORS} & {each.name for each in variants}:
        raise InputError(f"Rename the result {taken.pop()}: the test has a condition of that name.")
    with new_test(folder, "mushra") as stimuli:
        for index, recording in enumerate(recordings):
            bench = Bench(recording.given({"preset": preset} if preset else {}), Scoring())
            if bench.clean is None:
                raise InputError(f"{recording.name} has no clean talker to serve as the reference.")
            sources = {REFERENCE: bench.clean, UNPROCESSED: bench.heard}
            for done, variant in enumerate(variants, index * len(variants)):
                part = share(progress, done, len(recordings) * len(variants))
                sources[variant.name] = stimuli.processed(bench, variant, recording.name, part)
            # The end, where a live method has settled. All stop together, though a live result is shorter.
            rate, end = bench.heard.rate, min(each.samples for each in sources.values())
            sounds = {name: each.read(max(end - LONGEST_SECONDS * rate, 0), end) for name, each in sources.items()}
            if silent := [name for name, sound in sounds.items() if not sound.any()]:
                raise InputError(f"{recording.name}, {silent[0]}: it is silent in the last {LONGEST_SECONDS} s.")
            # An anchor that leaves nearly the whole band would be a second reference.
            sounds |= {name: anchor(sounds[REFERENCE], rate, hz) for name, hz in _ANCHORS.items() if 3 * hz < rate}
            stimuli.add({Stimulus(condition=name, item=recording.name): each for name, each in sounds.items()}, rate)
        return stimuli.finish({}, kind="mushra")


def anchor(sound: Audio, rate: int, hertz: float) -> Audio:
    """Flat up to `hertz`, and over 50 dB down from 8/7 of it. It keeps the timing."""
    width = hertz / 7
    count, beta = signal.kaiserord(60, width / (rate / 2))
    taps = signal.firwin(count | 1, hertz + width / 2, window=("kaiser", beta), fs=rate)
    return signal.fftconvolve(sound, taps[:, None], "same", axes=0)
