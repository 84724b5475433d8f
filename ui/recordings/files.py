"""Opening and saving at the user's request, with the questions that go with it."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from hearaid.audio.choice import load_choice, save_choice
from hearaid.errors import InputError
from hearaid.folders import portable
from hearaid.storage import atomic
from hearaid.workbench.session import SESSION_FILE, is_session
from hearaid_ui.common import dialogs
from hearaid_ui.common.presets import with_fitting
from hearaid_ui.recordings.project import Project

_SOUND_KINDS = "WAV, 32-bit float (*.wav);;FLAC (*.flac);;AIFF (*.aiff);;Ogg Vorbis (*.ogg)"


class Files(QObject):
    opening = Signal()

    def __init__(self, project: Project, screen: QWidget) -> None:
        super().__init__(screen)
        self._project, self._screen, self._state = project, screen, project.state

    def may_close(self) -> bool:
        if self._project.saving:
            return dialogs.may_stop_saving(self._screen)
        text = f"The results for {self._project.opened.title} are not saved."
        at_stake = self._project.costly or (self._project.unsaved and bool(self._project.results))
        return not at_stake or dialogs.confirm(self._screen, "Unsaved results", text, "Discard them")

    def open(self, paths: Sequence[Path]) -> None:
        if paths and self.may_close():
            self.opening.emit()
            self._project.open(paths, lambda: self._opened(paths))

    def choose_recording(self) -> None:
        self.open(dialogs.open_files(self._screen, self._state, "Open a recording, or the files of its microphones"))

    def choose_session(self) -> None:
        if folder := dialogs.open_folder(self._screen, self._state, "Open a session's or a scene's folder"):
            self.open([folder])

    def save_sound(self, fitted: bool = False) -> None:
        project = self._project
        if project.result:
            name = portable(f"{project.opened.session.recording[0].stem} {project.result.saved.name}")
            suggestion = f"{name}{' fitted' * fitted}.wav"
            if path := dialogs.save_file(self._screen, self._state, "Save the result", suggestion, _SOUND_KINDS):
                project.save_sound(path, fitted)

    def save_session(self, again: bool = True) -> None:
        """With `again`, a session that has a folder is saved there without a question."""
        project, screen = self._project, self._screen
        folder = project.opened.folder if again else None
        if folder is None:
            folder = dialogs.save_file(screen, self._state, "Name the session's folder", "session")
            if folder is None:
                return
            folder = folder.parent if folder.name == SESSION_FILE else folder
            text = f"{folder.name} holds another session."
            if is_session(folder) and not dialogs.confirm(screen, "Save the session", text, "Replace it"):
                return
        project.save_session(folder, lambda: self._state.add_recent([folder]))

    def save_picture(self, plots: QWidget) -> None:
        path = dialogs.save_file(self._screen, self._state, "Export the plots", "plots.png", "Pictures (*.png *.jpg)")
        if path is None:
            return
        try:
            with atomic(path) as scratch:
                if not plots.grab().save(str(scratch)):
                    raise OSError("the folder must be writable, and the name must end in .png or .jpg")
            self._project.said.emit(f"Saved {path}.", "good")
        except InputError as error:
            self._project.said.emit(str(error), "error")

    def _opened(self, paths: Sequence[Path]) -> None:
        opened = self._project.opened
        self._state.add_recent(paths)
        if opened.before and opened.session.layout is None:
            self._project.said.emit("Four channels can be wired in several ways: choose the layout.", "warning")
        elif opened.notes:
            self._project.said.emit(" ".join(opened.notes), "warning")
        if opened.folder:
            self._adopt()

    def _adopt(self) -> None:
        """Take over a session's settings. Its fitting and devices decide what reaches the ears, so they need a yes."""
        state, session, screen = self._state, self._project.opened.session, self._screen
        state.set_settings(with_fitting(session.settings, state.settings))
        fitting = (session.audiogram, session.settings.fitting)
        if session.audiogram and fitting != (state.audiogram, state.settings.fitting):
            from hearaid_ui.fitting.confirm import change_fitting

            if not change_fitting(screen, state, session.audiogram, session.settings.fitting, from_file=True):
                self._project.declined["audiogram"] = state.audiogram
                self._project.said.emit("The session's fitting is not in use.", "info")
        if (devices := session.devices) and devices != load_choice():
            output = devices.output or "the system's default output"
            text = f"The session listened with {devices.input} and played on {output}."
            if dialogs.confirm(screen, "The session's devices", text, "Use these", "Keep mine"):
                state.sound_claimed.emit(self)
                save_choice(devices)
                state.devices_changed.emit()
            else:
                self._project.declined["devices"] = load_choice()
        if devices == load_choice():
            state.session_opened.emit(session)
