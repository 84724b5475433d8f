"""The panel that says who takes part in the conversation, and how the wearer's head moves."""

from typing import Any

from pydantic import BaseModel, Field

from hearaid.scenes import seating
from hearaid_ui.builder.draft import Draft
from hearaid_ui.builder.menus import menu_button, short_name
from hearaid_ui.builder.panels import form, spec_form
from hearaid_ui.common import dialogs
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import Card, button

_EDITS = {"partners": seating.with_partners, "neighbours": seating.with_neighbours, "wearer_talks": seating.with_turns}


class _People(BaseModel):
    partners: int = Field(ge=1, le=seating.MOST_PARTNERS, description="They take turns, which sometimes overlap.")
    neighbours: int = Field(
        ge=0, le=seating.MOST_NEIGHBOURS, description="Strangers behind, who begin to talk after the calibration."
    )
    wearer_talks: bool = Field(description="The wearer takes turns too. Those are not scored.")


class ConversationPanel(Card):
    def __init__(self, state: AppState, draft: Draft) -> None:
        self.seat = button(
            "Seat a conversation",
            lambda: draft.arrange(seating.as_conversation),
            tip="Three partners, a head that sways and turns to them, and the phone on the table.",
        )
        self.people, self.motion = form(_People), spec_form(draft, ["sway_degrees", "follows"], "wearer")
        self.target = spec_form(draft, ["target"])
        self.recorded = menu_button(
            "Sway",
            "What the head's sway follows.",
            [("Recorded, from a CSV file…", self._choose_yaw), ("Random", self._forget_yaw)],
        )
        super().__init__("Conversation", self.seat, self.people, self.motion, self.target, self.recorded)
        self._state, self._draft = state, draft
        self.people.edited.connect(self._edit)
        draft.changed.connect(self._refresh)

    def _edit(self, key: str, value: Any) -> None:
        self._draft.arrange(lambda spec: _EDITS[key](spec, value))

    def _choose_yaw(self) -> None:
        if file := dialogs.open_file(self, self._state, "A head's angles", "Tables (*.csv *.tsv *.txt);;All files (*)"):
            self._draft.change(lambda old: old.changed(spec=seating.with_swaying_head(old.spec), head_yaw=file))

    def _forget_yaw(self) -> None:
        self._draft.change(lambda recipe: recipe.changed(head_yaw=None))

    def _refresh(self) -> None:
        spec = self._draft.spec
        counts = {"partners": len(spec.talkers), "neighbours": len(spec.neighbours)}
        self.people.show_values(counts | {"wearer_talks": bool(spec.wearer.speaks)})
        self.recorded.setText(f"Sway: {short_name([self._draft.recipe.head_yaw], 'random')}")
