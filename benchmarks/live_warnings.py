"""How much of a warning sound the live chain lets through: `python -m benchmarks.live_warnings`.

The filter is fitted to the clean talker, so that it suppresses all else as far as any could.
"""

import argparse
from collections import defaultdict

import numpy as np

from benchmarks.reporting import table
from hearaid.scenes.draw import draw_scene
from tests.livedsp.rig import from_side, learned_from
from tests.livedsp.test_warnings import SOUNDS, warning_gain_db
from training.corpus import load_corpus

ABOVE_DB = (0, 3, 6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=20, help="how many crowds, each in a room of its own")
    gains = defaultdict(list)
    for seed in range(30_000, 30_000 + parser.parse_args().scenes):
        rng = np.random.default_rng(seed)
        spec = draw_scene(seed, seconds=6, snr_db=rng.uniform(-5, 5))
        scene = load_corpus(held_out=True).render(spec)
        snapshot = learned_from(scene)
        for name, dry in SOUNDS.items():
            sound = from_side(dry(), rng.uniform(-180, 180), spec)
            for above in ABOVE_DB:
                gains[name, above].append(warning_gain_db(scene.mixture, snapshot, sound, above))

    def cell(values: list[float]) -> str:
        return f"{sum(value < -10 for value in values)} ({min(values):.0f} dB)"

    print("Scenes in which the sound lost over 10 dB, and its least gain, by its level over talker and crowd together.")
    rows = ([name, *(cell(gains[name, above]) for above in ABOVE_DB)] for name in SOUNDS)
    print(table(["Sound", *(f"{above:+d} dB" for above in ABOVE_DB)], rows))


if __name__ == "__main__":
    main()
