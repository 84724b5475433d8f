"""Bando et al. equation by equation, in double precision.

Axes: y (f, m, t), w (m, k, f), h (m, k, t), g (f, m, t) and s (f, 1, t). Each posterior is a (shape, rate) pair.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import digamma, gammaln, xlogy

from hearaid.methods.rntf.tiles import untiled


@dataclass
class Posterior:
    w: tuple
    h: tuple
    g: tuple | None
    s: tuple


def read(batch, settings):
    def double(pair):
        return tuple(np.array(part, float) for part in np.broadcast_arrays(*pair))

    g = None
    if hasattr(settings, "gains"):
        g = double([untiled(part, batch.bins, batch.frames) for part in batch.gains.posterior])
        g = tuple(part[:, :, :1] for part in g) if settings.gains == "frequency" else g
    return Posterior(double(batch.bases), double(batch.activations), g, double(batch.speech))


def mean(q):
    return np.ones((1, 1, 1)) if q is None else q[0] / q[1]


def log_mean(q):
    return np.zeros((1, 1, 1)) if q is None else digamma(q[0]) - np.log(q[1])


def weights(q):
    """The numerators of (38), (f, m, t, k), and of (39), (f, m, t)."""
    low_rank = np.einsum("mkf,mkt->fmtk", np.exp(log_mean(q.w)), np.exp(log_mean(q.h)))
    return low_rank, np.exp(log_mean(q.g) + log_mean(q.s))


def chain(q, settings, last):
    """The gains before each frame, and q(z) of (44) and (45)."""
    before = np.concatenate([last[None, :, None], mean(q.g)[:, :, :-1]], axis=2)
    return before, (np.full(before.shape, 2 * settings.chain_shape), settings.chain_shape * (mean(q.g) + before))


def step(y, q, w_prior, last, settings):
    low_rank, sparse = weights(q)
    total = low_rank.sum(3) + sparse
    phi, psi = low_rank / total[..., None], sparse / total  # (38), (39)
    a_s, a_h = settings.speech_shape, settings.activation_shape

    beta = a_s / mean(q.s)  # (37)
    s = (a_s + (y * psi).sum(1, keepdims=True), beta + mean(q.g).sum(1, keepdims=True))  # (36)
    h = (a_h + np.einsum("fmt,fmtk->mkt", y, phi), a_h * settings.bases + mean(q.w).sum(2, keepdims=True))  # (34)
    w = (w_prior[0] + np.einsum("fmt,fmtk->mkf", y, phi), w_prior[1] + mean(h).sum(2, keepdims=True))  # (33)
    q_new = Posterior(w, h, None, s)
    if q.g is None:
        return q_new

    shape = rate = settings.gain_shape
    if settings.gains == "expected-value":  # (42)
        rate = shape / last[None, :, None]
    elif settings.gains == "markov-chain":  # (43), and (44) of the next frame
        z = mean(chain(q, settings, last)[1])
        following = np.concatenate([z[:, :, 1:], np.zeros_like(z[:, :, :1])], axis=2)
        shape, rate = settings.chain_shape * (1 + (following > 0)), settings.chain_shape * (z + following)
    axes = {"frequency": (2,), "time-frequency": ()}.get(settings.gains, (0,))
    return replace(
        q_new, g=(shape + (y * psi).sum(axes, keepdims=True), rate + mean(s).sum(axes, keepdims=True))
    )  # (35)


def entropy(q):
    shape, rate = np.broadcast_arrays(*q)
    return (shape - np.log(rate) + gammaln(shape) + (1 - shape) * digamma(shape)).sum()


def expected_log_prior(q, shape, rate, log_rate=None):
    log_rate = np.log(rate) if log_rate is None else log_rate
    return (shape * log_rate - gammaln(shape) + (shape - 1) * log_mean(q) - rate * mean(q)).sum()


def bound(y, q, w_prior, last, settings):
    """(56) up to a constant, with φ, ψ, q(β) and q(z) at their best for `q`."""
    low_rank, sparse = weights(q)
    total = xlogy(y, low_rank.sum(3) + sparse).sum()
    total -= np.einsum("mkf,mkt->", mean(q.w), mean(q.h)) + (mean(q.g) * mean(q.s)).sum()
    a_s, a_h = settings.speech_shape, settings.activation_shape
    beta = (a_s, mean(q.s))
    total += expected_log_prior(q.w, *w_prior) + expected_log_prior(q.h, a_h, a_h * settings.bases)
    total += expected_log_prior(q.s, a_s, mean(beta), log_mean(beta)) - log_mean(beta).sum()  # (11), (12)
    total += entropy(q.w) + entropy(q.h) + entropy(q.s) + entropy(beta)
    if q.g is None:
        return total
    if settings.gains != "markov-chain":
        centre = last[None, :, None] if settings.gains == "expected-value" else 1
        return total + entropy(q.g) + expected_log_prior(q.g, settings.gain_shape, settings.gain_shape / centre)
    eta, (before, z) = settings.chain_shape, chain(q, settings, last)
    log_before = np.concatenate([np.log(last)[None, :, None], log_mean(q.g)[:, :, :-1]], axis=2)
    total += expected_log_prior(q.g, eta, eta * mean(z), np.log(eta) + log_mean(z))
    return total + expected_log_prior(z, eta, eta * before, np.log(eta) + log_before) + entropy(q.g) + entropy(z)
