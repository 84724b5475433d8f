"""The settings that go with the last audiogram, kept from one start to the next."""

from pathlib import Path

from hearaid.settings.fitting import FittingSettings
from hearaid.settings.records import read_record, write_record
from hearaid.settings.schema import Settings
from hearaid.settings.validation import validated
from hearaid.storage import user_folder

_KIND, _VERSION = "fitting", 1


def _path() -> Path:
    return user_folder() / "fitting.json"


def keep_fitting(fitting: FittingSettings) -> None:
    write_record(_path(), _KIND, _VERSION, fitting.model_dump())


def with_kept_fitting(settings: Settings) -> Settings:
    if not (path := _path()).exists():
        return settings
    values = settings.fitting.model_dump() | read_record(path, _KIND, _VERSION)
    return settings.model_copy(update={"fitting": validated(FittingSettings, values, path)})
