"""A sheet as tables, and the titles, headings and remarks that stand over each of their rows."""

import re
from dataclasses import dataclass, field, replace

from hearaid.fitting.columns import columns_of
from hearaid.fitting.labels import AIDED, AIR, Label, label
from hearaid.fitting.points import is_level, is_missing
from hearaid.fitting.sheets import Row, Sheet, is_header

_KEYS = ("listener", "visit", "about", "note")
_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?])")
"""Not a spreadsheet's error value."""
_NOT_DONE = re.compile(
    r"\bnot (tested|done|measured|performed|used)\b|^\w+[:\s]+(no|none)$|^masking[:\s]+yes$", re.IGNORECASE
)

Remark = tuple[str, Label]
"""A text with its place."""


@dataclass(frozen=True)
class Section:
    listener: str = ""
    visit: str = ""
    ears: frozenset[str] = frozenset()
    tests: frozenset[str] = frozenset()
    masked: bool = False
    headed: bool = False
    """Whether a heading has named air conduction or thresholds."""
    unit: Remark | None = None
    remarks: tuple[Remark, ...] = ()
    """Sentences that name another test, and so may or may not be headings."""
    strange: Remark | None = None
    """A heading among the thresholds that is not understood."""


@dataclass
class Table:
    header: list[Row]
    rows: list[tuple[Row, Section]] = field(default_factory=list)


def tables_in(sheet: Sheet) -> tuple[list[Table], list[Remark]]:
    """The tables, and the remarks under the last one, which may speak of them all."""
    tables: list[Table] = []
    rows, levels = sheet.rows, set[int]()
    headings, start = _Headings(), 0
    if sheet.name:
        headings.take(Row(f"sheet {sheet.name}", [sheet.name]))
    headers = [is_header(row) for row in rows]
    while start < len(rows):
        if header := _header_at(rows, headers, start, levels):
            tables.append(Table(header))
            start += len(header)
            ahead = [row for row in rows[start : start + 3] if any(map(is_level, row.cells))]
            levels = {column.index for column in columns_of(header, ahead) if column.kind in ("levels", "flag")}
            headings.fresh = False
            continue
        row, start = rows[start], start + 1
        following = rows[start] if start < len(rows) and not headers[start] else None
        if tables and _is_data(row, levels, following):
            tables[-1].rows.append((row, headings.over_data()))
        else:
            headings.take(row)
    return tables, headings.pending


def _header_at(rows: list[Row], headers: list[bool], start: int, levels: set[int]) -> list[Row]:
    """Up to three rows, of which the upper ones group the columns: the ears over AC and BC, for instance."""

    def is_tier(row: Row) -> bool:
        labels = [label(cell) for cell in row.cells[1:] if cell]
        return not any(map(is_level, row.cells)) and any(
            each.understood and (each.ears or each.tests or each.marks or each.unit) for each in labels
        )

    end = start
    while end < min(start + 2, len(rows)) and not headers[end] and is_tier(rows[end]) and not _pairs(rows[end]):
        if levels and not any(rows[end].cell(index) for index in levels):
            break
        # Two cells, as in "Test, UCL", speak of the whole table.
        if len(rows[end].cells) == 2 and rows[end].cells[0]:
            break
        end += 1
    if end == len(rows) or not headers[end]:
        return []
    end += 1
    while end < min(start + 3, len(rows)):
        row, upper = rows[end], [label(cell) for each in rows[start:end] for cell in each.cells]
        first = next((index for index, cell in enumerate(rows[end - 1].cells) if label(cell).frequency), 0)
        if headers[end]:
            below = not any(each.frequency for each in upper) and row.cells != rows[end - 1].cells
            below &= not row.cells[0] or any(label(cell).frequency for cell in row.cells) or len(row.cells) > 2
        else:
            below = (
                is_tier(row)
                and not all(map(is_missing, row.cells[first:]))
                and not any(label(cell).frequency for cell in row.cells)
            )
        if not below:
            break
        end += 1
    return rows[start:end]


