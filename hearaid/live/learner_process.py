"""The learner's process. It keeps nothing that it cannot read again, so it may be killed and restarted at any time."""

import os
import time
import traceback
from contextlib import suppress

import numpy as np
import psutil

from hearaid.arrays import RATE, Audio
from hearaid.children import follow_parent, leave_a_core
from hearaid.errors import InputError
from hearaid.live.attenuation import SPAN, attenuation_db
from hearaid.live.head_keeper import HeadKeeper
from hearaid.live.learner import Learner
from hearaid.live.link import Calibration, LateLink, LearnerReport, Link
from hearaid.live.plan import Plan
from hearaid.live.rehearsal import rehearse_learner
from hearaid.live.shared import Slot
from hearaid.talkers.picture import picture
from hearaid.threads import use_one_thread

_TICK, _REPORT_SECONDS = 0.05, 0.1
_SETTLING = 2 * RATE
"""Within so many samples, every method has run once."""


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
    filters, due, reported = 0, 0, 0.0
    settled_at, keeper = since + _SETTLING, HeadKeeper(plan.layout)

    def read(start: int, stop: int) -> Audio:
        heard = link.heard.read(start, stop)
        return np.hstack([heard, late.aligned.read(start, stop, np.nan)]) if late else heard

    # After a restart the last good filter knows the talker, and the first one would not.
    if link.filter.take() is None:
        link.filter.put(learner.first())
    while True:
        if new := link.settings.take():
            settled_at = settled_at if new.method == settings.method else link.heard.count + _SETTLING
            learner.configure(settings := new)
        if sample := calibration.take():
            learner.calibrate(sample.noise)
        end = link.heard.count
        if place := link.head.take():
            keeper.use(place)
        keeper.follow(learner.beamformers, end)
        if end >= due:
            due = end + learner.period
            if snapshot := learner.update(read, end, since):
                link.filter.put(snapshot)
                filters += 1
        if time.monotonic() - reported > _REPORT_SECONDS:
            reported, start = time.monotonic(), max(end - SPAN, since)
            turned_down = attenuation_db(
                link.heard.read(start, end)[:, plan.layout.ears], link.enhanced.read(start, end)
            )
            wired = learner.beamformers[0]
            seen = picture(wired.tracker, wired.track) if settings.method == "auto" else None
            facts = end > settled_at, filters, turned_down, learner.report
            link.learner.put(LearnerReport(os.getpid(), *facts, picture=seen, head_trouble=keeper.trouble))
        time.sleep(min(max((due - link.heard.count) / RATE, 0.002), _TICK))
