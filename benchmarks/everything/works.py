"""The things to time. Each is given a case, prepares, and returns the work.

They run in processes of their own and import late, so that none is charged for another's memory.
"""

import shutil
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from hearaid.arrays import Audio
    from hearaid.scenes.recipe import Recipe

Work = Callable[[], object]


class Case(NamedTuple):
    folder: Path
    """Holds long.wav and noise.wav."""
    name: str
    channels: int
    seconds: float

    def sound(self, name: str = "long.wav") -> "Audio":
        from hearaid.audio.files import open_audio

        return open_audio(self.folder / name).read()


def recipe_for(channels: int, seconds: float, bare: bool = False) -> "Recipe":
    """The demo's crowd, heard by two ears, by ears and phone, or by a ring of bare microphones."""
    from hearaid.scenes.demo import DEMOS

    recipe = DEMOS["crowd"].recipe.changed(seconds=seconds)
    wearer = recipe.spec.wearer
    if bare or channels not in (2, 8):
        return recipe.changed(array=[wearer.ahead(0.1, 360 * index / channels) for index in range(channels)])
    if channels == 2:
        return recipe.changed(wearer=wearer.model_copy(update={"per_ear": 1}), phone_microphones=0)
    return recipe


def call(case: Case) -> Work:
    import hearaid
    from hearaid.arrays import RATE

    return partial(hearaid.enhance, case.sound(), RATE, case.sound("noise.wav"), case.name)


def stream(case: Case) -> Work:
    """On the simulated clock, in blocks of 10 ms."""
    import hearaid
    from hearaid.arrays import RATE

    sound, noise, block = case.sound(), case.sound("noise.wav"), RATE // 100

    def run() -> None:
        engine = hearaid.Stream(RATE, case.channels, noise, case.name, realtime=False)
        for start in range(0, len(sound), block):
            engine.process(sound[start : start + block])

    return run


def ilrma_peer(case: Case) -> Work:
    from benchmarks.ilrma_speed import PEERS, paper_spectra
    from hearaid.settings.presets import load_settings

    paper = load_settings().ilrma
    return PEERS[case.name](paper_spectra(case.sound()), paper.bases, paper.iterations)


def rntf_peer(case: Case) -> Work:
    from benchmarks.rntf_speed import numpy_peer

    return numpy_peer(case.sound(), "rntf")


def window(case: Case) -> Work:
    """From the click on Process until the result is there. Opening the recording is not counted."""
    screen, state = _shown()
    project = screen.project
    project.open([case.folder / "long.wav"])
    _until(lambda: not project.opening)
    project.change(calibration=(case.folder / "noise.wav",))
    state.change(method=case.name)
    _until(lambda: not project.opening)
    if not project.opened.session.calibration or project.results:
        raise RuntimeError(screen.banner.text())

    def process() -> None:
        screen.process.click()
        _until(lambda: not project.worker.busy)
        if not project.results:
            raise RuntimeError(screen.banner.text())

    return process


def close_window() -> None:
    screen, _ = _shown()
    screen.project.unsaved = False
    screen.window().close()


@cache
def _shown() -> tuple[Any, Any]:
    from hearaid_ui.app import application, open_window

    application()
    shown = open_window()
    screen = shown.show_screen("Recordings")
    _until(lambda: (screen.project.results or screen.banner.text()) and not shown.compiler.busy)
    return screen, shown.state


def _until(done: Callable[[], object]) -> None:
    from PySide6.QtCore import QEventLoop, QTimer

    loop, timer = QEventLoop(), QTimer(interval=5)
    timer.timeout.connect(lambda: loop.quit() if done() else None)
    timer.start()
    loop.exec()
    timer.stop()


def opening(case: Case) -> Work:
    from hearaid.audio.files import open_audio
    from hearaid.audio.overview import overview

    return lambda: overview(open_audio(case.folder / "long.wav"))


def opening_peer(case: Case) -> Work:
    import soundfile

    return partial(soundfile.read, case.folder / "long.wav", dtype="float32")


def _scored(case: Case) -> tuple["Audio", "Audio", "Audio"]:
    """A clean talker, what the ears heard, and an output between the two."""
    import numpy as np

    from hearaid.scenes.demo import demo_voices

    heard = case.sound()[:, :2]
    clean = np.resize(demo_voices()[0], len(heard))[:, None].repeat(2, 1) * np.float32(0.1)
    return clean, clean + heard, clean + heard / 2


def scoring(case: Case) -> Work:
    from hearaid.metrics.scores import score

    clean, heard, output = _scored(case)
    return lambda: (score(clean, heard), score(clean, output, heard))


def scoring_peer(case: Case) -> Work:
    import fast_bss_eval
    import pystoi

    from hearaid.arrays import RATE

    clean, *sounds = (sound.T.astype(float) for sound in _scored(case))
    pairs = [(clean[ear], sound[ear]) for sound in sounds for ear in (0, 1)]
    return lambda: [(fast_bss_eval.sdr(a[None], b[None]), pystoi.stoi(a, b, RATE, extended=True)) for a, b in pairs]


def simulating(case: Case) -> Work:
    from hearaid.scenes.folder import render

    return partial(render, recipe_for(case.channels, case.seconds))


def simulating_peer(case: Case) -> Work:
    """It has no head, so it gets bare microphones."""
    import numpy as np
    import pyroomacoustics

    from hearaid.arrays import RATE
    from hearaid.scenes.demo import demo_voices

    spec = recipe_for(case.channels, case.seconds, bare=True).spec
    signal = np.resize(demo_voices()[0], round(RATE * (spec.seconds + spec.calibration_seconds)))
    absorption, order = pyroomacoustics.inverse_sabine(spec.room.rt60, spec.room.size)

    def simulate() -> None:
        walls = pyroomacoustics.Material(absorption)
        room = pyroomacoustics.ShoeBox(spec.room.size, RATE, materials=walls, max_order=order)
        for place in (spec.talkers[0].position, *(noise.position for noise in spec.noises)):
            room.add_source(place, signal)
        room.add_microphone_array(np.transpose(spec.array))
        room.simulate()

    return simulate


def batch(case: Case, workers: int | None = None) -> Work:
    """Four copies of the recording."""
    from hearaid.workbench.batch import run_batch
    from hearaid.workbench.jobs import plan_batch

    def run() -> None:
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(shutil.copy(case.folder / "long.wav", f"{folder}/{number}.wav")) for number in range(4)]
            jobs = plan_batch(files, Path(folder) / "results")
            outcomes = run_batch(jobs, workers=workers, noise=case.folder / "noise.wav", method=case.name)
            assert {outcome.state for outcome in outcomes} == {"done"}

    return run
