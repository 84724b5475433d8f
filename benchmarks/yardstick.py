"""Scenes as arrays, for benchmarks that change the sound. Their scores are those of `hearaid compare`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from hearaid.arrays import RATE, Audio
from hearaid.audio.files import open_audio
from hearaid.audio.source import ArraySource
from hearaid.study.statistics import mean_of
from hearaid.workbench.bench import Bench, Scoring
from hearaid.workbench.recordings import Recording, find_recordings

SHARED = Path(__file__).resolve().parents[2] / "shared"


@dataclass(frozen=True)
class SceneFolder:
    name: str
    recording: Recording
    mixture: Audio
    calibration: Audio
    target: Audio

    def score(self, output: Audio, skip: float = 0.0, delay: int = 0) -> dict[str, float]:
        """`sdr_gain`, `estoi_gain`, `colour_db` and `level_db` of stereo `output`, from `skip` seconds on."""
        return Bench(self.recording, Scoring(("sdr", "estoi", "levels"), skip)).figures(
            ArraySource(output[delay:], RATE)
        )


def load(scene: str | Path) -> SceneFolder:
    """A scene by its name under ../shared/scenes, such as "hard/kitchen", or by its own path."""
    (found,) = find_recordings([folder := _located(scene)])
    sounds = (open_audio(each).read() for each in (found.files, found.keywords["noise"], found.keywords["reference"]))
    return SceneFolder(f"{folder.parent.name}/{folder.name}", found, *sounds)


def find(*groups: str | Path) -> list[Path]:
    """The scene folders at or below each name, such as "paper", or path."""
    return [each.files[0].parent for each in find_recordings(list(map(_located, groups)))]


def mean(scores: Iterable[Mapping[str, float]]) -> dict[str, float]:
    rows = list(scores)
    return {key: mean_of(row[key] for row in rows if key in row).mean for key in rows[0]}


def line(label: str, scores: Mapping[str, float]) -> str:
    return (
        f"{label:<40} SDR {scores['sdr_gain']:+6.2f} dB   ESTOI {scores['estoi_gain']:+.3f}   "
        f"colour {scores['colour_db']:4.1f} dB   level {scores['level_db']:+5.1f} dB"
    )


def _located(scene: str | Path) -> Path:
    named = SHARED / "scenes" / scene
    return named if named.exists() else Path(scene).resolve()
