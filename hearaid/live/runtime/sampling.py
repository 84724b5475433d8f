"""Taking the noise sample from a running stream, and keeping it for as long as it fits the microphones."""

import numpy as np

from hearaid.arrays import RATE, Audio
from hearaid.live.learner.calibration import Problem, check_calibration
from hearaid.live.runtime.link import Calibration
from hearaid.live.runtime.plan import Plan
from hearaid.live.runtime.rig import Rig
from hearaid.live.runtime.status import Notice

GOOD_SAMPLE = "Calibrated: the noise sample is good."
_SETTLE = RATE // 2
"""The click of the button, or the talker's last word, dies away first."""
_PHONE_PATIENCE = 4 * RATE


class Sampler:
    def __init__(self) -> None:
        self.noise: Audio | None = None
        self.problems: list[Problem] = []
        self._plan: Plan | None = None
        self._length = 0
        self._start: int | None = None

    @property
    def busy(self) -> bool:
        return self._length > 0

    def begin(self, seconds: float) -> None:
        self._length, self._start = round(seconds * RATE), None

    def cancel(self) -> None:
        self._length = 0

    def adapt(self, plan: Plan) -> None:
        """Keep what is still true of the calibration under another plan."""
        old, self._plan, self._start = self._plan, plan, None
        if old is None or self.noise is None or (old.input.key, old.layout) != (plan.input.key, plan.layout):
            self.noise, self.problems = None, []
        elif old.late != plan.late:
            unknown = np.full((len(self.noise), plan.late.channels if plan.late else 0), np.nan, np.float32)
            self.noise = np.hstack([self.noise[:, : len(plan.layout)], unknown])

    def adopt(self, plan: Plan, noise: Audio) -> None:
        """Take a sample from an earlier day. A phone's silence in it was a gap."""
        ears, phone = np.hsplit(noise, [len(plan.layout)])
        self._plan, self.problems = plan, check_calibration(ears, plan.layout)
        self.noise = np.hstack([ears, np.where(phone.any(axis=1, keepdims=True), phone, np.float32("nan"))])

    def countdown(self, rig: Rig) -> float | None:
        if not self.busy:
            return None
        left = self._length if self._start is None else self._start + self._length - rig.link.heard.count
        return min(max(left, 0), self._length) / RATE

    def step(self, rig: Rig) -> Notice | None:
        """Go on with the sample, and give the verdict once it is whole."""
        now = rig.link.heard.count
        if not self.busy:
            return None
        if self._start is None:
            rig.link.talker.put(False)
            quiet = now if rig.plan.captured else rig.source.quiet_since
            self._start = None if quiet is None or not now else max(quiet, now) + _SETTLE
            return None
        stop = self._start + self._length
        phone_due = rig.late and rig.late.aligned.count < stop and rig.late_report.state != "waiting"
        if now < stop + (_PHONE_PATIENCE if phone_due else 0):
            return None
        self._length = 0
        rig.link.talker.put(True)
        noise = rig.link.heard.read(self._start, stop)
        problems = check_calibration(noise, rig.plan.layout)
        text = " ".join(problem.message for problem in problems)
        # A fault that the earlier sample had too, such as a dead microphone, is no reason to keep that one.
        if self.noise is not None and {new.kind for new in problems} - {old.kind for old in self.problems}:
            return Notice("warning", f"{text} The earlier calibration stays in use.")
        since = self._start if self.noise is None else 0
        self.noise = np.hstack([noise, rig.late.aligned.read(self._start, stop, np.nan)]) if rig.late else noise
        self.problems = problems
        rig.calibration.put(Calibration(self.noise, since))
        return Notice("warning" if problems else "good", text or GOOD_SAMPLE, verdict=True)
