"""The user's choice of who is heard, as changes to the settings. A direction is never both favoured and shut out."""

from hearaid.array.steering import STEP
from hearaid.settings.presets import changed
from hearaid.settings.schema import Settings
from hearaid.talkers.sector import NEAR

WIDTHS = (15, 30, 50, 75, 110, 180)
"""The steps in which the sector is widened and narrowed."""


def _is_near(chosen: float | None, degrees: float) -> bool:
    return chosen is not None and abs((chosen - degrees + 180) % 360 - 180) <= NEAR


def _chosen(settings: Settings, direction: float | None, shut: float | None) -> Settings:
    return changed(settings, direction=direction, talkers={"shut_out_degrees": shut})


def favour(settings: Settings, degrees: float) -> Settings:
    """Hear only this direction. If it was favoured or shut out already, undo that."""
    direction, shut = settings.direction, settings.talkers.shut_out_degrees
    if _is_near(shut, degrees):
        return _chosen(settings, direction, None)
    return _chosen(settings, None if _is_near(direction, degrees) else STEP * round(degrees / STEP), shut)


def shut_out(settings: Settings, degrees: float) -> Settings:
    """Take a voice from this direction for noise. If it was shut out already, undo that."""
    direction, shut = settings.direction, settings.talkers.shut_out_degrees
    if _is_near(shut, degrees):
        return _chosen(settings, direction, None)
    return _chosen(settings, None if _is_near(direction, degrees) else direction, STEP * round(degrees / STEP))


def locked(settings: Settings, degrees: float | None) -> Settings:
    """Stay on this direction, or with None follow the talkers again."""
    shut = settings.talkers.shut_out_degrees
    if degrees is None:
        return _chosen(settings, None, shut)
    return _chosen(settings, STEP * round(degrees / STEP), None if _is_near(shut, degrees) else shut)


def widened(settings: Settings, wider: bool) -> Settings:
    """One step wider or narrower. It ends a lock, under which the width would have no effect."""
    width = settings.talkers.width_degrees
    steps = [each for each in WIDTHS if each > width] if wider else [each for each in WIDTHS[::-1] if each < width]
    return changed(settings, direction=None, talkers={"width_degrees": next(iter(steps), width)})
