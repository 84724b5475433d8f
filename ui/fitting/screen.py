"""The Fitting screen: an audiogram, the gain that it gets, and the devices' levels."""

import numpy as np
from PySide6.QtCore import QSignalBlocker, QTimer
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QCheckBox, QWidget

from hearaid.arrays import RATE, Array
from hearaid.audio.choice import load_choice
from hearaid.audio.devices import Device, NoSound, find_device, list_devices
from hearaid.errors import InputError
from hearaid.fitting.audiogram import EARS, NO_LOSS, STANDARD_AUDIOGRAMS, Audiogram
from hearaid.fitting.levels import UNCALIBRATED_NOTICE, Levels, at_level, device_levels
from hearaid.fitting.prescription import SPEECH_DB, nal_rp, speech_gain
from hearaid.settings.fitting import FittingSettings
from hearaid.settings.presets import changed
from hearaid_ui.common.form import SettingsForm
from hearaid_ui.common.jobs import Runner
from hearaid_ui.common.player import Player
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import Banner, Card, button, column, label, named, row, scrolling, set_role
from hearaid_ui.fitting.calibration import CalibrationDialog
from hearaid_ui.fitting.charts import SPEECH_LEVELS, GainPlot
from hearaid_ui.fitting.confirm import change_fitting
from hearaid_ui.fitting.editor import AudiogramEditor
from hearaid_ui.fitting.source import AudiogramSource

_PLOTTED_HZ = np.geomspace(125, 8000, 97)
_SETTLE_MS = 250
"""An edit takes effect after this pause, so that the ears do not hear every step of a drag."""


