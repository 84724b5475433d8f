"""How loud full scale is on each device, and the ceiling and gain cap that follow from it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from hearaid.arrays import Array
from hearaid.errors import InputError
from hearaid.settings.records import read_json, write_json
from hearaid.settings.validation import validated
from hearaid.storage import locked, user_folder
from hearaid.versions import unversioned

FULL_SCALE_DB = 100.0
"""The dB SPL of an RMS of 1.0 in files, and the guess for a device that has not been calibrated."""
FULL_SCALE_RANGE = (60.0, 150.0)
CEILING_DB = 100.0
CEILING_RANGE = (70.0, 110.0)
CAUTIOUS_CEILING_DBFS = -12.0
CAUTIOUS_GAIN_DB = 20.0
ESTIMATE_MARGIN_DB = 6.0
"""An estimated level keeps this far under the ceiling, and under full scale."""
ESTIMATE_GAIN_DB = 40.0
MOST_VOLUME_DB = 12
"""Without an audiogram. With one, the volume only turns down, since the fitting may use all the gain allowed."""
UNCALIBRATED_NOTICE = (
    f"Output level not calibrated: sound is limited to {CAUTIOUS_CEILING_DBFS:.0f} dBFS "
    f"and gain to {CAUTIOUS_GAIN_DB:.0f} dB."
).replace("-", "−")

_VERSION = 1


@dataclass(frozen=True)
class Levels:
    """The dB SPL of an RMS of 1.0 going in and coming out. An `output_db` of None is an uncalibrated output."""

    input_db: float = FULL_SCALE_DB
    output_db: float | None = None
    ceiling_db: float = CEILING_DB
    basis: Literal["measured", "estimated", "foreign"] = "measured"
    """What `output_db` rests on. A foreign output is not the one that the wearer's fitting was made for."""

    def __post_init__(self) -> None:
        for name, value, (least, most) in (
            ("full-scale level", self.input_db, FULL_SCALE_RANGE),
            ("full-scale level", self.input_db if self.output_db is None else self.output_db, FULL_SCALE_RANGE),
            ("ceiling", self.ceiling_db, CEILING_RANGE),
        ):
            if not least <= value <= most:
                raise InputError(f"The {name} must be from {least:g} to {most:g} dB SPL, not {value:g}.")

    @property
    def calibrated(self) -> bool:
        return self.output_db is not None and self.basis != "foreign"

    @property
    def played_db(self) -> float:
        """`output_db`, or the guess."""
        return self.output_db or FULL_SCALE_DB

    @property
    def notice(self) -> str:
        """The limits that hold for want of a measurement, if any."""
        if self.basis == "foreign":
            return "These are not the profile's earphones:" + UNCALIBRATED_NOTICE.partition(":")[2]
        if self.basis == "estimated":
            return (
                f"Levels are estimates, so peaks stay {ESTIMATE_MARGIN_DB:.0f} dB under the ceiling "
                f"and gain under {ESTIMATE_GAIN_DB:.0f} dB."
            )
        return "" if self.calibrated else UNCALIBRATED_NOTICE

    @property
    def ceiling(self) -> float:
        """The limiter's ceiling as an amplitude. It bounds the peaks, so no waveform's level can pass `ceiling_db`."""
        dbfs = CAUTIOUS_CEILING_DBFS if self.output_db is None else self.ceiling_db - self.output_db
        dbfs = min(dbfs, 0 if self.calibrated else CAUTIOUS_CEILING_DBFS)
        return 10 ** ((dbfs - ESTIMATE_MARGIN_DB * (self.basis == "estimated")) / 20)

    @property
    def gain_cap_db(self) -> float:
        if not self.calibrated:
            return CAUTIOUS_GAIN_DB
        return ESTIMATE_GAIN_DB if self.basis == "estimated" else math.inf

    @property
    def tone_dbfs(self) -> float:
        """The RMS of the tone by which an output is calibrated: soft, and never touched by the limiter."""
        return min(-30, math.floor(20 * math.log10(self.ceiling)) - 6)

    @property
    def trim_db(self) -> float:
        """The digital gain at which sound comes out as loud as it went in."""
        trim = 0.0 if self.output_db is None else self.input_db - self.output_db
        return trim if self.calibrated else min(trim, 0.0)


