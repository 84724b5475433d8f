"""The speech's gain at each microphone: equations (16) and (35), and the variants of section V-D."""

import numpy as np

from hearaid.arrays import Array
from hearaid.methods.rntf.gamma import Gamma
from hearaid.methods.rntf.kernels import update_gains
from hearaid.methods.rntf.tiles import ROWS, untiled
from hearaid.settings.rntf import RnmfSettings, RntfSettings


class Gains:
    """The posterior of g for one batch, in tiles. RNMF's settings have no gains, and g then stays 1.

    `last` is what the batch before handed over: see `handover`.
    """

    def __init__(self, settings: RnmfSettings, tiles: tuple[int, ...], frames: int, last: Array) -> None:
        count, channels = tiles[:2]
        self._kind = settings.gains if isinstance(settings, RntfSettings) else None
        self._weight = np.float32(1)
        if isinstance(settings, RntfSettings):
            self._weight = np.float32(settings.chain_shape if self._kind == "markov-chain" else settings.gain_shape)
        self._frames = frames
        self._by_bin = self._kind in ("frequency", "time-frequency")
        self._last = last.astype(np.float32).reshape(1, channels, 1, 1, 1)
        size = tiles if self._by_bin else (count, channels, 1, ROWS, 1)
        first = self._last if self._kind in ("expected-value", "markov-chain") else np.float32(1)
        self.geometric = np.full(size, first, np.float32)
        self.prior = Gamma(np.full(size, self._weight), self._weight / self.geometric)
        self.posterior = Gamma(*np.array(self.prior))
        self.total = self.geometric.sum(1, keepdims=True)
        self.sums = np.zeros(size, np.float32)

    def update(self, s_mean: Array, s_sums: Array) -> None:
        """(35), once a sweep has filled `sums`."""
        if self._kind is None:
            return
        sums, exposure = self.sums, s_mean if self._by_bin else s_sums
        if self._kind == "frequency":
            sums[:] = sums.sum(0).sum(2, keepdims=True)
            exposure = np.broadcast_to(exposure.sum(0).sum(2, keepdims=True), exposure.shape).copy()
        elif self._kind == "markov-chain":
            self.prior = self._chained()
        update_gains(*self.prior, sums, exposure, *self.posterior, self.geometric, self.total)

    def mean(self, bins: int) -> Array:
        """⟨g⟩ as (1 or bins, channels, frames)."""
        return untiled(self.posterior.mean, bins, self._frames)

    def handover(self) -> Array:
        """For each channel, the mean gain that (42) needs or the last one that (45) needs.

        Only the product g s is observed, so the gains are brought to a mean of 1, or they would drift without end.
        """
        means = self.mean(1)[0]
        last = means[:, -1] if self._kind == "markov-chain" else means.mean(1)
        return np.maximum(last / last.mean(), 1e-3)

    def _chained(self) -> Gamma:
        """What (43) to (45) add to each gain's shape and rate, with q(z_t) = G(2η, η⟨g_t⟩ + η⟨g_t-1⟩)."""
        means = self.mean(1)[0]
        count, channels = self.geometric.shape[:2]
        z = 2 / (means + np.column_stack([self._last.ravel(), means[:, :-1]]))
        links = np.ones((2, channels, count * ROWS), np.float32)
        links[1, :, : self._frames] = z
        links[0, :, : self._frames - 1] += 1
        links[1, :, : self._frames - 1] += z[:, 1:]
        links *= self._weight
        return Gamma(*links.reshape(2, channels, 1, count, ROWS, 1).transpose(0, 3, 1, 2, 4, 5).copy())
