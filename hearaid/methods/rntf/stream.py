"""What passes from one batch to the next: the scale, the bases' posterior and the gains. Section IV-A-3."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hearaid.arrays import Array
from hearaid.methods.rntf.batch import Batch, Prior
from hearaid.methods.rntf.gamma import Gamma
from hearaid.methods.rntf.pruning import MOMENT, prune
from hearaid.settings.rntf import RnmfSettings, SrntfSettings

_CALIBRATION_BASES = 6
"""The most that a calibration switches on. More of them draw apart too slowly on so little sound."""
_FEWEST_STREAMED = 5
"""SRNTF keeps as many as Table I gives it, since a noise that comes later has only those to grow into."""
_CALIBRATION_MEMORY = 0.76
"""γ from a calibration to a whole-recording method, which has no γ of its own. It is SRNTF's in Table I."""


class State(NamedTuple):
    """What is known after some sound."""

    scale: float
    """The magnitude that counts as 1."""
    bases: Gamma
    """q(w) in units of `scale`, (channels, bases, bins)."""
    used: Array
    """How many bases each channel has switched on. They come first."""
    gains: Array


def fit(
    magnitudes: Array,
    state: State | None,
    settings: RnmfSettings,
    seed: int,
    unit: float = 1.0,
    watch: Callable[[int, Batch], None] = lambda iteration, batch: None,
    speech: bool = True,
) -> tuple[Batch, State | None]:
    """Predict (40) from `state`, then correct with `magnitudes` (bins, channels, frames), given in multiples of `unit`.

    `watch` is called after each iteration, counted from 1.
    """
    memory = settings.memory if isinstance(settings, SrntfSettings) else _CALIBRATION_MEMORY
    past = state if memory else None
    level = float(magnitudes.mean())
    silent = level < 1e-30
    scale = unit if silent else _followed(past, level * unit)
    prior = predicted(None if silent else past, scale, memory, magnitudes.shape, settings)
    if settings.prune and not speech:
        prior = prior._replace(used=np.minimum(prior.used, _CALIBRATION_BASES))
    batch = Batch(magnitudes, scale / unit, prior, settings, seed, speech)
    for iteration in range(1, settings.iterations + 1):
        batch.step()
        if settings.prune and iteration == round(settings.iterations * MOMENT):
            prune(batch, _FEWEST_STREAMED if isinstance(settings, SrntfSettings) else 1)
        watch(iteration, batch)
    # Digital silence says nothing about the noise.
    return batch, state if silent else State(scale, batch.bases, batch.used, batch.gains.handover())


def primed(noise: Array | None, settings: RnmfSettings, seed: int, unit: float = 1.0) -> State | None:
    """The state after the magnitudes of a noise sample, in which there is no speech to look for."""
    if noise is None or not settings.prime:
        return None
    return fit(noise, None, settings, seed, unit, speech=False)[1]


def speech_and_noise(
    magnitudes: Array,
    settings: RnmfSettings,
    noise: Array | None = None,
    channels: list[int] | None = None,
    seed: int = 0,
) -> tuple[Array, Array]:
    """The posterior mean magnitudes of speech and noise at `channels`, from one batch.

    All arrays are (bins, channels, frames), and `noise` holds the magnitudes of a noise sample.
    """
    batch, _ = fit(magnitudes, primed(noise, settings, seed), settings, seed)
    return batch.parts(channels or list(range(magnitudes.shape[1])))


def _followed(state: State | None, level: float) -> float:
    """A slow average of the batches' mean magnitudes, never further than a factor of 2 from the newest."""
    if state is None:
        return level
    return float(np.clip(state.scale**0.75 * level**0.25, level / 2, level * 2))


def predicted(state: State | None, scale: float, memory: float, size: tuple[int, ...], settings: RnmfSettings) -> Prior:
    """(24). A basis with no past has the prior (9), with β = α."""
    bins, channels, _ = size
    blank = np.full((channels, settings.bases, bins), settings.basis_shape, np.float32)
    if state is None:
        return Prior(Gamma(blank, blank), False, np.full(channels, settings.bases), np.ones(channels))
    # In an empty band the shape would shrink by γ in every batch, until no later sound could raise it.
    shape = np.maximum(memory * state.bases.shape, blank)
    # After a jump in level of more than this, the spectra's forms are kept but not their level.
    rate = memory * state.bases.rate * np.float32(np.clip(scale / state.scale, 1 / 4, 4))
    carried = np.arange(settings.bases)[:, None] < state.used[:, None, None]
    bases = Gamma(np.where(carried, shape, blank), np.where(carried, rate, blank))
    return Prior(bases, True, state.used, state.gains)
