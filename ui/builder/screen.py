"""The scene builder: arrange a room, then listen to it live, process it or save it."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QWidget

from hearaid.folders import numbered
from hearaid.scenes.recipe import Recipe, load_recipe
from hearaid_ui.builder.conversation import ConversationPanel
from hearaid_ui.builder.draft import Draft
from hearaid_ui.builder.panels import MicrophonesPanel, PiecePanel, RoomPanel
from hearaid_ui.builder.plan import HINT, FloorPlan
from hearaid_ui.builder.sounds import SoundsPanel
from hearaid_ui.common import dialogs
from hearaid_ui.common.jobs import Runner
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import Banner, Card, ProgressRow, button, column, label, row, scrolling

_SAVING = "Saving"
_NOT_LISTENING = "Hear the hearing aid while you move the talker."


def _files(recipe: Recipe) -> object:
    return recipe.speech, recipe.recordings, recipe.responses, recipe.layout, recipe.head, recipe.head_yaw


def _microphones(recipe: Recipe) -> object:
    return recipe.spec.layout, recipe.spec.mismatch_db, recipe.spec.mismatch_degrees


class BuilderScreen(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self.draft, self.runner = state, Draft(self), Runner(self, process=True)
        self._scratch = tempfile.TemporaryDirectory(prefix="hearaid-scenes-", ignore_cleanup_errors=True)
        self._shown = self.draft.recipe
        self._playing: Recipe | None = None
        self._build()
        self.draft.changed.connect(self._follow)
        self.draft.refused.connect(self.banner.error)
        self.runner.failed.connect(self.banner.error)
        state.listening_changed.connect(self._show_listening)
        self.draft.changed.emit()

    def _build(self) -> None:
        state, draft = self._state, self.draft
        self.room, self.microphones = RoomPanel(draft), MicrophonesPanel(draft)
        self.sounds, self.plan, self.piece = SoundsPanel(state, draft), FloorPlan(state, draft), PiecePanel(draft)
        self.conversation = ConversationPanel(state, draft)
        self.banner, self.progress = Banner(), ProgressRow(self.runner)
        self.listen = button("Listen live", self._toggle_listening, "primary")
        self.listening = label(_NOT_LISTENING, "muted", wrap=True)
        self.send = button("Send to Recordings", self._send, tip="Simulate the scene, to run the methods on it.")
        self.save = button("Save…", self._save, tip="Write the scene and its sounds into a folder.")
        self.open = button("Open…", self._open, tip="Go on with a scene that was saved.")
        self.undo = button("Undo", draft.undo)
        self.undo.setShortcut(QKeySequence.StandardKey.Undo)
        actions = Card("Use the scene", self.listen, self.listening, self.send, row(self.open, self.save))
        hint = row(label(HINT, "muted", wrap=True), self.undo)
        hint.setStretch(0, 1)
        self.setLayout(
            row(
                scrolling(column(self.conversation, self.sounds, self.room, self.microphones, None), width=310),
                column(self.banner, self.progress, Card("", self.plan, hint)),
                scrolling(column(actions, self.piece, None), width=270),
                margin=10,
            )
        )

    def may_close(self) -> bool:
        return not (self.runner.busy and self.progress.name == _SAVING) or dialogs.may_stop_saving(self)

    def shutdown(self) -> None:
        self.runner.shutdown()
        self.draft.remember()
        self._scratch.cleanup()

    def _follow(self) -> None:
        before, recipe = self._shown, self.draft.recipe
        self._shown = recipe
        self.undo.setEnabled(self.draft.can_undo)
        if recipe == before:
            return
        if _files(recipe) != _files(before):
            self._start("Reading", "hearaid_ui.builder.checks:check_files", then=self._files_read)
        elif self._playing and _files(self._playing) == _files(recipe):
            if _microphones(recipe) == _microphones(self._playing):
                self._state.scene_edited.emit(recipe.spec)
            else:
                self._play()

    def _files_read(self, note: str) -> None:
        if note:
            self.banner.say(note, "info")
        if self._playing:
            self._play()

    def _start(self, doing: str, job: str, *before: Path, then: Callable[..., object]) -> None:
        self.banner.clear()
        self.progress.name = doing
        self.runner.start(job, *before, self.draft.recipe, then=then)

    def _toggle_listening(self) -> None:
        if self._playing:
            self._state.sound_claimed.emit(self)
            self._show_listening(False, "")
        else:
            self._play()

    def _play(self) -> None:
        """The Listen screen does the playing, and the user stays here to move the talker."""
        self._playing = self.draft.recipe
        self._show_listening(True, "Starting…")
        if self.draft.spec.sway:
            self.banner.say("Live, the microphones hold still. Send the scene to Recordings to hear them sway.", "info")
        self._state.listen_requested.emit(self.draft.recipe)
        self._state.screen_requested.emit("Scene builder")
        self.plan.setFocus()

    def _show_listening(self, active: bool, text: str) -> None:
        if self._playing:
            self._playing = self._playing if active else None
            self.listen.setText("Stop listening" if active else "Listen live")
            self.listening.setText(text or _NOT_LISTENING)

    def _send(self) -> None:
        self._write("Simulating", Path(self._scratch.name), self._state.open_requested.emit)

    def _save(self) -> None:
        if parent := dialogs.open_folder(self, self._state, "Where to put the scene's folder"):
            self._write(_SAVING, parent, lambda folder: self.banner.say(f"Saved the scene in {folder}.", "good"))

    def _write(self, doing: str, parent: Path, then: Callable[[Path], object]) -> None:
        folder = parent / next(name for name in numbered("scene") if not (parent / name).exists())
        self._start(doing, "hearaid.scenes.folder:write_scene", folder, then=lambda _: then(folder))

    def _open(self) -> None:
        if file := dialogs.open_file(self, self._state, "Open a scene", "Scenes (*.json)"):
            self.banner.clear()
            self.draft.change(lambda _: load_recipe(file))
