"""The table that compares methods, as text and as CSV. The window imports this, so it loads little."""

import csv
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hearaid.outputs import atomic_output

UNPROCESSED = "unprocessed"

COLUMNS = {
    "sdr": ("SDR (dB)", 1, "The talker against everything else, forgiving a fixed filter."),
    "sdr_gain": ("SDR gain (dB)", 1, "The SDR less that of the unprocessed microphones."),
    "sir": ("SIR (dB)", 1, "The talker against the noise that is left."),
    "sar": ("SAR (dB)", 1, "Talker and noise against the artefacts that the method added."),
    "si_sdr": ("SI-SDR (dB)", 1, "The talker against everything else, forgiving only a gain."),
    "estoi": ("ESTOI", 2, "Predicted intelligibility, from 0 to 1."),
    "estoi_gain": ("ESTOI gain", 2, "The ESTOI less that of the unprocessed microphones."),
    "haspi": ("HASPI", 2, "Predicted intelligibility for the listener's better ear, from 0 to 1."),
    "hasqi": ("HASQI", 2, "Predicted quality for the listener's better ear, from 0 to 1."),
    "mbstoi": ("MBSTOI", 2, "Predicted intelligibility with two normal ears, from 0 to 1."),
    "mbstoi_loss": ("MBSTOI with loss", 2, "The same after a simulation of the listener's hearing loss."),
    "ild": ("ILD error (dB)", 1, "How far the talker's level difference between the ears has moved."),
    "itd": ("ITD error (µs)", 0, "How far the talker's time difference between the ears has moved."),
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
CONDITIONS = {
    "snr": "SNR (dB)",
    "rt60": "RT60 (s)",
    "angle": "Angle (°)",
    "distance": "Distance (m)",
    "talkers": "Talkers",
    "seed": "Scene's seed",
    "listener": "Listener",
    "folder": "Folder",
}
_FACTS = {
    "delay_samples": "Delay (samples)",
    "source": "File",
    "version": "Version",
    "method_version": "Method's version",
    "seed": "Seed",
    "settings": "Settings",
}


@dataclass(frozen=True)
class Row:
    name: str
    figures: dict[str, float] = field(default_factory=dict)
    """Those of `COLUMNS` that are known."""
    file: Path | None = None
    error: str = ""
    """Why the method could not run."""
    scene: str = ""
    conditions: dict[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    facts: dict[str, Any] = field(default_factory=dict)
    """What it takes to make it again, such as the version, the settings and the seed."""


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


def aligned_text(table: list[list[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    lines = ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]).rstrip() for name, *rest in table]
    return "\n".join(lines)


def as_text(rows: Sequence[Row]) -> str:
    table = aligned_text(cells([row for row in rows if not row.error]))
    return "\n".join([table, *(f"{row.name}: {row.error}" for row in rows if row.error)])


def write_csv(rows: Sequence[Row], path: Path, force: bool = False) -> None:
    safe = [Row(inert(row.name), row.figures, error=inert(row.error)) for row in rows]
    table, records = cells(safe, extra_decimals=2), list(map(_record, rows))
    titles = ["Scene", *CONDITIONS.values(), "Warnings", *_FACTS.values()]
    titles = [title for title in titles if any(title in record for record in records)]
    for line, record in zip(table, [dict(zip(titles, titles, strict=True)), *records], strict=True):
        more = [record.get(title, "") for title in titles]
        line[:] = [*more[:1], *line, *more[1:]]
    write_cells(table, path, force)


def write_cells(table: Sequence[Sequence[Any]], path: Path, force: bool = False) -> None:
    # Excel reads the file as UTF-8 only if it starts with a byte-order mark.
    with (
        atomic_output(path, force) as scratch,
        scratch.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        csv.writer(file).writerows(table)


def _record(row: Row) -> dict[str, Any]:
    """By title, what a row has beside its name and figures."""
    found = {"Scene": row.scene, "Warnings": " ".join(row.warnings)}
    found |= {title: row.conditions.get(key, "") for key, title in CONDITIONS.items()}
    found |= {title: row.facts.get(key, "") for key, title in _FACTS.items()}
    texts = {title: json.dumps(value) if isinstance(value, dict) else value for title, value in found.items()}
    return {title: inert(value) if isinstance(value, str) else value for title, value in texts.items() if value != ""}


def inert(text: str) -> str:
    """Text that a spreadsheet will not run as a formula, even where it splits cells at semicolons or tabs."""
    text = " ".join(text.replace(";", ",").split())
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text
