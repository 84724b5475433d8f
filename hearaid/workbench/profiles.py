"""A person's fitting, devices and settings, kept from one start to the next. Each has a folder of their own."""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_serializer, field_validator

from hearaid.audio.choice import Choice, load_choice
from hearaid.errors import InputError
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.levels import MOST_VOLUME_DB, Gear
from hearaid.fitting.reader import read_audiogram
from hearaid.folders import make_folder, new_folder
from hearaid.settings.presets import changes_from_defaults, load_settings, with_defaults
from hearaid.settings.records import read_record, write_record
from hearaid.settings.schema import Settings
from hearaid.settings.validation import validated
from hearaid.storage import user_folder, writing

UNNAMED = "Me"
LONGEST_NAME = 200
VOLUME_DB = (-40, MOST_VOLUME_DB)
_KIND, _LAST_KIND, _VERSION = "profile", "choice of profile", 1
_FILE = "profile.json"


class Profile(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_NAME)] = UNNAMED
    audiogram: Audiogram | None = None
    in_use: bool = False
    """Whether sound is amplified for the audiogram."""
    settings: Settings = Field(default_factory=load_settings)
    """The preset, Strength, the fitting's settings and the tuning. Only what differs from the defaults is stored."""
    devices: Choice | None = None
    gear: Gear = Gear()
    volume_db: int = Field(default=0, ge=VOLUME_DB[0], le=0)
    """Listening never starts louder than the room, or than the fitting."""
    guided: bool = False
    """Whether the guided start was finished or left."""

    _complete = field_validator("settings", mode="before")(with_defaults)

    @field_serializer("settings")
    def _changes(self, settings: Settings) -> dict[str, Any]:
        return changes_from_defaults(settings)

    @property
    def fitted(self) -> Audiogram | None:
        return self.audiogram if self.in_use else None


def _shelf() -> Path:
    return user_folder() / "profiles"


def current_folder() -> Path:
    """That of the profile used last. It holds no profile before the first one is saved."""
    with suppress(InputError):
        wanted = read_record(_shelf() / "last.json", _LAST_KIND, _VERSION).get("folder")
        for folder in _folders():
            if folder.name == wanted:
                return folder
    return next(iter(_folders()), _shelf() / "person")


def make_current(folder: Path) -> None:
    write_record(_shelf() / "last.json", _LAST_KIND, _VERSION, {"folder": folder.name})


def dose_file(folder: Path) -> Path:
    return folder / "dose.json"


def is_saved(folder: Path) -> bool:
    return (folder / _FILE).exists()


def _folders() -> list[Path]:
    return sorted(path.parent for path in _shelf().glob(f"*/{_FILE}"))


def read_profile(folder: Path) -> Profile:
    return validated(Profile, read_record(folder / _FILE, _KIND, _VERSION), folder / _FILE)


def save_profile(folder: Path, profile: Profile) -> None:
    write_record(make_folder(folder) / _FILE, _KIND, _VERSION, profile.model_dump())


def list_profiles() -> dict[Path, str]:
    """Names by folder. One that cannot be read goes by its folder's name, and says why when it is opened."""
    names = {}
    for folder in _folders():
        try:
            names[folder] = read_profile(folder).name
        except InputError:
            names[folder] = folder.name
    return names


def find_profile(name: str) -> Path:
    known = list_profiles()
    for folder, each in known.items():
        if each.casefold() == name.strip().casefold():
            return folder
    others = f"Choose from {', '.join(known.values())}." if known else "Make one in the window."
    raise InputError(f"There is no profile {name!r}. {others}")


def checked_name(name: str, own: Path | None = None) -> str:
    """A name that no other profile has."""
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME:
        raise InputError(f"A name has 1 to {LONGEST_NAME} characters.")
    if any(each.casefold() == name.casefold() for folder, each in list_profiles().items() if folder != own):
        raise InputError(f"There is already a profile for {name}.")
    return name


def add_profile(name: str) -> Path:
    profile = Profile(name=checked_name(name), devices=load_choice())
    save_profile(folder := new_folder(_shelf(), "person"), profile)
    return folder


def delete_profile(folder: Path) -> None:
    with writing(folder), suppress(FileNotFoundError):
        shutil.rmtree(folder)


def first_profile(volume: object = None) -> tuple[Profile, str]:
    """From what release 0.1.0 left in the user folder, if anything, and why a part of that could not be read.

    Its audiogram was not in use at a start, so it is not now. The files stay, and `levels.json` goes on serving.
    `volume` is what its window remembered.
    """
    audiogram, trouble = None, ""
    try:
        audiogram = read_audiogram(path) if (path := user_folder() / "audiogram.json").exists() else None
    except InputError as error:
        trouble = str(error)
    devices, volume_db = load_choice(), 0
    with suppress(ValueError):
        volume_db = max(min(int(str(volume)), 0), VOLUME_DB[0])
    return Profile(
        name=(audiogram and audiogram.name.strip()) or UNNAMED,
        audiogram=audiogram,
        devices=devices if devices.model_fields_set else None,
        gear=Gear(output=devices.output if audiogram else None),
        volume_db=volume_db,
    ), trouble
