"""The one way in which the user changes the fitting in force, and the question that may come first."""

from PySide6.QtWidgets import QWidget

from hearaid.errors import InputError
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.levels import Levels, known_levels
from hearaid.fitting.prescription import most_gain
from hearaid.fitting.rise import MOST_UNASKED_DB, rise_db
from hearaid.settings.fitting import FittingSettings
from hearaid_ui.common import dialogs
from hearaid_ui.common.state import AppState


def change_fitting(
    parent: QWidget, state: AppState, audiogram: Audiogram | None, settings: FittingSettings, from_file: bool = False
) -> bool:
    """Whether it was put in force. Small steps add up: a rise counts from the softest fitting since the last yes."""
    now, new = (state.audiogram, state.settings.fitting), (audiogram, settings)
    if new == now:
        return True
    heard = list(dict.fromkeys([*state.heard_fittings, now]))
    rise = rise_db(heard, new, _devices())
    lines = [f"This makes some sounds up to {rise:.0f} dB louder."] * (rise > MOST_UNASKED_DB)
    if audiogram and (lines or from_file):
        left, right = most_gain(audiogram, settings)
        lines += [
            f"The fitting for “{audiogram.name or 'an unnamed listener'}” amplifies soft sound by up to "
            f"{left:.0f} dB at the left ear and {right:.0f} dB at the right.",
            "Use it only if it is meant for the person who is listening.",
        ]
    title, accept = ("Use this fitting?", "Use the fitting") if audiogram else ("Turn the fitting off?", "Turn it off")
    reject = "Leave it as it is" if state.audiogram else "Leave it off"
    if lines and not dialogs.confirm(parent, title, "\n\n".join(lines), accept, reject):
        return False
    state.heard_fittings = [] if lines else heard
    state.set_fitting(audiogram, settings)
    return True


def _devices() -> list[Levels]:
    try:
        return known_levels()
    except InputError:
        # Nothing plays while the levels cannot be read.
        return [Levels()]
