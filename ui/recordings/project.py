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
from hearaid.workbench.results import Opened, ShownResult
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
    results_changed = Signal()
    """The list of results, or which is the current one."""
    made = Signal()
    said = Signal(str, str)
    working = Signal(str)

    def __init__(self, state: AppState, parent: QObject) -> None:
        super().__init__(parent)
        self.state = state
        self.opened = Opened(Session(settings=state.settings), "No recording")
        self.results: list[ShownResult] = []
        self.result: ShownResult | None = None
        self._unread: tuple[SavedResult, ...] = ()
        """An opened session's results that have not been read yet. A save must keep them."""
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
        state, results = self.state, (*self._unread, *(result.saved for result in self.results))
        now = {"settings": state.settings, "audiogram": state.audiogram, "devices": load_choice(), "results": results}
        return self.opened.session.model_copy(update=now)

    @property
    def before(self) -> Track | None:
        return self.result.before if self.result else self.opened.before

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
            self._scratch.discard(result.saved.file for result in self.results)
            self.opened, self.opening = replace(opened, title=title or opened.title), False
            self.results, self.result, self.unsaved = [], None, False
            self._unread, self.declined = opened.session.results, {}
            self.replaced.emit()
            self.inputs_changed.emit()
            self.results_changed.emit()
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
        def arrived(results: list[ShownResult]) -> None:
            self.opened = self._with(reference=path)
            self.inputs_changed.emit()
            scored = {result.saved.file: result for result in results}
            for old in list(self.results):
                insight = old.insight and replace(old.insight, iterations=None)
                self._swap(old, replace(scored[old.saved.file], insight=insight, made_from=old.made_from))
            self.results_changed.emit()

        session = self.session.model_copy(update={"reference": path})
        self.work("Scoring", f"{_MAKING}:assess", session, session.results, then=arrived)

    def process(self, variants: Sequence[Settings], timed: bool = False, demo: bool = False) -> None:
        """A `demo`'s result is not the user's work, so it never counts as unsaved."""
        if self.ready:
            self._demo = demo
            self.work("Processing", f"{_MAKING}:make_results", self.session, variants, self._scratch.folder, timed)

    def listen(self, variants: Sequence[Settings]) -> None:
        """Results of the live engine, on the simulated clock."""
        if self.ready:
            self._demo = False
            self.work("Listening", f"{_MAKING}:make_live_results", self.session, variants, self._scratch.folder)

    def add_result(self, file: Path) -> None:
        self._demo = False
        self.work("Scoring", f"{_MAKING}:result_from_file", self.session, file, self._scratch.folder, then=self._add)

    def choose(self, result: ShownResult | None) -> None:
        if result is not self.result:
            self.result = result
            self.results_changed.emit()

    def remove(self, result: ShownResult) -> None:
        self.results = [other for other in self.results if other is not result]
        if self.result is result:
            self.result = self.results[-1] if self.results else None
        self.results_changed.emit()
        self._scratch.discard([result.saved.file])

    def save_sound(self, path: Path, fitted: bool) -> None:
        def saved(outcome: tuple[Path, list[str]]) -> None:
            self.unsaved &= len(self.results) > 1
            if outcome[1]:
                self.said.emit(" ".join([f"Saved {path}.", *outcome[1]]), "warning")
            else:
                self.said.emit(f"Saved {path}.", "good")

        if self.result:
            clip, audiogram = self.result.sound.sound, self.state.audiogram if fitted else None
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

    def _restore(self, results: list[ShownResult]) -> None:
        self.results, self._unread = results, ()
        self.choose(results[-1])

    def _add(self, result: ShownResult | tuple[str, str]) -> None:
        if isinstance(result, tuple):
            self.said.emit(f"{method_title(result[0])} did not run. {result[1]}", "error")
            return
        if same := next((old for old in self.results if old.made_from == result.made_from), None):
            seconds = result.saved.seconds or same.saved.seconds
            result = _named(result, same.saved.name, seconds)
            if not result.insight:
                saved = result.saved.model_copy(update={"history": same.saved.history})
                result = replace(result, saved=saved, insight=same.insight)
            self._swap(same, result)
            # Its separated outputs stay in use if its insight does.
            if result.insight is not same.insight:
                self._scratch.discard([same.saved.file])
        else:
            result = _named(result, name_of(result, self.results), result.saved.seconds)
            self.results.append(result)
        self.result, self.unsaved = result, self.unsaved or not self._demo
        self.results_changed.emit()
        self.made.emit()

    def _swap(self, old: ShownResult, new: ShownResult) -> None:
        self.results = [new if result is old else result for result in self.results]
        if self.result is old:
            self.result = new


def _named(result: ShownResult, name: str, seconds: float | None) -> ShownResult:
    saved = result.saved.model_copy(update={"name": name, "seconds": seconds})
    return replace(result, saved=saved, figures=result.figures | ({"seconds": seconds} if seconds else {}))
