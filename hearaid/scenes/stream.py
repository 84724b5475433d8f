"""A simulated room that plays without end, block by block, while people talk and move about in it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.fft
import scipy.signal

from hearaid.arrays import RATE, Audio
from hearaid.errors import InputError
from hearaid.scenes.acoustics import Pose, low_cut, microphones
from hearaid.scenes.demo import SIMULATED_CONVERSATION
from hearaid.scenes.materials import load_materials
from hearaid.scenes.measured import MeasuredHead
from hearaid.scenes.motion import YAW_RATE, head_yaw
from hearaid.scenes.noises import source_signal, unit
from hearaid.scenes.playing import BLOCK, CENTRES, Early, Group, Loop
from hearaid.scenes.recipe import Recipe
from hearaid.scenes.simulate import levels, phase_errors, sensitivities
from hearaid.scenes.spec import Noise, Point, SceneSpec, Talker
from hearaid.scenes.turning import EarlySound, nearest_poses, turnable

_LOOP_SECONDS = (14, 20)
"""Each noise repeats after its own time, so that the room as a whole does not."""
_RENEWALS = 2
"""How many sources get new responses in one block. More would hold up the sound when the wearer moves."""
_FASTEST_TURN = 300 * (CENTRES / RATE)
"""Degrees within a block. It rounds off the steps in the head's yaw where the conversation repeats or is edited."""


@dataclass(frozen=True)
class _Person:
    voice: Loop
    group: Group


