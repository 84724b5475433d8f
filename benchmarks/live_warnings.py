"""What the warning guard lets through, and what it costs otherwise: `python -m benchmarks.live_warnings`.

Everything runs through the live chain and its learner on the simulated clock, with six ear microphones.
"""

import argparse
from collections import defaultdict

import numpy as np

from benchmarks.reporting import table
from hearaid.scenes.conversation import draw_conversation
from hearaid.scenes.draw import draw_scene
from tests.livedsp.test_warnings import WARNINGS, guard_cost, shout, warning_gain_db
from training.corpus import load_corpus

FIRST_SEED = 30_000
QUIET = {
    "Conversations": lambda seed: draw_conversation(seed, seconds=12),
    "Still crowds": lambda seed: draw_scene(seed, seconds=8),
    "Still kitchens": lambda seed: draw_scene(seed, "kitchen", seconds=8),
}


def print_losses(seeds: range) -> None:
    cases = {(name, "New"): (dry, 0, False) for name, dry in WARNINGS.items()}
    cases |= {(name, "In the calibration"): (dry, 0, True) for name, dry in WARNINGS.items()}
    cases |= {("shout", f"New, {above:+d} dB"): (shout, above, False) for above in (0, 3, 6)}
    gains = defaultdict(list)
    for seed in seeds:
        rng = np.random.default_rng(seed)
        spec = draw_scene(seed, seconds=4, snr_db=rng.uniform(-5, 5))
        scene = load_corpus(held_out=True).render(spec)
        for case, (dry, above, already) in cases.items():
            gains[case].append(warning_gain_db(scene, spec, dry, rng.uniform(-180, 180), above, already))
    rows = ([*case, str(sum(gain < -10 for gain in each)), f"{-min(each):.1f}"] for case, each in sorted(gains.items()))
    print("At the level of talker and crowd together, unless another is given.")
    print(table(["Sound", "Start", "Scenes that lost over 10 dB", "Greatest loss, dB"], rows), flush=True)


def print_costs(seeds: range) -> None:
    rows = []
    for name, draw in QUIET.items():
        costs = np.array([guard_cost(load_corpus(held_out=True).render(draw(seed))) for seed in seeds])
        rows.append([name, *(f"{sdr:z.2f} / {estoi:z.4f}" for sdr, estoi in (costs.mean(0), costs.max(0)))])
    print(table(["With no warning", "Mean cost, dB / ESTOI", "Greatest"], rows))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=20, help="how many of each kind, each in a room of its own")
    seeds = range(FIRST_SEED, FIRST_SEED + parser.parse_args().scenes)
    print_losses(seeds)
    print_costs(seeds)


if __name__ == "__main__":
    main()
