"""From a scene's description to what its microphones hear."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np

from hearaid.array.layout import Layout
from hearaid.arrays import RATE, Array, Audio
from hearaid.scenes.acoustics import Acoustics, Pose, microphones
from hearaid.scenes.motion import head_yaw
from hearaid.scenes.noises import excerpt, source_signal
from hearaid.scenes.room import convolve
from hearaid.scenes.spec import Point, SceneSpec
from hearaid.scenes.turning import TurningHead

NOISE_RMS = 0.02
"""The level of the louder of noise and talker at the reference microphones: 66 dB SPL at the default full scale."""
_SWAY_STEP = 0.4
_PHASE_TAPS = 256
_STRETCH = 1 << 17
_DRY_SAMPLES = 1 << 26
"""A long scene is convolved `_STRETCH` samples at a time, and with as many sources as this many samples hold."""


@dataclass(frozen=True)
class Scene:
    """Audio at 16 kHz. The calibration is the noise just before the mixture."""

    calibration: Audio
    mixture: Audio
    speech: Audio
    """The partners alone, at every microphone."""
    own_voice: Audio
    """The wearer alone, at every microphone."""
    layout: Layout
    direct: Audio | None = None
    """The partners' direct sound at the two ears, if the spec makes that the target."""
    yaw: Array | None = None
    """The head's turn from its resting pose at each sample, in degrees, if it moves."""

    @property
    def target(self) -> Audio:
        return self.speech[:, self.layout.ears] if self.direct is None else self.direct


def _poses(spec: SceneSpec, rng: np.random.Generator) -> tuple[list[float], list[Pose]]:
    """The poses, and the time in the mixture at which each is fully reached. Sound fades from one to the next."""
    times = [0.0]
    if spec.sway:
        times = list(np.arange(-spec.calibration_seconds, spec.seconds + _SWAY_STEP, _SWAY_STEP))
    elif spec.wearer.turn:
        times = [spec.wearer.turn[0] - 0.1, spec.wearer.turn[0] + 0.1]
    moving = ~np.isin(np.arange(len(spec.layout)), spec.layout.ears) & (spec.sway > 0)
    speeds, phases = rng.uniform(0.6, 2.5, (len(moving), 3)), rng.uniform(0, 7, (len(moving), 3))
    poses = []
    for time in times:
        wearer = spec.wearer
        if wearer.turn and time > wearer.turn[0]:
            wearer = wearer.model_copy(update={"yaw": wearer.yaw + wearer.turn[1]})
        held = microphones(spec, wearer)
        points = held.points + moving[:, None] * spec.sway * 0.7 * np.sin(speeds * time + phases)
        poses.append(Pose(wearer, replace(held, points=points, worn=held.worn & ~moving)))
    return times, poses


class _Stage:
    """The scene's clock and poses, which turn dry sounds into sound at the microphones."""

    def __init__(
        self,
        spec: SceneSpec,
        acoustics: Acoustics,
        rng: np.random.Generator,
        progress: Callable[[float], None],
        sway: Array | None,
    ) -> None:
        self.spec, self.acoustics, self.layout = spec, acoustics, acoustics.layout(spec)
        # The noise begins early, so that its reverberation has built up by the time of the calibration.
        self.lead = round(RATE * spec.room.rt60)
        self.start = self.lead + round(RATE * spec.calibration_seconds)
        self.total = self.start + round(RATE * spec.seconds)
        self.clock = (np.arange(self.total) - self.start) / RATE
        self.times, self.poses = _poses(spec, rng)
        self._progress, self._done = progress, 0
        self._sources = len(spec.noises) + len(spec.talkers) + len(spec.neighbours) + 1
        self.yaw = head_yaw(spec, self.clock, sway) if spec.head_moves or (spec.turning and spec.wearer.turn) else None
        self._turning: TurningHead | None = None
        if spec.turning:
            self._turning = TurningHead(spec, acoustics, 0 * self.clock if self.yaw is None else self.yaw)

    def silence(self) -> Audio:
        return np.zeros((self.total, len(self.layout)), np.float32)

    def add(self, sound: Audio, dry: Array, sources: Sequence[tuple[Point | None, int | None]]) -> None:
        """Each row of `dry` has a place, which is None for the wearer's mouth, and its index if it is a noise."""
        if self._turning:
            self._turning.add(
                sound,
                dry,
                [place for place, _ in sources],
                lambda share: self._progress((self._done + share * len(sources)) / self._sources),
            )
            self._done += len(sources)
            return
        edges = [0, *np.searchsorted(self.clock, self.times), self.total]
        for index, pose in enumerate(self.poses):
            mouth = pose.wearer.mouth
            found = [self.acoustics.picked_up(self.spec, pose, place or mouth, noise) for place, noise in sources]
            for first in range(edges[index], edges[index + 2], _STRETCH):
                span = slice(first, min(first + _STRETCH, edges[index + 2]))
                share = np.interp(self.clock[span], self.times, np.arange(len(self.times)) == index)
                part = convolve(dry[:, span] * share.astype(np.float32), np.array(found))[: self.total - first]
                sound[first : first + len(part)] += part
                done = self._done + len(sources) * index / len(self.poses)
                self._progress(done / self._sources)
        self._done += len(sources)

    def talking(
        self,
        voice: Array,
        spans: Sequence[tuple[float, float]],
        place: Point | None,
        level_db: float = 0,
        direct: Audio | None = None,
    ) -> Audio:
        """One person, at `level_db` over an RMS of 1 at the ears while they talk. It adds their sound to `direct`."""
        sound, gate = self.silence(), np.zeros(self.total, np.float32)
        for begin, end in spans:
            span = slice(*np.searchsorted(self.clock, (begin, end)))
            ramps = np.minimum(self.clock[span] - begin, end - self.clock[span]) / 0.02
            gate[span] = np.maximum(gate[span], np.clip(ramps, 0, 1))
        if gate.any():
            dry = np.zeros(self.total, np.float32)
            dry[gate > 0] = excerpt(voice, int(np.count_nonzero(gate)), 0)
            self.add(sound, (dry * gate)[None], [(place, None)])
            gain = 10 ** (level_db / 20) / (np.sqrt(np.mean(sound[:, self.layout.ears][gate > 0] ** 2)) + 1e-12)
            sound *= gain
            if direct is not None and self._turning and place:
                direct += gain * self._turning.direct(dry * gate, place)
        return sound


