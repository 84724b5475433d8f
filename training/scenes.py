"""The scenes that both networks are trained on. Each is simulated once, and then heard in many ways."""

import pickle
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import scipy.fft

from hearaid.array.layout import Layout, head_layout
from hearaid.arrays import RATE, Array, Audio
from hearaid.scenes.conversation import draw_conversation
from hearaid.scenes.draw import Situation, draw_scene
from hearaid.scenes.spec import SceneSpec
from hearaid.storage import atomic
from training.corpus import WORK, load_corpus

CALIBRATION = 2 * RATE
SITUATIONS: dict[Situation, float] = {
    "crowd": 0.55,
    "competing": 0.08,
    "kitchen": 0.09,
    "recorded": 0.19,
    "machine": 0.06,
    "steady": 0.03,
}
SCENES, STILL_SECONDS = 616, 9
_ARRAYS, _ARRAY_CHANCES = zip(
    ((0, 1, 2, 3, 4, 5), 0.42),
    ((0, 1, 2, 3, 4, 5, 6, 7), 0.17),
    ((0, 3), 0.2),
    ((0,), 0.09),
    ((0, 2, 3, 5), 0.04),
    ((0, 1, 3, 4), 0.02),
    ((0, 3, 6), 0.02),
    ((0, 3, 6, 7), 0.02),
    ((0, 1, 2, 3, 5), 0.01),
    ((0, 1, 2, 3, 5, 6, 7), 0.01),
    strict=True,
)
_KINDS = {"conversation": 0.64, "still": 0.26, "loose": 0.06, "room": 0.04}


@dataclass(frozen=True)
class Parts:
    """A scene's sounds apart, at an SNR of 0 dB. All begin with the calibration."""

    spec: SceneSpec
    layout: Layout
    noise: Audio
    speech: Audio
    own_voice: Audio
    target: Audio
    """At the two ears: the direct sound where the head moves, and with its reflections where it is still."""
    yaw: Array | None

    def heard(self, channels: list[int], snr_db: float, rng: np.random.Generator) -> "Parts":
        """Through some of the microphones, with a random tone for the talkers, for the noise and for the device."""
        device = _tone(rng, 2.5)
        if rng.random() < 0.05:
            device[np.fft.rfftfreq(_TONE_TAPS, 1 / RATE) > rng.uniform(3500, 7500)] = 1e-3
        voice, gain = device * _tone(rng, 2), 10 ** (snr_db / 20)
        # People raise their voices in noise and drop them in quiet, so the wearer's stays near their partners'.
        own = max(gain, 0.4) * 10 ** (rng.uniform(-6, 2) / 20)
        return replace(
            self,
            layout=self.layout.keep(channels),
            noise=_filtered(self.noise[:, channels], device * _tone(rng, 2.5)),
            speech=_filtered(self.speech[:, channels], voice * gain),
            own_voice=_filtered(self.own_voice[:, channels], voice * own),
            target=_filtered(self.target[:, [0, int(len(channels) > 1)]], voice * gain),
        )

    @property
    def mixture(self) -> Audio:
        return self.noise + self.speech + self.own_voice

    def directions(self, samples: Array) -> Array:
        """Where the partner who talks at each of `samples` is, from the nose. NaN while none does."""
        seconds, found = (samples - CALIBRATION) / RATE, np.full(len(samples), np.nan)
        for begin, end, place in sorted((*span, each.position) for each in self.spec.talkers for span in each.spans):
            found[(seconds > begin) & (seconds < end)] = self.spec.wearer.bearing(place)[1]
        return found if self.yaw is None else found - np.take(self.yaw, samples - CALIBRATION, mode="clip")


_TONE_TAPS = 256


