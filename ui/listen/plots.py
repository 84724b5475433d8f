"""The scrolling spectrograms, the score over time, and the figures of the stream."""

import math
from collections import deque

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QLabel

from hearaid.audio.choice import SIMULATED_ROOM
from hearaid.live.runtime.plan import Plan, Played
from hearaid.live.runtime.status import Status
from hearaid.live.runtime.views import SCORE_SECONDS, SPECTROGRAM_SECONDS, Views
from hearaid_ui.common.plots import ColourBar, Plot
from hearaid_ui.common.state import AppState
from hearaid_ui.common.who import WhoIsHeard
from hearaid_ui.common.widgets import Card, button, column, label, named, row
from hearaid_ui.listen.scrolling import ScrollingSpectrogram

_TRUE = "SDR against the clean talker"
_ATTENUATION = "Room turned down between words"
_TIPS = {
    True: "How much clearer the talker is than at the microphones.",
    False: "How much quieter the sound is than at the microphones, between words. It does not say how clear they are.",
}
_HINT = "Press Listen. It records the noise first,\nso let no one near you talk."
_ROOM_HINT = "Press Listen to hear a simulated conversation,\nthen Bypass to compare."
_DELAY_TIP = "The chain's and the fitting's delay, plus what the driver reports for microphones."
_STEP = 0.5


def _signed(decibels: float) -> str:
    return f"{decibels:+.1f} dB".replace("-", "−")


def _amount(decibels: float) -> str:
    return f"{decibels:z.0f} dB".replace("-", "−")


class PlotsCard(Card):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self.setAccessibleName("What is heard")
        self.heard = ScrollingSpectrogram(state, "In: the front microphones")
        self.enhanced = ScrollingSpectrogram(state, "Out: after enhancement", "Time (s)")
        self.heard.getAxis("bottom").setStyle(showValues=False)
        self.heard.getAxis("bottom").setHeight(8)
        self._hint = pg.TextItem(color="#d8dce3", anchor=(0.5, 0.5))
        self._hint.setPos(-SPECTROGRAM_SECONDS / 2, 4)
        self.heard.addItem(self._hint)
        self.score = Plot(state, _TRUE, "dB", "Time (s)", title=True)
        self.score.setXRange(-SCORE_SECONDS, 0, padding=0)
        self.colours = ColourBar()
        self.gain = self._figure("Gain", _TIPS[True])
        self.delay = self._figure("Delay", _DELAY_TIP)
        self.load = self._figure("Load", "The share of one core that the sound and the learner use.")
        self.dropouts = self._figure("Dropouts", "Blocks that came too late since the stream was opened.")
        self.notes = label(role="muted", wrap=True)
        self.body.addLayout(row(self.gain, self.delay, self.load, self.dropouts, None, self.colours, spacing=22))
        self.who, plots = WhoIsHeard(state), column(spacing=2)
        for plot, share in ((self.heard, 15), (self.enhanced, 19), (self.score, 17)):
            plot.setMinimumHeight(80)
            plots.addWidget(plot, share)
        self.forget = button("Forget my head", tip="Learn how your head shapes sound anew, for these microphones.")
        self.who.body.insertWidget(0, label("Who is heard", "heading"))
        self.who.body.addWidget(self.forget)
        self.body.addLayout(row(plots, self.who), 1)
        self.notes.setContentsMargins(0, 4, 0, 0)
        self.body.addWidget(self.notes)
        self.body.setSpacing(2)
        self._attenuations: deque[tuple[float, float]] = deque(maxlen=round(SCORE_SECONDS / _STEP))
        self._views: Views | None = None
        self._true: bool | None = None
        self._scored = 0.0
        self.show_plan(None)
        self.show_status(Status())

    @staticmethod
    def _figure(name: str, tip: str) -> QLabel:
        return named(label(role="heading"), name, tip)

    def show_plan(self, plan: Plan | None) -> None:
        true = plan is None or (isinstance(plan.input, Played) and plan.input.score is not None)
        self.score.set_title(_TRUE if true else _ATTENUATION)
        self.score.setAccessibleName(_TRUE if true else _ATTENUATION)
        named(self.gain, "SDR gain" if true else "Room turned down", _TIPS[true])
        room = plan is not None and plan.input.name == SIMULATED_ROOM and not plan.captured
        self._hint.setText(_ROOM_HINT if room else _HINT)
        self._hint.show()
        self.forget.setEnabled(plan is not None and plan.captured)
        for plot in (self.heard, self.enhanced):
            plot.blank()
        if true != self._true:
            self._true = true
            self.score.clear_curves()
            names: dict[str, tuple[int | str, int]]
            names = {"Out": (0, 0), "In": ("muted", 1)} if true else {"": (0, 0)}
            self._curves = [self.score.curve(colour, name, dash=dash) for name, (colour, dash) in names.items()]
            self.score.setYRange(-10, 15, padding=0)
        for curve in self._curves:
            curve.setData([], [])

    def draw(self, views: Views) -> None:
        self._hint.hide()
        for plot, spectrogram in ((self.heard, views.heard), (self.enhanced, views.enhanced)):
            plot.show_levels(spectrogram.levels, spectrogram.count, views.scale)

    def show_scores(self, status: Status, views: Views) -> None:
        if views is not self._views:
            self._views, self._scored = views, 0.0
            self._attenuations.clear()
        if views.seconds - self._scored < _STEP:
            return
        self._scored = views.seconds
        self.colours.show_scale(views.scale)
        attenuation = status.learner.attenuation_db
        self._attenuations.append((views.seconds, math.nan if attenuation is None else attenuation))
        table = np.array(views.scores).reshape(-1, 3)[:, [0, 2, 1]] if self._true else np.array(self._attenuations)
        values = table[:, 1:]
        for curve, series in zip(self._curves, values.T, strict=True):
            curve.setData(table[:, 0] - views.seconds, series)
        if len(known := values[np.isfinite(values)]):
            self.score.setYRange(
                5 * math.floor(min(known.min(), 0) / 5), 5 * math.ceil(max(known.max(), 5) / 5), padding=0
            )
        gains = (values[:, 0] - values[:, 1] if self._true else values[:, 0])[-6:]
        gains = gains[np.isfinite(gains)]
        name, written = ("SDR gain", _signed) if self._true else ("Room turned down", _amount)
        self.gain.setText(f"{name} {written(gains.mean()) if len(gains) else '–'}")

    def show_status(self, status: Status) -> None:
        running = status.phase in ("open", "calibrating", "listening")
        if not running:
            self.gain.setText("SDR gain –" if self._true else "Room turned down –")
        self.delay.setText(f"Delay {status.delay_ms:.1f} ms" if running else "Delay –")
        self.delay.setToolTip(_DELAY_TIP + f" A block is {status.audio.block} frames." * running)
        self.load.setText(f"Load {100 * status.load:.0f} %" if running else "Load –")
        self.dropouts.setText(f"Dropouts {status.audio.dropouts}" if running else "Dropouts –")
        self.colours.setVisible(self._scored > 0)
        self.who.head.show_picture(status.learner.picture)
        notes = []
        if status.audio.warning:
            notes.append("A warning or a call is being let through.")
        if running and status.fitting_delay:
            notes.append(f"The delay includes {1000 * status.fitting_delay:.1f} ms for fitting unlike ears.")
        if running and status.plan and status.plan.output and status.levels.notice:
            notes.append(status.levels.notice)
        self.notes.setText(" ".join(notes))
        self.notes.setVisible(bool(notes))
