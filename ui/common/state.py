"""What the screens share."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QObject, QSettings, Qt, Signal
from PySide6.QtGui import QGuiApplication

from hearaid.errors import InputError
from hearaid.fitting.kept import keep_fitting, with_kept_fitting
from hearaid.settings.fitting import FittingSettings
from hearaid.settings.presets import changed, load_settings
from hearaid.settings.schema import Settings
from hearaid.storage import user_folder
from hearaid_ui.common.theme import DARK, LIGHT, THEMES, Theme, apply_palette

if TYPE_CHECKING:
    from hearaid.fitting.audiogram import Audiogram
    from hearaid.fitting.rise import Fitting

LIVE, PLAYING = "Live sound", "Playing"
_RECENT = 10


class AppState(QObject):
    settings_changed = Signal()
    fitting_changed = Signal()
    """The audiogram in force, or the loss that playback simulates."""
    levels_changed = Signal()
    """A device's level was calibrated."""
    devices_changed = Signal()
    """A session replaced the stored choice of devices."""
    session_opened = Signal(object)
    """A `Session` whose devices are those in use, so that its calibration suits them."""
    presets_changed = Signal()
    theme_changed = Signal()
    muted_changed = Signal(bool)
    sounding_changed = Signal()
    fitting_not_kept = Signal(str)
    sound_claimed = Signal(object)
    """Emitted with itself by whatever is about to make sound. Everything else then falls silent."""
    open_requested = Signal(object)
    """A session's or a scene's folder, or a list of audio files, for the Recordings screen."""
    listen_requested = Signal(object)
    """A simulated room, for the Listen screen."""
    screen_requested = Signal(str)
    scene_edited = Signal(object)
    """The scene builder's new `SceneSpec`, for a Listen screen that plays it."""
    listening_changed = Signal(bool, str)

    def __init__(self) -> None:
        super().__init__()
        self.remembered = QSettings(str(user_folder() / "window.ini"), QSettings.Format.IniFormat)
        self.settings: Settings = load_settings()
        self.unreadable_fitting = ""
        """Why the last fitting's settings did not come back. Their file is then left as it is."""
        try:
            self.settings = with_kept_fitting(self.settings)
        except InputError as error:
            self.unreadable_fitting = f"{error} The fitting's settings are the defaults, and changes are not kept."
        self.audiogram: Audiogram | None = None
        self.heard_fittings: list[Fitting] = []
        """Those in force since the user last agreed to one, for `confirm.change_fitting`."""
        self._sounding: dict[object, str] = {}
        self.simulate_loss: Audiogram | None = None
        """The loss that playback simulates, with or without a fitting."""
        self.muted = False
        dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self.theme: Theme = THEMES.get(str(self.remembered.value("theme")), DARK if dark else LIGHT)
        apply_palette(self.theme)

    def set_settings(self, settings: Settings) -> None:
        if settings != self.settings:
            before, self.settings = self.settings, settings
            self.settings_changed.emit()
            if settings.fitting != before.fitting and not self.unreadable_fitting:
                try:
                    keep_fitting(settings.fitting)
                except InputError as error:
                    self.fitting_not_kept.emit(str(error))

    def change(self, **changes: Any) -> None:
        """As in `change(strength=0.5)` or `change(fitting={"ratio": 2})`."""
        self.set_settings(changed(self.settings, **changes))

    def recent(self) -> list[list[Path]]:
        """The recordings and sessions last opened, the newest first."""
        try:
            return [
                [Path(name) for name in names] for names in json.loads(str(self.remembered.value("recent"))) if names
            ]
        except (ValueError, TypeError):
            return []

    def add_recent(self, paths: Sequence[Path]) -> None:
        newest = [path.absolute() for path in paths]
        kept = [newest, *(other for other in self.recent() if other != newest)][:_RECENT]
        self.remembered.setValue("recent", json.dumps([list(map(str, each)) for each in kept]))

    def set_audiogram(self, audiogram: "Audiogram | None") -> None:
        """It asks nothing. Whatever the user does to a fitting goes through `confirm.change_fitting`."""
        self.set_fitting(audiogram, self.settings.fitting)

    def set_fitting(self, audiogram: "Audiogram | None", fitting: FittingSettings) -> None:
        """Both at once, so that the new settings are never heard with the old audiogram."""
        before, self.audiogram = self.audiogram, audiogram
        self.set_settings(self.settings.model_copy(update={"fitting": fitting}))
        if audiogram != before:
            self.fitting_changed.emit()

    def set_simulate_loss(self, simulate: "Audiogram | None") -> None:
        if simulate != self.simulate_loss:
            self.simulate_loss = simulate
            self.fitting_changed.emit()

    def set_muted(self, muted: bool) -> None:
        if muted != self.muted:
            self.muted = muted
            self.muted_changed.emit(muted)

    @property
    def sounding(self) -> str:
        """LIVE or PLAYING while there is sound, muted or not."""
        return next(filter(None, self._sounding.values()), "")

    def set_sounding(self, source: object, sound: str) -> None:
        before = self.sounding
        self._sounding = {other: kind for other, kind in (self._sounding | {source: sound}).items() if kind}
        if self.sounding != before:
            self.sounding_changed.emit()

    def set_theme(self, name: str) -> None:
        self.remembered.setValue("theme", name)
        if THEMES[name] is not self.theme:
            self.theme = THEMES[name]
            apply_palette(self.theme)
            self.theme_changed.emit()
