"""A listening test's folder: `test.json`, its `sounds`, and a file in `answers` for each participant."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from hearaid.errors import InputError
from hearaid.folders import make_folder, portable
from hearaid.settings.records import read_record, write_record
from hearaid.settings.validation import validated

TEST_FILE, SOUNDS, _ANSWERS = "test.json", "sounds", "answers"
_TEST, _SHEET, _VERSION = "listening test", "sheet of answers", 1
REFERENCE = "hidden reference"
LONGEST_RESPONSE = 300
TRIALS, TRIALS_RANGE, SNR_RANGE = 30, (5, 100), (-26, 6)
Hearing = Literal["unaided", "fitted", "simulated loss", "fitted, simulated loss"]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Stimulus(_Stored):
    condition: str
    item: str
    """The scene's name, or the words that are said."""
    snr_db: int = 0


class ListeningTest(_Stored):
    kind: Literal["mushra", "speech"]
    stimuli: dict[Annotated[str, Field(pattern=r"^[0-9a-f]+\.wav$")], Stimulus] = Field(min_length=1)
    """By file. The names are random."""
    trials: int = Field(default=0, ge=0)
    """For each condition of a speech test."""
    digits: bool = False
    made_with: dict[str, Any] = {}
    warnings: tuple[str, ...] = ()

    @property
    def conditions(self) -> list[str]:
        return list(dict.fromkeys(each.condition for each in self.stimuli.values()))

    @property
    def snrs(self) -> list[int]:
        return sorted({each.snr_db for each in self.stimuli.values()})


class Answer(_Stored):
    time: str
    hearing: Hearing
    sounds: tuple[str, ...] = Field(min_length=1)
    """In the order in which they were offered."""
    ratings: tuple[Annotated[int, Field(ge=0, le=100)], ...] = ()
    response: str = ""
    right: bool = False
    practice: bool = False


class Sheet(_Stored):
    participant: str
    seed: int
    answers: tuple[Answer, ...] = ()


def load_test(folder: Path) -> ListeningTest:
    if not (path := folder / TEST_FILE).is_file():
        raise InputError(f"{folder} is not a listening test: it has no {TEST_FILE}.")
    return validated(ListeningTest, read_record(path, _TEST, _VERSION), path)


def save_test(folder: Path, test: ListeningTest) -> None:
    write_record(folder / TEST_FILE, _TEST, _VERSION, test.model_dump())


def checked_code(code: str) -> str:
    """In capitals, since some file systems take p1 and P1 for one name."""
    if not re.fullmatch(r"\w[\w-]{0,31}", code := code.strip().upper()):
        raise InputError("A participant code has 1 to 32 letters, digits or hyphens, as in P01.")
    return code


def sheet_path(folder: Path, code: str) -> Path:
    return folder / _ANSWERS / f"{portable(code)}.json"


def load_sheet(path: Path, test: ListeningTest) -> Sheet:
    sheet = validated(Sheet, read_record(path, _SHEET, _VERSION), path)
    for answer in sheet.answers:
        rated = len(answer.sounds) if test.kind == "mushra" else 0
        if len(answer.ratings) != rated or any(name not in test.stimuli for name in answer.sounds):
            raise InputError(f"{path} holds the answers to another test.")
    return sheet


def load_sheets(folder: Path, test: ListeningTest) -> list[Sheet]:
    return [load_sheet(path, test) for path in sorted((folder / _ANSWERS).glob("[!.]*.json"))]


def save_sheet(path: Path, sheet: Sheet) -> None:
    make_folder(path.parent)
    write_record(path, _SHEET, _VERSION, sheet.model_dump())
