"""From thresholds as they are written to a checked audiogram."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from hearaid.errors import InputError
from hearaid.fitting.audiogram import EARS, FREQUENCY_RANGE, MOST_FREQUENCIES, THRESHOLD_RANGE, Audiogram

_MISSING = {"", "-", "--", "?", "—", "na", "n/a", "#n/a", "nan", "none", "null", "nt", "dnt", "cnt", "nottested", "."}
_NUMBER = r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)"
_THRESHOLD = re.compile(_NUMBER + r"(?:db)?(?:hl)?(\*|m|masked|\(m\)|\(masked\))?")
_NO_RESPONSE = re.compile(r"(?=.*(n[./]?r|noresp|[>≥↓↘↙]|\d\+))(n[./]?r\.?|noresp(onse)?|db|hl|at|[>≥=↓↘↙+*m@()\d])+")


class Point(NamedTuple):
    """One threshold, and its place in the file for messages."""

    place: str
    ear: str
    frequency: str
    level: str
    masked: bool = False


class Reading(NamedTuple):
    audiogram: Audiogram
    notes: tuple[str, ...] = ()
    """What was left out or filled in."""

    def text(self) -> str:
        rows = self.audiogram.written()
        width = 2 + max(len(cell) for row in rows for cell in row[1:])
        table = [f"  {row[0]:5}" + "".join(cell.rjust(width) for cell in row[1:]) for row in rows]
        return "\n".join([f"Thresholds of {self.audiogram.name}, in dB HL:", *table, *self.notes])


@lru_cache(4096)
def _plain(text: str) -> str:
    """Without spaces or separators of thousands, and with a decimal point."""
    text = re.sub(r"[\s'’]", "", unicodedata.normalize("NFKC", text[:100]).lower()).replace("−", "-").replace("–", "-")
    return re.sub(r"[.,](?=\d{3}[.,])", "", text).replace(",", ".")


def hertz(text: str) -> float | None:
    """No audiogram goes down to 20 Hz, so a number up to 20 is in kHz. That also reads 1,500 and 1.500 rightly."""
    match = re.fullmatch(_NUMBER + r"(k?)(hz)?", _plain(text))
    if not match:
        return None
    value = float(match[1])
    in_khz = match[2] or (value <= 20 and (not match[3] or "." in match[1]))
    return round(value * 1000, 3) if in_khz else value


def is_missing(text: str) -> bool:
    return _plain(text) in _MISSING


def is_level(text: str) -> bool:
    """Whether it is written as a threshold or as no response, whatever its size."""
    return bool(_THRESHOLD.fullmatch(_plain(text)) or _NO_RESPONSE.fullmatch(_plain(text)))


def _checked(point: Point) -> tuple[float, float | None, bool]:
    """The frequency, the threshold or None for no response, and whether masking was used."""
    frequency, level = hertz(point.frequency), _plain(point.level)
    if frequency is None or not FREQUENCY_RANGE[0] <= frequency <= FREQUENCY_RANGE[1]:
        raise InputError(
            f"{point.frequency[:40]!r} is not a frequency from {FREQUENCY_RANGE[0]:g} to {FREQUENCY_RANGE[1]:g} Hz."
        )
    if _NO_RESPONSE.fullmatch(level):
        return frequency, None, point.masked or level.endswith(("*", "m", "(m)"))
    match = _THRESHOLD.fullmatch(level)
    if not match or not THRESHOLD_RANGE[0] <= float(match[1]) <= THRESHOLD_RANGE[1]:
        raise InputError(
            f"the {point.ear} ear's {point.level[:40]!r} at {frequency:g} Hz is not a threshold "
            f"from {THRESHOLD_RANGE[0]:g} to {THRESHOLD_RANGE[1]:g} dB HL."
        )
    return frequency, float(match[1]), point.masked or bool(match[2])


def reading_of(name: str, points: Iterable[Point], path: Path, left_out: Iterable[str] = ()) -> Reading:
    """`left_out` names what else the file holds."""
    measured: dict[tuple[bool, str, float], float | None] = {}
    for point in points:
        if is_missing(point.level):
            continue
        try:
            frequency, level, masked = _checked(point)
            if measured.setdefault((masked, point.ear, frequency), level) != level:
                raise InputError(f"the {point.ear} ear already has another threshold at {frequency:g} Hz.")
        except InputError as error:
            raise InputError(f"{path}, {point.place}: {error}") from None
    if len({frequency for *_, frequency in measured}) > MOST_FREQUENCIES:
        raise InputError(f"{path} has more than the limit of {MOST_FREQUENCIES} frequencies.")
    # Without masking the other ear may have answered, so a masked threshold comes last and wins.
    tested = [{key[2]: measured[key] for key in sorted(measured) if key[1] == ear} for ear in EARS]
    heard = [{frequency: level for frequency, level in ear.items() if level is not None} for ear in tested]
    skipped, notes = ", ".join(left_out), []
    for ear, levels, thresholds, other in zip(EARS, tested, heard, heard[::-1], strict=True):
        if not levels:
            remedy = f"Left out: {skipped}." if skipped else "Write 0 for an ear with no loss."
            raise InputError(f"{path} has no threshold for the {ear} ear by air conduction. {remedy}")
        for what, frequencies in (
            ("gave no response", {*levels} - {*thresholds}),
            ("has no threshold", {*other} - {*levels}),
        ):
            if thresholds and frequencies:
                listed = ", ".join(f"{frequency:g}" for frequency in sorted(frequencies))
                notes.append(f"The {ear} ear {what} at {listed} Hz. Its nearest thresholds are used there.")
    if not any(heard):
        raise InputError(f"{path} has no response in either ear, so there is nothing to fit.")
    if any(masked for masked, *_ in measured):
        notes.append("Masking was used. A masked threshold counts before an unmasked one.")
    if skipped:
        notes.append(f"Left out: {skipped}.")
    audiogram = Audiogram.from_points(name[:200], *heard)
    return Reading(audiogram, (*audiogram.cautions, *notes))
