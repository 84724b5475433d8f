"""One participant's way through a test. The next trial follows from the saved answers, so it resumes anywhere."""

import hashlib
import secrets
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hearaid.audio.clips import Clip
from hearaid.errors import InputError
from hearaid.settings.validation import validated
from hearaid.storage import locked
from hearaid.workbench.listening_tests import stored
from hearaid.workbench.listening_tests.staircase import Run, next_snr
from hearaid.workbench.listening_tests.stored import REFERENCE, SOUNDS, Answer, ListeningTest, Sheet
from hearaid.workbench.playlist import PlayerControls, Track

LETTERS = "ABCDEFGHIJKL"
GRADES = ("Bad", "Poor", "Fair", "Good", "Excellent")
"""Each names a fifth of the scale from 0 to 100."""
RATE_THEM = (
    "Rate the overall quality of each sound against the reference. One of them is the reference, so give at least"
    " one 100."
)


@dataclass(frozen=True)
class Trial:
    """All that a screen is told. It names no condition."""

    title: str
    tracks: tuple[Track, ...]
    """One for a speech test. For MUSHRA the open reference, and then the sounds to rate."""


def count_trials(test: ListeningTest) -> int:
    """With MUSHRA's one for practice."""
    if test.kind == "mushra":
        return 1 + len({each.item for each in test.stimuli.values()})
    return test.trials * len(test.conditions)


def run_of(test: ListeningTest, sheet: Sheet, condition: str) -> Run:
    heard = ((test.stimuli[answer.sounds[0]], answer.right) for answer in sheet.answers)
    return [(stimulus.snr_db, right) for stimulus, right in heard if stimulus.condition == condition]


def spelling(words: str) -> str:
    """What is compared: neither case, spaces nor punctuation."""
    letters = unicodedata.normalize("NFKC", words).casefold()
    return "".join(str(unicodedata.decimal(each, each)) for each in letters if unicodedata.category(each)[0] in "LMN")


class Sitting:
    def __init__(self, folder: Path, code: str) -> None:
        code = stored.checked_code(code)
        self.test, self._folder, self._path = stored.load_test(folder), folder, stored.sheet_path(folder, code)
        if lost := [name for name in self.test.stimuli if not (folder / SOUNDS / name).is_file()]:
            raise InputError(f"The test lacks {folder / SOUNDS / lost[0]}.")
        with locked(self._path):
            if not self._path.exists():
                stored.save_sheet(self._path, Sheet(participant=code, seed=secrets.randbits(48)))
            self.sheet = stored.load_sheet(self._path, self.test)
        self._advance()
        if self.trial is None:
            raise InputError(f"{code} has finished this test. Give another participant code.")

    @property
    def question(self) -> str:
        if self.test.kind == "mushra":
            return RATE_THEM
        what = "three digits" if self.test.digits else "words"
        return f"Type the {what} that you hear. They are played once and are often hard to hear: if unsure, guess."

    def rate(self, ratings: Sequence[int], controls: PlayerControls) -> None:
        if len(ratings) != len(self._sounds):
            raise InputError("Listen to every sound and rate it.")
        if max(ratings) < 100:
            raise InputError("One of the sounds is the reference, so give at least one 100.")
        self._save(controls, ratings=ratings, practice=not self.sheet.answers)

    def respond(self, words: str, controls: PlayerControls) -> None:
        if len(words) > stored.LONGEST_RESPONSE:
            raise InputError(f"An answer has at most {stored.LONGEST_RESPONSE} letters.")
        if self.test.digits:
            if not (len(digits := spelling(words)) == 3 and digits.isdecimal()):
                raise InputError("Type three digits. If unsure, guess.")
            # With spaces, a spreadsheet keeps a leading zero.
            words = " ".join(digits)
        said = self.test.stimuli[self._sounds[0]].item
        self._save(controls, response=words.encode(errors="replace").decode(), right=spelling(words) == spelling(said))

    def _save(self, controls: PlayerControls, **given: Any) -> None:
        aids = ["fitted"] * bool(controls.audiogram) + ["simulated loss"] * bool(controls.simulate_loss)
        given |= {"time": datetime.now(UTC).isoformat(timespec="seconds"), "hearing": ", ".join(aids) or "unaided"}
        answer = validated(Answer, given | {"sounds": self._sounds}, "The answer")
        sheet = self.sheet.model_copy(update={"answers": (*self.sheet.answers, answer)})
        with locked(self._path):
            if stored.load_sheet(self._path, self.test) != self.sheet:
                raise InputError(f"{sheet.participant} is taking this test somewhere else too. Stop, and start again.")
            stored.save_sheet(self._path, sheet)
        self.sheet = sheet
        self._advance()

    def _advance(self) -> None:
        done, count, mushra = len(self.sheet.answers), count_trials(self.test), self.test.kind == "mushra"
        self.trial: Trial | None = None
        if done < count:
            self._sounds = self._to_rate(done) if mushra else [self._to_repeat(done)]
            reference = [name for name in self._sounds if mushra and self.test.stimuli[name].condition == REFERENCE]
            title = "Practice" if mushra and not done else f"Trial {done + 1 - mushra} of {count - mushra}"
            files = (self._folder / SOUNDS / name for name in reference + self._sounds)
            self.trial = Trial(title, tuple(Track(Clip((file,))) for file in files))

    def _to_rate(self, done: int) -> list[str]:
        scenes = {each.item for each in self.test.stimuli.values()}
        scene = self._shuffled(scenes, "scenes")[done - 1] if done else self._shuffled(scenes, "practice")[0]
        return self._shuffled((name for name, each in self.test.stimuli.items() if each.item == scene), done)

    def _to_repeat(self, done: int) -> str:
        """The conditions' tracks are interleaved in one random order, so that no trial tells of the next."""
        test, snrs = self.test, self.test.snrs
        turns = (f"{turn} {condition}" for condition in test.conditions for turn in range(test.trials))
        condition = self._shuffled(turns, "conditions")[done].partition(" ")[2]
        snr = next_snr(run_of(test, self.sheet, condition), snrs[0], snrs[-1])
        fitting = [name for name, each in test.stimuli.items() if (each.condition, each.snr_db) == (condition, snr)]
        if not fitting:
            raise InputError(f"{self._folder / stored.TEST_FILE} does not list all of its sounds.")
        heard = Counter(test.stimuli[answer.sounds[0]].item for answer in self.sheet.answers)
        return min(self._shuffled(fitting, done), key=lambda name: heard[test.stimuli[name].item])

    def _shuffled(self, names: Iterable[str], draw: object) -> list[str]:
        """By a hash, since a library's shuffle may change between two days of one sitting."""
        return sorted(names, key=lambda name: hashlib.sha256(f"{self.sheet.seed}/{draw}/{name}".encode()).digest())
