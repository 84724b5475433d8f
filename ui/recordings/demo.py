"""The demos: made ready in the background, and played as a few seconds of the noise and then the result."""

from pathlib import Path

from PySide6.QtCore import QObject

from hearaid.scenes.demo import DEMOS, FIRST_DEMO
from hearaid.settings.presets import load_settings
from hearaid_ui.common.player import Player
from hearaid_ui.recordings.project import Project
from hearaid_ui.recordings.transport import Transport

_BEFORE_SECONDS = 3.0


class Demos(QObject):
    def __init__(self, project: Project, player: Player, transport: Transport) -> None:
        super().__init__(project)
        self._project, self._player, self._transport = project, player, transport
        self.current: str | None = None
        """The demo that is open, or on its way."""
        self._wanted = self._switching = False
        project.made.connect(self._play_if_wanted)
        project.worker.failed.connect(self.forget)
        project.worker.cancelled.connect(self.forget)
        player.moved.connect(self._switch)
        player.playing_changed.connect(self._hands_off)
        transport.heard_changed.connect(self._hands_off)

    @property
    def coming(self) -> bool:
        return self.current is not None and (self._project.worker.busy or self._project.opening)

    def prepare(self, name: str = FIRST_DEMO) -> None:
        project, demo, self.current = self._project, DEMOS[name], name

        def process() -> None:
            project.process([load_settings(method=demo.method)], demo=True)

        def show(folder: Path) -> None:
            if self.current == name:
                project.open([folder], process, f"Demo: {demo.title}")

        project.work("Preparing the demo", "hearaid.scenes.demo:demo_folder", name, then=show)

    def play(self, name: str) -> None:
        self._wanted = True
        self._project.state.change(method=DEMOS[name].method)
        if self.current == name and self._project.opened.title.endswith(DEMOS[name].title) and self._project.results:
            self._play_if_wanted()
        elif not (self.current == name and self.coming):
            self.prepare(name)

    def forget(self) -> None:
        self.current, self._wanted = None, False

    def _play_if_wanted(self) -> None:
        if self._wanted:
            self._wanted = False
            self._transport.before.click()
            self._player.seek(0.0)
            self._player.play()
            self._switching = True

    def _hands_off(self) -> None:
        self._switching = False

    def _switch(self, seconds: float) -> None:
        if self._switching and seconds >= _BEFORE_SECONDS:
            self._transport.after.click()
