"""What is said in a speech test: digit triplets, or the user's own words or sentences."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
import soundfile

from hearaid.arrays import RATE, Array
from hearaid.audio.files import AUDIO_ENDINGS, open_audio
from hearaid.errors import InputError
from hearaid.scenes.materials import dry_sound
from hearaid.scenes.noises import unit
from hearaid.workbench.listening_tests.sitting import spelling

DIGITS = tuple("0123456789")
_GAP = round(0.15 * RATE)
_LONGEST_SECONDS, _MOST_ITEMS = 10, 2000
_QUIET = 0.01


@dataclass(frozen=True)
class Material:
    sounds: dict[str, Array]
    """By what is said: mono at 16 kHz and an RMS of 1, with no silence at the ends."""

    @property
    def digits(self) -> bool:
        return set(self.sounds) == set(DIGITS)

    @property
    def longest(self) -> int:
        """No item has more samples."""
        lengths = sorted(map(len, self.sounds.values()))
        return sum(lengths[-3:]) + 2 * _GAP if self.digits else lengths[-1]

    def draw(self, count: int, rng: np.random.Generator) -> list[list[str]]:
        """Each item's parts. No digit comes twice in a triplet, and no sentence again before all have come."""
        if self.digits:
            return [rng.choice(DIGITS, 3, replace=False).tolist() for _ in range(count)]
        return [[words] for words in np.resize(rng.permutation(list(self.sounds)), count).tolist()]

    def spoken(self, parts: list[str]) -> Array:
        return np.concatenate([np.pad(self.sounds[part], (0, _GAP)) for part in parts])[:-_GAP]


def load_material(folder: Path | None = None) -> Material:
    """The app's digits, or a folder's sound files, each named after what it says."""
    if folder is None:
        with (files("hearaid.scenes") / "voices" / "digits.ogg").open("rb") as file:
            slots = np.split(soundfile.read(file, dtype="float32")[0], len(DIGITS))
        return Material(dict(zip(DIGITS, map(_trimmed, slots), strict=True)))
    paths = sorted(path for path in folder.glob("[!.]*") if path.suffix.lower() in AUDIO_ENDINGS)
    if not len(DIGITS) <= len(paths) <= _MOST_ITEMS:
        raise InputError(f"{folder} has {len(paths)} sound files; the material needs 10 to {_MOST_ITEMS}.")
    sounds = {}
    for path in paths:
        if not spelling(words := " ".join(path.stem.replace("_", " ").split())) or words in sounds:
            raise InputError(f"{path}: name each file after what it says, and give each only once.")
        if open_audio(path).seconds > _LONGEST_SECONDS:
            raise InputError(f"{path} is longer than {_LONGEST_SECONDS} s.")
        sounds[words] = _trimmed(dry_sound(path, _LONGEST_SECONDS))
    return Material(sounds)


def _trimmed(sound: Array) -> Array:
    heard = np.flatnonzero(np.abs(sound) > _QUIET * np.abs(sound).max())
    return unit(sound[heard[0] : heard[-1] + 1])
