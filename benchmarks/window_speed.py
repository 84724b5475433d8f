"""The real window: its start, opening and processing a long recording, and the longest that it stalls.

python -m benchmarks.window_speed [--minutes 60] [--method auto] [--no-process]

The recording is 8 channels at 48 kHz, 46 MB a minute, and the result takes half as much again. Memory is the sum of all
the window's processes, so shared libraries count more than once.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

_START = """
from hearaid_ui.app import application, open_window
app = application()
window = open_window()
app.processEvents()
window.grab()
print("shown", flush=True)
window.close()
"""
_BARE = """
import pyqtgraph
app = pyqtgraph.mkQApp()
plot = pyqtgraph.PlotWidget()
plot.show()
app.processEvents()
plot.grab()
print("shown", flush=True)
"""


def start_seconds(program: str) -> float:
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        assert child.stdout and child.stdout.readline()
        return time.perf_counter() - began


def warm_starts() -> tuple[float, float]:
    """The seconds until the window is drawn, and until one empty plot is."""
    ours, bare = (min(start_seconds(program) for _ in range(3)) for program in (_START, _BARE))
    return ours, bare


def allow_no_display() -> None:
    if sys.platform == "linux" and "DISPLAY" not in os.environ:
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


def write_recording(folder: Path, minutes: float) -> None:
    """In a process of its own, so that the window's memory and imports are not flattered or burdened by it."""
    program = f"from benchmarks.long_files import *; write_recording(Path({str(folder)!r}), {minutes}, False)"
    subprocess.run([sys.executable, "-c", program], check=True)


class Watch:
    """Runs the event loop, and notes the longest gap between the ticks of a timer and the memory of all processes."""

    def __init__(self) -> None:
        self._peak = 0
        threading.Thread(target=self._weigh, daemon=True).start()

    def _weigh(self) -> None:
        me = psutil.Process()
        while True:
            with suppress(psutil.Error):
                self._peak = max(self._peak, sum(p.memory_info().rss for p in (me, *me.children(recursive=True))))
            time.sleep(0.25)

    def step(self, name: str, action: Callable[[], object], done: Callable[[], object] = lambda: True) -> None:
        from PySide6.QtCore import QEventLoop, Qt, QTimer

        loop, timer = QEventLoop(), QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        began = time.perf_counter()
        last, worst, ended, self._peak = (began, time.thread_time()), (0.0, 0.0), None, 0

        def tick() -> None:
            nonlocal last, worst, ended
            now = time.perf_counter(), time.thread_time()
            last, worst = now, (max(worst[0], now[0] - last[0]), max(worst[1], now[1] - last[1]))
            ended = ended or (now[0] if done() else None)
            # A little longer, for the drawing that follows.
            if ended and now[0] > ended + 0.4:
                loop.quit()

        def begin() -> None:
            action()
            timer.start()

        timer.timeout.connect(tick)
        QTimer.singleShot(0, begin)
        loop.exec()
        timer.stop()
        assert ended
        stalls = f"{1000 * worst[0]:11.0f} {1000 * worst[1]:13.0f}"
        print(f"{name:32} {ended - began:8.2f} {stalls} {self._peak / 1e6:12.0f}", flush=True)


def drive(recording: Path, method: str, process: bool) -> None:
    from hearaid_ui.app import application, open_window

    app, window, watch = application(), open_window(), Watch()
    screen = window.screen_named("Recordings")
    project, views = screen.project, list[Any]()
    screen.timeline.viewed.connect(views.append)
    project.said.connect(lambda text, kind: print(f"  {kind}: {text}"))

    def drawn() -> bool:
        return bool(views) and views[-1].span == screen.timeline.span and not project.opening

    print(f"{'':32} {'Time (s)':>8} {'Stall (ms)':>11} {'its CPU (ms)':>13} {'Memory (MB)':>12}")
    app.processEvents()
    watch.step("Demo ready", lambda: None, lambda: project.results or screen.banner.text())
    watch.step("Compile the other methods", lambda: None, lambda: not window.compiler.busy)
    for name in ("Scene builder", "Fitting", "Listen", "Recordings"):
        watch.step(f"Show {name}", lambda name=name: window.show_screen(name))  # type: ignore[misc]
    for name in ("Inside the method", "Compare", "Batch", "Before and after"):
        watch.step(f"Show {name}", lambda name=name: screen.views.show_page(name))  # type: ignore[misc]
    for name in ("Switch theme", "Switch theme", "Settings and presets"):
        watch.step(name, window.menus.actions[name].trigger)
    if dialog := app.activeModalWidget():
        dialog.close()
    watch.step("Open", lambda: screen.open(recording), lambda: project.opened.title == recording.name and drawn())
    middle = project.opened.seconds / 2
    watch.step("Zoom to 4 s", lambda: screen.waveform.setXRange(middle, middle + 4, padding=0), drawn)
    if process:
        window.state.change(method=method)
        watch.step(f"Process with {method}", screen.process.click, lambda: not project.worker.busy)
        watch.step("Zoom out", lambda: screen.waveform.setXRange(0, 2 * middle, padding=0), drawn)
    project.unsaved = False
    window.close()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--no-process", action="store_true", help="only open the recording")
    args = parser.parse_args()
    allow_no_display()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HEARAID_HOME"] = folder
        write_recording(Path(folder), args.minutes)
        ours, bare = warm_starts()
        print(f"Warm start: {ours:.2f} s, {ours / bare:.1f} times that of one empty pyqtgraph plot ({bare:.2f} s)")
        drive(Path(folder) / "long.wav", args.method, not args.no_process)


if __name__ == "__main__":
    main()
