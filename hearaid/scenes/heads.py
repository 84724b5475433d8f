"""Microphones behind the ears of a head that was measured in its ear canals.

Each microphone hears what it would on a rigid sphere, times the measured head's departure from that sphere. The
departure is taken from a slightly different direction for each, so that at high frequencies they differ from one
another, as microphones beside a pinna do.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.fft
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from hearaid.array.layout import head_layout
from hearaid.array.sphere import HERTZ, SPEED_OF_SOUND, sphere_response
from hearaid.arrays import RATE, Array
from hearaid.errors import InputError
from hearaid.scenes.acoustics import Pose
from hearaid.scenes.measured import MeasuredHead, prepared, seen, without_room
from hearaid.scenes.room import LEAD
from hearaid.scenes.sofa import read_sofa
from hearaid.scenes.spec import Point, SceneSpec, Wearer

_TAPS = 72
_NEAREST = 3
"""The measured directions between which another is interpolated."""
_CANALS = np.array([[-0.05, 1.0, -0.1], [-0.05, -1.0, -0.1]])
_PLACES = {1: [1], 2: [1, -1], 3: [1, 0, -1]}
"""Along a hearing aid, in spacings ahead of its middle."""


@dataclass(frozen=True)
class EarCanals:
    responses: Array
    """(directions, left and right, taps) at 16 kHz, without a room."""
    directions: Array
    """(directions, 3): ahead, to the left and up."""


def load_ear_canals(path: Path) -> EarCanals:
    """From a SOFA file with two receivers, left and right."""
    sofa = read_sofa(path)
    if sofa.responses.shape[1] != 2:
        raise InputError(f"{path} has {sofa.responses.shape[1]} receivers, not two ears; use it as responses instead.")
    if (responses := without_room(prepared(sofa.responses, sofa.rate, path))) is None:
        raise InputError(f"{path} was measured in a room, so it is not a head alone; use it as responses instead.")
    if len(responses) < _NEAREST or not sofa.sources.any(axis=1).all():
        raise InputError(f"{path} must hold responses from at least {_NEAREST} directions around the head.")
    return EarCanals(responses, _unit(sofa.sources))


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _grid() -> Array:
    """Directions that lie closest near the horizon, where the talkers are."""
    rings = {0: 180, 8: 120, 20: 48, 35: 30, 55: 18, 80: 6}
    angles = [(2 * np.pi * step / count, np.radians(up)) for up, count in rings.items() for step in range(count)]
    around, up = np.array(angles + [(around, -up) for around, up in angles if up]).T
    return np.column_stack([np.cos(around) * np.cos(up), np.sin(around) * np.cos(up), np.sin(up)])


def _on_sphere(directions: Array, normals: Array, radius: float, distance: float = 1.5) -> Array:
    """(directions, microphones, HERTZ)."""
    table = sphere_response(np.cos(np.linspace(0, np.pi, 1801)), radius, distance)
    return table[np.rint(np.arccos(np.clip(directions @ normals.T, -1, 1)) * 1800 / np.pi).astype(int)]


def _departures(measured: EarCanals, radius: float) -> Array:
    """(directions, ears, HERTZ): the measured responses over the sphere's, without the resonance of the concha."""
    size = 2 * (len(HERTZ) - 1)
    lead = np.median(np.argmax(measured.responses**2, axis=2)).astype(int) - LEAD
    spectra = scipy.fft.rfft(measured.responses[..., max(lead, 0) :].astype(np.float32), size)
    sphere = _on_sphere(measured.directions, _unit(_CANALS), radius)
    ratios = spectra * sphere.conj() / (abs(sphere) ** 2 + 0.01)
    # The listener may have shifted between measurements, which is a delay common to both ears.
    lags = np.arange(0, size, 0.125)
    undo = np.exp(2j * np.pi * np.arange(len(HERTZ))[:, None] * lags / size)
    low = (HERTZ > 200) & (HERTZ < 2500)
    common = ratios.mean((0, 1), keepdims=True)
    for _ in range(2):
        ratios = ratios * undo.T[(np.sign(ratios).sum(1)[:, low] @ undo[low]).real.argmax(1), None]
        common = np.sign(ratios.mean(0, keepdims=True)) * np.sqrt(np.mean(abs(ratios) ** 2, 0, keepdims=True))
        ratios = ratios / (common + 1e-9)
    # Loudspeakers for such measurements give out below 300 Hz, where any head is a sphere.
    return 1 + (ratios - 1) * np.clip(HERTZ / 400 - 0.4, 0, 1)


