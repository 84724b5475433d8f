"""Playback of recordings: matched loudness, the fitting, the simulated loss, the volume, and last the limiter."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from hearaid.arrays import Audio
from hearaid.audio.choice import load_choice
from hearaid.audio.clips import Clip
from hearaid.audio.devices import devices_here, expect, find_device
from hearaid.audio.limiter import Limiter
from hearaid.audio.loudness import matching_gains
from hearaid.audio.playback import Deck, Speaker
from hearaid.audio.resampled import at_rate
from hearaid.audio.samples import cross_fade
from hearaid.audio.source import Channels, Source
from hearaid.errors import Cancelled
from hearaid.fitting.fitter import Fitter
from hearaid.fitting.levels import CAUTIOUS_GAIN_DB, FULL_SCALE_DB, Levels, device_levels
from hearaid.fitting.loss import HearingLoss
from hearaid.workbench.playlist import PlayerControls, PlayerStatus, Track

_COMFORTABLE_LUFS = -27.0
"""Leaves room for the peaks of speech under the ceiling of a device that is not calibrated."""
_IDLE_SECONDS = 10.0
Message = PlayerControls | Sequence[Track]


class _Ears:
    def __init__(self, rate: int, controls: PlayerControls, levels: Levels) -> None:
        self._fitter = Fitter(rate, controls.audiogram, controls.fitting, levels)
        self._loss = None
        if controls.simulate_loss:
            self._loss = HearingLoss(rate, controls.simulate_loss, levels.output_db or FULL_SCALE_DB)

    def process(self, block: Audio) -> Audio:
        block = self._fitter.process(block)
        return self._loss.process(block) if self._loss else block


class Audition:
    """Makes the blocks to play. It touches no device."""

    def __init__(self, rate: int, channels: int, levels: Callable[[], Levels], controls: PlayerControls) -> None:
        self._rate, self._channels, self._read_levels = rate, channels, levels
        self._levels, self.controls = levels(), controls
        self._deck = Deck(rate)
        self._deck.place = controls.cue[1]
        self._ears = self._fading = _Ears(rate, controls, self._levels)
        self._limiter = Limiter(rate, self._levels.ceiling, channels)
        self._tracks: Sequence[Track] = ()
        self._sources: dict[Clip | Source, Source] = {}
        self._volume = 0.0
        self._ended = False

    @property
    def sounding(self) -> bool:
        return self.controls.playing and not self._ended and self.controls.track < len(self._tracks)

    def status(self, ahead: float = 0.0) -> PlayerStatus:
        place = max(self._deck.place - ahead, min(self._deck.place, self.controls.cue[1]))
        return PlayerStatus(self.controls.cue[0], place, self._ended, self._levels.calibrated)

    def take(self, message: Message) -> None:
        if not isinstance(message, PlayerControls):
            self._tracks = message
            self._sources = {track.sound: self._sources.get(track.sound) or self._open(track) for track in message}
            return
        old, self.controls = self.controls, message
        if message.cue != old.cue:
            self._deck.place, self._ended = message.cue[1], False
        if any(
            getattr(old, key) != getattr(message, key)
            for key in ("fitting", "audiogram", "simulate_loss", "calibrations", "gear")
        ):
            self._levels = self._read_levels()
            self._limiter.ceiling = self._levels.ceiling
            self._ears = _Ears(self._rate, message, self._levels)

    def read(self, frames: int) -> Audio:
        controls = self.controls
        source = self._sources[self._tracks[controls.track].sound] if self.sounding else None
        dry = self._deck.read(frames, source, 1.0 if source is None else 10 ** (self._gain_db() / 20))
        if source is not None and self._deck.place >= source.seconds:
            self._deck.place, self._ended = 0.0, not controls.loop
        block = self._ears.process(dry)
        if self._fading is not self._ears:
            block, self._fading = cross_fade(self._fading.process(dry), block), self._ears
        # Only ever a cut, since more gain here would pass the fitting's cap.
        volume = 0.0 if controls.muted else 10 ** (min(controls.volume_db, 0) / 20)
        block, self._volume = cross_fade(block * self._volume, block * volume), volume
        return self._limiter.process(block if self._channels == 2 else block.mean(axis=1, keepdims=True))

    def _open(self, track: Track) -> Source:
        sound = track.sound
        stereo = sound.open() if isinstance(sound, Clip) else Channels(sound, [0, min(1, sound.channels - 1)])
        return at_rate(stereo, self._rate)

    def _gain_db(self) -> float:
        levels = [track.loudness for track in self._tracks if track.loudness is not None]
        if len(levels) < len(self._tracks):
            return 0.0
        # Where the true level matters, nothing is raised and the first sound leads.
        free = not (self.controls.audiogram or self.controls.simulate_loss or self._levels.calibrated)
        wanted, most = (_COMFORTABLE_LUFS, CAUTIOUS_GAIN_DB) if free else (levels[0], 0.0)
        return matching_gains(levels, wanted, most)[self.controls.track]


def warm_up(controls: PlayerControls) -> None:
    """Load or compile the kernels, without starting PortAudio."""
    Audition(48000, 2, Levels, controls).read(64)


def play(
    tracks: Sequence[Track],
    controls: PlayerControls,
    report: Callable[[PlayerStatus | None], None],
    inbox: Callable[[], list[Message]],
) -> None:
    """Play on the chosen output until it has been silent for a while. Run it in a process that is then ended."""
    warm_up(controls)
    # From here on nothing takes long, unless the audio server hangs.
    report(None)
    expect(output := load_choice().output)
    device = find_device(devices_here(), output, "output")
    speaker = Speaker(device)
    audition = Audition(
        speaker.rate, speaker.channels, lambda: device_levels(None, device.key, gear=controls.gear), controls
    )
    audition.take(tracks)
    speaker.start()
    idle = 0.0
    try:
        while idle < _IDLE_SECONDS:
            for message in inbox():
                controls = message if isinstance(message, PlayerControls) else controls
                audition.take(message)
            idle = 0.0 if audition.sounding else idle + speaker.frames / speaker.rate
            speaker.write(audition.read(speaker.frames))
            report(audition.status(speaker.ahead))
    except Cancelled:
        audition.take(replace(audition.controls, muted=True))
        speaker.write(audition.read(speaker.frames))
        speaker.drain()
    speaker.close()
