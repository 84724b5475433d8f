"""Reading a recording of heads' yaw from a CSV file."""

import csv
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from hearaid.arrays import Array
from hearaid.errors import InputError
from hearaid.scenes.motion import YAW_RATE
from hearaid.storage import read_text

_MOST_BYTES, _MOST_SECONDS = 20_000_000, 86_400
_TIME = re.compile(r"\b(t|s|ms|secs?|seconds|milliseconds|time|timestamp)\b")


def read_yaws(path: Path) -> Array:
    """(people, angles) in degrees at `YAW_RATE`.

    Each column is a person, unless some titles say "yaw". A column of times sets the rate, and one that counts the rows
    is passed over.
    """
    titles, columns = _table(path)
    timed = next((index for index, title in enumerate(titles) if _TIME.search(title)), None)
    times = np.arange(columns.shape[1]) / YAW_RATE
    if timed is not None:
        times = (columns[timed] - columns[timed, 0]) / (1000 if re.search(r"\bms\b|milli", titles[timed]) else 1)
    if (np.diff(times) < 0).any() or not 1 <= times[-1] <= _MOST_SECONDS:
        raise InputError(
            f"{path} must cover from a second to a day, in order; without times, at {YAW_RATE} rows a second."
        )
    named = [index for index, title in enumerate(titles) if "yaw" in title and index != timed]
    people = named or [index for index, each in enumerate(columns) if index != timed and (np.diff(each) != 1).any()]
    if not named and any((np.diff(columns[index]) > 0).all() for index in people):
        raise InputError(f'A column of {path} only rises: give it the title "time" or "yaw".')
    degrees = [np.degrees(columns[index]) if re.search(r"\brad", titles[index]) else columns[index] for index in people]
    if not (moving := [np.unwrap(each, period=360) for each in degrees if np.ptp(each)]):
        raise InputError(f"{path} has no column of angles that change.")
    return np.array([np.interp(np.arange(round(times[-1] * YAW_RATE) + 1) / YAW_RATE, times, each) for each in moving])


def _table(path: Path) -> tuple[list[str], Array]:
    """The columns that hold numbers: the words of their titles, which may be none, and the numbers (columns, rows)."""
    lines = read_text(path, _MOST_BYTES, "a table of angles").splitlines()
    middle = "".join(lines[len(lines) // 2 :][:20])
    reader = csv.reader(lines, delimiter=next((each for each in ";\t|" if each in middle), ","), skipinitialspace=True)
    titles, used, table = list[str](), list[int](), list[list[float]]()
    try:
        for cells in reader:
            if not "".join(cells).strip() or (table and cells[0].startswith("#")):
                continue
            numbers = {column: number for column, cell in enumerate(cells) if (number := _number(cell)) is not None}
            if not (table or numbers):
                titles = [re.sub(r"[\W_]+", " ", cell.lower()) for cell in cells]
                continue
            if not table:
                used, first = list(numbers), reader.line_num
            if odd := numbers.keys() ^ used:
                line = reader.line_num if min(odd) in used else first
                raise InputError(f"{path}, line {line}: column {min(odd) + 1} does not hold a number.")
            table.append(list(numbers.values()))
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}.") from error
    if not table:
        raise InputError(f"{path} has no rows of angles.")
    if titles and len(titles) <= used[-1]:
        raise InputError(f"{path} has more columns than titles. With decimal commas, put semicolons between cells.")
    return [titles[column] if titles else "" for column in used], np.array(table).T


def _number(cell: str) -> float | None:
    with suppress(ValueError):
        number = float(cell.replace(",", ".").replace("−", "-").strip(" °"))
        return number if abs(number) < 1e15 else None
    return None
