"""Tables and verdicts for the pages that the reproductions write."""

import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.stats import t as student

from hearaid.arrays import Array


def table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (titles, ["---"] * len(titles), *rows))


def spread(values: Array, digits: int = 1) -> str:
    """The mean and the standard deviation."""
    return f"{values.mean():+.{digits}f} ± {values.std(ddof=1):.{digits}f}"


def verdict(values: Array, least: float = 0, most: float = np.inf) -> str:
    """Whether the mean lies between the limits. It is unsure if the mean's 95 % interval reaches over one."""
    mean, count = values.mean(), len(values)
    margin = student.ppf(0.975, count - 1) * values.std(ddof=1) / count**0.5
    if min(abs(mean - least), abs(mean - most)) <= margin:
        return "unsure"
    return "held" if least < mean < most else "did not hold"


def filled(text: str, parts: Mapping[str, str]) -> str:
    """`text` with each part put between its marks, <!-- name --> and <!-- /name -->."""
    for name, part in parts.items():
        before, after = re.split(rf"<!-- {name} -->.*<!-- /{name} -->", text, flags=re.DOTALL)
        text = f"{before}<!-- {name} -->\n{part}\n<!-- /{name} -->{after}"
    return text
