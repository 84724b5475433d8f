"""The panels for the room, the microphones and the chosen piece."""

from collections.abc import Sequence
from typing import Any, cast

from pydantic import BaseModel, Field
from PySide6.QtWidgets import QGridLayout, QMenu

from hearaid.scenes import arrange
from hearaid.scenes.seating import retimed
from hearaid.scenes.spec import Noise, SceneSpec, Side
from hearaid_ui.builder.draft import Draft
from hearaid_ui.builder.pieces import pieces
from hearaid_ui.common.form import Number, SettingsForm
from hearaid_ui.common.widgets import Card, button, combo, label

_STEPS = {"rt60": 0.05, "sway": 0.05, "yaw": 15, "snr_db": 1, "level_db": 1, "seconds": 1}
_STEPS |= {"sway_degrees": 1, "mismatch_db": 0.5, "mismatch_degrees": 1}


class _Size(BaseModel):
    width: Side = Field(title="Width (m)", description="From left to right on the plan.")
    depth: Side = Field(title="Depth (m)", description="From the bottom of the plan to its top.")
    height: Side = Field(title="Height (m)", description="From the floor to the ceiling.")


class _Place(BaseModel):
    x: float = Field(ge=0, le=40, title="Across (m)", description="From the left wall.")
    y: float = Field(ge=0, le=40, title="Along (m)", description="From the wall at the bottom of the plan.")
    z: float = Field(ge=0, le=40, title="Above floor (m)", description="The height of the mouth, head or phone.")


def form(model: type[BaseModel], keys: Sequence[str] | None = None) -> SettingsForm:
    """A form whose editors line up with those of the forms above and below it."""
    made = SettingsForm(model, keys)
    cast(QGridLayout, made.layout()).setColumnMinimumWidth(0, 110)
    for key, editor in made.editors.items():
        if isinstance(editor, Number) and not editor.whole:
            editor.setStepType(Number.StepType.DefaultStepType)
            editor.setSingleStep(_STEPS.get(key, 0.1))
    return made


def spec_form(draft: Draft, keys: Sequence[str], part: str | None = None) -> SettingsForm:
    """A form bound to fields of the spec, or of its room or wearer."""
    made = form(type(getattr(draft.spec, part)) if part else SceneSpec, keys)

    def edit(key: str, value: Any) -> None:
        if part:
            key, value = part, arrange.revised(getattr(draft.spec, part), **{key: value})
        # Another count of microphones gives the channels new meanings.
        uncovered = {"shaded": ()} if {"per_ear", "phone_microphones"} & set(keys) else {}
        draft.change(lambda recipe: recipe.changed(spec=retimed(recipe.spec, **{key: value}, **uncovered)))

    made.edited.connect(edit)
    draft.changed.connect(lambda: made.show_values(dict(getattr(draft.spec, part) if part else draft.spec)))
    return made


class RoomPanel(Card):
    def __init__(self, draft: Draft) -> None:
        self.dimensions, self.echo = form(_Size), spec_form(draft, ["rt60"], "room")
        super().__init__("Room", self.dimensions, self.echo)
        self._draft = draft
        self.dimensions.edited.connect(self._resize)
        draft.changed.connect(lambda: self.dimensions.show_values(self._lengths()))

    def _lengths(self) -> dict[str, float]:
        return dict(zip(_Size.model_fields, self._draft.spec.room.size, strict=True))

    def _resize(self, key: str, value: float) -> None:
        width, depth, height = (self._lengths() | {key: round(value, 3)}).values()
        self._draft.arrange(lambda spec: arrange.with_room_size(spec, (width, depth, height)))


class MicrophonesPanel(Card):
    def __init__(self, draft: Draft) -> None:
        self.ears, self.phone = spec_form(draft, ["per_ear"], "wearer"), spec_form(draft, ["phone_microphones"])
        self.sway, self.errors = spec_form(draft, ["sway"]), spec_form(draft, ["mismatch_db", "mismatch_degrees"])
        self.covered = button("Covered", tip="A covered microphone hears the talker 20 dB lower.")
        super().__init__("Microphones", self.ears, self.phone, self.errors, self.sway, self.covered)
        self._draft = draft
        self.covered.setMenu(QMenu(self.covered))
        self.covered.menu().aboutToShow.connect(self._list_microphones)
        draft.changed.connect(self._refresh)

    def _refresh(self) -> None:
        self.covered.setText(f"Covered: {len(self._draft.spec.shaded) or 'none'}")
        for widget in (self.ears, self.sway, self.covered):
            widget.setEnabled(not self._draft.recipe.responses)

    def _list_microphones(self) -> None:
        spec, menu = self._draft.spec, self.covered.menu()
        menu.clear()
        for channel, microphone in enumerate(spec.layout.microphones):
            shaded = sorted(set(spec.shaded) ^ {channel})
            action = menu.addAction(microphone.name)
            action.setCheckable(True)
            action.setChecked(channel in spec.shaded)
            action.triggered.connect(
                lambda _, shaded=shaded: self._draft.change(lambda old: old.changed(shaded=shaded))
            )


class PiecePanel(Card):
    """Everything that the plan does, in numbers."""

    def __init__(self, draft: Draft) -> None:
        self.choice, self.where = combo("Chosen piece"), label(role="muted")
        self.place, self.level = form(_Place), form(Noise, ["level_db"])
        self.facing = spec_form(draft, ["yaw"], "wearer")
        self.remove = button("Remove this noise", draft.remove_noise)
        super().__init__("Chosen piece", self.choice, self.where, self.place, self.facing, self.level, self.remove)
        self._draft = draft
        self.choice.activated.connect(lambda index: draft.select(pieces(draft.spec)[index]))
        self.place.edited.connect(self._move)
        self.level.edited.connect(self._set_level)
        draft.changed.connect(self._refresh)

    def _coordinates(self) -> dict[str, float]:
        return dict(zip("xyz", self._draft.selected.position(self._draft.spec), strict=True))

    def _move(self, key: str, value: float) -> None:
        x, y, z = (self._coordinates() | {key: value}).values()
        self._draft.move((x, y, z))

    def _set_level(self, _: str, value: float) -> None:
        self._draft.arrange(lambda spec: arrange.with_noise_changed(spec, self._draft.selected.index, level_db=value))

    def _refresh(self) -> None:
        spec, piece, every = self._draft.spec, self._draft.selected, pieces(self._draft.spec)
        titles = [each.title(self._draft.recipe) for each in every]
        if titles != [self.choice.itemText(index) for index in range(self.choice.count())]:
            self.choice.clear()
            self.choice.addItems(titles)
        self.choice.setCurrentIndex(every.index(piece))
        self.where.setText(piece.whereabouts(spec).capitalize())
        self.place.show_values(self._coordinates())
        self.facing.setVisible(piece.kind == "wearer")
        self.level.setVisible(piece.kind == "noise")
        self.remove.setVisible(piece.kind == "noise")
        self.remove.setEnabled(len(spec.noises) > 1)
        if piece.kind == "noise":
            self.level.show_values(dict(spec.noises[piece.index]))
