"""Finds the bases that the noise does not need. Not in the paper, which has K given in advance.

Spare bases do not fade by themselves: they share the noise out among them and then learn the speech. So bases are
joined, the cheapest pair first, for as long as the fit loses less than a basis costs to describe.
"""

import numpy as np

from hearaid.arrays import Array
from hearaid.methods.rntf.batch import Batch
from hearaid.methods.rntf.gamma import kernel

MOMENT = 0.3
"""The share of the iterations after which to prune: the bases have drawn apart, but have taken little speech yet."""
_PRICE, _TRUSTED_PRICE = 0.7, 0.01
"""The log-likelihood that a basis must earn for each of its values. One that may have learnt speech must earn more."""


def prune(batch: Batch, fewest: int) -> None:
    owners = np.full(batch.alive.shape, -1)
    spectra, courses = batch.bases.mean.astype(float), batch.activations.mean.astype(float)
    price = (_TRUSTED_PRICE if batch.trusted else _PRICE) * (batch.bins + batch.frames)
    for channel, used in enumerate(batch.used):
        w, h = spectra[channel, :used], courses[channel, :used]
        masses = w.sum(1) * h.sum(1)
        joined = _join(_products(w, masses), _products(h, masses), masses, price, fewest)
        owners[channel, :used] = np.unique(joined, return_inverse=True)[1]
    if (owners.max(1) + 1 < batch.used).any():
        batch.merge(owners)


def _products(rows: Array, masses: Array) -> Array:
    """The χ² inner products of the rows, each brought to a sum of 1, about their weighted mean."""
    shares = rows / rows.sum(1, keepdims=True)
    return np.einsum("ki,li->kl", shares / np.average(shares, 0, masses), shares)


@kernel
def _join(spectra: Array, courses: Array, masses: Array, price: float, fewest: int) -> Array:
    """For each basis, the first of those that it is joined with.

    Joining masses a and b with spectra p, q and time courses u, v changes the model by ab/(a+b) (p-q)(u-v)ᵀ. To second
    order, the log-likelihood loses half the χ² norm of that.
    """
    count, total = len(masses), masses.sum()
    owners = np.arange(count)
    for _ in range(count - fewest):
        least, first, second = price, 0, 0
        for k in range(count):
            for l in range(k + 1, count):
                if owners[k] == k and owners[l] == l:
                    loss = (masses[k] * masses[l] / (masses[k] + masses[l])) ** 2 / (2 * total)
                    for products in (spectra, courses):
                        loss *= products[k, k] - 2 * products[k, l] + products[l, l]
                    if loss < least:
                        least, first, second = loss, k, l
        if first == second:
            break
        share = masses[second] / (masses[first] + masses[second])
        masses[first] += masses[second]
        for products in (spectra, courses):
            for k in range(count):
                products[first, k] += share * (products[second, k] - products[first, k])
            for k in range(count):
                products[k, first] += share * (products[k, second] - products[k, first])
        for k in range(count):
            if owners[k] == second:
                owners[k] = first
    return owners