def simulate(
    spec: SceneSpec,
    voices: Sequence[Array],
    crowd: Sequence[Array] = (),
    recordings: Sequence[Array] = (),
    acoustics: Acoustics | None = None,
    progress: Callable[[float], None] = lambda fraction: None,
    sway: Array | None = None,
) -> Scene:
    """Render a scene from dry mono sounds at 16 kHz.

    `voices` are the talkers' in order, then the wearer's, then the neighbours'. Noises draw on `crowd` and
    `recordings`. `sway` is a recording of a head's yaw, at `motion.YAW_RATE`, to use in place of a random one.
    """
    rng = np.random.default_rng(spec.seed)
    stage = _Stage(spec, acoustics or Acoustics(), rng, progress, sway)
    start, layout = stage.start, stage.layout

    noise, together = stage.silence(), max(_DRY_SAMPLES // stage.total, 1)
    for first in range(0, len(spec.noises), together):
        group = spec.noises[first : first + together]
        dry = np.array([source_signal(each, stage.total, rng, crowd, recordings) for each in group])
        stage.add(noise, dry, [(each.position, index) for index, each in enumerate(group, first)])
    noise /= np.sqrt(np.mean(noise[start:, layout.ears] ** 2)) + 1e-12
    noise += 10 ** (spec.self_noise_db / 20) * rng.standard_normal(noise.shape, np.float32)

    speech, direct = stage.silence(), np.zeros((stage.total, 2), np.float32) if spec.target == "direct" else None
    cast = cycle(voices)
    for each in spec.talkers:
        speech += stage.talking(next(cast), each.spans, each.position, each.level_db, direct)
    speech[:, list(spec.shaded)] *= 10 ** (-spec.shade_db / 20)
    own = stage.talking(next(cast), spec.wearer.speaks, None, spec.wearer.voice_db)

    noise_gain, talker_gain = levels(spec)
    for each in spec.neighbours:
        noise += talker_gain / noise_gain * stage.talking(next(cast), each.spans, each.position, each.level_db)
    gains = sensitivities(spec, len(layout), rng)
    speech *= gains * talker_gain
    own *= gains * talker_gain
    whole = np.multiply(noise, gains * noise_gain, out=noise)
    if spec.mismatch_degrees:
        for sound in (speech, own, whole):
            _shift_phases(sound, spec, layout)
    whole += speech
    whole += own
    if direct is not None:
        direct = direct[start:] * gains[layout.ears] * talker_gain
    yaw = None if stage.yaw is None else stage.yaw[start:]
    return Scene(whole[stage.lead : start], whole[start:], speech[start:], own[start:], layout, direct, yaw)


def phase_errors(spec: SceneSpec, layout: Layout) -> Array:
    """Filters (channels, taps) that delay by half their length. All but the references get a smooth phase error."""
    rng, hertz = np.random.default_rng([spec.seed, 2]), np.fft.rfftfreq(_PHASE_TAPS, 1 / RATE)
    phases = np.zeros((len(layout), len(hertz)))
    for channel in sorted(set(range(len(layout))) - set(layout.ears)):
        errors = np.radians(spec.mismatch_degrees) * rng.uniform(-1, 1, 3)
        phases[channel] = np.interp(hertz, [0, 250, 1500, 6000, RATE / 2], [0, *errors, 0])
    return np.fft.fftshift(np.fft.irfft(np.exp(1j * phases)), axes=1).astype(np.float32)


def _shift_phases(sound: Audio, spec: SceneSpec, layout: Layout) -> None:
    for channel, taps in enumerate(phase_errors(spec, layout)):
        if channel not in layout.ears:
            shifted = convolve(sound[None, :, channel], taps[None, None])
            sound[:, channel] = shifted[_PHASE_TAPS // 2 :][: len(sound), 0]


def levels(spec: SceneSpec) -> tuple[float, float]:
    """The RMS of the noise and of a talker at the reference microphones."""
    ratio = 10 ** (spec.snr_db / 20)
    return NOISE_RMS / max(ratio, 1), NOISE_RMS * min(ratio, 1)


def sensitivities(spec: SceneSpec, channels: int, rng: np.random.Generator) -> Array:
    return (10 ** (rng.uniform(-1, 1, channels) * spec.mismatch_db / 20)).astype(np.float32)
