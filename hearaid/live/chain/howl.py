"""Detects howling and stops it.

No spectrum tells a howl from an alarm or a flute, but only a howl depends on what we play. So when the sound is
suspicious, the output is held at two levels in turn, 6 dB apart. If the microphones follow, it is feedback. If they
do not, the test ends after its first dip.
"""

import numpy as np

from hearaid.arrays import Array, Audio
from hearaid.dsp.kernels import kernel
from hearaid.dsp.lanes import inner

_TICK = 0.004
_LOUD = 0.3
"""Any sound is suspicious while its RMS is this share of the ceiling."""
_LOUD_TICKS = 8
_TONE_TICKS = 18
_LEAST_LOOP = 0.028
_MEASURED_TICKS = 4
"""Each stage of the test first lets the sound go round the loop, and is then measured."""
_STAGES = 4
_DIP = 0.5
_OVERDRIVE = 1.4
_AUDIBLE = 0.01
"""A tone is suspicious from this share of the ceiling up."""
_MARGIN = 0.4
"""After a howl, the gain is this share of the gain that just kept it going."""
_FIRST_REST, _LONGEST_REST = int(0.06 / _TICK), int(2 / _TICK)
_HOLD_TICKS = int(10 / _TICK)
_RECOVERY = 10 ** (0.5 * _TICK / 20)
_LEAST_GAIN = 1e-4

_STATE = np.dtype(
    [
        (name, np.int64)
        for name in ("stage", "sample", "loud", "tone", "probe", "rest", "next_rest", "hold", "overdriven")
    ]
    + [(name, np.float64) for name in ("gain", "allowed", "square", "held", "power", "last", "level", "tested")]
    + [("heard", np.float64, _STAGES), ("needed", np.float64, _STAGES)],
    align=True,
)


class HowlGuard:
    def __init__(self, rate: int, loop: float) -> None:
        """`loop` is the most seconds that sound may take to come round again."""
        self._rate = rate
        self._state = np.zeros(1, _STATE)
        self._state["gain"] = self._state["allowed"] = 1
        self._state["probe"] = -1
        self._state["stage"] = round(max(loop, _LEAST_LOOP) / _TICK) + _MEASURED_TICKS

    @property
    def howling(self) -> bool:
        """Whether the gain is being held down."""
        return bool(self._state["allowed"][0] < 0.9)

    def process(self, ears: Audio, microphones: Audio, ceiling: float, tonal: bool) -> None:
        """Scale `ears` in place. `tonal` says that one steady tone fills the microphones."""
        _guard(ears, microphones, ceiling, tonal, self._rate, self._state)


@kernel
def _guard(ears: Audio, microphones: Audio, ceiling: float, tonal: bool, rate: int, states: Array) -> None:
    state = states[0]
    tick, follow, glide = round(_TICK * rate), 1 / (0.0025 * rate), 1 / (0.001 * rate)
    release = 1 / (0.15 * rate)
    for frame in range(len(ears)):
        square = (ears[frame, 0] ** 2 + ears[frame, 1] ** 2) / 2
        state.square += ((square if square < np.inf else 0.0) + 1e-30 - state.square) * follow
        state.power += microphones[frame, 0] ** 2 + microphones[frame, 1] ** 2
        if state.probe >= 0:
            state.held += (state.level * (_DIP if state.probe // state.stage % 2 else 1.0) - state.held) * glide
            # A howl that was barely growing needs more than the usual gain to come back within one stage.
            most = state.allowed * (2.0 if state.probe >= 2 * state.stage else 1.0)
            state.gain = min(state.held / np.sqrt(state.square), most, state.gain * (1 + glide) + 1e-9)
        else:
            state.gain += (state.allowed - state.gain) * (release if state.overdriven else glide)
            # The limiter lets go slowly, so if it were driven deep it would spoil the test's levels.
            most = _OVERDRIVE * ceiling / (max(abs(ears[frame, 0]), abs(ears[frame, 1])) + 1e-30)
            state.overdriven = most < state.gain or (state.overdriven and state.gain < 0.999 * state.allowed)
            state.gain = min(state.gain, most)
        ears[frame, 0] *= state.gain
        ears[frame, 1] *= state.gain
        state.sample += 1
        if state.sample == tick:
            if state.probe >= 0:
                _test(state)
            else:
                _wait(state, ceiling, tonal)
            state.sample, state.power = 0, 0.0


@inner
def _wait(state: np.record, ceiling: float, tonal: bool) -> None:
    played = np.sqrt(state.square) * state.gain
    state.loud = min(state.loud + 1, _LOUD_TICKS) if played > _LOUD * ceiling else max(state.loud - 2, 0)
    state.tone = state.tone + 1 if tonal and played > max(_AUDIBLE * ceiling, 0.8 * state.last) else 0
    state.last = max(played, state.last) if state.tone else played
    state.hold -= 1
    state.rest -= 1
    if state.hold < 0:
        state.allowed = min(1.0, state.allowed * _RECOVERY)
    if state.rest < -_LONGEST_REST:
        state.next_rest = _FIRST_REST
    suspicious = state.loud >= _LOUD_TICKS or state.tone >= _TONE_TICKS
    if suspicious and (state.rest <= 0 or state.power > 4 * state.tested):
        state.probe, state.level, state.held = 0, min(played, 0.4 * ceiling), played
        state.heard[:] = 1e-30
        state.needed[:] = 0


@inner
def _test(state: np.record) -> None:
    stage, tick = divmod(state.probe, state.stage)
    state.probe += 1
    if tick >= state.stage - _MEASURED_TICKS:
        state.heard[stage] += state.power / _MEASURED_TICKS
        state.needed[stage] += state.gain / _MEASURED_TICKS
    if tick < state.stage - 1 or stage == 0:
        return
    step = state.heard[stage] / state.heard[stage - 1]
    if not 0.1 < (step if stage % 2 else 1 / step) < 0.6:
        state.probe, state.tested = -1, max(state.heard[: stage + 1])
        state.rest = max(state.next_rest, _FIRST_REST)
        state.next_rest = min(2 * state.rest, _LONGEST_REST)
    elif stage == _STAGES - 1:
        state.allowed = max(_MARGIN * min(min(state.needed), state.allowed), _LEAST_GAIN)
        state.probe, state.hold, state.rest, state.next_rest = -1, _HOLD_TICKS, 0, _FIRST_REST
