"""The load, dropouts and delay of live listening, through the real window on a JACK stream with no hardware.

Each round runs a bare pass-through stream, hearaid, and hearaid with a fitting, one after the other. All open their
stream in the same way, and ask for the same priority. Run it under `xvfb-run -a` to draw as on a screen; with no
display it draws off screen.
"""

import argparse
import multiprocessing
import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import psutil

from hearaid.audio.devices import devices_here, find_device
from hearaid.children import follow_parent
from hearaid.live.runtime.duplex import Stream
from hearaid.live.runtime.priority import go_ahead
from hearaid.live.runtime.shared import Slot
from tests.live.jack_rig import Server, wait_until

RATE, CHANNELS = 48000, 8


def pass_through(key: str, seconds: float, result: Slot[dict[str, float]]) -> None:
    follow_parent()
    dropouts = 0

    def copy(microphones: Any, out: Any, frames: int, flags: Any) -> None:
        nonlocal dropouts
        out[:] = microphones[:, :2]
        dropouts += bool(flags)

    go_ahead()
    device = find_device(devices_here(), key, "input")
    stream = Stream(device, CHANNELS, device, RATE, None)
    real_time = stream.start(copy)
    time.sleep(1)
    before = dropouts
    time.sleep(seconds)
    result.put({"dropouts": dropouts - before, "real-time priority": real_time})
    stream.close()


def bare(key: str, seconds: float) -> dict[str, float]:
    result: Slot[dict[str, float]] = Slot()
    process = multiprocessing.get_context("spawn").Process(target=pass_through, args=(key, seconds, result))
    process.start()
    process.join()
    return result.wait()


