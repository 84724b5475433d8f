"""Peak memory and time of `hearaid enhance` against the length of a recording of 8 channels at 48 kHz.

python -m benchmarks.long_files [--minutes 1 10 60] [--methods auto rntf] [--free-phone]

An hour needs 4.2 GB in the temporary folder.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.costs import Cost, command_cost
from hearaid.audio.files import open_audio
from hearaid.audio.overview import overview
from hearaid.audio.resampled import at_rate
from hearaid.scenes.contents import SceneFiles, scene_files
from hearaid.scenes.demo import demo_folder

FILE_RATE = 48000


def write_recording(
    folder: Path, minutes: float, free_phone: bool, scene: SceneFiles | None = None, rate: int = FILE_RATE
) -> None:
    """A scene, or the demo's, over and over, cut at random so that it does not match itself at another lag."""
    scene, random = scene or scene_files(demo_folder("crowd")), np.random.default_rng(0)
    assert scene and scene.calibration
    noise, sound = (at_rate(open_audio(path), rate).read() for path in (scene.calibration, scene.mixture))
    soundfile.write(folder / "noise.wav", noise, rate, "PCM_16")
    clock = soxr.ResampleStream(rate, rate * (1 + 80e-6 * free_phone), 2)
    phone = np.zeros((rate // 4 * free_phone, 2), np.float32)
    left = round(60 * minutes * rate)
    with soundfile.SoundFile(folder / "long.wav", "w", rate, sound.shape[1], "PCM_16", format="RF64") as file:
        while left:
            block = sound[random.integers(2 * rate) :][:left].copy()
            if free_phone:
                phone = np.vstack([phone, clock.resample_chunk(block[:, 6:].copy())])
                block[:, 6:], phone = phone[: len(block)], phone[len(block) :]
            file.write(block)
            left -= len(block)


def enhance(folder: Path, method: str) -> Cost:
    words = ["enhance", "long.wav", "--noise", "noise.wav", "-o", "out.wav", "--method", method]
    return command_cost(["-m", "hearaid", *words], folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=float, nargs="+", default=[1, 10])
    parser.add_argument("--methods", nargs="+", default=["auto", "bs-ilrma+rcscme", "rntf", "srntf"])
    parser.add_argument("--free-phone", action="store_true", help="make the phone 0.25 s late and 80 ppm off")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_recording(folder, 0.05, False)
        for method in args.methods:
            enhance(folder, method)  # Compiles.
        for minutes in args.minutes:
            write_recording(folder, minutes, args.free_phone)
            started = time.perf_counter()
            overview(open_audio(folder / "long.wav"))
            print(f"{minutes:g} min: opened and outlined in {time.perf_counter() - started:.2f} s")
            for method in args.methods:
                seconds, megabytes = enhance(folder, method)
                pace = f"{seconds:7.1f} s, {seconds / minutes:5.1f} s a minute"
                print(f"  {method:16} {pace}, peak {megabytes:4.0f} MB", flush=True)


if __name__ == "__main__":
    main()
