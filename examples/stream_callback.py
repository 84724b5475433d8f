"""hearaid inside a program's own audio callback. Wear earphones.

python examples/stream_callback.py DEVICE LAYOUT SECONDS
"""

import sys

import sounddevice

import hearaid
from hearaid.array.layouts import load_layout

device, layout, seconds = sys.argv[1], load_layout(sys.argv[2]), float(sys.argv[3])
rate = int(sounddevice.query_devices(device)["default_samplerate"])

print("Calibrating. Let no one near you talk.", flush=True)
noise = sounddevice.rec(2 * rate, rate, len(layout), device=device, blocking=True)

with hearaid.Stream(rate, layout, noise) as stream:

    def callback(microphones, ears, frames, time, status):
        ears[:] = stream.process(microphones)

    with sounddevice.Stream(rate, device=device, channels=(len(layout), 2), latency="low", callback=callback):
        print(f"Listening, {1000 * stream.delay / rate:.1f} ms late.", flush=True)
        sounddevice.sleep(round(1000 * seconds))
    print(f"{stream.report['filters']} filters were made.")
