"""The speech, noise, heads and rooms from which scenes are simulated, split into a training and a held-out part."""

import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import gettempdir
from typing import Literal

import numpy as np
import soundfile
import soxr
from scipy.ndimage import maximum_filter1d

from hearaid.array.layout import head_layout
from hearaid.arrays import RATE, Array
from hearaid.scenes.acoustics import Acoustics
from hearaid.scenes.heads import EarCanals, behind_the_ear
from hearaid.scenes.measured import MeasuredPlaces
from hearaid.scenes.simulate import Scene, simulate
from hearaid.scenes.spec import SceneSpec
from hearaid.storage import atomic

SOURCES = Path(__file__).resolve().parents[2] / "shared" / "sources"
WORK = Path(os.environ.get("HEARAID_TRAINING") or Path(gettempdir()) / "hearaid-training")
"""Where decoded sound, examples and checkpoints are kept, so that a run can resume."""
HELD_OUT_EVERY = 6
"""Every sixth talker, noise, head and room is never trained on."""
_LEADS = 8
"""Voices for the partners, the wearer and the neighbours."""


@dataclass(frozen=True)
class Corpus:
    voices: list[Array]
    """All that each talker says."""
    chances: Array
    """Of each voice's being cast. The many learners of English, who say little each, share a third."""
    recordings: list[Array]
    heads: list[EarCanals]
    rooms: list[Array]
    """(places, ears, taps) for each measured room."""
    yaws: list[Array]

    def render(self, spec: SceneSpec, vary: bool = False, measured: Literal["head", "room"] | None = None) -> Scene:
        """Cast the scene, with no voice in two roles, on a sphere, or on a `measured` head or in a measured room.

        With `vary`, the talkers' pitch and pace change too.
        """
        rng = np.random.default_rng([spec.seed, 1])
        order = rng.choice(len(self.voices), min(len(self.voices), 48), replace=False, p=self.chances)
        leads = [self._excerpt(index, spec.seconds, rng) for index in order[:_LEADS]]
        if vary:
            leads = [soxr.resample(voice, RATE, round(RATE * rng.uniform(0.85, 1.18), -2)) for voice in leads]
        head: Acoustics | None = None
        if measured == "head":
            head = behind_the_ear(spec.wearer, self.heads[rng.integers(len(self.heads))], spec.seed)
        elif measured == "room":
            head = MeasuredPlaces(rng.permutation(self.rooms[rng.integers(len(self.rooms))]), head_layout(1, phone=0))
        crowd, yaw = [self.voices[index] for index in order[_LEADS:]], self.yaws[rng.integers(len(self.yaws))]
        recordings = [self.recordings[index] for index in rng.integers(len(self.recordings), size=2)]
        return simulate(spec, leads, crowd, recordings, head, sway=yaw)

    def _excerpt(self, index: int, seconds: float, rng: np.random.Generator) -> Array:
        voice = self.voices[index]
        return np.take(voice, rng.integers(len(voice)) + np.arange(round(1.2 * seconds * RATE)), mode="wrap")


def _read(path: Path) -> Array:
    """Decoded once, since Opus takes a minute."""
    kept = WORK / "decoded" / f"{path.parent.name}-{path.stem}.npy"
    if not kept.exists():
        audio, rate = soundfile.read(path, dtype="float32", always_2d=True)
        kept.parent.mkdir(parents=True, exist_ok=True)
        with atomic(kept) as scratch:
            np.save(scratch, soxr.resample(audio[:, 0], rate, RATE))
    return np.load(kept)


def _without_long_pauses(voice: Array) -> Array:
    """People in conversation do not stop for a second between sentences, as those who read prompts do."""
    frames = voice[: len(voice) // 320 * 320].reshape(-1, 320)
    levels = np.mean(frames**2, axis=1)
    return frames[maximum_filter1d(levels > 0.01 * levels.mean(), 15)].ravel()


def _part(items: list, held_out: bool) -> list:
    return [each for index, each in enumerate(items) if (index % HELD_OUT_EVERY == 0) == held_out]


def _talkers(held_out: bool) -> dict[str, list[Path]]:
    talkers: dict[str, list[Path]] = {}
    for path in sorted((SOURCES / "speech").glob("*.flac")):
        talkers.setdefault(f"librispeech-{path.name.split('-')[0]}", []).append(path)
    for path in sorted((SOURCES / "corpus" / "speech").glob("*.ogg")):
        talkers.setdefault(path.stem, []).append(path)
    return dict(_part(list(talkers.items()), held_out))


def _heads() -> list[EarCanals]:
    with np.load(SOURCES / "corpus" / "heads.npz") as stored:
        lateral, polar = np.radians(np.meshgrid(stored["lateral_degrees"], stored["polar_degrees"], indexing="ij"))
        axes = [np.cos(lateral) * np.cos(polar), -np.sin(lateral), np.cos(lateral) * np.sin(polar)]
        directions = np.stack(axes, -1).reshape(-1, 3)
        return [
            EarCanals(head.reshape(len(directions), 2, -1), directions) for head in stored["responses"].astype("f4")
        ]


def _rooms() -> list[Array]:
    rooms: dict[str, list[Array]] = {}
    for path in sorted(SOURCES.glob("corpus/rooms/*.flac")):
        response = soundfile.read(path, RATE, dtype="float32", fill_value=0)[0]
        rooms.setdefault(path.stem.split("_")[0], []).append(response.T)
    return [np.array(places) for places in rooms.values()]


@cache
def load_corpus(held_out: bool) -> Corpus:
    talkers, corpus = _talkers(held_out), SOURCES / "corpus"
    voices = [_without_long_pauses(np.concatenate([_read(path) for path in paths])) for paths in talkers.values()]
    learner = np.array([name.startswith("speechocean") for name in talkers])
    chances = np.sqrt([len(voice) for voice in voices])
    chances /= np.where(learner, 3 * chances[learner].sum(), 1.5 * chances[~learner].sum())
    noises = [*sorted(SOURCES.glob("noise/*.ogg")), *sorted(corpus.glob("noise/*.ogg"))]
    # Music is a small part of the files and a large part of restaurants.
    sounds = _part(noises, held_out) + 3 * _part(sorted(corpus.glob("music/*.ogg")), held_out)
    yaws = np.loadtxt(corpus / "head_yaw.csv", delimiter=",", skiprows=1).T
    return Corpus(
        voices, chances, list(map(_read, sounds)), _part(_heads(), held_out), _part(_rooms(), held_out), list(yaws)
    )
