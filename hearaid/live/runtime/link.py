"""All that the processes of one live stream share. Each ring and slot has one writer."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from hearaid.array.kept_head import HeadPlace
from hearaid.arrays import RATE, Audio
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.levels import Levels
from hearaid.fitting.tones import Tone
from hearaid.live.chain.snapshot import Passage, Snapshot
from hearaid.live.runtime.plan import Plan
from hearaid.live.runtime.shared import Ring, Slot
from hearaid.settings.schema import Settings
from hearaid.talkers.picture import Picture

HISTORY_SECONDS = 20
"""More than the learner's longest window and the longest calibration."""
LONGEST_CALIBRATION = 10
GRACE_SECONDS = 2.5
"""How long a process has to close its stream. One that is killed with it open stalls a JACK server for everybody."""
_TAPE_SECONDS = 4


@dataclass(frozen=True)
class Wishes:
    """What the listener wants to hear."""

    sounding: bool = False
    volume_db: float = 0.0
    strength: float = 0.75
    bypass: bool = False
    mute: bool = False
    cut_db: float = 0.0
    """Taken off the volume while the week's dose is full."""
    tone: Tone | None = None
    """Of the hearing check. It is played once, and only while nothing else sounds."""
    leave: bool = False
    """Fade out, close the stream and end."""


class Calibration(NamedTuple):
    noise: Audio | None
    since: int
    """The sample of `Link.heard` from which to learn. What came before the first calibration may be taps."""


@dataclass(frozen=True)
class AudioReport:
    stage: Literal["compiling", "opening", "running", "failed"] = "compiling"
    error: str = ""
    waiting: bool = False
    """Whether it is waiting for another process to compile."""
    block: int = 0
    """The frames in a call of the callback."""
    real_time: bool = False
    """Whether the system has granted the callback real-time priority."""
    steps: int = 0
    """How often the block has been raised since the microphones were opened."""
    strained: bool = False
    """Whether dropouts have mounted at a block that hearaid may not, or cannot, raise."""
    chain_delay: float = 0
    device_delay: float = 0
    """In seconds. It is the driver's word, not a measurement."""
    dropouts: int = 0
    refused: int = 0
    """How many filters were nonsense."""
    problem: str = ""
    """Why the microphones are heard in the method's place, if they are."""
    howling: bool = False
    warning: bool = False


@dataclass(frozen=True)
class LearnerReport:
    process: int = 0
    settled: bool = False
    """Whether it has run with its present settings, so that nothing is left to compile."""
    filters: int = 0
    attenuation_db: float | None = None
    """How far the room is turned down between words."""
    facts: dict[str, Any] = field(default_factory=dict)
    error: str = ""
    picture: Picture | None = None
    head_trouble: str = ""
    """Why the learned head did not come back, or is not kept."""


@dataclass(frozen=True)
class SourceReport:
    quiet_since: int | None = None
    """The sample at 16 kHz from which the talker is silent."""
    error: str = ""
    complaint: str = ""
    """Why the last change was not made."""


@dataclass(frozen=True)
class LateReport:
    state: Literal["waiting", "searching", "aligned"] = "waiting"
    late_ms: float | None = None
    """How long after the ears' sound the phone's arrives."""
    drift_ppm: float | None = None
    error: str = ""


class LearnerLink:
    """What a chain and its learner share."""

    def __init__(self, channels: int) -> None:
        # From the chain.
        self.heard = Ring(HISTORY_SECONDS * RATE, channels)
        self.enhanced = Ring(_TAPE_SECONDS * RATE, 2)
        self.lag: Slot[int] = Slot(64)
        """The samples by which `enhanced` lags `heard`."""
        # From the learner. A phone may add two channels.
        self.filter: Slot[Snapshot | Passage] = Slot(max(Snapshot.size(channels + 2), Passage.SIZE))
        self.learner: Slot[LearnerReport] = Slot()
        self.noise: Slot[Calibration] = Slot(4 * LONGEST_CALIBRATION * RATE * (channels + 2) + 4096)
        """The calibration in use, for a block processor."""
        # From whoever controls both.
        self.settings: Slot[Settings] = Slot()
        self.head: Slot[HeadPlace] = Slot()


class Link(LearnerLink):
    def __init__(self, plan: Plan) -> None:
        channels, played = len(plan.layout), not plan.captured
        super().__init__(channels)
        # From the audio process.
        self.microphones = Ring(_TAPE_SECONDS * plan.rate, channels)
        self.output = Ring(_TAPE_SECONDS * plan.rate, 2)
        self.timings = Ring(1 << 16, 2)
        """The seconds that each callback took, and its frames."""
        self.audio: Slot[AudioReport] = Slot()
        # From the process that plays a room or a file.
        self.feed = Ring(2 * plan.rate if played else 1, channels)
        self.target = Ring(HISTORY_SECONDS * RATE if played else 1, 2)
        self.scores = Ring(64, 3)
        """The time, and the SDR of the microphones and of the output."""
        self.source: Slot[SourceReport] = Slot()
        # From the controller.
        self.wishes: Slot[Wishes] = Slot()
        self.fitting: Slot[tuple[Settings, Audiogram | None, Levels]] = Slot()
        self.talker: Slot[bool] = Slot()
        self.change: Slot[Any] = Slot()


class LateLink:
    """For a phone's microphones. It can come and go while the sound goes on."""

    def __init__(self, channels: int, rate: int) -> None:
        self.arrived = Ring(HISTORY_SECONDS * rate, channels, fill=float("nan"))
        """As it came: at the phone's rate and on its clock, with NaN in the gaps."""
        self.aligned = Ring(2 * HISTORY_SECONDS * RATE, channels, fill=float("nan"))
        """On the clock of `Link.heard`. The chain clears the older half as it goes."""
        self.report: Slot[LateReport] = Slot()
        self.leave: Slot[bool] = Slot()
