"""Audiogram tables. A cell means what its column, its row and its section say together, or the file is refused."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from hearaid.errors import InputError
from hearaid.fitting.columns import YES, Column, columns_of
from hearaid.fitting.labels import AIR, BONE, MASKING, Label, label
from hearaid.fitting.points import Point, is_level, is_missing
from hearaid.fitting.sections import Remark, Section, Table, tables_in
from hearaid.fitting.sheets import Row, Sheet

_TIME = re.compile(r"[ T]\d\d?:\d\d.*")


class _Elsewhere(InputError):
    """The cause is not in the threshold's row, and the message begins with its place."""


@dataclass
class Visit:
    """One listener's test on one date."""

    points: list[Point] = field(default_factory=list)
    left_out: dict[str, None] = field(default_factory=dict)
    fault: str = ""
    """The first one. It does not matter to other listeners."""
    unknown: dict[str, str] = field(default_factory=dict)
    """The value in each column that is not understood."""
    headed: set[bool] = field(default_factory=set)
    """Whether its sections say that they hold thresholds."""


def read_table(sheets: list[Sheet]) -> dict[tuple[str, ...], Visit]:
    """Thresholds, not yet checked, by the listener's names and ids and, if there are several, the date."""
    found = [(sheet, *tables_in(sheet)) for sheet in sheets]
    if not (found := [each for each in found if each[1]]):
        raise InputError("it has no header row with the columns frequency, left and right, or with frequencies.")
    visits: dict[tuple[tuple[str, ...], str], Visit] = defaultdict(Visit)
    for sheet, tables, footer in found:
        apart = sheet.name if len(found) > 1 and (not (name := label(sheet.name)).understood or name.role) else ""
        for table in tables:
            _Reader(table, footer, sheet.spaced).read(visits, apart)
    if not visits:
        raise InputError("it has no thresholds under its header.")
    kept = {key: visit for key, visit in visits.items() if visit.points or visit.fault} or visits
    dates = defaultdict(list)
    for names, date in kept:
        dates[names].append(date)
    return {(*names, date or "undated") if len(dates[names]) > 1 else names: kept[names, date] for names, date in kept}


