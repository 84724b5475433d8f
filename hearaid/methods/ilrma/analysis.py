"""From sound at any level to the spectra that the models are fitted to, and back."""

from dataclasses import dataclass

import numpy as np

from hearaid.arrays import Array, Audio, Spectra
from hearaid.dsp.stft import Stft

_SILENCE = 1e-12
"""A frame with less than this share of the loudest one's power is digital silence."""


@dataclass(frozen=True)
class Analysis:
    """A sound's spectra at unit power, without the silent frames, which fit any model and teach nothing.

    The bin at half the sample rate is left out too. It holds nothing to hear, and the others fill whole vectors.
    """

    spectra: Spectra
    level: float
    sounding: Array
    """For each frame of the sound, whether `spectra` has it."""
    gaps: Array
    """For each channel, the share of those frames in which it alone is silent."""
    samples: int
    stft: Stft

    @classmethod
    def of(cls, audio: Audio, stft: Stft) -> "Analysis | None":
        peak = max(audio.max(initial=0), -audio.min(initial=0))
        if not peak:
            return None
        spectra = stft.forward(audio / peak)[:-1]
        parts = spectra.view(np.float32)
        energy = np.einsum("imj,imj->mj", parts, parts).reshape(audio.shape[1], -1, 2).sum(axis=2)
        live = energy > _SILENCE * energy.max()
        sounding = live.any(axis=0)
        gaps = (sounding & ~live)[:, 1:-1].sum(axis=1) / sounding.sum()
        if not sounding.all():
            spectra = spectra.compress(sounding, axis=2)
        rms = float(np.sqrt(energy.sum() / spectra.size))
        spectra *= np.float32(1 / rms)
        return cls(spectra, float(peak) * rms, sounding, gaps, len(audio), stft)

    def sound(self, image: Spectra) -> Audio:
        """The way back, for anything made from `spectra`."""
        whole = np.zeros((self.stft.bins, image.shape[1], len(self.sounding)), np.complex64)
        whole[:-1, :, slice(None) if self.sounding.all() else self.sounding] = image
        most = np.finfo(np.float32).max
        audio = self.stft.inverse(whole, self.samples).astype(np.float64) * self.level
        return audio.clip(-most, most).astype(np.float32)
