"""Functions and block processors as methods, and the checks on what comes from outside hearaid."""

import pkgutil
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from hearaid.arrays import RATE, Audio
from hearaid.errors import InputError, MethodError
from hearaid.methods.base import BlockProcessor, Estimate, Method, Monitor, Setup
from hearaid.methods.declaration import Declaration
from hearaid.methods.plugins import SHARED, blamed, further_parameters
from hearaid.settings.schema import Settings
from hearaid.settings.validation import validated

_PIECE_SECONDS = 300.0
"""Nearly every recording comes whole, and memory still has a bound."""
_BLOCK = 256
_TOO_LOUD = 4.0


def resolved(code: Callable[..., Any] | str | None) -> Any:
    return pkgutil.resolve_name(code) if isinstance(code, str) else code


def parameters_of(declaration: Declaration, settings: Settings) -> Any:
    """The method's own settings, checked, or None if it has none."""
    name, model = settings.method, declaration.parameters
    values = settings.plugins.get(name, {})
    if unknown := sorted(values.keys() - (model.model_fields if model else ())):
        raise InputError(f"The method {name} has no setting {unknown[0]}.")
    return validated(model, values, f"The settings of {name}") if model else None


def for_files(declaration: Declaration, setup: Setup) -> Method:
    setup = replace(setup, parameters=parameters_of(declaration, setup.settings))
    if declaration.function:
        return _Function(declaration.function, setup)
    return resolved(declaration.make)(setup) if declaration.make else _Blocks(declaration, setup)


class _Function:
    piece_seconds = _PIECE_SECONDS

    def __init__(self, function: Callable[..., Any], setup: Setup) -> None:
        offered = {key: getattr(setup.settings, key) for key in SHARED} | {"layout": setup.layout}
        wanted = {key: offered[key] for key in further_parameters(function) if key in offered}
        self._function, self._noise, self._keywords = function, setup.noise, wanted | dict(setup.parameters or ())

    def process(self, mixture: Audio, monitor: Monitor, overlap: int = 0) -> Estimate:
        return Estimate(self._function(mixture, self._noise, **self._keywords))


class _Blocks:
    """A block processor over a recording, with its delay taken out."""

    piece_seconds = _PIECE_SECONDS

    def __init__(self, declaration: Declaration, setup: Setup) -> None:
        self._declaration, self._setup = declaration, setup

    def process(self, mixture: Audio, monitor: Monitor, overlap: int = 0) -> Estimate:
        processor, blocks = CheckedProcessor(self._declaration, self._setup), []
        padded = np.pad(mixture, ((0, processor.delay), (0, 0)))
        for start in range(0, len(padded), _BLOCK):
            monitor.progress(start / len(padded))
            blocks.append(processor.process(padded[start : start + _BLOCK]))
        return Estimate(np.vstack(blocks)[processor.delay :])


def checked_sound(sound: Any, samples: int, name: str) -> Audio:
    """A copy of what a method returned, if that is finite stereo of the right length."""
    array = np.asarray(sound)
    if array.dtype.kind not in "fiu":
        found = "nothing" if sound is None else f"values of the type {array.dtype.name}"
        raise MethodError(f"The method {name} returned {found}, not an array of real numbers.")
    if array.shape != (samples, 2):
        raise MethodError(f"The method {name} returned the shape {array.shape}, not {(samples, 2)}: (samples, ears).")
    with np.errstate(over="ignore"):
        audio = np.array(array, np.float32, order="C")
    if not np.isfinite(audio).all():
        raise MethodError(f"The method {name} returned samples that are not finite.")
    return audio


def _apart(setup: Setup) -> Setup:
    """The method may write into what it is given."""
    return replace(setup, noise=None if setup.noise is None else setup.noise.copy())


class CheckedMethod:
    def __init__(self, declaration: Declaration, setup: Setup) -> None:
        self._name = setup.settings.method
        if needed := declaration.unmet(setup.layout):
            raise InputError(f"{self._name} needs {needed}, and too many of the recording's are broken.")
        with blamed(self._name):
            self._method = for_files(declaration, _apart(setup))
            self.piece_seconds = float(self._method.piece_seconds)

    def process(self, mixture: Audio, monitor: Monitor, overlap: int = 0) -> Estimate:
        with blamed(self._name):
            estimate = self._method.process(mixture.copy(), monitor, overlap)
            estimate.audio = checked_sound(estimate.audio, len(mixture), self._name)
            estimate.outputs = [checked_sound(output, len(mixture), self._name) for output in estimate.outputs]
            peak, warnings = float(np.abs(estimate.audio).max()), estimate.report.setdefault("warnings", [])
            if peak > _TOO_LOUD * np.abs(mixture).max():
                warnings.append(f"The method {self._name} was far louder than the microphones, and was turned down.")
            elif not peak:
                warnings.append(f"The method {self._name} returned silence.")
        return estimate


class CheckedProcessor:
    def __init__(self, declaration: Declaration, setup: Setup) -> None:
        self._name = setup.settings.method
        setup = replace(_apart(setup), parameters=parameters_of(declaration, setup.settings))
        with blamed(self._name):
            self._processor: BlockProcessor = resolved(declaration.block)(setup)
            delay = self._processor.delay
            if not (delay == int(delay) and 0 <= delay <= RATE):
                raise InputError(f"its delay must be a whole number of samples from 0 to {RATE}, not {delay}.")
        self.delay = int(delay)

    def process(self, block: Audio) -> Audio:
        with blamed(self._name):
            return checked_sound(self._processor.process(block.copy()), len(block), self._name)
