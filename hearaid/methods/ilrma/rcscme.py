"""Rank-constrained spatial covariance matrix estimation (Une et al., section 2.3, after Kubo et al. 2019).

The EM steps are worked among the separated signals y = W x. There the talker's steering vector is a unit vector and
R′ of (16) is diagonal, so every product with R⁻¹ is a sum of scalars. With h the talker's output, σ² the power of
the others, b the unit vector along the talker's filter and g = W b / (W b)_h:

    zᴴ R⁻¹ z = |z_h|² / μ + Σ_n |z_n − g_n z_h|² / σ²_n,    μ = λ |(W b)_h|²

Axes are (bins, sources, frames), and (bins, frames) once the sources are summed.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hearaid.arrays import Array, adjoint, power
from hearaid.methods.ilrma.separation import TINY, Separation


@dataclass(frozen=True)
class Variances:
    """The parameters of (17) and the estimate that they give."""

    talker: Array
    """r_h, for a steering vector of unit length."""
    noise: Array
    """r_u."""
    missing: Array
    """λ, (bins, 1)."""
    speech: Array
    """The multichannel Wiener estimate of the talker, on the scale of the talker's output."""


def rcscme(separation: Separation, talker: int, shape: float, scale: float) -> Iterator[Variances]:
    """Yield the start and then each iteration's result, without end. `shape` and `scale` are α and β of (13)."""
    outputs, demixing, mixing = separation.outputs, separation.demixing, separation.mixing
    sources = outputs.shape[1]
    others = np.arange(sources) != talker
    powers = power(outputs)
    variance = powers.mean(axis=2) + TINY
    precision = others / variance

    unit = (
        power(mixing[:, :, talker]).sum(axis=1, keepdims=True) + TINY
    )  # |a|², which takes r_h to a unit steering vector
    overlap = demixing @ demixing[:, talker, :, None].conj()
    length = overlap[:, talker].real + TINY  # |w_h|²
    g = overlap[:, :, 0] / length
    κ = (power(g) * precision).sum(axis=1, keepdims=True)
    p = ((g.conj() * precision)[:, None] @ outputs)[:, 0]
    q = (precision[:, None] @ powers)[:, 0]
    y = outputs[:, talker]

    # λ starts from the least non-zero eigenvalue of R′ = C Cᴴ, which is the least of Cᴴ C.
    C = (mixing * np.sqrt(variance)[:, None])[:, :, others].astype(np.complex128)
    μ = np.maximum(np.linalg.eigvalsh(adjoint(C) @ C)[:, :1] * length, TINY).astype(np.float32)
    r_h = powers[:, talker] + TINY
    r_u = q / sources + TINY
    while True:
        sharpness = 1 / μ + κ  # aᴴ R⁻¹ a
        γ = r_h / (r_u + r_h * sharpness)
        s = γ * (y * sharpness - p)
        yield Variances(r_h * unit, r_u, μ / length, s)
        v, d = γ * r_u, y - s
        rest = v + power(d)
        r_h = (v + power(s) + scale / unit) / (shape + 2)
        μ = (rest / r_u).mean(axis=1, keepdims=True) + TINY
        r_u = np.maximum(rest * (1 / μ + κ) + q - 2 * (d.real * p.real + d.imag * p.imag), TINY) / sources
