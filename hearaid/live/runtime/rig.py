"""The processes of one live stream, and the watchdog over them."""

import time
from contextlib import ExitStack, suppress
from typing import Any

import psutil

from hearaid.arrays import RATE
from hearaid.audio.presence import Presence
from hearaid.children import spawn
from hearaid.live.phone.late_inlet import Inlet
from hearaid.live.runtime.link import (
    GRACE_SECONDS,
    LONGEST_CALIBRATION,
    AudioReport,
    Calibration,
    LateLink,
    LateReport,
    LearnerReport,
    Link,
    SourceReport,
    Wishes,
)
from hearaid.live.runtime.plan import Plan, Played
from hearaid.live.runtime.shared import Slot

_SILENT_SECONDS = 1.5
"""With no callback for this long, the stream is lost."""
_OPENING_SECONDS, _STARTING_SECONDS = 10, 600
_IDLE_SECONDS = 3
"""A learner that neither reports nor computes for this long has stalled."""
_BUSY_SECONDS, _COMPILING_SECONDS = 20, 180
"""So has one that uses this much processor time, or the longer while it may be compiling. One that is only starved of
it is left alone, since starting again would cost more."""
_LONGEST_PAUSE = 15


class _Child:
    """Its code is imported only in the child, so the window never loads the kernels."""

    def __init__(self, name: str, *arguments: Any) -> None:
        self._process = spawn(f"hearaid.live.runtime.{name}_process:run", *arguments)
        self.pid = self._process.pid
        self._usage = psutil.Process(self.pid)

    @property
    def alive(self) -> bool:
        return self._process.is_alive()

    @property
    def cpu_seconds(self) -> float:
        with suppress(psutil.Error):
            return sum(self._usage.cpu_times()[:2])
        return 0.0

    def end(self, grace: float = 0) -> None:
        self._process.join(grace)
        self._process.kill()
        self._process.join()


class _KeptLearner:
    def __init__(self, plan: Plan, link: Link, late: LateLink | None, calibration: Slot[Calibration]) -> None:
        self._arguments, self._link = (plan, link, late, calibration), link
        self._pause, self._restart_at = 0.0, 0.0
        self._start()

    def _start(self) -> None:
        self.child: _Child | None = _Child("learner", *self._arguments)
        self.report = LearnerReport()
        self._worked_at, self._cpu, self._spent = time.monotonic(), 0.0, 0.0

    def watch(self, nonsense: bool) -> str:
        """Restart it if need be, and say what it did."""
        now = time.monotonic()
        if self.child is None:
            if now >= self._restart_at:
                self._start()
            return ""
        alive = self.child.alive
        if (report := self._link.learner.take()) and report.process == self.child.pid:
            self.report, self._worked_at, self._cpu, self._spent = report, now, self.child.cpu_seconds, 0.0
        elif now - self._worked_at > 0.5 and (cpu := self.child.cpu_seconds) != self._cpu:
            self._worked_at, self._cpu, self._spent = now, cpu, self._spent + cpu - self._cpu
        patience = _BUSY_SECONDS if self.report.settled else _COMPILING_SECONDS
        if self.report.error:
            fault = f"failed ({self.report.error.rstrip('.')})"
        elif not alive:
            fault = "ended"
        elif nonsense:
            fault = "gave a filter that made no sense"
        elif now - self._worked_at > _IDLE_SECONDS or self._spent > patience:
            fault = f"stalled in the method {name}" if (name := self.report.facts.get("method")) else "stalled"
        else:
            return ""
        # One that fails again and again must not take the cores from the sound.
        self._pause = 0 if self.report.filters >= 10 else self._pause
        self._restart_at, self._pause = now + self._pause, min(2 * self._pause + 1, _LONGEST_PAUSE)
        self.end()
        return fault

    def end(self) -> None:
        if self.child:
            self.child.end()
        self.child = None


