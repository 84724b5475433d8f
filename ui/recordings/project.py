"""The open recording and its results, and the jobs that change them. The widgets only show this."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, Signal

from hearaid.audio.choice import load_choice
from hearaid.methods.registry import method_title
from hearaid.settings.schema import Settings
from hearaid.workbench.naming import name_of
from hearaid.workbench.playlist import Track
from hearaid.workbench.results import Opened, Take
from hearaid.workbench.session import SavedResult, Session
from hearaid_ui.common.jobs import Runner
from hearaid_ui.common.presets import with_fitting
from hearaid_ui.common.state import AppState
from hearaid_ui.recordings.scratch import Scratch

OPENING = "hearaid.workbench.loading"
_MAKING = "hearaid.workbench.processing"
_COSTLY_SECONDS = 120
_SAVING = "Saving"


class Project(QObject):
    replaced = Signal()
    """Another recording was opened."""
    inputs_changed = Signal()
    takes_changed = Signal()
    """The list of takes, or which is the current one."""
    made = Signal()
    said = Signal(str, str)
    working = Signal(str)

    def __init__(self, state: AppState, parent: QObject) -> None:
        super().__init__(parent)
        self.state = state
        self.opened = Opened(Session(settings=state.settings), "No recording")
        self.takes: list[Take] = []
        self.take: Take | None = None
        self._unread: tuple[SavedResult, ...] = ()
        """An opened session's results that are not takes yet. A save must keep them."""
        self.declined: dict[str, object] = {}
        """For an opened session's "audiogram" or "devices" that the user turned down, what stayed in force instead."""
        self.unsaved = False
        self.opening = self._demo = False
        self._doing = ""
        self.reader = Runner(self, process=True)
        """For quick jobs. It loads no method, so it answers even while `worker` compiles."""
        self.worker = Runner(self, process=True)
        self._scratch = Scratch()
        self.reader.failed.connect(self._unreadable)
        self.worker.failed.connect(lambda message: self.said.emit(message, "error"))
        self.worker.reported.connect(self._add)

    @property
    def session(self) -> Session:
        """Everything as it stands now."""
        state, results = self.state, (*self._unread, *(take.saved for take in self.takes))
        now = {"settings": state.settings, "audiogram": state.audiogram, "devices": load_choice(), "results": results}
        return self.opened.session.model_copy(update=now)

    @property
    def before(self) -> Track | None:
        return self.take.before if self.take else self.opened.before

    @property
    def ready(self) -> bool:
        return self.opened.session.layout is not None and bool(self.opened.before) and not self.opening

    @property
    def saving(self) -> bool:
        return self.worker.busy and self._doing == _SAVING

    @property
    def costly(self) -> bool:
        """Whether closing it would lose results that take long to make again."""
        return self.opened.seconds > _COSTLY_SECONDS and self.worker.busy

    def open(self, paths: Sequence[Path], then: Callable[[], object] | None = None, title: str = "") -> None:
        """What is open stays as it is until the new recording has proved readable."""

        def arrived(opened: Opened) -> None:
            self.worker.cancel()
            self._scratch.discard(take.saved.file for take in self.takes)
            self.opened, self.opening = replace(opened, title=title or opened.title), False
            self.takes, self.take, self.unsaved = [], None, False
            self._unread, self.declined = opened.session.results, {}
            self.replaced.emit()
            self.inputs_changed.emit()
            self.takes_changed.emit()
            if self._unread and opened.before:
                self.work("Reading", f"{_MAKING}:assess", opened.session, self._unread, then=self._restore)
            if then:
                then()

        self._read(f"{OPENING}:open_recording", list(paths), arrived)

    def change(self, **inputs: Any) -> None:
        """Change the session's calibration or layout, once that has proved to suit the recording."""

        def arrived(opened: Opened) -> None:
            self.opened, self.opening = opened, False
            self.inputs_changed.emit()

        self._read(f"{OPENING}:inspected", self._with(**inputs), arrived)

    def set_span(self, span: tuple[float, float] | None) -> None:
        self.opened = self._with(noise_span=span, calibration=())
        self.inputs_changed.emit()

    def set_reference(self, path: Path | None) -> None:
        def arrived(takes: list[Take]) -> None:
            self.opened = self._with(reference=path)
            self.inputs_changed.emit()
            scored = {take.saved.file: take for take in takes}
            for old in list(self.takes):
                insight = old.insight and replace(old.insight, iterations=None)
                self._swap(old, replace(scored[old.saved.file], insight=insight, made_from=old.made_from))
            self.takes_changed.emit()

        session = self.session.model_copy(update={"reference": path})
        self.work("Scoring", f"{_MAKING}:assess", session, session.results, then=arrived)

    def process(self, variants: Sequence[Settings], timed: bool = False, demo: bool = False) -> None:
        """A `demo`'s result is not the user's work, so it never counts as unsaved."""
        if self.ready:
            self._demo = demo
            self.work("Processing", f"{_MAKING}:make_takes", self.session, variants, self._scratch.folder, timed)

    def listen(self, variants: Sequence[Settings]) -> None:
        """Results of the live engine, on the simulated clock."""
        if self.ready:
            self._demo = False
            self.work("Listening", f"{_MAKING}:make_live_takes", self.session, variants, self._scratch.folder)

    def add_result(self, file: Path) -> None:
        self._demo = False
        self.work("Scoring", f"{_MAKING}:take_from_file", self.session, file, self._scratch.folder, then=self._add)

    def choose(self, take: Take | None) -> None:
        if take is not self.take:
            self.take = take
            self.takes_changed.emit()

    def remove(self, take: Take) -> None:
        self.takes = [other for other in self.takes if other is not take]
        if self.take is take:
            self.take = self.takes[-1] if self.takes else None
        self.takes_changed.emit()
        self._scratch.discard([take.saved.file])

    def save_sound(self, path: Path, fitted: bool) -> None:
        def saved(outcome: tuple[Path, list[str]]) -> None:
            self.unsaved &= len(self.takes) > 1
            if outcome[1]:
                self.said.emit(" ".join([f"Saved {path}.", *outcome[1]]), "warning")
            else:
                self.said.emit(f"Saved {path}.", "good")

        if self.take:
            clip, audiogram = self.take.sound.sound, self.state.audiogram if fitted else None
            self.work(_SAVING, f"{_MAKING}:save_sound", clip, path, self.session, audiogram, then=saved)

    def save_session(self, folder: Path, then: Callable[[], object]) -> None:
        def saved(stored: Session) -> None:
            session = self.opened.session.model_copy(update={"known": stored.known})
            self.opened, self.unsaved = replace(self.opened, session=session, folder=folder), False
            self.said.emit(f"Saved the session in {folder}.", "good")
            then()

        # Not using a session's fitting or devices is no wish to erase them from it.
        now, own = self.session, self.opened.session
        kept = {key: getattr(own, key) for key, instead in self.declined.items() if getattr(now, key) == instead}
        if "audiogram" in kept:
            kept["settings"] = with_fitting(now.settings, own.settings)
        self.work(_SAVING, "hearaid.workbench.session:save_session", folder, now.model_copy(update=kept), then=saved)

    def work(self, name: str, job: str, *args: Any, then: Callable[[Any], object] | None = None) -> None:
        self._doing = name
        self.working.emit(name)
        self.worker.start(job, *args, then=then)

    def shutdown(self) -> None:
        self.reader.shutdown()
        self.worker.shutdown()
        self._scratch.remove()

    def _with(self, **inputs: Any) -> Opened:
        return replace(self.opened, session=self.opened.session.model_copy(update=inputs))

    def _read(self, job: str, argument: object, then: Callable[[Opened], None]) -> None:
        self.opening = True
        self.reader.start(job, argument, then=then)

    def _unreadable(self, message: str) -> None:
        was_opening, self.opening = self.opening, False
        if was_opening:
            self.inputs_changed.emit()
        self.said.emit(message, "error")

    def _restore(self, takes: list[Take]) -> None:
        self.takes, self._unread = takes, ()
        self.choose(takes[-1])

    def _add(self, take: Take | tuple[str, str]) -> None:
        if isinstance(take, tuple):
            self.said.emit(f"{method_title(take[0])} did not run. {take[1]}", "error")
            return
        if same := next((old for old in self.takes if old.made_from == take.made_from), None):
            seconds = take.saved.seconds or same.saved.seconds
            take = _named(take, same.saved.name, seconds)
            take = replace(take, insight=take.insight or same.insight)
            self._swap(same, take)
            # Its separated outputs stay in use if its insight does.
            if take.insight is not same.insight:
                self._scratch.discard([same.saved.file])
        else:
            take = _named(take, name_of(take, self.takes), take.saved.seconds)
            self.takes.append(take)
        self.take, self.unsaved = take, self.unsaved or not self._demo
        self.takes_changed.emit()
        self.made.emit()

    def _swap(self, old: Take, new: Take) -> None:
        self.takes = [new if take is old else take for take in self.takes]
        if self.take is old:
            self.take = new


def _named(take: Take, name: str, seconds: float | None) -> Take:
    saved = take.saved.model_copy(update={"name": name, "seconds": seconds})
    return replace(take, saved=saved, figures=take.figures | ({"seconds": seconds} if seconds else {}))
