"""The audio process: the stream and its callback, and a slow loop beside it that takes up filters and controls."""

import gc
import math
import sys
import threading
import time
from dataclasses import replace
from typing import Any

from hearaid.audio.devices import NoSound
from hearaid.children import follow_parent
from hearaid.fitting.feedback import least_latency
from hearaid.live.chain.chain import Controls
from hearaid.live.chain.remote import PhoneFeed
from hearaid.live.chain.tone_player import TonePlayer
from hearaid.live.runtime.block_size import Dropouts, block_sizes, blocks_to_try, is_automatic, remember_block
from hearaid.live.runtime.callback import Callback
from hearaid.live.runtime.duplex import Stream, Timer, open_stream
from hearaid.live.runtime.link import GRACE_SECONDS, AudioReport, LateLink, Link, Wishes
from hearaid.live.runtime.plan import Plan
from hearaid.live.runtime.priority import go_ahead
from hearaid.live.runtime.realtime import Fitting, RealTime
from hearaid.live.runtime.rehearsal import rehearse_chain
from hearaid.settings.presets import changed

_TICK = 0.008


def run(plan: Plan, link: Link, late: LateLink | None) -> None:
    orphaned = follow_parent(GRACE_SECONDS)
    try:
        Player(plan, link, late, orphaned).play()
    except Exception as error:
        link.audio.put(AudioReport("failed", str(error) if isinstance(error, NoSound) else f"No sound: {error}"))


class Player:
    def __init__(self, plan: Plan, link: Link, late: LateLink | None, orphaned: threading.Event) -> None:
        self._plan, self._link, self._orphaned = plan, link, orphaned
        self._phone = PhoneFeed(late.aligned.data, plan.remote.delay) if late and plan.remote else None
        self._layout = plan.whole_layout if self._phone else plan.layout
        self._fitting = self._usable(link.fitting.wait())
        self._tones, self._tone = TonePlayer(plan.rate), Wishes().tone
        self._wishes, self._report = Wishes(), AudioReport()
        self._blocks = blocks_to_try(plan)
        """The present one, and those that are left to step up to."""
        self._engine: RealTime

    def play(self) -> None:
        """Until asked to leave. Whenever dropouts mount, the stream is opened again with a larger block."""
        plan, link = self._plan, self._link
        rehearse_chain(plan.rate, self._layout, self._fitting[0], self._phone, lambda: self._tell(waiting=True))
        while not plan.captured and not link.feed.count:
            time.sleep(_TICK)
        go_ahead()
        self._tell(stage="opening", waiting=False)
        stream = self._open()
        self._engine = RealTime(plan.rate, self._layout, self._fitting, link, self._latency(stream), self._phone)
        self._engine.controls = Controls(mute=True)
        gc.collect()
        # The callback waits this long at most for the slow loop to give up the interpreter.
        sys.setswitchinterval(1e-4)
        while self._run(stream):
            self._tell(stage="opening", steps=self._report.steps + 1)
            del self._blocks[0]
            stream = self._open()
            self._remember(0)
            self._engine.restart(self._latency(stream))
            self._engine.controls = self._controls()

    def _usable(self, fitting: Fitting) -> Fitting:
        """Sound that is played in cannot feed back."""
        settings, audiogram, levels = fitting
        return (
            fitting
            if self._plan.captured
            else (changed(settings, fitting={"cancel_feedback": False}), audiogram, levels)
        )

    def _open(self) -> Stream | Timer:
        """With the smallest of the blocks that the device takes."""
        while True:
            try:
                return open_stream(self._plan, self._blocks[0])
            except NoSound:
                if len(self._blocks) == 1:
                    raise
                del self._blocks[0]

    def _latency(self, stream: Stream | Timer) -> int:
        plan = self._plan
        return (
            max(least_latency(round(stream.delay * plan.rate), plan.rate), 64) if plan.output and plan.captured else 512
        )

    def _remember(self, halvings: int) -> None:
        if is_automatic(self._plan) and (block := self._blocks[0]):
            remember_block(self._plan, max(block >> halvings, block_sizes(self._plan.rate)[0]))

    def _tell(self, **news: Any) -> None:
        if any(getattr(self._report, name) != value for name, value in news.items()):
            self._report = replace(self._report, **news)
            self._link.audio.put(self._report)

    def _run(self, stream: Stream | Timer) -> bool:
        """Play the stream and close it. Return whether it needs a larger block."""
        engine, rate, earlier = self._engine, self._plan.rate, self._report.dropouts
        callback = Callback(engine, self._tones, self._link, round(_TICK * rate), stream.reports_at_once)
        gc.freeze()
        real_time = stream.start(callback)
        dropouts, step_up, error = Dropouts(time.monotonic(), callback.dropouts), False, ""
        while not (self._wishes.leave or self._orphaned.is_set() or (error := callback.error or stream.trouble())):
            self._obey()
            dropouts.note(time.monotonic(), callback.dropouts)
            if step_up := dropouts.mounted and len(self._blocks) > 1:
                break
            chain = engine.chain
            self._tell(
                stage="running",
                block=callback.frames,
                real_time=real_time,
                strained=self._report.strained or dropouts.mounted,
                device_delay=stream.delay,
                chain_delay=chain.delay / rate,
                problem=engine.problem,
                dropouts=earlier + callback.dropouts,
                refused=engine.refused,
                howling=chain.howling,
                warning=chain.warning,
            )
            callback.wait(4 * _TICK)
        if error:
            self._tell(stage="failed", error=error)
        self._tones.play(None, self._fitting[2])
        engine.controls = replace(engine.controls, volume_db=-math.inf)
        time.sleep(0.05 + stream.delay)
        stream.close()
        if dropouts.clean(time.monotonic()):
            self._remember(1)
        return step_up

    def _controls(self) -> Controls:
        wishes = self._wishes
        return Controls(
            wishes.volume_db - wishes.cut_db, wishes.strength, wishes.bypass, wishes.mute or not wishes.sounding
        )

    def _obey(self) -> None:
        engine, link = self._engine, self._link
        if new := link.wishes.take():
            if new.sounding and not self._wishes.sounding:
                engine.chain.fade_in()
            self._wishes = new
            engine.controls = self._controls()
        engine.poll()
        engine.follow_settings()
        if refit := link.fitting.take():
            self._fitting = self._usable(refit)
            engine.refit(*self._fitting)
        wishes = self._wishes
        if wishes.tone != self._tone or wishes.mute or wishes.sounding or refit:
            due = wishes.tone != self._tone and not (wishes.mute or wishes.sounding)
            self._tones.play(wishes.tone if due else None, self._fitting[2])
            self._tone = wishes.tone
