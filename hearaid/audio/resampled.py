"""A source at another sample rate."""

import math

from hearaid.arrays import Audio
from hearaid.audio.source import Source
from hearaid.dsp.resampling import resample

_REACH = 256
"""More than half the length of soxr's filter, in samples at the lower rate."""


def at_rate(source: Source, rate: int) -> Source:
    return source if source.rate == rate else _Resampled(source, rate)


class _Resampled(Source):
    def __init__(self, source: Source, rate: int) -> None:
        self._source = source
        self.rate, self.channels, self.samples = rate, source.channels, -(-source.samples * rate // source.rate)
        self._inherit(source)

    def _read(self, start: int, stop: int) -> Audio:
        # Spans begin where the two rates share a sample, so that they join exactly.
        common = math.gcd(self.rate, self._source.rate)
        up, down = self.rate // common, self._source.rate // common
        reach = _REACH * max(1, -(-up // down))
        first, last = (start - reach) // up, -(-(stop + reach) // up)
        audio = resample(self._source.read(first * down, last * down), self._source.rate, self.rate)
        return audio[start - first * up : stop - first * up]
