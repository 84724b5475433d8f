"""Recording the microphones and the output while listening, on a thread that the sound does not depend on."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import soundfile

from hearaid.array.layout import Layout
from hearaid.arrays import RATE, Audio
from hearaid.audio.files import native
from hearaid.audio.samples import finite
from hearaid.audio.writing import write_audio
from hearaid.errors import InputError
from hearaid.folders import new_folder
from hearaid.live.runtime.rig import Rig
from hearaid.live.runtime.shared import Ring

_PERIOD = 0.25


@dataclass(frozen=True)
class Recorded:
    folder: Path
    layout: Layout
    microphones: tuple[Path, ...]
    output: Path
    delay: float
    """The seconds by which the output lags the microphones."""
    calibration: Path | None
    reference: Path | None


class _Track:
    def __init__(self, path: Path, ring: Ring, rate: int, start: float) -> None:
        self.path, self._ring, self._rate, self._done = path, ring, rate, round(start * rate)
        self.lost = 0.0
        """The seconds that the ring had overwritten before they could be saved. They are saved as silence."""
        # RF64 is WAV without the limit of 4 GB, which eight microphones reach within the hour.
        soundfile.SoundFile(native(path), "x", rate, ring.data.shape[1], "FLOAT", format="RF64").close()

    def append(self, until: float, last: bool) -> None:
        stop = round(until * self._rate)
        # A phone's sound is waited for, but only so long that a kill loses less than a second of it.
        stop = stop if last else max(min(stop, self._ring.count), stop - self._rate // 2)
        # libsndfile writes the length into the header only on closing, so the file is opened anew each time.
        with soundfile.SoundFile(native(self.path), "r+") as file:
            file.seek(0, soundfile.SEEK_END)
            for start in range(self._done, stop, self._rate):
                end = min(start + self._rate, stop)
                block = self._ring.read(start, end)
                self.lost += max(min(self._ring.count - self._ring.frames, end) - start, 0) / self._rate
                file.write(finite(block).clip(-1, 1))
        self._done = max(self._done, stop)


class Recorder:
    def __init__(self, parent: Path, rig: Rig, noise: Audio | None, describe: Callable[[Recorded], None]) -> None:
        self.folder, self.seconds, self.lost, self.error = parent, 0.0, 0.0, ""
        self._rig, self._finished = rig, threading.Event()
        # All tracks begin at a moment that is a whole sample at both rates.
        common = math.gcd(rig.plan.rate, RATE)
        self._start = rig.link.heard.count * common // RATE / common
        self._thread = threading.Thread(target=self._run, args=(noise, describe), daemon=True)
        self._thread.start()

    def finish(self) -> None:
        self._finished.set()
        # A disk that hangs must not hold up the watchdog.
        self._thread.join(1)

    def _run(self, noise: Audio | None, describe: Callable[[Recorded], None]) -> None:
        rig, last = self._rig, False
        try:
            self.folder = new_folder(self.folder, time.strftime("listening-%Y-%m-%d-%H%M%S"))
            tracks = self._prepare(noise, describe)
            while not last:
                last = self._finished.wait(_PERIOD)
                now = rig.link.output.count / rig.plan.rate
                for track in tracks:
                    track.append(now, last)
                self.lost, self.seconds = max(track.lost for track in tracks), now - self._start
        except InputError as error:
            self.error = str(error)
        except (soundfile.SoundFileError, AssertionError, OSError):  # soundfile asserts that all was written.
            self.error = f"Cannot write in {self.folder}. Is the disk full?"

    def _prepare(self, noise: Audio | None, describe: Callable[[Recorded], None]) -> list[_Track]:
        rig, plan, link = self._rig, self._rig.plan, self._rig.link
        rings = {"microphones": (link.microphones, plan.rate), "output": (link.output, plan.rate)}
        if rig.late:
            rings["phone"] = rig.late.aligned, RATE
        if link.target.count:
            rings["reference"] = link.target, RATE
        paths = {name: self.folder / f"{name}.wav" for name in rings}
        tracks = [_Track(paths[name], ring, rate, self._start) for name, (ring, rate) in rings.items()]
        calibration = None
        if noise is not None:
            write_audio(calibration := self.folder / "calibration.wav", finite(noise).clip(-1, 1), RATE)
        microphones = tuple(paths[name] for name in ("microphones", "phone") if name in paths)
        delay, reference = rig.audio.chain_delay, paths.get("reference")
        describe(Recorded(self.folder, plan.whole_layout, microphones, paths["output"], delay, calibration, reference))
        return tracks
