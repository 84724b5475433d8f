"""Presets and the choice of talkers, under plain names."""

from contextlib import suppress

from hearaid.errors import InputError
from hearaid.settings.presets import load_settings, own_presets
from hearaid.settings.schema import Settings
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import Card
from hearaid_ui.wearer.parts import Choices, paragraph, say

SITUATIONS = {None: "Everyday", "quiet-room": "Quiet room", "crowd": "Restaurant", "machine-noise": "Car or machine"}
_DIRECTIONS = {"Whoever talks": None, "Ahead": 0.0, "On my left": -60.0, "On my right": 60.0}
_PERSONAL = ("fitting", "direction")
"""What no situation changes."""


class SituationCard(Card):
    def __init__(self, state: AppState) -> None:
        self.choices, self.note = Choices([], 2), paragraph()
        super().__init__("Situation", self.choices, self.note)
        self._state = state
        self.choices.chosen.connect(lambda index: state.set_settings(self._for_wearer(self._presets[index])))
        state.presets_changed.connect(self._list)
        state.settings_changed.connect(self._show)
        self._list()

    def _list(self) -> None:
        presets = {}
        for name, title in (SITUATIONS | {name: name for name in own_presets()}).items():
            # The researcher's view says what is wrong with a preset.
            with suppress(InputError):
                presets[title] = load_settings(name)
        self._presets = list(presets.values())
        self.choices.offer([title if len(title) <= 18 else f"{title[:17]}…" for title in presets])
        self._show()

    def _for_wearer(self, preset: Settings) -> Settings:
        return preset.model_copy(update={key: getattr(self._state.settings, key) for key in _PERSONAL})

    def _show(self) -> None:
        now = self._state.settings
        chosen = next((index for index, each in enumerate(self._presets) if self._for_wearer(each) == now), None)
        self.choices.show_choice(chosen)
        say(self.note, "Your own settings are in use." * (chosen is None), "muted")


class WhoCard(Card):
    def __init__(self, state: AppState) -> None:
        self.choices = Choices(list(_DIRECTIONS), 2)
        super().__init__("Who is heard", self.choices, None)
        self._state, self._directions = state, list(_DIRECTIONS.values())
        self.choices.chosen.connect(lambda index: state.change(direction=self._directions[index]))
        state.settings_changed.connect(self._show)
        self._show()

    def _show(self) -> None:
        direction = self._state.settings.direction
        self.choices.show_choice(self._directions.index(direction) if direction in self._directions else None)
