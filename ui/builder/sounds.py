"""The panel that chooses the scene's voice, noises and responses."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from hearaid.array.layouts import list_layouts
from hearaid.scenes import arrange
from hearaid.scenes.draw import Situation
from hearaid.scenes.recipe import Recipe
from hearaid.scenes.spec import NoiseKind
from hearaid_ui.builder.draft import Draft
from hearaid_ui.builder.menus import Entries, filled, menu_button, short_name
from hearaid_ui.builder.panels import spec_form
from hearaid_ui.builder.pieces import NOISE_TITLES, Piece
from hearaid_ui.common import dialogs
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import Card, row

_SITUATIONS: dict[Situation, str] = {
    "crowd": "A crowd",
    "competing": "A crowd and a competing talker",
    "kitchen": "A kitchen",
    "machine": "Machines",
    "steady": "Ventilation",
}
_RESPONSES = "Impulse responses (*.sofa *.wav *.flac);;All files (*)"


class SoundsPanel(Card):
    def __init__(self, state: AppState, draft: Draft) -> None:
        self.levels = spec_form(draft, ["snr_db", "seconds", "seed"])
        voices: Entries = [("From a file…", self._choose_speech), ("Synthetic", partial(self._set, speech=()))]
        self.voice = menu_button("Voice", "The talker's dry voice.", voices)
        situations: Entries = [(title, partial(self._surround, name)) for name, title in _SITUATIONS.items()]
        situations.append(("From files…", self._choose_noises))
        self.noises = menu_button("Replace noises", "Replace all the noises.", situations)
        kinds = [(title, partial(self._add, kind)) for kind, title in NOISE_TITLES.items() if kind != "recording"]
        self.add = menu_button(
            "Add noise", "Put one more noise in the room.", [*kinds, ("From a file…", self._add_file)]
        )
        sets: Entries = [
            ("Measured, from SOFA or WAV…", self._choose_responses),
            ("Behind the ears of a SOFA head…", self._choose_head),
            ("Simulated", self._simulate_responses),
        ]
        self.responses = menu_button("Responses", "How sound gets from each source to the microphones.", sets)
        self._layouts = self.responses.menu().addMenu("Layout of the measured channels")
        self._layouts.aboutToShow.connect(self._list_layouts)
        super().__init__("Sound", self.levels, self.voice, row(self.noises, self.add), self.responses)
        self._state, self._draft = state, draft
        draft.changed.connect(self._refresh)

    def _refresh(self) -> None:
        recipe = self._draft.recipe
        self.voice.setText(f"Voice: {short_name(recipe.speech, 'synthetic')}")
        self.responses.setText(f"Responses: {short_name([*recipe.responses, recipe.head], 'simulated')}")
        self._layouts.setEnabled(bool(recipe.responses))

    def _set(self, **changes: object) -> None:
        self._draft.change(lambda recipe: recipe.changed(**changes))

    def _choose_speech(self) -> None:
        if file := dialogs.open_file(self, self._state, "The talker's voice"):
            self._set(speech=[file])

    def _surround(self, situation: Situation) -> None:
        self._set(spec=arrange.with_situation(self._draft.spec, situation), recordings=())

    def _choose_noises(self) -> None:
        if files := dialogs.open_files(self, self._state, "Noises"):
            self._draft.change(
                lambda recipe: recipe.changed(spec=arrange.with_recordings(recipe.spec, len(files)), recordings=files)
            )

    def _add(self, kind: NoiseKind, files: Sequence[Path] = ()) -> None:
        def added(recipe: Recipe) -> Recipe:
            spec = arrange.with_noise(recipe.spec, kind, len(recipe.recordings) if files else None)
            return recipe.changed(spec=spec, recordings=[*recipe.recordings, *files])

        self._draft.change(added)
        self._draft.select(Piece("noise", len(self._draft.spec.noises) - 1))

    def _add_file(self) -> None:
        if file := dialogs.open_file(self, self._state, "A noise"):
            self._add("recording", [file])

    def _choose_responses(self) -> None:
        first = dialogs.open_file(self, self._state, "A SOFA file, or the talker's impulse response", _RESPONSES)
        if first is None:
            return
        is_set = first.suffix.lower() == ".sofa"
        others = [] if is_set else dialogs.open_files(self, self._state, "The noises' impulse responses")
        if is_set or others:
            self._set(responses=[first, *others], layout=None, head=None, sway=0, shaded=())

    def _choose_head(self) -> None:
        if file := dialogs.open_file(self, self._state, "A head measured at its two ears", "SOFA (*.sofa)"):
            self._set(head=file, responses=(), layout=None, sway=0)

    def _simulate_responses(self) -> None:
        self._set(responses=(), layout=None, head=None)

    def _list_layouts(self) -> None:
        names = [None, *list_layouts()]
        self._layouts.clear()
        filled(self._layouts, [(name or "By their number", partial(self._set, layout=name)) for name in names])
        for name, action in zip(names, self._layouts.actions(), strict=True):
            action.setCheckable(True)
            action.setChecked(name == self._draft.recipe.layout)
