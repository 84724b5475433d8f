"""The files in a scene's folder."""

from dataclasses import dataclass
from pathlib import Path

from hearaid.metrics.turn_taking import TurnTaking
from hearaid.settings.records import read_json
from hearaid.settings.validation import validated

SCENE_FILE = "scene.json"
LAYOUT_FILE = "layout.toml"
SOUNDS = ("mixture", "calibration", "target")
ENDINGS = (".flac", ".wav")
"""FLAC holds at most eight channels, so larger arrays are written as WAV."""


@dataclass(frozen=True)
class SceneFiles:
    mixture: Path
    calibration: Path
    target: Path
    layout: Path | None
    """None stands for the default layout of the mixture's channels."""


def scene_files(folder: Path) -> SceneFiles | None:
    """None if `folder` does not hold a whole scene."""
    for ending in ENDINGS:
        mixture, calibration, target = (folder / f"{name}{ending}" for name in SOUNDS)
        if all(path.is_file() for path in (folder / SCENE_FILE, mixture, calibration, target)):
            layout = folder / LAYOUT_FILE
            return SceneFiles(mixture, calibration, target, layout if layout.is_file() else None)
    return None


def turn_taking_beside(reference: Path) -> TurnTaking | None:
    """The turns of the scene whose target is `reference`, if there is such a scene and it lists any."""
    text = reference.with_name(SCENE_FILE)
    if reference.stem != "target" or not text.is_file():
        return None
    talk = validated(TurnTaking, read_json(text, "scene"), text)
    return talk if talk.turns or talk.wearer_spans else None