def _pulses(spectra: Array) -> Array:
    roll_off = np.cos(np.pi / 2 * np.clip((HERTZ - 7000) / 1000, 0, 1)) ** 2
    return scipy.fft.irfft(spectra * roll_off * np.exp(-2j * np.pi * HERTZ / RATE * LEAD))[..., :_TAPS]


class _BehindTheEar(MeasuredHead):
    def __init__(self, wearer: Wearer, spectra: Array, directions: Array, mouth: Array) -> None:
        super().__init__(_pulses(spectra), directions, head_layout(wearer.per_ear, phone=0))
        self._mouth = _pulses(mouth)

    def responses(self, spec: SceneSpec, pose: Pose, source: Point, noise: int | None = None) -> Array:
        if source != pose.wearer.mouth:
            return super().responses(spec, pose, source, noise)
        responses = self.without(spec, pose, source, np.zeros(1, int))
        distance = seen(pose.wearer, np.array([source]))[1][0]
        start = int(distance * RATE / SPEED_OF_SOUND)
        responses[: len(self._mouth), start : start + _TAPS] += self._mouth / distance
        return responses


def behind_the_ear(wearer: Wearer, measured: EarCanals | None = None, seed: int = 0) -> MeasuredHead:
    """The wearer's head, with hearing aids whose seat and tilt are drawn from `seed`. Unless `measured`, a sphere."""
    rng = np.random.default_rng([seed, 3])
    back, up, tilt = np.radians((5, 0, 0) if measured is None else rng.uniform((0, 0, 0), (16, 20, 40)))
    normals = []
    for side in (1, -1):
        lean = tilt + (measured is not None) * rng.normal(0, 0.08)
        steps = np.array(_PLACES[wearer.per_ear]) * wearer.spacing / wearer.radius
        around, above = back - steps * np.cos(lean), up + steps * np.sin(lean)
        normals += [[-np.sin(around) * np.cos(above), side * np.cos(around) * np.cos(above), np.sin(above)]]
    microphones, directions = np.hstack(normals).T, _grid()
    towards_mouth, distance = seen(wearer, np.array([wearer.mouth]))
    spectra = np.vstack(
        [
            _on_sphere(directions, microphones, wearer.radius),
            _on_sphere(towards_mouth, microphones, wearer.radius, float(distance[0])),
        ]
    )
    if measured is not None:
        departures, tree = _departures(measured, wearer.radius), KDTree(_unit(measured.directions))
        asked = np.vstack([directions, towards_mouth])

        def towards(directions: Array, ear: int) -> Array:
            misses, nearest = tree.query(directions, _NEAREST)
            weights = 1 / (misses + 0.01) ** 2
            return np.einsum("dn,dnf->df", weights / weights.sum(1, keepdims=True), departures[nearest, ear])

        # Behind the ear, a microphone has less of the pinna's own pattern than one in the canal.
        share, own = rng.uniform(0.5, 1), np.minimum(HERTZ / 5000, 1) * rng.uniform(0.3, 1)
        for channel in range(len(microphones)):
            ear = channel // wearer.per_ear
            common = towards(asked, ear)
            turned = towards(Rotation.from_rotvec(rng.normal(0, 0.25, 3)).apply(asked), ear)
            spectra[:, channel] *= 1 + share * (common - 1) + own * (turned - common)
    return _BehindTheEar(wearer, spectra[:-1], directions, spectra[-1])
