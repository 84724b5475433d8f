"""Train the post-filter of live listening: `uv run --group training python -m training.postfilter`.

The loss is taken on the waveform that the causal filters really make, so the network and the bands' filters learn to
live with their short look-ahead.
"""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

import hearaid.live.chain.postfilter
from hearaid.arrays import RATE, Array
from hearaid.live.chain.bands import BINS, HOP, SIZE
from hearaid.live.chain.features import BANDS, EDGES, FEATURES, LOCAL
from hearaid.live.chain.postfilter import (
    CONTEXT,
    GAIN_TAPS,
    LEAST_GAIN,
    MOST_GAIN,
    NARROW,
    NEARBY,
    REACH,
    WHOLE,
    Weights,
    trained_weights,
)
from hearaid.live.chain.snapshot import GAIN_DELAY
from hearaid.storage import atomic
from training.postfilter_examples import Example, example
from training.run import Run

BATCH, HOPS = 16, 320
_SPAN = GAIN_TAPS + 2 * HOP
_HERTZ = np.arange(257) * RATE / 512
_THIRDS = torch.tensor(np.array([abs(np.log2((_HERTZ + 1e-3) / 150) * 3 - band) <= 0.5 for band in range(15)]) * 1.0)
_THIRDS = _THIRDS.float()
_OCTAVES = torch.tensor(np.digitize(_HERTZ, [90, 177, 354, 707, 1414, 2828, 5657]) == np.arange(1, 8)[:, None]).float()
_FRAME_HOPS = 3


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Linear(FEATURES, WHOLE)
        self.whole = nn.LSTM(WHOLE, WHOLE)
        self.context = nn.Linear(WHOLE, BANDS * CONTEXT)
        self.nearby = nn.Linear((2 * REACH + 1) * LOCAL, NEARBY)
        self.places = nn.Parameter(torch.zeros(BANDS * NEARBY))
        self.narrow = nn.LSTM(LOCAL + CONTEXT + NEARBY, NARROW)
        self.gains = nn.Linear(LOCAL + CONTEXT + NEARBY + NARROW, 2)
        self.dropout = nn.Dropout(0.15)
        with torch.no_grad():
            self.gains.weight[0, :3], self.gains.bias[:] = torch.tensor([1.0, 0, -0.6]), torch.tensor([-1.0, -2.5])
        self.change = nn.Parameter(torch.zeros(BANDS, BINS, 2))
        ideal = np.array([np.digitize(np.arange(BINS), EDGES) - 1 == band for band in range(BANDS)])
        taper = np.concatenate([np.hanning(2 * GAIN_DELAY + 3)[1 : GAIN_DELAY + 1], np.hanning(129)[64:]])
        self.start = nn.Buffer(torch.zeros(BANDS, GAIN_TAPS))
        self.start[:, : len(taper)] = torch.tensor(np.roll(np.fft.irfft(ideal), GAIN_DELAY, 1)[:, : len(taper)] * taper)
        # Each band's filter changes only near its own frequencies.
        distance = abs(np.arange(BINS) - (EDGES[:-1] + EDGES[1:] - 1)[:, None] / 2) / (np.diff(EDGES)[:, None] / 2 + 3)
        self.reach = torch.tensor(1 / (1 + distance**4), dtype=torch.float32)

    def basis(self) -> Tensor:
        """(BANDS, GAIN_TAPS). The changes add up to nothing, so that the filters still add up to a pure delay."""
        change = torch.view_as_complex(self.change) * self.reach
        change = change - change.sum(0) * self.reach / self.reach.sum(0)
        return self.start + 0.3 * torch.fft.irfft(change, SIZE)[:, :GAIN_TAPS]

    def forward(self, features: Tensor, state: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
        """From (hops, batch, FEATURES) to the gains (hops, batch, BANDS, 2), and the LSTMs' states."""
        hops, batch, _ = features.shape
        encoded = self.dropout(self.encoder(features).relu())
        whole, first = self.whole(encoded, tuple(state[:2]) or None)
        local = features[..., : LOCAL * BANDS].to(encoded.dtype)
        around = nn.functional.pad(local, (REACH * LOCAL,) * 2).unfold(2, self.nearby.in_features, LOCAL)
        nearby = (self.nearby(around.contiguous()).flatten(2) + self.places.to(encoded.dtype)).relu()
        parts = local, self.context(self.dropout(whole)), nearby
        given = torch.cat([each.reshape(hops, batch * BANDS, -1) for each in parts], 2)
        narrow, second = self.narrow(given, tuple(state[2:]) or None)
        shares = self.gains(torch.cat([given, narrow], 2)).float().sigmoid().view(hops, batch, BANDS, 2)
        gains = shares * torch.tensor([MOST_GAIN - LEAST_GAIN, 1]) + torch.tensor([LEAST_GAIN, 0])
        return gains, [each.detach() for each in (*first, *second)]

    def played(self, gains: Tensor, beam: Tensor, front: Tensor) -> Tensor:
        """The output from the fifth hop on, from the gains and the same hops' samples."""
        gains = gains[GAIN_TAPS // HOP - 1 : -2].permute(3, 1, 0, 2)
        bands = torch.view_as_real(torch.fft.rfft(self.basis(), _SPAN)).flatten(1)
        responses = torch.view_as_complex((gains @ bands).unflatten(3, (-1, 2))).unbind()
        kept, removed = (torch.fft.rfft(each.unfold(1, _SPAN, HOP)) for each in (beam, front - beam))
        # The gains found at the end of one hop fade in over the next, and out over the one after.
        made = torch.fft.irfft(responses[0] * kept + responses[1] * removed)[..., GAIN_TAPS:]
        rising = torch.arange(1, HOP + 1) / HOP
        coming, going = (made * torch.cat([rising, 1 - rising])).split(HOP, 2)
        return (coming[:, 1:] + going[:, :-1]).flatten(1)

    @torch.no_grad()
    def take(self, weights: Weights) -> None:
        """The reverse of `weights`."""
        encoder, whole, context, nearby, places, narrow, gains, basis = map(torch.tensor, weights)
        affine = (self.encoder, encoder), (self.context, context), (self.nearby, nearby), (self.gains, gains)
        for layer, matrix in affine:
            layer.weight[:], layer.bias[:] = matrix[:-1].T, matrix[-1]
        for lstm, matrix in ((self.whole, whole), (self.narrow, narrow)):
            given, last, bias, other = lstm.parameters()
            given[:], last[:] = matrix[:-1].T.split(lstm.input_size, 1)
            bias[:], other[:] = matrix[-1], 0
        self.places[:], self.start[:] = places.flatten(), basis.flip(1)

    @torch.no_grad()
    def weights(self) -> Weights:
        def affine(layer: nn.Linear) -> Array:
            return torch.vstack([layer.weight.T, layer.bias]).half().numpy()

        def gates(layer: nn.LSTM) -> Array:
            given, last, bias, other = layer.parameters()
            return torch.vstack([given.T, last.T, bias + other]).half().numpy()

        matrices = affine(self.encoder), gates(self.whole), affine(self.context), affine(self.nearby)
        places = self.places.view(BANDS, NEARBY).numpy()
        return Weights(*matrices, places, gates(self.narrow), affine(self.gains), self.basis().flip(1).numpy())


def _aligned(audio: Tensor) -> Tensor:
    """The part of `audio` that the network's output stands for."""
    return audio[:, GAIN_TAPS + HOP - GAIN_DELAY : -HOP - GAIN_DELAY]


def _spectra(audio: Tensor) -> Tensor:
    """(batch, frames, bins)."""
    return torch.fft.rfft(audio.unfold(1, 400, _FRAME_HOPS * HOP) * torch.hann_window(400), 512)


def _power(spectra: Tensor) -> Tensor:
    return (spectra * spectra.conj()).real


def _shapes(power: Tensor) -> Tensor:
    """Envelopes normalised over time and then over bands, as ESTOI does (Jensen and Taal 2016)."""
    segments = (power @ _THIRDS.T + 1e-6).sqrt().unfold(1, 32, 8)
    for axis in (3, 2):
        segments = nn.functional.normalize(segments - segments.mean(axis, keepdim=True), dim=axis, eps=1e-3)
    return segments


def _db(ratio: Tensor) -> Tensor:
    return 10 * torch.log10(ratio)


def losses(output: Tensor, front: Tensor, target: Tensor, wearer: Tensor) -> dict[str, Tensor]:
    """Gains in SDR and ESTOI; and how far the talker's level in each octave, and the wearer's, are out of place."""
    made, heard, clean = _spectra(output), _spectra(front), _spectra(target)
    own = wearer[:, GAIN_TAPS // HOP + 3 :: _FRAME_HOPS][:, : made.shape[1], None]
    clean = clean * (1 - own)
    got, had, wanted = _power(made), _power(heard), _power(clean)
    speech, mixture = wanted.sum(1) + 1e-6, (had * (1 - own)).sum(1)
    shared = (made * clean.conj()).sum(1)
    noise = (_power(heard - clean) * (1 - own)).sum((1, 2)) + 1e-3 * speech.sum(1) + 1
    # As in BSS Eval, a fixed filter is forgiven. Where nobody talks, the noise still counts.
    kept = (_power(shared) / speech).sum(1)
    error = ((got * (1 - own)).sum((1, 2)) - kept).clamp(min=0) + 0.012 * noise
    sdr = _db((kept + 0.02 * noise) / (speech.sum(1) + 0.02 * noise) * noise / error)
    octaves = speech @ _OCTAVES.T
    level = 2 * _db((shared.real.clamp(min=0) @ _OCTAVES.T + 0.03 * octaves) / (1.03 * octaves))
    audible = octaves / (octaves + 0.03 * mixture @ _OCTAVES.T + 1e-4 * speech.sum(1, keepdim=True))
    frames = wanted.sum(2)
    talking = (frames > 1e-3 * frames.amax(1, keepdim=True) + 0.1).float().unfold(1, 32, 8)
    estoi = ((_shapes(got * (1 - own)) - _shapes(had * (1 - own))) * _shapes(wanted)).sum(2)
    voice = _db(((got * own).sum((1, 2)) + 5) / ((had * own).sum((1, 2)) + 10))
    return {
        "sdr": sdr.mean(),
        "estoi": (estoi * talking).sum() / (talking.sum() + 1),
        "level": (audible * nn.functional.huber_loss(level, 0 * level - 0.7, reduction="none", delta=4)).mean(),
        "wearer": ((voice + 5).abs() - 3).relu().mean(),
    }


class Streams:
    """A batch that reads on through its examples, so that the LSTMs learn to run for longer than one step."""

    def __init__(self, run: Run[Example]) -> None:
        self._run, self.state = run, list[Tensor]()
        self._places: list[tuple[Example, int, int] | None] = [None] * BATCH

    def next(self) -> tuple[Tensor, Tensor, Tensor]:
        crops = []
        for row, place in enumerate(self._places):
            if place is None or place[2] + HOPS > len(place[0].wearer):
                place = self._run.draw(), int(self._run.rng.integers(2)), int(self._run.rng.integers(HOPS))
                if self._run.rng.random() < 0.5:
                    for each in self.state:
                        each.view(BATCH, -1)[row] = 0
            drawn, ear, start = place
            hops, samples = slice(start, start + HOPS), slice(start * HOP, (start + HOPS) * HOP)
            crops.append((drawn.features[hops], drawn.sounds[ear, :, samples], drawn.wearer[hops]))
            self._places[row] = drawn, ear, start + HOPS
        features, sounds, wearer = (torch.from_numpy(np.array(each)).float() for each in zip(*crops, strict=True))
        return features.transpose(0, 1).contiguous(), sounds, wearer


def main() -> None:
    run = Run(
        __doc__,
        Path(hearaid.live.chain.postfilter.__file__).with_suffix(".npz"),
        example,
        steps=6000,
        examples=1100,
        first=0.42,
    )
    network, streams = Network(), Streams(run)

    def step() -> tuple[Tensor, dict[str, Tensor]]:
        features, sounds, wearer = streams.next()
        beam, front, target = sounds.unbind(1)
        with run.precision():
            gains, streams.state = network(features, streams.state)
        parts = losses(network.played(gains, beam, front), _aligned(front), _aligned(target), wearer)
        # The level is held loosely at first, while the network learns what to keep.
        evenness = 0.1 if run.step < 2500 else 0.4
        return -parts["sdr"] - 40 * parts["estoi"] + evenness * parts["level"] + 0.4 * parts["wearer"], parts

    def export(path: Path) -> None:
        with atomic(path) as scratch:
            np.savez(scratch, **{name: each.copy() for name, each in network.weights()._asdict().items()})

    run.train(network, lambda: network.take(trained_weights()), step, export, peak_rate=4e-3)


if __name__ == "__main__":
    main()
