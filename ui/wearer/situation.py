"""Presets and the choice of talkers, under plain names."""

from contextlib import suppress

from hearaid.errors import InputError
from hearaid.settings.presets import load_settings, own_presets
from hearaid.settings.schema import Settings
from hearaid_ui.common.head_view import HeadView
from hearaid_ui.common.state import AppState
from hearaid_ui.common.who import choice_text
from hearaid_ui.common.widgets import Card
from hearaid_ui.wearer.parts import Choices, paragraph, say

SITUATIONS = {None: "Everyday", "quiet-room": "Quiet room", "crowd": "Restaurant", "machine-noise": "Car or machine"}
_WIDTHS = {
    "Ahead": (30.0, "Only the person you face."),
    "My table": (75.0, "Whoever talks in front of you, or a little to one side."),
    "Everyone": (180.0, "Every voice near you, also from behind."),
}
_PERSONAL = ("fitting", "direction", "talkers")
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
        self.choices, self.note = Choices(list(_WIDTHS), 3), paragraph(role="muted")
        self.head = HeadView(state)
        super().__init__("Who is heard", self.choices, self.note)
        self.body.addWidget(self.head, 1)
        self._state, self._widths = state, [width for width, _ in _WIDTHS.values()]
        self.choices.chosen.connect(self._choose)
        state.settings_changed.connect(self._show)
        self._show()

    def _choose(self, index: int) -> None:
        self._state.change(direction=None, talkers={"width_degrees": self._widths[index], "shut_out_degrees": None})

    def _show(self) -> None:
        settings = self._state.settings
        width, plain = (
            settings.talkers.width_degrees,
            (settings.direction, settings.talkers.shut_out_degrees) == (None, None),
        )
        chosen = self._widths.index(width) if plain and width in self._widths else None
        self.choices.show_choice(chosen)
        self.note.setText(choice_text(settings) if chosen is None else [*_WIDTHS.values()][chosen][1])
