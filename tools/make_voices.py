"""Synthesise the demo's voices and the listening tests' digits into hearaid/scenes/voices.

Run it in an environment of its own, since the product needs none of this:

    pip install piper-tts huggingface_hub soundfile soxr
    python tools/make_voices.py [ljspeech] [john] [cori] [digits]

Piper draws random numbers that cannot be seeded, so each run says the same words a little differently.
"""

import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig

RATE = 16000
PAUSE_SECONDS = 0.22
FOLDER = Path(__file__).resolve().parents[1] / "hearaid" / "scenes" / "voices"

MODELS = {
    "ljspeech": "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx",
    "john": "en/en_US/john/medium/en_US-john-medium.onnx",
    "cori": "en/en_GB/cori/high/en_GB-cori-high.onnx",
}

SCRIPTS = {
    "ljspeech": """
        I found us a table by the window. Shall we share the fish, or would you rather have soup?
        The last train leaves at a quarter past ten, so there is plenty of time.
        My sister has just moved to a village on the coast. She keeps six chickens and a very stubborn goat.
        Every morning she walks down to the harbour to buy bread. You should come with me when I visit her in June.
        Bring thick socks, because the kitchen floor is freezing. We could hire a boat and look for seals.
        Last year the fog was so heavy that we never saw the island.
        Did you remember to post the birthday card? I left the stamps in the yellow jug on the shelf.
    """,
    "john": """
        The bridge was closed again this morning, so I took the path through the orchard.
        Somebody had left a ladder against the oldest pear tree.
        I reached the workshop just as the rain began. We spent three hours looking for a single brass screw.
        It turned up in the pocket of my own jacket. After lunch the new engine started at the first attempt.
        Nobody could quite believe it, and we switched it off to try again.
        On Thursday we are taking it to the show at the castle.
        If the weather holds, there should be a huge crowd. I have promised to judge the cheese as well.
    """,
    "cori": """
        We planted beans and garlic along the south wall, but the pigeons ate nearly everything.
        My neighbour says that a string of shiny spoons will frighten them off.
        The choir meets on Tuesday evenings in the room above the library.
        There are fourteen of us now, and only two can read music.
        Our first concert is in five weeks, which feels much too soon.
        Afterwards there will be ginger cake and hot chocolate.
        I still have to finish painting the hall, and the shop has run out of that shade of blue.
        Perhaps a pale green would look just as cheerful. What do you think of the photograph over the stairs?
    """,
}

DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
DIGIT_SAMPLES = 12800


def load(model: str) -> PiperVoice:
    hf_hub_download("rhasspy/piper-voices", f"{model}.json")
    return PiperVoice.load(hf_hub_download("rhasspy/piper-voices", model))


def digits() -> np.ndarray:
    """The ten in order, at one level, each at the start of a slot of `DIGIT_SAMPLES`."""
    voice, slots = load(MODELS["ljspeech"]), []
    steady = SynthesisConfig(length_scale=1.1, noise_scale=0.3, noise_w_scale=0.0)
    for digit in DIGITS:
        (said,) = voice.synthesize(f"{digit}.", steady)
        sound = soxr.resample(said.audio_float_array, said.sample_rate, RATE)
        heard = np.flatnonzero(abs(sound) > 0.005 * abs(sound).max())
        sound = sound[heard[0] : heard[-1] + 1]
        slots.append(np.pad(sound / sound.std(), (0, DIGIT_SAMPLES - len(sound))))
    speech = np.concatenate(slots)
    return 0.7 * speech / abs(speech).max()


def speak(model: str, script: str) -> np.ndarray:
    voice = load(model)
    pause = np.zeros(round(PAUSE_SECONDS * RATE), np.float32)
    parts = []
    for sentence in voice.synthesize(" ".join(script.split())):
        sound = soxr.resample(sentence.audio_float_array, sentence.sample_rate, RATE)
        parts += [sound / sound.std(), pause]
    speech = np.concatenate(parts)
    return 0.7 * speech / abs(speech).max()


if __name__ == "__main__":
    for name in sys.argv[1:] or [*MODELS, "digits"]:
        speech = digits() if name == "digits" else speak(MODELS[name], SCRIPTS[name])
        soundfile.write(FOLDER / f"{name}.ogg", speech, RATE, compression_level=0.3)
