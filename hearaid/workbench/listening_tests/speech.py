"""Making a speech-in-noise test: for each condition and SNR, one recording of many items, cut into trials."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from hearaid.arrays import RATE, Audio
from hearaid.audio.source import ArraySource, Source
from hearaid.audio.writing import write_audio
from hearaid.errors import InputError
from hearaid.scenes.arrange import plain_room, revised
from hearaid.scenes.materials import load_materials
from hearaid.scenes.recipe import Recipe, load_recipe
from hearaid.scenes.room import convolve
from hearaid.scenes.simulate import Scene
from hearaid.scenes.spec import Talker
from hearaid.workbench.bench import Bench, Progress, Scoring
from hearaid.workbench.listening_tests.material import load_material
from hearaid.workbench.listening_tests.staircase import STEP_DB
from hearaid.workbench.listening_tests.stimuli import new_test, share
from hearaid.workbench.listening_tests.stored import SNR_RANGE, TRIALS, TRIALS_RANGE, Stimulus
from hearaid.workbench.recordings import Recording
from hearaid.workbench.table import UNPROCESSED
from hearaid.workbench.variants import variants_of

_MARGIN = RATE // 2
"""Of noise alone, before and after the words."""
_CLICK, _EARLY = RATE // 10, RATE // 100
_MOST_METHODS, _WIDEST_DB = 4, 40


def make_speech_test(
    folder: Path,
    scene: Path | None,
    methods: Sequence[Any],
    channels: Sequence[str] = (),
    preset: Any = None,
    material: Path | None = None,
    trials: int = TRIALS,
    snrs: Sequence[int] = SNR_RANGE,
    seed: int = 0,
    progress: Progress = lambda fraction: None,
) -> Path:
    """The scene gives the room, the noises and the talker's place. Returns the test's folder."""
    variants, (lowest, highest) = variants_of(methods, channels), sorted(snrs)
    if not 1 <= len(variants) <= _MOST_METHODS:
        raise InputError(f"A speech test holds 1 to {_MOST_METHODS} methods, not {len(variants)}.")
    if not TRIALS_RANGE[0] <= trials <= TRIALS_RANGE[1]:
        raise InputError(f"A condition has {TRIALS_RANGE[0]} to {TRIALS_RANGE[1]} trials, not {trials}.")
    if not -_WIDEST_DB <= lowest <= highest - STEP_DB <= _WIDEST_DB - STEP_DB:
        raise InputError(f"The SNRs lie from -{_WIDEST_DB} to {_WIDEST_DB} dB, and at least {STEP_DB} dB apart.")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    recipe = load_recipe(scene) if scene else Recipe(spec=plain_room())
    words, rng = load_material(material), np.random.default_rng(seed)
    # A track seldom spends more than two fifths of its trials at one SNR. The first item only lets a method settle.
    count, slot = 1 + 2 * trials // 5, words.longest + 2 * _MARGIN
    samples = count * slot + _MARGIN
    runs = list(product(range(highest, lowest - 1, -STEP_DB), [None, *variants]))
    with new_test(folder, "speech-test") as stimuli, TemporaryDirectory() as scratch:
        room = _clicked(recipe, samples / RATE + 3, share(progress, 0, len(runs) + 1))
        ears, noises = room.layout.ears, room.mixture - room.speech
        response = room.speech[_CLICK - _EARLY : _CLICK + round(RATE * (recipe.spec.room.rt60 + 0.1))]
        for done, (snr, variant) in enumerate(runs, 1):
            part, items = share(progress, done, len(runs) + 1), words.draw(count, rng)
            dry = np.zeros(samples, np.float32)
            for index, item in enumerate(items):
                spoken = words.spoken(item)
                dry[index * slot + _MARGIN :][: len(spoken)] = spoken
            speech = convolve(dry[None], response.T[None])[:samples]
            noise = noises[rng.integers(len(noises) - samples) :][:samples]
            talking = sum(len(words.sounds[each]) for item in items for each in item)
            mixture = noise + speech * _gain(speech[:, ears], talking, noise[:, ears], snr)
            sound: Source = ArraySource(mixture[:, ears], RATE)
            if variant:
                write_audio(file := Path(scratch, "mixture.wav"), mixture, RATE)
                given = {"noise": room.calibration, "layout": room.layout, "preset": preset}
                bench = Bench(Recording("", (file,), given), Scoring())
                sound = stimuli.processed(bench, variant, f"At {snr} dB", part)
            for index, item in enumerate(items[1:], 1):
                stimulus = Stimulus(condition=variant.name if variant else UNPROCESSED, item=" ".join(item), snr_db=snr)
                stimuli.add({stimulus: sound.read(index * slot, (index + 1) * slot)}, RATE)
        source = {"recipe": recipe, "material": material, "seed": seed}
        return stimuli.finish(source, kind="speech", trials=trials, digits=words.digits)


def _clicked(recipe: Recipe, seconds: float, progress: Progress) -> Scene:
    """The scene held still, with a faint click for its talker. Its speech is thus the room's impulse response."""
    spec = recipe.spec
    still = revised(
        spec,
        wearer=revised(spec.wearer, turn=None, sway_degrees=0, follows=0, speaks=()),
        talkers=(Talker(position=spec.talkers[0].position),),
        neighbours=(),
        sway=0,
        target="reverberant",
        snr_db=-40,
        seconds=seconds,
    )
    click = np.zeros(round(seconds * RATE) + 1, np.float32)
    click[_CLICK] = 1
    materials = load_materials(recipe.changed(spec=still, speech=(), head_yaw=None))
    return replace(materials, voices=(click,)).render(still, progress)


def _gain(speech: Audio, talking: int, noise: Audio, snr: float) -> float:
    """For this SNR at the ears, with the speech's power taken over the `talking` samples that hold words."""
    return float(np.sqrt(10 ** (snr / 10) * np.sum(noise**2) / len(noise) / (np.sum(speech**2) / talking)))
