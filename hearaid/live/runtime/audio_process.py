"""The audio process: the stream and its callback, and a slow loop beside it that takes up filters and controls."""

import gc
import math
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import psutil

from hearaid.arrays import Audio
from hearaid.audio.devices import NoSound
from hearaid.children import follow_parent
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.feedback import least_latency
from hearaid.fitting.levels import Levels
from hearaid.live.chain.chain import Controls
from hearaid.live.chain.remote import PhoneFeed
from hearaid.live.chain.tone_player import TonePlayer
from hearaid.live.runtime.duplex import open_stream
from hearaid.live.runtime.link import GRACE_SECONDS, AudioReport, LateLink, Link, Wishes
from hearaid.live.runtime.plan import Plan
from hearaid.live.runtime.realtime import RealTime
from hearaid.live.runtime.rehearsal import rehearse_chain
from hearaid.settings.presets import changed
from hearaid.settings.schema import Settings

_TICK = 0.008


class _Callback:
    def __init__(self, engine: RealTime, tones: TonePlayer, link: Link) -> None:
        self._engine, self._tones, self._link = engine, tones, link
        self._timing = np.zeros((1, 2), np.float32)
        self.dropouts = 0
        self.error = ""

    def __call__(self, microphones: Audio | None, out: Audio | None, frames: int, flags: Any) -> None:
        began, link = time.perf_counter(), self._link
        try:
            if microphones is None:
                # A feed that is late leaves a hole and is not waited for, so it stays in step with its reference.
                start = link.microphones.count
                flags = flags or link.feed.count < start + frames
                microphones = link.feed.read(start, start + frames)
            ears = self._engine.process(microphones)
            self._tones.process(ears)
            if out is not None:
                out[:] = ears if out.shape[1] == 2 else ears.mean(axis=1, keepdims=True)
            link.microphones.write(microphones)
            link.output.write(ears)
        except Exception as error:
            # It would otherwise end the stream unseen, and leave what was in the buffer to be played.
            if out is not None:
                out[:] = 0
            self.error = f"The sound stopped on a fault in hearaid: {type(error).__name__}: {error}"
        if flags:
            self.dropouts += 1
        self._timing[0] = time.perf_counter() - began, frames
        link.timings.write(self._timing)


def run(plan: Plan, link: Link, late: LateLink | None) -> None:
    orphaned = follow_parent(GRACE_SECONDS)
    try:
        _play(plan, link, late, orphaned)
    except Exception as error:
        link.audio.put(AudioReport("failed", str(error) if isinstance(error, NoSound) else f"No sound: {error}"))


def _play(plan: Plan, link: Link, late: LateLink | None, orphaned: threading.Event) -> None:
    played = not plan.captured
    phone = PhoneFeed(late.aligned.data, plan.remote.delay) if late and plan.remote else None
    layout = plan.whole_layout if phone else plan.layout

    def usable(fitting: tuple[Settings, Audiogram | None, Levels]) -> tuple[Settings, Audiogram | None, Levels]:
        """Sound that is played in cannot feed back."""
        settings, audiogram, levels = fitting
        return (changed(settings, fitting={"cancel_feedback": False}) if played else settings), audiogram, levels

    fitting = usable(link.fitting.wait())
    rehearse_chain(plan.rate, layout, fitting[0], phone)
    while played and not link.feed.count:
        time.sleep(_TICK)

    # Where the user may, the sound goes ahead of the window and the learner. PortAudio's thread inherits this.
    with suppress(psutil.Error):
        psutil.Process().nice(getattr(psutil, "HIGH_PRIORITY_CLASS", -15))
    link.audio.put(AudioReport("opening"))
    stream = open_stream(plan)
    latency = max(least_latency(round(stream.delay * plan.rate), plan.rate), 64) if plan.output and not played else 512
    engine = RealTime(plan.rate, layout, fitting, link, latency, phone)
    engine.controls = Controls(mute=True)
    tones, tone = TonePlayer(plan.rate), None
    callback = _Callback(engine, tones, link)
    gc.collect()
    gc.freeze()
    # The callback waits this long at most for the loop below to give up the interpreter.
    sys.setswitchinterval(1e-4)
    stream.start(callback)

    report = AudioReport("running", device_delay=stream.delay)
    wishes = Wishes()
    sent = None
    error = ""
    while not (wishes.leave or orphaned.is_set() or (error := callback.error or stream.trouble())):
        if new := link.wishes.take():
            if new.sounding and not wishes.sounding:
                engine.chain.fade_in()
            wishes = new
            engine.controls = Controls(
                new.volume_db - new.cut_db, new.strength, new.bypass, new.mute or not new.sounding
            )
        engine.poll()
        engine.follow_settings()
        if refit := link.fitting.take():
            engine.refit(*(fitting := usable(refit)))
        if wishes.tone != tone or wishes.mute or wishes.sounding or refit:
            due = wishes.tone != tone and not (wishes.mute or wishes.sounding)
            tones.play(wishes.tone if due else None, fitting[2])
            tone = wishes.tone
        chain = engine.chain
        now = replace(
            report,
            chain_delay=chain.delay / plan.rate,
            problem=engine.problem,
            dropouts=callback.dropouts,
            refused=engine.refused,
            howling=chain.howling,
            warning=chain.warning,
        )
        if now != sent:
            link.audio.put(sent := now)
        time.sleep(_TICK)
    if error:
        link.audio.put(AudioReport("failed", error))
    tones.play(None, fitting[2])
    engine.controls = replace(engine.controls, volume_db=-math.inf)
    time.sleep(0.05 + stream.delay)
    stream.close()
