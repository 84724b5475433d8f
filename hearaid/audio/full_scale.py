"""Keeping a result within full scale by one gain, which leaves its fitting and its dynamics as they are."""

import math
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import numpy as np

from hearaid.arrays import Audio
from hearaid.audio.files import PathLike, open_audio
from hearaid.audio.source import Scaled, Source
from hearaid.audio.spool import Spool
from hearaid.audio.writing import check_output, encode, is_lossy
from hearaid.outputs import atomic_output

_HIGHEST_PEAK = 0.99
"""Where the peak of a result that is turned down comes to lie."""
_LOSSY_STEP = 0.97
"""An encoder's overshoot differs with the gain, so each new try leaves it some room."""


def safe_gain(blocks: Iterable[Audio]) -> float:
    """1, or less if the sound passes full scale."""
    peak = max((max(float(block.max()), -float(block.min())) for block in blocks), default=0.0)
    return 1.0 if peak <= 1 else _HIGHEST_PEAK / peak


def write_result(
    path: PathLike, blocks: Iterable[Audio], rate: int, samples: int, force: bool = False, pcm16: bool = False
) -> float:
    """Write stereo sound of about this length where the user asked for it, and return the gain that it needed."""
    path = Path(path)
    check_output(path, samples=2 * samples, force=force)
    with closing(Spool(rate, 2, path.absolute().parent)) as sound, atomic_output(path, force) as scratch:
        gain = safe_gain(sound.extend(blocks).blocks())
        encode(scratch, Scaled(sound, gain), path, pcm16)
        while is_lossy(path) and (further := safe_gain(open_audio(scratch).blocks())) < 1:
            gain *= further * _LOSSY_STEP
            encode(scratch, Scaled(sound, gain), path)
    return gain


def copy_result(path: PathLike, sound: Source, force: bool = False) -> float:
    return write_result(path, sound.blocks(), sound.rate, sound.samples, force)


def gathered(blocks: Iterable[Audio], samples: int) -> tuple[Audio, float]:
    """Stereo sound of exactly this length as one array, and the gain that it needed."""
    audio, start = np.empty((samples, 2), np.float32), 0
    for block in blocks:
        audio[start : start + len(block)] = block
        start += len(block)
    gain = safe_gain([audio])
    audio *= np.float32(gain)
    return audio, gain


def output_level(gain: float, full_scale_db: float) -> tuple[float, list[str]]:
    """The dB SPL that an RMS of 1.0 stands for after this gain, and the warning if that has changed."""
    down = 20 * math.log10(1 / gain)
    level = float(full_scale_db) + down
    said = (
        f"The sound would pass full scale, so all of it was turned down by {down:.1f} dB."
        f" An RMS of 1.0 now stands for {level:.1f} dB SPL."
    )
    return level, [said] if gain < 1 else []
