"""Gives back what the enhancement took from a warning or a call.

It listens to the removed sound, the microphones less the enhanced sound, so the partners and the wearer open nothing.

An alarm, a horn or a siren is a set of spectral lines that last. They are found by track-before-detect: each bin counts
how long the best ridge that ends there has stood out from its neighbours (a Viterbi recursion over Page's CUSUM).
No syllable lasts long enough, and it does not matter when the sound began.

A call is a removed sound that holds, for longer than a knock, above both the room's level and its usual peaks.

A causal filter on the removed sound returns just the lines, or for a call the whole band.
"""

import numpy as np

from hearaid.arrays import RATE, Array, Audio
from hearaid.dsp.fft import bin_power, spectra
from hearaid.dsp.kernels import kernel
from hearaid.dsp.lanes import inner
from hearaid.dsp.streaming import LONGEST_BLOCK

_SIZE, _HOP, _TAPS = 512, 256, 256
_BINS, _HOPS = _SIZE // 2 + 1, RATE / _HOP
_WINDOW, _FLAT = np.hanning(_SIZE), np.ones(_SIZE)
_TAPER = np.hanning(2 * _TAPS + 1)[_TAPS:-1] * np.where(np.arange(_TAPS), 2, 1) / _SIZE
"""It keeps the causal half of a response. The real part of the spectrum, which is the coherent gain, stays."""
_LOWEST, _TOP_OF_VOICE = 11, 100
"""The bins of 350 Hz, below which are rumble and the hum of machines, and of 3 kHz."""
_FIRST_FORMANT = 23
"""Below this bin, of 700 Hz, voices hand a ridge from harmonic to harmonic. A move there counts as a gap."""
_AROUND, _STEEPEST, _WIDTH = 10, 4, 2
"""In bins: a line's neighbours, the most that it moves in a hop, and how far to each side it is returned."""
_PROMINENCE = 2.0
"""The natural logarithm of a line's power over its neighbours' geometric mean."""
_FAINTEST, _MOVING, _ALARMING = 0.002, 0.03, 0.25
"""Shares of the usual removed power: of a line, of one that is followed as it moves, and of all a warning's lines."""
_LASTING, _GAP = 22, 2.5
"""The hops that a line must last, and how many it loses for each in which it is missing."""
_HOLD_EARNED, _LONGEST_HOLD = 8, 2.5 * _HOPS
"""The hops of hold for each one of warning, and their most. That bridges the gaps between beeps, or a siren's sweep."""
_LOST = 0.2
"""A bin counts towards a call if its power gain is below this."""
_KNOCK, _CALL_HOLD = 7, 0.5 * _HOPS
_OVER_PEAKS, _OVER_ROOM = 1.6, 1.6
_RISE, _FALL = 10 ** (4 / 10 / _HOPS), 10 ** (-0.7 / 10 / _HOPS)
"""Of the usual peaks, from decibels a second. A stranger who talks on is thus soon usual."""
_MEMORY, _FADE = 4 * _HOPS, 4
_LINE_GAIN, _CALL_GAIN = 0.7, 0.7
_SILENCE = 1e-16

_STATE = np.dtype(
    [(name, np.int64) for name in ("newest", "hops")]
    + [(name, np.float64) for name in ("usual_heard", "usual_removed", "peaks", "call", "open")]
    + [(name, np.float64, _BINS) for name in ("power", "kept", "last_power", "ages", "last_ages", "holds")]
    + [
        ("logs", np.float64, _BINS + 1),
        ("lost", np.float64, _KNOCK),
        ("gains", np.float32, _SIZE),
        ("work", np.float32, (4, _SIZE)),
        ("spectra", np.float32, (2, 2, _BINS)),
        # The last hop's and the next one's, last tap first.
        ("taps", np.float32, (2, _TAPS)),
        ("heard", np.float32, (2, 2 * _SIZE)),
        ("removed", np.float32, (2, 2 * _SIZE)),
    ],
    align=True,
)


class WarningGuard:
    def __init__(self) -> None:
        self._state, self._out = np.zeros(1, _STATE), np.zeros((LONGEST_BLOCK, 2), np.float32)

    @property
    def open(self) -> bool:
        return bool(self._state["open"][0])

    def process(self, enhanced: Audio, microphones: Audio, wearer: float) -> Audio:
        """`microphones` are those at the two ears, in step with `enhanced`.

        `wearer` is the chance that the wearer talks. Their voice is no part of the room's level.
        """
        _guard(enhanced, microphones, wearer, self._state, self._out)
        return self._out[: len(enhanced)]


