"""What the controller tells the screen and the command line."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from hearaid.fitting.levels import Levels
from hearaid.live.runtime.exposure import Loudness
from hearaid.live.runtime.link import AudioReport, LateReport, LearnerReport, Wishes
from hearaid.live.runtime.plan import Plan

Phase = Literal["closed", "starting", "open", "calibrating", "listening", "lost"]
"""In the phase "open" the microphones are metered, and nothing is played."""


@dataclass(frozen=True)
class Notice:
    kind: Literal["good", "warning", "error"]
    text: str
    verdict: bool = False
    """Whether it only repeats `Status.verdict`."""
    folder: Path | None = None
    """A session that has just been recorded."""


@dataclass(frozen=True)
class Status:
    phase: Phase = "closed"
    plan: Plan | None = None
    wanted: bool = False
    """Whether Listen has been pressed. The sound follows once there is a stream and a calibration."""
    countdown: float | None = None
    """The seconds left of a calibration, which may run while listening too."""
    verdict: tuple[str, ...] | None = None
    """The problems of the calibration in use. None if there is no calibration."""
    wishes: Wishes = field(default_factory=Wishes)
    audio: AudioReport = field(default_factory=AudioReport)
    learner: LearnerReport = field(default_factory=LearnerReport)
    late: LateReport = field(default_factory=LateReport)
    seconds: float = 0
    load: float = 0
    """The cores that the audio process and the learner use together."""
    restarts: int = 0
    levels: Levels = field(default_factory=Levels)
    loudness: Loudness = field(default_factory=Loudness)
    fitting_delay: float = 0
    """In seconds, at low frequencies."""
    recording: Path | None = None
    recorded_seconds: float = 0
    processes: dict[str, int | None] = field(default_factory=dict)

    @property
    def delay_ms(self) -> float:
        """From microphone to ear. For a room or a file, without the driver's share."""
        captured = self.plan and self.plan.captured and self.plan.output
        return 1000 * (self.audio.chain_delay + self.fitting_delay + (self.audio.device_delay if captured else 0))
