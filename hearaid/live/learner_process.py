"""The learner's process. It keeps nothing that it cannot read again, so it may be killed and restarted at any time."""

import os
import time
import traceback
from contextlib import suppress

import numpy as np
import psutil

from hearaid.children import follow_parent, leave_a_core
from hearaid.errors import InputError
from hearaid.live.learner import Learner
from hearaid.live.link import Calibration, LateLink, LearnerReport, Link
from hearaid.live.plan import Plan
from hearaid.live.rehearsal import rehearse_learner
from hearaid.live.shared import Slot
from hearaid.live.snapshot import Snapshot
from hearaid.threads import use_one_thread

_TICK = 0.05


def run(plan: Plan, link: Link, late: LateLink | None, calibration: Slot[Calibration]) -> None:
    follow_parent()
    with suppress(psutil.Error):
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 1))
    leave_a_core()
    use_one_thread()
    try:
        _learn(plan, link, late, calibration)
    except Exception as error:
        if not isinstance(error, InputError):
            traceback.print_exc()
        link.learner.put(LearnerReport(os.getpid(), error=str(error) or type(error).__name__))


def _learn(plan: Plan, link: Link, late: LateLink | None, calibration: Slot[Calibration]) -> None:
    settings = link.settings.wait()
    rehearse_learner(plan.whole_layout, settings)
    while (sample := calibration.take()) is None:
        link.learner.put(LearnerReport(os.getpid()))
        time.sleep(_TICK)
    settings = link.settings.take() or settings
    noise, since = sample
    learner = Learner(settings, plan.whole_layout, noise, plan.late.channels if plan.late else 0, bool(plan.remote))
    settled, filters, gain_db, due = False, 0, None, 0

    def publish(snapshot: Snapshot | None) -> None:
        if snapshot is not None:
            link.filter.put(snapshot)

    # After a restart the last good filter knows the talker, and the first one would not.
    if link.filter.take() is None:
        publish(learner.first())
    while True:
        if new := link.settings.take():
            settled = settled and new.method == settings.method
            learner.configure(settings := new)
        if sample := calibration.take():
            learner.calibrate(sample.noise)
        end = link.heard.count
        if end >= max(due, since + learner.period):
            start, due = max(end - learner.window, since), end + learner.period
            recent = link.heard.read(start, end)
            if late:
                recent = np.hstack([recent, late.aligned.read(start, end, np.nan)])
            snapshot = learner.update(recent, end)
            publish(snapshot)
            # A rest after a slow update keeps the learner and the sound within one core.
            due = max(due, end + 5 * (link.heard.count - end) // 4) if settled else due
            settled = True
            if snapshot is not None:
                filters, gain_db = filters + 1, snapshot.gain_db if snapshot.talking else None
        link.learner.put(LearnerReport(os.getpid(), settled, filters, gain_db, learner.report))
        time.sleep(_TICK)
