"""A study's means as a table: in plain text, Markdown or LaTeX."""

import re
from collections.abc import Sequence
from pathlib import Path

from hearaid.errors import InputError
from hearaid.outputs import atomic_output
from hearaid.study.statistics import Mean, Means
from hearaid.workbench.table import COLUMNS

Table = tuple[str, list[list[str]]]
"""A caption, then the titles and the lines."""
MEANS = "Means over the scenes ± half the 95% interval"
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"µ": r"$\mu$", "°": r"$^\circ$", "<": "$<$", ">": "$>$", "|": "$|$", "[": "{[}", "]": "{]}"}
_LATEX |= {letter: "\\" + letter for letter in "&%$#_{}"}


def against_caption(name: str) -> str:
    return f"Paired differences from {name} ± half the 95% interval"


def mean_cells(means: Means) -> list[list[str]]:
    keys = [key for key in COLUMNS if any(key in figures for figures in means.values())]
    lines = [["Method", "Scenes", *(COLUMNS[key][0] for key in keys)]]
    for name, figures in means.items():
        scenes = max((mean.scenes for mean in figures.values()), default=0)
        lines.append([name, str(scenes), *(_cell(figures.get(key), COLUMNS[key][1]) for key in keys)])
    return lines


def _cell(mean: Mean | None, digits: int) -> str:
    if mean is None:
        return ""
    return f"{mean.mean:z.{digits}f}" + ("" if mean.high is None else f" ± {mean.high - mean.mean:.{digits}f}")


def as_markdown(table: Table) -> str:
    titles, *lines = ([_markdown(cell) for cell in line] for line in table[1])
    rule = ["---", *["---:"] * (len(titles) - 1)]
    return "\n".join([f"{_markdown(table[0])}:", "", *(f"| {' | '.join(line)} |" for line in (titles, rule, *lines))])


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))


def as_latex(table: Table) -> str:
    """It needs no package."""
    titles, *lines = (" & ".join(map(_latex, line)) + r" \\" for line in table[1])
    head = [r"\begin{table}", r"\centering", rf"\caption{{{_latex(table[0])}.}}"]
    body = [rf"\begin{{tabular}}{{l{'r' * (len(table[1][0]) - 1)}}}", r"\hline", titles, r"\hline", *lines, r"\hline"]
    return "\n".join([*head, *body, r"\end{tabular}", r"\end{table}"])


def _latex(text: str) -> str:
    return re.sub(r"^-(?=\d)", "$-$", "".join(_LATEX.get(letter, letter) for letter in " ".join(text.split())))


FORMATS = {".md": as_markdown, ".tex": as_latex}


def write_tables(tables: Sequence[Table], path: Path, force: bool = False) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot write {path}: the name must end in {' or '.join(FORMATS)}.")
    with atomic_output(path, force) as scratch:
        scratch.write_text("\n\n".join(map(FORMATS[path.suffix.lower()], tables)) + "\n", "utf-8", "replace")
