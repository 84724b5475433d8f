"""Filling a new test's folder with sounds of one loudness."""

import secrets
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from hearaid.arrays import Audio
from hearaid.audio.full_scale import safe_gain
from hearaid.audio.loudness import SILENCE, loudness
from hearaid.audio.source import ArraySource, Source
from hearaid.audio.writing import write_audio
from hearaid.errors import InputError
from hearaid.folders import make_folder, new_folder
from hearaid.workbench.bench import Bench, Progress, versions
from hearaid.workbench.listening_tests.stored import SOUNDS, TEST_FILE, ListeningTest, Stimulus, save_test
from hearaid.workbench.variants import Variant

LEVEL_LUFS = -32.0
"""About 65 dB SPL at the default full scale, with room for peaks under an uncalibrated device's ceiling."""
_FADE_SECONDS = 0.05


class Stimuli:
    def __init__(self, folder: Path) -> None:
        self.folder, self._made = folder, dict[str, Stimulus]()
        self._settings: dict[str, Any] = {}
        self._warnings: list[str] = []

    def processed(self, bench: Bench, variant: Variant, where: str, progress: Progress) -> Source:
        try:
            output = bench.output(variant, progress)
        except InputError as error:
            raise InputError(f"{where}, {variant.name}: {error}") from error
        self._settings.setdefault(variant.name, output.facts)
        self._warnings += [f"{variant.name}: {warning}" for warning in output.warnings]
        return output.sound

    def add(self, sounds: Mapping[Stimulus, Audio], rate: int) -> None:
        """Sounds that are compared. If one would pass full scale, all are turned down together."""
        matched = [_matched(sound, rate) for sound in sounds.values()]
        gain = safe_gain(matched)
        for stimulus, sound in zip(sounds, matched, strict=True):
            self._made[name := f"{secrets.token_hex(8)}.wav"] = stimulus
            write_audio(self.folder / SOUNDS / name, gain * sound, rate)

    def finish(self, source: Mapping[str, Any], **fields: Any) -> Path:
        made_with, warnings = {**versions(), **source, "methods": self._settings}, tuple(dict.fromkeys(self._warnings))
        save_test(self.folder, ListeningTest(stimuli=self._made, made_with=made_with, warnings=warnings, **fields))
        return self.folder


@contextmanager
def new_test(place: Path, name: str) -> Iterator[Stimuli]:
    """In `place` if that is empty, or else in a new folder in it. A test that is not finished leaves no sounds."""
    if (place / TEST_FILE).exists():
        raise InputError(f"{place} holds a listening test already. Choose another folder.")
    folder = new_folder(place, name) if any(make_folder(place).iterdir()) else place
    sounds = make_folder(folder / SOUNDS)
    try:
        yield Stimuli(folder)
    except BaseException:
        shutil.rmtree(sounds if folder == place else folder, ignore_errors=True)
        raise


def share(progress: Progress, done: int, count: int) -> Callable[[float], None]:
    progress(done / count)
    return lambda fraction: progress((done + fraction) / count)


def _matched(sound: Audio, rate: int) -> Audio:
    edge = np.arange(len(sound))
    sound = sound * np.minimum(np.minimum(edge, edge[::-1]) / (_FADE_SECONDS * rate), 1)[:, None]
    level = loudness(ArraySource(sound, rate))
    return (sound * (10 ** ((LEVEL_LUFS - level) / 20) if level > SILENCE else 0)).astype(np.float32)
