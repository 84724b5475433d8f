"""Keeping a phone's late sound on the ears' clock, as its delay and drift change.

Times of arrival place it to some tens of milliseconds, and the sound itself to a small part of a sample. A lag is in
samples at 16 kHz: the ears' sample n was made at the phone's n + lag.
"""

from collections import deque

import numpy as np
from numba import njit

from hearaid.array.delay import MAX_DRIFT, Match, Signature, find_drift, find_lag
from hearaid.array.warp import Clock
from hearaid.arrays import RATE, Array, Audio
from hearaid.live.runtime.link import LateReport
from hearaid.live.runtime.shared import Ring

_SEARCH, _MATCH, _EVERY = 3 * RATE, 2 * RATE, RATE
_EARLIEST, _LATEST = RATE // 4, RATE
"""How long before and after the ears' sound the phone's may arrive at its quickest."""
_GLIDE = RATE // 2
_STRAGGLERS = RATE // 2
"""For how long a gap is tried again, since packets can overtake each other."""
_SAME_PLACE = 64
_ZEROS, _STEPS = 16, 512
_SPAN = np.arange(_ZEROS * _STEPS + 2) / _STEPS
_SINC = (np.sinc(_SPAN) * np.i0(7 * np.sqrt(np.maximum(1 - (_SPAN / _ZEROS) ** 2, 0))) / np.i0(7)).astype(np.float32)
_WANDER = np.diag([0.02**2, 0.5e-6**2])
"""The variances that lag and drift gain in a second."""