class Rig:
    """Starts at once, and waits for `link.fitting` and `link.settings`. Use it from one thread."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.link = plan, Link(plan)
        self.audio, self.source, self.late_report = AudioReport(), SourceReport(), LateReport()
        self.restarts, self._hung = 0, False
        self._children: dict[str, _Child] = {}
        self._moved_at, self._frames, self._refused = time.monotonic(), 0, 0
        with ExitStack() as undo:
            undo.callback(self._end_children)
            if isinstance(plan.input, Played):
                self._children["source"] = _Child("source", plan, self.link)
            self._join(plan)
            undo.callback(self.learner.end)
            self._children["audio"] = _Child("audio", plan, self.link, self.late if plan.remote else None)
            undo.pop_all()
        self._presence = Presence({"input": plan.input, "output": plan.output})

    def _join(self, plan: Plan) -> None:
        self.plan, self.late_report = plan, LateReport()
        self.calibration: Slot[Calibration] = Slot(4 * LONGEST_CALIBRATION * RATE * len(plan.whole_layout) + 4096)
        self.late = LateLink(plan.late.channels, plan.late.rate) if plan.late else None
        self.inlet = Inlet(self.late.arrived, plan.late.rate) if self.late and plan.late else None
        if self.late:
            self._children["late"] = _Child("late", plan, self.link, self.late, self.calibration)
        self.learner = _KeptLearner(plan, self.link, self.late, self.calibration)

    def change_late(self, plan: Plan) -> None:
        """Add, change or remove a phone that is not heard, while the sound goes on. Put the calibration again."""
        self.learner.end()
        self._end_late()
        self._join(plan)

    def _end_late(self) -> None:
        if self.late and self.plan.late and (child := self._children.pop("late", None)):
            self.late.leave.put(True)
            child.end(GRACE_SECONDS if self.plan.late.device and not self._hung else 0)

    @property
    def children(self) -> dict[str, _Child]:
        return self._children | ({"learner": self.learner.child} if self.learner.child else {})

    def watch(self) -> tuple[str, list[str]]:
        """Why the sound has ended, if it has, and lesser troubles. Call it many times a second."""
        now, link, troubles = time.monotonic(), self.link, []
        # A process reports before it ends, so it must be seen dead before its last report is read.
        dead = [name for name, child in self._children.items() if not child.alive]
        if audio := link.audio.take():
            self._moved_at = now if audio.stage != self.audio.stage else self._moved_at
            if audio.problem and audio.problem != self.audio.problem:
                troubles.append(f"{audio.problem} The microphones are heard in its place.")
            self.audio = audio
        if source := link.source.take():
            self.source = source
            troubles += [source.complaint] if source.complaint else []
        if self.late and (late := self.late.report.take()):
            self.late_report = late
        if link.microphones.count != self._frames:
            self._frames, self._moved_at = link.microphones.count, now

        if error := self.audio.error or self.source.error or self._presence.lost:
            return error, []
        if "audio" in dead or "source" in dead:
            return "The sound process ended unexpectedly.", []
        limit = {"opening": _OPENING_SECONDS, "running": _SILENT_SECONDS}.get(self.audio.stage, _STARTING_SECONDS)
        if now - self._moved_at > limit:
            self._hung = True
            return "The sound device or the audio server has stopped answering.", []
        if "late" in dead or ("late" in self._children and self.late_report.error):
            self._end_late()
            self.late_report = LateReport(error=self.late_report.error or "The phone's process ended unexpectedly.")
            troubles.append(f"{self.late_report.error} Listening goes on with the ears alone.")
        nonsense, self._refused = self.audio.refused > self._refused, self.audio.refused
        if fault := self.learner.watch(nonsense):
            self.restarts += 1
            troubles.append(f"The learner {fault}. It is being restarted, and the last good filter plays meanwhile.")
        return "", troubles

    def close(self) -> None:
        """A stream whose server has died cannot be closed, only killed."""
        self.link.wishes.put(Wishes(leave=True))
        self._presence.close()
        self.learner.end()
        self.audio = self.link.audio.take() or self.audio
        self._children.pop("audio").end(0 if self._hung or self.audio.stage == "compiling" else GRACE_SECONDS)
        self._end_late()
        self._end_children()

    def _end_children(self) -> None:
        for child in self._children.values():
            child.end()
        self._children.clear()
