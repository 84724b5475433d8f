"""The dialog in which each device's level at full scale is measured and stored."""

from collections.abc import Sequence
from dataclasses import replace

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QDialog, QDoubleSpinBox, QGridLayout, QLineEdit, QWidget

from hearaid.audio.choice import load_choice
from hearaid.audio.devices import Device, Kind
from hearaid.errors import InputError
from hearaid.fitting import levels as stored
from hearaid.fitting.levels import CEILING_RANGE, FULL_SCALE_DB, FULL_SCALE_RANGE, Gear, Levels
from hearaid.fitting.rise import output_levels
from hearaid_ui.common import dialogs
from hearaid_ui.common.jobs import Runner
from hearaid_ui.common.state import PLAYING, AppState
from hearaid_ui.common.widgets import Banner, Card, button, column, combo, label, named, open_at, row

_ENGINE = "hearaid.fitting.measuring"
_TONE_SECONDS = 20
_NOTICEABLE_DB = 0.5


def _decibels(name: str, limits: Sequence[float], value: float = FULL_SCALE_DB) -> QDoubleSpinBox:
    box = named(QDoubleSpinBox(decimals=1, suffix=" dB SPL"), name)
    box.setKeyboardTracking(False)
    box.setRange(*limits)
    box.setValue(value)
    return box


class _Side(Card):
    """One device's calibration."""

    def __init__(self, dialog: "CalibrationDialog", kind: Kind, steps: str, action: str) -> None:
        super().__init__(kind.capitalize())
        self.dialog, self.kind = dialog, kind
        self.devices, self.status = combo(f"{kind.capitalize()} device"), label(role="muted")
        self.action = button(action, self.act)
        self.reading = _decibels(f"Meter reading, {kind}", (10, 140), 94)
        self.full_scale = _decibels(f"Level at full scale, {kind}", FULL_SCALE_RANGE)
        self.save_button = named(button("Save", self.save, "primary"), f"Save the {kind} level")
        self.forget_button = named(button("Forget", lambda: self.store(None)), f"Forget the {kind} level")
        self.grid = QGridLayout()
        for line, (title, box) in enumerate(
            (("Meter reading", self.reading), ("Level at full scale", self.full_scale))
        ):
            self.grid.addWidget(label(title), line, 0)
            self.grid.addWidget(box, line, 1)
        buttons = row(self.status, None, self.forget_button, self.save_button)
        self.body.addLayout(column(self.devices, label(steps, wrap=True), self.action, self.grid, None, buttons))
        self.devices.currentIndexChanged.connect(dialog.refresh)
        self.setEnabled(False)
        self.given = False
        """Whether the level on show was stored, measured or typed. It may then be the default by chance."""

    def typed_in(self, *boxes: QDoubleSpinBox) -> None:
        for box in boxes:
            for field in box.findChildren(QLineEdit):
                field.textEdited.connect(lambda: setattr(self, "given", True))

    @property
    def device(self) -> Device:
        return self._listed[self.devices.currentIndex()]

    def offer(self, devices: list[Device], chosen: str | None) -> None:
        usable = [device for device in devices if device.channels(self.kind)]
        self._listed = sorted(usable, key=lambda one: (one.key != chosen, not getattr(one, f"default_{self.kind}")))
        with QSignalBlocker(self.devices):
            self.devices.addItems([device.key for device in self._listed] or [f"No {self.kind} device"])
        self.setEnabled(bool(usable))

    def show_level(self, level: float | None) -> None:
        self.status.setText("Not calibrated" if level is None else "Calibrated")
        self.forget_button.setEnabled(level is not None)
        self.full_scale.setValue(level or FULL_SCALE_DB)
        self.given = level is not None

    def save(self) -> None:
        if self.given or self.full_scale.value() != FULL_SCALE_DB:
            self.store(self.full_scale.value())
        else:
            self.dialog.banner.error(f"Nothing was measured for {self.device.key}. Measure its level, or type it in.")

    def agreed(self, level: float | None) -> bool:
        """Asks if any pair of devices would get louder, with the fitting in force."""
        state, changes = self.dialog.state, self.changes(level)
        fitting = state.audiogram, state.settings.fitting
        rise = max((output_levels(fitting, new) - output_levels(fitting, old)).max() for old, new in changes)
        effects = [f"lets sound be up to {rise:.0f} dB louder"] * bool(rise > _NOTICEABLE_DB)
        effects += ["lifts the cap on the gain"] * any(new.calibrated > old.calibrated for old, new in changes)
        text, action = f"This {' and '.join(effects)}.", "Forget" if level is None else "Save"
        text += f" It is safe only if the level was measured on {self.device.key}." * (level is not None)
        return not effects or dialogs.confirm(self, f"{action} the {self.kind} level?", text, action)

    def store(self, level: float | None) -> None:
        try:
            if not self.agreed(level):
                return
            if self.dialog.state.profile.gear != Gear():
                # The question above weighs stored levels, and knows nothing of an estimate that this replaces.
                self.dialog.state.sound_claimed.emit(self.dialog)
            self.write(level)
            self.refresh()
        except InputError as error:
            self.dialog.banner.error(str(error))
        else:
            self.dialog.banner.say(f"{self.device.key}: {'forgotten' if level is None else 'saved'}.", "good")
            self.dialog.state.levels_changed.emit()

    def act(self) -> None:
        raise NotImplementedError

    def changes(self, level: float | None) -> list[tuple[Levels, Levels]]:
        """The levels before and after, of each pair of devices that this one is in."""
        raise NotImplementedError

    def write(self, level: float | None) -> None:
        raise NotImplementedError

    def refresh(self) -> None:
        raise NotImplementedError


