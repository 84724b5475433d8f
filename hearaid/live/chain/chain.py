"""The audio path of live listening, from the microphones to the ears, one block at a time."""

import copy
import math
from dataclasses import dataclass

import numpy as np

from hearaid.array.layout import Layout
from hearaid.arrays import RATE, Array, Audio
from hearaid.audio.source import MAX_CHANNELS, MAX_RATE, MIN_RATE
from hearaid.dsp.kernels import kernel
from hearaid.dsp.streaming import LONGEST_BLOCK, LOUDEST, Delay, Resampler
from hearaid.dsp.strength import ONE_MICROPHONE, room_gain
from hearaid.errors import InputError
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.levels import Levels
from hearaid.live.chain.direct import Direct, Published
from hearaid.live.chain.mixer import Mixer
from hearaid.live.chain.model_gain import ModelGain
from hearaid.live.chain.output import Output
from hearaid.live.chain.postfilter import PostFilter
from hearaid.live.chain.remote import NOTICE, PhoneFeed, RemoteMicrophone
from hearaid.live.chain.snapshot import CORE_DELAY, FILTER_DELAY, Passage, Snapshot
from hearaid.live.chain.spatial import SpatialFilter
from hearaid.settings.schema import Settings

RESAMPLING = 0.0005
"""The delay of each of the two changes of rate, in seconds."""
_HANDOVER = 3 * 512


@dataclass(frozen=True)
class Controls:
    volume_db: float = 0.0
    strength: float = 0.75
    bypass: bool = False
    """Hear the microphones without enhancement. The fitting still applies."""
    mute: bool = False

    @property
    def floor(self) -> float:
        return 1.0 if self.bypass else room_gain(self.strength)