class Window:
    def __init__(self, method: str) -> None:
        from PySide6.QtCore import QEvent, QObject
        from PySide6.QtWidgets import QApplication

        from hearaid_ui.common.state import AppState
        from hearaid_ui.window import MainWindow

        class Frames(QObject):
            count = 0

            def eventFilter(self, watched: QObject, event: QEvent) -> bool:
                self.count += event.type() == QEvent.Type.Paint
                return False

        self.app, self.state, self.frames = QApplication([]), AppState(), Frames()
        self.state.change(method=method)
        self.window = MainWindow(self.state, "Listen")
        self.window.show()
        self.screen = self.window.screen_named("Listen")
        self.screen.plots.enhanced.viewport().installEventFilter(self.frames)

    def run_for(self, seconds: float) -> None:
        from PySide6.QtCore import QEventLoop, QTimer

        loop = QEventLoop()
        QTimer.singleShot(round(1000 * seconds), loop.quit)
        loop.exec()

    def wait(self, condition: Callable[[], object]) -> None:
        wait_until(condition, step=lambda: self.run_for(0.01))

    def start(self, device: Any, noise: Any) -> float:
        """Return the seconds from the press of Listen until the stream runs. A first calibration follows that."""
        device.play(noise)
        pressed = time.monotonic()
        self.screen.sound.listen.click()
        self.wait(lambda: self.screen.listener.status.audio.stage == "running")
        seconds = time.monotonic() - pressed
        self.wait(lambda: self.screen.listener.status.phase == "listening")
        return seconds

    def stop(self) -> None:
        self.screen.stop()
        self.wait(lambda: self.screen.listener.status.phase == "closed")

    def measure(self, seconds: float) -> dict[str, float]:
        listener = self.screen.listener
        self.wait(lambda: listener.status.learner.filters >= 3)
        pids = listener.status.processes | {"window": os.getpid()}

        def counts() -> dict[str, float]:
            cores = {f"{name} cores": sum(psutil.Process(pid).cpu_times()[:2]) for name, pid in pids.items()}
            return cores | {"frames a second": self.frames.count, "time": time.monotonic()}

        listener.views.callback_shares()
        before, dropouts, shares = counts(), listener.status.audio.dropouts, []
        for _ in range(round(seconds)):
            self.run_for(1)
            shares.append(listener.views.callback_shares())
        grown = {name: value - before[name] for name, value in counts().items()}
        passed = grown.pop("time")
        figures = {name: value / passed for name, value in grown.items()}
        return figures | {
            "audio + learner cores": figures["audio cores"] + figures["learner cores"],
            "callback median, % of a block": 100 * float(np.median(np.concatenate(shares))),
            "callback 99th percentile, %": 100 * float(np.percentile(np.concatenate(shares), 99)),
            "dropouts": listener.status.audio.dropouts - dropouts,
            "real-time priority": listener.status.audio.real_time,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=15, help="of each run")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--block", type=int, default=64)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--plain-server", action="store_true", help="JACK and its device get no real-time priority")
    args = parser.parse_args()
    home, server = tempfile.TemporaryDirectory(), Server(RATE, args.block, not args.plain_server)
    os.environ.update(server.environment, HEARAID_HOME=home.name)
    if not os.environ.get("DISPLAY"):
        os.environ["QT_QPA_PLATFORM"] = "offscreen"

    from hearaid.audio.choice import Choice, save_choice
    from hearaid.fitting.audiogram import Audiogram
    from hearaid.scenes.demo import DEMOS
    from hearaid.scenes.folder import render
    from hearaid.workbench.listening import compile_listening
    from tests.live.hearing import at_rate_of, round_trip

    # As the window does when it opens.
    warming = multiprocessing.get_context("spawn").Process(target=compile_listening)
    began = time.monotonic()
    warming.start()
    warming.join()
    print(f"Compiling the live code, or loading it if that was done before, took {time.monotonic() - began:.1f} s.")
    scene = render(DEMOS["crowd"].recipe)
    noise, mixture = at_rate_of(server, scene.calibration), at_rate_of(server, scene.mixture)
    loss = Audiogram(frequencies=(250, 1000, 4000), left=(30, 40, 60), right=(30, 45, 65))
    runs: dict[str, list[dict[str, float]]] = defaultdict(list)
    server.start()
    try:
        aid = server.device("aid", CHANNELS)
        save_choice(Choice(input=aid.key))
        window = Window(args.method)
        for _ in range(args.rounds):
            aid.play(mixture)
            runs["pass-through"].append(bare(aid.key, args.seconds))
            for name, audiogram in (("hearaid", None), ("with a fitting", loss)):
                window.state.set_audiogram(audiogram)
                started = window.start(aid, noise)
                aid.play(mixture)
                runs[name].append(window.measure(args.seconds) | {"Listen to stream, s": started})
                window.screen.sound.bypass.setChecked(True)
                runs[name][-1]["microphone to ear, ms"] = 1000 * round_trip(aid, window.wait) / RATE
                window.screen.sound.bypass.setChecked(False)
                window.stop()
        window.start(aid, noise)
        server.kill()
        killed = time.monotonic()
        window.wait(lambda: window.screen.banner.kind == "error" and window.screen.banner.text())
        reported = time.monotonic() - killed
        window.window.close()
    finally:
        server.stop()

    print(f"{args.method}, {CHANNELS} microphones, {RATE} Hz, {args.block} frames; {args.rounds} x {args.seconds} s")
    print(f"{'mean over the rounds':32}" + "".join(f"{name:>16}" for name in runs))
    for figure in runs["hearaid"][0]:
        means = (np.mean([run[figure] for run in each]) if figure in each[0] else None for each in runs.values())
        print(f"{figure:32}" + "".join(f"{'':16}" if mean is None else f"{mean:16.2f}" for mean in means))
    totals = {name: sum(run["dropouts"] for run in each) for name, each in runs.items()}
    print(f"{'dropouts in all':32}" + "".join(f"{total:16.0f}" for total in totals.values()))
    print(f"A killed server was reported on screen after {reported:.2f} s.")


if __name__ == "__main__":
    main()
