"""The quality of `listen --from-file`, scored from 3 s on: `python -m benchmarks.live_quality [CASE...]`."""

import argparse
from dataclasses import dataclass

import numpy as np

from benchmarks import yardstick
from hearaid.array.layout import head_layout
from hearaid.arrays import RATE, Audio
from hearaid.live.clock import SimulatedClock
from hearaid.scenes.draw import draw_scene
from hearaid.settings.presets import load_settings
from training.corpus import load_corpus

SKIP = 3.0


@dataclass(frozen=True)
class Case:
    scene: str
    method: str = "auto"
    channels: int = 8
    newcomer: float | None = None
    """When a new talker starts."""


CASES = {
    "steady": Case("live/steady"),
    "six": Case("live/steady", channels=6),
    "head-turn": Case("live/head_turn"),
    "second-talker": Case("live/second_talker", newcomer=14),
    "quiet": Case("hard/quiet_room"),
    "bs-ilrma": Case("live/steady", "bs-ilrma+rcscme"),
    "srntf-open": Case("moving/open", "srntf"),
    "srntf-shaded": Case("moving/shaded", "srntf"),
}


def listen(mixture: Audio, calibration: Audio, method: str, channels: int) -> tuple[Audio, SimulatedClock]:
    layout = head_layout().keep(range(channels))
    clock = SimulatedClock(RATE, layout, load_settings(method=method), calibration[:, :channels])
    return clock.process(mixture[:, :channels]), clock


def level_db(target: Audio, output: Audio, start: float, stop: float) -> float:
    """The talker's gain between two times. `output` is in step with `target`."""
    span = slice(round(start * RATE), min(round(stop * RATE), len(output)))
    return float(20 * np.log10(max(np.sum(target[span] * output[span]) / np.sum(target[span] ** 2), 1e-5)))


def report(name: str, case: Case) -> None:
    scene = yardstick.load(case.scene)
    output, clock = listen(scene.mixture, scene.calibration, case.method, case.channels)
    scores = scene.score(output, SKIP, clock.delay)
    print(yardstick.line(name, scores), f"  room down {clock.report['attenuation_db']:.1f} dB", flush=True)
    if start := case.newcomer:
        output = output[clock.delay :]
        full = level_db(scene.target, output, start + 4, len(output) / RATE)
        levels = [level_db(scene.target, output, start + second, start + second + 1) - full for second in range(4)]
        print("    the new talker against full level, second by second:", " ".join(f"{db:+.1f}" for db in levels))


def own_voice(seed: int, channels: int) -> None:
    """The partner talks for 6 s, the wearer for 3.6 s, and then the partner again."""
    spec = draw_scene(seed, distance=1.0, angle=0, rt60=0.3, seconds=14)
    wearer = spec.wearer.model_copy(update={"speaks": ((6.2, 9.8),)})
    partner = spec.talkers[0].model_copy(update={"spans": ((0, 6), (10, 14))})
    scene = load_corpus(held_out=True).render(spec.model_copy(update={"wearer": wearer, "talkers": (partner,)}))
    output, clock = listen(scene.mixture, scene.calibration, "auto", channels)
    output, power = output[clock.delay :], (scene.target**2).sum(axis=1)
    onset = 10 + np.argmax(power[10 * RATE :] > power[: 6 * RATE].mean()) / RATE
    word = level_db(scene.target, output, onset, onset + 0.4) - level_db(scene.target, output, SKIP, 6)
    own = level_db(scene.own_voice[:, scene.layout.ears], output, 6.2, 9.8)
    print(f"own voice, {channels} microphones: first word {word:+.1f} dB from full level, wearer's gain {own:+.1f} dB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(CASES)} and own-voice; all by default")
    for name in parser.parse_args().cases or [*CASES, "own-voice"]:
        if name == "own-voice":
            own_voice(seed=1, channels=8)
            own_voice(seed=2, channels=6)
        else:
            report(name, CASES[name])
