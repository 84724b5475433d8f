"""Try `auto` on fresh simulated scenes, with talkers it was not trained on: `python -m benchmarks.auto_fresh`."""

import argparse
from collections import defaultdict

import numpy as np

import hearaid
from hearaid.arrays import RATE, Audio
from hearaid.metrics.scores import estoi, sdr
from hearaid.scenes.draw import Situation, draw_scene
from hearaid.scenes.simulate import Scene, simulate
from hearaid.scenes.spec import SceneSpec, Talker
from training.corpus import load_corpus

SITUATIONS: list[Situation] = ["crowd", "competing", "kitchen", "crowd", "recorded", "machine", "steady"]
ARRAYS = [[0, 3], [0, 2, 3, 5], [0, 1, 2, 3, 4, 5], [0, 1, 2, 3, 4, 5, 6, 7]]
SNRS = [-10, -5, 0, 10, 20]


def _render(spec: SceneSpec) -> Scene:
    """The partners and the wearer are held-out talkers. The crowd is drawn from the others."""
    held_out, others = load_corpus(held_out=True), load_corpus(held_out=False)
    order = np.random.default_rng(spec.seed).permutation(len(held_out.voices))
    return simulate(spec, [held_out.voices[index] for index in order[:3]], others.voices, others.recordings)


def _gain(scene: Scene, output: Audio, kept: slice | np.ndarray = slice(None)) -> float:
    return sdr(scene.target[kept], output[kept]) - sdr(scene.target[kept], scene.mixture[kept][:, scene.layout.ears])


def _summary(label: str, values: list[float], unit: str = "dB") -> None:
    print(f"{label:<52} mean {np.mean(values):+6.2f}  least {min(values):+6.2f}  most {max(values):+6.2f} {unit}")


def harm(seeds: range) -> None:
    gains = defaultdict(list)
    for seed in seeds:
        situation, channels, snr = (
            SITUATIONS[seed % len(SITUATIONS)],
            ARRAYS[seed % len(ARRAYS)],
            SNRS[seed % len(SNRS)],
        )
        scene = _render(draw_scene(seed, situation, snr_db=snr, apart=1.5))
        layout, ears = scene.layout.keep(channels), scene.mixture[:, scene.layout.ears]
        output = hearaid.enhance(scene.mixture[:, channels], RATE, scene.calibration[:, channels], layout=layout).audio
        gain = (_gain(scene, output), estoi(scene.target, output) - estoi(scene.target, ears))
        for group in (f"{len(channels)} microphones", f"SNR {snr:+03} dB", "all"):
            gains[group].append(gain)
        if gain[0] < -0.05 or gain[1] < -0.0005:
            print(f"worse by {gain[0]:+.1f} dB, {gain[1]:+.3f}: {seed=}, {situation}, {snr=}, {channels=}")
    for group, rows in sorted(gains.items()):
        _summary(f"{group}: SDR gain", [row[0] for row in rows])
        _summary(f"{group}: ESTOI gain", [row[1] for row in rows], "")


def calibrations(seeds: range) -> None:
    gains = defaultdict(list)
    for seed in seeds:
        scene = _render(draw_scene(seed, snr_db=[-5, 0, 5][seed % 3], distance=1, apart=1.5))
        spoken = scene.calibration.copy()
        quarter = len(spoken) // 4
        start = int(np.convolve(scene.target[:, 0] ** 2, np.ones(quarter), "valid").argmax())
        spoken[-quarter:] += scene.speech[start : start + quarter]
        elsewhere = _render(draw_scene(seed + 1, SITUATIONS[seed % len(SITUATIONS)], seconds=0.5)).calibration
        elsewhere *= [0.3, 1, 2][seed // 3 % 3]
        noises = {
            "its own": scene.calibration,
            "a quarter speech": spoken,
            "from another room": elsewhere,
            "none": None,
        }
        for name, noise in noises.items():
            gains[name].append(_gain(scene, hearaid.enhance(scene.mixture, RATE, noise).audio))
    for name, values in gains.items():
        _summary(f"calibration {name}: SDR gain", values)


def own_voice(seeds: range) -> None:
    losses, boosts = [], []
    partner, wearer = np.r_[: 3 * RATE, 6 * RATE : 9 * RATE], slice(round(3.2 * RATE), round(5.7 * RATE))
    for seed in seeds:
        alone = draw_scene(seed, snr_db=[-5, 0, 10][seed % 3], phone_microphones=2 * (seed % 2), apart=1.5, seconds=9)
        alone = alone.model_copy(
            update={"talkers": (Talker(position=alone.talkers[0].position, spans=((0, 3), (6, 9))),)}
        )
        talks = {"speaks": ((3.2, 5.7),), "voice_db": 6 + seed % 4 * 4}
        scenes = [_render(alone), _render(alone.model_copy(update={"wearer": alone.wearer.model_copy(update=talks)}))]
        outputs = [hearaid.enhance(scene.mixture, RATE, scene.calibration).audio for scene in scenes]
        losses.append(
            sdr(scenes[1].target[partner], outputs[1][partner]) - sdr(scenes[0].target[partner], outputs[0][partner])
        )
        own = scenes[1].own_voice[wearer][:, scenes[1].layout.ears]
        boosts.append(float(20 * np.log10((outputs[1][wearer] * own).sum() / (own**2).sum())))
    _summary("partner's SDR, with the wearer against without", losses)
    _summary("gain of the wearer's voice", boosts)


def direction(seeds: range) -> None:
    gains = []
    for seed in seeds:
        spec = draw_scene(seed, snr_db=5, apart=1.5)
        angles = [[-40, 40], [0, 60], [50, -10]][seed % 3]
        talkers = tuple(Talker(position=spec.wearer.ahead(1.1, angle)) for angle in angles)
        both, first = (_render(spec.model_copy(update={"talkers": each})) for each in (talkers, talkers[:1]))
        output = hearaid.enhance(both.mixture, RATE, both.calibration, direction=angles[0]).audio
        gains.append(sdr(first.target, output) - sdr(first.target, both.mixture[:, both.layout.ears]))
    _summary("two at once: SDR gain of the favoured talker", gains)


def main() -> None:
    trials = {
        "harm": (harm, 140),
        "calibrations": (calibrations, 12),
        "own-voice": (own_voice, 12),
        "direction": (direction, 9),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", nargs="*", metavar="TRIAL", help=", ".join(trials))
    parser.add_argument("--first-seed", type=int, default=50000)
    parser.add_argument("--scenes", type=int, help="the number of scenes in each trial")
    args = parser.parse_args()
    for name in args.trials or trials:
        trial, count = trials[name]
        trial(range(args.first_seed, args.first_seed + (args.scenes or count)))


if __name__ == "__main__":
    main()