class _Input(_Side):
    def __init__(self, dialog: "CalibrationDialog") -> None:
        steps = (
            "Put a calibrator on a front microphone, or play a steady sound and hold a sound level meter beside it. "
            "Enter the level, then measure."
        )
        super().__init__(dialog, "input", steps, "Measure for 2 s")
        self.typed_in(self.full_scale)

    def act(self) -> None:
        self.dialog.banner.say("Measuring…")
        self.dialog.runner.start(f"{_ENGINE}:measure_input", self.device, then=self._measured, last=True)

    def _measured(self, result: tuple[int, float]) -> None:
        channel, dbfs = result
        level = self.reading.value() - dbfs
        self.full_scale.setValue(level)
        self.given = True
        text = f"Channel {channel + 1} is at {dbfs:.1f} dBFS, so full scale is {level:.1f} dB SPL."
        if FULL_SCALE_RANGE[0] <= level <= FULL_SCALE_RANGE[1]:
            self.dialog.banner.say(f"{text} Save to keep it.")
        else:
            self.refresh()
            self.dialog.banner.error(f"{text} No microphone is like that: check the reading and the device.")

    def changes(self, level: float | None) -> list[tuple[Levels, Levels]]:
        return [(old, replace(old, input_db=level or FULL_SCALE_DB)) for old in stored.known_levels(self.device.key)]

    def write(self, level: float | None) -> None:
        stored.save_input_level(self.device.key, level)
        state = self.dialog.state
        if level is not None and state.profile.gear.input == self.device.key:
            state.keep(gear=state.profile.gear.model_copy(update={"input": None, "input_db": None}))

    def refresh(self) -> None:
        self.show_level(stored.input_level(self.device.key))


class _Output(_Side):
    def __init__(self, dialog: "CalibrationDialog") -> None:
        steps = (
            "Take the earphones off and couple the louder one to a sound level meter. Set the system's volume as high "
            "as it will ever be. Play the tone and enter what the meter reads."
        )
        super().__init__(dialog, "output", steps, "Play the tone")
        self.ceiling = _decibels("Ceiling", CEILING_RANGE)
        self.grid.addWidget(label("Ceiling"), 2, 0)
        self.grid.addWidget(self.ceiling, 2, 1)
        self._levels = Levels()
        self.reading.valueChanged.connect(lambda level: self.full_scale.setValue(level - self._levels.tone_dbfs))
        self.full_scale.valueChanged.connect(lambda level: self.reading.setValue(level + self._levels.tone_dbfs))
        self.typed_in(self.reading, self.full_scale)
        dialog.runner.busy_changed.connect(lambda _: self._show_tone(False))
        dialog.finished.connect(lambda: self._show_tone(False))

    def _show_tone(self, playing: bool) -> None:
        self.action.setText("Stop the tone" if playing else "Play the tone")
        self.dialog.state.set_sounding(self, PLAYING if playing else "")

    def act(self) -> None:
        dialog = self.dialog
        if dialog.runner.busy:
            dialog.runner.cancel()
        elif dialog.state.muted:
            dialog.banner.say("Sound is muted.", "warning")
        else:
            dialog.state.sound_claimed.emit(dialog)
            dialog.banner.say(f"The tone is 1 kHz at {self._levels.tone_dbfs:g} dBFS, for {_TONE_SECONDS} s.")
            dialog.runner.start(f"{_ENGINE}:play_tone", self.device, self._levels, _TONE_SECONDS, last=True)
            self._show_tone(True)

    def changes(self, level: float | None) -> list[tuple[Levels, Levels]]:
        known = stored.known_levels(None, self.device.key)
        return [(old, replace(old, output_db=level, ceiling_db=self.ceiling.value())) for old in known]

    def write(self, level: float | None) -> None:
        stored.save_output_level(self.device.key, level, self.ceiling.value())
        state = self.dialog.state
        # A measurement takes the place of an estimate, and shows that these are the wearer's earphones.
        if level is not None and self.device.key in (state.profile.gear.output, load_choice().output):
            measured = {"output": self.device.key, "output_db": None, "doubted": False}
            state.keep(gear=state.profile.gear.model_copy(update=measured))

    def refresh(self) -> None:
        self._levels = stored.device_levels(None, self.device.key)
        self.show_level(self._levels.output_db)
        self.reading.setValue(self.full_scale.value() + self._levels.tone_dbfs)
        self.ceiling.setValue(self._levels.ceiling_db)


class CalibrationDialog(QDialog):
    def __init__(self, state: AppState, devices: list[Device], parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Calibrate levels")
        self.state, self.banner, self.runner = state, Banner(), Runner(self, process=True)
        self.output, self.input = _Output(self), _Input(self)
        note = (
            "A level holds only while the device's volume, gain and earphones stay as they were when it was measured."
        )
        close = button("Close", self.reject)
        ending = row(label(note, "muted", wrap=True), close)
        ending.setStretch(0, 1)
        self.setLayout(column(self.banner, row(self.output, self.input), ending, margin=10))
        open_at(self, 760, 370)
        for each in self.findChildren(type(close)):
            each.setAutoDefault(False)
        self.runner.failed.connect(self.banner.error)
        state.muted_changed.connect(self.runner.cancel)
        self.finished.connect(self.runner.shutdown)
        choice = load_choice()
        self.output.offer(devices, choice.output)
        self.input.offer(devices, choice.input)
        self.refresh()

    def refresh(self) -> None:
        self.runner.cancel()
        for side in (self.output, self.input):
            try:
                if side.isEnabled():
                    side.refresh()
            except InputError as error:
                self.banner.error(str(error))
