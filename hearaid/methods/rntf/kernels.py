"""One variational iteration, in a single pass over the magnitudes.

The pass sets φ and ψ (38, 39) and sums y φ and y ψ as it goes, so they are never stored. With those sums fixed, s, β,
h, w and g are updated in that order, each with the newest means of the others. Every step is a coordinate ascent, so
the bound rises. Spectrograms are tiled; w is (channel, basis, padded bin) and h is (tile, channel, basis, row).
"""

import numpy as np

from hearaid.arrays import Array
from hearaid.dsp.lanes import LANES, fold, load, load_rows, splat_rows, store, store_totals, zero_rows
from hearaid.methods.rntf.gamma import exp_digamma, fill_geometric, kernel
from hearaid.methods.rntf.tiles import ROWS

_TILE = (0,) * ROWS
_TINY = np.float32(1e-20)


@kernel
def sweep(
    y: Array,
    w_geometric: Array,
    used: Array,
    h_shape: Array,
    h_rate: Array,
    h_prior: np.float32,
    g_geometric: Array,
    g_total: Array,
    s_shape: Array,
    s_mean: Array,
    s_prior: np.float32,
    w_sums: Array,
    g_sums: Array,
    s_sums: Array,
    scratch: Array,
    start: int,
    stop: int,
) -> None:
    """Update s, β and h's shape in the blocks of tiles from `start` to `stop`, and gather the sums for w and g.

    Channel m has the first used[m] bases. `w_sums` gets Σ_t y φ / G[w] for each block, `g_sums` gets y ψ / G[g], summed
    over the bins if g is the same for all, and `s_sums` gets Σ_f ⟨s⟩. `g_total` is Σ_m ⟨g⟩.
    """
    tiles, channels, vectors, _, _ = y.shape
    blocks, by_bin = len(w_sums), g_geometric.shape[4] > 1
    h_geometric, h_sums = np.empty(h_rate.shape, np.float32), np.zeros(h_rate.shape, np.float32)
    for block in range(start, stop):
        s_geometric, s_count, ratio = scratch[block, 0], scratch[block, 1], scratch[block, 2]
        w_sums[block].fill(0)
        for n in range(tiles * block // blocks, tiles * (block + 1) // blocks):
            fill_geometric(h_shape[n], h_rate, h_geometric)
            _begin_speech(s_shape[n], s_mean[n], s_geometric, s_count)
            for m in range(channels):
                gain, g_sum = splat_rows(g_geometric, (n, m), _TILE), zero_rows(_TILE)
                for v in range(vectors):
                    if by_bin:
                        gain = load_rows(g_geometric, (n, m, v), _TILE)
                    speech = load_rows(s_geometric, (v,), _TILE)
                    model = gain * speech + _TINY
                    for k in range(used[m]):
                        model += load(w_geometric, (m, k, v * LANES)) * splat_rows(h_geometric, (m, k), _TILE)
                    share = load_rows(y, (n, m, v), _TILE) / model
                    store(ratio, (v,), share)
                    store(s_count, (v,), load_rows(s_count, (v,), _TILE) + gain * share)
                    g_sum += speech * share
                    if by_bin:
                        store(g_sums, (n, m, v), speech * share)
                if not by_bin:
                    store_totals(g_sums, (n, m), g_sum)
                for k in range(used[m]):
                    activation, h_sum = splat_rows(h_geometric, (m, k), _TILE), zero_rows(_TILE)
                    for v in range(vectors):
                        share, at = load_rows(ratio, (v,), _TILE), (block, m, k, v * LANES)
                        h_sum += load(w_geometric, (m, k, v * LANES)) * share
                        store(w_sums, at, load(w_sums, at) + fold(activation * share))
                    store_totals(h_sums, (m, k), h_sum)
            _add_counts(h_prior, h_geometric, h_sums, h_shape[n])  # (34)
            _add_counts(s_prior, s_geometric, s_count, s_shape[n])  # (36)
            total, s_sum = splat_rows(g_total, (n,), _TILE), zero_rows(_TILE)
            for v in range(vectors):
                if by_bin:
                    total = load_rows(g_total, (n, 0, v), _TILE)
                # (36) with ⟨β⟩ = α / ⟨s⟩ from (37). In this form a mean of 0, as in the padding, stays 0.
                mean = load_rows(s_mean, (n, 0, v), _TILE)
                mean = load_rows(s_shape, (n, 0, v), _TILE) * mean / (total * mean + s_prior)
                store(s_mean, (n, 0, v), mean)
                s_sum += mean
            store_totals(s_sums, (n,), s_sum)


@kernel
def update_bases(
    prior_shape: Array,
    prior_rate: Array,
    w_sums: Array,
    h_shape: Array,
    h_rate: Array,
    h_prior: float,
    used: Array,
    frames: int,
    w_shape: Array,
    w_rate: Array,
    w_geometric: Array,
) -> None:
    """Finish (34) with the old ⟨w⟩, then apply (33). β^h = α^h K, with K the bases that are switched on."""
    bins = w_shape.shape[2]
    h_totals = np.zeros(h_rate.size, np.float32)
    for n in range(frames // ROWS):
        row = h_shape[n].reshape(-1)
        for i in range(len(row)):
            h_totals[i] += row[i]
    for m in range(len(used)):
        for k in range(used[m]):
            shape, rate, geometric = w_shape[m, k], w_rate[m, k], w_geometric[m, k]
            w_total = h_total = np.float32(0)
            for f in range(bins):
                w_total += shape[f] / rate[f]
            for r in range(ROWS):
                h_rate[m, k, r] = h_prior * used[m] + w_total
                h_total += h_totals[(m * h_rate.shape[1] + k) * ROWS + r]
            for r in range(frames % ROWS):
                h_total += h_shape[-1, m, k, r]
            h_total /= h_rate[m, k, 0]
            for f in range(bins):
                shape[f] = prior_shape[m, k, f]
                rate[f] = prior_rate[m, k, f] + h_total
            for block in range(len(w_sums)):
                for f in range(bins):
                    shape[f] += geometric[f] * w_sums[block, m, k, f]
            fill_geometric(shape[:bins], rate, geometric)


@kernel
def update_gains(
    prior_shape: Array,
    prior_rate: Array,
    g_sums: Array,
    exposure: Array,
    g_shape: Array,
    g_rate: Array,
    g_geometric: Array,
    g_total: Array,
) -> None:
    """(35). `exposure` is the sum of ⟨s⟩ over what one gain covers. It and `g_total` have one channel."""
    tiles, channels = g_shape.shape[:2]
    size = g_total.size // tiles
    priors, prior_rates, sums = prior_shape.reshape(-1), prior_rate.reshape(-1), g_sums.reshape(-1)
    shapes, rates, geometric = g_shape.reshape(-1), g_rate.reshape(-1), g_geometric.reshape(-1)
    exposures, totals = exposure.reshape(-1), g_total.reshape(-1)
    for i in range(len(shapes)):
        shapes[i] = priors[i] + geometric[i] * sums[i]
    totals.fill(0)
    for n in range(tiles):
        for m in range(channels):
            for i in range(size):
                shared, own = np.uint64(n * size + i), np.uint64((n * channels + m) * size + i)  # Unsigned vectorises.
                rates[own] = prior_rates[own] + exposures[shared]
                totals[shared] += shapes[own] / rates[own]
    fill_geometric(shapes, rates, geometric)


@kernel
def _begin_speech(shape: Array, mean: Array, geometric: Array, count: Array) -> None:
    shapes, means, results, counts = shape.reshape(-1), mean.reshape(-1), geometric.reshape(-1), count.reshape(-1)
    for i in range(len(shapes)):
        results[i] = exp_digamma(shapes[i]) * means[i] / shapes[i]
        counts[i] = 0


@kernel
def _add_counts(prior: np.float32, geometric: Array, sums: Array, shape: Array) -> None:
    geometrics, totals, shapes = geometric.reshape(-1), sums.reshape(-1), shape.reshape(-1)
    for i in range(len(shapes)):
        shapes[i] = prior + geometrics[i] * totals[i]
