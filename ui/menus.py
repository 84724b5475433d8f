"""The menu bar and its shortcuts."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from typing import Any

from PySide6.QtGui import QAction, QActionGroup
from PySide6.QtWidgets import QMainWindow, QMenu

from hearaid_ui.common import dialogs
from hearaid_ui.common.presets import edit_presets
from hearaid_ui.common.state import AppState
from hearaid_ui.common.tabs import LazyTabs
from hearaid_ui.common.theme import THEMES
from hearaid_ui.manual import Manual

_PAGES = {
    "Listen": "listening",
    "Recordings": "researcher",
    "Scene builder": "scenes",
    "Fitting": "fitting",
    "Study": "study",
    "Tests": "listening-tests",
}
_KEYS = """Everywhere
Ctrl+M\tmute, even in a text field
M\tmute
Ctrl+U\tunmute
Ctrl+Enter\tlisten or stop
Ctrl+0\tthe simple view
Ctrl+1 to 6\tchoose a screen
Tab\tthe next control

Listen
C\tcalibrate
Space\tstop
Ctrl+Shift+B\tbypass
B\tend the bypass

Recordings
Space\tplay or pause
B, A\thear before or after
1 to 9\thear that result

On a plot
+, −\tzoom
←, →\tscroll
Home\tshow all"""


class Menus:
    def __init__(
        self,
        window: QMainWindow,
        state: AppState,
        tabs: LazyTabs,
        screens: Sequence[str],
        show_simple: Callable[[], object],
        play_demo: Callable[[], object],
    ) -> None:
        self._window, self._state, self._tabs, bar = window, state, tabs, window.menuBar()
        self.actions: dict[str, QAction] = {}
        """By their text, without the marks for the menu's key and the ellipsis."""
        bar.setAccessibleName("Menus")
        file, sound, view, about = (bar.addMenu(title) for title in ("&File", "&Sound", "&View", "&Help"))

        self._add(file, "&Open recording…", "Ctrl+O", lambda: self._recordings().files.choose_recording())
        self._add(file, "Open s&ession…", "Ctrl+Shift+O", lambda: self._recordings().files.choose_session())
        self.recent = file.addMenu("Open &recent")
        self.recent.aboutToShow.connect(self._list_recent)
        file.addSeparator()
        self._add(file, "&Save result…", "Ctrl+S", lambda: self._recordings().save.click())
        self._add(file, "Save result with the &fitting…", "", lambda: self._recordings().files.save_sound(True))
        self._add(file, "Save sessio&n", "Ctrl+Shift+S", lambda: self._save_session(again=True))
        self._add(file, "Save session &as…", "", lambda: self._save_session(again=False))
        self._add(file, "Export &plots…", "Ctrl+E", lambda: self._recordings().export_plots())
        self._add(file, "Export &table…", "", lambda: self._recordings().views.show_page("Compare").export.click())
        file.addSeparator()
        self._add(file, "&Quit", "Ctrl+Q", window.close)
        file.aboutToShow.connect(partial(self._enable, True))
        # A disabled action ignores its shortcut, so they are disabled only while they can be seen.
        file.aboutToHide.connect(partial(self._enable, False))

        self._add(sound, "&Listen or stop", "Ctrl+Return", self._toggle_listening).setAutoRepeat(False)
        self._add(sound, "&Mute", "M", lambda: state.set_muted(True))
        self._add(sound, "&Unmute", "Ctrl+U", lambda: state.set_muted(False))
        self._add(sound, "Play the &demo", "Ctrl+D", play_demo)
        sound.addSeparator()
        self._add(sound, "&Process the recording", "Ctrl+R", lambda: self._recordings().process.click())
        self._add(sound, "&Compare methods", "Ctrl+L", lambda: self._recordings().views.show_page("Compare"))
        self._add(sound, "&Batch", "Ctrl+B", lambda: self._recordings().views.show_page("Batch"))
        self._add(sound, "&Settings and presets…", "Ctrl+P", partial(edit_presets, window, state))

        self._add(view, "S&imple view", "Ctrl+0", show_simple)
        for number, name in enumerate(screens, 1):
            self._add(view, f"&{name}", f"Ctrl+{number}", partial(tabs.show_page, name))
        view.addSeparator()
        themes = QActionGroup(window)
        for name in THEMES:
            action = self._add(view, f"{name.capitalize()} theme", "", partial(state.set_theme, name))
            action.setCheckable(True)
            themes.addAction(action)
        self._add(view, "Switch &theme", "Ctrl+T", self._switch_theme)
        view.aboutToShow.connect(lambda: self.actions[f"{state.theme.name.capitalize()} theme"].setChecked(True))

        self._add(about, "&Manual", "F1", self._manual)
        self._add(about, "&Keys", "Shift+F1", partial(dialogs.tell, window, "Keys", _KEYS))
        self._add(about, "&About hearaid", "", self._about)

    def _add(self, menu: QMenu, text: str, keys: str, do: Callable[[], object]) -> QAction:
        action = self.actions[text.replace("&", "").rstrip("…")] = menu.addAction(text)
        action.setShortcut(keys)
        action.triggered.connect(lambda: do())
        return action

    def _toggle_listening(self) -> None:
        (self._tabs.show_page if self._tabs.isVisible() else self._tabs.page)("Listen").toggle()

    def _manual(self) -> None:
        Manual(self._window, _PAGES[self._tabs.current] if self._tabs.isVisible() else "wearer").show()

    def _recordings(self) -> Any:
        return self._tabs.show_page("Recordings")

    def _save_session(self, again: bool) -> None:
        screen = self._recordings()
        if screen.project.worker.busy or screen.project.opening:
            screen.banner.say("Save the session when the work in progress has ended, or cancel that first.")
        else:
            screen.files.save_session(again)

    def _enable(self, showing: bool) -> None:
        screen = self._tabs.built.get("Recordings")
        result = not showing or (screen is not None and screen.save.isEnabled())
        for name in ("Save result", "Export table"):
            self.actions[name].setEnabled(result)
        if showing:
            self.actions["Save result with the fitting"].setEnabled(result and self._state.audiogram is not None)
            self.recent.setEnabled(bool(self._state.recent()))

    def _list_recent(self) -> None:
        self.recent.clear()
        for paths in self._state.recent():
            more = f" and {len(paths) - 1} more" * (len(paths) > 1)
            text = f"{paths[0].name}{more}   ({paths[0].parent})".replace("&", "&&").replace("\t", " ")
            self.recent.addAction(text, partial(self._state.open_requested.emit, paths))

    def _switch_theme(self) -> None:
        state = self._state
        state.set_theme("light" if state.theme.name == "dark" else "dark")

    def _about(self) -> None:
        text = (
            f"hearaid {version('hearaid')}\n\nA research prototype of a hearing aid with several microphones. "
            "It is not a medical device.\n\nIt builds on the methods of Une et al. and of Bando et al."
        )
        dialogs.tell(self._window, "About hearaid", text)
