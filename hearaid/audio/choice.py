"""The devices that the user chose last, shared by every screen and the command line."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from hearaid.audio.source import MAX_RATE, MIN_RATE
from hearaid.errors import InputError
from hearaid.storage import user_folder, write_text
from hearaid.versions import NewerVersion, unversioned

SIMULATED_ROOM = "Simulated room"
PLAY_A_FILE = "Play a file"
_VERSION = 1


class Choice(BaseModel):
    """Devices are held by `Device.key`."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    version: Literal[1] = 1
    input: str = SIMULATED_ROOM
    output: str | None = None
    """None until the user has listened once; the system's default then applies."""
    phone_input: str | None = None
    """A second device that supplies the phone's channels."""
    layout: str | None = None
    """A layout's name or file. None is the default for the number of channels."""
    rate: int | None = Field(default=None, ge=MIN_RATE, le=MAX_RATE)
    """None is the input device's own rate."""
    block: int | None = Field(default=None, ge=16, le=4096)
    """Frames for each call of the audio callback. None is the smallest that this computer holds."""

    def with_input(self, key: str) -> "Choice":
        """Another input does not inherit what went with the last one."""
        return self if key == self.input else Choice(input=key, output=self.output)


def _path() -> Path:
    return user_folder() / "devices.json"


def _stored() -> Choice:
    """A file that is missing or damaged holds no choice."""
    try:
        values = json.loads(_path().read_bytes())
        return Choice.model_validate(unversioned(values, _VERSION, _path()))
    except NewerVersion:
        raise
    except (OSError, ValueError, RecursionError):
        return Choice()


def load_choice() -> Choice:
    try:
        return _stored()
    except NewerVersion:
        return Choice()


def save_choice(choice: Choice) -> None:
    """Listening goes on if the choice cannot be stored, or if the file is a newer version's."""
    with suppress(InputError):
        _stored()
        write_text(_path(), choice.model_dump_json(indent=2))
