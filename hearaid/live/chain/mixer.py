"""Mixes the unprocessed microphones back in: for Strength and bypass, and so that warnings get through.

It also holds the enhanced sound to the microphones' own level, whatever the filter does.
"""

import numpy as np

from hearaid.arrays import RATE, Array, Audio
from hearaid.dsp.fft import bin_power, spectra
from hearaid.dsp.kernels import kernel
from hearaid.dsp.lanes import inner
from hearaid.dsp.streaming import LONGEST_BLOCK
from hearaid.live.chain.bands import BANDS, BINS, EDGES, HOP, SIZE, WINDOW
from hearaid.live.chain.postfilter import MOST_GAIN
from hearaid.live.chain.warnings import WarningGuard

_HOPS = RATE / HOP
_SMOOTHING = 1 / (0.024 * _HOPS)
_LASTING = 1 / (0.5 * _HOPS)
_MOST_BOOST, _MOST_LASTING_BOOST = MOST_GAIN**2, 2.0
"""In power, over the microphones. A syllable may have all of the post-filter's make-up gain."""
_TOP_OCTAVE = int(np.searchsorted(EDGES, SIZE // 4))
_LEAST_TOP_GAIN = 0.35
"""Nothing listens for warnings above 8 kHz, so that band is never turned down by as much as 10 dB."""
_SILENCE = 1e-20

_STATE = np.dtype(
    [
        ("newest", np.int64),
        ("peak", np.int64),
        ("tonal", np.int64),
        ("work", np.float32, (4, SIZE)),
        ("spectra", np.float32, (2, 2, BINS)),
        ("power", np.float64, BINS),
        ("heard", np.float64, (2, BANDS)),
        ("made", np.float64, (2, BANDS)),
        ("lasting_heard", np.float64),
        ("lasting_made", np.float64),
        # The cut in level, and the gain above 8 kHz.
        ("goals", np.float64, 2),
        ("values", np.float64, 2),
        ("floor", np.float64),
        ("microphones", np.float32, (2, 2 * SIZE)),
        ("enhanced", np.float32, (2, 2 * SIZE)),
    ],
    align=True,
)


class Mixer:
    def __init__(self, floor: float) -> None:
        self._state, self.guard = np.zeros(1, _STATE), WarningGuard()
        self._state["floor"] = floor
        self._state["goals"][0, 1] = self._state["values"][0, 1] = 1
        self._out = np.zeros((LONGEST_BLOCK, 2), np.float32)
        self.tonal = False
        """Whether one steady tone fills the microphones."""
        self._parts = np.zeros((LONGEST_BLOCK, 3), np.float32)

    @property
    def warning(self) -> bool:
        return self.guard.open

    def process(self, enhanced: Audio, microphones: Audio, floor: float, wearer: float = 0.0) -> tuple[Audio, Audio]:
        """Mix in at least `floor` of the microphones. `wearer` is for the warning guard.

        Return the mix, and the same in three columns for a device with a wider band: the third is the gain for the
        microphones at the device's own rate, and the first two are what must be added to them.
        """
        guarded = self.guard.process(enhanced, microphones, wearer)
        self.tonal = _mix(guarded, microphones, floor, self._state, self._out, self._parts)
        return self._out[: len(enhanced)], self._parts[: len(enhanced)]


@kernel(fastmath=True)
def _mix(enhanced: Audio, microphones: Audio, floor: float, states: Array, out: Audio, parts: Audio) -> bool:
    state = states[0]
    values = state.values
    for frame in range(len(enhanced)):
        state.floor += min(max(floor - state.floor, -1 / (0.04 * RATE)), 1 / (0.04 * RATE))
        for index in range(2):
            values[index] += (state.goals[index] + 1e-12 - values[index]) / (0.003 * RATE)
        share = state.floor
        top = share + (1 - share) * values[1]
        at = state.newest
        for ear in range(2):
            state.microphones[ear, at] = state.microphones[ear, at + SIZE] = microphones[frame, ear]
            state.enhanced[ear, at] = state.enhanced[ear, at + SIZE] = enhanced[frame, ear]
            out[frame, ear] = share * microphones[frame, ear] + (1 - share) * (1 - values[0]) * enhanced[frame, ear]
            parts[frame, ear] = out[frame, ear] - top * microphones[frame, ear]
        parts[frame, 2] = top
        state.newest = (at + 1) % SIZE
        # Half a hop after the post-filter, so that small blocks never pay for both.
        if at % HOP == HOP // 2:
            _measure(state)
            _follow_level(state)
            _find_tone(state)
    return state.tonal > 0


@inner
def _measure(state: np.record) -> None:
    heard, made = state.spectra[0], state.spectra[1]
    state.power[:] = 0
    for ear in range(2):
        start = state.newest
        spectra(state.microphones[ear, start:], state.enhanced[ear, start:], WINDOW, state.work, heard, made)
        for band in range(BANDS):
            before = after = _SILENCE
            for index in range(EDGES[band], EDGES[band + 1]):
                state.power[index] += bin_power(heard, index)
                before, after = before + bin_power(heard, index), after + bin_power(made, index)
            state.heard[ear, band] += _SMOOTHING * (before - state.heard[ear, band])
            state.made[ear, band] += _SMOOTHING * (after - state.made[ear, band])


@inner
def _follow_level(state: np.record) -> None:
    heard, made = state.heard.sum(), state.made.sum()
    held = min(made, _MOST_BOOST * heard)
    state.lasting_heard += _LASTING * (heard - state.lasting_heard)
    state.lasting_made += _LASTING * (held - state.lasting_made)
    state.goals[0] = 1 - np.sqrt(held / made * min(1.0, _MOST_LASTING_BOOST * state.lasting_heard / state.lasting_made))
    top = np.sqrt(state.made[:, _TOP_OCTAVE:].sum() / state.heard[:, _TOP_OCTAVE:].sum())
    state.goals[1] = min(max(top, _LEAST_TOP_GAIN), 1.0)


@inner
def _find_tone(state: np.record) -> None:
    peak = np.argmax(state.power)
    near = state.power[max(peak - 2, 0) : peak + 3].sum()
    state.tonal = peak > 3 and abs(peak - state.peak) <= 1 and near > 0.85 * state.power.sum()
    if not state.tonal:
        state.peak = peak
