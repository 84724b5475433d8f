"""What each column of an audiogram table holds, by its headings and its cells."""

from dataclasses import dataclass
from typing import Literal

from hearaid.errors import InputError
from hearaid.fitting.labels import AIR, MASKING, Label, label
from hearaid.fitting.points import is_level, is_missing
from hearaid.fitting.sheets import Row

YES = {"yes", "y", "true", "1", "x", "ja", "oui", "si", "wahr", "vrai"}
_NO = {"no", "n", "false", "0", "nein", "non", "falsch", "faux"}

Kind = Literal["levels", "label", "frequency", "flag", "listener", "visit", "note", "about", "unknown"]


@dataclass(frozen=True)
class Column:
    index: int
    headings: tuple[Label, ...]
    kind: Kind

    @property
    def title(self) -> str:
        return " ".join(each.text for each in self.headings)[:40]

    @property
    def ears(self) -> set[str]:
        return {ear for each in self.headings for ear in each.ears}


def columns_of(header: list[Row], rows: list[Row]) -> list[Column]:
    """A heading in an upper row reaches to the right, over the cells that were merged with it."""
    width = max(len(row.cells) for row in header)
    above, stacks = [""] * len(header), []
    for index in range(width):
        own = [row.cell(index) for row in header]
        first = next((tier for tier, cell in enumerate(own) if cell), 0)
        above = above[:first] + own[first:]
        spread = [each for each in map(label, above[:first]) if each.text and (each.ears or not each.role)]
        spread += [each for each in map(label, above[:first]) if each.tests and each not in spread]
        stacks.append((*spread, *(label(cell) for cell in own if cell)))
    across = any(each.frequency for stack in stacks for each in stack)
    columns = [_column(index, stack, [row.cell(index) for row in rows], across) for index, stack in enumerate(stacks)]
    seen: set[object] = set()
    for column in columns:
        meaning = frozenset(each.text.casefold() for each in column.headings)
        if column.kind in ("frequency", "label"):
            seen.clear()
        elif column.kind == "levels" and meaning in seen:
            name = column.title
            raise InputError(f"{header[-1].place}: more than one column could be the {name} column. Keep one of them.")
        seen.add(meaning)
    return columns


def _column(index: int, headings: tuple[Label, ...], cells: list[str], across: bool) -> Column:
    kind = _kind(headings, cells, across)
    masking = [each for each in headings if each.tests == {MASKING} or each.marks == {"masked"}]
    if masking and kind == "flag":
        headings = tuple(label(" ".join([*e.ears, "masked"])) if e.tests == {MASKING} else e for e in headings)
    elif masking and kind == "label":
        # It says how the masking was done, or in which ear.
        if any(label(cell).ears or not label(cell).marks for cell in cells if not is_missing(cell)):
            return Column(index, headings, "about")
        headings = ()
    return Column(index, headings, kind)


def _kind(headings: tuple[Label, ...], cells: list[str], across: bool) -> Kind:
    filled = [cell for cell in cells if not is_missing(cell)]
    roles = {each.role for each in headings}
    tests, marks = {t for each in headings for t in each.tests}, {m for each in headings for m in each.marks}
    ears = {ear for each in headings for ear in each.ears}
    numeric = any(map(is_level, filled))
    counts = len(cells) > 1 and cells in ([str(n + first) for n in range(len(cells))] for first in (0, 1))
    if counts and (not headings or (not across and "listener" in roles)):
        return "about"
    answers = {cell.casefold() for cell in filled}
    at_frequency = any(each.frequency for each in headings)
    zeros = answers == {"0"} and (ears or at_frequency or tests == {AIR})
    if (tests or marks - {"level", "decibels"}) and answers and answers <= YES | _NO and not zeros:
        return "flag"
    if at_frequency:
        return "levels"
    named: tuple[Kind, ...] = ("about", "note", "listener", "visit")
    for role in named:
        if role in roles and (role == "note" or not (numeric and (ears or tests))):
            return role
    if "frequency" in roles and not across and not marks and not any(each.others for each in headings):
        return "frequency"
    if any(each.others for each in headings) and (numeric or any(cell[0].isdigit() for cell in filled)):
        return "levels"
    says = len(ears) == 1 or tests or marks or any(each.unit for each in headings)
    if says and not across and (numeric or not filled or len(ears) == 1):
        # Alone, "Masked" over numbers could as well be the level of the masking noise.
        return "levels" if ears or tests or marks != {"masked"} else "unknown"
    if across and numeric and len(ears) == 1:
        return "levels"
    if all(each.understood for each in headings) and not numeric:
        return "label"
    labels = [label(cell) for cell in filled]
    return "label" if labels and all(each.understood and (each.ears or each.tests) for each in labels) else "unknown"
