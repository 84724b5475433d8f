"""Impulse responses of a box-shaped room, by image sources, to microphones on a head or in free air."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy.fft
from numba import njit

from hearaid.array.sphere import HERTZ, SPEED_OF_SOUND, sphere_response
from hearaid.arrays import RATE, Array
from hearaid.scenes.spec import Point, Room

LEAD = 20
"""The samples by which every response lags the travel time, which makes room for the ringing before a pulse."""
_TAPS = 48
_FRACTIONS, _ANGLES = 64, 361
_ALL_IMAGES_WITHIN = 18.0
"""Metres. Farther images are thinned at random and the rest made louder, so the cost is linear in the RT60."""
_MOST_VISITED = 3e6
"""The count of images that are visited one by one. Those beyond them are drawn directly, at the same density."""


@dataclass(frozen=True)
class Microphones:
    """`points` is (channels, 3). Those marked `worn` lie on the sphere about `centre`."""

    points: Array
    worn: Array
    centre: Array
    radius: float


def _pulses(responses: Array) -> Array:
    """(responses, fractions, taps): each frequency response as a short filter at every fractional delay."""
    delays = LEAD + np.arange(_FRACTIONS)[:, None] / _FRACTIONS
    roll_off = np.cos(np.pi / 2 * np.clip((HERTZ - 7000) / 1000, 0, 1)) ** 2
    shifts = (roll_off * np.exp(-2j * np.pi * HERTZ / RATE * delays)).astype(np.complex64)
    return np.ascontiguousarray(scipy.fft.irfft(responses.astype(np.complex64)[:, None] * shifts)[..., :_TAPS])


@lru_cache(maxsize=8)
def _far_pulses(radius: float) -> Array:
    """Pulses for every angle of arrival at the sphere, then one for free air."""
    sphere = sphere_response(np.cos(np.linspace(0, np.pi, _ANGLES)), radius, 50)
    return _pulses(np.vstack([sphere, np.ones(len(HERTZ))]))


@njit(cache=True, nogil=True, fastmath=True)
def _add_pulses(response: Array, pulses: Array, which: Array, delays: Array, gains: Array) -> None:
    for image in range(len(delays)):
        start = int(delays[image])
        pulse = pulses[which[image], int((delays[image] - start) * pulses.shape[1])]
        stretch = response[start : start + len(pulse)]
        for tap in range(len(stretch)):
            stretch[tap] += gains[image] * pulse[tap]


@lru_cache(maxsize=8)
def _lattice(room: Room) -> tuple[Array, Array]:
    """Which mirror images of the room are heard (images, 3), and the gain of each after its reflections."""
    size, reach = np.array(room.size), SPEED_OF_SOUND * room.rt60
    visited = min(reach, (_MOST_VISITED * size.prod()) ** (1 / 3) / 2)
    counts = np.ceil(visited / size).astype(int)
    rng = np.random.default_rng(0)
    side = np.stack(np.meshgrid(*(np.arange(-count, count + 1) for count in counts[1:])), -1).reshape(-1, 2)
    heard, gains = [], []

    def chance(distance: Array) -> Array:
        return (_ALL_IMAGES_WITHIN / np.maximum(distance, _ALL_IMAGES_WITHIN)) ** 2

    def keep(cells: Array, distance: Array) -> None:
        # The loss follows the path's length rather than its count of walls, which makes the decay meet the RT60.
        loss = 10 ** (-3 * distance / reach) / np.sqrt(chance(distance))
        # Late images get random signs, as scattering would give them. All of one sign would pile up a rumble.
        heard.append(cells)
        gains.append(loss * np.where(distance > 8, rng.choice([-1, 1], len(cells)), 1))

    for index in range(-counts[0], counts[0] + 1):
        cells = np.column_stack([np.full(len(side), index), side])
        distance = np.linalg.norm(cells * size, axis=1)
        kept = (distance > 0) & (distance < visited) & (rng.random(len(cells)) < chance(distance))
        keep(cells[kept], distance[kept])
    distance = rng.uniform(visited, reach, round(4 * np.pi * _ALL_IMAGES_WITHIN**2 * (reach - visited) / size.prod()))
    directions = rng.standard_normal((len(distance), 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    keep(np.rint(directions * distance[:, None] / size).astype(int), distance)
    return np.concatenate(heard), np.concatenate(gains)


def image_sources(room: Room, source: Point) -> tuple[Array, Array]:
    """The places (images, 3) and gains of the source itself, then of its reflections."""
    cells, losses = _lattice(room)
    size, origin = np.array(room.size), np.array(source)
    return np.vstack([origin, cells * size + np.where(cells % 2, size - origin, origin)]), np.append(1.0, losses)


def silent_responses(room: Room, channels: int) -> Array:
    """Zeros (channels, taps) that are long enough for the room's echoes."""
    taps = round(RATE * (room.rt60 + np.linalg.norm(room.size) / SPEED_OF_SOUND)) + _TAPS
    return np.zeros((channels, taps), np.float32)


def add_arrivals(response: Array, pulses: Array, which: Array, distance: Array, gain: Array) -> None:
    """Add one of `pulses` (kinds, fractions, taps) for each image, delayed and weakened by its distance."""
    _add_pulses(response, pulses, which, distance * (RATE / SPEED_OF_SOUND), gain / distance)


def impulse_responses(room: Room, source: Point, microphones: Microphones) -> Array:
    """(channels, taps) from `source`, which has a gain of 1 at one metre."""
    images, gains = image_sources(room, source)
    responses = silent_responses(room, len(microphones.points))

    normals = (microphones.points - microphones.centre) / microphones.radius
    paths = images - microphones.centre
    to_head = np.maximum(np.linalg.norm(paths, axis=1), 1.1 * microphones.radius)
    cosines = np.clip(normals @ paths.T / to_head, -1, 1)
    far = _far_pulses(microphones.radius)
    near = _pulses(sphere_response(cosines[:, 0], microphones.radius, to_head[0]))

    for channel, point in enumerate(microphones.points):
        if microphones.worn[channel]:
            angles = np.rint(np.arccos(cosines[channel, 1:]) * ((_ANGLES - 1) / np.pi)).astype(np.int64)
            add_arrivals(responses[channel], near, np.array([channel]), to_head[:1], gains[:1])
            add_arrivals(responses[channel], far, angles, to_head[1:], gains[1:])
        else:
            distance = np.maximum(np.linalg.norm(images - point, axis=1), 0.05)
            add_arrivals(responses[channel], far, np.full(len(images), _ANGLES), distance, gains)
    return responses


def convolve(signals: Array, responses: Array) -> Array:
    """The sum over sources of (sources, samples) through (sources, channels, taps): (samples + taps, channels)."""
    (sources, samples), (_, channels, taps) = signals.shape, responses.shape
    step = scipy.fft.next_fast_len(taps, real=True)
    blocks = -(-samples // step)
    padded = np.zeros((sources, blocks * step), np.float32)
    padded[:, :samples] = signals
    spectra = scipy.fft.rfft(padded.reshape(sources, blocks, step), 2 * step)
    total = np.zeros((channels, blocks, step + 1), np.complex64)
    for spectrum, response in zip(spectra, responses, strict=True):
        total += scipy.fft.rfft(response, 2 * step)[:, None] * spectrum
    pieces = scipy.fft.irfft(total)
    heard = np.zeros((channels, blocks + 1, step), np.float32)
    heard[:, :-1] = pieces[..., :step]
    heard[:, 1:] += pieces[..., step:]
    return heard.reshape(channels, -1)[:, : samples + taps].T
