"""The methods of Une et al., from sound to sound."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice

import numpy as np

from hearaid.arrays import RATE, Array, Audio, Spectra, power
from hearaid.audio.stft import Stft
from hearaid.errors import InputError
from hearaid.methods.base import Estimate, Monitor, Setup
from hearaid.methods.covariance import transform
from hearaid.methods.une.analysis import Analysis
from hearaid.methods.une.ilrma import bs_ilrma, ilrma, ss_ilrma
from hearaid.methods.une.rcscme import rcscme
from hearaid.methods.une.separation import Separation
from hearaid.methods.une.sphering import Sphering, sphere
from hearaid.methods.une.talker import TalkerFinder

_SHOWN = 10
"""How many of ILRMA's iterations a monitor is shown."""


@dataclass(frozen=True)
class _Choice:
    separation: Separation
    """With the talker in the first output."""
    heard: int
    evidence: float = 0.0
    own: bool = False


class UneMethod:
    """`ilrma`, `ss-ilrma` or `bs-ilrma`, with or without `+rcscme`."""

    piece_seconds = 12.0

    def __init__(self, setup: Setup) -> None:
        self._settings, self._ears = setup.settings, setup.layout.ears
        self._name, _, second = setup.settings.method.partition("+")
        self._steps = setup.settings.rcscme.iterations if second else None
        first = setup.settings.ilrma
        if setup.noise is None and self._name != "ilrma":
            raise InputError(f"{setup.settings.method} needs a calibration: a recording of the noise alone.")
        if first.output > len(setup.layout):
            raise InputError(f"ilrma.output is {first.output}, but there are only {len(setup.layout)} outputs.")
        size = first.window_ms * RATE // 1000
        self._stft = Stft(size, size // first.overlap, first.window)
        # The noise model is refitted with every piece, so a longer calibration would cost more than the recording.
        longest = round(self.piece_seconds * RATE)
        self._noise = None if setup.noise is None else Analysis.of(setup.noise[-longest:], self._stft)
        # The shortest gap spoils the small differences between an ear's microphones. A phone's matter less.
        self._most_gaps = [0.02 * (microphone.side == "phone") for microphone in setup.layout.microphones]
        self._finder = TalkerFinder(setup.layout, setup.settings.direction)

    def process(self, mixture: Audio, monitor: Monitor, overlap: int = 0) -> Estimate:
        """The talker is carried from piece to piece by their place, so the overlap needs no care."""
        piece = Analysis.of(mixture, self._stft)
        sphering = None if piece is None else self._sphere(piece)
        if piece is None or sphering is None or sphering.components == 1:
            return Estimate(mixture[:, self._ears], {"why": "The microphones hold too little to separate."})
        noise = None
        if self._noise is not None:
            noise = self._noise.spectra * np.float32(np.clip(self._noise.level / piece.level, 1e-4, 1e4))

        def show(iteration: int, demixing: Array) -> None:
            if monitor.iteration:
                choice = self._choose(Separation.of(piece.spectra, sphering, demixing), noise)
                monitor.iteration(iteration, piece.sound(choice.separation.image(choice.heard, self._ears)))

        demixing = self._fit(piece, sphering, monitor.progress, show if monitor.iteration else None)
        choice = self._choose(Separation.of(piece.spectra, sphering, demixing), noise)
        separation, heard = choice.separation, choice.heard

        signal = None
        if self._steps is not None:
            steps = rcscme(separation, heard, self._settings.rcscme.alpha, self._settings.rcscme.beta)
            for step, variances in enumerate(islice(steps, self._steps + 1)):
                signal = variances.speech
                if monitor.iteration and step:
                    iteration = self._settings.ilrma.iterations + step
                    monitor.iteration(iteration, piece.sound(separation.image(heard, self._ears, signal)))
        estimate = Estimate(piece.sound(separation.image(heard, self._ears, signal)))
        if monitor.views:
            estimate.outputs = [piece.sound(separation.image(n, self._ears)) for n in range(sphering.components)]
        monitor.progress(1.0)

        self._remember(choice)
        estimate.report = {"output": heard + 1, "outputs": sphering.components}
        if choice.own:
            estimate.report["warnings"] = ["At times the only voice found seemed to be the wearer's own."]
        return estimate

    def _sphere(self, piece: Analysis) -> Sphering:
        """Without channels that drop out, since a gap looks like a loud source of its own."""
        steady = np.maximum(piece.gaps, 0 if self._noise is None else self._noise.gaps) <= self._most_gaps
        return sphere(piece.spectra, steady if steady.sum() > 1 and self._settings.array.check_health else None)

    def _fit(
        self,
        piece: Analysis,
        sphering: Sphering,
        progress: Callable[[float], None],
        show: Callable[[int, Array], None] | None,
    ) -> Array:
        """The demixing matrices for the sphered mixture."""
        first, random = self._settings.ilrma, np.random.default_rng(self._settings.seed)
        training = first.training_iterations if self._name == "ss-ilrma" else 0
        steps = training + first.iterations + 1
        mixture = transform(sphering.forward, piece.spectra)
        if self._name == "ilrma" or self._noise is None:
            models = ilrma(mixture, first.bases, random)
        else:
            # The noise model gets the components that the mixture's noise sources start from: all but the strongest.
            noise = transform(sphering.forward[:, :-1], self._noise.spectra)
            noise /= np.sqrt(power(noise).mean() + 1e-20)
            if training:
                trained = ilrma(noise, first.bases, random)
                for step in range(training):
                    model = next(trained)
                    progress((step + 1) / steps)
                models = ss_ilrma(mixture, model.bases, random)
            else:
                models = bs_ilrma(mixture, noise, first.bases, random)

        every = -(-first.iterations // _SHOWN)
        for iteration, model in enumerate(islice(models, first.iterations), 1):
            progress((training + iteration) / steps)
            if show and (iteration in (1, first.iterations) or iteration % every == 0):
                show(iteration, model.demixing)
        return model.demixing

    def _choose(self, separation: Separation, noise: Spectra | None) -> _Choice:
        first = self._settings.ilrma
        bins, sources, _ = separation.outputs.shape
        heard = min(max(first.output, 1), sources) - 1
        if first.talker == "unshared":
            return _Choice(separation.gathered(np.full(bins, sources - 1), sources - 1, 0), heard)
        voice, own = self._finder.find(separation, noise)
        outputs = voice.outputs if first.talker == "bins" else np.full(bins, voice.main)
        place = heard if self._finder.following else 0
        return _Choice(separation.gathered(outputs, voice.main, place), heard, voice.evidence, own)

    def _remember(self, choice: _Choice) -> None:
        # A source that the user picked may be no voice at all, so later pieces find it by its place alone.
        self._finder.following = picked = self._settings.ilrma.output > 1
        if picked or not choice.own:
            self._finder.remember(choice.separation.mixing[:, :, choice.heard], 1.0 if picked else choice.evidence)
