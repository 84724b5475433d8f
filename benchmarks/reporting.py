"""Tables and verdicts for the pages that the reproductions write."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.stats import sem
from scipy.stats import t as student

from hearaid.arrays import Array


def table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (titles, ["---"] * len(titles), *rows))


def spread(values: Array, digits: int = 1) -> str:
    """The mean and the standard deviation."""
    return f"{values.mean():+.{digits}f} ± {values.std(ddof=1):.{digits}f}"


def _interval(values: Array) -> tuple[float, float]:
    return student.interval(0.95, len(values) - 1, values.mean(), sem(values))


def interval(values: Array, digits: int = 1) -> str:
    """The 95 % interval of the mean."""
    return " to ".join(f"{end:+.{digits}f}" for end in _interval(values))


def verdict(values: Array, least: float = 0, most: float = np.inf) -> str:
    """Whether the mean lies between the limits. It is unsure if the mean's 95 % interval reaches over one."""
    low, high = _interval(values)
    return "held" if least < low and high < most else "did not hold" if high < least or most < low else "unsure"


def filled(text: str, parts: Mapping[str, str]) -> str:
    """`text` with each part put between its marks, <!-- name --> and <!-- /name -->."""
    for name, part in parts.items():
        before, after = re.split(rf"<!-- {name} -->.*<!-- /{name} -->", text, flags=re.DOTALL)
        text = f"{before}<!-- {name} -->\n{part}\n<!-- /{name} -->{after}"
    return text
