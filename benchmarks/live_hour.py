"""An hour of listening on the simulated clock, to one scene over and over: `python -m benchmarks.live_hour`.

Memory, delay and quality should stay flat. The last column is the share of one core that sound and learner use.
"""

import argparse
import time

import numpy as np
import psutil
from scipy.signal import correlate

from benchmarks import yardstick
from hearaid.array.layouts import resolve_layout
from hearaid.arrays import RATE
from hearaid.live.clock import SimulatedClock
from hearaid.settings.presets import load_settings
from hearaid.threads import use_one_thread

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--scene", default="live/steady")
    parser.add_argument("--method", default="auto")
    args = parser.parse_args()
    use_one_thread()
    scene = yardstick.load(args.scene)
    seconds = len(scene.mixture) / RATE
    layout = resolve_layout(None, scene.mixture.shape[1])
    clock = SimulatedClock(RATE, layout, load_settings(method=args.method), scene.calibration)
    laps = max(1, round(60 * args.minutes / seconds))
    shown = np.linspace(1, laps, 13).round()
    for lap in range(1, laps + 1):
        start = time.process_time()
        output = clock.process(scene.mixture)
        load = (time.process_time() - start) / seconds
        if lap in shown:
            megabytes = psutil.Process().memory_info().rss / 1e6
            lag = correlate(output[:, 0], scene.target[:, 0]).argmax() - (len(output) - 1)
            scores = yardstick.line(f"{lap * seconds / 60:5.1f} min", scene.score(output, 3, clock.delay))
            print(f"{scores}   delay {1000 * lag / RATE:.2f} ms   {megabytes:.0f} MB   load {load:.2f}", flush=True)
