"""Methods that draw on another. They are put together here, so that no method imports another."""

from functools import partial

from hearaid.arrays import Array, Spectra
from hearaid.methods.auto.method import AutoMethod
from hearaid.methods.base import Setup


def auto(setup: Setup) -> AutoMethod:
    return AutoMethod(setup, partial(unphased, setup))


def unphased(setup: Setup, spectra: Spectra, lead: int) -> Array:
    # Late, since loading Numba takes longer than `auto` does.
    from hearaid.methods.rntf.evidence import rntf_evidence

    return rntf_evidence(spectra, lead, setup.layout.ears, setup.settings)
