"""How loud each ear is, the week's dose, and whether a fitting is on: the same in both views."""

from PySide6.QtWidgets import QBoxLayout, QLabel, QProgressBar, QWidget

from hearaid.fitting.audiogram import EARS
from hearaid.fitting.tuning import as_prescribed
from hearaid.live.runtime.status import Status
from hearaid.workbench.profiles import UNNAMED
from hearaid_ui.common.state import AppState
from hearaid_ui.common.widgets import label, named, set_role

_SCALE_DB = (30, 100)
_NEARLY_PERCENT = 80
_DOSE_TIP = "The last seven days of listening. 100% is 80 dB(A) for 40 hours, as in WHO-ITU H.870."
_LEVEL_TIP = "Over the last second. “About” marks an estimated level, and “roughly” one that is only a guess."


def show_fitting(line: QLabel, state: AppState) -> None:
    audiogram, fitting, name = state.audiogram, state.settings.fitting, state.profile.name
    if audiogram is None:
        line.setText("Fitting off: no amplification for a hearing loss")
    else:
        other = f" ({audiogram.name})" if audiogram.name not in ("", UNNAMED, name) else ""
        line.setText(
            "Fitting on"
            + f" for {name}" * (name != UNNAMED)
            + other
            + ", tuned by ear" * (fitting != as_prescribed(fitting))
        )
    set_role(line, "good" if audiogram else "warning" if state.profile.audiogram else "muted")


class LoudnessMeter(QWidget):
    def __init__(self, direction: QBoxLayout.Direction) -> None:
        super().__init__()
        self.ears = [named(QProgressBar(), f"{ear.capitalize()} ear's level", _LEVEL_TIP) for ear in EARS]
        self.dose = named(QProgressBar(), "This week's sound dose", _DOSE_TIP)
        self.limiter = named(label(), "", "The limiter turns down any peak that would pass the ceiling.")
        self.limiter.setMinimumWidth(self.fontMetrics().horizontalAdvance("Limiter working"))
        layout = QBoxLayout(direction, self)
        layout.setContentsMargins(0, 0, 0, 0)
        for bar in self.ears:
            bar.setRange(*_SCALE_DB)
        for widget, share in zip((*self.ears, self.dose, self.limiter), (8, 8, 7, 0), strict=True):
            layout.addWidget(widget, share)
        self.show_status(Status())

    def show_status(self, status: Status) -> None:
        loudness, levels = status.loudness, status.levels
        hedge = "roughly " if not levels.calibrated else "about " if levels.basis == "estimated" else ""
        for ear, bar, level in zip(EARS, self.ears, loudness.ears or (0, 0), strict=True):
            bar.setValue(min(max(round(level), _SCALE_DB[0]), _SCALE_DB[1]))
            bar.setFormat(f"{ear.capitalize()}: " + (f"{hedge}{level:.0f} dB(A)" if level >= 1 else "no sound"))
        percent = int(loudness.dose_percent)
        self.dose.setValue(min(percent, 100))
        self.dose.setFormat(f"Week's dose: {percent} %")
        set_role(self.dose, "high" if percent >= _NEARLY_PERCENT else "")
        cut = f"Cut by {loudness.cut_db:.0f} dB" if loudness.cut_db and loudness.ears else ""
        self.limiter.setText("Limiter working" if loudness.limiting else cut or "Limiter idle")
        set_role(self.limiter, "caution" if loudness.limiting or cut else "muted")