class SimulatedRoom:
    """A recipe at its SNR. The turns and the head's movement repeat after its length, and the words go on.

    Loose microphones hold still.
    """

    rate = RATE

    def __init__(self, recipe: Recipe | None = None) -> None:
        self.recipe = recipe or SIMULATED_CONVERSATION
        self._made, spec = load_materials(self.recipe), self.spec
        self.layout = self._made.acoustics.layout(spec)
        self._rng, channels = np.random.default_rng(spec.seed), len(self.layout)
        self._gains = sensitivities(spec, channels, self._rng)
        taps = phase_errors(spec, self.layout) if spec.mismatch_degrees else np.ones((channels, 1), np.float32)
        taps = low_cut(taps, spec.low_cut_hz)
        self._passed = np.abs(scipy.fft.rfft(taps[self.layout.ears[0]], 2 * BLOCK)) ** 2
        self._taps = (taps * self._gains[:, None])[[*range(channels), *self.layout.ears]].T
        """The microphones' own responses, for the mixture's channels and then the target's."""
        self._arriving = np.zeros((len(self._taps) - 1 + BLOCK, channels + 2), np.float32)
        self._people: dict[int, _Person] = {}
        self._noises: list[tuple[Noise, Loop]] = []
        self._noise_group = Group(channels, self.layout.ears)
        self._unread = np.zeros((0, channels + 2), np.float32)
        self._head: MeasuredHead | None = None
        self._seconds = self._yaw = 0.0
        self._follow(spec)
        while self._renew():
            pass
        # The noise's reverberation builds up before anybody listens.
        self.read(round(RATE * spec.room.rt60), talker=False)
        self._seconds = 0.0

    @property
    def spec(self) -> SceneSpec:
        return self.recipe.spec

    def update(self, spec: SceneSpec) -> None:
        """Fade to another arrangement of the same microphones and sound files."""
        if self._made.acoustics.layout(spec) != self.layout:
            raise InputError("The microphones of a simulated room cannot change while it plays.")
        if any(
            each.kind == "recording" and (each.recording or 0) >= len(self._made.recordings) for each in spec.noises
        ):
            raise InputError("A simulated room cannot take new sound files while it plays.")
        recipe = self.recipe.changed(spec=spec)
        self._follow(spec)
        self.recipe = recipe

    def _follow(self, spec: SceneSpec) -> None:
        reshaped = (spec.wearer.radius, spec.wearer.spacing) != (self.spec.wearer.radius, self.spec.wearer.spacing)
        if not spec.turning:
            self._head = None
        elif reshaped or not self._head:
            self._head = turnable(spec, self._made.acoustics)
        self._clock = np.arange(0, spec.seconds, 1 / YAW_RATE)
        self._yaws = head_yaw(spec, self._clock, self._made.sway(spec)) if spec.head_moves else 0 * self._clock

    def read(self, frames: int, talker: bool = True) -> tuple[Audio, Audio]:
        """The next frames at every microphone, and the target at the two ears. Without `talker`, only noises sound."""
        sound = np.concatenate([self._unread, *(self._block(talker) for _ in range(len(self._unread), frames, BLOCK))])
        self._unread = sound[frames:]
        return sound[:frames, :-2], sound[:frames, -2:]

    def _block(self, talker: bool) -> Audio:
        """The mixture's channels, then the target's."""
        spec, sounding = self.spec, {loop for _, loop in self._noises}
        self._renew()
        now, yaws = self._seconds % spec.seconds, self._turn_head()
        self._seconds += BLOCK / RATE
        noises = [loop for _, loop in self._noises]
        for loop in sounding.union(noises):
            loop.advance()
        noise_level, talker_level = levels(spec)
        sound = self._noise_group.block(noises, noise_level, yaws)
        sound[:, -2:] = 0

        parts = dict(self._parts())
        for role, person in self._people.items():
            part = parts.get(role)
            person.voice.advance(bool(talker and part and any(begin <= now < end for begin, end in part.spans)))
            speech = person.group.block([person.voice], talker_level * 10 ** (part.level_db / 20) if part else 0, yaws)
            if role < len(spec.talkers):
                shaded = [*spec.shaded, *(side - 2 for side, ear in enumerate(self.layout.ears) if ear in spec.shaded)]
                speech[:, shaded] *= 10 ** (-spec.shade_db / 20)
            else:
                speech[:, -2:] = 0
            sound += speech

        self._arriving = np.concatenate([self._arriving[BLOCK:], sound])
        sound = scipy.signal.fftconvolve(self._arriving, self._taps, "valid", axes=0)
        hiss = self._rng.standard_normal((BLOCK, len(self.layout)), np.float32)
        sound[:, :-2] += noise_level * 10 ** (spec.self_noise_db / 20) * self._gains * hiss
        return sound

    def _turn_head(self) -> list[float]:
        """The head's poses in the next block."""
        wanted = np.interp(self._seconds + CENTRES / RATE, self._clock, self._yaws, period=self.spec.seconds)
        yaws = np.clip(wanted, self._yaw - _FASTEST_TURN, self._yaw + _FASTEST_TURN)
        self._yaw = yaws[-1]
        return list(nearest_poses(yaws))

    def _parts(self) -> Iterator[tuple[int, Talker]]:
        """Everyone who talks, with the index of their voice: the partners, the wearer and the neighbours."""
        spec, wearer = self.spec, self.spec.wearer
        yield from enumerate(spec.talkers)
        if wearer.speaks:
            own = Talker.model_construct(position=wearer.mouth, spans=wearer.speaks, level_db=wearer.voice_db)
            yield len(spec.talkers), own
        yield from enumerate(spec.neighbours, len(spec.talkers) + 1)

    def _sources(self) -> Iterator[tuple[Loop, Point, int | None, bool]]:
        """Each sound with its place, its index if it is a noise, and whether the target is its direct sound."""
        spec = self.spec
        for role, part in self._parts():
            if role not in self._people:
                voice = Loop(unit(self._made.voice(spec, role)), self._passed)
                self._people[role] = _Person(voice, Group(len(self.layout), self.layout.ears))
            yield self._people[role].voice, part.position, None, spec.target == "direct" and role < len(spec.talkers)
        for index, noise in enumerate(spec.noises):
            yield self._noise(index), noise.position, index, False

    def _renew(self) -> bool:
        """Bring a few sources up to date with the spec, the people first. Return whether there were any."""
        spec, done = self.spec, 0
        del self._noises[len(spec.noises) :]
        room = (spec.room, spec.wearer, spec.phone, spec.array, spec.turning)
        for loop, place, noise, direct in self._sources():
            if loop.placed != (place, direct, room):
                self._place(loop, place, noise, direct)
                loop.placed, done = (place, direct, room), done + 1
            if done == _RENEWALS:
                break
        return done > 0

    def _place(self, loop: Loop, place: Point, noise: int | None, direct: bool) -> None:
        spec, ears = self.spec, self.layout.ears
        pose, head = Pose(spec.wearer, microphones(spec, spec.wearer)), self._head
        if head is None or place == spec.wearer.mouth:
            loop.place((head or self._made.acoustics).responses(spec, pose, place, noise), ears)
            return
        early = EarlySound(spec, head, place)
        first = Early(EarlySound(spec, head, place, 1)) if direct else None
        loop.place(head.without(spec, pose, place, early.images), ears, Early(early), first)

    def _noise(self, index: int) -> Loop:
        wanted = self.spec.noises[index].model_copy(update={"position": None})
        if index == len(self._noises) or self._noises[index][0] != wanted:
            rng = np.random.default_rng([self.spec.seed, index])
            samples = round(RATE * rng.uniform(*_LOOP_SECONDS))
            sound = source_signal(wanted, samples, rng, self._made.crowd, self._made.recordings)
            # Faded ends let the loop close without a click.
            sound *= np.minimum(np.minimum(np.arange(samples), np.arange(samples)[::-1]) / 160, 1)
            self._noises[index : index + 1] = [(wanted, Loop(sound, self._passed))]
        return self._noises[index][1]
