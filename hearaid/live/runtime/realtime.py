"""The chain in real time, beside a learner that runs elsewhere. They share only rings and slots, so neither waits."""

import threading
import time
from dataclasses import replace
from typing import Any

from hearaid.array.layout import Layout
from hearaid.arrays import Audio
from hearaid.errors import InputError, MethodError
from hearaid.fitting.audiogram import Audiogram
from hearaid.fitting.levels import Levels
from hearaid.live.chain.chain import Chain, Controls
from hearaid.live.chain.direct import Direct, Published, direct_for
from hearaid.live.chain.remote import PhoneFeed
from hearaid.live.chain.snapshot import Snapshot
from hearaid.live.runtime.link import Calibration, LearnerLink
from hearaid.settings.schema import Settings

Fitting = tuple[Settings, Audiogram | None, Levels]
_FADE_OUT_SECONDS = 0.06


class RealTime:
    """`process` is for the audio thread. One other thread calls the rest, and `poll` every few milliseconds.

    A method with a delay of its own needs another chain, which takes over once the present one has faded out.
    """

    def __init__(
        self,
        rate: int,
        layout: Layout,
        fitting: Fitting,
        link: LearnerLink,
        latency: int,
        phone: PhoneFeed | None = None,
        direct: Direct | None = None,
    ) -> None:
        self._layout, self._link, self._fitting, self._latency = layout, link, fitting, latency
        self._make = lambda fit, direct: Chain(rate, layout, *fit, latency=self._latency, phone=phone, direct=direct)
        self.chain: Chain = self._make(fitting, direct)
        self._wanted = self.chain
        self._controls = self.chain.controls
        self._settings: Settings | None = None
        self._calibration: Calibration | None = None
        self._snapshot: Snapshot | None = None
        self._asked: object = None
        self._built: tuple[Fitting, Chain] | None = None
        self._fading_since: float | None = None
        self._problem = ""
        self.refused = 0
        """How many filters were nonsense."""
        link.lag.put(self.chain.lag)

    def process(self, block: Audio) -> Audio:
        """It is overwritten by the next call."""
        chain, link = self._wanted, self._link
        if chain is not self.chain:
            chain.start_at(link.heard.count)
            self.chain = chain
        ears = chain.process(block)
        link.enhanced.write(chain.enhanced)
        link.heard.write(chain.heard)
        return ears

    @property
    def problem(self) -> str:
        """Why the microphones are heard in the method's place, if they are."""
        direct = self.chain.direct
        if isinstance(direct, Published) and direct.missed > 2:
            return "The method is at times too slow to be heard as published. Raise live.published_delay_seconds."
        return self._problem or (direct.problem if direct else "")

    @property
    def controls(self) -> Controls:
        return self._controls

    @controls.setter
    def controls(self, controls: Controls) -> None:
        self._controls = controls
        self._wanted.controls = controls if self._fading_since is None else replace(controls, mute=True)

    def refit(self, *fitting: Any) -> None:
        self._fitting = fitting
        self._wanted.refit(*fitting)

    def restart(self, latency: int) -> None:
        """For a stream with another round trip, while none is running. The sound fades in with the same filter."""
        self._latency, self._asked, self._built, self._fading_since = latency, None, None, None
        self._adopt(self._make(self._fitting, self._wanted.direct))

    def poll(self) -> None:
        """Take up the learner's newest filter."""
        if (made := self._link.filter.take()) is not None:
            if not self._wanted.offer(made, shared=False):
                self.refused += 1
            elif isinstance(made, Snapshot):
                self._snapshot = made

    def follow_settings(self) -> None:
        """For a stream whose method can change. Call it as often as `poll`."""
        link = self._link
        self._settings = settings = link.settings.take() or self._settings
        self._calibration = calibration = link.noise.take() or self._calibration
        if settings is None or calibration is None:
            return
        asked = settings.method, settings.plugins, settings.direction, settings.seed, settings.live, link.noise.written
        if asked != self._asked:
            self._asked = asked
            # Code from outside may take any time to start, and Mute must not wait for it.
            threading.Thread(target=self._build, args=(asked, settings, calibration.noise), daemon=True).start()
        if built := self._built:
            self._take_over(*built)
        elif self._fading_since:
            self._fading_since = None
            self.controls = self._controls

    def _build(self, asked: object, settings: Settings, noise: Audio | None) -> None:
        try:
            direct, problem = direct_for(settings, self._layout, noise, realtime=True), ""
        except (InputError, MethodError) as error:
            direct, problem = None, str(error)
        now, fitting = self._wanted.direct, self._fitting
        same = direct is now or (type(direct) is type(now) is Published and direct.delay == now.delay)
        if asked is self._asked:
            self._problem = problem
            self._built = None if same else (fitting, self._make(fitting, direct))

    def _take_over(self, fitting: Fitting, chain: Chain) -> None:
        if self._fading_since is None:
            self._fading_since = time.monotonic()
        elif time.monotonic() - self._fading_since > _FADE_OUT_SECONDS:
            self._built = self._fading_since = None
            if fitting is not self._fitting:
                chain.refit(*self._fitting)
            self._adopt(chain)
        self.controls = self._controls

    def _adopt(self, chain: Chain) -> None:
        if self._snapshot:
            chain.offer(self._snapshot)
        chain.controls, self._wanted = self._controls, chain
        self._link.lag.put(chain.lag)
