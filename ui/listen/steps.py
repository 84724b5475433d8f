"""The cards for checking the microphones, calibrating and listening. They show a status, and decide nothing."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QCheckBox, QFormLayout, QProgressBar, QPushButton, QSlider

from hearaid.live.heard import heard_live, plays_itself
from hearaid.live.runtime.sampling import GOOD_SAMPLE
from hearaid.live.runtime.status import Status
from hearaid.live.runtime.views import Meters
from hearaid.settings.live import LiveSettings
from hearaid.workbench.profiles import VOLUME_DB
from hearaid_ui.common.controls import MethodControls
from hearaid_ui.common.presets import PresetChooser
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import Card, button, clock, column, label, named, row, set_role
from hearaid_ui.listen.loudness import LoudnessMeter, show_fitting
from hearaid_ui.listen.meters import MeterBank

_NO_CALIBRATION = "Records the room's noise while no one near you talks. Listen does it if you have not."


def _switch(text: str, role: str, tip: str) -> QPushButton:
    widget = button(text, role=role, tip=tip)
    widget.setCheckable(True)
    return widget


def headline(status: Status, preparing: bool = False) -> str:
    """What is going on, in a few words."""
    if status.phase == "starting":
        if status.audio.waiting:
            return "Waiting for the sound to be prepared, once after installing…"
        compiling = status.audio.stage == "compiling"
        return "Preparing the sound, which is slow the first time…" if compiling else "Opening the devices…"
    if preparing:
        return "Finding the devices…"
    if status.phase == "calibrating":
        return f"Calibrating: {status.countdown or 0:.1f} s"
    if status.phase != "listening":
        return {"closed": "Not listening", "open": "Microphones open", "lost": "Sound lost"}[status.phase]
    if status.wishes.mute:
        return "Muted"
    if status.audio.howling:
        return "Howling: turned down"
    if status.plan and not status.plan.output:
        return "Running, with no sound"
    if status.wishes.bypass:
        return "Bypassed"
    if status.audio.chain_delay >= 1:
        return f"Listening, {round(status.audio.chain_delay, 1):g} s late"
    return "Listening" if status.learner.filters or status.restarts else "Listening, and finding the talker…"


class MicrophonesCard(Card):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.setAccessibleName("Microphones")
        self.bank = MeterBank(state)
        self.check = _switch("Check", "", "Open the microphones and show their levels, without playing anything.")
        self.check.setAccessibleName("Check the microphones")
        self.hint, self.phone = label(role="muted", wrap=True), label(role="muted", wrap=True)
        self.body.addLayout(row(label("Microphones", "heading"), None, self.check))
        for widget in (self.bank, self.hint, self.phone):
            self.body.addWidget(widget)

    def show_status(self, status: Status, meters: Meters | None, captured: bool) -> None:
        running = status.phase not in ("closed", "lost")
        self.check.setVisible(captured)
        self.check.setChecked(running)
        self.check.setEnabled(not status.wanted)
        self.hint.setVisible(captured and running)
        tapped = meters.tapped if meters else None
        if tapped is not None and tapped < len(self.bank.microphones):
            self.hint.setText(f"You tapped channel {tapped + 1}: {self.bank.microphones[tapped].name}.")
        else:
            self.hint.setText("Tap a microphone to see which it is.")
        late = status.late
        self.phone.setVisible(bool(running and status.plan and status.plan.late))
        if late.state == "aligned":
            self.phone.setText(f"Phone: {late.late_ms or 0:.0f} ms late, drift {round(late.drift_ppm or 0)} ppm.")
        else:
            waiting = "Phone: no sound arrives." if late.state == "waiting" else "Phone: finding its delay…"
            self.phone.setText("Phone: lost." if late.error else waiting)
        self.bank.describe()


class CalibrateCard(Card):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.setAccessibleName("Calibrate")
        self._state = state
        self.start = button("Calibrate", tip="Record the noise alone (C). The sound goes on meanwhile.")
        self.countdown = named(QProgressBar(), "Calibration")
        self.verdict = label(_NO_CALIBRATION, "muted", wrap=True)
        self.body.addLayout(row(label("2  Calibrate", "heading"), None, self.start))
        self.body.addWidget(self.countdown)
        self.body.addWidget(self.verdict)

    def show_status(self, status: Status, current: bool) -> None:
        """`current` is whether the status is about the input that is chosen now."""
        verdict, left = status.verdict if current else None, status.countdown
        self.start.setText("Calibrate" if verdict is None else "Recalibrate")
        self.countdown.setVisible(left is not None)
        if left is not None:
            self.countdown.setValue(round(100 * (1 - left / self._state.settings.live.calibration_seconds)))
            self.countdown.setFormat("Waiting for sound…" if status.phase == "starting" else f"{left:.1f} s")
            captured = status.plan and status.plan.captured
            text, role = "Let no one near you talk." if captured else "The talker is silent meanwhile.", "info"
        elif verdict is None:
            text, role = _NO_CALIBRATION, "muted"
        else:
            text, role = (" ".join(verdict), "warning") if verdict else (GOOD_SAMPLE, "good")
        self.verdict.setText(text)
        set_role(self.verdict, role)


class SoundCard(Card):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.setAccessibleName("Listen")
        self._state = state
        self.listen = button(
            "Listen", role="primary", tip="Start or stop (Ctrl+Enter). The sound fades in. Space only stops."
        )
        self.listen.setMinimumSize(190, 40)
        self.headline = label("Not listening", "muted")
        self.methods = MethodControls(state)
        published_help = LiveSettings.model_fields["as_published"].description or ""
        self.published = named(QCheckBox(), "As published", published_help)
        self.heard = label(role="muted", wrap=True)
        self.published.clicked.connect(lambda on: state.change(live={"as_published": on}))
        state.settings_changed.connect(self._show_published)
        self._show_published()
        self.volume = named(
            QSlider(Qt.Orientation.Horizontal), "Volume", "At 0 dB the talker is as loud as in the room."
        )
        self.volume.setRange(*VOLUME_DB)
        self.volume.setPageStep(3)
        self._decibels = label(role="muted")
        self._decibels.setFixedWidth(self.fontMetrics().horizontalAdvance("−40 dB") + 2)
        self._decibels.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.bypass = _switch("Bypass", "", "Hear the microphones without enhancement (Ctrl+Shift+B).")
        self.mute = _switch("Mute", "danger", "Silence at once (M, on any screen).")
        self.record = _switch("Record", "danger", "Save the microphones and the output as a session.")

        form = QFormLayout()
        form.setSpacing(6)
        form.addRow(label("Preset"), PresetChooser(state))
        form.addRow(label("Volume"), row(self.volume, self._decibels))
        start = column(label("3  Listen", "heading"), self.listen, self.published, None, spacing=5)
        switches = row(self.bypass, self.mute, self.record, spacing=6)
        parts = row(start, self.methods, column(form, None, switches, spacing=0), spacing=22)
        parts.setStretch(1, 1)
        parts.setStretch(2, 1)
        self.fitting, self.meter = label(), LoudnessMeter(QBoxLayout.Direction.LeftToRight)
        self.fitting.setMinimumWidth(1)
        self.body.addLayout(parts)
        self.body.addWidget(self.heard)
        self.body.addLayout(row(self.headline, None, self.fitting))
        self.body.addWidget(self.meter)
        self.volume.valueChanged.connect(self._show_volume)
        self._restore_volume()
        self.volume.valueChanged.connect(lambda volume_db: state.keep(volume_db=min(volume_db, 0)))
        state.profile_opened.connect(self._restore_volume)
        self.mute.setChecked(state.muted)
        self.mute.clicked.connect(state.set_muted)
        state.muted_changed.connect(self.mute.setChecked)
        state.fitting_changed.connect(self._show_volume)
        self._show_volume()

    def _restore_volume(self) -> None:
        self.volume.setValue(self._state.profile.volume_db)

    def _show_published(self) -> None:
        settings = self._state.settings
        self.published.setText(f"As published ({settings.live.published_delay_seconds:g} s late)")
        self.published.setChecked(settings.live.as_published)
        self.published.setEnabled(not plays_itself(settings.method))
        self.heard.setText(heard_live(settings))

    def _show_volume(self) -> None:
        # A fitting may use all the gain that is allowed, so the volume then only turns down.
        self.volume.setMaximum(0 if self._state.audiogram else VOLUME_DB[1])
        self._decibels.setText(f"{self.volume.value():+} dB".replace("-", "−").replace("+0", "0"))

    def show_status(self, status: Status, preparing: bool) -> None:
        self.listen.setText("Stop" if status.wanted or preparing else "Resume" if status.phase == "lost" else "Listen")
        self.headline.setText(headline(status, preparing))
        troubled = status.phase == "lost" or status.audio.howling
        set_role(self.headline, "error" if troubled else "info" if status.wanted else "muted")
        show_fitting(self.fitting, self._state)
        self.meter.show_status(status)
        self.record.setEnabled(status.phase == "listening")
        self.record.setChecked(status.recording is not None)
        self.record.setText(f"● Rec {clock(status.recorded_seconds)}" if status.recording else "Record")
