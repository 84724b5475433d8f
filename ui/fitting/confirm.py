"""The one way in which the user changes the fitting in force, and the question that may come first."""

from PySide6.QtWidgets import QWidget

from hearaid.audio.choice import load_choice
from hearaid.errors import InputError
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.levels import Gear, Levels, device_levels, known_levels
from hearaid.fitting.prescription import most_gain
from hearaid.fitting.rise import MOST_UNASKED_DB, output_levels, rise_db
from hearaid.settings.fitting import FittingSettings
from hearaid_ui.common import dialogs
from hearaid_ui.common.state import AppState

_SAME_DB = 0.5


def change_fitting(
    parent: QWidget, state: AppState, audiogram: Audiogram | None, settings: FittingSettings, from_file: bool = False
) -> bool:
    """Whether it was put in force. Small steps add up: a rise counts from the softest fitting since the last yes."""
    now, new = (state.audiogram, state.settings.fitting), (audiogram, settings)
    if new == now:
        return True
    heard = list(dict.fromkeys([*state.heard_fittings, now]))
    devices = _devices(state.profile.gear)
    agreed = any(rise_db([each], new, devices) <= _SAME_DB for each in state.agreed_fittings)
    rise = 0 if agreed else rise_db(heard, new, devices)
    lines = [f"This makes some sounds up to {rise:.0f} dB louder."] * (rise > MOST_UNASKED_DB)
    if audiogram and (lines or from_file):
        left, right = most_gain(audiogram, settings)
        lines += [
            f"The fitting for “{audiogram.name or 'an unnamed listener'}” amplifies soft sound by up to "
            f"{left:.0f} dB at the left ear and {right:.0f} dB at the right.",
            "Use it only if it is meant for the person who is listening.",
        ]
        if from_file and state.profile.audiogram not in (None, audiogram):
            lines += [f"It takes the place of the audiogram in the profile “{state.profile.name}”."]
    title, accept = ("Use this fitting?", "Use the fitting") if audiogram else ("Turn the fitting off?", "Turn it off")
    reject = "Leave it as it is" if state.audiogram else "Leave it off"
    if lines and not dialogs.confirm(parent, title, "\n\n".join(lines), accept, reject):
        return False
    state.heard_fittings = [] if lines or agreed else heard
    state.set_fitting(audiogram, settings)
    return True


def agree_up_to(parent: QWidget, state: AppState, loudest: FittingSettings) -> bool:
    """Ask once for a series of changes, none of them louder than `loudest`. It ends with `state.agreed_fittings`."""
    now, most = (state.audiogram, state.settings.fitting), (state.audiogram, loudest)
    rise = rise_db([*state.heard_fittings, now], most, _devices(state.profile.gear))
    text = f"Some of the sounds will have up to {rise:.0f} dB more bass or treble than now."
    if rise > MOST_UNASKED_DB and not dialogs.confirm(parent, "Compare sounds?", text, "Compare"):
        return False
    state.agreed_fittings = [now, most]
    return True


def change_gear(parent: QWidget, state: AppState, gear: Gear) -> bool:
    """Whether the profile now has these devices and estimates."""
    fitting, devices = (state.audiogram, state.settings.fitting), load_choice()
    output = devices.output or gear.output
    old, new = (device_levels(devices.input, output, gear=each) for each in (state.profile.gear, gear))
    rise = float((output_levels(fitting, new) - output_levels(fitting, old)).max())
    text = (
        f"This lets sound be up to {rise:.0f} dB louder. It is safe only with the devices that the level was found for."
    )
    if rise > MOST_UNASKED_DB and not dialogs.confirm(parent, "Use this level?", text, "Use it"):
        return False
    state.set_gear(gear)
    return True


def _devices(gear: Gear) -> list[Levels]:
    try:
        return [
            *known_levels(),
            *(device_levels(source, gear.output, gear=gear) for source in {gear.input, load_choice().input, None}),
        ]
    except InputError:
        # Nothing plays while the levels cannot be read.
        return [Levels()]
