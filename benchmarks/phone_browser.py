"""Headless Chromium as the phone of the real live processes, on loopback: `python -m benchmarks.phone_browser`.

Browser and ears each keep their own time, so it needs an idle machine. It fails unless the learner uses the phone.
"""

import argparse
import os
import tempfile
from pathlib import Path

import numpy as np
import soxr

from hearaid.arrays import RATE
from tests.phone.browser import Browser
from tests.phone.rig import Desktop, lag_of

PERIOD = RATE * 6 // 5
"""Browser and ears start when they like. A loop this short always meets itself within the lateness that is searched."""


def watch(desktop: Desktop, seconds: float) -> bool:
    desktop.wait(lambda: desktop.status.phase == "listening" and desktop.status.plan.late)
    end, calibrated = desktop.status.seconds + seconds, False
    while (now := desktop.status.seconds) < end:
        desktop.wait(lambda: desktop.status.seconds > now + 2)
        rig, status = desktop.listener._rig, desktop.status
        assert rig and rig.late
        stop = min(rig.late.aligned.count, rig.link.heard.count)
        span = (stop - RATE // 2, stop)
        lag, similarity = lag_of(rig.link.heard.read(*span)[:, 0], rig.late.aligned.read(*span, np.nan)[:, 0])
        print(
            f"{status.seconds:4.0f} s  {status.late.state:9}  lag {lag}  similarity {similarity:.2f}",
            flush=True,
        )
        if abs(lag) <= 4 and similarity > 0.6:
            return True
        if status.late.state == "aligned" and not calibrated:
            calibrated = True
            desktop.listener.calibrate()
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="when to give up")
    seconds, random = parser.parse_args().seconds, np.random.default_rng(0)
    room = (random.normal(0, 0.03, (PERIOD, 1)) + random.normal(0, 0.01, (PERIOD, 4))).astype(np.float32)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HEARAID_HOME"] = folder
        browser = Browser(Path(folder) / "browser", soxr.resample(np.tile(room[:, 2:], (100, 1)), RATE, 44100), 44100)
        desktop = Desktop()
        try:
            desktop.listen(room[:, :2])
            browser.visit(desktop.invite())
            if not watch(desktop, seconds):
                raise SystemExit("The learner did not get the phone's sound aligned.")
        finally:
            browser.close()
            desktop.close()


if __name__ == "__main__":
    main()
