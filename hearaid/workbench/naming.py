"""A result's name, which shows how it differs from the others of its method."""

from collections.abc import Sequence
from itertools import count

from hearaid.methods.registry import method_title
from hearaid.workbench.results import ShownResult
from hearaid.workbench.variants import settings_read

_LONGEST = 180


def name_of(result: ShownResult, others: Sequence[ShownResult]) -> str:
    name = (result.saved.report.get("source") or _described(result, others))[:_LONGEST]
    taken = {other.saved.name for other in others}
    return next(free for number in count(1) if (free := name + f" ({number})" * (number > 1)) not in taken)


def _described(result: ShownResult, others: Sequence[ShownResult]) -> str:
    settings, live = result.saved.settings, bool(result.saved.report.get("live"))
    parts = [method_title(settings.method) + " (live)" * live]
    kin = [
        other
        for other in others
        if (other.saved.settings.method, bool(other.saved.report.get("live"))) == (settings.method, live)
        and not other.saved.report.get("source")
    ]
    if not kin:
        return parts[0]
    first = settings_read(kin[0].saved.settings, live)
    for key, value in settings_read(settings, live).items():
        if value != first.get(key):
            words = key.rpartition(".")[2].replace("_", " ")
            parts.append(f"{words} {value:g}" if isinstance(value, float) else f"{words} {str(value).lower()}")
    ours, theirs = result.made_from, kin[0].made_from
    if isinstance(ours, tuple) and isinstance(theirs, tuple):
        files, span, layout = ours[:3]
        if (files, span) != theirs[:2]:
            noise = f"noise {span[0]:.1f}–{span[1]:.1f} s" if span else files and f"noise {files[0].name}"
            parts.append(noise or "no calibration")
        if layout != theirs[2]:
            parts.append(f"layout {layout.name}")
    return ", ".join(parts)
