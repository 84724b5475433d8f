"""Variational inference for one batch of frames: Bando et al. 2018, section IV-A.

y_mft ≈ Σ_k w_mfk h_mkt + g_mt s_ft, for microphone m, bin f, frame t and basis k.
"""

from typing import NamedTuple

import numpy as np

from hearaid.arrays import Array
from hearaid.dsp.lanes import LANES, aligned
from hearaid.methods.rntf.gains import Gains
from hearaid.methods.rntf.gamma import Gamma, fill_geometric
from hearaid.methods.rntf.kernels import sweep, update_bases
from hearaid.methods.rntf.tiles import ROWS, tiled, untiled
from hearaid.settings.rntf import RnmfSettings
from hearaid.threads import spread

_FIRST_SHAPE = 10
"""How sharp the starting distributions are."""


class Prior(NamedTuple):
    """What a batch starts from. In each channel the bases that are switched on come first."""

    bases: Gamma
    """(channels, bases, bins)."""
    carried: bool
    """Whether they come from earlier sound."""
    used: Array
    """How many each channel has switched on."""
    gains: Array
    """See `Gains.handover`."""


class Batch:
    """The posterior given `magnitudes` (bins, channels, frames), which the model sees divided by `scale`.

    With `speech` false, the batch is known to be noise alone.
    """

    def __init__(
        self, magnitudes: Array, scale: float, prior: Prior, settings: RnmfSettings, seed: int, speech: bool = True
    ) -> None:
        self.bins, channels, self.frames = magnitudes.shape
        self.scale, self._settings = scale, settings
        self._y = tiled(magnitudes, 1 / scale)
        tiles, _, vectors = self._y.shape[:3]
        bases, rng = settings.bases, np.random.default_rng(seed)
        self.used = prior.used.copy()
        self.gains = Gains(settings, self._y.shape, self.frames, prior.gains)
        self._prior = Gamma(*(np.array(part, np.float32) for part in prior.bases))
        self._carried = prior.carried
        self.trusted = prior.carried or not speech
        """Whether the bases were carried over or are learnt from noise alone."""

        # Bases that start flat leave the noise's peaks to the sparse part, which never gives them back.
        spectrum = magnitudes.mean(2).T[:, None] / np.float32(scale) + np.float32(1e-3)
        shape = self._prior.shape + _FIRST_SHAPE
        jitter = 1 + (2 * rng.random(shape.shape, np.float32) - 1) * np.sqrt(3 / shape)
        mean = (self._prior.mean if prior.carried else spectrum) * jitter
        self.bases = Gamma(shape, np.ascontiguousarray(shape / mean))
        """q(w), (channels, bases, bins)."""
        self._w_geometric = aligned(channels, bases, vectors * LANES)
        self._refresh_bases()
        shape = _FIRST_SHAPE * (0.5 + rng.random((tiles * ROWS, channels, bases), np.float32))
        self._h = Gamma(
            shape.reshape(tiles, ROWS, channels, bases).transpose(0, 2, 3, 1).copy(),
            np.full((channels, bases, ROWS), _FIRST_SHAPE * self.used[:, None, None], np.float32),
        )
        self._s_mean = tiled(np.ones((self.bins, 1, self.frames), np.float32), speech * settings.first_speech)
        self._s_shape = aligned(*self._s_mean.shape)
        self._s_shape.fill(settings.speech_shape)

        # The blocks depend on the size alone, so the order of the sums does not depend on the number of threads.
        blocks = 1 if self._y.size < 150_000 else 2 if self._y.size < 1_500_000 else 8
        self._w_sums = aligned(blocks, *self._w_geometric.shape)
        self._s_sums = np.zeros((tiles, 1, 1, ROWS, 1), np.float32)
        self._scratch = aligned(blocks, 3, vectors, ROWS, LANES)

    def step(self) -> None:
        """One iteration of (33) to (39)."""
        spread(self._sweep, len(self._w_sums))
        update_bases(
            *self._prior,
            self._w_sums,
            *self._h,
            self._settings.activation_shape,
            self.used,
            self.frames,
            *self.bases,
            self._w_geometric,
        )
        self.gains.update(self._s_mean, self._s_sums)

    def merge(self, owners: Array) -> None:
        """Make one basis of those in a channel that have the same entry in `owners` (channels, bases).

        The entries count from 0, and are -1 for a basis that is off. Counts and exposures add.
        """
        member = (owners[:, None, :] == np.arange(owners.shape[1])[:, None]).astype(np.float32)
        on = member.any(2, keepdims=True)
        self.used = on.sum((1, 2))
        blank = np.float32(self._settings.basis_shape)
        self._prior = Gamma(*(np.where(on & self._carried, member @ part, blank) for part in self._prior))
        self.bases = Gamma(*(np.where(on, member @ part, blank) for part in self.bases))
        self._refresh_bases()
        self._h.shape[:] = np.where(on, member @ self._h.shape, 1)
        self._h.rate[:] = (
            self._settings.activation_shape * self.used[:, None, None] + self.bases.mean.sum(2)[:, :, None]
        )

    @property
    def alive(self) -> Array:
        """Which bases are switched on, (channels, bases)."""
        return np.arange(self._settings.bases) < self.used[:, None]

    @property
    def activations(self) -> Gamma:
        """q(h), (channels, bases, frames)."""
        shape = self._h.shape.transpose(1, 2, 0, 3).reshape(*self._h.rate.shape[:2], -1)[:, :, : self.frames]
        return Gamma(shape, self._h.rate[:, :, :1])

    @property
    def speech(self) -> Gamma:
        """q(s), (bins, 1, frames)."""
        shape, mean = (untiled(part, self.bins, self.frames) for part in (self._s_shape, self._s_mean))
        return Gamma(shape, shape / mean)

    def parts(self, channels: list[int]) -> tuple[Array, Array]:
        """The posterior means of the speech g s and the noise w h, (bins, channels, frames), times `scale`."""
        scale = np.float32(self.scale)
        speech = self.gains.mean(self.bins)[:, channels] * scale * untiled(self._s_mean, self.bins, self.frames)
        bases = self.bases.mean[channels] * self.alive[channels, :, None] * scale
        return speech, (bases.mT @ self.activations.mean[channels]).swapaxes(0, 1)

    def _refresh_bases(self) -> None:
        geometric = np.empty_like(self.bases.shape)
        fill_geometric(*self.bases, geometric)
        self._w_geometric[:, :, : self.bins] = geometric

    def _sweep(self, start: int, stop: int) -> None:
        sweep(
            self._y,
            self._w_geometric,
            self.used,
            *self._h,
            np.float32(self._settings.activation_shape),
            self.gains.geometric,
            self.gains.total,
            self._s_shape,
            self._s_mean,
            np.float32(self._settings.speech_shape),
            self._w_sums,
            self.gains.sums,
            self._s_sums,
            self._scratch,
            start,
            stop,
        )
