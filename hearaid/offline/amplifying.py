"""A recording through the fitting."""

from collections.abc import Iterator

from hearaid.arrays import Audio
from hearaid.audio.source import Scaled, Source
from hearaid.audio.spool import Spool
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.levels import Levels
from hearaid.settings.fitting import FittingSettings


def fitted(
    blocks: Iterator[Audio], rate: int, audiogram: Audiogram | None, settings: FittingSettings, levels: Levels
) -> Iterator[Audio]:
    if audiogram is None:
        return blocks
    from hearaid.fitting.fitter import Fitter

    return map(Fitter(rate, audiogram, settings, levels).process, blocks)


def amplified(
    sound: Source, audiogram: Audiogram | None, settings: FittingSettings, levels: Levels, gain: float
) -> Source:
    """Stereo sound through the fitting, and then times `gain`."""
    if audiogram is not None:
        sound = Spool(sound.rate, 2).extend(fitted(sound.blocks(), sound.rate, audiogram, settings, levels))
    return Scaled(sound, gain)