def file_levels(full_scale_db: float = FULL_SCALE_DB) -> Levels:
    """From file to file: the same scale on both sides, and no cap on the gain."""
    return Levels(full_scale_db, full_scale_db)


def at_level(sound: Array, level_db: float) -> Array:
    """`sound` at this dB SPL on the scale of files."""
    return sound * float(10 ** ((level_db - FULL_SCALE_DB) / 20) / (sound**2).mean() ** 0.5)


_FullScale = Annotated[float, Field(ge=FULL_SCALE_RANGE[0], le=FULL_SCALE_RANGE[1])]


class Gear(BaseModel):
    """The earphones and microphones that a person's fitting was made for, by device, with any estimated levels."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    output: str | None = None
    output_db: _FullScale | None = None
    doubted: bool = False
    """Whether the wearer has said that other earphones are plugged into that output now."""
    input: str | None = None
    input_db: _FullScale | None = None

    def applied(self, stored: Levels, source: str | None, sink: str | None) -> Levels:
        """From the levels that are stored for these two devices."""
        if self.output and (self.doubted or sink != self.output):
            # What is known of the device still holds the sound down. It only no longer lets it up.
            known = self.output_db if sink == self.output and self.output_db else stored.output_db
            margin = ESTIMATE_MARGIN_DB * (known != stored.output_db)
            ceiling_db = max(stored.ceiling_db - margin, CEILING_RANGE[0])
            stored = replace(stored, output_db=known, ceiling_db=ceiling_db, basis="foreign")
        elif self.output_db:
            stored = replace(stored, output_db=self.output_db, basis="estimated")
        return replace(stored, input_db=self.input_db) if self.input_db and source == self.input else stored


class _Output(BaseModel):
    full_scale_db: _FullScale
    ceiling_db: float = Field(ge=CEILING_RANGE[0], le=CEILING_RANGE[1])


class _Store(BaseModel):
    model_config = ConfigDict(extra="forbid")

    inputs: dict[str, _FullScale] = {}
    outputs: dict[str, _Output] = {}

    def levels(self, source: str, sink: str, full_scale_db: float) -> Levels:
        input_db, output = self.inputs.get(source, full_scale_db), self.outputs.get(sink)
        return Levels(input_db, output.full_scale_db, output.ceiling_db) if output else Levels(input_db)


def _path() -> Path:
    return user_folder() / "levels.json"


def _read() -> _Store:
    if not (path := _path()).exists():
        return _Store()
    return validated(_Store, unversioned(read_json(path, "file of levels"), _VERSION, path), path)


@contextmanager
def _editing() -> Iterator[_Store]:
    with locked(path := _path()):
        yield (store := _read())
        write_json(path, {"version": _VERSION, **store.model_dump()})


def input_level(device: str | None) -> float | None:
    """The stored full-scale level of an input device, if it has been calibrated."""
    return _read().inputs.get(device or "")


def device_levels(
    input_device: str | None, output_device: str | None, full_scale_db: float = FULL_SCALE_DB, gear: Gear | None = None
) -> Levels:
    """The stored levels of two devices. `full_scale_db` serves for a file, or an input that is not calibrated."""
    stored = _read().levels(input_device or "", output_device or "", full_scale_db)
    return gear.applied(stored, input_device, output_device) if gear else stored


def known_levels(input_device: str | None = None, output_device: str | None = None) -> list[Levels]:
    """Of every pair of devices, calibrated or not. A device that is named is the only one on its side."""
    store = _read()
    inputs = [input_device] if input_device else ["", *store.inputs]
    outputs = [output_device] if output_device else ["", *store.outputs]
    return list(dict.fromkeys(store.levels(source, sink, FULL_SCALE_DB) for source in inputs for sink in outputs))


def save_input_level(device: str, full_scale_db: float | None) -> None:
    """Store an input's calibration, or forget it with None."""
    with _editing() as store:
        store.inputs.pop(device, None)
        if full_scale_db is not None:
            store.inputs[device] = Levels(full_scale_db).input_db


def save_output_level(device: str, full_scale_db: float | None, ceiling_db: float = CEILING_DB) -> None:
    """Store an output's calibration and ceiling, or forget them with None."""
    checked = Levels(output_db=full_scale_db, ceiling_db=ceiling_db).output_db
    with _editing() as store:
        store.outputs.pop(device, None)
        if checked is not None:
            store.outputs[device] = _Output(full_scale_db=checked, ceiling_db=ceiling_db)