def _tone(rng: np.random.Generator, spread_db: float) -> Array:
    octaves = np.log2(np.arange(_TONE_TAPS // 2 + 1) + 1)
    return 10 ** (np.interp(octaves, np.linspace(0, 7, 7), rng.normal(0, spread_db, 7)) / 20)


def _filtered(audio: Audio, tone: Array) -> Audio:
    if not audio.any():
        return np.zeros(audio.shape, np.float32)
    size = scipy.fft.next_fast_len(len(audio), real=True)
    gains = np.interp(np.linspace(0, 1, size // 2 + 1), np.linspace(0, 1, len(tone)), tone).astype(np.float32)
    return scipy.fft.irfft(scipy.fft.rfft(audio.T.astype(np.float32), size) * gains, size)[:, : len(audio)].T


def _spec(kind: str, rng: np.random.Generator) -> SceneSpec:
    situation = list(SITUATIONS)[rng.choice(len(SITUATIONS), p=list(SITUATIONS.values()))]
    seed = int(rng.integers(10**6, 10**9))
    room: dict[str, Any] = {
        "size": tuple(rng.uniform((4, 4.5, 2.4), (6, 7, 3))) if rng.random() < 0.4 else None,
        "rt60": rng.uniform(0.18, 0.55) if rng.random() < 0.85 else rng.uniform(0.55, 0.9),
        "apart": rng.uniform(1.3, 2.4),
        "people": int(rng.integers(8, 21)),
        "snr_db": 0,
        "self_noise_db": rng.uniform(-55, -28),
        "mismatch_db": rng.uniform(0, 2),
        "mismatch_degrees": rng.uniform(0, 5),
    }
    if kind == "conversation":
        return draw_conversation(seed, situation, seconds=12, **room)
    if kind == "loose":
        shaded = tuple(rng.permutation([1, 2, 4, 5, 6, 7])[: rng.integers(5)])
        situation = "machine" if rng.random() < 0.7 else "recorded"
        return draw_scene(seed, situation, seconds=4, sway=rng.uniform(0.05, 0.25), shaded=shaded, **room)
    spec = draw_scene(seed, situation, seconds=STILL_SECONDS, **room)
    if rng.random() < 0.25:
        begin = rng.uniform(0, 4)
        talker = spec.talkers[0].model_copy(update={"spans": ((begin, begin + rng.uniform(3, 6)),)})
        spec = spec.model_copy(update={"talkers": (talker,)})
    return spec


def scene(number: int) -> Parts:
    """The training scene of that number."""
    path = WORK / "scenes" / f"{number}.pickle"
    if path.exists():
        return Parts(**pickle.loads(path.read_bytes()))
    rng = np.random.default_rng([number, 5])
    kind = list(_KINDS)[rng.choice(len(_KINDS), p=list(_KINDS.values()))]
    spec = _spec(kind, rng)
    measured: Literal["head", "room"] | None = "room" if kind == "room" else None
    if rng.random() < {"conversation": 0.9, "still": 0.4}.get(kind, 0):
        measured = "head"
    made = load_corpus(held_out=False).render(spec, vary=True, measured=measured)

    def whole(sound: Audio) -> Audio:
        return np.pad(30 * sound, ((CALIBRATION, 0), (0, 0))).astype(np.float16)

    noise = whole(made.mixture - made.speech - made.own_voice)
    noise[:CALIBRATION] = 30 * made.calibration
    layout = head_layout(1, phone=0) if kind == "room" else spec.layout
    yaw = None if made.yaw is None else made.yaw.astype(np.float16)
    parts = Parts(spec, layout, noise, whole(made.speech), whole(made.own_voice), whole(made.target), yaw)
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as scratch:
        scratch.write_bytes(pickle.dumps(vars(parts)))
    return parts


def draw_parts(number: int, rng: np.random.Generator, loose: bool) -> Parts:
    """One of the scenes, through some array and at some SNR. Unless `loose`, the microphones are fixed to the head."""
    parts = scene(number % SCENES)
    while parts.spec.sway and not loose:
        parts = scene(int(rng.integers(SCENES)))
    channels = list(_ARRAYS[rng.choice(len(_ARRAYS), p=_ARRAY_CHANCES)])
    if parts.spec.sway or len(parts.layout) == 2:
        channels = list(range(len(parts.layout)))
    snr_db = rng.uniform(-8, 2) if rng.random() < 0.8 else rng.uniform(-12, 25)
    if len(channels) == 1:
        snr_db = rng.uniform(-4, 12) if rng.random() < 0.6 else rng.uniform(10, 50)
    elif not parts.spec.head_moves and rng.random() < 0.3:
        snr_db -= 4
    parts = parts.heard(channels, snr_db, rng)
    # Reflections help to be understood when there is little noise, and nothing can tell them apart in one channel.
    natural = 1.0 if len(channels) == 1 else float(np.clip((snr_db - 3) / 9, 0, 1))
    return replace(parts, target=parts.target + natural * (parts.speech[:, parts.layout.ears] - parts.target))