class FittingScreen(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self._levels = state, Levels()
        self._devices: list[Device] = []
        self._settling = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._lister, self._voices, self.player = Runner(self), Runner(self, process=True), Player(state, self)
        self._lay_out()
        self._connect()
        self._open_profile()
        self._read_levels()

    def _lay_out(self) -> None:
        state = self._state
        self.banner, self.source, self.editor = Banner(), AudiogramSource(state), AudiogramEditor(state)
        self.form, self.plots = SettingsForm(FittingSettings), [GainPlot(state, ear) for ear in EARS]
        self.in_use = named(QCheckBox("Use this fitting"), "Use this fitting", "For listening and for playback.")
        tip = "Playback only: hear what is left of the sound for this listener, with the fitting or without."
        self.simulate = named(QCheckBox("Simulate the loss"), "Simulate the hearing loss", tip)
        self.sample = button(
            "Play speech", self._play, tip="A voice at 65 dB SPL, through the fitting if it is in use."
        )
        self.notice, self.calibrate = label(wrap=True), button("Calibrate levels…", self._calibrate)
        top = row(self.in_use, self.simulate, self.sample, self.notice, self.calibrate, spacing=14)
        top.setStretch(3, 1)
        tip = "Saved files have no cap, and nor has a calibrated output."
        self.capped = named(QCheckBox("With the cap"), "Plot the gain with its cap", tip)
        self.capped.setChecked(True)
        heading = row(label("Gain for speech at 50, 65, 80 dB SPL", "heading"), None, self.capped)
        gains = Card("", heading, label("Right ear"), self.plots[1], label("Left ear"), self.plots[0])
        charts = row(Card("Audiogram", self.editor), gains)
        charts.setStretch(0, 6)
        charts.setStretch(1, 5)
        side = scrolling(column(self.source, Card("NAL-RP with compression", self.form), None), width=310)
        main = column(self.banner, Card("", top), charts)
        main.setStretch(2, 1)
        self.setLayout(row(side, main, margin=10))

    def _connect(self) -> None:
        state = self._state
        self.editor.edited.connect(self._edited)
        self.source.renamed.connect(self._change)
        self.source.picked.connect(self._change)
        self.source.opened.connect(self._opened)
        self.source.said.connect(self.banner.say)
        self.form.edited.connect(self._set)
        state.profile_not_kept.connect(self.banner.error)
        state.profile_opening.connect(self._settle)
        state.profile_opened.connect(self._open_profile)
        self.in_use.toggled.connect(self._apply)
        self.simulate.toggled.connect(self._apply)
        self.capped.toggled.connect(self._draw)
        self._settling.timeout.connect(self._apply)
        self.player.failed.connect(self.banner.error)
        self._voices.failed.connect(self.banner.error)
        self.player.playing_changed.connect(lambda on: self.sample.setText("Stop" if on else "Play speech"))
        state.settings_changed.connect(self._draw)
        state.fitting_changed.connect(self._follow)
        state.levels_changed.connect(self._read_levels)

    def showEvent(self, event: QShowEvent) -> None:
        self._lister.start(_devices, then=self._listed)

    def shutdown(self) -> None:
        self._settle()
        for dialog in self.findChildren(CalibrationDialog):
            dialog.reject()
        for worker in (self._lister, self._voices, self.source.runner, self.player):
            worker.shutdown()

    def _settle(self) -> None:
        if self._settling.isActive():
            self._settling.stop()
            self._keep()

    def _open_profile(self) -> None:
        self._settling.stop()
        self._show(self._state.profile.audiogram or NO_LOSS)
        self._follow()
        if self._state.profile_trouble:
            self.banner.error(self._state.profile_trouble)

    def _show(self, audiogram: Audiogram) -> None:
        self.editor.show_audiogram(audiogram)
        self.source.show_audiogram(audiogram)
        self._draw()

    def _edited(self, audiogram: Audiogram) -> None:
        standard = any(audiogram.name == one.name for one in STANDARD_AUDIOGRAMS.values())
        self._change(audiogram.model_copy(update={"name": f"{audiogram.name[:2]}, edited"}) if standard else audiogram)

    def _change(self, audiogram: Audiogram) -> None:
        self._show(audiogram)
        self._settling.start()

    def _opened(self, audiogram: Audiogram) -> None:
        self.banner.clear()
        self.in_use.setChecked(False)
        self._change(audiogram)
        change_fitting(self, self._state, audiogram, self._state.settings.fitting, from_file=True)

    def _set(self, key: str, value: object) -> None:
        state = self._state
        if not change_fitting(self, state, state.audiogram, changed(state.settings, fitting={key: value}).fitting):
            self._draw()

    def _apply(self) -> None:
        self._settling.stop()
        state, audiogram = self._state, self.editor.audiogram
        aided, simulated = (audiogram if box.isChecked() else None for box in (self.in_use, self.simulate))
        if change_fitting(self, state, aided, state.settings.fitting):
            state.set_simulate_loss(simulated)
        else:
            self._follow()
        self._keep()

    def _keep(self) -> None:
        """An audiogram that was never put in force does not come back in force."""
        shown = self.editor.audiogram
        in_use = shown == self._state.audiogram
        self._state.keep(audiogram=shown if in_use or shown != NO_LOSS else None, in_use=in_use)

    def _follow(self) -> None:
        state = self._state
        with QSignalBlocker(self.in_use), QSignalBlocker(self.simulate):
            self.in_use.setChecked(state.audiogram is not None)
            self.simulate.setChecked(bool(state.simulate_loss))
        if state.audiogram and state.audiogram != self.editor.audiogram:
            self._settling.stop()
            self._show(state.audiogram)

    def _draw(self) -> None:
        audiogram, settings = self.editor.audiogram, self._state.settings.fitting
        cap = self._levels.gain_cap_db if self.capped.isChecked() else np.inf
        self.form.show_values(settings.model_dump())
        gains = np.stack([speech_gain(audiogram, settings, level, _PLOTTED_HZ, cap) for level in SPEECH_LEVELS], 1)
        targets = nal_rp(audiogram, _PLOTTED_HZ)
        # The top is left free for the legend.
        span = min(gains.min(), 0) - 3, 1.2 * max(gains.max(), targets.max(), 20) + 3
        for plot, gain, target in zip(self.plots, gains, targets, strict=True):
            plot.show_gains(_PLOTTED_HZ, gain, target, span)

    def _listed(self, devices: list[Device]) -> None:
        self._devices = devices
        self._read_levels()

    def _read_levels(self) -> None:
        self._levels, text = Levels(), UNCALIBRATED_NOTICE
        try:
            output = find_device(self._devices, load_choice().output, "output").key
            self._levels = levels = device_levels(None, output, gear=self._state.profile.gear)
            text = levels.notice or f"{output} is calibrated. The ceiling is {levels.ceiling_db:g} dB SPL."
        except NoSound:
            pass
        except InputError as error:
            self.banner.error(str(error))
        self.notice.setText(text)
        self.capped.setVisible(bool(self._levels.notice))
        set_role(self.notice, "muted" if self._levels.calibrated else "caution")
        self._draw()

    def _calibrate(self) -> None:
        self._lister.start(_devices, then=self._open_calibration)

    def _open_calibration(self, devices: list[Device]) -> None:
        self._listed(devices)
        dialog = CalibrationDialog(self._state, devices, self)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def _play(self) -> None:
        if self.player.playing:
            self.player.stop()
        else:
            self._voices.start("hearaid.scenes.demo:demo_voices", then=self._play_voice, last=True)

    def _play_voice(self, voices: tuple[Array, ...]) -> None:
        self.player.play_array(at_level(voices[0], SPEECH_DB)[:, None], RATE)


def _devices() -> list[Device]:
    """None at all without PortAudio: a fitting can still be made for files."""
    try:
        return list_devices()
    except NoSound:
        return []