class Follower:
    """`render` is quick, and is called every few milliseconds. `track` is slow, and may have a thread of its own."""

    def __init__(self, heard: Ring, ears: list[int], arrived: Ring, rate: int, aligned: Ring) -> None:
        self._heard, self._ears, self._arrived, self._aligned = heard, ears, arrived, aligned
        self._ratio = rate / RATE
        self._reach = _ZEROS * max(1 / self._ratio, 1) + 2
        self._arrivals: deque[tuple[int, float]] = deque([(0, 0.0)], maxlen=400)
        """When sound came, and how far the phone's count was then ahead of the ears'."""
        self._frames = self._due = self._misses = 0
        self._signature: Signature | None = None
        self._estimate: Clock | None = None
        self._error_covariance = np.eye(2)
        self._clock: Clock | None = None
        """What is played: the estimate, but reached without a jump."""

    @property
    def report(self) -> LateReport:
        arrivals, now, estimate = tuple(self._arrivals), self._heard.count, self._estimate
        if not self._frames or now - arrivals[-1][0] > RATE:
            return LateReport("waiting")
        if estimate is None or self._misses > 3:
            return LateReport("searching")
        late = float(estimate.lag(now)) - float(np.median([ahead for _, ahead in arrivals[-50:]]))
        return LateReport("aligned", 1000 * late / RATE, 1e6 * estimate.drift)

    def anchor(self, ears: Audio, phone: Audio) -> None:
        """Keep to the phases of a calibration. It may be from before this stream began."""
        whole = np.asarray(np.isfinite(phone).all(axis=1))
        if whole.sum() >= RATE // 2:
            self._signature = Signature(ears[:, self._ears] * whole[:, None], np.nan_to_num(phone))

    def render(self) -> None:
        now, frames, aligned, clock = self._heard.count, self._arrived.count, self._aligned, self._clock
        if frames != self._frames and now:
            if not self._frames:
                self._arrivals.clear()
            self._arrivals.append((now, frames / self._ratio - now))
            self._frames = frames
        if clock is None:
            return
        stop = min(int(frames / self._ratio - clock.lag(now) - self._reach), now + RATE)
        # On first finding the phone, the sound that it was found by is of use too.
        aligned.skip_to(max(stop - 2 * _SEARCH, now - 4 * _SEARCH))
        start = max(aligned.count - _STRAGGLERS, 0)
        gaps = start + np.flatnonzero(np.isnan(aligned.data[np.arange(start, aligned.count) % aligned.frames, 0]))
        if len(gaps):
            aligned.data[gaps % aligned.frames] = self._read(clock, gaps)
        if stop > aligned.count:
            aligned.write(self._read(clock, np.arange(aligned.count, stop)))

    def track(self) -> None:
        now = self._heard.count
        recent = [ahead for time, ahead in tuple(self._arrivals) if now - time < RATE]
        if now < self._due or not self._frames or not recent:
            return
        self._due = now + _EVERY
        if self._estimate is None or not self._follow(self._estimate, now):
            self._misses += 1
            if self._estimate is None or self._misses > 1:
                self._search(round(max(recent)), now)

    def _follow(self, estimate: Clock, now: int) -> bool:
        """One step of a Kalman filter on lag and drift."""
        stop = min(now, int(self._arrived.count / self._ratio - estimate.lag(now)))
        centre = stop - _MATCH / 2
        if centre <= estimate.times[0]:
            # Nothing new has come by this clock, so the clock may be wrong.
            return False
        if not (match := self._match(estimate, stop - _MATCH, stop)):
            return False
        motion = np.array([[1, centre - estimate.times[0]], [0, 1]])
        covariance = motion @ self._error_covariance @ motion.T + _WANDER * motion[0, 1] / RATE
        # Stretches overlap, so each is worth less than its own error says.
        noise = 2 * match.error**2 + 0.02**2
        if match.lag**2 > 25 * (covariance[0, 0] + noise):
            # Dropped samples or a phone that was moved: a step, and no sign of drift.
            covariance[0, 0] += 100 * match.lag**2
            covariance[1, 1] += 5e-6**2
        gain = covariance[0] / (covariance[0, 0] + noise)
        self._error_covariance = covariance - np.outer(gain, covariance[0])
        drift = float(np.clip(estimate.drift + gain[1] * match.lag, -MAX_DRIFT, MAX_DRIFT))
        self._adopt(Clock((centre,), (float(estimate.lag(centre) + gain[0] * match.lag),), drift))
        return True

    def _search(self, ahead: int, now: int) -> None:
        start, lag = now - _SEARCH, ahead - _EARLIEST
        near = self._heard.read(start, now)[:, self._ears]
        far = self._read(Clock((0,), (lag,), 0), np.arange(start, now + _EARLIEST + _LATEST))
        if start < 0 or np.isfinite(far[:, 0]).sum() < 0.8 * _SEARCH or not near.any():
            self._due = now + _EVERY // 4
            return
        if (found := find_lag(near, np.nan_to_num(far))) is None:
            return
        centre, old = start + _SEARCH / 2, self._estimate
        if old and abs(old.lag(centre) - lag - found) < _SAME_PLACE:
            # The clock is right, and it is the room that has changed.
            estimate, self._signature = Clock((centre,), (float(old.lag(centre)),), old.drift), None
        else:
            estimate = Clock((centre,), (lag + found,), old.drift if old else 0)
        if old is None or self._signature is None:
            drift = estimate.drift + find_drift(*self._both(estimate, start, now)).rate
            estimate = Clock(estimate.times, estimate.lags, drift)
            self._error_covariance = np.diag([0.05**2, 15e-6**2])
        if match := self._match(estimate, start, now):
            estimate = estimate.shifted(lag=match.lag)
        else:
            self._signature = Signature(*self._both(estimate, start, now))
        self._adopt(estimate)

    def _adopt(self, estimate: Clock) -> None:
        old, here = self._clock, self._aligned.count
        self._estimate, self._misses = estimate, 0
        if old is None or abs(old.lag(here) - estimate.lag(here)) > 2 * _SAME_PLACE:
            self._clock = estimate
        else:
            times = (here - _STRAGGLERS, here, here + _GLIDE)
            lags = (float(old.lag(times[0])), float(old.lag(here)), float(estimate.lag(times[2])))
            self._clock = Clock(times, lags, estimate.drift)

    def _match(self, clock: Clock, start: int, stop: int) -> Match | None:
        return self._signature.match(*self._both(clock, start, stop)) if self._signature else None

    def _both(self, clock: Clock, start: int, stop: int) -> tuple[Audio, Audio]:
        """The ears and the phone by this clock, both silent where the phone is missing."""
        far = self._read(clock, np.arange(start, stop))
        return self._heard.read(start, stop)[:, self._ears] * np.isfinite(far[:, :1]), np.nan_to_num(far)

    def _read(self, clock: Clock, samples: Array) -> Audio:
        positions = (samples + clock.lag(samples)) * self._ratio
        return _interpolate(self._arrived.data, self._arrived.count, positions, min(1 / self._ratio, 1.0), _SINC)


@njit(cache=True, nogil=True)
def _interpolate(ring: Audio, count: int, positions: Array, bandwidth: float, sinc: Array) -> Audio:
    """The ring's sound between its frames, by a windowed sinc. It is NaN wherever a frame that it needs is missing."""
    out = np.zeros((len(positions), ring.shape[1]), np.float32)
    reach = _ZEROS / bandwidth
    for index, position in enumerate(positions):
        first, last = int(np.ceil(position - reach)), int(np.floor(position + reach))
        if first < max(count - len(ring), 0) or last >= count or np.isnan(ring[int(position) % len(ring), 0]):
            out[index] = np.nan
            continue
        row = first % len(ring)
        for frame in range(first, last + 1):
            place = abs(frame - position) * bandwidth * _STEPS
            step = int(place)
            weight = bandwidth * (sinc[step] + (place - step) * (sinc[step + 1] - sinc[step]))
            for channel in range(ring.shape[1]):
                out[index, channel] += weight * ring[row, channel]
            row = row + 1 if row + 1 < len(ring) else 0
    return out


def warm_up() -> None:
    _interpolate(np.zeros((1, 1), np.float32), 0, np.zeros(1), 1.0, _SINC)
