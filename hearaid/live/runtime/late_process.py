"""The process that keeps a phone's microphones on the ears' clock, and captures them if they are a second device."""

import sys
import threading
import time
from typing import Any

import numpy as np

from hearaid.arrays import Audio
from hearaid.audio.devices import NoSound
from hearaid.children import follow_parent
from hearaid.live.phone.late_follower import Follower, warm_up
from hearaid.live.phone.late_inlet import Inlet
from hearaid.live.runtime.duplex import Stream
from hearaid.live.runtime.link import GRACE_SECONDS, Calibration, LateLink, LateReport, Link
from hearaid.live.runtime.plan import Late, Plan
from hearaid.live.runtime.shared import Slot
from hearaid.threads import use_one_thread

_SILENT_SECONDS = 1.5


class _Capture:
    def __init__(self, late: Late, link: LateLink) -> None:
        self._inlet, self._frames, self._came = Inlet(link.arrived, late.rate), 0, 0.0
        self.stream = Stream(late.device, late.channels, None, late.rate, None)
        self.stream.start(self._take)
        self._came = time.monotonic()

    def _take(self, block: Audio | None, out: Audio | None, frames: int, flags: Any) -> None:
        assert block is not None
        self._inlet.deliver(block, self._frames)
        self._frames, self._came = self._frames + frames, time.monotonic()

    def trouble(self) -> str:
        stopped = time.monotonic() - self._came > _SILENT_SECONDS
        return "The phone's input device has stopped answering." if stopped else self.stream.trouble()


def run(plan: Plan, link: Link, late: LateLink, calibration: Slot[Calibration]) -> None:
    orphaned = follow_parent(GRACE_SECONDS if plan.late and plan.late.device else 0)
    use_one_thread()
    assert plan.late
    warm_up()
    sys.setswitchinterval(1e-4)
    follower = Follower(link.heard, sorted(set(plan.layout.ears)), late.arrived, plan.late.rate, late.aligned)
    try:
        capture = _Capture(plan.late, late) if plan.late.device else None
    except NoSound as error:
        late.report.put(LateReport(error=str(error).rstrip(".") + "."))
        return

    def render() -> None:
        while True:
            follower.render()
            time.sleep(0.004 if plan.remote else 0.02)

    renderer = threading.Thread(target=render, daemon=True)
    renderer.start()
    while renderer.is_alive() and not (orphaned.is_set() or late.leave.take()):
        if capture and (trouble := capture.trouble()):
            late.report.put(LateReport(error=trouble))
            break
        if (sample := calibration.take()) and sample.noise is not None:
            follower.anchor(*np.hsplit(sample.noise, [len(plan.layout)]))
        follower.track()
        late.report.put(follower.report)
        time.sleep(0.1)
    if capture:
        capture.stream.close()
