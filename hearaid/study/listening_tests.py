"""What the participants of a listening test answered: means over them, and every answer as a CSV row."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from hearaid.errors import InputError
from hearaid.study.statistics import Mean, mean_of
from hearaid.workbench.listening_tests.sitting import LETTERS, count_trials, run_of
from hearaid.workbench.listening_tests.staircase import threshold
from hearaid.workbench.listening_tests.stored import REFERENCE, ListeningTest, Sheet, load_sheets, load_test
from hearaid.workbench.table import UNPROCESSED, inert, write_cells

_FOUND, _MOST_MISSED = 90, 0.15
"""BS.1534 leaves out whoever rates the hidden reference under 90 in more than 15% of the trials."""


@dataclass(frozen=True)
class Outcome:
    kind: str
    about: str
    scores: dict[str, dict[str, float]]
    """By participant and condition: the mean rating, or the speech reception threshold in dB."""
    means: dict[str, Mean]
    benefits: dict[str, Mean]
    """Over unprocessed, paired by participant. More is better."""
    notes: list[str]

    def cells(self) -> list[list[str]]:
        """The titles, then a line for each condition."""
        titles = ("Rating", "Benefit") if self.kind == "mushra" else ("Threshold (dB SNR)", "Benefit (dB)")
        return [["Condition", "Participants", *titles]] + [
            [name, str(mean.scenes), _text(mean), _text(self.benefits.get(name))] for name, mean in self.means.items()
        ]


def outcome_of(folder: Path) -> Outcome:
    test, notes = load_test(folder), []
    scores: dict[str, dict[str, float]] = {}
    for sheet in load_sheets(folder, test):
        code = sheet.participant
        if len(sheet.answers) < count_trials(test):
            notes.append(f"{code} has answered {len(sheet.answers)} of {count_trials(test)}, and is not counted yet.")
        elif test.kind == "speech":
            found = _thresholds(test, sheet)
            scores[code] = {name: value for name, value in found.items() if value is not None}
            beyond = (name for name, value in found.items() if value is None)
            notes += [f"{code}'s threshold for {name} lies outside the test's SNRs." for name in beyond]
        elif fmean(each < _FOUND for each in _ratings(test, sheet)[REFERENCE]) > _MOST_MISSED:
            notes.append(f"{code} is left out for rating the hidden reference under {_FOUND} too often.")
        else:
            scores[code] = {name: fmean(values) for name, values in _ratings(test, sheet).items()}
    means, benefits, sign = {}, {}, 1 if test.kind == "mushra" else -1
    for name in test.conditions:
        if known := [each for each in scores.values() if name in each]:
            means[name] = mean_of(each[name] for each in known)
        if name != UNPROCESSED and (paired := [each for each in known if UNPROCESSED in each]):
            benefits[name] = mean_of(sign * (each[name] - each[UNPROCESSED]) for each in paired)
    kind = "MUSHRA" if test.kind == "mushra" else "Speech in noise"
    about = f"{kind}: {len(test.conditions)} conditions in {count_trials(test)} trials."
    return Outcome(test.kind, about, scores, means, benefits, [*notes, *test.warnings])


def export_answers(folder: Path, path: Path, force: bool = False) -> None:
    test = load_test(folder)
    rows = [row for sheet in load_sheets(folder, test) for row in _rows(test, sheet)]
    if not rows:
        raise InputError(f"Nobody has answered in {folder} yet.")
    lines = [[inert(value) if isinstance(value, str) else value for value in row.values()] for row in rows]
    write_cells([list(rows[0]), *lines], path, force)


def _rows(test: ListeningTest, sheet: Sheet) -> Iterator[dict[str, Any]]:
    finished = test.kind == "speech" and len(sheet.answers) >= count_trials(test)
    thresholds = _thresholds(test, sheet) if finished else {}
    for trial, answer in enumerate(sheet.answers, test.kind == "speech"):
        row = {"Participant": sheet.participant, "Trial": int(trial), "Time": answer.time, "Hearing": answer.hearing}
        for place, heard in enumerate(map(test.stimuli.__getitem__, answer.sounds)):
            row = row | {"Condition": heard.condition}
            if test.kind == "mushra":
                given = {"Button": LETTERS[place], "Rating": answer.ratings[place], "Practice": int(answer.practice)}
                yield row | {"Scene": heard.item} | given
            else:
                found = thresholds.get(heard.condition)
                given = {"Said": heard.item, "Response": answer.response, "Right": int(answer.right)}
                yield row | {"SNR (dB)": heard.snr_db, **given, "Threshold (dB)": found and round(found, 2)}


def _ratings(test: ListeningTest, sheet: Sheet) -> dict[str, list[int]]:
    ratings = defaultdict(list)
    for answer in (each for each in sheet.answers if not each.practice):
        for name, rating in zip(answer.sounds, answer.ratings, strict=True):
            ratings[test.stimuli[name].condition].append(rating)
    return ratings


def _thresholds(test: ListeningTest, sheet: Sheet) -> dict[str, float | None]:
    return {name: threshold(run_of(test, sheet, name), test.snrs[0], test.snrs[-1]) for name in test.conditions}


def _text(mean: Mean | None) -> str:
    if mean is None:
        return ""
    return f"{mean.mean:z.1f}" + ("" if mean.high is None else f" ± {mean.high - mean.mean:.1f}")