class _Reader:
    def __init__(self, table: Table, footer: list[Remark], spaced: bool) -> None:
        header, self._rows, self._footer, self._spaced = table.header, table.rows, footer, spaced
        if spaced and self._rows and label(header[-1].cells[0]).frequency and not is_level(self._rows[0][0].cells[0]):
            header = [*header[:-1], Row(header[-1].place, ["", *header[-1].cells])]
        if spaced and len({len(row.cells) for row in header}) > 1:
            raise InputError(f"{header[-1].place}: spaces do not show which heading is over which. Use commas.")
        self._columns = columns_of(header, [row for row, _ in self._rows])
        self._levels = self._of("levels")
        self._labelled = {test for column in self._columns for each in column.headings for test in each.tests}
        self._labelled |= {
            t for c in self._of("label") for row, _ in self._rows for t in label(row.cell(c.index)).tests
        }
        self._test_columns = {
            column.index
            for column in self._of("label")
            if any(label(row.cell(column.index)).others for row, _ in self._rows)
        }
        self._corner = next(iter(self._of("label", "frequency")), None)
        self._naming = {column.index: self._naming_for(column) for column in self._levels}

    def _of(self, *kinds: str) -> list[Column]:
        return [column for column in self._columns if column.kind in kinds]

    def _naming_for(self, levels: Column) -> list[Column]:
        """The columns that say what these levels are. Tables that stand side by side each have their own."""
        groups: dict[str, list[Column]] = defaultdict(list)
        for column in self._of("label", "frequency", "flag"):
            other_ear = column.ears and levels.ears and column.ears != levels.ears
            other_frequency = {each.frequency for each in column.headings} - {
                None,
                *(h.frequency for h in levels.headings),
            }
            if column.kind != "flag" or not (other_ear or other_frequency):
                groups["" if column.kind == "frequency" else column.title or str(column.index)].append(column)
        return [next((c for c in group[::-1] if c.index < levels.index), group[0]) for group in groups.values()]

    def read(self, visits: dict[tuple[tuple[str, ...], str], Visit], sheet: str) -> None:
        above: dict[int, str] = {}
        for row, section in self._rows:
            if label(row.filled[0]).tests == {"averages"}:
                continue
            cells = self._filled_down(row, above)
            names = [cells[column.index] for column in self._of("listener")] or [section.listener or sheet]
            date = " ".join(_TIME.sub("", cells[column.index]) for column in self._of("visit")).strip()
            blank = all(is_missing(row.cell(column.index)) for column in self._levels)
            if blank and not self._spaced and len(row.cells) <= len(self._columns):
                continue
            visit = visits[tuple(filter(None, names)), date or section.visit or (sheet if sheet not in names else "")]
            try:
                self._check_width(row)
                for column in self._levels:
                    if not is_missing(cells[column.index]):
                        self._take(visit, Row(row.place, cells), column, section)
            except InputError as error:
                visit.fault = visit.fault or (str(error) if isinstance(error, _Elsewhere) else f"{row.place}: {error}")

    def _filled_down(self, row: Row, above: dict[int, str]) -> list[str]:
        """Spreadsheets name a listener, an ear or a test in the first of its rows only."""
        cells = [row.cell(column.index) for column in self._columns]
        naming = self._of("label", "frequency", "listener", "visit")
        leading = any(cells[column.index] for column in naming)
        renamed = any(cells[c.index] not in ("", above.get(c.index)) for c in self._of("listener"))
        for column in naming:
            index = column.index
            if not cells[index] and (leading or (column.kind in ("listener", "visit") and not renamed)):
                cells[index] = above.get(index, "")
            leading &= not row.cell(index)
            above[index] = cells[index]
        return cells

    def _check_width(self, row: Row) -> None:
        width = len(self._columns)
        if any(is_level(cell) for cell in row.cells[width:]):
            raise InputError("it has more values than the header has columns. Is a comma in a number?")
        needed = max((column.index + 1 for column in self._columns if column.kind != "note"), default=0)
        skipped = label(row.cells[0]).others or len(row.cells) == 1
        if self._spaced and not skipped and len(row.cells) < needed:
            raise InputError("a cell is empty, and spaces do not show which. Write - where nothing was measured.")

    def _labels(self, row: Row, levels: Column) -> Iterator[Label]:
        yield from levels.headings
        for column in self._naming[levels.index]:
            cell = row.cells[column.index]
            if column.kind == "flag":
                if cell.casefold() in YES:
                    # A flag for one ear must not move a threshold to it.
                    ears = {ear for c in self._of("label") for ear in label(row.cells[c.index]).ears}
                    yield from column.headings if not column.ears or not ears or ears == column.ears else ()
                continue
            if column.kind == "label" and not cell and column.index in self._test_columns:
                raise InputError(f"the column {column.title!r} does not say which test this is.")
            # The corner of a table may hold its title. "Ear (L/R)" and "AC/BC" only list what is below them.
            for each in column.headings:
                title = each.understood and len(each.ears) < 2 and len(each.tests) < 2
                before = column.index < levels.index
                other_test = AIR not in each.tests and not each.others <= label(cell).tests
                if each.unit or ((title and (each.ears or column is self._corner)) or (other_test and before)):
                    yield each
            if not is_missing(cell) and (column.kind == "label" or label(cell).understood or label(cell).others):
                yield label(cell)

    def _take(self, visit: Visit, row: Row, column: Column, section: Section) -> None:
        labels = list(self._labels(row, column))
        for each in labels:
            if {AIR, BONE} <= each.tests:
                raise InputError(f"{each.text[:40]!r} could be air or bone conduction.")
        own = {test for each in labels for test in each.tests}
        if others := (own | section.tests - ({BONE} if AIR in own else set())) - {AIR}:
            visit.left_out.update(dict.fromkeys(sorted(others)))
            return
        for each in labels:
            if not each.understood:
                raise InputError(f"{each.text[:40]!r} is not understood, and could change what the levels mean.")
        self._check_remarks(visit, row, labels, section, AIR in own | section.tests)
        ears = {ear for each in labels for ear in each.ears} | section.ears
        if len(ears) != 1:
            raise InputError(
                f"it does not say whether {row.cells[column.index][:40]!r} is of the left or the right ear."
            )
        written = [row.cells[c.index] for c in self._naming[column.index] if c.kind == "frequency"]
        written = written or [f"{each:g} Hz" for each in {each.frequency for each in labels} if each]
        if len(written) != 1:
            raise InputError(f"it does not say at which frequency {row.cells[column.index][:40]!r} was measured.")
        marks = {mark for each in labels for mark in each.marks}
        level = "NR" if "no response" in marks else row.cells[column.index]
        visit.points.append(Point(row.place, ears.pop(), written[0], level, "masked" in marks or section.masked))

    def _check_remarks(self, visit: Visit, row: Row, labels: list[Label], section: Section, air: bool) -> None:
        """Free text cannot be understood, but it can cast doubt."""
        if section.strange:
            place, line = section.strange
            raise _Elsewhere(
                f"{place}: the heading {line.text[:40]!r} is not understood. If it is a comment, begin it with #."
            )
        visit.headed.add(section.headed or air)
        if section.headed and False in visit.headed:
            raise InputError("these levels are headed as thresholds, and earlier ones are not. Say what those are.")
        asides = [
            (row.place, label(row.cells[c.index])) for c in self._of("note", "unknown", "visit") if row.cells[c.index]
        ]
        remarks = [*section.remarks, *self._footer]
        for place, each in (*((row.place, each) for each in labels), *asides, *remarks, *filter(None, [section.unit])):
            if each.unit:
                raise _Elsewhere(
                    f"{place}: {each.text[:60]!r} gives levels in {each.unit}, and thresholds must be in dB HL."
                )
        for place, each in (*asides, *remarks):
            doubts = each.others - {"averages"} - (set() if (place, each) in asides else self._labelled)
            doubts -= {MASKING} if len(each.text.split()) > 2 and "level" not in each.marks else set()
            if doubts and not (air and (doubts == {BONE} or AIR in each.tests)):
                raise _Elsewhere(
                    f"{place}: {each.text[:60]!r} speaks of {min(doubts)}. If the table holds none, remove that."
                )
        if not any("no response" in label(row.cells[column.index]).marks for column in self._levels):
            for _, each in asides:
                if "no response" in each.marks:
                    raise InputError(
                        f"{each.text[:40]!r} does not say which level had no response. Write NR in its cell."
                    )
        # What is the same throughout a test, as an age is, cannot tell one kind of level from another.
        for column in self._of("unknown"):
            name = repr(column.title) if column.title else str(column.index + 1)
            if visit.unknown.setdefault(name, row.cells[column.index]) != row.cells[column.index]:
                raise InputError(f"the column {name} is not understood. Remove it, or head it Notes.")
            visit.left_out[f"the column {name}"] = None
