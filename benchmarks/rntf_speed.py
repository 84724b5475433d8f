"""Time RNTF and SRNTF beside plain NumPy: `python -m benchmarks.rntf_speed`.

Ours is the whole warm call of `hearaid.enhance`. The NumPy version is vectorised, in single precision, and also finds
φ and ψ once an iteration. It is given the magnitudes and timed for its iterations alone.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import digamma

import hearaid
from hearaid.arrays import RATE, Array, Audio
from hearaid.methods.rntf.spectrogram import analyse
from hearaid.scenes.demo import demo_voices
from hearaid.scenes.draw import draw_scene
from hearaid.scenes.simulate import simulate
from hearaid.settings.presets import load_settings
from hearaid.settings.rntf import RntfSettings, SrntfSettings


def _batch(y: Array, prior: tuple[Array, Array], paper: RntfSettings) -> tuple[Array, Array]:
    """(33) to (39) for y (m, f, t). Returns the shape and rate of q(w)."""
    channels, bins, frames = y.shape
    rng = np.random.default_rng(0)
    sizes = [(channels, bins, paper.bases), (channels, paper.bases, frames), (channels, 1, frames), (bins, frames)]
    w, h, g, s = ((1 + rng.random(size, np.float32), np.ones(size, np.float32)) for size in sizes)
    a_h, a_g, a_s = paper.activation_shape, paper.gain_shape, paper.speech_shape
    for _ in range(paper.iterations):
        gw, gh, gg, gs = (np.exp(digamma(shape)) / rate for shape, rate in (w, h, g, s))
        ratio = y / (gw @ gh + gg * gs)
        s = a_s + gs * np.einsum("mft,mt->ft", ratio, gg[:, 0]), a_s * s[1] / s[0] + (g[0] / g[1]).sum(0)
        h = a_h + gh * (gw.mT @ ratio), a_h * paper.bases + (w[0] / w[1]).sum(1)[:, :, None]
        w = prior[0] + gw * (ratio @ gh.mT), prior[1] + (h[0] / h[1]).sum(2)[:, None]
        g = a_g + gg * np.einsum("mft,ft->mt", ratio, gs)[:, None], a_g + (s[0] / s[1]).sum(0)
    assert all(part.dtype == np.float32 for part in (*w, *h, *g, *s))
    return w


def _numpy(y: Array, paper: RntfSettings) -> None:
    length, memory = (paper.batch_frames, paper.memory) if isinstance(paper, SrntfSettings) else (y.shape[2], 1)
    prior: tuple[Array, Array] = (np.full((1, 1, 1), paper.basis_shape, np.float32),) * 2
    for start in range(0, y.shape[2], length):
        shape, rate = _batch(np.ascontiguousarray(y[:, :, start : start + length]), prior, paper)
        prior = memory * shape, memory * rate


def numpy_peer(mixture: Audio, method: str) -> Callable[[], object]:
    y = analyse(mixture, list(range(mixture.shape[1])), [], smoothing=True).magnitudes[:, :, :-1].transpose(1, 0, 2)
    return partial(_numpy, y / y.mean(), getattr(load_settings("bando"), method))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=20, help="the length of the recording")
    parser.add_argument("--rounds", type=int, default=3, help="how often each is timed, in turn")
    args = parser.parse_args()

    scene = simulate(draw_scene(0, "machine", rt60=0.3, seconds=args.seconds), demo_voices())
    print(f"{scene.mixture.shape[1]} channels, {args.seconds:g} s")
    for method in ("rntf", "srntf"):
        enhance = partial(hearaid.enhance, scene.mixture, RATE, method=method)
        works: dict[str, Callable[[], object]] = {
            "NumPy": numpy_peer(scene.mixture, method),
            "the paper's settings": partial(enhance, preset="bando"),
            "our defaults": enhance,
            "and a calibration": partial(enhance, noise=scene.calibration),
        }
        works["and a calibration"]()
        times: dict[str, list[float]] = {name: [] for name in works}
        for _ in range(args.rounds):
            for name, work in works.items():
                start = time.perf_counter()
                work()
                times[name].append(time.perf_counter() - start)
        for name, each in times.items():
            median = statistics.median(each)
            print(
                f"{method + ', ' + name:<30}{median:7.3f} s  ({min(each):.3f} to {max(each):.3f})  "
                f"{statistics.median(times['NumPy']) / median:5.1f} times NumPy's speed  "
                f"real-time factor {median / args.seconds:.3f}"
            )


if __name__ == "__main__":
    main()
