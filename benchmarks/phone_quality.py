"""What a phone on a network adds to live listening, on a simulated clock: `python -m benchmarks.phone_quality`.

The phone's channels are resampled to a drifting 48 kHz, cut into the page's packets, delayed and lost at random, and
aligned by the live code. The learner and the chain get each sample as it stood when they needed it. The phone is
added before Calibrate is pressed: its first sound is the calibration's noise, played once more.
"""

import argparse
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmarks import yardstick
from hearaid.array.layout import head_layout
from hearaid.arrays import RATE
from hearaid.live.chain.remote import NOTICE
from hearaid.live.clock import SimulatedClock
from hearaid.scenes.arrange import plain_room, revised
from hearaid.scenes.folder import write_scene
from hearaid.scenes.recipe import Recipe
from hearaid.settings.presets import load_settings
from tests.live.late_rig import carried

SKIP = 3.0
DRIFT = 100e-6
PHONE = [6, 7]
EARS = {6: [0, 1, 2, 3, 4, 5], 2: [0, 3]}


@dataclass(frozen=True)
class Network:
    lateness: tuple[float, float]
    lost: float


NETWORKS = {
    "remote": Network((0, 0.06), 0),
    "remote-lossy": Network((0, 0.06), 0.02),
}
CASES = ["ears", "wired", *NETWORKS]


def beside_the_talker(folder: Path, seconds: float) -> yardstick.SceneFolder:
    """A crowd at -5 dB, the talker 1.5 m away, and the phone 0.3 m from their mouth."""
    spec = plain_room("crowd", seed=7)
    talker = revised(spec.talkers[0], position=spec.wearer.ahead(1.5))
    spec = revised(spec, talkers=(talker,), phone=spec.wearer.ahead(1.3, rise=-0.22), seconds=seconds)
    write_scene(folder, Recipe(spec=spec))
    return yardstick.load(folder)


def listen(scene: yardstick.SceneFolder, ears: list[int], case: str, seed: int) -> tuple[dict[str, float], str]:
    channels = ears if case == "ears" else ears + PHONE
    sound = np.concatenate([scene.calibration, scene.calibration, scene.mixture])[:, channels]
    noise = slice(len(scene.calibration), start := 2 * len(scene.calibration))
    settings, delay_ms, remark = load_settings(), None, ""
    if network := NETWORKS.get(case):
        settings = load_settings(live={"remote_microphone": True})
        wait = settings.live.remote_delay_ms / 1000 - NOTICE / RATE
        near, far = np.hsplit(sound, [len(ears)])
        far, follower = carried(
            near, far, 48000, DRIFT, network.lateness, network.lost, seed=seed, deadline=wait, calibration=noise
        )
        sound, delay_ms = np.hstack([near, far]), 1000 * wait
        missing = np.isnan(far[start + round(SKIP * RATE) : -RATE, 0]).mean()
        remark = f"{missing:.1%} missing, drift {follower.report.drift_ppm or 0:.0f} ppm"
    clock = SimulatedClock(RATE, head_layout().keep(channels), settings, sound[noise], phone_delay_ms=delay_ms)
    return scene.score(clock.process(sound[start:]), SKIP, clock.delay), remark


def report(scene: yardstick.SceneFolder, ears: int, cases: list[str], seeds: int) -> None:
    gains: dict[str, float] = {}
    print(f"{scene.name} {ears} ear microphones.")
    for case in cases:
        for seed in range(seeds if case in NETWORKS else 1):
            scores, remark = listen(scene, EARS[ears], case, seed)
            gain = scores["sdr_gain"]
            against = "".join(f"  {gain - other:+.2f} on {name}" for name, other in gains.items())
            print(yardstick.line(f"  {case}", scores), against, remark, flush=True)
        if case not in NETWORKS:
            gains[case] = gain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenes", nargs="*", default=["live/steady", "beside"], help='folders, or "beside"')
    parser.add_argument("--ears", type=int, nargs="+", choices=EARS, default=list(EARS))
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--seeds", type=int, default=1, help="how many draws of the network")
    parser.add_argument("--seconds", type=float, default=24, help="the length of the scene beside the talker")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in args.scenes:
            scene = beside_the_talker(Path(folder), args.seconds) if name == "beside" else yardstick.load(name)
            scene = replace(scene, name="Phone beside the talker:" if name == "beside" else f"{name}:")
            for ears in args.ears:
                report(scene, ears, args.cases, args.seeds)


if __name__ == "__main__":
    main()
