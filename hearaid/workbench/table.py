"""The table that compares methods, as text and as CSV. The window imports this, so it loads little."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hearaid.outputs import atomic_output

UNPROCESSED = "unprocessed"

COLUMNS = {
    "sdr": ("SDR (dB)", 1, "The talker against everything else, forgiving a fixed filter."),
    "sdr_gain": ("SDR gain (dB)", 1, "The SDR less that of the unprocessed microphones."),
    "sir": ("SIR (dB)", 1, "The talker against the noise that is left."),
    "sar": ("SAR (dB)", 1, "Talker and noise against the artefacts that the method added."),
    "si_sdr": ("SI-SDR (dB)", 1, "The talker against everything else, forgiving only a gain."),
    "estoi": ("ESTOI", 2, "Predicted intelligibility, from 0 to 1."),
    "level_db": ("Partners (dB)", 1, "The partners' gain, as the mean over the octaves from 250 Hz to 4 kHz."),
    "colour_db": ("Colour (dB)", 1, "The range of the partners' gain over those octaves."),
    "onset_db": (
        "Onsets (dB)",
        1,
        "The partners' gain in the first half second of a turn, against their gain overall.",
    ),
    "worst_turn_db": ("Worst turn (dB)", 1, "The least gain of a whole turn, against the gain overall."),
    "level": ("Level change (dB)", 1, "The output's level against the microphones'. It says nothing of quality."),
    "quiet_level": ("In pauses (dB)", 1, "The same in the recording's quietest fifth, which is mostly noise."),
    "seconds": ("Time (s)", 2, "How long the method took, without scoring."),
}
"""Each figure's title, decimals and meaning."""


@dataclass(frozen=True)
class Row:
    name: str
    figures: dict[str, float] = field(default_factory=dict)
    """Those of `COLUMNS` that are known."""
    file: Path | None = None
    error: str = ""
    """Why the method could not run."""


def columns(rows: Sequence[Row]) -> list[str]:
    """The figures that some row has. With scores to show, the changes of level are left out."""
    known = {key for row in rows for key in row.figures}
    return [key for key in COLUMNS if key in known and not ("sdr" in known and key.endswith("level"))]


def cells(rows: Sequence[Row], extra_decimals: int = 0) -> list[list[str]]:
    """The titles, then a line for each row. A figure that is not known is empty."""
    keys, problems = columns(rows), any(row.error for row in rows)
    table = [["Method", *(COLUMNS[key][0] for key in keys), *["Problem"] * problems]]
    for row in rows:
        figures = (
            f"{row.figures[key]:z.{COLUMNS[key][1] + extra_decimals}f}" if key in row.figures else "" for key in keys
        )
        table.append([row.name, *figures, *[row.error] * problems])
    return table


def as_text(rows: Sequence[Row]) -> str:
    table = cells([row for row in rows if not row.error])
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    lines = ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]).rstrip() for name, *rest in table]
    return "\n".join(lines + [f"{row.name}: {row.error}" for row in rows if row.error])


def write_csv(rows: Sequence[Row], path: Path, force: bool = False) -> None:
    safe = [Row(_inert(row.name), row.figures, error=_inert(row.error)) for row in rows]
    # Excel reads the file as UTF-8 only if it starts with a byte-order mark.
    with (
        atomic_output(path, force) as scratch,
        scratch.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        csv.writer(file).writerows(cells(safe, extra_decimals=2))


def _inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula, even where it splits cells at semicolons or tabs."""
    text = " ".join(text.replace(";", ",").split())
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
