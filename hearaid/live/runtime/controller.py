"""Live listening as the window and the command line see it."""

import queue
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hearaid.array.kept_head import HeadPlace, head_file
from hearaid.arrays import RATE, Audio
from hearaid.errors import InputError
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.dose import Dose
from hearaid.fitting.levels import Gear, Levels, device_levels
from hearaid.fitting.prescription import fitting_delay
from hearaid.live.runtime.block_size import block_news
from hearaid.live.runtime.exposure import FULL_DOSE, Exposure
from hearaid.live.runtime.link import Calibration, Wishes
from hearaid.live.runtime.plan import Plan
from hearaid.live.runtime.recorder import Recorded, Recorder
from hearaid.live.runtime.rig import Rig
from hearaid.live.runtime.sampling import Sampler
from hearaid.live.runtime.status import Notice, Phase, Status
from hearaid.live.runtime.views import Views
from hearaid.settings.schema import Settings

_TICK = 0.04


class Listener:
    """Any thread may call it, and only `shutdown` waits: requests are carried out in order by a thread of its own.

    Read `status`, `views` and `notices()` on a timer. The sound does not depend on their being read.
    """

    def __init__(self, settings: Settings, audiogram: Audiogram | None = None, gear: Gear | None = None) -> None:
        self.status = Status()
        self.views: Views | None = None
        self.wanted = False
        """Whether `listen` was called since the last `close` or loss. Unlike `status`, it changes at once."""
        self._settings, self._audiogram, self._levels = settings, audiogram, Levels()
        self._gear, self._fitting_delay = gear, 0.0
        self._exposure = Exposure(Dose())
        self._wishes = Wishes(strength=settings.strength)
        self._profile: Path | None = None
        self._head, self._head_trouble = HeadPlace(None), ""
        self._wishing = threading.Lock()
        self._sampler = Sampler()
        self._plan: Plan | None = None
        self._rig: Rig | None = None
        self._recorder: Recorder | None = None
        self._wanted = self._lost = False
        self._load, self._usage = 0.0, (0.0, 0.0)
        self._block_told = 0, False
        self._requests: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._notices: queue.SimpleQueue[Notice] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._serve, name="hearaid controller", daemon=True)
        self._thread.start()

    def open(self, plan: Plan) -> None:
        """Open the microphones. A calibration of the same ones is kept, so this is also the way to resume."""
        self._requests.put(partial(self._open, plan))

    def close(self) -> None:
        """Stop listening, close the microphones and end the processes."""
        self.wanted = False
        self._requests.put(self._close)

    def calibrate(self) -> None:
        self._requests.put(lambda: self._sampler.begin(self._settings.live.calibration_seconds))

    def adopt_calibration(self, plan: Plan, noise: Audio) -> None:
        """Use a stored sample, at 16 kHz, when `plan` is opened. It is ignored while a stream is open."""
        self._requests.put(partial(self._adopt, plan, noise))

    def listen(self) -> None:
        """Fade the sound in, after a calibration if there is none."""
        self.wanted = True
        self._requests.put(self._listen)

    def adjust(self, **wishes: Any) -> None:
        """Set `volume_db`, `bypass`, `mute` or `tone`. It goes straight to the sound, ahead of any other request."""
        with self._wishing:
            self._wishes = replace(self._wishes, **wishes)
            if self._rig:
                self._rig.link.wishes.put(self._wishes)
        self._requests.put(lambda: None)

    def configure(self, settings: Settings, audiogram: Audiogram | None) -> None:
        """Also reads the devices' levels again."""
        self._requests.put(partial(self._configure, settings, audiogram))

    def wear(self, gear: Gear) -> None:
        """Say whose earphones and microphones these should be. It holds from the next `configure` or `open`."""
        self._requests.put(partial(setattr, self, "_gear", gear))

    def keep_dose(self, path: Path) -> None:
        """Count the sound dose on from this file, and keep it there."""
        self._requests.put(partial(self._keep_dose, path))

    def keep_head(self, folder: Path) -> None:
        """Keep what is learned of the wearer's head in this folder, for each input device and layout."""
        self._requests.put(partial(self._keep_head, folder))

    def forget_head(self, plan: Plan) -> None:
        """Learn the head anew for this plan's microphones, whether they are open or not."""
        self._requests.put(partial(self._forget_head, plan))

    def change_input(self, change: Any) -> None:
        """Hand `change` to the `update` of the sound that is being played."""
        self._requests.put(lambda: self._rig.link.change.put(change) if self._rig else None)

    def deliver(self, block: Audio, first: int) -> None:
        """Sound for a `Plan.late` that has no device, as in `Inlet.deliver`. It is dropped while none is open."""
        rig = self._rig
        if rig and (inlet := rig.inlet) and inlet.channels == block.shape[1]:
            inlet.deliver(block, first)

    def record(self, folder: Path, describe: Callable[[Recorded], None]) -> None:
        """Record into a new folder inside `folder`. `describe` is called once the files exist, before they grow."""
        self._requests.put(partial(self._record, folder, describe))

    def stop_recording(self) -> None:
        self._requests.put(self._stop_recording)

    def notices(self) -> list[Notice]:
        """What has happened since the last call."""
        return [self._notices.get() for _ in range(self._notices.qsize())]

    def shutdown(self) -> None:
        self._requests.put(None)
        self._thread.join()

    def _serve(self) -> None:
        request: Callable[[], None] | None = self._watch
        while request:
            try:
                request()
                self._watch()
            except Exception as error:
                if not isinstance(error, InputError | OSError):
                    traceback.print_exc()
                self._fail(str(error))
            self._publish()
            try:
                request = self._requests.get(timeout=_TICK if self._rig else None)
            except queue.Empty:
                request = lambda: None  # noqa: E731
        self._close()
        self._publish()

    def _open(self, plan: Plan) -> None:
        rig = self._rig
        if rig and plan == rig.plan:
            return
        self._stop_recording()
        if rig and not (plan.remote or rig.plan.remote) and replace(plan, late=rig.plan.late) == rig.plan:
            rig.change_late(plan)
        else:
            self._end_rig()
            self._plan, self._lost, self._levels = plan, False, plan_levels(plan, self._gear)
            self._rig = rig = Rig(plan)
            self._block_told = 0, False
            self.adjust()
            self._refit(rig)
            self._place_head(rig)
            rig.link.settings.put(self._settings)
        self._plan, self.views = plan, Views(plan, rig.link, rig.late)
        self._sampler.adapt(plan)
        if self._sampler.noise is not None:
            rig.calibration.put(Calibration(self._sampler.noise, 0))

    def _adopt(self, plan: Plan, noise: Audio) -> None:
        if not self._rig:
            self._plan, self._lost = plan, False
            self._sampler.adopt(plan, noise)

    def _listen(self) -> None:
        self._wanted = self._rig is not None
        self.wanted = self._wanted and self.wanted

    def _configure(self, settings: Settings, audiogram: Audiogram | None) -> None:
        before = (self._settings.fitting, self._audiogram, self._levels)
        self._settings, self._audiogram = settings, audiogram
        self.adjust(strength=settings.strength)
        if self._rig:
            self._levels = plan_levels(self._rig.plan, self._gear)
            self._rig.link.settings.put(settings)
            if before != (settings.fitting, audiogram, self._levels):
                self._refit(self._rig)

    def _refit(self, rig: Rig) -> None:
        rig.link.fitting.put((self._settings, self._audiogram, self._levels))
        self._fitting_delay = fitting_delay(self._audiogram, self._settings.fitting, self._levels.gain_cap_db)

    def _keep_dose(self, path: Path) -> None:
        self._save_dose(now=True)
        self._exposure.dose = Dose(path)
        self._save_dose(now=True)

    def _head_file(self, plan: Plan) -> Path | None:
        """A simulated room or a file is not the wearer's head."""
        return head_file(self._profile, plan.input.key, plan.layout) if self._profile and plan.captured else None

    def _place_head(self, rig: Rig, resets: int = 0) -> None:
        self._head = HeadPlace(self._head_file(rig.plan), self._head.resets + resets)
        rig.link.head.put(self._head)

    def _keep_head(self, folder: Path) -> None:
        before, self._profile = self._profile, folder
        if self._rig and folder != before:
            self._place_head(self._rig)

    def _forget_head(self, plan: Plan) -> None:
        if not plan.captured:
            self._notices.put(Notice("warning", "No head was forgotten: one is kept only for microphones."))
            return
        try:
            if path := self._head_file(plan):
                path.unlink(missing_ok=True)
        except OSError as error:
            self._notices.put(Notice("warning", f"Cannot delete {path}: {error.strerror}."))
            return
        if self._rig and self._head.path == path:
            self._place_head(self._rig, resets=1)
        self._notices.put(Notice("good", "What was learned of the head is forgotten for these microphones."))

    def _save_dose(self, now: bool = False) -> None:
        if complaint := self._exposure.save(now):
            self._notices.put(Notice("warning", complaint))

    def _meter(self, rig: Rig) -> None:
        self._exposure.follow(rig.plan, rig.link, self._levels, self._wishes.cut_db)
        self._save_dose()
        if (cut_db := self._exposure.loudness.cut_db) != self._wishes.cut_db:
            if not self._wishes.cut_db:
                self._notices.put(Notice("warning", FULL_DOSE))
            self.adjust(cut_db=cut_db)

    def _watch(self) -> None:
        if not (rig := self._rig):
            self._sampler.cancel()
            return
        lost, troubles = rig.watch()
        if lost:
            self._fail(lost)
            return
        for trouble in troubles:
            self._notices.put(Notice("warning", trouble))
        if (trouble := rig.learner.report.head_trouble) and trouble != self._head_trouble:
            self._head_trouble = trouble
            self._notices.put(Notice("warning", trouble))
        self._tell_of_block(rig)
        self._meter(rig)
        if self._wanted and self._sampler.noise is None and not self._sampler.busy:
            self._sampler.begin(self._settings.live.calibration_seconds)
        if verdict := self._sampler.step(rig):
            self._notices.put(verdict)
        if self._wanted and self._sampler.noise is not None and not self._wishes.sounding:
            self.adjust(sounding=True)
        if self._recorder and self._recorder.error:
            self._stop_recording()

    def _tell_of_block(self, rig: Rig) -> None:
        audio = rig.audio
        if audio.stage == "running" and (state := (audio.steps, audio.strained)) != self._block_told:
            self._block_told = state
            delay_ms = Status(plan=rig.plan, audio=audio, fitting_delay=self._fitting_delay).delay_ms
            self._notices.put(Notice("warning", block_news(rig.plan, audio, delay_ms)))

    def _fail(self, cause: str) -> None:
        # The news goes out first, since ending the processes takes a moment.
        self.wanted = False
        self.status = Status("lost", self._plan, verdict=self.status.verdict, wishes=self._wishes)
        self._notices.put(Notice("error", cause))
        self._close()
        self._lost = True

    def _close(self) -> None:
        self._wanted = self._lost = False
        self._sampler.cancel()
        self._end_rig()

    def _end_rig(self) -> None:
        with self._wishing:
            rig, self._rig, self._wishes = self._rig, None, replace(self._wishes, sounding=False, cut_db=0, tone=None)
        if rig:
            rig.close()
            self._exposure.restart()
            self._save_dose(now=True)
        self._stop_recording()

    def _record(self, folder: Path, describe: Callable[[Recorded], None]) -> None:
        if self._rig and self._rig.audio.stage == "running" and not self._recorder:
            self._recorder = Recorder(folder, self._rig, self._sampler.noise, describe)

    def _stop_recording(self) -> None:
        recorder, self._recorder = self._recorder, None
        if recorder:
            recorder.finish()
            kept = f"{recorder.seconds:.0f} s are saved in {recorder.folder}." if recorder.seconds else ""
            folder = recorder.folder if kept else None
            if recorder.error:
                text = f"The recording stopped. {recorder.error} {kept}".strip()
                self._notices.put(Notice("warning", text, folder=folder))
            elif recorder.lost:
                text = f"{kept} The disk fell behind, so {recorder.lost:.1f} s of them are silence."
                self._notices.put(Notice("warning", text, folder=folder))
            elif kept:
                self._notices.put(Notice("good", kept, folder=folder))

    def _publish(self) -> None:
        sampler, rig, recorder = self._sampler, self._rig, self._recorder
        verdict = None if sampler.noise is None else tuple(problem.message for problem in sampler.problems)
        status = Status(
            "lost" if self._lost else "closed",
            self._plan,
            verdict=verdict,
            wishes=self._wishes,
            loudness=self._exposure.loudness,
        )
        if rig:
            phase: Phase = "listening" if self._wishes.sounding else "calibrating" if sampler.busy else "open"
            status = replace(
                status,
                phase=phase
                if rig.link.heard.count and (rig.audio.stage == "running" or rig.audio.steps)
                else "starting",
                wanted=self._wanted,
                countdown=sampler.countdown(rig),
                audio=rig.audio,
                learner=rig.learner.report,
                late=rig.late_report,
                seconds=rig.link.heard.count / RATE,
                load=self._cores(rig),
                restarts=rig.restarts,
                levels=self._levels,
                fitting_delay=self._fitting_delay,
                recording=recorder.folder if recorder else None,
                recorded_seconds=recorder.seconds if recorder else 0,
                processes={name: child.pid for name, child in rig.children.items()},
            )
        self.status = status

    def _cores(self, rig: Rig) -> float:
        now, (then, used) = time.monotonic(), self._usage
        if now - then > 2:
            total = sum(child.cpu_seconds for name, child in rig.children.items() if name in ("audio", "learner"))
            self._load, self._usage = max(total - used, 0) / (now - then), (now, total)
        return self._load


def plan_levels(plan: Plan, gear: Gear | None) -> Levels:
    output = plan.output.key if plan.output else None
    return device_levels(plan.input.key if plan.captured else None, output, plan.full_scale_db, gear)
