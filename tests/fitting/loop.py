"""A closed loop from two receivers to the microphones, and sounds to put into it."""

from dataclasses import dataclass

import numpy as np
from scipy.signal import butter, iirpeak, lfilter, resample_poly

from hearaid.audio.limiter import Limiter
from hearaid.fitting.feedback import FeedbackCanceller, least_latency
from hearaid.scenes.demo import demo_voices

LEVEL = 0.003


def leak(rate, layout, seed):
    """(microphones, receivers, taps): a resonant path of 4 ms after up to 2 ms more of converters, 20 dB weaker across
    the head, scaled so that the bare loop has a magnitude of 1 at a gain of 20 dB."""
    random = np.random.default_rng(seed)
    paths = np.zeros((len(layout), 2, round(0.008 * rate)))
    time = np.arange(round(0.004 * rate)) / rate
    late = round(random.uniform(0.0003, 0.002) * rate)
    for index, microphone in enumerate(layout.microphones):
        for ear, side in enumerate(("left", "right")):
            path = paths[index, ear]
            path[late : late + len(time)] = random.standard_normal(len(time)) * np.exp(-time / 0.0007)
            path[:] = lfilter(*butter(2, (1500, 6000), "bandpass", fs=rate), path)
            path += lfilter(*iirpeak(random.uniform(2000, 4500), 4, fs=rate), path)
            path *= (1 if microphone.side == side else 0.1) / np.linalg.norm(path)
    spectra = np.fft.rfft(paths, 4096)
    loop = np.stack([spectra[layout.channels(side)].mean(0) for side in ("left", "right")]).transpose(2, 0, 1)
    return 0.1 * paths / np.abs(np.linalg.eigvals(loop)).max()


def sound(kind, rate, seconds):
    """Speech, a melody over chords of harmonic notes, or speech that gives way to a tone at `kind` Hz."""
    time = np.arange(round(seconds * rate)) / rate
    speech = resample_poly(demo_voices()[1][: round(seconds * 16000)], rate, 16000)[: len(time)]
    if kind == "speech":
        wave = speech
    elif kind == "music":
        random, wave = np.random.default_rng(0), np.zeros(len(time))
        for lowest, length in ((48, 2), (55, 1), (64, 1), (76, 0.5)):
            notes = lowest + random.choice([0, 2, 4, 5, 7, 9, 12], int(seconds / length) + 1)
            phase = 2 * np.pi * np.cumsum(440 * 2 ** ((notes[(time / length).astype(int)] - 69) / 12)) / rate
            swell = np.minimum(time % length / 0.02, 1) * np.minimum((length - time % length) / 0.05, 1)
            wave += swell * sum(np.sin(k * phase) / k for k in range(1, 6))
    else:
        wave = np.where(time < 1, speech / speech.std(), 2**0.5 * np.sin(2 * np.pi * kind * time))
    return LEVEL * wave / wave.std()


@dataclass
class Run:
    rate: int
    wanted: np.ndarray
    heard: np.ndarray

    def excess_db(self, start, stop=None, seconds=0.25):
        """In the worst stretch, how much louder the amplifier's input is than it would be with no feedback.

        A pause counts as 10 dB under the mean level, so that a short ring after a word is not taken for a howl.
        """
        span, size = slice(round(start * self.rate), stop and round(stop * self.rate)), round(seconds * self.rate)
        wanted, heard = (
            x[span][: len(x[span]) // size * size].reshape(-1, 2 * size) for x in (self.wanted, self.heard)
        )
        return float(10 * np.log10((heard.var(1) / np.maximum(wanted.var(1), LEVEL**2 / 10)).max()))

    def kept_db(self, start):
        """The gain of the wanted sound within what the amplifier gets."""
        wanted, heard = self.wanted[round(start * self.rate) :], self.heard[round(start * self.rate) :]
        return float(20 * np.log10((wanted * heard).sum() / (wanted**2).sum()))


def run_loop(rate, layout, wave, over_db, paths, cancel=True, block=64, delay=0.004, round_trip=None):
    """Each ear plays the mean of its microphones, `delay` late and `over_db` above the bare loop's limit.

    `paths` take turns, for equal times. The gain fades in over the first second, as it does in the product.
    `round_trip` is the driver's delay in seconds, which it reports correctly. Without it, two blocks are known to pass.
    """
    random = np.random.default_rng(1)
    sources = np.stack([np.roll(wave, round(index * 5e-5 * rate)) for index in range(len(layout))], 1)
    sources = (sources + LEVEL / 100 * random.standard_normal(sources.shape))[: len(wave) // block * block]
    mix = np.array([[m.side == side for side in ("left", "right")] for m in layout.microphones], float)
    mix /= mix.sum(0)
    latency, lag, length = 2 * block, round(delay * rate), paths[0].shape[2]
    latency = round(round_trip * rate) if round_trip else latency
    known = least_latency(latency, rate) if round_trip else latency
    gain = 10 ** (1 + over_db / 20)
    # The ceiling lies just above the sound's own peaks, so that it bounds a howl but takes none of the gain.
    canceller, limiter = FeedbackCanceller(rate, layout, known), Limiter(rate, 20 * LEVEL * gain)
    heard, played = np.zeros((lag + len(sources), 2)), np.zeros((latency + length + len(sources), 2))
    past = np.lib.stride_tricks.sliding_window_view(played, length, 0)
    matrices = [path[:, :, ::-1].reshape(len(layout), -1).T for path in paths]
    for at in range(0, len(sources), block):
        feedback = past[at + 1 : at + 1 + block].reshape(block, -1) @ matrices[at * len(paths) // len(sources)]
        microphones = (sources[at : at + block] + feedback).astype(np.float32)
        heard[lag + at :][:block] = (canceller.cancel(microphones) if cancel else microphones) @ mix
        ears = (heard[at : at + block] * gain * min(at / rate, 1) ** 2).astype(np.float32)
        ears = limiter.process(canceller.shift(ears) if cancel else ears)
        canceller.played(ears)
        played[latency + length + at :][:block] = ears
    return Run(rate, sources @ mix, heard[lag:])
