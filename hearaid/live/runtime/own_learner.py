"""The learner of a `Stream` that a program embeds, and the thread that carries its filters to the chain."""

import sys
import threading
import time
from multiprocessing.process import BaseProcess
from types import ModuleType

from hearaid.array.layout import Layout
from hearaid.arrays import Audio
from hearaid.children import spawn
from hearaid.errors import MethodError
from hearaid.live.runtime.learner_process import learn
from hearaid.live.runtime.link import Calibration, LearnerLink, LearnerReport
from hearaid.live.runtime.realtime import RealTime
from hearaid.live.runtime.shared import Slot
from hearaid.settings.schema import Settings

_TICK = 0.008
_STALL_SECONDS = 10


class OwnLearner:
    """It is made once the first filter is there, which takes a while the first time that the kernels compile."""

    def __init__(self, engine: RealTime, link: LearnerLink, layout: Layout, settings: Settings, noise: Audio | None):
        self._engine, self._link, self._name = engine, link, settings.method
        self.report, self._reported = LearnerReport(), time.monotonic()
        self._closed = threading.Event()
        calibration: Slot[Calibration] = Slot(4096 + (0 if noise is None else noise.nbytes))
        calibration.put(Calibration(noise, 0))
        self._learner: threading.Thread | BaseProcess
        if getattr(settings.method, "code", None) or settings.method.startswith("__main__:"):
            # A function that was handed over may exist nowhere but in this process.
            arguments = layout, link, calibration, settings, self._closed
            self._learner = threading.Thread(target=learn, args=arguments, name="learner", daemon=True)
            self._learner.start()
        else:
            # The new process would otherwise run the program's main script again.
            main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
            try:
                self._learner = spawn(
                    "hearaid.live.runtime.learner_process:run_alone", layout, link, calibration, settings
                )
            finally:
                sys.modules["__main__"] = main
        while not link.filter.written and self._learner.is_alive():
            time.sleep(_TICK)
        self._poll()
        if not link.filter.written:
            raise MethodError(self.problem)
        self._reported = time.monotonic()
        threading.Thread(target=self._carry, name="filters", daemon=True).start()

    def _poll(self) -> None:
        self._engine.poll()
        # It reports before it ends, so it must be seen dead before its last report is read.
        alive = self._learner.is_alive()
        if report := self._link.learner.take():
            self.report, self._reported = report, time.monotonic()
        self._alive = alive

    def _carry(self) -> None:
        while not self._closed.wait(_TICK):
            self._poll()

    @property
    def problem(self) -> str:
        """Why no new filters come, if they do not."""
        if self.report.error or self._closed.is_set():
            return self.report.error
        if not self._alive:
            return f"The learner of {self._name} has ended."
        return f"The method {self._name} has stalled." if time.monotonic() - self._reported > _STALL_SECONDS else ""

    def close(self) -> None:
        self._closed.set()
        if isinstance(self._learner, BaseProcess):
            self._learner.kill()
            self._learner.join()