def _is_data(row: Row, levels: set[int], following: Row | None) -> bool:
    first, pairs = label(row.filled[0]), _pairs(row)
    index = row.cells.index(first.text)
    if _COMMENT.match(first.text) or len(pairs) > 1 or (pairs and not any(map(is_level, row.cells[2:]))):
        return False
    if len(row.filled) == 1 and "no response" in first.marks and index not in levels:
        return False
    if any(map(is_level, row.cells)) or first.frequency:
        return True
    if any(not is_missing(row.cell(each)) for each in levels):
        return len(row.filled) > 1 and first.understood and bool(first.ears) and index not in levels
    if len(row.filled) > 1:
        return first.role != "label"
    # One label is a heading, unless it is a row left blank among rows that have such labels themselves.
    below = label(following.cell(index) if following and any(map(is_level, following.cells)) else "")
    other_ear = first.ears and below.ears and (first.ears != below.ears or (below.tests and AIDED not in first.tests))
    return first.understood and bool(other_ear or (index and first.tests and below.tests))


def _pairs(row: Row) -> list[tuple[str, str]]:
    """Roles and values, from a line such as "Name: Ann, Date: 2024-05-01"."""
    parts = [part.strip() for cell in row.filled for part in re.split(r":(?!\d\d\b)", cell.lstrip("# "), maxsplit=1)]
    pairs: list[tuple[str, str]] = []
    for part in filter(None, parts):
        key = label(part)
        if key.role in _KEYS and key.understood and not re.search(r"\d", part):
            pairs.append((key.role, ""))
        elif pairs:
            pairs[-1] = pairs[-1][0], f"{pairs[-1][1]} {part}".strip()
        else:
            break
    return pairs


class _Headings:
    def __init__(self) -> None:
        self.section, self.fresh = Section(), False
        """`fresh` says that the last line was a heading too, which the next one adds to."""
        self.pending: list[Remark] = []
        self._titles: set[str] = set()
        self._begun = False
        self._named: set[str] = set()

    def over_data(self) -> Section:
        self.fresh, self.pending, self._begun, self._named = False, [], True, set()
        return self.section

    def take(self, row: Row) -> None:
        line, pairs = label(" ".join(row.filled)[:500]), _pairs(row)
        if _NOT_DONE.search(line.text) and not line.unit and len(line.tests) == 1:
            return
        section, remark = self.section, (row.place, line)
        for role, value in pairs:
            if value and role in ("listener", "visit"):
                value = f"{getattr(section, role)} {value}" if role in self._named else value
                section = replace(section, listener=value) if role == "listener" else replace(section, visit=value)
                self._named.add(role)
        if pairs and not line.unit and all(role in ("listener", "about") for role, _ in pairs) and len(row.filled) < 3:
            pass
        elif line.understood and not pairs and len(line.ears) < 2 and len(line.tests - {AIDED}) < 2:
            section = self._headed(section, remark)
        elif line.others or line.unit:
            section = replace(section, remarks=(*section.remarks[-20:], remark))
            self.pending.append(remark)
        elif self._begun and not pairs and line.text not in self._titles and not line.text.startswith("#"):
            section = replace(section, strange=remark)
        if not self._begun:
            self._titles.add(line.text)
        self.section = section

    def _headed(self, section: Section, remark: Remark) -> Section:
        line = remark[1]
        tests = section.tests
        if line.tests:
            tests = line.tests | (tests if self.fresh else tests & {AIDED})
            self.fresh = True
        if "unaided" in line.marks:
            tests -= {AIDED}
        # A unit that came with a test ends with it.
        ended = section.unit and section.unit[1].tests and line.tests
        if line.unit and not line.others:
            self.pending.append(remark)
        return replace(
            section,
            ears=line.ears or section.ears,
            tests=tests,
            headed=section.headed or AIR in line.tests or ("level" in line.marks and not line.ears),
            masked="masked" in line.marks or (section.masked and not (line.tests or line.marks)),
            unit=remark if line.unit else None if ended else section.unit,
        )
