"""Rows of cells, from text or from a workbook."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import NamedTuple

from hearaid.errors import InputError
from hearaid.fitting.labels import label
from hearaid.fitting.points import hertz, is_level

MOST_TITLE_ROWS, MOST_CELLS, MOST_COLUMNS = 100, 300_000, 1000
_MOST_UNPACKED = 20_000_000
_MOST_LETTERS = 500
_KILOHERTZ = {1000, 1500, 2000, 3000, 4000, 6000, 8000}


class Row(NamedTuple):
    place: str
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]


class Sheet(NamedTuple):
    name: str
    rows: list[Row]
    spaced: bool = False
    """Whether spaces part the cells, so that an empty cell leaves no trace."""


def is_header(row: Row) -> bool:
    """Whether the row names a column of frequencies, or the frequencies of several columns."""
    words = [label(cell) for cell in row.filled if not is_level(cell)]
    numbers = [cell for cell in row.filled if is_level(cell)]
    named = any(each.role == "frequency" and each.understood and not each.frequency for each in words)
    if not any(map(hertz, numbers)):
        return (named and len(words) > 1 and not re.search(r"\d", "".join(numbers))) or sum(
            bool(each.frequency) for each in words
        ) > 1
    # No threshold is as high as most frequencies. The same in kHz look like thresholds, unless they are the usual ones.
    bare = {hertz(cell) or 0 for cell in numbers if re.fullmatch(r"\d{3,}|\d+\W\d{3}(\.0+)?|\d{3,}[.,]0+", cell)}
    in_khz = {hertz(cell) or 0 for cell in numbers} - bare
    if any(each < 125 or each % 5 for each in bare) or not all(each > 0 and each % 125 == 0 for each in in_khz):
        return False
    bare |= {each.frequency for each in words if each.frequency and re.search(r"\d ?(k|hz)|\d{3}", each.text.lower())}
    if len(bare) > 1:
        return in_khz <= _KILOHERTZ
    usual = len(in_khz & {125, 250, 500, 750, *_KILOHERTZ})
    enough = usual > 3 or (usual == len(in_khz) > 1 and not is_level(row.cells[0]))
    return not bare and enough and (named or bool(in_khz & {250, 500}))


def text_sheet(text: str) -> Sheet:
    """The separator is the one under which most cells of a header are understood."""

    def understood(separator: str) -> int:
        headers = filter(is_header, islice(_kept(_split(text, separator)), MOST_TITLE_ROWS))
        return max((sum(label(cell).understood for cell in row.filled) for row in headers), default=0)

    try:
        for separators in (",;\t|", ("  ", " ")):
            if max(scores := [understood(each) for each in separators]):
                # "Left ear" is one cell where wider gaps part the columns.
                best = "  " if " " in separators and scores[0] else separators[scores.index(max(scores))]
                return Sheet("", list(_kept(_split(text, best))), " " in best)
    except csv.Error as error:
        raise InputError(f"it is not a table: {error}.") from None
    return Sheet("", [])


def workbook_sheets(data: bytes) -> list[Sheet]:
    import openpyxl

    try:
        if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist()) > _MOST_UNPACKED:
            raise InputError(f"it unpacks to more than the limit of {_MOST_UNPACKED // 10**6} MB.")
        with warnings.catch_warnings(action="ignore"):
            sheets = []
            for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()
                rows = (
                    Row(f"sheet {sheet.title}, row {number}", [_written(value) for value in values])
                    for number, values in enumerate(sheet.iter_rows(values_only=True), 1)
                )
                sheets.append(Sheet(sheet.title, list(_kept(rows))))
            return sheets
    except InputError:
        raise
    except Exception as error:  # A damaged workbook raises whatever its ZIP or XML parser does.
        raise InputError("it cannot be read as an xlsx workbook. Save it again as xlsx or CSV.") from error


def _written(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return "" if value is None else str(value.date() if isinstance(value, datetime) else value)


def _split(text: str, separator: str) -> Iterator[Row]:
    lines = io.StringIO(text, newline=None)
    if " " in separator:
        for number, line in enumerate(lines, 1):
            yield Row(f"row {number}", re.split(rf"\s{{{len(separator)},}}|\t|(?<=\d) (?=-?\d)", line.strip()))
    else:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        yield from (Row(f"row {rows.line_num}", cells) for cells in rows)


def _kept(rows: Iterator[Row]) -> Iterator[Row]:
    """Without empty rows and ruled lines."""
    count = 0
    for place, cells in rows:
        cells = [" ".join(cell.split())[:_MOST_LETTERS] for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        count += len(cells) or 1
        if count > MOST_CELLS or len(cells) > MOST_COLUMNS:
            raise InputError(f"{place}: the table passes the limit of {MOST_CELLS:,} cells or {MOST_COLUMNS} columns.")
        if any(re.search(r"[\w↓]", cell) for cell in cells):
            yield Row(place, cells)
