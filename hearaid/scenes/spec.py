"""What a scene is made of.

Positions are (x, y, z) in metres from a corner of the room. At a yaw of 0 the wearer faces +y and their right is +x.
Angles are in degrees, positive to the right.
"""

import math
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from hearaid.array.layout import Layout, Microphone, head_layout

Point = tuple[float, float, float]
Side = Annotated[float, Field(ge=2, le=40)]
NoiseKind = Literal["voice", "recording", "machine", "clatter", "steady"]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Room(_Part):
    size: tuple[Side, Side, Side] = (5.3, 6.5, 2.6)
    rt60: float = Field(
        default=0.3, ge=0.05, le=2, title="RT60 (s)", description="How long an echo takes to fall by 60 dB."
    )


class Wearer(_Part):
    position: Point = (2.6, 2.7, 1.6)
    yaw: float = Field(default=0, ge=-360, le=360, title="Facing (°)", description="Where the wearer looks.")
    radius: float = Field(default=0.0875, ge=0.06, le=0.12)
    spacing: float = Field(default=0.009, ge=0.003, le=0.03, description="Between the microphones of one ear.")
    per_ear: int = Field(default=3, ge=1, le=3, title="At each ear", description="How many microphones each ear has.")
    turn: tuple[float, float] | None = Field(default=None, description="When the head turns, and by how much.")
    sway_degrees: float = Field(
        default=0, ge=0, le=30, title="Head sway (°)", description="How far the head keeps turning to and fro (RMS)."
    )
    follows: float = Field(
        default=0,
        ge=0,
        le=1,
        title="Turns to talker",
        description="How far the head turns to whoever speaks: from 0, not at all, to 1, all the way.",
    )
    speaks: tuple[tuple[float, float], ...] = Field(
        default=(), max_length=1000, description="Spans in which the wearer talks."
    )
    voice_db: float = Field(
        default=12, ge=-40, le=40, description="The wearer's voice at their ears, against the partner's."
    )

    @property
    def mouth(self) -> Point:
        return self.ahead(self.radius + 0.015, rise=-0.045)

    def bearing(self, point: Point) -> tuple[float, float]:
        """The distance and the angle of a point from the wearer, in the plan."""
        across, ahead = point[0] - self.position[0], point[1] - self.position[1]
        return math.hypot(across, ahead), (math.degrees(math.atan2(across, ahead)) - self.yaw + 180) % 360 - 180

    def ahead(self, distance: float, angle: float = 0, rise: float = 0) -> Point:
        """The point at `distance` and `angle` from the wearer."""
        x, y, z = self.position
        heading = math.radians(self.yaw + angle)
        return (x + distance * math.sin(heading), y + distance * math.cos(heading), z + rise)


class Talker(_Part):
    position: Point
    spans: tuple[tuple[float, float], ...] = Field(
        default=((0, 1e9),), max_length=1000, description="Seconds from the mixture's start."
    )
    level_db: float = Field(default=0, ge=-40, le=40, description="At the wearer's ears, against the SNR's level.")


class Noise(_Part):
    kind: NoiseKind
    position: Point
    level_db: float = Field(default=0, ge=-60, le=60, description="At the source, against the other noises.")
    recording: int | None = Field(default=None, ge=0, description="Which recording it plays; by default one at random.")


class SceneSpec(_Part):
    room: Room = Room()
    wearer: Wearer = Wearer()
    phone: Point = (2.6, 3.0, 1.25)
    phone_microphones: int = Field(default=2, ge=0, le=2, title="On the phone", description="The phone's microphones.")
    array: tuple[Point, ...] = Field(
        default=(), max_length=16, description="Bare microphones, in place of head and phone."
    )
    talkers: tuple[Talker, ...] = Field(default=(Talker(position=(2.6, 3.7, 1.6)),), min_length=1, max_length=8)
    neighbours: tuple[Talker, ...] = Field(
        default=(), max_length=8, description="Strangers nearby. They count as noise, but the calibration lacks them."
    )
    noises: tuple[Noise, ...] = Field(min_length=1, max_length=64)
    snr_db: float = Field(
        default=-5, ge=-40, le=60, title="SNR (dB)", description="At the reference microphones, while a partner talks."
    )
    sway: float = Field(
        default=0, ge=0, le=1, title="Sway (m)", description="How far all but the reference microphones keep moving."
    )
    shaded: tuple[int, ...] = Field(default=(), description="Channels that hear the talkers `shade_db` lower.")
    shade_db: float = Field(default=20, ge=0, le=80)
    mismatch_db: float = Field(
        default=1, ge=0, le=6, title="Gain error (dB)", description="The spread of the microphones' sensitivities."
    )
    mismatch_degrees: float = Field(
        default=0, ge=0, le=30, title="Phase error (°)", description="The spread of the microphones' phases."
    )
    low_cut_hz: float = Field(default=70, ge=0, le=300, description="Where the microphones roll off; 0 is nowhere.")
    self_noise_db: float = Field(
        default=-42, ge=-300, le=0, description="Each microphone's own hiss, against the noise."
    )
    seconds: float = Field(
        default=8, ge=0.5, le=600, title="Length (s)", description="Of the mixture, after the calibration."
    )
    target: Literal["reverberant", "direct"] = Field(
        default="reverberant", description="Whether the target holds the partners' reflections or their direct sound."
    )
    calibration_seconds: float = Field(default=2, ge=0.25, le=30)
    seed: int = Field(default=0, ge=0, description="Starts the random numbers. One seed gives one scene.")

    @property
    def head_moves(self) -> bool:
        return bool(self.wearer.sway_degrees or self.wearer.follows)

    @property
    def turning(self) -> bool:
        """Whether the early sound is rendered apart from the rest, as a moving head and a direct target need."""
        return self.head_moves or self.target == "direct"

    @property
    def layout(self) -> Layout:
        if not self.array:
            return head_layout(self.wearer.per_ear, self.phone_microphones)
        names = [f"microphone {number + 1}" for number in range(len(self.array))]
        return Layout(name="array", microphones=tuple(Microphone(name=name, side="array") for name in names))
