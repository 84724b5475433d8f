"""The sounds and responses that a recipe names, read from their files."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hearaid.arrays import RATE, Array
from hearaid.audio.files import open_audio
from hearaid.audio.resampled import at_rate
from hearaid.errors import InputError
from hearaid.scenes.acoustics import Acoustics
from hearaid.scenes.heads import behind_the_ear, load_ear_canals
from hearaid.scenes.measured import load_responses
from hearaid.scenes.recipe import Recipe
from hearaid.scenes.simulate import Scene, simulate
from hearaid.scenes.spec import SceneSpec
from hearaid.scenes.speech import crowd_voices, demo_voices, further_voice
from hearaid.scenes.turning import turnable
from hearaid.scenes.yaw_table import read_yaws

_AT_LEAST_SECONDS = 120


@dataclass(frozen=True)
class Materials:
    voices: tuple[Array, ...]
    crowd: tuple[Array, ...]
    recordings: tuple[Array, ...]
    acoustics: Acoustics
    yaws: Array | None
    """(people, angles): recorded movements of heads."""

    def voice(self, spec: SceneSpec, role: int) -> Array:
        """The roles are the talkers, the wearer and the neighbours. Only in a still scene do they share voices."""
        if spec.turning and role >= len(self.voices):
            return further_voice(role - len(self.voices))
        return self.voices[role % len(self.voices)]

    def sway(self, spec: SceneSpec) -> Array | None:
        return None if self.yaws is None else self.yaws[spec.seed % len(self.yaws)]

    def render(self, spec: SceneSpec, progress: Callable[[float], None]) -> Scene:
        voices = [self.voice(spec, role) for role in range(len(spec.talkers) + 1 + len(spec.neighbours))]
        return simulate(spec, voices, self.crowd, self.recordings, self.acoustics, progress, self.sway(spec))


def load_materials(recipe: Recipe) -> Materials:
    seconds = max(recipe.spec.seconds + recipe.spec.calibration_seconds + recipe.spec.room.rt60, _AT_LEAST_SECONDS)
    voices = tuple(dry_sound(path, seconds) for path in recipe.speech)
    if voices and not voices[0][: round(recipe.spec.seconds * RATE)].any():
        raise InputError(f"{recipe.speech[0]} is silent for the whole length of the scene.")
    recordings = tuple(dry_sound(path, seconds) for path in recipe.recordings)
    acoustics = Acoustics()
    if recipe.responses:
        acoustics = load_responses(recipe.responses, recipe.layout)
        if recipe.spec.turning:
            acoustics = turnable(recipe.spec, acoustics)
    elif recipe.head:
        acoustics = behind_the_ear(recipe.spec.wearer, load_ear_canals(recipe.head), recipe.spec.seed)
    yaws = read_yaws(recipe.head_yaw) if recipe.head_yaw else None
    return Materials(voices + demo_voices(), crowd_voices(), recordings, acoustics, yaws)


def dry_sound(path: Path, seconds: float) -> Array:
    """The start of a file's loudest channel. A sum of channels could cancel or colour the sound."""
    source = at_rate(open_audio(path), RATE)
    audio = source.read(0, min(source.samples, round(seconds * RATE)))
    if not np.isfinite(audio).all():
        raise InputError(f"{path} has samples that are not numbers.")
    if not audio.any():
        raise InputError(f"{path} is silent.")
    audio = audio / np.abs(audio).max()
    return np.ascontiguousarray(audio[:, np.argmax(np.sum(audio**2, axis=0))])