@kernel(fastmath=True)
def _guard(enhanced: Audio, microphones: Audio, wearer: float, states: Array, out: Audio) -> None:
    state = states[0]
    taps = state.taps
    for frame in range(len(enhanced)):
        at = state.newest
        # The post-filter and the mixer do their work at other samples, so that small blocks never pay for all.
        place = (at + 16) % _HOP + 1
        for ear in range(2):
            state.heard[ear, at] = state.heard[ear, at + _SIZE] = microphones[frame, ear]
            state.removed[ear, at] = state.removed[ear, at + _SIZE] = microphones[frame, ear] - enhanced[frame, ear]
            old = new = np.float32(0)
            if state.open:
                removed = state.removed[ear, at + 1 + _SIZE - _TAPS :]
                for tap in range(_TAPS):
                    old += taps[0, tap] * removed[tap]
                    new += taps[1, tap] * removed[tap]
            out[frame, ear] = enhanced[frame, ear] + old + (new - old) * place / _HOP
        state.newest = (at + 1) % _SIZE
        if place == _HOP:
            heard, lost = _measure(state)
            if heard > _SILENCE:
                state.hops += 1
                _find_lines(state)
                _find_call(heard, lost, wearer, state)
            _design(state)


@inner
def _measure(state: np.record) -> tuple[float, float]:
    """Put the removed and the kept spectrum in `state`. Return the whole power, and the part that is lost."""
    state.power[:], state.kept[:] = _SILENCE, 0
    whole = lost = 0.0
    heard, removed, start = state.spectra[0], state.spectra[1], state.newest
    for ear in range(2):
        spectra(state.heard[ear, start:], state.removed[ear, start:], _WINDOW, state.work, heard, removed)
        for index in range(_BINS):
            power = bin_power(heard, index)
            real, imag = heard[0, index] - removed[0, index], heard[1, index] - removed[1, index]
            kept = np.float64(real) ** 2 + np.float64(imag) ** 2
            state.power[index] += bin_power(removed, index)
            state.kept[index] += kept
            if index >= _LOWEST:
                whole += power
                lost += power * (index < _TOP_OF_VOICE and kept < _LOST * power)
    return whole, lost


@inner
def _find_lines(state: np.record) -> None:
    power, last_power, logs, ages, last_ages = state.power, state.last_power, state.logs, state.ages, state.last_ages
    state.usual_removed += (power[_LOWEST:].sum() - state.usual_removed) / min(state.hops, _MEMORY)
    usual = state.usual_removed
    for index in range(_BINS):
        logs[index + 1], last_ages[index] = logs[index] + np.log(power[index]), ages[index]
    lines, moving = 0.0, _MOVING * usual
    for index in range(_LOWEST, _BINS - _AROUND):
        floor = (logs[index + _AROUND + 1] - logs[index - _AROUND]) / (2 * _AROUND + 1)
        present = logs[index + 1] - logs[index] > floor + _PROMINENCE and power[index] > _FAINTEST * usual
        age, before = last_ages[index], last_power[index]
        if power[index] > moving:
            for near in range(index - _STEEPEST, index + _STEEPEST + 1):
                if last_power[near] > moving:
                    age = max(age, last_ages[near] - _GAP * (index < _FIRST_FORMANT))
                    before = max(before, last_power[near])
        ages[index] = min(age + 1, 1.25 * _LASTING) if present else max(age - _GAP, 0)
        # A knock that falls on a faint line does not make it a loud one.
        lines += min(power[index], 2 * before) * (
            present and ages[index] > _LASTING and state.kept[index] < power[index]
        )
    for index in range(_BINS):
        peak = ages[index] > _LASTING and power[index - 1] < power[index] > power[index + 1]
        if peak and lines > _ALARMING * usual:
            width = _WIDTH + _STEEPEST * (power[index] > moving)
            for near in range(index - width, index + width + 1):
                state.holds[near] = min(state.holds[near] + _HOLD_EARNED, _LONGEST_HOLD)
        last_power[index] = power[index]


@inner
def _find_call(heard: float, lost: float, wearer: float, state: np.record) -> None:
    state.lost[state.hops % _KNOCK] = lost
    # A knock dies away, and is counted for less by as much as it has since the oldest of these hops.
    held = min(state.lost) * min(lost / (state.lost[(state.hops + 1) % _KNOCK] + _SILENCE), 1)
    state.usual_heard += (1 - wearer) * (heard - state.usual_heard) / min(state.hops, _MEMORY)
    room = _OVER_ROOM * state.usual_heard
    if state.hops <= _HOPS:
        state.peaks = max(state.peaks, held)
        return
    if held > max(_OVER_PEAKS * state.peaks, room):
        state.call = _CALL_HOLD
    state.peaks = max(state.peaks * (_RISE if held > state.peaks or state.call > 0 else _FALL), room / _OVER_PEAKS)


@inner
def _design(state: np.record) -> None:
    """Each gain fades over the last hops of its hold."""
    taps, gains = state.taps, state.gains
    call = _CALL_GAIN * min(state.call / _FADE, 1)
    for index in range(_BINS):
        gains[index] = gains[-index] = max(_LINE_GAIN * min(state.holds[index] / _FADE, 1), call)
        state.holds[index] = max(state.holds[index] - 1, 0)
    state.call = max(state.call - 1, 0)
    for tap in range(_TAPS):
        taps[0, tap], taps[1, tap] = taps[1, tap], 0
    if gains.any():
        spectra(gains, gains, _FLAT, state.work, state.spectra[0], state.spectra[1])
        for tap in range(_TAPS):
            taps[1, _TAPS - 1 - tap] = state.spectra[0, 0, tap] * _TAPER[tap]
    state.open = taps.any()