class Chain:
    """`process` is for the audio thread. Any other thread may set `controls` and call `offer` and `refit`: each of
    those replaces one complete object, which the next block takes up, so nothing ever waits.
    """

    def __init__(
        self,
        rate: int,
        layout: Layout,
        settings: Settings,
        audiogram: Audiogram | None = None,
        levels: Levels | None = None,
        *,
        latency: int = 128,
        fade_in: bool = True,
        phone: PhoneFeed | None = None,
        direct: Direct | None = None,
    ) -> None:
        """`latency` is a number of frames that surely pass between playing a sound and hearing it.

        With `phone`, the layout's last channels come from there and not in the blocks. `direct` takes the filters'
        place, and brings its own delay.
        """
        if not MIN_RATE <= rate <= MAX_RATE:
            raise InputError(f"Listening needs a sample rate from 8 to 192 kHz, not {rate} Hz.")
        if not 1 <= len(layout) <= MAX_CHANNELS:
            raise InputError(f"Listening needs from 1 to {MAX_CHANNELS} microphones, not {len(layout)}.")
        self.controls = Controls(strength=settings.strength)
        self._rate, self._layout, self._phone = rate, layout, phone
        self._wired = len(layout) - (phone.ring.shape[1] if phone else 0)
        # The feedback canceller can predict no further ahead than the latency.
        self._piece = min(LONGEST_BLOCK // 4, latency)
        self._microphones = np.zeros((self._piece, self._wired), np.float32)
        self._wide = np.zeros((self._piece, 2), np.float32)
        self._make_room(2 * LONGEST_BLOCK)
        self._offered = Snapshot.transparent(layout)
        # The first pass compiles the kernels. The second forgets it.
        for warm in (False, True):
            self.direct = direct if warm else None
            self._start()
            self._output = Output(rate, layout.keep(range(self._wired)), latency, self._ahead, fade_in)
            self.refit(settings, audiogram, levels)
            if not warm:
                self.process(np.zeros((16, self._wired), np.float32))
                self._model_gain.rehearse()
        self.delay = self._ahead + self._output.delay
        """The algorithmic delay in frames, including any wait for a remote phone."""
        self.heard: Audio = self._heard[:0]
        """The last block's microphones at 16 kHz, for the learner."""
        self.enhanced: Audio = self._enhanced[:0]
        """The last block's enhanced sound at 16 kHz, before the fitting. It lags `heard` by `lag` samples."""

    def _start(self) -> None:
        rate, ears = self._rate, self._layout.ears
        self._playing = self._offered
        self._signs = np.ones(len(self._layout), np.float32)
        self._remote = RemoteMicrophone(self._phone, self._wired) if self._phone else None
        self._filter = SpatialFilter(self._playing.taps)
        self._post_filter = PostFilter(len(self._layout))
        self._model_gain, self._handover = ModelGain(len(self._layout)), _HANDOVER
        self._mixer = Mixer(self.controls.floor)
        core_delay = self.direct.delay if self.direct else CORE_DELAY
        first = min(FILTER_DELAY, core_delay)
        self._to_filter, self._to_gain = Delay(first, ears), Delay(core_delay - first, [0, 1])
        self._ahead = self.lag = core_delay + (self._phone.delay if self._phone else 0)
        self._resamplers = None
        if rate != RATE:
            core = self._ahead / RATE
            self._ahead = math.floor((core + 2 * RESAMPLING) * rate + 1e-6)
            # The way up takes what is left of a whole number of frames.
            up = Resampler(RATE, rate, 3, self._ahead / rate - core - RESAMPLING)
            self._resamplers = Resampler(rate, RATE, self._wired, RESAMPLING), up
        self._to_ears = Delay(self._ahead, ears)

    def _make_room(self, frames: int) -> None:
        samples = frames * RATE // self._rate + 2
        self._out = np.zeros((frames, 2), np.float32)
        self._heard, self._enhanced = np.zeros((samples, self._wired), np.float32), np.zeros((samples, 2), np.float32)

    @property
    def howling(self) -> bool:
        return self._output.howl.howling

    @property
    def warning(self) -> bool:
        """Whether a warning or a call is being let through."""
        return self._mixer.warning

    def offer(self, snapshot: Snapshot | Passage, *, shared: bool = True) -> bool:
        """Fade to a new filter, or to a copy if it is `shared`. Nonsense is refused, and the last good one plays on."""
        if isinstance(snapshot, Passage):
            if (valid := snapshot.valid()) and isinstance(self.direct, Published):
                self.direct.offer(snapshot)
            return valid
        valid = isinstance(snapshot, Snapshot) and snapshot.valid(len(self._layout))
        if valid:
            self._offered = copy.deepcopy(snapshot) if shared else snapshot
        return valid

    def start_at(self, sample: int) -> None:
        """Before its first block, take over from a chain that has heard so many samples at 16 kHz."""
        if self._remote:
            self._remote.sample += sample
        if isinstance(self.direct, Published):
            self.direct.sample = sample - (self._phone.delay if self._phone else 0)

    def fade_in(self) -> None:
        """Call it before unmuting, to start as quietly as at first."""
        self._output.restart = True

    def refit(self, settings: Settings, audiogram: Audiogram | None, levels: Levels | None) -> None:
        """Fade to another fitting. It takes some milliseconds to build, so keep it out of the audio thread."""
        self._output.refit(settings, audiogram, levels or Levels())

    def process(self, block: Audio) -> Audio:
        """The sound for both ears. Like `heard` and `enhanced`, it is overwritten by the next call."""
        if block.ndim != 2 or block.shape[1] != self._wired:
            raise InputError(f"The layout has {self._wired} microphones, but the sound has the shape {block.shape}.")
        if len(block) > len(self._out):
            self._make_room(len(block))
        controls, samples = self.controls, 0
        for start in range(0, len(block), self._piece):
            stop = min(start + self._piece, len(block))
            microphones = self._microphones[: stop - start]
            microphones[:] = block[start:stop]
            _mend(microphones)
            self._output.begin(microphones)
            heard = self._resamplers[0].process(microphones) if self._resamplers else microphones
            enhanced, parts = self._enhance(heard, controls)
            self._heard[samples : samples + len(heard)] = heard
            self._enhanced[samples : samples + len(heard)] = enhanced
            samples += len(heard)
            front = self._to_ears.process(microphones)
            if self._playing.reversed:
                front *= self._signs[self._to_ears.channels]
            if self._resamplers:
                enhanced = self._wide[: len(front)]
                _widen(self._resamplers[1].process(parts, len(front)), front, enhanced)
            volume_db = -math.inf if controls.mute else controls.volume_db
            self._output.finish(enhanced, front, volume_db, self._mixer.tonal, self._out[start:stop])
        self.heard, self.enhanced = self._heard[:samples], self._enhanced[:samples]
        return self._out[: len(block)]

    def _enhance(self, heard: Audio, controls: Controls) -> tuple[Audio, Audio]:
        snapshot = self._offered
        fade = snapshot.fade
        if self._remote:
            heard, whole = self._remote.process(heard)
            if not whole:
                snapshot, fade = snapshot.without_phone or snapshot, NOTICE
        if snapshot is not self._playing:
            self._filter.fade_to(snapshot.taps, fade)
            if (snapshot.ears, snapshot.reversed) != (self._playing.ears, self._playing.reversed):
                ears = snapshot.ears or self._layout.ears
                self._to_filter.channels[:], self._to_ears.channels[:] = ears, np.minimum(ears, self._wired - 1)
                self._signs[:] = [-1 if channel in snapshot.reversed else 1 for channel in range(len(self._signs))]
            self._playing = snapshot
        if snapshot.reversed:
            heard = heard * self._signs
        front = self._to_filter.process(heard)
        late = self._to_gain.process(front)
        enhanced = self.direct.process(heard, late) if self.direct else self._filtered(heard, front, snapshot)
        floor = controls.floor
        if snapshot.analysis and len(self._layout) == 1:
            floor = max(floor, room_gain(ONE_MICROPHONE * controls.strength))
        return self._mixer.process(enhanced, late, floor, snapshot.wearer)

    def _filtered(self, heard: Audio, front: Audio, snapshot: Snapshot) -> Audio:
        """Only one of the two gains runs, except while it takes over from the other."""
        beam, ears = self._filter.process(heard), self._to_filter.channels
        before, step = self._handover, -1 if snapshot.model else 1
        self._handover = min(max(before + step * len(heard), 0), _HANDOVER)
        if before == self._handover == 0:
            return self._model_gain.process(heard, beam, ears, snapshot.model)
        filtered = self._post_filter.process(heard, beam, front, ears, snapshot.analysis)
        if before == self._handover == _HANDOVER:
            return filtered
        # The one that starts has not heard the last sound, so the fade keeps to the middle third.
        places = before + step * np.arange(len(heard), dtype=np.float32)
        share: Array = np.clip(3 * places / _HANDOVER - 1, 0, 1)[:, None]
        return share * filtered + (1 - share) * self._model_gain.process(heard, beam, ears, snapshot.model)


@kernel
def _mend(block: Audio) -> None:
    for frame in range(len(block)):
        for channel in range(block.shape[1]):
            if not 1e-15 < abs(block[frame, channel]) <= LOUDEST:
                block[frame, channel] = 0


@kernel
def _widen(parts: Array, front: Audio, ears: Audio) -> None:
    """The microphones at the gain of the top octave, which carries the band above 8 kHz, plus the difference below."""
    for frame in range(len(front)):
        for ear in range(2):
            ears[frame, ear] = parts[frame, ear] + parts[frame, 2] * front[frame, ear]
